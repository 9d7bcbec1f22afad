/* Limits on a sweep's totals, and the best point within them. */
#ifndef TW_EXPLORE_SWEEP_BUDGET_H
#define TW_EXPLORE_SWEEP_BUDGET_H

#include "explore/sweep/journal.h"

typedef struct {
    const char *text, *key;
    double bound;
    bool is_least, is_strict;
} tw_limit;

typedef struct {
    TW_LIST(tw_limit) limits;
    const char *goal; /* a total's key, or "edp" */
} tw_budget;

tw_status tw_read_budget(tw_arena *arena, const tw_sweep_settings *settings, tw_budget *budget,
                         tw_error *err);

/* Fails if the points lack a total that the budget names. */
tw_status tw_check_budget(tw_arena *arena, const tw_budget *budget, const tw_outcome *possible,
                          tw_error *err);

/* The first limit that a possible point is past, or NULL. */
const tw_limit *tw_broken_limit(const tw_budget *budget, const tw_outcome *outcome);

/* Less is better. */
double tw_cost_of_point(const tw_budget *budget, const tw_outcome *outcome);

#endif
