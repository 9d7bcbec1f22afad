/* Dividing a graph between the host and a chip, into as few launches as its dependences allow. */
#ifndef TW_HOST_SPLIT_H
#define TW_HOST_SPLIT_H

#include "host/tape.h"

/* A chip loop is a loop of known trips whose whole body the chip can run. Each trip is a launch. */
typedef enum { TW_ON_HOST, TW_ON_CHIP, TW_IN_CHIP_LOOPS, TW_VENUE_COUNT } tw_venue;

/* Some of a graph's nodes as a graph of their own, with the constants that they need. */
typedef struct {
    const tw_graph *graph;
    const tw_id *origins; /* of its nodes in the whole graph; NULL if the numbers are the same */
    tw_venue venue;
} tw_part;

static inline tw_id tw_origin(const tw_part *part, tw_id id) {
    return part->origins ? part->origins[id] : id;
}

typedef struct {
    TW_LIST(tw_part) parts; /* in an order in which they can run */
    tw_host_layers host_layers;
} tw_division;

/* `kept` is what the caller wants of the graph. The parts' outputs are those of them that take
 * computing, and the values that later parts read. With no chip the host has everything. */
tw_division tw_divide(tw_arena *arena, const tw_graph *graph, const tw_ports *kept,
                      const tw_chip *chip, const tw_target *target);

#endif
