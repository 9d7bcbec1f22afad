/* A counter, or a ring's empty or full slots. An increment may arrive after it is posted. */
#ifndef TW_SIM_STAGE_SEMAPHORE_H
#define TW_SIM_STAGE_SEMAPHORE_H

#include "sim/ticks.h"

#define TW_MAX_INCREMENTS 8 /* in flight at once; further ones merge with the latest */

typedef struct {
    tw_ticks arrives_at;
    int64_t amount;
} tw_increment;

typedef struct {
    int64_t level;         /* including the increments in flight */
    int64_t posts, stalls; /* how often it was posted to, and stalled a stream */
    int increment_count;
    unsigned waiters;                           /* a bit for each stream of the core */
    tw_increment increments[TW_MAX_INCREMENTS]; /* latest first */
} tw_semaphore;

/* How many increments have not yet arrived. They are the first in the list. */
static inline int tw_semaphore_in_flight(const tw_semaphore *semaphore, tw_ticks now) {
    int count = semaphore->increment_count;
    while (count && semaphore->increments[count - 1].arrives_at <= now)
        count--;
    return count;
}

static inline void tw_semaphore_post(tw_semaphore *semaphore, int64_t amount, tw_ticks now,
                                     tw_ticks arrives_at) {
    semaphore->level = tw_add_sat(semaphore->level, amount);
    semaphore->posts++;
    semaphore->increment_count = tw_semaphore_in_flight(semaphore, now);
    if (arrives_at <= now)
        return;
    tw_increment *latest = &semaphore->increments[0];
    if (semaphore->increment_count == TW_MAX_INCREMENTS ||
        (semaphore->increment_count && latest->arrives_at == arrives_at)) {
        *latest = (tw_increment){tw_max(latest->arrives_at, arrives_at),
                                 tw_add_sat(latest->amount, amount)};
        return;
    }
    int at = semaphore->increment_count++;
    for (; at > 0 && semaphore->increments[at - 1].arrives_at <= arrives_at; at--)
        semaphore->increments[at] = semaphore->increments[at - 1];
    semaphore->increments[at] = (tw_increment){arrives_at, amount};
}

/* The first time, from now, at which that level has arrived; TW_NEVER if it needs more posts. */
static inline tw_ticks tw_semaphore_reaches(const tw_semaphore *semaphore, int64_t level,
                                            tw_ticks now) {
    int64_t without = semaphore->level;
    if (without < level)
        return TW_NEVER;
    for (int i = 0; i < semaphore->increment_count; i++) {
        without = tw_add_sat(without, -semaphore->increments[i].amount);
        if (without < level)
            return tw_max(now, semaphore->increments[i].arrives_at);
    }
    return now;
}

#endif
