/* The points that no other beats. */
#ifndef TW_EXPLORE_SWEEP_PARETO_H
#define TW_EXPLORE_SWEEP_PARETO_H

#include "base/arena.h"

#include <stdbool.h>

enum { TW_COSTS = 3 };

typedef struct {
    int point;
    int64_t workload;      /* only points with the same one compete */
    double cost[TW_COSTS]; /* none is NaN */
} tw_contender;

/* Sets `on_front[point]` unless a rival is as good in each cost and better in one. Sorts them. */
void tw_mark_pareto_front(tw_arena *scratch, tw_contender *all, int count, bool *on_front);

#endif
