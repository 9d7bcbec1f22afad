/* The points of a sweep: a grid over the values of --vary, or a sample of it. */
#ifndef TW_EXPLORE_SWEEP_SPACE_H
#define TW_EXPLORE_SWEEP_SPACE_H

#include "explore/sweep/sweep.h"

typedef struct {
    const char *key;
    tw_strings values;
    tw_change change;  /* without its value */
    bool changes_work; /* a dimension does; a chip key does not */
} tw_sweep_axis;

typedef struct {
    TW_LIST(tw_sweep_axis) axes;
    int count;
    const int64_t *cells; /* each point's place in the grid, ascending; the last axis is fastest */
} tw_sweep_space;

tw_status tw_read_sweep_space(tw_arena *arena, const tw_sweep_settings *settings,
                              tw_sweep_space *space, tw_error *err);

/* Which of the axis's values the point has. */
int tw_point_choice(const tw_sweep_space *space, int point, int axis);
tw_changes tw_point_changes(tw_arena *arena, const tw_sweep_space *space, int point);
/* Equal for the points that have the same model. */
int64_t tw_point_workload(const tw_sweep_space *space, int point);

#endif
