#include "driver/steps/spiking.h"

#include <string.h>

const char *const tw_placement_names[] = {[TW_N1_PLACE_AUTO] = "auto",
                                          [TW_N1_PLACE_REFERENCE] = "reference",
                                          [TW_N1_PLACE_PARTITION] = "partition",
                                          NULL};

tw_status tw_perform_spiking(tw_snn_action *action, const tw_request *request, tw_report *report,
                             tw_error *err) {
    const tw_common_settings *common = &request->common;
    if (common->emit) {
        TW_TRY(tw_parse_choice_of(request->env.arena, "emit", common->emit,
                                  (const char *[]){"n1", NULL}, &(int){0}, err));
        TW_TRY(tw_require_chip(request, err));
        TW_TRY(tw_expect_n1(request->chip, err));
    }
    tw_snn_settings settings = *(const tw_snn_settings *)request->kind_settings;
    settings.model = request->model;
    settings.network = request->network;
    settings.chip = request->chip;
    settings.timeline = tw_read_timing_options(request).timeline;
    settings.inputs = tw_input_sources_of(request);
    /* Only `run` must be asked before it makes inputs up. */
    settings.seed = common->seed >= 0 || strcmp(request->action, "run") == 0 ? common->seed : 0;
    settings.tolerance = common->tolerance;
    return action(&request->env, &settings, report, err);
}
