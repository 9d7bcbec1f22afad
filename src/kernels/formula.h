/* A fused expression over a box whose last axes form rows, along which it may reduce. */
#ifndef TW_KERNELS_FORMULA_H
#define TW_KERNELS_FORMULA_H

#include "kernels/functions.h"
#include "kernels/operand.h"

#define TW_MAX_STEPS 64
#define TW_MAX_OPERANDS 16 /* of inputs, and of outputs */

typedef enum {
    TW_STEP_LOAD,     /* input `operand`, cast to the step's type */
    TW_STEP_CONSTANT, /* `value` */
    TW_STEP_MAP,      /* `fn` of `args` */
    TW_STEP_REDUCE, /* `reduction` of args[0] over the row; later steps see it all along the row */
    TW_STEP_SCAN,   /* the running `reduction` of args[0] along the row, inclusive */
    TW_STEP_STORE   /* args[0] to output `operand`, cast to its type */
} tw_step_kind;

/* Floats narrower than f32 are computed in f32, and rounded only by a cast or a store. */
typedef struct {
    tw_step_kind kind;
    tw_dtype dtype;
    tw_fn fn;
    tw_reduction reduction;
    int operand;
    int args[3]; /* earlier steps */
    tw_scalar value;
} tw_step;

typedef struct {
    const tw_step *steps;
    int count, inputs, outputs;
} tw_formula;

int tw_step_arity(const tw_step *step);

/* The last `row_rank` axes form a row. An operand with no stride along them has one element per
 * row. An output may be the very same elements as an input that is loaded before the store. */
void tw_formula_run(tw_cpu *cpu, const tw_formula *formula, const tw_box *box, int row_rank,
                    const tw_operand *inputs, const tw_operand *outputs);

#endif
