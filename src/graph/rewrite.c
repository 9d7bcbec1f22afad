#include "graph/rewrite.h"

tw_rewriter tw_rewriter_create(tw_arena *arena, tw_arena *scratch, const tw_graph *old,
                               tw_error *err) {
    tw_graph *graph = tw_graph_create(arena, old->name);
    graph->layers = old->layers;
    graph->layers.capacity = old->layers.count;
    tw_rewriter r = {.b = tw_builder_create(graph, err),
                     .scratch = scratch,
                     .old = old,
                     .new_ids = TW_NEW(scratch, tw_id, old->nodes.count),
                     .uses = TW_NEW(scratch, int, old->nodes.count)};
    for (tw_id id = 0; id < old->nodes.count; id++)
        r.new_ids[id] = TW_NONE;
    return r;
}

void tw_rewrite_input(tw_rewriter *r, const tw_port *port) {
    const tw_node *node = tw_node_at(r->old, port->node);
    r->b.layer = node->layer;
    r->new_ids[port->node] = tw_input(&r->b, port->name, &node->type);
}

/* Operands come before their users, so one backward sweep finds all that is live. */
static void count_uses(tw_rewriter *r, const tw_ports *outputs) {
    for (int i = 0; i < outputs->count; i++)
        r->uses[outputs->items[i].node]++;
    for (int i = 0; i < r->old->sizes.count; i++)
        r->uses[r->old->sizes.items[i].node]++;
    for (tw_id id = r->old->nodes.count - 1; id >= 0; id--) {
        const tw_node *node = tw_node_at(r->old, id);
        for (int i = 0; r->uses[id] && r->new_ids[id] == TW_NONE && i < node->arg_count; i++)
            r->uses[node->args[i]]++;
    }
}

static tw_id rewrite_node(tw_rewriter *r, tw_rule *rule, tw_ids *args) {
    const tw_node *old = tw_node_at(r->old, r->current);
    if (old->op == TW_OP_INPUT)
        return tw_build_fail(&r->b, TW_BAD_INPUT, "the outputs also need input '%s'", old->name);
    args->count = 0;
    for (int i = 0; i < old->arg_count; i++)
        TW_PUSH(r->scratch, *args, r->new_ids[old->args[i]]);
    tw_node node = *old;
    node.args = args->items;
    node.name = NULL;
    r->b.layer = old->layer;
    tw_id id = rule ? rule(r, &node) : TW_NONE;
    if (id == TW_NONE)
        id = tw_add_node(&r->b, &node);
    if (r->b.status != TW_OK)
        tw_layer_context(r->old, r->current, r->b.err);
    else if (old->name)
        tw_add_name(r->b.graph, id, old->name);
    return id;
}

tw_status tw_rewrite(tw_rewriter *r, const tw_ports *outputs, tw_rule *rule) {
    const tw_graph *old = r->old;
    count_uses(r, outputs);
    tw_ids args = {0};
    for (r->current = 0; r->b.status == TW_OK && r->current < old->nodes.count; r->current++)
        if (r->uses[r->current] && r->new_ids[r->current] == TW_NONE)
            r->new_ids[r->current] = rewrite_node(r, rule, &args);
    TW_TRY(r->b.status);
    for (int i = 0; i < old->aliases.count; i++)
        if (r->new_ids[old->aliases.items[i].node] != TW_NONE)
            tw_add_name(r->b.graph, r->new_ids[old->aliases.items[i].node],
                        old->aliases.items[i].name);
    for (int i = 0; i < old->sizes.count; i++) {
        TW_PUSH(r->b.graph->arena, r->b.graph->sizes, old->sizes.items[i]);
        TW_LAST(r->b.graph->sizes).node = r->new_ids[old->sizes.items[i].node];
    }
    for (int i = 0; i < outputs->count; i++)
        tw_output(&r->b, outputs->items[i].name, r->new_ids[outputs->items[i].node]);
    return r->b.status;
}
