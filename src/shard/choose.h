/* Deciding how each node is cut among the chips of one group. */
#ifndef TW_SHARD_CHOOSE_H
#define TW_SHARD_CHOOSE_H

#include "shard/axes.h"
#include "shard/shard.h"

typedef struct {
    const tw_graph *graph;
    const tw_held_piece *pieces; /* by node: how earlier factors have cut it */
    const tw_chip *chip;
    int64_t parts;
    bool cuts_weights; /* and otherwise the rows that meet them */
    bool is_steady;    /* see tw_chip_split */
} tw_cutting;

/* By node: an axis, TW_UNCUT or TW_SUMMED. */
int *tw_choose_axes(tw_arena *arena, const tw_cutting *cutting);

/* Roughly, for so many laps of the group's ring with a node's value. */
double tw_collective_cycles(const tw_cutting *cutting, tw_id id, double laps);

#endif
