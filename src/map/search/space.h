/* The space that the search walks: ways to share a work among cores, and block shapes. */
#ifndef TW_MAP_SEARCH_SPACE_H
#define TW_MAP_SEARCH_SPACE_H

#include "map/search/schedule.h"

typedef struct {
    tw_schedule schedule;   /* its spans */
    double least_cycles;    /* with any blocks */
    double least_if_shared; /* the same if cores read for each other; infinite if they cannot */
    double score;
} tw_sharing;

typedef TW_LIST(tw_sharing) tw_sharings;

/* For a work of a group: the whole group's estimate, given that work's spans. */
typedef struct {
    tw_estimate (*estimate)(void *context, const tw_schedule *sharing);
    void *context;
} tw_sharing_judge;

/* The most promising ways, best first. They include the best for each smaller number of cores, so
 * that a chip with more cores is offered what one with fewer would choose. */
tw_sharings tw_sharings_of(tw_arena *arena, const tw_map_work *work, int64_t cores, unsigned tiled,
                           const tw_sharing_judge *judge);

/* A block shape along one side: whole along its inner axes, then `size`, then 1. */
typedef struct {
    int position;
    int64_t size, volume;
} tw_side_shape;

typedef struct {
    int axis_count, axes[TW_MAX_AXES]; /* innermost first */
    TW_LIST(tw_side_shape) all;        /* largest first */
    int64_t least_full;                /* smaller volumes leave units idle */
} tw_side_shapes;

tw_side_shapes tw_shapes_along(tw_arena *arena, const tw_map_work *work, const tw_schedule *sharing,
                               tw_side side);
void tw_set_shape(const tw_side_shapes *shapes, int pick, tw_schedule *schedule);

#endif
