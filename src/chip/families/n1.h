/* The keys of a Catalyst N1, which docs/n1.md explains. */
#ifndef TW_CHIP_FAMILIES_N1_H
#define TW_CHIP_FAMILIES_N1_H

#include "chip/chip.h"

/* What the command fields can address, and the largest build's fan-in. */
enum {
    TW_N1_MOST_CORES = 128,
    TW_N1_MOST_NEURONS = 1024,
    TW_N1_MOST_ENTRIES = 32768,
    TW_N1_LONGEST_ROW = 4095,
    TW_N1_MOST_FAN_IN = 32
};

typedef struct {
    double neuron, synapse, route, learning;
    double spike, delayed, join, instruction, eligibility;
} tw_n1_cycles;

typedef struct {
    struct {
        int64_t neurons, pool, row, fan_in;
    } core;
    tw_n1_cycles cycles;
    struct {
        double neuron, synapse, route, learning;
    } energy;
    int64_t step_cycles;
} tw_n1_details;

/* NULL for a chip of another family. */
const tw_n1_details *tw_n1_details_of(const tw_chip *chip);

tw_status tw_expect_n1(const tw_chip *chip, tw_error *err);

#endif
