#include "graph/optimise.h"

#include "graph/passes/passes.h"

static tw_rule *const pipeline[] = {
    tw_pass_simplify, tw_pass_bytes,  tw_pass_integers,
    tw_pass_layout,   tw_pass_idioms, tw_pass_windows,
};

/* `outer` is the builder of the graph that this one is a body of, or NULL. */
static tw_status run_passes(tw_arena *arena, tw_builder *outer, const tw_graph *graph,
                            tw_rule *const *passes, int count, tw_graph **result, tw_error *err) {
    tw_arena *previous = NULL;
    tw_evaluator *evaluator = NULL;
    for (int pass = 0; pass <= count; pass++) {
        bool is_last = pass == count;
        tw_arena *scratch = tw_arena_create(arena);
        tw_rewriter r = tw_rewriter_create(arena, scratch, graph, err);
        if (outer)
            r.b = tw_body_builder(outer, r.b.graph);
        else
            r.b.evaluator = evaluator;
        r.b.folds_weights = true;
        r.b.numbering = is_last ? NULL : tw_numbering_create(scratch);
        /* Only the last graph's nodes are kept. The others need room for those that they leave
         * dead. */
        int room = (int)tw_min(graph->nodes.count * (is_last ? 1 : 2), TW_MAX_NODES);
        r.b.graph->nodes.items = TW_NEW(is_last ? arena : scratch, tw_node, room);
        r.b.graph->nodes.capacity = room;
        for (int i = 0; i < graph->inputs.count; i++)
            tw_rewrite_input(&r, &graph->inputs.items[i]);
        TW_TRY(tw_rewrite(&r, &graph->outputs, is_last ? NULL : passes[pass]));
        tw_arena_destroy(previous);
        previous = scratch;
        evaluator = r.b.evaluator;
        graph = *result = r.b.graph;
    }
    tw_arena_destroy(previous);
    return TW_OK;
}

tw_status tw_run_passes(tw_arena *arena, const tw_graph *graph, tw_rule *const *passes, int count,
                        tw_graph **result, tw_error *err) {
    return run_passes(arena, NULL, graph, passes, count, result, err);
}

tw_status tw_optimise(tw_arena *arena, const tw_graph *graph, tw_graph **optimised, tw_error *err) {
    return tw_run_passes(arena, graph, pipeline, TW_LENGTH(pipeline), optimised, err);
}

const tw_graph *tw_optimise_body(tw_builder *outer, const tw_graph *body) {
    tw_graph *optimised = NULL;
    if (outer->status == TW_OK)
        outer->status = run_passes(outer->graph->arena, outer, body, pipeline, TW_LENGTH(pipeline),
                                   &optimised, outer->err);
    return optimised;
}
