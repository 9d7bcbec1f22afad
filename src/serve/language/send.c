/* From one stage of a pipeline to the next: each chip sends its share of the activations to the
 * chip in its place, and those pass them round. */
#include "serve/language/system.h"

#include "graph/build.h"
#include "sim/merge.h"

static tw_id gather_among(tw_builder *b, tw_id x, tw_chip_group group, int axis) {
    return tw_add_node(
        b, &(tw_node){.op = TW_OP_COLLECTIVE, 1, &x, .collective = {TW_ALL_GATHER, group, axis}});
}

/* A model's own graph may state no collective, but this one is sharded already. */
static const char *never_refuse(const tw_graph *graph, tw_id id, const tw_chip *chip) {
    (void)graph, (void)id, (void)chip;
    return NULL;
}

tw_status tw_lm_time_send(const tw_lm_system *system, int64_t rows, tw_tally *tally,
                          tw_error *err) {
    tw_arena *arena = tw_arena_create(system->env->arena);
    int64_t parts = system->tensor_parts;
    tw_type share = {system->config->dtype, 2, {rows, tw_ceil_div(system->config->width, parts)}};
    tw_builder b = tw_builder_create(tw_graph_create(arena, "send"), err);
    tw_begin_layer(&b, "pipeline.send", "Send");
    tw_id x = gather_among(&b, tw_input(&b, "share", &share), (tw_chip_group){2, parts}, 0);
    if (parts > 1)
        x = gather_among(&b, tw_slice_axis(&b, x, 0, 0, rows), (tw_chip_group){parts, 1}, 1);
    tw_output(&b, "hidden", x);
    TW_TRY(b.status);

    tw_tape_options options = system->options;
    options.map.chips = options.map.tensor_parts = 2 * parts;
    options.map.mapping = NULL;
    tw_target target = options.target ? *options.target : (tw_target){0};
    target.refusal = never_refuse;
    options.target = &target;
    tw_tape *tape;
    tw_result result;
    TW_TRY(tw_tape_compile(arena, b.graph, &options, &tape, err));
    TW_TRY(tw_tape_time(arena, tape, &(tw_timing_options){0}, &result, err));
    /* Both stages ran the one program, but the activations go only one way. */
    *tally = tw_tally_scaled(&result.total, 1, 0.5);
    tw_arena_destroy(arena);
    return TW_OK;
}
