/* What a choice of cores leads to: relays, rows and routes, and how much of the chip they take. A
 * layout may break any limit. */
#ifndef TW_SNN_N1_LAYOUT_H
#define TW_SNN_N1_LAYOUT_H

#include "snn/n1/commands.h"
#include "snn/n1/relays.h"

typedef struct {
    const tw_network *network;
    const tw_chip *chip;
    int cores, neurons, pool; /* the last two for each core */
    tw_axons axons;
    const int *order; /* the neurons, as the reference placement numbers them */
} tw_n1_problem;

typedef struct {
    int neurons, relays; /* the first includes the second */
    int pool, delays, routes;
    int longest_row, longest_row_of;
} tw_n1_load;

typedef struct {
    tw_n1_wiring wiring;
    int *index; /* of each neuron in its core */
    int core_count;
    tw_n1_load *loads;
    int short_of_slots; /* neurons */
    int most_routes, most_routes_of;
    const tw_terminal *stranded; /* a synapse between cores that no route can carry, or NULL */
    int stranded_source;
} tw_n1_layout;

tw_n1_layout tw_n1_lay_out(tw_arena *arena, const tw_n1_problem *problem, const int *core,
                           int core_count, bool may_use_far_relays);

/* Whether a synapse is of a kind that only a row can hold. */
bool tw_n1_must_stay_on_core(const tw_network *network, const tw_terminal *terminal);

bool tw_n1_is_overfull(const tw_n1_problem *problem, const tw_n1_load *load);
bool tw_n1_has_overfull_core(const tw_n1_problem *problem, const tw_n1_layout *layout);
bool tw_n1_fits(const tw_n1_problem *problem, const tw_n1_layout *layout);

/* A neuron's synapses on to its own core. */
typedef struct {
    tw_row_format format;
    int count, entries;
    int lowest_target; /* its index in the core */
} tw_n1_row_plan;

tw_n1_row_plan tw_n1_plan_row(const tw_n1_problem *problem, const tw_n1_layout *layout, int source);

#endif
