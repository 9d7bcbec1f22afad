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
    int axis; /* or -1 for the number */
    double number;
    bool divides;
} tw_sweep_factor;

typedef struct {
    tw_sweep_axis key; /* without values */
    TW_LIST(tw_sweep_factor) factors;
    const char *unit;
} tw_follower;

typedef struct {
    const char *name; /* NULL for the first, which is the command's own */
    double weight;
} tw_sweep_model;

typedef struct {
    TW_LIST(tw_sweep_axis) axes;
    TW_LIST(tw_follower) followers;
    TW_LIST(tw_sweep_model) models;
    int count;
    const int64_t *cells; /* each point's place in the grid, ascending; the last axis is fastest */
} tw_sweep_space;

tw_status tw_read_sweep_space(tw_arena *arena, const tw_sweep_settings *settings,
                              tw_sweep_space *space, tw_error *err);

const char *tw_point_value(const tw_sweep_space *space, int point, int axis);
/* Of the varied keys, and then of those that follow. */
tw_changes tw_point_changes(tw_arena *arena, const tw_sweep_space *space, int point);
/* Equal for the points that have the same model. */
int64_t tw_point_workload(const tw_sweep_space *space, int point);

/* A run is one model at one point. Those of a point come together. */
static inline int tw_run_count(const tw_sweep_space *space) {
    return space->count * space->models.count;
}

#endif
