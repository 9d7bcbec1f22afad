/* What one block operation costs. The simulator uses these, and the mapper ranks by them. */
#ifndef TW_SIM_COST_H
#define TW_SIM_COST_H

#include "chip/chip.h"
#include "kernels/formula.h"
#include "tile/program.h"

/* One direction of a window, whose positions are a factor of m and whose taps are one of `taps`. */
typedef struct {
    int64_t positions, taps; /* both above 1, or both 0 */
    double step;             /* from one position to the next, in taps */
} tw_sliding;

typedef struct {
    int64_t batch, m, n;
    int64_t k, taps; /* the summed axes that the array takes as one, and the others */
    tw_dtype precision;
    bool is_whole_sum; /* nothing is there to add to, so the sums are only written */
    /* Only a mesh chip's cost depends on these. */
    tw_dtype a, b;
    int subblock_m, subblock_n; /* as in tw_matmul_op */
    tw_ratio sparsity;          /* 0:0 stands for the chip's */
    tw_sliding windows[2];      /* y, then x; only for an array that slides windows */
    tw_memory memories[3];      /* of a, b and c; read them with tw_memory_of */
} tw_matmul_shape;

static inline tw_memory tw_memory_of(const tw_matmul_shape *shape, int operand) {
    return tw_is_in_core(shape->memories[operand]) ? shape->memories[operand] : TW_SCRATCHPAD;
}

static inline tw_ratio tw_sparsity_of(const tw_chip *chip, const tw_matmul_shape *shape) {
    return shape->sparsity.of ? shape->sparsity : chip->matrix.sparsity;
}

/* Puts a window among the shape's, if its positions overlap. The outer one comes first. */
void tw_add_window(tw_matmul_shape *shape, int64_t positions, int64_t taps, double step);

static inline bool tw_never_accumulates(const tw_matmul_op *op) {
    return op->accumulate->kind == TW_EXPR_NUMBER && op->accumulate->value < 1;
}

typedef struct {
    double busy;       /* cycles until the unit can start the next operation */
    double latency;    /* further cycles until the result can be read */
    double stalled;    /* of `busy`, the cycles in which an array only loads, fills or drains */
    double operations; /* multiplications in the array's own type, or vector functions */
    /* Bytes read, then written: where each operand lies, in all, and in the cells' registers. */
    double traffic[TW_OPERAND_COUNT][2], buffer_bytes, registers[TW_OPERAND_OTHER][2];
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

/* What a memory sustains, for all that use it together: the chip's, or one core's. */
double tw_bytes_per_cycle(const tw_chip *chip, tw_memory memory);

#endif
