/* A simulation with some settings changed, which any thread may run. */
#ifndef TW_EXPLORE_TRIAL_H
#define TW_EXPLORE_TRIAL_H

#include "base/env.h"
#include "base/reads.h"
#include "graph/graph.h"
#include "report/report.h"

typedef struct {
    enum { TW_CHANGE_CHIP_KEY, TW_CHANGE_DIMENSION, TW_CHANGE_OPTION, TW_CHANGE_MODEL } kind;
    const char *name, *value;
} tw_change;

typedef TW_LIST(tw_change) tw_changes;

/* How the caller times its model. Several threads may call these at once, each with its own `env`.
 */
typedef struct {
    /* What simulations on different chips can share: the optimised graph, or NULL. */
    tw_status (*prepare)(const void *context, const tw_env *env, const tw_changes *changes,
                         const tw_graph **graph, tw_error *err);
    /* Fills the report's result, and gives the chip that it used. */
    tw_status (*time)(const void *context, const tw_env *env, const tw_changes *changes,
                      const tw_graph *graph, const tw_chip **chip, tw_report *report,
                      tw_error *err);
    const void *context;
    tw_reads *reads; /* which receives the files that trials read */
} tw_model_timer;

typedef struct {
    tw_changes changes;
    const tw_graph *graph; /* as the timer prepared it */

    tw_arena *arena;   /* a root, which the caller destroys; it holds the rest */
    tw_report *report; /* NULL after a failure */
    tw_strings warnings;
    tw_error failure;
} tw_trial;

/* Sets `graph`, and makes no report. */
void tw_prepare_trial(const tw_model_timer *timer, tw_trial *trial);
/* The report's figures include the chip's area. */
void tw_run_trial(const tw_model_timer *timer, tw_trial *trial);

/* Runs them in parallel. Their arenas die with that of `env`. Fails only if the system does. */
tw_status tw_run_trials(const tw_env *env, const tw_model_timer *timer, tw_trial *trials, int count,
                        tw_error *err);

#endif
