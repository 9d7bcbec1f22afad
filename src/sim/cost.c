#include "sim/cost.h"

#include "base/divisors.h"
#include "chip/mesh.h"
#include "sim/mesh_cost.h"

#include <math.h>
#include <stdlib.h>

double tw_bytes_per_cycle(const tw_chip *chip, tw_memory memory) {
    double rate = memory == TW_DRAM     ? chip->dram.bandwidth * chip->dram.efficiency
                  : memory == TW_SHARED ? chip->shared.bandwidth
                                        : chip->scratchpad.bandwidth;
    return rate / chip->clock;
}

int64_t tw_run_cost(const tw_chip *chip, tw_memory memory, int64_t run_bytes) {
    if (memory != TW_DRAM || run_bytes == 0)
        return run_bytes;
    return tw_max(tw_round_up(run_bytes, chip->dram.burst), chip->dram.shortest_run);
}

static double element_bytes(tw_dtype dtype) {
    return tw_dtypes[dtype].bytes_per_16 / 16.0;
}

static tw_ratio sparsity_of(const tw_chip *chip, const tw_matmul_shape *shape) {
    return shape->sparsity.of ? shape->sparsity : chip->matrix.sparsity;
}

static double products_per_cell(const tw_chip *chip, tw_dtype precision, tw_ratio sparsity) {
    if (tw_mesh_of(chip))
        return 1.0 / tw_fidelity_phases(chip, precision);
    return tw_cell_rate(chip, precision) * (double)sparsity.of / (double)sparsity.kept;
}

double tw_macs_per_cycle(const tw_chip *chip, tw_dtype precision) {
    return (double)(chip->matrix.count * chip->matrix.rows * chip->matrix.cols) *
           products_per_cell(chip, precision, chip->matrix.sparsity);
}

/* Any dataflow holds one operand, or the result, still in tiles, and streams the rest past. */
typedef struct {
    double tiles;
    int64_t tile_rows; /* that must be shifted in or out */
    int64_t streamed;  /* vectors through each tile */
    bool splits;       /* several arrays can share a tile's vectors */
    double a_reads, b_reads;
} tiling;

static tiling tile_product(const tw_chip *chip, const tw_matmul_shape *shape) {
    tw_ratio sparsity = sparsity_of(chip, shape);
    int64_t kept = tw_ceil_div(tw_mul_sat(shape->k, sparsity.kept), sparsity.of);
    /* A cell that takes several elements at once takes them along k. */
    int64_t k =
        (int64_t)ceil(fmin((double)kept, 0x1p62) / fmax(1, tw_cell_rate(chip, shape->precision)));
    tw_dataflow flow = chip->matrix.dataflow;
    int64_t down = flow == TW_DATAFLOW_OS ? shape->m : k;
    int64_t across = flow == TW_DATAFLOW_IS ? shape->m : shape->n;
    int64_t tiles_down = tw_ceil_div(down, chip->matrix.rows);
    double tiles_across = (double)tw_ceil_div(across, chip->matrix.cols);
    tiling t = {.tiles = (double)shape->batch * (double)tiles_down * tiles_across,
                .tile_rows = tw_ceil_div(down, tiles_down),
                .a_reads = flow == TW_DATAFLOW_IS ? 1 : tiles_across,
                .b_reads = flow == TW_DATAFLOW_WS   ? 1
                           : flow == TW_DATAFLOW_IS ? tiles_across
                                                    : (double)tiles_down};
    if (flow == TW_DATAFLOW_OS) {
        t.streamed = tw_mul_sat(k, shape->taps);
    } else {
        t.tiles *= (double)shape->taps;
        t.streamed = flow == TW_DATAFLOW_WS ? shape->m : shape->n;
        t.splits = true;
    }
    return t;
}

/* `rounds` tiles in a row through one array, each streaming for `stream` cycles. */
static tw_cost array_cost(const tw_chip *chip, double rounds, int64_t tile_rows, double stream) {
    double shift = ceil((double)tile_rows / chip->matrix.load_rate);
    double skew = (double)(chip->matrix.rows + chip->matrix.cols - 2);
    bool overlaps = chip->matrix.double_buffered;
    double each = overlaps ? fmax(stream, shift) : shift + stream + skew;
    return (tw_cost){.busy = rounds * each,
                     .latency = overlaps ? fmin(stream, shift) + skew : 0,
                     .stalled = rounds * (each - stream)};
}

tw_cost tw_matmul_cost(const tw_chip *chip, const tw_matmul_shape *shape) {
    if (shape->batch < 1 || shape->m < 1 || shape->n < 1 || shape->k < 1 || shape->taps < 1)
        return (tw_cost){0};
    if (tw_mesh_of(chip))
        return tw_mesh_matmul_cost(chip, shape);
    tiling t = tile_product(chip, shape);
    double repeats = fmax(1, 1 / tw_cell_rate(chip, shape->precision));
    tw_cost best = {.busy = INFINITY};
    for (int64_t sharing = 1; sharing <= (t.splits ? chip->matrix.count : 1); sharing++) {
        double rounds = ceil(t.tiles * (double)sharing / (double)chip->matrix.count);
        double stream = (double)tw_ceil_div(t.streamed, sharing) * repeats;
        tw_cost cost = array_cost(chip, rounds, t.tile_rows, stream);
        best = cost.busy < best.busy ? cost : best;
    }
    double m = (double)shape->m, n = (double)shape->n, k = (double)shape->k * (double)shape->taps;
    double operands = (m * t.a_reads + n * t.b_reads) * k * element_bytes(shape->precision);
    double sums = (shape->is_whole_sum ? 1 : 2) * m * n * element_bytes(chip->matrix.accumulate);
    best.scratchpad_bytes = (double)shape->batch * (operands + sums);
    best.operations = (double)shape->batch * m * n * k /
                      products_per_cell(chip, shape->precision, sparsity_of(chip, shape));
    best.busy = fmax(best.busy, best.scratchpad_bytes / tw_bytes_per_cycle(chip, TW_SCRATCHPAD));
    return best;
}

/* A formula's demands, for each element and for each row. */
enum { PER_ELEMENT, PER_ROW, PER_BLOCK, SCOPES };

typedef struct {
    double slots[SCOPES], functions[SCOPES], bytes[SCOPES];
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
    for (int i = 0; i < formula->count; i++) {
        const tw_step *step = &formula->steps[i];
        int64_t scope = PER_BLOCK;
        for (int arg = 0; arg < tw_step_arity(step); arg++)
            scope = tw_min(scope, scopes[step->args[arg]]);
        if (step->kind == TW_STEP_LOAD)
            scope = is_per_row(shape, step->operand) ? PER_ROW : PER_ELEMENT;
        if (step->kind == TW_STEP_LOAD || step->kind == TW_STEP_STORE) {
            d.bytes[scope] += element_bytes(
                (step->kind == TW_STEP_LOAD ? shape->inputs : shape->outputs)[step->operand]);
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
    return (tw_cost){.busy = fmax(ceil(cycles), bytes / tw_bytes_per_cycle(chip, TW_SCRATCHPAD)),
                     .latency = (double)chip->vector.latency * (1 + d.reductions),
                     .operations = total(d.functions, (double)rows, (double)row_length),
                     .scratchpad_bytes = bytes};
}
