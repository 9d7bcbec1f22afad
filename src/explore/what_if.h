/* Which resource, doubled, would help most. */
#ifndef TW_EXPLORE_WHAT_IF_H
#define TW_EXPLORE_WHAT_IF_H

#include "explore/trial.h"

/* A trial for each resource that the run used, with that one doubled. */
tw_status tw_try_doubling(const tw_env *env, const tw_model_timer *timer, const tw_chip *chip,
                          const tw_graph *graph, const tw_tally *used, const tw_trial **tried,
                          int *count, tw_error *err);

/* Adds the table "what_if" to the report of a simulation of `graph` on `chip`. */
tw_status tw_add_what_if(const tw_env *env, const tw_model_timer *timer, const tw_chip *chip,
                         const tw_graph *graph, tw_report *report, tw_error *err);

#endif
