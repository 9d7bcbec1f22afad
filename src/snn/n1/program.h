/* A network as the commands that set up the chip from power-on, and drive it. */
#ifndef TW_SNN_N1_PROGRAM_H
#define TW_SNN_N1_PROGRAM_H

#include "snn/agenda.h"
#include "snn/n1/layout.h"
#include "snn/n1/rule.h"

typedef enum { TW_N1_PLACE_AUTO, TW_N1_PLACE_REFERENCE, TW_N1_PLACE_PARTITION } tw_n1_placement;

typedef struct {
    tw_n1_load load;
    int global_routes;
    int *cells; /* by index */
} tw_n1_core_plan;

typedef struct {
    uint8_t core;
    uint16_t address;
} tw_n1_address;

typedef struct {
    const tw_network *network;
    const tw_chip *chip;
    tw_n1_placement placement;
    const tw_n1_cell *cells; /* the network's neurons, then the helpers */
    const int *index;        /* of each in its core */
    int cell_count;
    tw_n1_core_plan *cores;
    int core_count;
    tw_n1_address *synapses; /* if the network learns */
    bool is_rewarded;
    tw_text setup;
    bool accepts_losses;
    const char *first_loss; /* in its trial, or NULL */
    double trial_seconds;   /* of compiling, on trials and on the placements that they led to */
} tw_n1_program;

/* The layout must fit. The program keeps nothing of it, or of the problem. */
tw_n1_program tw_n1_make_program(tw_arena *arena, const tw_n1_problem *problem,
                                 const tw_n1_layout *layout, const tw_n1_chip_rule *rule);

/* The commands for the steps of a network: the program's own, or one that differs only in its
 * stimulus. */
typedef struct {
    const tw_n1_program *program;
    tw_agenda duties, rewards;
    int step, reward;
} tw_n1_feeder;

tw_n1_feeder tw_n1_start_feeder(tw_arena *arena, const tw_n1_program *program,
                                const tw_network *network);
/* Appends the next step's duties, RUN, and a PROBE for each neuron that is probed. */
void tw_n1_feed(tw_n1_feeder *feeder, tw_text *stream);
/* Of all the steps, but for rewards and waking. `program` may be NULL, for one with no twins. */
int64_t tw_n1_size_of_steps(const tw_n1_program *program, const tw_network *network);

#endif
