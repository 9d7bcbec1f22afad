/* A route has no delay, so spare neurons carry delayed synapses between cores. Either kind spends
 * one step of the delay:
 *   a near relay, on the target's core, is reached by one route and holds the synapses in its row;
 *   a far relay, on the source's core, is reached through the row and holds them as 12 routes. */
#ifndef TW_SNN_N1_RELAYS_H
#define TW_SNN_N1_RELAYS_H

#include "snn/axons.h"

/* The network's neurons, then the relays. */
typedef struct {
    tw_axons axons;
    const int *core;
    const int *origin; /* of each relay: the neuron whose spikes it repeats */
} tw_n1_wiring;

/* It fires whenever it gets an input of 1. */
tw_neuron tw_n1_relay_neuron(void);

/* May point at its arguments. */
tw_n1_wiring tw_n1_add_relays(tw_arena *arena, const tw_axons *axons, const int *core,
                              int core_count, bool may_use_far_relays);

#endif
