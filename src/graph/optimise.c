#include "graph/optimise.h"

#include "graph/passes/passes.h"

static tw_rule *const pipeline[] = {
    tw_pass_simplify, tw_pass_integers, tw_pass_layout, tw_pass_idioms, tw_pass_windows,
};

tw_status tw_run_passes(tw_arena *arena, const tw_graph *graph, tw_rule *const *passes, int count,
                        tw_graph **result, tw_error *err) {
    tw_arena *previous = NULL;
    tw_cpu *cpu = NULL;
    for (int pass = 0; pass <= count; pass++) {
        tw_arena *scratch = tw_arena_create(arena);
        tw_rewriter r = tw_rewriter_create(arena, scratch, graph, err);
        r.b.folds_weights = true;
        r.b.numbering = pass < count ? tw_numbering_create(scratch) : NULL;
        r.b.cpu = cpu;
        /* Only the last graph's nodes are kept. */
        int room = graph->nodes.count * (pass < count ? 3 : 1);
        r.b.graph->nodes.items = TW_NEW(pass < count ? scratch : arena, tw_node, room);
        r.b.graph->nodes.capacity = room;
        for (int i = 0; i < graph->inputs.count; i++)
            tw_rewrite_input(&r, &graph->inputs.items[i]);
        TW_TRY(tw_rewrite(&r, &graph->outputs, pass < count ? passes[pass] : NULL));
        tw_arena_destroy(previous);
        previous = scratch;
        cpu = r.b.cpu;
        graph = *result = r.b.graph;
    }
    tw_arena_destroy(previous);
    return TW_OK;
}

tw_status tw_optimise(tw_arena *arena, const tw_graph *graph, tw_graph **optimised, tw_error *err) {
    return tw_run_passes(arena, graph, pipeline, TW_LENGTH(pipeline), optimised, err);
}
