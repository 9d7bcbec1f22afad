/* OptimizedMapping: each filter keeps its own random number of weights from every block. A block
 * takes half its size in rows of the array, and each of those rows reads the block's whole input.
 */
#ifndef TW_COMPAT_SCALESIM_ROW_WISE_H
#define TW_COMPAT_SCALESIM_ROW_WISE_H

#include "base/arena.h"

/* For each filter, from 1 to `most`, as numpy.random.seed and randint draw them. */
const int32_t *tw_ss_draw_kept(tw_arena *arena, uint32_t seed, int64_t filters, int64_t most);

#endif
