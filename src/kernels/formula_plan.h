/* How a formula runs: a step at a time over blocks that stay in the first-level cache. Rows that
 * span several blocks take a pass for each layer of reductions, and a last one to store. */
#ifndef TW_KERNELS_FORMULA_PLAN_H
#define TW_KERNELS_FORMULA_PLAN_H

#include "kernels/walk.h"

#define TW_BLOCK_ELEMENTS 1536

typedef uint64_t tw_step_set;

static inline tw_step_set tw_only(int step) {
    return (tw_step_set)1 << step;
}

typedef struct {
    const tw_step *steps;
    int inputs;
    const tw_operand *operands[TW_MAX_WALKED]; /* inputs, then outputs */
    tw_walk walk;
    int pass_count;
    tw_step_set passes[TW_MAX_STEPS + 1];
    /* Runs the first pass if that is one pooling or depthwise sum, straight from inputs; or NULL.
     */
    tw_taps_kernel *taps_kernel;
    tw_taps taps;
    int tap_operands[2]; /* the values and the weights */
    tw_step_set stores, constants;
    tw_step_set along_row; /* scans, and stores of whole rows */
    tw_step_set copied; /* loads that may not stay in their input, which a store could overwrite */
    tw_step_set folded; /* products that their one user, a sum, multiplies as it adds */
    int direct;         /* the store whose argument is computed straight into its output, or -1 */
    uint8_t slots[TW_MAX_STEPS], running_slots[TW_MAX_STEPS];
} tw_formula_plan;

static inline bool tw_step_gives_index(const tw_step *step) {
    return step->kind == TW_STEP_REDUCE && tw_reductions[step->reduction].gives_index;
}

bool tw_has_row_stride(const tw_operand *operand, const tw_box *box, int row_rank);

/* The box must not be empty. */
void tw_plan_formula(const tw_simd *simd, const tw_formula *formula, const tw_box *box,
                     int row_rank, const tw_operand *inputs, const tw_operand *outputs,
                     tw_formula_plan *plan);

#endif
