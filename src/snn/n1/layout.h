/* What a choice of cores leads to: helpers, rows and routes, and how much of the chip they take. A
 * layout may break any limit. */
#ifndef TW_SNN_N1_LAYOUT_H
#define TW_SNN_N1_LAYOUT_H

#include "snn/n1/helpers.h"

typedef struct {
    int neurons, helpers, ports; /* each includes the next */
    bool has_parents;            /* which the last neuron cannot be */
    int pool, delays, routes;
    int converging; /* routes that have no port */
    int longest_row, longest_row_of;
    int peak_spikes, peak_delayed; /* in a step; 0 until they are measured */
} tw_n1_load;

/* Of a cell. Its row is its synapses on to its own core. */
typedef struct {
    tw_row_format format;
    int count, entries;
    int lowest_target; /* its index in the core */
    int routes;
    bool is_delayed;
} tw_n1_outputs;

typedef struct {
    tw_n1_wiring wiring;
    int *index; /* of each cell in its core */
    tw_n1_outputs *outputs;
    int core_count;
    tw_n1_load *loads;
    int converging, peak_routed;
    int short_of_slots; /* cells */
    int most_routes, most_routes_of;
    const tw_terminal *stranded; /* a synapse between cores that no route can carry, or NULL */
    int stranded_source;
} tw_n1_layout;

tw_n1_layout tw_n1_lay_out(tw_arena *arena, const tw_n1_problem *problem, const int *core,
                           int core_count, tw_n1_tactics tactics);

static inline int tw_n1_neurons_needed(const tw_n1_load *load) {
    return load->neurons + load->has_parents;
}

bool tw_n1_is_overfull(const tw_n1_problem *problem, const tw_n1_load *load);
bool tw_n1_fits(const tw_n1_problem *problem, const tw_n1_layout *layout);

#endif
