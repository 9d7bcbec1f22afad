/* Which nests can run as a chain, on the host or on a chip. */
#ifndef TW_NEST_CHAINS_H
#define TW_NEST_CHAINS_H

#include "nest/nest.h"

/* By node: whether one nest writes it for one other alone, and could wait until that one runs. Such
 * a value need never be stored whole. */
const bool *tw_find_handovers(tw_arena *arena, const tw_graph *graph, const tw_nests *nests);

#endif
