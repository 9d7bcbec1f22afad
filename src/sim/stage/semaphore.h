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
    tw_increment increments[TW_MAX_INCREMENTS]; /* latest first */
} tw_semaphore;

/* How many increments have not yet arrived. They are the first in the list. */
int tw_semaphore_in_flight(const tw_semaphore *semaphore, tw_ticks now);

void tw_semaphore_post(tw_semaphore *semaphore, int64_t amount, tw_ticks now, tw_ticks arrives_at);

/* The first time, from now, at which that level has arrived; TW_NEVER if it needs more posts. */
tw_ticks tw_semaphore_reaches(const tw_semaphore *semaphore, int64_t level, tw_ticks now);

#endif
