/* The weights that a model itself has quantised. */
#ifndef TW_GRAPH_PACKED_H
#define TW_GRAPH_PACKED_H

#include "graph/graph.h"

/* For a constant that is made from codes, scales and perhaps zero points, the format that holds
 * those. For any other node, its own type. It reads no large constant. */
tw_dtype tw_packed_format(const tw_graph *graph, tw_id id);

#endif
