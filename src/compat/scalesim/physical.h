/* SCALE-Sim's files as a model and a chip of our own. */
#ifndef TW_COMPAT_SCALESIM_PHYSICAL_H
#define TW_COMPAT_SCALESIM_PHYSICAL_H

#include "compat/scalesim/config.h"
#include "compat/scalesim/topology.h"
#include "graph/graph.h"

/* As in SCALE-Sim, layers share nothing: each has its own input and output.
 * Notes the layers that are sparser than `sparsest`, which is what the chip can skip. */
tw_status tw_ss_topology_graph(tw_arena *arena, const tw_ss_topology *topology, tw_dtype dtype,
                               tw_ratio sparsest, tw_graph **graph, tw_strings *notes,
                               tw_error *err);

/* The chip as YAML. */
const char *tw_ss_chip_text(tw_arena *arena, const tw_ss_config *config, tw_strings *notes);

#endif
