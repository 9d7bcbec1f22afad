/* A graph as text, a line for each node:
 *
 *     %0 = input "x" : f32[4,4]
 *     %1 = reduce %0 kind=max axes=1 : f32[4,1]
 *     output "y" %1
 *
 * A small constant shows its values, and any other only its origin. */
#ifndef TW_GRAPH_TEXT_H
#define TW_GRAPH_TEXT_H

#include "base/text.h"
#include "graph/graph.h"

void tw_print_graph(tw_text *text, const tw_graph *graph);

#endif
