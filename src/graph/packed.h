/* A model's weights, and those that it has itself quantised. */
#ifndef TW_GRAPH_PACKED_H
#define TW_GRAPH_PACKED_H

#include "graph/graph.h"

/* For a constant that is made from codes, scales and perhaps zero points, the format that holds
 * those. For any other node, its own type. It reads no large constant. */
tw_dtype tw_packed_format(const tw_graph *graph, tw_id id);

/* Whether that operand of a node is the floating-point weights of a product. */
bool tw_is_weights(const tw_graph *graph, const tw_node *node, int arg);

#endif
