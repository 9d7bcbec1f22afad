/* N:M sparsity, as a sparse array sees a model's weights. */
#ifndef TW_GRAPH_PRUNE_H
#define TW_GRAPH_PRUNE_H

#include "graph/graph.h"

/* Of each M weights along a product's sum, keeps the N largest, or more if its layer says so.
 * Weights that are pruned already keep their values. The graph is optimised. */
tw_status tw_prune_weights(tw_arena *arena, const tw_graph *graph, tw_ratio sparsity,
                           tw_graph **pruned, tw_error *err);

#endif
