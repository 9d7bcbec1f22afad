/* A runner is an executable that is loaded from the start. */
#include "api/executable.h"

#include <tilewright/runner.h>

tw_status tw_runner_create(const tw_job *job, tw_runner **runner, tw_error *err) {
    tw_executable *executable = NULL;
    tw_status status = tw_executable_create(job, &executable, err);
    if (status == TW_OK)
        status = tw_executable_load(executable, err);
    if (status != TW_OK)
        tw_executable_destroy(executable);
    *runner = status == TW_OK ? (tw_runner *)executable : NULL;
    return status;
}

void tw_runner_destroy(tw_runner *runner) {
    tw_executable_destroy((tw_executable *)runner);
}

bool tw_runner_input(const tw_runner *runner, int index, tw_array *input) {
    return tw_executable_input((const tw_executable *)runner, index, input);
}

bool tw_runner_output(const tw_runner *runner, int index, tw_array *output) {
    return tw_executable_output((const tw_executable *)runner, index, output);
}

tw_status tw_runner_run(tw_runner *runner, const tw_array *inputs, int count, tw_error *err) {
    return tw_executable_run((tw_executable *)runner, inputs, count, err);
}
