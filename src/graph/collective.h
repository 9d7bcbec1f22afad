/* A graph for several chips is what each of them computes. They differ only in the pieces that they
 * hold of its ports and of its constants. */
#ifndef TW_GRAPH_COLLECTIVE_H
#define TW_GRAPH_COLLECTIVE_H

#include "graph/graph.h"
#include "kernels/operand.h"

#define TW_MAX_CHIPS 65536

static inline int64_t tw_rank_in(tw_chip_group group, int64_t chip) {
    return chip / group.stride % group.size;
}

/* The last chip of a group is followed by its first. */
static inline int64_t tw_next_chip(tw_chip_group group, int64_t chip) {
    int64_t rank = tw_rank_in(group, chip);
    return chip + ((rank + 1) % group.size - rank) * group.stride;
}

static inline int64_t tw_previous_chip(tw_chip_group group, int64_t chip) {
    return chip + (tw_rank_in(group, chip) ? -1 : group.size - 1) * group.stride;
}

/* An axis in equal pieces, one for each chip of a group. */
typedef struct {
    int axis;
    tw_chip_group group;
} tw_cut;

/* Each cuts the pieces that the one before has left. */
typedef TW_LIST(tw_cut) tw_cuts;

tw_type tw_piece_type(const tw_type *whole, const tw_cuts *cuts);

/* Copies a chip's piece out of the whole, or with `joins` into it. */
void tw_copy_piece(tw_cpu *cpu, const tw_tensor *whole, const tw_cuts *cuts, int64_t chip,
                   void *piece, bool joins);

/* A copy of the graph in which each shard of a constant is that chip's slice of it. */
tw_graph *tw_graph_on_chip(tw_arena *arena, const tw_graph *graph, int64_t chip);

#endif
