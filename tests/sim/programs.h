/* Chips and tile programs for the tests of timing. */
#ifndef TW_TESTS_SIM_PROGRAMS_H
#define TW_TESTS_SIM_PROGRAMS_H

#include "sim/simulate.h"

/* Round figures: 1 GHz, a 16x16 array, and 100 bytes a cycle after 100 cycles from DRAM. The
 * settings are separated by commas. */
tw_chip round_chip(const char *settings);

tw_program *program_from(const char *text);
tw_result simulate(const tw_program *program, const tw_chip *chip, tw_timing_options options);

/* The events that it takes to time the first stage with every shortcut. */
int64_t events_to_time(const tw_program *program, const tw_chip *chip);

typedef struct {
    int64_t m, k, n, block_m, block_k, block_n;
    int grid_x, grid_y, slots;
    int halo;       /* rows of `a` on each side of a block */
    bool skewed;    /* each block is stored a trip late, by the load stream */
    bool multicast; /* the first core of a row of the grid loads `a` for all */
} product_plan;

/* A pipelined product with remainders, split over a grid. */
tw_program *product_program(const product_plan *p);

#endif
