/* Spare neurons that get round the chip's limits. None changes when anything arrives.
 *
 *   A twin is a copy of a neuron that only the stimulus drives. It holds synapses on another core.
 *   A relay repeats a spike and spends part of a synapse's delay. On the targets' core it turns one
 *     route into a row; on the source's, it turns one delayed event into a row and routes.
 *   An echo is a neuron's parent, and fires in the same step. It brings a row and slots of its own.
 *   A port takes one route, which would otherwise overwrite its target's other inputs. It is that
 *     target's child, and adds the weight in the same step. Its spikes are not delivered. */
#ifndef TW_SNN_N1_HELPERS_H
#define TW_SNN_N1_HELPERS_H

#include "snn/n1/problem.h"

typedef enum { TW_N1_OWN, TW_N1_TWIN, TW_N1_RELAY, TW_N1_ECHO, TW_N1_PORT } tw_n1_role;

/* A neuron of the chip. */
typedef struct {
    int origin; /* the network's neuron that it repeats, or that it is a port of */
    int next;   /* another cell that repeats the same neuron, or 0 */
    int parent; /* -1 if it has none */
    int core;
    uint8_t role;
    uint8_t lag;    /* the steps by which it fires after its origin */
    int16_t weight; /* that a port adds; 0 if it passes on whatever arrives */
} tw_n1_cell;

/* The choices that have a price. */
typedef struct {
    bool twins;         /* wherever one spares a route; otherwise only where nothing else will do */
    bool late_relays;   /* for delayed synapses within a core */
    bool far_relays;    /* on the source's core, for a few delayed synapses to each other core */
    bool senders_first; /* so that a full queue drops only spikes that go nowhere */
} tw_n1_tactics;

/* The network's neurons, then the helpers. */
typedef struct {
    tw_n1_cell *cells;
    tw_axons axons;
    int *converging; /* by core: routes that have no port, for want of room */
} tw_n1_wiring;

/* It may point at the problem's axons. */
tw_n1_wiring tw_n1_add_helpers(tw_arena *arena, const tw_n1_problem *problem, const int *core,
                               int core_count, tw_n1_tactics tactics);

#endif
