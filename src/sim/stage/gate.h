/* A counter, or a ring's empty or full slots. A rise may take a while to be seen. */
#ifndef TW_SIM_STAGE_GATE_H
#define TW_SIM_STAGE_GATE_H

#include "sim/ticks.h"

#define TW_MAX_RISES 8 /* on their way at once; more than that are seen together */

typedef struct {
    tw_ticks seen_at;
    int64_t amount;
} tw_rise;

typedef struct {
    int64_t level;            /* with the rises that are not yet seen */
    int64_t raisings, stalls; /* how often it has been raised, and has held a stream up */
    int rise_count;
    tw_rise rises[TW_MAX_RISES]; /* latest first */
} tw_gate;

/* How many of the first rises are still on their way. */
int tw_gate_unseen(const tw_gate *gate, tw_ticks now);

void tw_gate_raise(tw_gate *gate, int64_t amount, tw_ticks now, tw_ticks seen_at);

/* When, from now, it is seen to have that level; TW_NEVER unless it rises further. */
tw_ticks tw_gate_reaches(const tw_gate *gate, int64_t level, tw_ticks now);

#endif
