/* Vector clocks as trees that share their equal parts. Among thousands of cores most clocks differ
 * from another in a few times, so each costs only those. */
#ifndef TW_TILE_VERIFY_CLOCKS_H
#define TW_TILE_VERIFY_CLOCKS_H

#include "base/arena.h"

/* NULL is all zeros. Each variable counts as a reference, so assign one only with tw_clock_join. */
typedef struct tw_clock_node *tw_clock;

typedef struct {
    tw_arena *arena;
    int height; /* of every tree, above its leaves */
    tw_clock unused;
    int64_t *budget; /* charged for each node visited */
} tw_clocks;

/* For clocks of `size` times. */
tw_clocks tw_clocks_create(tw_arena *arena, int size, int64_t *budget);

int32_t tw_clock_time(const tw_clocks *clocks, tw_clock clock, int index);

/* Each time of `*clock` becomes the later of its own and the other's. */
void tw_clock_join(tw_clocks *clocks, tw_clock *clock, tw_clock other);

/* The same for `count` times from `index`. The count is a power of two up to 32, and divides the
 * index. */
void tw_clock_advance(tw_clocks *clocks, tw_clock *clock, int index, const int32_t *times,
                      int count);

#endif
