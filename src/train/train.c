#include "train/train.h"

#include "base/integer.h"
#include "base/random.h"

#include "formats/onnx/edit.h"
#include "train/checkpoint.h"
#include "train/problem.h"

#include <stdio.h>

typedef struct {
    const tw_env *env;
    tw_report *report;
    tw_train_settings settings;
    tw_training_problem problem;
    tw_checkpoint checkpoint;
    int64_t steps_per_epoch;
    int64_t saved_steps; /* of the checkpoint on disk, or -1 if it is not this run's */
    int64_t *order;      /* of the current epoch's rows */
    tw_result_table epochs;
} run;

static const char *identity_of(const run *r) {
    tw_arena *arena = r->env->arena;
    const tw_training_state *state = r->checkpoint.state;
    tw_text text = {.arena = arena};
    tw_print(&text, "optimiser %s\nloss %s\nrows %" PRId64 "\nbatch %" PRId64 "\n",
             tw_optimiser_names[r->settings.optimiser.kind], tw_loss_names[r->problem.loss],
             r->problem.examples.rows, r->settings.batch);
    tw_print(&text, "seed %" PRId64 "\nshuffle %s\n", r->settings.seed,
             r->settings.keeps_order ? "no" : "yes");
    for (int i = 0; i < state->weights.count; i++)
        tw_print(&text, "weight %s %s\n", state->weights.items[i],
                 tw_type_text(arena, &state->tensors[i].type));
    for (int i = 0; i < state->statistics.count; i++)
        tw_print(&text, "statistic %s\n", state->statistics.items[i]);
    return tw_text_string(&text);
}

static tw_status start(run *r, tw_error *err) {
    tw_arena *arena = r->env->arena;
    r->steps_per_epoch = tw_ceil_div(r->problem.examples.rows, r->settings.batch);
    r->checkpoint.state = tw_trainer_state(r->problem.trainer);
    r->checkpoint.planned_steps = tw_mul_sat(r->steps_per_epoch, r->settings.epochs);
    r->checkpoint.identity = identity_of(r);
    r->checkpoint.digests = r->problem.digests;
    r->order = TW_NEW(arena, int64_t, r->problem.examples.rows);
    r->saved_steps = -1;
    if (r->settings.restarts)
        return TW_OK;
    if (!r->settings.resumes)
        return tw_checkpoint_may_replace(arena, r->settings.checkpoint, err);
    TW_TRY(tw_checkpoint_read(arena, r->settings.checkpoint, &r->checkpoint, err));
    r->saved_steps = r->checkpoint.state->steps;
    if (r->saved_steps > r->checkpoint.planned_steps)
        return tw_fail(err, TW_BAD_INPUT,
                       "%s is already in epoch %" PRId64 ", past --epochs %" PRId64,
                       r->settings.checkpoint, tw_ceil_div(r->saved_steps, r->steps_per_epoch),
                       r->settings.epochs);
    return TW_OK;
}

static tw_status save(run *r, tw_error *err) {
    TW_TRY(tw_checkpoint_write(r->env->arena, r->settings.checkpoint, &r->checkpoint, err));
    r->saved_steps = r->checkpoint.state->steps;
    return TW_OK;
}

/* The order depends only on the seed and the epoch, so a resumed run finds it again. */
static void order_rows(const run *r, int64_t epoch) {
    tw_random random = {tw_mix((uint64_t)r->settings.seed) + tw_mix((uint64_t)epoch + 1)};
    for (int64_t i = 0; i < r->problem.examples.rows; i++) {
        int64_t other = r->settings.keeps_order ? i : tw_random_between(&random, 0, i);
        r->order[i] = r->order[other];
        r->order[other] = i;
    }
}

static double rate_now(const run *r) {
    double done = (double)r->checkpoint.state->steps / (double)r->checkpoint.planned_steps;
    bool anneals = r->settings.schedule == TW_RATE_COSINE;
    return r->settings.optimiser.rate * (anneals ? (1 + cos(M_PI * done)) / 2 : 1);
}

static tw_status take_step(run *r, int64_t epoch, int64_t step, tw_error *err) {
    const tw_examples *examples = &r->problem.examples;
    int64_t first = step * r->settings.batch;
    int64_t count = tw_min(r->settings.batch, examples->rows - first);
    tw_metrics batch, *sums = &r->checkpoint.sums;
    if (tw_trainer_step(r->problem.trainer, examples, r->order + first, count, rate_now(r), &batch,
                        err) != TW_OK)
        return tw_context(err, "epoch %" PRId64 ", batch %" PRId64, epoch + 1, step + 1);
    if (step == 0)
        *sums = (tw_metrics){0};
    sums->loss += batch.loss * (double)count;
    sums->accuracy += batch.accuracy * (double)count;

    char remark[80];
    snprintf(remark, sizeof remark, "epoch %" PRId64 ", loss %.4g", epoch + 1,
             sums->loss / (double)(first + count));
    int64_t steps = r->checkpoint.state->steps, every = r->settings.checkpoint_every;
    tw_status told = tw_tell_progress(r->env, steps, r->checkpoint.planned_steps, remark, err);
    if (told != TW_OK || step + 1 == r->steps_per_epoch || (every && steps % every == 0))
        TW_TRY(save(r, err));
    return told;
}

