/* Running a graph on a chip and on the host, and measuring where they part. */
#ifndef TW_HOST_CHECK_COMPARE_H
#define TW_HOST_CHECK_COMPARE_H

#include "host/check/judge.h"

typedef struct {
    tw_verdicts layers;  /* one that was fused away has none */
    tw_verdicts outputs; /* in the graph's order: only their drift from the host's whole run */
} tw_comparison;

/* Loads and runs `tape`, which is compiled for a chip and not yet loaded, beside a host tape. */
tw_status tw_tape_compare(tw_arena *arena, tw_cpu *cpu, tw_tape *tape, bool exact_numerics,
                          const tw_tensor *inputs, tw_comparison *comparison, tw_error *err);

/* The same beside another graph with equal inputs and outputs, the last of which stand for
 * `layers`. These too have only their drift. */
tw_status tw_tape_compare_with(tw_arena *arena, tw_cpu *cpu, tw_tape *tape, bool exact_numerics,
                               const tw_graph *reference, const tw_ints *layers,
                               const tw_tensor *inputs, tw_comparison *comparison, tw_error *err);

#endif
