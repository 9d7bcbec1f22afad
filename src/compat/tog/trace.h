/* One core's share of a tile program's stage, as TOG nodes.
 *
 * A TOG has no edge from one trip of a loop to another, so it cannot say that a load waits for a
 * ring's slot. The loops are therefore unrolled, and every wait becomes an edge. */
#ifndef TW_COMPAT_TOG_TRACE_H
#define TW_COMPAT_TOG_TRACE_H

#include "compat/tog/graph.h"
#include "sim/stage/op_cost.h"

/* The two loops that the nodes stand in: one over like cores, and one whose value is always 1, so
 * that its strides are constant offsets and tags. They are also the two terms of each offset. */
enum { TW_TOG_CORE_LOOP, TW_TOG_UNIT_LOOP, TW_TOG_TRACE_LOOPS };

#define TW_TOG_MOST_TRACED 1000000

/* Appends to a graph that has those loops. A tensor is the number of a buffer, and nodes have no
 * names. Everything starts after `delay` cycles. */
tw_status tw_tog_trace(tw_arena *arena, tw_decoded_stage *decoded, int core, int64_t delay,
                       tw_tog_graph *graph, tw_error *err);

#endif
