/* Batch normalisation as it is in training: by the statistics of the batch. */
#ifndef TW_TRAIN_BATCH_NORM_H
#define TW_TRAIN_BATCH_NORM_H

#include "graph/graph.h"

/* A layer that normalises [rows, channels, ...] by a stored mean and variance. */
typedef struct {
    tw_id input, scale, bias, mean, variance, output;
    double epsilon, momentum;
} tw_batch_norm;

typedef TW_LIST(tw_batch_norm) tw_batch_norms;

/* A copy with the same inputs, in which each layer uses the statistics of the batch. The last input
 * gives each row's share of them: the shares are equal, or 0, and sum to 1. Each layer's next
 * running mean and variance are further outputs. The layers are in the graph's order. */
tw_status tw_use_batch_statistics(tw_arena *arena, const tw_graph *graph,
                                  const tw_batch_norms *layers, tw_graph **result, tw_error *err);

#endif
