#include "driver/steps.h"
#include "driver/steps/trials.h"
#include "explore/what_if.h"

typedef struct {
    bool what_if, all_layers;
} settings;

static tw_status simulate(const tw_request *request, tw_report *report, tw_error *err) {
    TW_TRY(tw_require_chip(request, err));
    tw_graph *graph;
    TW_TRY(tw_prepare_timing(request, &graph, err));
    TW_TRY(tw_time_model(request, graph, report, err));
    const settings *own = request->action_settings;
    report->lists_all_layers = own->all_layers;
    if (!own->what_if)
        return TW_OK;
    tw_model_timer timer = tw_timer_of(request);
    return tw_add_what_if(&request->env, &timer, request->chip, graph, report, err);
}

static const settings defaults;

static const tw_option_row options[] = {
    {TW_COMMON("chip")},
    {TW_COMMON("set")},
    {TW_COMMON("csv")},
    {TW_COMMON("trace")},
    {TW_COMMON("report")},
    {TW_COMMON("timeline")},
    {TW_OPTION("all-layers", NULL, "list every layer in order, and not only the costliest"),
     TW_AS_FLAG(settings, all_layers), .affects = TW_AFFECTS_NO_FIGURE},
    {TW_OPTION("what-if", NULL, "simulate again with each resource doubled, and rank the gains"),
     TW_AS_FLAG(settings, what_if)},
    {0}};

const tw_action tw_action_sim = {.name = "sim",
                                 .options = TW_OPTION_TABLE(options, defaults),
                                 .takes_model = true,
                                 .perform = simulate};
