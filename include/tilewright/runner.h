/* A model that is compiled and loaded once, and then run many times with no allocation. */
#ifndef TILEWRIGHT_RUNNER_H
#define TILEWRIGHT_RUNNER_H

#include <tilewright/job.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tw_runner tw_runner;

/* Takes the options of "run", for any model that is a graph. The job's inputs only give shapes. */
TW_API tw_status tw_runner_create(const tw_job *job, tw_runner **runner, tw_error *err);
TW_API void tw_runner_destroy(tw_runner *runner);

/* Each returns false after the last. An input has no data. An output has that of the latest run,
 * until the next; it may point at that run's input. */
TW_API bool tw_runner_input(const tw_runner *runner, int index, tw_array *input);
TW_API bool tw_runner_output(const tw_runner *runner, int index, tw_array *output);

/* The inputs are in the model's order, and may not be the previous run's outputs. */
TW_API tw_status tw_runner_run(tw_runner *runner, const tw_array *inputs, int count, tw_error *err);

#ifdef __cplusplus
}
#endif

#endif
