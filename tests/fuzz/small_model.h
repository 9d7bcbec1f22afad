/* For targets whose files steer the mapper: a model with each kind of stage, and its compilation.
 */
#ifndef TW_TESTS_FUZZ_SMALL_MODEL_H
#define TW_TESTS_FUZZ_SMALL_MODEL_H

#include "graph/build.h"
#include "host/target.h"

#include <math.h>

static inline tw_graph *small_model(tw_arena *arena, bool gathers, tw_error *err) {
    tw_builder b = tw_builder_create(tw_graph_create(arena, "small"), err);
    tw_window along = {.taps = 2, .stride = 1, .dilation = 1, .before = 1, .spread = 1};
    tw_begin_layer(&b, "conv", "Conv");
    tw_id x = tw_input(&b, "x", &(tw_type){TW_F32, 3, {1, 34, 2}});
    x = tw_conv(&b, x, tw_input(&b, "filters", &(tw_type){TW_F32, 3, {2, 2, 3}}), &along, 1);
    tw_begin_layer(&b, "dense", "MatMul");
    x = tw_matmul(&b, x, tw_input(&b, "weights", &(tw_type){TW_F32, 3, {1, 3, 33}}));
    tw_begin_layer(&b, "softmax", "Softmax");
    x = tw_softmax(&b, x, 1U << 2);
    tw_begin_layer(&b, "pick", "Gather");
    tw_output(&b, "y", gathers ? tw_gather(&b, x, tw_integers(&b, 2, (int64_t[]){5, 0}), 1) : x);
    return b.graph;
}

/* The mapper may refuse, but what it gives must be right, and no faster than physics allows. */
static inline tw_status map_and_time(tw_arena *arena, const tw_chip *chip, const tw_target *hooks,
                                     const tw_map_options *options, tw_error *err) {
    tw_target target = tw_target_complete(hooks);
    tw_launch launch = {.chip = chip, .graph = small_model(arena, !hooks, err)};
    tw_result result;
    TW_TRY(target.map(arena, &launch, options, err));
    if (target.verify(arena, &launch, err) != TW_OK)
        return err->status = TW_INTERNAL;
    TW_TRY(target.time(arena, &launch, &(tw_timing_options){0}, &result, err));
    const tw_tally *total = &result.total;
    if (total->cycles < tw_max(total->bound_cycles, 1) || !isfinite(total->energy_joules))
        return tw_fail(err, TW_INTERNAL, "%" PRId64 " cycles, a bound of %" PRId64 ", and %g J",
                       total->cycles, total->bound_cycles, total->energy_joules);
    return TW_OK;
}

#endif
