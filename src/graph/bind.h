/* Matching the user's tensors to a model's inputs, and making up those that are missing. */
#ifndef TW_GRAPH_BIND_H
#define TW_GRAPH_BIND_H

#include "graph/graph.h"
#include "tensor/named.h"

/* Puts `given` in the graph's order, and checks names and types. A missing input is an error,
 * unless `seed` is set: then it is filled from that seed. */
tw_status tw_bind_inputs(tw_arena *arena, const tw_graph *graph, const tw_named_tensors *given,
                         const uint64_t *seed, tw_tensor **inputs, tw_error *err);

/* The same for a list of names and types. */
tw_status tw_bind_ports(tw_arena *arena, const tw_named_tensors *ports,
                        const tw_named_tensors *given, const uint64_t *seed, tw_tensor **inputs,
                        tw_error *err);

#endif
