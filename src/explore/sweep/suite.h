/* Several models on each design, as one workload. */
#ifndef TW_EXPLORE_SWEEP_SUITE_H
#define TW_EXPLORE_SWEEP_SUITE_H

#include "explore/sweep/journal.h"
#include "explore/sweep/space.h"

/* From an outcome for each model at each point, one for each point. */
const tw_outcome *tw_weigh_suite(tw_arena *arena, const tw_sweep_space *space,
                                 const tw_outcome *outcomes);

#endif
