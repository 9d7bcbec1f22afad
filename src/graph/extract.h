/* The part of a graph that leads from chosen values to chosen values. */
#ifndef TW_GRAPH_EXTRACT_H
#define TW_GRAPH_EXTRACT_H

#include "graph/graph.h"

/* Gives a new graph in `arena`, which shares constants and names with `graph`. Any named value may
 * be an input or an output, so this is also how a weight becomes an input. Call it before
 * tw_optimise, which keeps only the values that survive.
 *
 * With no `outputs` (NULL or empty) they are the graph's own. With no `inputs` they are those of
 * the graph's own that the outputs use. Otherwise the inputs are exactly those, in that order, and
 * it is an error that names the value if the outputs do not use one or need another. */
tw_status tw_extract(tw_arena *arena, const tw_graph *graph, const tw_strings *inputs,
                     const tw_strings *outputs, tw_graph **part, tw_error *err);

#endif
