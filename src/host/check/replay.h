/* Working a stored value out again on the host, from the values that the chip had. */
#ifndef TW_HOST_CHECK_REPLAY_H
#define TW_HOST_CHECK_REPLAY_H

#include "graph/evaluate.h"
#include "host/check/rounding.h"

typedef struct {
    const tw_launch *launch;
    bool exact_numerics;
    tw_rounding rounding;
    tw_tensor *known; /* by node: what the chip has stored; without data if it has not */
    tw_tensor *given; /* by node: the inputs, as the host has them */
    tw_evaluator *constants;
} tw_replay;

/* What trial 0 finds out about a value's stage. Start it zeroed. */
typedef struct {
    double unsure_step; /* the coarsest at which a factor rounds otherwise than on the chip */
    int depthwise_count;
} tw_replay_notes;

/* Trial 0 rounds inputs, weights and factors as the chip does. Each later one also moves values at
 * random, by as much as the chip may round them in ways that cannot be copied: its order of sums,
 * and what it keeps between the works of a stage. So the trials spread as a right program's result
 * may. */
tw_status tw_replay_value(tw_arena *arena, const tw_replay *replay, tw_id node, int trial,
                          tw_replay_notes *notes, tw_tensor *value, tw_error *err);

/* A copy with another element type. */
tw_tensor tw_converted(tw_arena *arena, const tw_replay *replay, const tw_tensor *value,
                       tw_dtype dtype);

#endif
