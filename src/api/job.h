/* The inside of a job, for the other parts of the public API. */
#ifndef TW_API_JOB_H
#define TW_API_JOB_H

#include "driver/request.h"

/* A job is a request that has not started: it has no action, kind, chip, pool or files. A graph in
 * `built` must outlive the job and its reports. */
struct tw_job {
    tw_request request;
};

tw_array tw_array_of(const char *name, const tw_tensor *tensor);
tw_status tw_tensor_of(const tw_array *array, tw_tensor *tensor, tw_error *err);

/* Creates a root arena and runs `work` under a guard. The arena survives only a success. */
tw_status tw_start_handle(tw_arena **arena, tw_status (*work)(void *context, tw_error *err),
                          void *context, tw_error *err);

/* Runs `work` under a guard, with an arena that ends with it. */
tw_status tw_with_scratch(tw_status (*work)(tw_arena *scratch, void *context, tw_error *err),
                          void *context, tw_error *err);

#endif
