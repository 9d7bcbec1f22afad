#include "sim/cost.h"

#include "base/divisors.h"
#include "chip/mesh.h"
#include "kernels/byte_steps.h"
#include "sim/array_cost.h"
#include "sim/mesh_cost.h"

#include <math.h>
#include <stdlib.h>

double tw_bytes_per_cycle(const tw_chip *chip, tw_memory memory) {
    double cells = (double)(chip->matrix.count * chip->matrix.rows * chip->matrix.cols);
    double factor = memory == TW_DRAM ? chip->dram.efficiency : memory == TW_REGISTERS ? cells : 1;
    return chip->memories[memory].bandwidth * factor / chip->clock;
}

int64_t tw_run_cost(const tw_chip *chip, tw_memory memory, int64_t run_bytes) {
    if (memory != TW_DRAM || run_bytes == 0)
        return run_bytes;
    return tw_max(tw_round_up(run_bytes, chip->dram.burst), chip->dram.shortest_run);
}

static double element_bytes(tw_dtype dtype) {
    return tw_dtypes[dtype].bytes_per_16 / 16.0;
}

double tw_macs_per_cycle(const tw_chip *chip, tw_dtype precision) {
    const tw_ratio *sparsity = &chip->matrix.sparsity;
    double rate = tw_mesh_of(chip) ? 1.0 / tw_fidelity_phases(chip, precision)
                                   : tw_cell_rate(chip, precision) * (double)sparsity->of /
                                         (double)sparsity->kept;
    return (double)(chip->matrix.count * chip->matrix.rows * chip->matrix.cols) * rate;
}

void tw_add_window(tw_matmul_shape *shape, int64_t positions, int64_t taps, double step) {
    tw_sliding *free = &shape->windows[shape->windows[0].taps > 0];
    if (positions > 1 && taps > 1 && step >= 1 && step < (double)taps && !free->taps)
        *free = (tw_sliding){positions, taps, step};
}

tw_cost tw_matmul_cost(const tw_chip *chip, const tw_matmul_shape *shape) {
    if (shape->batch < 1 || shape->m < 1 || shape->n < 1 || shape->k < 1 || shape->taps < 1)
        return (tw_cost){0};
    return tw_mesh_of(chip) ? tw_mesh_matmul_cost(chip, shape) : tw_array_cost(chip, shape);
}

/* A formula's demands, for each element and for each row. */
enum { PER_ELEMENT, PER_ROW, PER_BLOCK, SCOPES };

typedef struct {
    double slots[SCOPES], functions[SCOPES], bytes[SCOPES], stored[SCOPES];
    double reductions;
} demand;

static double function_slots(const tw_chip *chip, tw_fn fn) {
    tw_effort effort = tw_fns[fn].effort;
    return effort == TW_EFFORT_SIMPLE   ? 1
           : effort == TW_EFFORT_DIVIDE ? chip->vector.divide_cost
                                        : chip->vector.transcendental_cost;
}

static bool is_per_row(const tw_vector_shape *shape, int input) {
    for (int axis = shape->rank - shape->row_rank; axis < shape->rank; axis++)
        if (shape->strides[input][axis])
            return false;
    return shape->row_rank > 0;
}

/* Of the elements that `rows` neighbouring rows read from an input, the share that are distinct. */
static double distinct_share(const tw_vector_shape *shape, int input, int along, int64_t rows) {
    int64_t step = llabs(shape->strides[input][along]);
    double share = step ? 1 : 1 / (double)rows;
    for (int axis = shape->rank - shape->row_rank; step && axis < shape->rank; axis++) {
        int64_t tap = llabs(shape->strides[input][axis]);
        if (!tap)
            continue;
        double taps = (double)shape->extents[axis];
        double reach = (double)(rows - 1) * (double)step + (taps - 1) * (double)tap;
        double distinct = reach / (double)tw_greatest_divisor(step, tap) + 1;
        share = fmin(share, distinct / (taps * (double)rows));
    }
    return share;
}

/* A lane works on a strip of neighbouring rows, with half of its registers for their results and
 * half for operands, and loads once what those rows share. Strips never leave lanes idle. */
static double reused_bytes(const tw_chip *chip, const tw_formula *formula,
                           const tw_vector_shape *shape, int64_t rows, int64_t row_length) {
    int64_t longest = tw_min(chip->vector.registers / 2, rows / chip->vector.lanes);
    double most = 0;
    for (int along = 0; along < shape->rank - shape->row_rank; along++) {
        int64_t strip = tw_min(longest, shape->extents[along]);
        double saved = 0;
        for (const tw_step *step = formula->steps;
             strip > 1 && step < formula->steps + formula->count; step++)
            if (step->kind == TW_STEP_LOAD)
                saved += element_bytes(shape->inputs[step->operand]) *
                         (double)(is_per_row(shape, step->operand) ? 1 : row_length) *
                         (1 - distinct_share(shape, step->operand, along, strip));
        most = fmax(most, saved);
    }
    return most * (double)rows;
}

