/* Which values would be wrong, and not only rounded, in a narrow format. */
#ifndef TW_GRAPH_WIDTHS_H
#define TW_GRAPH_WIDTHS_H

#include "graph/graph.h"

typedef enum {
    TW_NEEDS_NOTHING,
    /* A mask, or what it was applied to. Its huge elements would wipe out the others that share
     * their exponent, and would not fit a short exponent of their own. */
    TW_NEEDS_RANGE,
    /* Positions, and angles made of them, on their way to a comparison, an index or a sine. */
    TW_NEEDS_DIGITS
} tw_width_need;

/* By node. It reads the constants in memory that are terms of a sum or the like, and no weights of
 * products. */
const tw_width_need *tw_width_needs(tw_arena *arena, const tw_graph *graph);

/* Models mask with the lowest f32, which rounds to -inf in bf16, and a row that is masked whole
 * then gives NaN. This holds the finite elements of constant masks to the range of bf16, in place.
 */
void tw_keep_masks_finite(tw_graph *graph);
/* The same for inputs and external data, once `source` has been converted into `loaded`. */
void tw_keep_loaded_finite(const tw_tensor *source, tw_dtype dtype, void *loaded);

#endif
