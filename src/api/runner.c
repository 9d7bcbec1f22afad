#include "api/job.h"
#include "driver/perform.h"
#include "driver/steps.h"

#include <string.h>
#include <tilewright/runner.h>

struct tw_runner {
    tw_arena *arena;
    tw_graph *graph;
    tw_tape *tape;
    tw_tensor *inputs, *outputs;
};

typedef struct {
    tw_arena *arena;
    const tw_job *job;
    tw_runner *runner;
    const tw_array *inputs;
} arguments;

static tw_status create(void *context, tw_error *err) {
    arguments *call = context;
    tw_request request;
    TW_TRY(tw_start_request(call->arena, &call->job->request, "run", &request, err));
    tw_named_tensors shapes;
    TW_TRY(tw_read_inputs(&request, &shapes, err));
    /* With values, an input that decides a shape would be folded, and later values ignored. */
    for (int i = 0; i < shapes.count; i++)
        shapes.items[i].tensor.data = NULL;

    tw_runner *runner = call->runner = TW_NEW(call->arena, tw_runner, 1);
    runner->arena = call->arena;
    TW_TRY(tw_load_graph(&request, &shapes, &runner->graph, err));
    runner->inputs = TW_NEW(call->arena, tw_tensor, runner->graph->inputs.count);
    runner->outputs = TW_NEW(call->arena, tw_tensor, runner->graph->outputs.count);
    return tw_ready_tape(&request, runner->graph, &runner->tape, err);
}

tw_status tw_runner_create(const tw_job *job, tw_runner **runner, tw_error *err) {
    arguments call = {.job = job};
    tw_status status = tw_start_handle(&call.arena, create, &call, err);
    *runner = status == TW_OK ? call.runner : NULL;
    return status;
}

void tw_runner_destroy(tw_runner *runner) {
    if (runner)
        tw_arena_destroy(runner->arena);
}

static bool describe(const tw_graph *graph, const tw_ports *ports, int index, tw_array *array) {
    if (index < 0 || index >= ports->count)
        return false;
    const tw_port *port = &ports->items[index];
    *array = tw_array_of(port->name, &(tw_tensor){.type = tw_node_at(graph, port->node)->type});
    return true;
}

bool tw_runner_input(const tw_runner *runner, int index, tw_array *input) {
    return describe(runner->graph, &runner->graph->inputs, index, input);
}

bool tw_runner_output(const tw_runner *runner, int index, tw_array *output) {
    if (!describe(runner->graph, &runner->graph->outputs, index, output))
        return false;
    output->data = runner->outputs[index].data;
    return true;
}

static tw_status run(void *context, tw_error *err) {
    const arguments *call = context;
    tw_runner *runner = call->runner;
    for (int i = 0; i < runner->graph->inputs.count; i++) {
        const char *given = call->inputs[i].name, *name = runner->graph->inputs.items[i].name;
        if (given && strcmp(given, name) != 0)
            return tw_fail(err, TW_BAD_INPUT, "input %d is '%s', not '%s'", i, name, given);
        if (tw_tensor_of(&call->inputs[i], &runner->inputs[i], err) != TW_OK)
            return tw_context(err, "input '%s'", name);
    }
    return tw_tape_run(runner->tape, runner->inputs, runner->outputs, err);
}

tw_status tw_runner_run(tw_runner *runner, const tw_array *inputs, int count, tw_error *err) {
    if (count != runner->graph->inputs.count)
        return tw_fail(err, TW_BAD_INPUT, "the model has %d inputs, not %d",
                       runner->graph->inputs.count, count);
    return tw_guard(run, &(arguments){.runner = runner, .inputs = inputs}, err);
}
