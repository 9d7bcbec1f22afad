/* Running and reporting a model whose sizes depend on its data. */
#ifndef TW_DRIVER_STEPS_SIZES_H
#define TW_DRIVER_STEPS_SIZES_H

#include "driver/plugins.h"

/* Fills in the inputs that are not given from `seed`, which may be NULL. If that tells more about
 * the graph's sizes, `given` becomes all the inputs and it returns with `is_stale` set. */
tw_status tw_complete_inputs(const tw_request *request, const tw_graph *graph, const uint64_t *seed,
                             tw_named_tensors *given, tw_tensor **inputs, bool *is_stale,
                             tw_error *err);

/* Start with a loaded tape, and no arena. */
typedef struct {
    tw_tape *tape;
    tw_arena *arena; /* of a tape that took the first one's place */
} tw_sized_tape;

/* Runs the tape. While the run finds other sizes than the tape is made for, it compiles the model
 * for those and runs again. */
tw_status tw_run_at_true_sizes(const tw_request *request, tw_sized_tape *sized,
                               const tw_tensor *inputs, tw_tensor *outputs, tw_error *err);

/* The table `sizes`, and a note for each of their sources. */
void tw_report_sizes(const tw_graph *graph, tw_report *report);

#endif
