/* A connection as its synapses. Random topologies give the same draws on every platform. */
#ifndef TW_SNN_TOPOLOGY_H
#define TW_SNN_TOPOLOGY_H

#include "snn/network.h"

typedef struct {
    tw_arena *arena;
    int sources, targets;
    int room; /* the most synapses allowed */
    tw_synapses synapses;
} tw_expansion;

tw_status tw_expand_connection(const tw_connection *connection, tw_expansion *out, tw_error *err);

#endif
