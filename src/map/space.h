/* The space that the search walks: ways to share a work among cores, and block shapes. */
#ifndef TW_MAP_SPACE_H
#define TW_MAP_SPACE_H

#include "map/schedule.h"

#define TW_MOST_SHARINGS 4

/* Gives the most promising schedules' spans, best first, and returns how many. */
int tw_sharings(const tw_chip *chip, const tw_work *work, int64_t cores,
                tw_schedule sharings[TW_MOST_SHARINGS]);

/* A block shape along one side: whole along its inner axes, then `size`, then 1. */
typedef struct {
    int position;
    int64_t size, volume;
} tw_rung;

typedef struct {
    int axis_count, axes[TW_MAX_AXES]; /* innermost first */
    TW_LIST(tw_rung) rungs;            /* largest first */
    int64_t least_full;                /* smaller volumes leave units idle */
} tw_ladder;

/* Leaves out the axes in `fixed`. */
tw_ladder tw_ladder_of(tw_arena *arena, const tw_chip *chip, const tw_work *work,
                       const int64_t *span, tw_side side, unsigned fixed);
void tw_set_rung(const tw_ladder *ladder, int rung, tw_schedule *schedule);

#endif