static demand formula_demand(const tw_chip *chip, const tw_formula *formula,
                             const tw_vector_shape *shape) {
    demand d = {0};
    int64_t scopes[TW_MAX_STEPS];
    tw_step_role roles[TW_MAX_STEPS];
    tw_find_byte_steps(formula, roles);
    for (int i = 0; i < formula->count; i++) {
        const tw_step *step = &formula->steps[i];
        int64_t scope = PER_BLOCK;
        for (int arg = 0; arg < tw_step_arity(step); arg++)
            scope = tw_min(scope, scopes[step->args[arg]]);
        if (step->kind == TW_STEP_LOAD)
            scope = is_per_row(shape, step->operand) ? PER_ROW : PER_ELEMENT;
        if (step->kind == TW_STEP_LOAD || step->kind == TW_STEP_STORE) {
            double bytes = element_bytes(
                (step->kind == TW_STEP_LOAD ? shape->inputs : shape->outputs)[step->operand]);
            d.bytes[scope] += bytes;
            d.stored[scope] += step->kind == TW_STEP_STORE ? bytes : 0;
        } else if (roles[i] != TW_STEP_ALONE) { /* a table or an output stage is one operation */
            d.slots[scope] += roles[i] != TW_STEP_MERGED;
            d.functions[scope] += roles[i] != TW_STEP_MERGED;
        } else if (step->kind == TW_STEP_MAP) {
            /* To divide a row by one number is to multiply by its reciprocal. */
            bool scales = step->fn == TW_FN_DIV && tw_dtypes[step->dtype].is_float &&
                          scopes[step->args[1]] > scope;
            d.slots[scales ? scopes[step->args[1]] : scope] += function_slots(chip, step->fn);
            d.slots[scope] += scales;
            d.functions[scope]++;
        } else if (step->kind != TW_STEP_CONSTANT) {
            bool twice = step->kind == TW_STEP_SCAN || tw_reductions[step->reduction].gives_index;
            d.slots[PER_ELEMENT] += 1 + twice;
            d.functions[PER_ELEMENT]++;
            d.reductions += 1 + twice;
            scope = step->kind == TW_STEP_SCAN ? PER_ELEMENT : PER_ROW;
        }
        scopes[i] = scope;
    }
    return d;
}

static double total(const double *by_scope, double rows, double row_length) {
    return by_scope[PER_ELEMENT] * rows * row_length + by_scope[PER_ROW] * rows;
}

/* The lanes work in groups, a row to each. A wide group wastes fewer lanes on few rows, but takes a
 * shuffle and an operation for each halving when it reduces. */
static double reducing_cycles(const tw_chip *chip, const demand *d, int64_t rows, int64_t length) {
    double best = INFINITY, alus = (double)chip->vector.alus;
    for (int64_t width = 1, halvings = 0; width <= chip->vector.lanes; width *= 2, halvings++) {
        double row = (double)tw_ceil_div(length, width) * fmax(1, d->slots[PER_ELEMENT] / alus) +
                     (2 * (double)halvings * d->reductions + d->slots[PER_ROW]) / alus;
        best = fmin(best, (double)tw_ceil_div(rows, chip->vector.lanes / width) * row);
    }
    return best;
}

static double mapping_cycles(const tw_chip *chip, const demand *d, int64_t rows, int64_t length) {
    double vectors = (double)tw_ceil_div(tw_mul_sat(rows, length), chip->vector.lanes);
    double row_vectors = (double)tw_ceil_div(rows, chip->vector.lanes);
    double slots = vectors * d->slots[PER_ELEMENT] + row_vectors * d->slots[PER_ROW];
    return fmax(vectors, slots / (double)chip->vector.alus);
}

tw_cost tw_vector_cost(const tw_chip *chip, const tw_formula *formula,
                       const tw_vector_shape *shape) {
    int64_t rows = 1, row_length = 1;
    for (int axis = 0; axis < shape->rank; axis++) {
        int64_t *size = axis < shape->rank - shape->row_rank ? &rows : &row_length;
        *size = tw_mul_sat(*size, shape->extents[axis]);
    }
    if (rows < 1 || row_length < 1)
        return (tw_cost){0};
    /* A mesh works on whole tiles, unless that many such rows could not be in its scratchpad. */
    if (tw_mesh_of(chip) && row_length <= chip->scratchpad.size / tw_dtype_bytes(TW_F32, TW_TILE))
        rows = tw_round_up(rows, row_length > 1 ? TW_TILE : TW_TILE * TW_TILE);
    demand d = formula_demand(chip, formula, shape);
    double cycles = d.reductions > 0 ? reducing_cycles(chip, &d, rows, row_length)
                                     : mapping_cycles(chip, &d, rows, row_length);
    double bytes = total(d.bytes, (double)rows, (double)row_length) -
                   reused_bytes(chip, formula, shape, rows, row_length);
    double stored = total(d.stored, (double)rows, (double)row_length);
    return (tw_cost){.busy = fmax(ceil(cycles), bytes / tw_bytes_per_cycle(chip, TW_SCRATCHPAD)),
                     .latency = (double)chip->vector.latency * (1 + d.reductions),
                     .operations = total(d.functions, (double)rows, (double)row_length),
                     .traffic[TW_OPERAND_OTHER] = {bytes - stored, stored},
                     .buffer_bytes = bytes};
}
