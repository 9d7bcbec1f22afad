/* Partial sums may pass through linear nodes, to be added up where they are fewer or smaller. */
#ifndef TW_SHARD_DEFER_H
#define TW_SHARD_DEFER_H

#include "shard/choose.h"

typedef struct {
    bool carries;     /* it is a partial sum because operands are, and not by a cut of its own */
    bool is_deferred; /* it is a partial sum, and its one user takes it so */
} tw_partial_sum;

/* By node. Those that carry become TW_SUMMED in `axes`. */
const tw_partial_sum *tw_defer_sums(tw_arena *arena, const tw_cutting *cutting, int *axes);

#endif
