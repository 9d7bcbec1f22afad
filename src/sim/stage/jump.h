/* Comparing the state of some cores with an earlier copy, and moving them ahead by as much again.
 *
 * In a period that repeats, each stream either advances by some trips of one of its loops and ends
 * as it began, or stands still; each time either keeps its distance from the clock, or stands
 * still. What stands still limits how far the rest can jump. */
#ifndef TW_SIM_STAGE_JUMP_H
#define TW_SIM_STAGE_JUMP_H

#include "sim/stage/run.h"

/* Cores that jump together. Cores that wait for each other must be in one set. */
typedef struct {
    int first, count;
} tw_core_set;

typedef struct {
    tw_ticks now;
    int64_t events;
    tw_core_state *cores;
    tw_semaphore *semaphores;
} tw_snapshot;

/* The cores' own state, not a copy. */
tw_snapshot tw_live_state(tw_stage_run *run, tw_core_set set);

/* A copy, in the space of the one that `snapshot` holds if there is one. */
void tw_take_snapshot(tw_stage_run *run, tw_core_set set, tw_snapshot *snapshot);

typedef struct {
    tw_core_set set;
    tw_snapshot from, to;
    tw_ticks slip; /* the most by which times may differ between its ends */
    int64_t parts; /* it divides into this many equal parts, the unit of a jump */
    /* Of one core, whose times need not repeat. A jump then moves only that core's own clock. */
    bool is_sample;
} tw_period;

static inline tw_ticks tw_period_length(const tw_period *period) {
    return period->to.now + period->to.cores->skipped - period->from.now -
           period->from.cores->skipped;
}

bool tw_period_repeats(const tw_stage_run *run, const tw_period *period);

/* The most parts into which the period's trips divide. */
int64_t tw_period_finest_parts(const tw_period *period);

/* How many parts the cores can jump from where they now are. `stepping` has just ended a trip. */
int64_t tw_period_room(tw_stage_run *run, const tw_period *period, const tw_stream_state *stepping);

/* Moves the cores ahead by that many parts and ticks. */
void tw_period_jump(tw_stage_run *run, const tw_period *period, int64_t parts, tw_ticks ticks);

#endif
