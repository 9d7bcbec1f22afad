/* Finding cores for a network that the reference placement does not suit. */
#ifndef TW_SNN_N1_PARTITION_H
#define TW_SNN_N1_PARTITION_H

#include "snn/n1/activity.h"

typedef struct {
    tw_n1_tactics tactics;
    double larger_part; /* as for tw_bisect */
    int queue;          /* how full a core's queues may get; 0 asks only that all should fit */
    bool grows;         /* its first parts, and does not begin with one */
} tw_n1_approach;

/* The layout may still not fit. `activity` is read only if the approach minds the queues. */
tw_status tw_n1_partition(tw_arena *arena, const tw_n1_problem *problem,
                          const tw_n1_approach *approach, int seed, const tw_n1_activity *activity,
                          tw_n1_layout *layout, tw_error *err);

#endif
