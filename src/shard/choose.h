/* Deciding how each node is cut among the chips of one group. */
#ifndef TW_SHARD_CHOOSE_H
#define TW_SHARD_CHOOSE_H

#include "chip/chip.h"
#include "shard/axes.h"

typedef struct {
    const tw_graph *graph;
    const tw_chip *chip;
    int64_t parts;
    bool cuts_weights; /* and otherwise the rows that meet them */
} tw_cutting;

/* By node: an axis, TW_UNCUT or TW_SUMMED. */
const int *tw_choose_axes(tw_arena *arena, const tw_cutting *cutting);

#endif
