/* Multiplying out the linear nodes between neurons, into synapses. */
#ifndef TW_SNN_NIR_PATHS_H
#define TW_SNN_NIR_PATHS_H

#include "formats/nir/graph.h"

typedef struct {
    int source, target; /* elements */
    double weight;
} tw_nir_synapse;

/* The synapses of one delay between two nodes. */
typedef struct {
    int source, target;
    int delay;
    int delayed_by; /* a Delay node on their way, or -1 */
    TW_LIST(tw_nir_synapse) synapses;
} tw_nir_link;

typedef struct {
    TW_LIST(tw_nir_link) links;
    int synapse_count;
    tw_strings host_nodes; /* those whose work no synapse does */
} tw_nir_paths;

/* `sends_spikes` is by node. Refuses, by name, a node that N1 cannot represent. */
tw_status tw_nir_trace_paths(tw_arena *arena, const tw_nir_graph *graph, double dt,
                             const bool *sends_spikes, tw_nir_paths *paths, tw_error *err);

/* Fails with the reason why N1 cannot represent a node. */
tw_status tw_nir_refuse(const tw_nir_graph *graph, const tw_nir_node *node, tw_error *err,
                        const char *format, ...) TW_PRINTF(4);

#endif
