/* `sim` of a language model: one batch of equal requests, unless it is to serve. */
#include "serve/language/system.h"

#include "base/integer.h"

#include <stdlib.h>

enum { INTERVALS = 4 };

/* A recurrence's graph grows with the tokens of a pass, so a longer prompt goes in chunks. */
enum { LONGEST_SCAN = 4096 };

/* Passes of one size, each of which begins where the last one ended. */
typedef struct {
    int64_t batch, tokens;
    int64_t start, count; /* the context before the first, and how many there are */
    unsigned parts;
    double times; /* that the whole series runs */
} series;

static tw_status sample_of(tw_lm_system *system, series passes, int64_t index,
                           tw_lm_sample **sample, tw_error *err) {
    return tw_lm_sample_at(system, passes.batch, passes.tokens,
                           passes.start + (index + 1) * passes.tokens, sample, err);
}

/* By the trapezoid rule on a few samples, or on the two ends if they are within 5%. Adds the
 * series' cycles. */
static tw_status count_series(tw_lm_system *system, series passes, double *cycles, tw_error *err) {
    if (!passes.count)
        return TW_OK;
    int64_t last = passes.count - 1, previous = -1;
    tw_lm_sample *start, *end;
    TW_TRY(sample_of(system, passes, 0, &start, err));
    TW_TRY(sample_of(system, passes, last, &end, err));
    bool is_flat = llabs(end->cycles - start->cycles) <= start->cycles / 20;
    int64_t intervals = tw_min(is_flat ? 1 : INTERVALS, last);
    for (int64_t i = 0; i <= intervals; i++) {
        int64_t index = intervals ? last * i / intervals : 0;
        int64_t next = i < intervals ? last * (i + 1) / intervals : last + 1;
        double weight = (double)(next - previous) / 2;
        tw_lm_sample *sample;
        TW_TRY(sample_of(system, passes, index, &sample, err));
        *cycles += tw_lm_use(sample, passes.parts, weight * passes.times);
        previous = index;
    }
    return TW_OK;
}

/* The prompts of so many sequences at once. Only the last chunk needs logits. */
static tw_status count_prompts(tw_lm_system *system, int64_t together, int64_t prompt,
                               int64_t times, double *cycles, tw_error *err) {
    int64_t start = system->settings->prefix, chunks = (prompt - 1) / system->chunk;
    int64_t done = chunks * system->chunk;
    if (!together || !times)
        return TW_OK;
    TW_TRY(count_series(system,
                        (series){together, system->chunk, start, chunks,
                                 TW_LM_WHOLE_PASS - (1U << TW_LM_BY_LOGITS), (double)times},
                        cycles, err));
    return count_series(
        system, (series){together, prompt - done, start + done, 1, TW_LM_WHOLE_PASS, (double)times},
        cycles, err);
}

static tw_status time_batch(tw_lm_system *system, const tw_language_model *model, tw_report *report,
                            tw_error *err) {
    const tw_lm_settings *settings = system->settings;
    int64_t batch = model->batch, prompt_end = settings->prefix + model->prompt;
    int64_t steps = model->generate - 1; /* the prompt gives the first token */
    TW_TRY(tw_lm_check_length(&model->config, prompt_end + steps, err));
    int64_t usual_chunk =
        model->config.family->recurrence && model->prompt > LONGEST_SCAN ? LONGEST_SCAN : INT64_MAX;
    tw_lm_demand demand = {batch,
                           prompt_end + steps,
                           model->prompt,
                           prompt_end,
                           .chunk = settings->chunk ? settings->chunk : usual_chunk,
                           .option = "chips"};
    TW_TRY(tw_lm_fit(system, &demand, err));

    int64_t together = tw_min(tw_max(system->chunk / model->prompt, 1), batch);
    double prompt_cycles = 0, step_cycles = 0, clock = system->chip->clock;
    TW_TRY(count_prompts(system, together, model->prompt, batch / together, &prompt_cycles, err));
    TW_TRY(count_prompts(system, batch % together, model->prompt, 1, &prompt_cycles, err));
    TW_TRY(count_series(system, (series){batch, 1, prompt_end, steps, TW_LM_WHOLE_PASS, 1},
                        &step_cycles, err));
    if (!steps) { /* one is timed all the same, but not counted */
        tw_lm_sample *step;
        TW_TRY(tw_lm_sample_at(system, batch, 1, prompt_end, &step, err));
        step_cycles = (double)step->cycles;
    }
    tw_report_add(report,
                  tw_figure_real("first_token_seconds", "first token", "s", prompt_cycles / clock));
    tw_report_add(report, tw_figure_real("token_seconds", "each further token", "s",
                                         step_cycles / (double)tw_max(steps, 1) / clock));
    tw_lm_total(&(tw_lm_run){system, .generated = batch * model->generate}, report);
    return TW_OK;
}

tw_status tw_time_language_model(const tw_env *env, const tw_lm_settings *settings,
                                 tw_report *report, tw_error *err) {
    tw_language_model model;
    tw_lm_system system;
    TW_TRY(tw_read_language_model(env->arena, settings, &model, err));
    TW_TRY(
        tw_lm_system_create(env, settings, &model.config, settings->tape.map.chips, &system, err));
    if (settings->requests || settings->rate > 0 || settings->first_token_limit > 0 ||
        settings->token_limit > 0)
        return tw_lm_serve(&system, &model, report, err);
    if (settings->prompt_chips || settings->request_count)
        return tw_fail(err, TW_BAD_USAGE, "--%s is for serving: give --rate, --requests or a limit",
                       settings->prompt_chips ? "prompt-chips" : "request-count");
    return time_batch(&system, &model, report, err);
}
