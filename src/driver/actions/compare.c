#include "explore/compare.h"
#include "driver/steps.h"
#include "driver/steps/trials.h"

static tw_status compare(const tw_request *request, tw_report *report, tw_error *err) {
    TW_TRY(tw_require_chip(request, err));
    const tw_compare_settings *settings = request->action_settings;
    tw_graph *graph;
    TW_TRY(tw_prepare_timing(request, &graph, err));
    /* A chip that cannot be read is an error, and not an impossible row. */
    for (int i = 0; i < settings->chips.count; i++) {
        tw_request copy = *request;
        TW_TRY(tw_load_chip(&copy, settings->chips.items[i], err));
    }
    report->result.model = request->model;
    tw_model_timer timer = tw_timer_of(request);
    return tw_compare_chips(&request->env, &timer, settings, graph, report, err);
}

static const tw_compare_settings defaults;

static const tw_option_row options[] = {
    {TW_OPTION("chip", "CHIP", "a preset or a chip file; speed-ups are against the first"),
     TW_AS_LIST(tw_compare_settings, chips), .file = TW_READS},
    {TW_COMMON("chip")}, /* the last one, which is how a trial gets its own */
    {TW_COMMON("set")},
    {TW_OPTION("by-layer", NULL, "also show each layer's time on each chip"),
     TW_AS_FLAG(tw_compare_settings, by_layer)},
    {TW_COMMON("csv")},
    {TW_COMMON("report")},
    {0}};

const tw_action tw_action_compare = {.name = "compare",
                                     .options = TW_OPTION_TABLE(options, defaults),
                                     .takes_model = true,
                                     .also_takes = "sim",
                                     .perform = compare};