static tw_status measure(const run *r, tw_figures *figures, tw_error *err) {
    tw_arena *arena = r->env->arena;
    bool classifies = r->problem.loss == TW_LOSS_CROSS_ENTROPY;
    double rows = (double)r->problem.examples.rows;
    TW_PUSH(arena, *figures, tw_figure_real("loss", "loss", "", r->checkpoint.sums.loss / rows));
    if (classifies)
        TW_PUSH(
            arena, *figures,
            tw_figure_real("accuracy", "accuracy", "%", 100 * r->checkpoint.sums.accuracy / rows));
    if (r->problem.test.rows == 0)
        return TW_OK;
    tw_metrics test;
    if (tw_trainer_evaluate(r->problem.trainer, &r->problem.test, &test, err) != TW_OK)
        return tw_context(err, "the test examples");
    TW_PUSH(arena, *figures, tw_figure_real("test_loss", "test loss", "", test.loss));
    if (classifies)
        TW_PUSH(arena, *figures,
                tw_figure_real("test_accuracy", "test accuracy", "%", 100 * test.accuracy));
    return TW_OK;
}

static tw_status run_epochs(run *r, tw_error *err) {
    tw_arena *arena = r->env->arena;
    const tw_training_state *state = r->checkpoint.state;
    while (state->steps < r->checkpoint.planned_steps) {
        int64_t epoch = state->steps / r->steps_per_epoch;
        double began = tw_seconds_now();
        order_rows(r, epoch);
        for (int64_t step = state->steps % r->steps_per_epoch; step < r->steps_per_epoch; step++)
            TW_TRY(take_step(r, epoch, step, err));
        tw_figures row = {0};
        TW_PUSH(arena, row, tw_figure_integer("epoch", "epoch", "", epoch + 1));
        TW_PUSH(arena, row, tw_figure_real("seconds", "time", "s", tw_seconds_now() - began));
        TW_TRY(measure(r, &row, err));
        TW_PUSH(arena, r->epochs.rows, row);
    }
    return TW_OK;
}

static tw_status name_checkpoint(const run *r, tw_error *err) {
    if (r->saved_steps < 0)
        return err->status;
    const char *cause = tw_format(r->env->arena, "%s", err->message);
    return tw_fail(err, err->status, "%s; %s keeps step %" PRId64 ", and --resume goes on from it",
                   cause, r->settings.checkpoint, r->saved_steps);
}

static tw_status write_results(run *r, tw_error *err) {
    const tw_training_state *state = r->checkpoint.state;
    tw_onnx_edit *edit = r->problem.edit;
    int64_t parameters = 0;
    for (int i = 0; i < state->weights.count; i++) {
        tw_onnx_set_initializer(edit, state->weights.items[i], &state->tensors[i]);
        parameters += tw_elements(&state->tensors[i].type);
    }
    for (int i = 0; i < state->statistics.count; i++)
        tw_onnx_set_initializer(edit, state->statistics.items[i], &tw_running_statistics(state)[i]);
    tw_result *result = &r->report->result;
    result->model = r->settings.model;
    TW_PUSH(result->arena, result->tables, r->epochs);
    tw_report_add(r->report, tw_figure_integer("parameters", "trained parameters", "", parameters));
    tw_report_add(r->report, tw_figure_integer("steps", "updates", "", state->steps));
    TW_TRY(measure(r, &result->figures, err));
    tw_report_add(r->report, tw_figure_text("trained_model", "trained model", r->settings.out));
    tw_report_add(r->report, tw_figure_text("checkpoint", "checkpoint", r->settings.checkpoint));
    return tw_onnx_save(edit, r->env->files, r->settings.out, err);
}

tw_status tw_train(const tw_env *env, const tw_train_settings *settings, tw_report *report,
                   tw_error *err) {
    run r = {.env = env, .report = report, .settings = *settings, .epochs = {.key = "epochs"}};

    TW_TRY(tw_set_up_training(env, &r.settings, &r.problem, err));
    TW_TRY(start(&r, err));
    if (run_epochs(&r, err) != TW_OK || write_results(&r, err) != TW_OK)
        return name_checkpoint(&r, err);
    return TW_OK;
}
