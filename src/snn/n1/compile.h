/* A network as the commands that set up the chip and drive it. */
#ifndef TW_SNN_N1_COMPILE_H
#define TW_SNN_N1_COMPILE_H

#include "snn/agenda.h"
#include "snn/n1/place.h"

/* In the order in which they are sent. */
typedef enum {
    TW_N1_NEURON_PART,
    TW_N1_INDEX_PART,
    TW_N1_POOL_PART,
    TW_N1_ROUTE_PART,
    TW_N1_DELAY_PART,
    TW_N1_LEARN_PART,
    TW_N1_GLOBAL_PART,
    TW_N1_CONFIG_PART,
    TW_N1_SETUP_PARTS
} tw_n1_setup_part;

typedef struct {
    uint8_t core;
    uint16_t index, row_base;
    int origin; /* itself, unless it is a relay */
} tw_n1_site;

typedef struct {
    tw_n1_load load;
    int global_routes;
    int *neurons; /* by index */
} tw_n1_core_plan;

typedef struct {
    const tw_network *network;
    const tw_chip *chip;
    tw_n1_placement placement;
    tw_n1_site *sites; /* the network's neurons, then the relays */
    int site_count;
    tw_n1_core_plan *cores;
    int core_count;
    tw_text setup[TW_N1_SETUP_PARTS];
} tw_n1_program;

tw_status tw_n1_compile(tw_arena *arena, const tw_network *network, const tw_chip *chip,
                        tw_n1_placement placement, tw_n1_program *program, tw_error *err);

/* Appends one step's commands: its duties, RUN, and a PROBE for each neuron that is probed. */
void tw_n1_put_step(tw_text *stream, const tw_n1_program *program, tw_agenda *agenda, int step);

#endif
