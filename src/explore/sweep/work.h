/* Simulating a sweep's points on every thread of every rank. */
#ifndef TW_EXPLORE_SWEEP_WORK_H
#define TW_EXPLORE_SWEEP_WORK_H

#include "explore/sweep/journal.h"
#include "explore/sweep/space.h"

/* On success, rank 0's journal has every point. */
tw_status tw_finish_sweep(const tw_env *env, const tw_model_timer *timer, const tw_cluster *cluster,
                          const tw_sweep_space *space, tw_journal *journal, tw_error *err);

#endif
