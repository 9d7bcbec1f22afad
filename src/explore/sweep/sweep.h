/* Simulating a model at each point of a grid of settings. */
#ifndef TW_EXPLORE_SWEEP_SWEEP_H
#define TW_EXPLORE_SWEEP_SWEEP_H

#include "explore/trial.h"

#include <tilewright/cluster.h>

#define TW_MAX_SWEEP_POINTS 100000

/* An option of the timer that a sweep may vary. */
typedef struct {
    const char *name;
    bool changes_work; /* and not only the machine that does it */
} tw_variable_option;

typedef struct {
    const tw_chip *chip; /* whose keys may vary; NULL if the chip itself does */
    tw_strings vary;     /* each is KEY=A,B,C */
    tw_strings follow;   /* each is KEY=FACTORS */
    tw_strings suite;    /* further models, each as MODEL or WEIGHT*MODEL */
    tw_strings limits;   /* each is like area_mm2<=2 */
    const char *goal;    /* the total by which a point is best; NULL for its time */
    TW_LIST(tw_variable_option) options;
    int64_t sample; /* the points to draw; 0 for the whole grid */
    int64_t seed;   /* of the sample; negative if not given */

    /* Finished points are kept in `journal`, or beside the CSV or the page. Each may be NULL. */
    const char *journal, *csv, *page;
    bool is_resumable;
    uint64_t identity; /* a hash of the settings that could change a row */

    tw_cluster cluster; /* of size 0 for a single process */
} tw_sweep_settings;

/* Only rank 0's report gets the rows. */
tw_status tw_sweep(const tw_env *env, const tw_model_timer *timer,
                   const tw_sweep_settings *settings, tw_report *report, tw_error *err);

#endif
