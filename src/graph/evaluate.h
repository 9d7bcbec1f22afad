/* Evaluating nodes one at a time, with no fusion and no plan. */
#ifndef TW_GRAPH_EVALUATE_H
#define TW_GRAPH_EVALUATE_H

#include "graph/graph.h"
#include "kernels/operand.h"

/* Computes a node that has operands, other than IF, LOOP and RESULT, into `result`. Allocates
 * nothing. Fails on an index out of range, naming the layer. */
tw_status tw_evaluate_node(tw_cpu *cpu, const tw_graph *graph, tw_id id, const tw_tensor *args,
                           void *result, tw_error *err);

/* The value of a constant node. It lives in `arena`, or in memory that the graph keeps. */
tw_status tw_materialise(tw_arena *arena, tw_cpu *cpu, const tw_graph *graph, tw_id id,
                         tw_tensor *value, tw_error *err);

/* Inputs and outputs are in the graph's order. */
tw_status tw_evaluate_graph(tw_arena *arena, tw_cpu *cpu, const tw_graph *graph,
                            const tw_tensor *inputs, tw_tensor *outputs, tw_error *err);

#endif
