#include "driver/steps/tog.h"

tw_status tw_read_tog_steps(const tw_request *request, const tw_tog_model_settings *settings,
                            const tw_tog_config *config, tw_tog_steps *steps, tw_error *err) {
    tw_arena *arena = request->env.arena;
    tw_tog_options options = settings->options;
    options.exact = request->common.exact;
    if (request->kind == &tw_kind_tog_requests)
        return tw_tog_read_requests(arena, request->model, config, &options, steps,
                                    request->env.warnings, err);
    int64_t partition = 0;
    if (settings->partition)
        TW_TRY(tw_parse_integer_of("partition", settings->partition, 0, config->partitions - 1,
                                   &partition, err));
    tw_tog_step step = {.launch.partition = (int)partition};
    TW_TRY(tw_tog_load_kernel(arena, request->model, settings->attributes, config, &options,
                              &step.launch.kernel, request->env.warnings, err));
    *steps = (tw_tog_steps){0};
    TW_PUSH(arena, *steps, step);
    return TW_OK;
}

tw_status tw_time_tog(const tw_request *request, tw_report *report, tw_error *err) {
    tw_tog_config config;
    tw_tog_steps steps;
    TW_TRY(tw_tog_config_of(request->env.arena, request->chip, &config, err));
    TW_TRY(tw_read_tog_steps(request, request->kind_settings, &config, &steps, err));
    return tw_tog_simulate(request->env.arena, &steps, &config,
                           tw_read_timing_options(request).timeline, &report->result, err);
}
