/* `sim` of a language model: one batch of equal requests, or a file of them. */
#include "serve/language/system.h"

#include "base/integer.h"

enum { INTERVALS = 4, USUAL_SERVING_BATCH = 64 };

/* Counts a step at every context from `first` to `last`, by the trapezoid rule on a few samples. */
static tw_status count_steps(tw_lm_system *system, int64_t batch, int64_t first, int64_t last,
                             double uses, double *mean_cycles, tw_error *err) {
    int64_t intervals = tw_min(INTERVALS, last - first), previous = first - 1;
    *mean_cycles = 0;
    for (int64_t i = 0; i <= intervals; i++) {
        int64_t context = intervals ? first + (last - first) * i / intervals : first;
        int64_t next = i < intervals ? first + (last - first) * (i + 1) / intervals : last + 1;
        double steps = (double)(next - previous) / 2;
        tw_lm_sample *sample;
        TW_TRY(tw_lm_sample_at(system, batch, 1, context, &sample, err));
        sample->uses += steps * uses;
        *mean_cycles += steps * (double)sample->cycles / (double)(last - first + 1);
        previous = context;
    }
    return TW_OK;
}

static tw_status time_batch(tw_lm_system *system, const tw_language_model *model, tw_report *report,
                            tw_error *err) {
    /* The prompt gives the first token. With no others, a step is timed but not counted. */
    int64_t last = model->prompt + model->generate - 1;
    int64_t cache_bytes = tw_mul_sat(tw_lm_cache_bytes(system, last), model->batch);
    TW_TRY(tw_lm_check_length(&model->config, last, err));
    TW_TRY(tw_lm_check_fit(system, cache_bytes, err));
    tw_lm_sample *prompt;
    TW_TRY(tw_lm_sample_at(system, model->batch, model->prompt, model->prompt, &prompt, err));
    prompt->uses++;
    double step_cycles, clock = system->chip->clock;
    TW_TRY(count_steps(system, model->batch, tw_min(model->prompt + 1, last), last,
                       model->generate > 1, &step_cycles, err));
    TW_TRY(tw_lm_check_fit(system, cache_bytes, err));
    tw_report_add(report, tw_figure_real("first_token_seconds", "first token", "s",
                                         (double)prompt->cycles / clock));
    tw_report_add(report,
                  tw_figure_real("token_seconds", "each further token", "s", step_cycles / clock));
    tw_lm_total(system, model->batch * model->generate, cache_bytes, report);
    return TW_OK;
}

tw_status tw_time_language_model(const tw_env *env, const tw_lm_settings *settings,
                                 tw_report *report, tw_error *err) {
    tw_language_model model;
    tw_lm_system system;
    TW_TRY(tw_read_language_model(env->arena, settings, &model, err));
    TW_TRY(tw_lm_system_create(env, settings, &model.config, &system, err));
    if (!settings->requests)
        return time_batch(&system, &model, report, err);
    if (settings->prompt || settings->generate)
        return tw_fail(err, TW_BAD_USAGE,
                       "--requests gives the lengths, so --prompt and --generate do not apply");
    return tw_lm_serve(&system, settings->requests,
                       settings->batch ? settings->batch : USUAL_SERVING_BATCH, report, err);
}
