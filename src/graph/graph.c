#include "graph/graph.h"

#include "base/integer.h"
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

tw_id tw_find_value(const tw_graph *graph, const char *name) {
    tw_id found = find_port(&graph->inputs, name);
    if (found == TW_NONE)
        found = find_port(&graph->outputs, name);
    for (tw_id id = 0; found == TW_NONE && id < graph->nodes.count; id++)
        if (tw_node_at(graph, id)->name && strcmp(tw_node_at(graph, id)->name, name) == 0)
            found = id;
    return found != TW_NONE ? found : find_port(&graph->aliases, name);
}

tw_status tw_require_value(const tw_graph *graph, const char *name, tw_id *id, tw_error *err) {
    *id = tw_find_value(graph, name);
    if (*id != TW_NONE)
        return TW_OK;
    tw_strings names = {0};
    for (int i = 0; i < graph->outputs.count; i++)
        TW_PUSH(graph->arena, names, graph->outputs.items[i].name);
    for (tw_id other = 0; other < graph->nodes.count; other++)
        if (tw_node_at(graph, other)->name)
            TW_PUSH(graph->arena, names, tw_node_at(graph, other)->name);
    const char *nearest = tw_nearest(name, names.items, names.count);
    if (!nearest)
        return tw_fail(err, TW_BAD_INPUT, "the model has no value named '%s'", name);
    return tw_fail(err, TW_BAD_INPUT, "the model has no value named '%s'; the nearest is '%s'",
                   name, nearest);
}

tw_status tw_layer_context(const tw_graph *graph, tw_id id, tw_error *err) {
    const tw_layer *layer = &graph->layers.items[tw_node_at(graph, id)->layer];
    return tw_context(err, "layer '%s' (%s)", layer->name, layer->kind);
}

int64_t tw_node_macs(const tw_graph *graph, tw_id id) {
    const tw_node *node = tw_node_at(graph, id);
    if (node->op != TW_OP_MATMUL && node->op != TW_OP_CONV)
        return 0;
    const tw_type *right = &tw_node_at(graph, node->args[1])->type;
    int64_t macs = tw_mul_sat(tw_elements(&node->type), right->dims[right->rank - 2]);
    if (node->op == TW_OP_MATMUL)
        return macs;
    int spatial = node->type.rank - 2;
    for (int i = 0; i < spatial; i++)
        macs = tw_mul_sat(macs, node->window.along[i].taps);
    for (int i = 0; i < spatial; i++)
        macs = tw_ceil_div(macs, node->window.along[i].spread);
    return macs;
}
