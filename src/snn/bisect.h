/* Cutting a set of neurons in two, through as few synapses as METIS can find. */
#ifndef TW_SNN_BISECT_H
#define TW_SNN_BISECT_H

#include "snn/axons.h"

typedef struct {
    const tw_axons *axons;
    const int *leader;    /* neurons with one leader stay together; it is the first of them */
    const bool *is_cheap; /* by neuron: any synapse from it costs 1 to cut */
    int prompt_cost;      /* of cutting a synapse without delay; any other costs 1 */
    double larger_part;   /* what one side of an even cut may grow to, from 0.5 to 1 */
    int seed;
} tw_bisection;

/* `neurons` ascend. Gives each a side, 0 or 1; all get 0 only if they have one leader. */
tw_status tw_bisect(tw_arena *arena, const tw_bisection *how, const int *neurons, int count,
                    uint8_t *sides, tw_error *err);

#endif
