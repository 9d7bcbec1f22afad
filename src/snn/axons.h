/* A network's synapses by source neuron, each source's in the order of the connections. */
#ifndef TW_SNN_AXONS_H
#define TW_SNN_AXONS_H

#include "snn/network.h"

typedef struct {
    int32_t target;
    int32_t synapse; /* its number in the network */
    int16_t weight;
    uint8_t delay;
    unsigned compartment : 2, format : 2;
} tw_terminal;

typedef struct {
    int first, count;
} tw_axon;

typedef struct {
    int count;
    tw_axon *of; /* by neuron */
    tw_terminal *terminals;
    int terminal_count;
} tw_axons;

tw_axons tw_gather_axons(tw_arena *arena, const tw_network *network);

static inline const tw_terminal *tw_terminals_of(const tw_axons *axons, int neuron) {
    return axons->terminals + axons->of[neuron].first;
}

/* How many synapses leave each neuron. */
int *tw_count_fan_out(tw_arena *arena, const tw_network *network);

#endif
