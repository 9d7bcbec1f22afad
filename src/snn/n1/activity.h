/* How full a layout's queues would get, from the spikes that the network has on the host. */
#ifndef TW_SNN_N1_ACTIVITY_H
#define TW_SNN_N1_ACTIVITY_H

#include "snn/n1/layout.h"

/* Start one as `tw_n1_activity activity = {.arena = arena};`. */
typedef struct {
    tw_arena *arena;
    tw_ints spikes; /* each step's neurons, and then a mark */
    int64_t steps;
} tw_n1_activity;

/* Whether it holds as much as it may. */
bool tw_n1_activity_is_full(const tw_n1_activity *activity);

/* Adds a run from rest, or its first steps if the activity would have over `most_steps`. */
void tw_n1_record_activity(tw_n1_activity *activity, const tw_network *network, int64_t most_steps);

/* Fills the peaks of the layout and its loads. */
void tw_n1_find_peaks(tw_arena *arena, const tw_n1_activity *activity, tw_n1_layout *layout);

#endif
