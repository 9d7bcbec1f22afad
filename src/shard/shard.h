/* From a model's graph to the graph that each of several chips runs. */
#ifndef TW_SHARD_SHARD_H
#define TW_SHARD_SHARD_H

#include "chip/chip.h"
#include "graph/collective.h"

/* Their product is the number of chips. Those that share a tensor are neighbours. */
typedef struct {
    int64_t batch_parts;  /* share the rows of each product, and all have its weights */
    int64_t tensor_parts; /* share its weights: by expert, by column, or along the sum */
    /* Graphs of other sizes share the weights and the state, so the cuts may not depend on sizes.
     * Then only those are made that need no gathering, but for the rows of a table. */
    bool is_steady;
} tw_chip_split;

/* What a node holds of the model's. */
typedef struct {
    tw_id node; /* TW_NONE for a partial sum, and for whatever else the model does not have */
    tw_cuts cuts;
} tw_held_piece;

typedef struct {
    const tw_graph *graph; /* its ports are the model's, in order */
    const tw_held_piece *pieces;
    /* By port. Several outputs may name one node. */
    const tw_cuts *inputs, *outputs;
} tw_sharded;

/* The graph is already optimised. What does not divide, or gains less than it costs to put together
 * again, is computed by every chip. */
tw_status tw_shard(tw_arena *arena, const tw_graph *graph, const tw_chip *chip, tw_chip_split split,
                   tw_sharded *sharded, tw_error *err);

#endif
