#include "base/generated.h"
#include "driver/steps.h"
#include "driver/steps/sizes.h"

#include <ctype.h>

static tw_status choose_emitter(const tw_request *request, const tw_emitter **emitter,
                                tw_error *err) {
    tw_strings names = {0};
    for (const tw_emitter *const *at = tw_emitters; *at; at++)
        TW_PUSH(request->env.arena, names, (*at)->name);
    TW_PUSH(request->env.arena, names, NULL);
    int index = 0;
    TW_TRY(tw_parse_choice_of(request->env.arena, "emit", request->common.emit, names.items, &index,
                              err));
    *emitter = tw_emitters[index];
    return (*emitter)->needs_chip ? tw_require_chip(request, err) : TW_OK;
}

static tw_status compile_graph(const tw_request *request, tw_report *report, tw_error *err) {
    const tw_emitter *emitter;
    TW_TRY(choose_emitter(request, &emitter, err));
    if (emitter->is_for_one_chip && request->common.chips > 1)
        return tw_fail(err, TW_BAD_USAGE, "--emit %s is for one chip; --emit tile takes --chips",
                       emitter->name);
    tw_named_tensors inputs;
    TW_TRY(tw_read_inputs(request, &inputs, err));
    tw_graph *graph;
    TW_TRY(tw_load_graph(request, &inputs, &graph, err));
    tw_tape *tape;
    TW_TRY(tw_compile_tape(request, graph, &tape, err));
    tw_list_host_layers(tape, report);
    tw_report_sizes(tw_tape_summarise(tape)->graph, report);
    return emitter->emit(request, tape, report, err);
}

static tw_status compile(const tw_request *request, tw_report *report, tw_error *err) {
    if (!request->common.emit || !request->common.out)
        return tw_refuse_without(request, request->common.emit ? "out" : "emit", err);
    report->result.model = request->model;
    report->result.chip = request->chip ? request->chip->name : NULL;
    TW_TRY((request->kind->compile ? request->kind->compile : compile_graph)(request, report, err));
    char *generator = tw_format(request->env.arena, "%s", request->common.emit);
    for (char *at = generator; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return tw_record_generated(&request->env, generator, err);
}

static const tw_option_row options[] = {
    {TW_COMMON("chip")}, {TW_COMMON("set")}, {TW_COMMON("emit")}, {TW_COMMON("out")}, {0}};

const tw_action tw_action_compile = {
    .name = "compile", .options.rows = options, .takes_model = true, .perform = compile};
