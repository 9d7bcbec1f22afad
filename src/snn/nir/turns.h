/* A layer may fire more in one step than the chip's queues carry. If no neuron leaks, idle steps
 * change nothing, so a step of the graph can take several of the chip, in which the neurons of a
 * layer fire in turns. Each neuron's threshold is put out of reach, and a clock lifts its potential
 * by as much for the one step that is its turn. */
#ifndef TW_SNN_NIR_TURNS_H
#define TW_SNN_NIR_TURNS_H

#include "formats/nir/graph.h"
#include "snn/network.h"

/* Whether the graph has neurons, and all only add up their input. */
bool tw_nir_can_take_turns(const tw_nir_graph *graph);

/* `peaks` has each node's most spikes in a step. */
int tw_nir_turns_for(const int *peaks, int count);

/* The chip's steps for one of the graph. A layer fires for `turns` of them, and hears its sources
 * for as many, of which the last is its own first. */
static inline int tw_nir_period(int turns) {
    return 2 * turns - 1;
}

int tw_nir_turn_of(int neuron, int turns);

enum { TW_NIR_HIGHEST_WAITING = INT16_MAX - 4096 }; /* a potential that cannot fire out of turn */

/* Puts the threshold out of reach, and returns the lift. */
int tw_nir_gate(tw_neuron *neuron);

/* Adds a clock, whose neuron k starts turn k and ends the one before. `lifts` is by neuron. */
tw_status tw_nir_add_clock(tw_network *network, int population, const int *lifts, int turns,
                           tw_error *err);
/* Drives the clock of a population whose first turn is in step `lag`. */
tw_status tw_nir_drive_clock(tw_network *network, int population, int lag, int turns,
                             tw_error *err);

#endif
