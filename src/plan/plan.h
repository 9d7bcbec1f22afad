/* Placing buffers with known lifetimes in one memory: the host arena, DRAM or a scratchpad. */
#ifndef TW_PLAN_PLAN_H
#define TW_PLAN_PLAN_H

#include "base/arena.h"

typedef struct {
    int64_t bytes;
    int first, last; /* alive at both of these times and between them */
    int64_t offset;  /* the result */
} tw_lifetime;

/* Gives offsets such that no two buffers that are alive together overlap, and returns the size of
 * the memory that they need. Sizes saturate. */
int64_t tw_plan(tw_arena *scratch, tw_lifetime *buffers, int count, int64_t alignment);

/* The largest sum of sizes alive at once, which no plan can beat. */
int64_t tw_peak_alive(tw_arena *scratch, const tw_lifetime *buffers, int count);

#endif
