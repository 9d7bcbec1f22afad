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
    /* Only a mesh chip's cost depends on these. */
    tw_dtype a, b;
    int subblock_m, subblock_n; /* as in tw_matmul_op */
    tw_ratio sparsity;          /* 0:0 stands for the chip's */
} tw_matmul_shape;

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

/* A step that depends only on reductions, constants and inputs whose bit is set in `per_row_inputs`
 * is counted once a row. */
tw_cost tw_vector_cost(const tw_chip *chip, const tw_formula *formula, int64_t rows,
                       int64_t row_length, unsigned per_row_inputs);

/* The bytes' worth of a memory's time that one contiguous run takes. */
int64_t tw_run_cost(const tw_chip *chip, tw_memory memory, int64_t run_bytes);

/* What a memory sustains, for all cores together; a scratchpad, for one unit. */
double tw_bytes_per_cycle(const tw_chip *chip, tw_memory memory);

#endif
