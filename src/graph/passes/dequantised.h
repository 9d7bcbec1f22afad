/* Finding the 8-bit values that a wider one is made from. */
#ifndef TW_GRAPH_PASSES_DEQUANTISED_H
#define TW_GRAPH_PASSES_DEQUANTISED_H

#include "graph/build.h"

/* (values - zero) * scale, all of one shape. An absent part is TW_NONE. */
typedef struct {
    tw_id values, zero, scale;
} tw_dequantised;

/* `values` is TW_NONE if it is no such thing. It looks only a few nodes back. */
tw_dequantised tw_match_dequantised(tw_builder *b, tw_id id);

#endif
