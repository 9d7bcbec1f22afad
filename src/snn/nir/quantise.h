/* A node's neurons in N1's integers. */
#ifndef TW_SNN_NIR_QUANTISE_H
#define TW_SNN_NIR_QUANTISE_H

#include "formats/nir/graph.h"
#include "snn/neuron.h"

/* What one neuron must be able to hold, in the graph's units. */
typedef struct {
    double largest_weight, excitation, inhibition; /* the last two are sums of magnitudes */
    double offset;          /* the constant part of its input that a bias can supply */
    double largest_drive;   /* of the rest of its input that is not spikes */
    double largest_reading; /* of the potential, if the neuron is read by probes */
} tw_nir_demand;

typedef struct {
    double scale; /* integer units for one of potential */
    double gain;  /* and for one of input */
} tw_nir_units;

/* `resolution` is the units that a threshold should have, or 0 to choose. */
tw_status tw_nir_quantise(const tw_nir_node *node, int index, double dt, double resolution,
                          const tw_nir_demand *demand, tw_neuron *neuron, tw_nir_units *units,
                          tw_error *err);

#endif
