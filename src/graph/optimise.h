/* The passes that every graph goes through before it is grouped. */
#ifndef TW_GRAPH_OPTIMISE_H
#define TW_GRAPH_OPTIMISE_H

#include "graph/graph.h"

/* Gives a new graph in `arena` with the same inputs, outputs and layers. It shares constants and
 * names with `graph`, which must outlive it. The same graph always gives the same node numbers. */
tw_status tw_optimise(tw_arena *arena, const tw_graph *graph, tw_graph **optimised, tw_error *err);

#endif
