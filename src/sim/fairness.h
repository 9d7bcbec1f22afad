/* Max-min fair rates for flows that come and go. A change costs only as much as the flows whose
 * rates it moves. */
#ifndef TW_SIM_FAIRNESS_H
#define TW_SIM_FAIRNESS_H

#include "base/list.h"
#include "sim/ticks.h"

typedef struct {
    int resource;
    double share; /* of the flow's bytes that pass through it */
} tw_load;

/* The caller owns a flow, and keeps it and its loads in place while it runs. */
typedef struct {
    double remaining;     /* bytes */
    double most_rate;     /* bytes per tick, whatever else is free */
    const tw_load *loads; /* at most one for each resource */
    int load_count;
    int copies; /* it stands for this many identical flows */
    int agent;  /* to which its end is reported */
    int number; /* among the running flows; the lowest that was free */
    double rate;
    tw_ticks since; /* when `remaining` was right */
} tw_flow;

typedef struct {
    tw_flow *flow;
    double rate;
} tw_rate_change;

typedef struct tw_fairness tw_fairness;

/* Resources are numbered from 0. */
tw_fairness *tw_fairness_create(tw_arena *arena, int resources);

/* Of `count` resources from `first`. While several flows use one, it has only `crowded_share` of
 * its rate. */
void tw_set_capacities(tw_fairness *fairness, int first, int count, double bytes_per_cycle,
                       double crowded_share);

void tw_fairness_join(tw_fairness *fairness, tw_flow *flow);
void tw_fairness_leave(tw_fairness *fairness, const tw_flow *flow);

/* Lists the flows that have joined since the last call, and those whose rate may have changed.
 * Returns how many. */
int tw_share_fairly(tw_fairness *fairness, const tw_rate_change **changes);

#endif
