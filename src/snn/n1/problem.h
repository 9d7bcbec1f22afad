/* What the placer must know of a network and a chip. */
#ifndef TW_SNN_N1_PROBLEM_H
#define TW_SNN_N1_PROBLEM_H

#include "snn/axons.h"
#include "snn/n1/commands.h"

typedef struct {
    bool is_driven;
    bool can_twin; /* no synapse or noise reaches it, so a copy fires as it does */
    bool can_echo; /* its threshold, which its spike gives to a parent, is positive */
    bool has_synapses;
    uint8_t compartments; /* a bit for each that a synapse reaches */
} tw_n1_traits;

typedef struct {
    const tw_network *network;
    const tw_chip *chip;
    int cores, neurons, pool, row; /* the last three for each core */
    bool can_relay;
    tw_axons axons;
    const tw_n1_traits *traits;
    const int *order; /* the neurons, as the reference placement numbers them */
} tw_n1_problem;

/* The neurons by id: populations with more connections come first. */
int *tw_n1_reference_order(tw_arena *arena, const tw_network *network);

tw_n1_problem tw_n1_state_problem(tw_arena *arena, const tw_network *network, const tw_chip *chip);

/* Whether a synapse is of a kind that neither a route nor a relay can carry. */
static inline bool tw_n1_must_stay_on_core(const tw_network *network, const tw_terminal *terminal) {
    return network->learning.mode != TW_LEARN_OFF ||
           (terminal->delay > 0 ? network->graded : terminal->compartment > 0);
}

#endif
