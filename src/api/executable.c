/* A compiled tape, with the request that it was compiled for. */
#include "api/executable.h"

#include "api/chip.h"
#include "api/job.h"
#include "driver/perform.h"
#include "driver/steps.h"
#include "driver/steps/sizes.h"
#include "tile/text.h"

#include <stdatomic.h>
#include <string.h>

struct tw_executable {
    tw_request request; /* its arena holds all of this */
    tw_arena *threads;  /* ended with the handle, as a report needs none */
    atomic_int *owners; /* the handle and its reports, whose names point into the arena */
    tw_graph *graph;
    tw_tape *tape;
    tw_sized_tape latest; /* that ran: another, if sizes depend on data */
    bool has_tried_loading;
    tw_error loading; /* a tape can be loaded only once, so a failure is kept */
    tw_tensor *inputs, *outputs;
    const char **listings; /* the tape's, then each launch's; NULL until printed */
};

/* The arguments of whichever entry is running under a guard. */
typedef struct {
    tw_arena *arena;
    const tw_job *job;
    tw_executable *executable;
    const tw_array *inputs;
    int listing;
} arguments;

static tw_status create(void *context, tw_error *err) {
    arguments *call = context;
    tw_executable *made = call->executable = TW_NEW(call->arena, tw_executable, 1);
    tw_request *request = &made->request;
    made->threads = tw_arena_create(call->arena);
    TW_TRY(tw_start_request(call->arena, made->threads, &call->job->request, "run", request, err));
    request->runs_again = true;
    tw_named_tensors samples;
    TW_TRY(tw_read_inputs(request, &samples, err));
    TW_TRY(tw_load_graph(request, &samples, &made->graph, err));
    TW_TRY(tw_compile_tape(request, made->graph, &made->tape, err));
    made->latest.tape = made->tape;

    made->inputs = TW_NEW(call->arena, tw_tensor, made->graph->inputs.count);
    made->outputs = TW_NEW(call->arena, tw_tensor, made->graph->outputs.count);
    made->listings = TW_NEW(call->arena, const char *, 1 + tw_executable_launches(made));
    made->owners = TW_NEW(call->arena, atomic_int, 1);
    atomic_init(made->owners, 1);
    return TW_OK;
}

tw_status tw_executable_create(const tw_job *job, tw_executable **executable, tw_error *err) {
    arguments call = {.job = job};
    tw_status status = tw_start_handle(&call.arena, create, &call, err);
    *executable = status == TW_OK ? call.executable : NULL;
    return status;
}

static void release(void *resource) {
    const tw_executable *executable = resource;
    if (atomic_fetch_sub(executable->owners, 1) == 1)
        tw_arena_destroy(executable->request.env.arena);
}

void tw_executable_destroy(tw_executable *executable) {
    if (!executable)
        return;
    tw_arena_destroy(executable->threads);
    release(executable);
}

typedef struct {
    tw_arena *arena;
    const tw_executable *executable;
    const tw_chip *chip;
    unsigned flags;
    tw_report *report;
} timing;

/* The report must not point into the handle. */
static void borrow_chip(tw_request *request, const tw_loaded_chip *loaded) {
    tw_arena *arena = request->env.arena;
    tw_chip *chip = TW_CLONE(arena, &loaded->chip, 1);
    chip->name = tw_format(arena, "%s", chip->name);
    request->chip = chip;
    request->chip_notes = (tw_strings){0};
    for (int i = 0; i < loaded->notes.count; i++)
        TW_PUSH(arena, request->chip_notes, tw_format(arena, "%s", loaded->notes.items[i]));
}

static tw_status time_tape(void *context, tw_error *err) {
    timing *call = context;
    atomic_fetch_add(call->executable->owners, 1);
    tw_arena_defer(call->arena, release, (void *)call->executable);
    tw_request request = call->executable->request;
    request.env = tw_env_create(call->arena, NULL, NULL);
    request.common.exact = call->flags & TW_TIME_EXACT;
    request.common.timeline = call->flags & TW_TIME_TIMELINE;
    const tw_tape *tape = call->executable->tape;
    if (call->chip) {
        borrow_chip(&request, tw_loaded_chip_of(call->chip));
        if (tw_tape_move_to(call->arena, tape, request.chip, &tape, err) != TW_OK)
            return tw_context(err, "%s", request.model);
    }
    call->report = tw_report_create(call->arena);
    TW_TRY(tw_time_tape(&request, tape, call->report, err));
    tw_gather_messages(&call->executable->request, call->report);
    return TW_OK;
}

