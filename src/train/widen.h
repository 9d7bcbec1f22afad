/* Batch normalisation needs a whole batch in one pass, but an exporter fixes its size by default,
 * also in every Reshape. */
#ifndef TW_TRAIN_WIDEN_H
#define TW_TRAIN_WIDEN_H

#include "graph/graph.h"

/* A graph that does `copies` runs of `graph` at once. Each value that is not a constant keeps its
 * name, and has the runs' values one after another along its first axis. `graph` has no sizes that
 * depend on data. */
tw_status tw_widen_batch(tw_arena *arena, const tw_graph *graph, int copies, tw_graph **wide,
                         tw_error *err);

#endif
