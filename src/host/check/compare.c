#include "host/check/compare.h"

static tw_status run_both(tw_arena *arena, tw_cpu *cpu, tw_tape *tape, const tw_graph *reference,
                          tw_load_options options, const tw_tensor *inputs, tw_verdicts *outputs,
                          tw_error *err) {
    const tw_graph *graph = tw_tape_summarise(tape)->graph;
    tw_tensor *wanted = TW_NEW(arena, tw_tensor, graph->outputs.count);
    tw_tensor *got = TW_NEW(arena, tw_tensor, graph->outputs.count);
    /* Both run at the graph's sizes, so that their values can be compared. */
    options.any_sizes = true;
    tw_tape *host;
    TW_TRY(tw_tape_compile(arena, reference, &(tw_tape_options){0}, &host, err));
    TW_TRY(tw_tape_load(host, cpu, &(tw_load_options){.any_sizes = true}, err));
    TW_TRY(tw_tape_run(host, inputs, wanted, err));
    TW_TRY(tw_tape_load(tape, cpu, &options, err));
    TW_TRY(tw_tape_run(tape, inputs, got, err));
    for (int i = 0; i < graph->outputs.count; i++)
        TW_PUSH(arena, *outputs,
                (tw_verdict){.name = graph->outputs.items[i].name,
                             .dtype = got[i].type.dtype,
                             .difference = tw_measure_difference(&got[i], &wanted[i], TW_F64)});
    return TW_OK;
}

tw_status tw_tape_compare(tw_arena *arena, tw_cpu *cpu, tw_tape *tape, bool exact_numerics,
                          const tw_tensor *inputs, tw_comparison *comparison, tw_error *err) {
    *comparison = (tw_comparison){0};
    tw_load_options options = {
        .exact_numerics = exact_numerics,
        .observer = tw_judge_create(arena, cpu, tape, exact_numerics, &comparison->layers)};
    return run_both(arena, cpu, tape, tw_tape_summarise(tape)->graph, options, inputs,
                    &comparison->outputs, err);
}

tw_status tw_tape_compare_with(tw_arena *arena, tw_cpu *cpu, tw_tape *tape, bool exact_numerics,
                               const tw_graph *reference, const tw_ints *layers,
                               const tw_tensor *inputs, tw_comparison *comparison, tw_error *err) {
    *comparison = (tw_comparison){0};
    tw_verdicts *outputs = &comparison->outputs;
    TW_TRY(run_both(arena, cpu, tape, reference,
                    (tw_load_options){.exact_numerics = exact_numerics}, inputs, outputs, err));
    outputs->count -= layers->count;
    for (int i = 0; i < layers->count; i++) {
        const tw_layer *layer = &tw_tape_summarise(tape)->graph->layers.items[layers->items[i]];
        TW_PUSH(arena, comparison->layers, outputs->items[outputs->count + i]);
        TW_LAST(comparison->layers).name = layer->name;
        TW_LAST(comparison->layers).kind = layer->kind;
    }
    return TW_OK;
}
