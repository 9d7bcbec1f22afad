/* Value numbering: finding nodes that compute the same thing. */
#ifndef TW_GRAPH_NUMBERING_H
#define TW_GRAPH_NUMBERING_H

#include "graph/graph.h"

typedef struct tw_numbering tw_numbering;

tw_numbering *tw_numbering_create(tw_arena *arena);

/* The first node that was shown to `numbering` and equals this one, which may be itself. Small
 * constants are compared by value, and large ones by where they come from. */
tw_id tw_first_equal(tw_numbering *numbering, const tw_graph *graph, tw_id id);

#endif
