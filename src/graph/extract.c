#include "graph/extract.h"

#include "graph/rewrite.h"

/* `own` stands in for an empty choice. */
static tw_status choose(tw_arena *arena, const tw_graph *graph, const tw_strings *names,
                        const tw_ports *own, tw_ports *ports, tw_error *err) {
    *ports = names && names->count > 0 ? (tw_ports){0} : *own;
    for (int i = 0; names && i < names->count; i++) {
        tw_port port = {.name = names->items[i]};
        TW_TRY(tw_require_value(graph, port.name, &port.node, err));
        TW_PUSH(arena, *ports, port);
    }
    return TW_OK;
}

static tw_status cut(tw_rewriter *r, const tw_ports *inputs, const tw_ports *outputs) {
    for (int i = 0; i < inputs->count; i++) {
        if (r->new_ids[inputs->items[i].node] != TW_NONE)
            return tw_fail(r->b.err, TW_BAD_INPUT, "'%s' is chosen as an input twice",
                           inputs->items[i].name);
        tw_rewrite_input(r, &inputs->items[i]);
    }
    return tw_rewrite(r, outputs, NULL);
}

/* A size that only the values before the cut decide can no longer be worked out. */
static const tw_graph *without_lost_sizes(tw_arena *arena, const tw_graph *graph,
                                          const tw_ports *inputs) {
    bool *is_known = TW_NEW(arena, bool, graph->nodes.count);
    for (int i = 0; i < inputs->count; i++)
        is_known[inputs->items[i].node] = true;
    for (tw_id id = 0; id < graph->nodes.count; id++) {
        const tw_node *node = tw_node_at(graph, id);
        bool follows = node->op != TW_OP_INPUT;
        for (int i = 0; i < node->arg_count; i++)
            follows &= is_known[node->args[i]];
        is_known[id] |= follows;
    }
    tw_graph *copy = TW_CLONE(arena, graph, 1);
    copy->sizes = (tw_data_sizes){0};
    for (int i = 0; i < graph->sizes.count; i++)
        if (is_known[graph->sizes.items[i].node])
            TW_PUSH(arena, copy->sizes, graph->sizes.items[i]);
    return copy;
}

tw_status tw_extract(tw_arena *arena, const tw_graph *graph, const tw_strings *inputs,
                     const tw_strings *outputs, tw_graph **part, tw_error *err) {
    tw_arena *scratch = tw_arena_create(arena);
    tw_ports from, to, used = {0};
    TW_TRY(choose(scratch, graph, inputs, &graph->inputs, &from, err));
    TW_TRY(choose(scratch, graph, outputs, &graph->outputs, &to, err));
    graph = without_lost_sizes(scratch, graph, &from);
    tw_rewriter r = tw_rewriter_create(arena, scratch, graph, err);
    /* An unused input is the likelier cause of a missing one, so it is reported first. */
    tw_status status = cut(&r, &from, &to);
    if (r.b.status == TW_OK)
        TW_TRY(status);
    for (int i = 0; i < from.count; i++) {
        if (r.uses[from.items[i].node] > 0)
            TW_PUSH(scratch, used, from.items[i]);
        else if (inputs && inputs->count > 0)
            return tw_fail(err, TW_BAD_INPUT, "the outputs do not use input '%s'",
                           from.items[i].name);
    }
    TW_TRY(status);
    if (used.count < from.count) {
        r = tw_rewriter_create(arena, scratch, graph, err);
        TW_TRY(cut(&r, &used, &to));
    }
    *part = r.b.graph;
    tw_arena_destroy(scratch);
    return TW_OK;
}
