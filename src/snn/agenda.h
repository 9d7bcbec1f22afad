/* What the host does before each step, in order: wake populations, stimulate, reward. */
#ifndef TW_SNN_AGENDA_H
#define TW_SNN_AGENDA_H

#include "snn/network.h"

typedef struct {
    int64_t step;
    enum { TW_DUTY_WAKE, TW_DUTY_STIMULATE, TW_DUTY_REWARD } kind;
    int index; /* among the populations, drives or rewards */
} tw_duty;

typedef struct {
    const tw_network *network;
    tw_duty *heap;
    int count;
} tw_agenda;

tw_agenda tw_start_agenda(tw_arena *arena, const tw_network *network);
/* The step's next duty. Steps must be taken in order. */
bool tw_next_duty(tw_agenda *agenda, int step, tw_duty *duty);

/* The network's number for the i-th neuron that a drive stimulates. */
static inline int tw_driven_neuron(const tw_network *network, const tw_drive *drive, int i) {
    return network->populations.items[drive->population].first +
           (drive->neurons ? drive->neurons[i] : i);
}

#endif
