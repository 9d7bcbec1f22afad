/* One simulation, as sim, sweep and compare share it. */
#include "driver/steps.h"
#include "driver/steps/sizes.h"
#include "explore/explain/explain.h"

tw_timing_options tw_read_timing_options(const tw_request *request) {
    const tw_common_settings *common = &request->common;
    return (tw_timing_options){.exact = common->exact,
                               .watch = tw_start_watch(&request->env, "stages timed"),
                               .timeline = common->timeline || common->trace || common->page};
}

tw_status tw_prepare_timing(const tw_request *request, tw_graph **graph, tw_error *err) {
    *graph = NULL;
    if (request->kind->sim)
        return TW_OK;
    tw_named_tensors inputs;
    TW_TRY(tw_read_inputs(request, &inputs, err));
    return tw_load_graph(request, &inputs, graph, err);
}

static const char *const policies[] = {
    [TW_FUSION_MAX] = "max, the fastest program that tilewright finds",
    [TW_FUSION_VENDOR] = "vendor, the rules of the chip's own compiler",
    [TW_FUSION_NONE] = "none, each primitive on its own"};

static void name_policy(const tw_request *request, tw_result *result) {
    TW_PUSH(request->env.arena, result->figures,
            tw_figure_text("policy", "policy", policies[request->common.fusion]));
}

static void name_model_and_chip(const tw_request *request, tw_result *result) {
    result->model = request->model;
    result->chip = request->chip->name;
    for (int i = 0; i < request->chip_notes.count; i++)
        TW_PUSH(request->env.arena, result->notes, request->chip_notes.items[i]);
}

tw_status tw_time_tape(const tw_request *request, const tw_tape *tape, tw_report *report,
                       tw_error *err) {
    tw_result *result = &report->result;
    tw_timing_options options = tw_read_timing_options(request);
    if (tw_tape_time(request->env.arena, tape, &options, result, err) != TW_OK)
        return tw_context(err, "%s", request->model);
    if (!request->common.programs.count)
        name_policy(request, result);
    tw_report_sizes(tw_tape_summarise(tape)->graph, report);
    if (request->common.trains)
        TW_PUSH(request->env.arena, result->notes,
                "this is a training step: forward, loss, backward and update; batch normalisation "
                "that is folded into weights is left out");
    name_model_and_chip(request, result);
    if (!request->common.page)
        return TW_OK;
    tw_result_table explanations;
    TW_TRY(tw_explain(request->env.arena, &(tw_explained){tape, result, .layers = "*"},
                      &explanations, err));
    if (explanations.rows.count)
        TW_PUSH(request->env.arena, result->tables, explanations);
    return TW_OK;
}

tw_status tw_time_model(const tw_request *request, const tw_graph *graph, tw_report *report,
                        tw_error *err) {
    TW_TRY(tw_require_chip(request, err));
    if (graph) {
        tw_tape *tape;
        TW_TRY(tw_compile_tape(request, graph, &tape, err));
        return tw_time_tape(request, tape, report, err);
    }
    TW_TRY(request->kind->sim(request, report, err));
    if (request->kind->graph) /* the others' programs are given */
        name_policy(request, &report->result);
    name_model_and_chip(request, &report->result);
    return TW_OK;
}
