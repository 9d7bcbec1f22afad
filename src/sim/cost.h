/* What one block operation costs. The simulator uses these, and the mapper ranks by them. */
#ifndef TW_SIM_COST_H
#define TW_SIM_COST_H

#include "chip/chip.h"
#include "kernels/formula.h"
#include "tile/program.h"

typedef struct {
    int64_t batch, m, n;
    int64_t k, taps; /* the summed axes that the array takes as one, and the others */
    tw_dtype precision;
    bool is_whole_sum; /* nothing is there to add to, so the sums are only written */
    /* Only a mesh chip's cost depends on these. */
    tw_dtype a, b;
    int subblock_m, subblock_n; /* as in tw_matmul_op */
    tw_ratio sparsity;          /* 0:0 stands for the chip's */
} tw_matmul_shape;

static inline bool tw_never_accumulates(const tw_matmul_op *op) {
    return op->accumulate->kind == TW_EXPR_NUMBER && op->accumulate->value < 1;
}

typedef struct {
    double busy;       /* cycles until the unit can start the next operation */
    double latency;    /* further cycles until the result can be read */
    double stalled;    /* of `busy`, the cycles in which an array only loads, fills or drains */
    double operations; /* multiplications in the array's own type, or vector functions */
    double scratchpad_bytes; /* read and written */
} tw_cost;

/* One core's peak, with the chip's sparsity. */
double tw_macs_per_cycle(const tw_chip *chip, tw_dtype precision);

tw_cost tw_matmul_cost(const tw_chip *chip, const tw_matmul_shape *shape);

/* The last `row_rank` axes form a row. */
typedef struct {
    int rank, row_rank;
    int64_t extents[TW_MAX_AXES];
    int64_t strides[TW_MAX_OPERANDS][TW_MAX_AXES];              /* of the formula's inputs */
    tw_dtype inputs[TW_MAX_OPERANDS], outputs[TW_MAX_OPERANDS]; /* as they are stored */
} tw_vector_shape;

/* A step that depends only on reductions, constants and inputs that stand still along a row is
 * charged once a row. */
tw_cost tw_vector_cost(const tw_chip *chip, const tw_formula *formula,
                       const tw_vector_shape *shape);

/* The bytes' worth of a memory's time that one contiguous run takes. */
int64_t tw_run_cost(const tw_chip *chip, tw_memory memory, int64_t run_bytes);

/* What a memory sustains, for all cores together; a scratchpad, for one unit. */
double tw_bytes_per_cycle(const tw_chip *chip, tw_memory memory);

#endif
