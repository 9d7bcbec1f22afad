#include "explore/trial.h"

#include "chip/technology.h"

typedef struct {
    const tw_model_timer *timer;
    tw_trial *trials;
} batch;

static tw_env env_of(const tw_model_timer *timer, tw_trial *trial) {
    tw_set_reads(trial->arena, timer->reads);
    tw_env env = tw_env_create(trial->arena, NULL, NULL);
    env.warnings = &trial->warnings;
    return env;
}

static tw_status prepare(void *context, tw_error *err) {
    const batch *one = context;
    tw_trial *trial = one->trials;
    tw_env env = env_of(one->timer, trial);
    return one->timer->prepare(one->timer->context, &env, &trial->changes, &trial->graph, err);
}

static tw_status simulate(void *context, tw_error *err) {
    const batch *one = context;
    tw_trial *trial = one->trials;
    tw_env env = env_of(one->timer, trial);
    tw_report *report = tw_report_create(env.arena);
    const tw_chip *chip;
    TW_TRY(one->timer->time(one->timer->context, &env, &trial->changes, trial->graph, &chip, report,
                            err));
    if (!tw_find_figure(&report->result.figures, "area_mm2"))
        tw_report_add(report, tw_figure_real("area_mm2", "area", "mm2", tw_chip_area(chip).total));
    /* Only a trial's notes reach the user. */
    for (int i = 0; i < trial->warnings.count; i++)
        TW_PUSH(env.arena, report->result.notes, trial->warnings.items[i]);
    trial->report = report;
    return TW_OK;
}

static void attempt(const tw_model_timer *timer, tw_trial *trial,
                    tw_status (*work)(void *context, tw_error *err)) {
    trial->arena = tw_arena_create(NULL);
    trial->failure.status = trial->arena ? tw_guard(work, &(batch){timer, trial}, &trial->failure)
                                         : tw_fail(&trial->failure, TW_SYSTEM, "out of memory");
}

void tw_prepare_trial(const tw_model_timer *timer, tw_trial *trial) {
    attempt(timer, trial, prepare);
}

void tw_run_trial(const tw_model_timer *timer, tw_trial *trial) {
    attempt(timer, trial, simulate);
}

static void run_one(void *context, int64_t index, int thread) {
    (void)thread;
    const batch *all = context;
    tw_run_trial(all->timer, &all->trials[index]);
}

static void release(void *resource) {
    const tw_trial *trial = resource;
    tw_arena_destroy(trial->arena);
}

tw_status tw_run_trials(const tw_env *env, const tw_model_timer *timer, tw_trial *trials, int count,
                        tw_error *err) {
    for (int i = 0; i < count; i++)
        tw_arena_defer(env->arena, release, &trials[i]);
    tw_parallel(env->pool, count, run_one, &(batch){timer, trials});
    for (int i = 0; i < count; i++)
        if (trials[i].failure.status == TW_SYSTEM)
            return tw_fail(err, TW_SYSTEM, "%s", trials[i].failure.message);
    return TW_OK;
}
