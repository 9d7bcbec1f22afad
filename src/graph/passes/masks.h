/* Exporters fold causal masks and sliding windows into stored tensors. As comparisons of indices
 * again they take no memory, and let a schedule skip what they hide. */
#ifndef TW_GRAPH_PASSES_MASKS_H
#define TW_GRAPH_PASSES_MASKS_H

#include "graph/build.h"

/* For a sum or a selection with such a mask as an operand; otherwise TW_NONE. */
tw_id tw_respell_mask(tw_builder *b, const tw_node *node);

#endif
