#include "explore/sweep/sweep.h"

#include "explore/sweep/rows.h"
#include "explore/sweep/suite.h"
#include "explore/sweep/work.h"

#include <stdlib.h>
#include <string.h>

static tw_status require_some_chip(const tw_sweep_settings *settings, const tw_sweep_space *space,
                                   tw_error *err) {
    for (int i = 0; i < space->axes.count; i++)
        if (strcmp(space->axes.items[i].key, "chip") == 0)
            return TW_OK;
    if (settings->chip)
        return TW_OK;
    return tw_fail(err, TW_BAD_USAGE, "sweep needs --chip; 'tilewright chips' lists the presets");
}

static const tw_outcome *first_possible(const tw_outcome *outcomes, int count) {
    for (int i = 0; i < count; i++)
        if (!outcomes[i].reason)
            return &outcomes[i];
    return NULL;
}

static tw_status stop_early(tw_journal *journal, tw_error *err) {
    if (journal->finished == 0)
        tw_remove_journal(journal);
    if (journal->finished == 0 || !journal->path)
        return err->status;
    const char *cause = tw_format(journal->arena, "%s", err->message);
    return tw_fail(err, err->status, "%s; %s keeps %d of %d points, and the same command resumes",
                   cause, journal->path, journal->finished, journal->count);
}

static int alphabetical(const void *left, const void *right) {
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

/* Sorted, because they arrive in the order in which points finish. */
static void add_notes(tw_strings *notes, tw_report *report) {
    enum { MOST = 20 };
    if (notes->count > 0)
        qsort(notes->items, (size_t)notes->count, sizeof *notes->items, alphabetical);
    for (int i = 0; i < notes->count && i < MOST; i++)
        TW_PUSH(report->arena, report->result.notes, notes->items[i]);
    if (notes->count > MOST)
        TW_PUSH(report->arena, report->result.notes,
                "there are more notes: sim shows each point's own");
}

tw_status tw_sweep(const tw_env *env, const tw_model_timer *timer,
                   const tw_sweep_settings *settings, tw_report *report, tw_error *err) {
    tw_sweep_space space;
    TW_TRY(tw_read_sweep_space(env->arena, settings, &space, err));
    TW_TRY(require_some_chip(settings, &space, err));
    tw_budget budget;
    TW_TRY(tw_read_budget(env->arena, settings, &budget, err));
    tw_journal journal;
    TW_TRY(tw_open_journal(env, settings, tw_run_count(&space), &journal, err));
    int resumed = journal.finished;
    if (tw_finish_sweep(env, timer, &settings->cluster, &space, &journal, err) != TW_OK)
        return stop_early(&journal, err);
    if (settings->cluster.rank > 0)
        return TW_OK;
    const tw_outcome *outcomes = tw_weigh_suite(env->arena, &space, journal.outcomes);
    const tw_outcome *possible = first_possible(outcomes, space.count);
    if (!possible) {
        tw_remove_journal(&journal);
        return tw_fail(err, TW_BAD_INPUT, "no point of the sweep is possible; the first: %s",
                       outcomes[0].reason);
    }
    if (tw_check_budget(env->arena, &budget, possible, err) != TW_OK)
        return stop_early(&journal, err);

    report->result.chip = settings->chip ? settings->chip->name : NULL;
    add_notes(&journal.notes, report);
    tw_add_sweep_rows(&space, &budget, outcomes, report);
    tw_report_add(report, tw_figure_integer("resumed_count", resumed ? "from the journal" : NULL,
                                            "", resumed));
    report->superseded = journal.path;
    return TW_OK;
}
