#include "graph/graph.h"

#include "base/text.h"

#include <string.h>

tw_graph *tw_graph_create(tw_arena *arena, const char *name) {
    tw_graph *graph = TW_NEW(arena, tw_graph, 1);
    graph->arena = arena;
    graph->name = name ? tw_string(arena, name, strlen(name)) : "";
    return graph;
}

tw_graph *tw_graph_copy(tw_arena *arena, const tw_graph *graph) {
    tw_graph *copy = TW_CLONE(arena, graph, 1);
    copy->arena = arena;
    /* A full list moves before it grows, so these can be shared. */
    copy->layers.capacity = graph->layers.count;
    copy->aliases.capacity = graph->aliases.count;
    copy->sizes.capacity = graph->sizes.count;
    copy->nodes.items = TW_CLONE(arena, graph->nodes.items, graph->nodes.count);
    copy->nodes.capacity = graph->nodes.count;
    copy->inputs.items = TW_CLONE(arena, graph->inputs.items, graph->inputs.count);
    copy->inputs.capacity = graph->inputs.count;
    copy->outputs.items = TW_CLONE(arena, graph->outputs.items, graph->outputs.count);
    copy->outputs.capacity = graph->outputs.count;
    return copy;
}

static tw_id find_port(const tw_ports *ports, const char *name) {
    for (int i = 0; i < ports->count; i++)
        if (strcmp(ports->items[i].name, name) == 0)
            return ports->items[i].node;
    return TW_NONE;
}

static tw_id find_value(const tw_graph *graph, const char *name) {
    tw_id found = find_port(&graph->inputs, name);
    if (found == TW_NONE)
        found = find_port(&graph->outputs, name);
    for (tw_id id = 0; found == TW_NONE && id < graph->nodes.count; id++)
        if (tw_node_at(graph, id)->name && strcmp(tw_node_at(graph, id)->name, name) == 0)
            found = id;
    return found != TW_NONE ? found : find_port(&graph->aliases, name);
}

tw_status tw_require_value(const tw_graph *graph, const char *name, tw_id *id, tw_error *err) {
    *id = find_value(graph, name);
    if (*id != TW_NONE)
        return TW_OK;
    tw_strings names = {0};
    for (int i = 0; i < graph->outputs.count; i++)
        TW_PUSH(graph->arena, names, graph->outputs.items[i].name);
    for (tw_id other = 0; other < graph->nodes.count; other++)
        if (tw_node_at(graph, other)->name)
            TW_PUSH(graph->arena, names, tw_node_at(graph, other)->name);
    return tw_refuse_value(name, &names, err);
}

tw_status tw_refuse_value(const char *name, const tw_strings *names, tw_error *err) {
    const char *nearest = tw_nearest(name, names->items, names->count);
    if (!nearest)
        return tw_fail(err, TW_BAD_INPUT, "the model has no value named '%s'", name);
    return tw_fail(err, TW_BAD_INPUT, "the model has no value named '%s'; the nearest is '%s'",
                   name, nearest);
}

static void index_ports(tw_arena *arena, tw_table *index, const tw_ports *ports) {
    for (int i = ports->count - 1; i >= 0; i--)
        tw_table_put_name(arena, index, ports->items[i].name, ports->items[i].node);
}

/* In the reverse of find_value's order, so that the same value wins. */
tw_table tw_index_values(tw_arena *arena, const tw_graph *graph) {
    tw_table index = {0};
    index_ports(arena, &index, &graph->aliases);
    for (tw_id id = graph->nodes.count - 1; id >= 0; id--)
        if (tw_node_at(graph, id)->name)
            tw_table_put_name(arena, &index, tw_node_at(graph, id)->name, id);
    index_ports(arena, &index, &graph->outputs);
    index_ports(arena, &index, &graph->inputs);
    return index;
}

void tw_add_name(tw_graph *graph, tw_id id, const char *name) {
    tw_node *node = &graph->nodes.items[id];
    if (!node->name)
        node->name = name;
    else if (strcmp(node->name, name) != 0)
        TW_PUSH(graph->arena, graph->aliases, (tw_port){name, id});
}

tw_status tw_layer_context(const tw_graph *graph, tw_id id, tw_error *err) {
    const tw_layer *layer = &graph->layers.items[tw_node_at(graph, id)->layer];
    return tw_context(err, "layer '%s' (%s)", layer->name, layer->kind);
}

/* Of a scalar that is not negative; -1 unless it is at hand. */
static int64_t stored_count(const tw_graph *graph, tw_id id) {
    const tw_node *node = tw_node_at(graph, id);
    if (node->op != TW_OP_CONSTANT || node->data->kind != TW_DATA_BYTES)
        return -1;
    return tw_max(tw_load_scalar(node->type.dtype, node->data->bytes, 0).integer, 0);
}

int64_t tw_trip_limit(const tw_graph *graph, const tw_node *loop) {
    return stored_count(graph, loop->args[0]);
}

int64_t tw_known_trips(const tw_graph *graph, const tw_node *loop) {
    if (loop->op != TW_OP_LOOP)
        return -1;
    const tw_graph *body = loop->control.bodies[0];
    bool never_stops = stored_count(graph, loop->args[1]) == 1 &&
                       stored_count(body, body->outputs.items[0].node) == 1;
    return never_stops ? tw_trip_limit(graph, loop) : -1;
}

static int64_t taps_of(const tw_node *node) {
    int64_t taps = 1;
    bool has_windows = node->op == TW_OP_CONV || node->op == TW_OP_WINDOW;
    for (int i = 0; has_windows && i < node->type.rank - 2; i++)
        taps = tw_mul_sat(taps, node->window.along[i].taps);
    return taps;
}

/* How many terms all the results have together. */
static int64_t terms_of(const tw_graph *graph, const tw_node *node) {
    int64_t terms = tw_mul_sat(tw_elements(&node->type), taps_of(node));
    if (node->op != TW_OP_MATMUL && node->op != TW_OP_CONV)
        return terms;
    const tw_type *right = &tw_node_at(graph, node->args[1])->type;
    return tw_mul_sat(terms, right->dims[right->rank - 2]);
}

int64_t tw_node_macs(const tw_graph *graph, tw_id id) {
    const tw_node *node = tw_node_at(graph, id);
    int64_t macs = node->op == TW_OP_MATMUL || node->op == TW_OP_CONV ? terms_of(graph, node) : 0;
    for (int i = 0; node->op == TW_OP_CONV && i < node->type.rank - 2; i++)
        macs = tw_ceil_div(macs, node->window.along[i].spread);
    return macs;
}

int64_t tw_node_work(const tw_graph *graph, const tw_node *node) {
    enum { CALL = 64 }; /* the cost of starting a kernel, or of sorting one element */
    int64_t calls = taps_of(node);
    if (node->op == TW_OP_GATHER || node->op == TW_OP_SCATTER)
        calls = tw_elements(&tw_node_at(graph, node->args[1])->type);
    else if (node->op == TW_OP_SORT)
        calls = tw_elements(&node->type);
    else if (node->op == TW_OP_SUPPRESS) /* a box meets those kept before it, 16 in a call's time */
        calls = tw_mul_sat(tw_elements(&tw_node_at(graph, node->args[1])->type),
                           tw_ceil_div(node->type.dims[1], 32));
    int64_t work = tw_max(terms_of(graph, node), tw_elements(&node->type));
    for (int i = 0; i < node->arg_count; i++)
        work = tw_add_sat(work, tw_elements(&tw_node_at(graph, node->args[i])->type));
    return tw_add_sat(work, tw_mul_sat(calls, CALL));
}
