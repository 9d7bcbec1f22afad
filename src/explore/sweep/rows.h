/* A finished sweep as the table "points", with its Pareto front. */
#ifndef TW_EXPLORE_SWEEP_ROWS_H
#define TW_EXPLORE_SWEEP_ROWS_H

#include "explore/sweep/budget.h"
#include "explore/sweep/space.h"

void tw_add_sweep_rows(const tw_sweep_space *space, const tw_budget *budget,
                       const tw_outcome *outcomes, tw_report *report);

#endif
