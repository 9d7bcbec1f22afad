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

tw_status tw_extract(tw_arena *arena, const tw_graph *graph, const tw_strings *inputs,
                     const tw_strings *outputs, tw_graph **part, tw_error *err) {
    tw_arena *scratch = tw_arena_create(arena);
    tw_ports from, to, used = {0};
    TW_TRY(choose(scratch, graph, inputs, &graph->inputs, &from, err));
    TW_TRY(choose(scratch, graph, outputs, &graph->outputs, &to, err));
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