tw_status tw_executable_time(const tw_executable *executable, const tw_chip *chip, unsigned flags,
                             tw_report **report, tw_error *err) {
    *report = NULL;
    if (flags & ~(unsigned)(TW_TIME_EXACT | TW_TIME_TIMELINE))
        return tw_fail(err, TW_BAD_USAGE, "%u is not a sum of TW_TIME flags", flags);
    if (!executable->request.chip)
        return tw_fail(err, TW_BAD_USAGE, "%s was compiled for no chip, so it cannot be timed",
                       executable->request.model);
    timing call = {.executable = executable, .chip = chip, .flags = flags};
    TW_TRY(tw_start_handle(&call.arena, time_tape, &call, err));
    *report = call.report;
    return TW_OK;
}

static bool describe(const tw_graph *graph, const tw_ports *ports, int index, tw_array *array) {
    if (index < 0 || index >= ports->count)
        return false;
    const tw_port *port = &ports->items[index];
    *array = tw_array_of(port->name, &(tw_tensor){.type = tw_node_at(graph, port->node)->type});
    return true;
}

bool tw_executable_input(const tw_executable *executable, int index, tw_array *input) {
    return describe(executable->graph, &executable->graph->inputs, index, input);
}

bool tw_executable_output(const tw_executable *executable, int index, tw_array *output) {
    if (!describe(executable->graph, &executable->graph->outputs, index, output))
        return false;
    if (executable->outputs[index].data)
        *output = tw_array_of(output->name, &executable->outputs[index]);
    return true;
}

static tw_status load(void *context, tw_error *err) {
    tw_executable *executable = context;
    return tw_load_tape(&executable->request, executable->tape, err);
}

tw_status tw_executable_load(tw_executable *executable, tw_error *err) {
    if (!executable->has_tried_loading)
        executable->loading.status = tw_guard(load, executable, &executable->loading);
    executable->has_tried_loading = true;
    if (executable->loading.status != TW_OK)
        *err = executable->loading;
    return executable->loading.status;
}

static tw_status run(void *context, tw_error *err) {
    const arguments *call = context;
    tw_executable *executable = call->executable;
    for (int i = 0; i < executable->graph->inputs.count; i++) {
        const char *given = call->inputs[i].name, *name = executable->graph->inputs.items[i].name;
        if (given && strcmp(given, name) != 0)
            return tw_fail(err, TW_BAD_INPUT, "input %d is '%s', not '%s'", i, name, given);
        if (tw_tensor_of(&call->inputs[i], &executable->inputs[i], err) != TW_OK)
            return tw_context(err, "input '%s'", name);
    }
    TW_TRY(tw_executable_load(executable, err));
    tw_status status = tw_run_at_true_sizes(&executable->request, &executable->latest,
                                            executable->inputs, executable->outputs, err);
    for (int i = 0; status != TW_OK && i < executable->graph->outputs.count; i++)
        executable->outputs[i].data = NULL; /* their tape may be gone */
    return status;
}

tw_status tw_executable_run(tw_executable *executable, const tw_array *inputs, int count,
                            tw_error *err) {
    if (count != executable->graph->inputs.count)
        return tw_fail(err, TW_BAD_INPUT, "the model has %d inputs, not %d",
                       executable->graph->inputs.count, count);
    return tw_guard(run, &(arguments){.executable = executable, .inputs = inputs}, err);
}

int tw_executable_launches(const tw_executable *executable) {
    return tw_tape_summarise(executable->tape)->launches.count;
}

static tw_status print(void *context, tw_error *err) {
    (void)err;
    const arguments *call = context;
    const tw_tape *tape = call->executable->tape;
    tw_text text = {.arena = call->executable->request.env.arena};
    if (call->listing == 0)
        tw_tape_print(&text, tape);
    else
        tw_program_print(&text, tw_tape_summarise(tape)->launches.items[call->listing - 1].program);
    call->executable->listings[call->listing] = tw_text_string(&text);
    return TW_OK;
}

static tw_status print_once(tw_executable *executable, int listing, const char **text,
                            tw_error *err) {
    if (!executable->listings[listing])
        TW_TRY(tw_guard(print, &(arguments){.executable = executable, .listing = listing}, err));
    *text = executable->listings[listing];
    return TW_OK;
}

tw_status tw_executable_print(tw_executable *executable, int launch, const char **text,
                              tw_error *err) {
    if (launch < 0 || launch >= tw_executable_launches(executable))
        return tw_fail(err, TW_BAD_USAGE, "%s has %d launches, so there is no launch %d",
                       executable->request.model, tw_executable_launches(executable), launch);
    return print_once(executable, 1 + launch, text, err);
}

tw_status tw_executable_print_tape(tw_executable *executable, const char **text, tw_error *err) {
    return print_once(executable, 0, text, err);
}
