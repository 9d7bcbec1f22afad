/* Running a graph on a chip and on the host, and measuring where they part. */
#ifndef TW_HOST_COMPARE_H
#define TW_HOST_COMPARE_H

#include "host/tape.h"

/* A NaN or an infinity that only one side has is an infinite error. */
typedef struct {
    int layer;       /* in the graph's layers */
    tw_id node;      /* the value that was compared */
    double error;    /* the largest absolute difference */
    double range;    /* the largest finite magnitude on the host */
    double relative; /* error / range; the error itself where the range is 0 */
    double rms;      /* of the differences, over that of the host's values */
} tw_difference;

typedef TW_LIST(tw_difference) tw_differences;

typedef struct {
    tw_differences layers;  /* each layer's last stored value; one that was fused away has none */
    tw_differences outputs; /* in the graph's order */
} tw_comparison;

/* Loads and runs `tape`, which is compiled for a chip and not yet loaded, beside a host tape. */
tw_status tw_tape_compare(tw_arena *arena, tw_cpu *cpu, tw_tape *tape, bool exact_numerics,
                          const tw_tensor *inputs, tw_comparison *comparison, tw_error *err);

/* The same beside another graph with equal inputs and outputs, the last of which stand for
 * `layers`. */
tw_status tw_tape_compare_with(tw_arena *arena, tw_cpu *cpu, tw_tape *tape, bool exact_numerics,
                               const tw_graph *reference, const tw_ints *layers,
                               const tw_tensor *inputs, tw_comparison *comparison, tw_error *err);

#endif
