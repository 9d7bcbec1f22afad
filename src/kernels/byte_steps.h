/* The steps of a formula that hardware for 8-bit numbers does as one operation. */
#ifndef TW_KERNELS_BYTE_STEPS_H
#define TW_KERNELS_BYTE_STEPS_H

#include "kernels/formula.h"

typedef enum {
    TW_STEP_ALONE,
    TW_STEP_MERGED,    /* part of a later step of the next two kinds */
    TW_STEP_LOOKUP,    /* a function of one byte, and so a table of 256 entries */
    TW_STEP_REQUANTISE /* an output stage: scales, shifts, clamps and rounds to a byte */
} tw_step_role;

void tw_find_byte_steps(const tw_formula *formula, tw_step_role roles[TW_MAX_STEPS]);

#endif
