/* The axes along the rows and columns take cells, and what is left of them takes time. One operand,
 * or the result, stays in the cells for a pass, while the side that does not index it streams. */
#include "sim/array_cost.h"

#include <math.h>

/* Each is numbered as the operand that it does not index. */
typedef enum { SIDE_N, SIDE_M, SIDE_K, SIDES } side;

typedef struct {
    const tw_chip *chip;
    const tw_matmul_shape *shape;
    side streamed;
    int64_t left[TW_ALONG_COUNT], unrolled[TW_ALONG_COUNT]; /* in time, and over the cells */
    int64_t rows;                                           /* that are used */
    double trips[SIDES], passes[SIDES];  /* a cell holds the operands of trips / passes at once */
    double element[SIDES], bytes[SIDES]; /* by operand: of one element, and of one reading of all */
    double slid; /* the products for which a cell uses each element of a that it slides over */
} plan;

static double element_bytes(tw_dtype dtype) {
    return tw_dtypes[dtype].bytes_per_16 / 16.0;
}

/* Where no window slides, the axis of its positions stands for m. */
static unsigned axes_for(unsigned axes, const tw_matmul_shape *shape) {
    for (int i = 0; i < 2; i++)
        if (!shape->windows[i].taps && axes >> (TW_ALONG_OY + i) & 1)
            axes = (axes & ~(1U << (TW_ALONG_OY + i))) | 1U << TW_ALONG_M;
    return axes;
}

/* Each axis takes equal parts, in as few trips as it can. Returns the cells that are used. */
static int64_t unroll(plan *p, unsigned axes, int64_t cells) {
    int64_t used = 1;
    for (; axes; axes &= axes - 1) {
        int axis = __builtin_ctz(axes);
        int64_t trips = tw_ceil_div(p->left[axis], used > 1 ? cells / used : cells);
        int64_t part = tw_ceil_div(p->left[axis], trips);
        p->left[axis] = trips;
        p->unrolled[axis] *= part;
        used *= part;
    }
    return used;
}

static void lay_on_cells(plan *p) {
    const tw_chip *chip = p->chip;
    const tw_matmul_shape *shape = p->shape;
    unsigned rows = axes_for(chip->matrix.along_rows, shape);
    unsigned cols = axes_for(chip->matrix.along_cols, shape);
    for (int axis = 0; axis < TW_ALONG_COUNT; axis++)
        p->left[axis] = p->unrolled[axis] = 1;
    tw_ratio sparsity = tw_sparsity_of(chip, shape);
    int64_t kept = tw_ceil_div(tw_mul_sat(shape->k, sparsity.kept), sparsity.of);
    /* A cell that takes several elements at once takes them along k. */
    p->left[TW_ALONG_K] =
        (int64_t)ceil(fmin((double)kept, 0x1p62) / fmax(1, tw_cell_rate(chip, shape->precision)));
    p->left[TW_ALONG_M] = shape->m;
    p->left[TW_ALONG_N] = shape->n;
    p->left[TW_ALONG_BATCH] = shape->batch;
    double other_taps = (double)shape->taps;
    for (int i = 0; i < 2 && shape->windows[i].taps; i++) {
        other_taps /= (double)(p->left[TW_ALONG_FY + i] = shape->windows[i].taps);
        if ((rows | cols) >> (TW_ALONG_OY + i) & 1)
            p->left[TW_ALONG_M] /= p->left[TW_ALONG_OY + i] = shape->windows[i].positions;
    }
    p->rows = unroll(p, rows, chip->matrix.rows);
    unroll(p, cols, chip->matrix.cols);
    const int64_t *left = p->left;
    p->trips[SIDE_N] = (double)left[TW_ALONG_N];
    p->trips[SIDE_M] =
        (double)left[TW_ALONG_OY] * (double)left[TW_ALONG_OX] * (double)left[TW_ALONG_M];
    p->trips[SIDE_K] = (double)left[TW_ALONG_FY] * (double)left[TW_ALONG_FX] *
                       (double)left[TW_ALONG_K] * other_taps;
    for (side each = 0; each < SIDES; each++)
        p->passes[each] = each == p->streamed ? 1 : p->trips[each];
}

/* Of the elements that so many positions and taps use, the share that are distinct. */
static double distinct_share(const tw_sliding *window, int64_t positions, int64_t taps) {
    double reach = (double)(positions - 1) * window->step + (double)taps;
    return fmin(1, reach / ((double)positions * (double)taps));
}

static bool in_registers(const plan *p, int operand) {
    return tw_may_hold(p->chip, TW_REGISTERS, operand);
}

/* A row-stationary cell holds whole rows of taps, if one fits. */
static double row_of_taps(const plan *p) {
    double taps = (double)p->left[TW_ALONG_FX];
    double bytes = taps * (p->element[TW_OPERAND_A] + p->element[TW_OPERAND_B]);
    bool fits = bytes + p->element[TW_OPERAND_C] <= (double)p->chip->registers.size;
    return p->chip->matrix.dataflow == TW_DATAFLOW_RS && fits ? taps : 1;
}

static void size_operands(plan *p) {
    const tw_matmul_shape *shape = p->shape;
    double m = (double)shape->m, n = (double)shape->n, k = (double)shape->k * (double)shape->taps;
    p->element[TW_OPERAND_A] = p->element[TW_OPERAND_B] = element_bytes(shape->precision);
    p->element[TW_OPERAND_C] = element_bytes(p->chip->matrix.accumulate);
    double share = 1;
    p->slid = 1;
    for (int i = 0; i < 2 && shape->windows[i].taps; i++) {
        const tw_sliding *window = &shape->windows[i];
        if (i && row_of_taps(p) > 1)
            p->slid = 1 / distinct_share(window, window->positions, p->left[TW_ALONG_FX]);
        else
            share *=
                distinct_share(window, p->unrolled[TW_ALONG_OY + i], p->unrolled[TW_ALONG_FY + i]);
    }
    const double elements[] = {m * k * share / p->slid, k * n, m * n};
    for (int operand = 0; operand < SIDES; operand++)
        p->bytes[operand] = (double)shape->batch * elements[operand] * p->element[operand];
}

/* A cell holds x by y of the stationary operand, with x of one other operand and y of the last. Of
 * the shapes that fit, this takes the one that moves least. */
static void fill_registers(plan *p) {
    side x = p->streamed == SIDE_K ? SIDE_M : SIDE_K, y = SIDES - x - p->streamed;
    double size = (double)p->chip->registers.size, unit = x == SIDE_K ? row_of_taps(p) : 1;
    double with_x = in_registers(p, y) ? p->element[y] : 0, least = INFINITY;
    double with_y = in_registers(p, x) ? p->element[x] : 0, both = p->element[p->streamed];
    double held_y = with_x > 0 ? floor((size - unit * with_x) / (unit * both + with_y)) : 1;
    for (held_y = fmin(held_y, p->trips[y]); held_y >= 1; held_y--) {
        double passes_y = ceil(p->trips[y] / held_y);
        held_y = ceil(p->trips[y] / passes_y);
        double units = floor((size - held_y * with_y) / (held_y * both + with_x) / unit);
        double passes_x = ceil(p->trips[x] / (unit * (with_y > 0 ? fmax(units, 1) : 1)));
        double moved = passes_y * p->bytes[y] + passes_x * p->bytes[x] * (x == SIDE_K ? 2 : 1);
        if (moved < least) {
            least = moved;
            p->passes[x] = passes_x;
            p->passes[y] = passes_y;
        }
        if (passes_x == 1)
            break;
    }
}

/* `rounds` passes in a row through one array, each streaming for `stream` cycles. */
static tw_cost time_passes(const tw_chip *chip, double rounds, double shift, double stream) {
    int64_t rows = chip->matrix.rows, cols = chip->matrix.cols;
    double skew = chip->matrix.adder_tree ? ceil(log2((double)rows)) : (double)(rows + cols - 2);
    bool overlaps = chip->matrix.double_buffered;
    double each = overlaps ? fmax(stream, shift) : shift + stream + skew;
    return (tw_cost){.busy = rounds * (each + stream * (1 / chip->matrix.efficiency - 1)),
                     .latency = overlaps ? fmin(stream, shift) + skew : 0,
                     .stalled = rounds * (each - stream)};
}

/* Several arrays can share what streams through one pass, unless it is the sum. */
static tw_cost time_plan(const plan *p) {
    const tw_chip *chip = p->chip;
    double passes = (double)p->left[TW_ALONG_BATCH], held = 1;
    for (side each = 0; each < SIDES; each++) {
        passes *= p->passes[each];
        held *= each == p->streamed ? 1 : p->trips[each] / p->passes[each];
    }
    double shift = ceil((double)p->rows * held / chip->matrix.load_rate);
    double step = held * fmax(1, 1 / tw_cell_rate(chip, p->shape->precision));
    double arrays = (double)chip->matrix.count, least = INFINITY, best = 1;
    for (int64_t i = 1; arrays > 1 && p->streamed != SIDE_K && i <= chip->matrix.count; i++) {
        double sharing = (double)i;
        double busy = time_passes(chip, ceil(passes * sharing / arrays), shift,
                                  ceil(p->trips[p->streamed] / sharing) * step)
                          .busy;
        best = busy < least ? sharing : best;
        least = fmin(least, busy);
    }
    return time_passes(chip, ceil(passes * best / arrays), shift,
                       ceil(p->trips[p->streamed] / best) * step);
}

/* Every product reads its operands from the registers that hold them, and writes its sum back. */
static void count_registers(const plan *p, double products, tw_cost *cost) {
    for (int operand = 0; operand < SIDES; operand++) {
        double bytes = in_registers(p, operand) ? products * p->element[operand] : 0;
        double uses = p->trips[operand] / p->passes[operand];
        cost->registers[operand][0] = bytes;
        cost->registers[operand][1] =
            operand == TW_OPERAND_C ? bytes : bytes / uses / (operand ? 1 : p->slid);
    }
}

/* An array with no memory for its sums is taken to keep them itself while an operation lasts. */
static void count_buffers(const plan *p, tw_cost *cost) {
    bool keeps_sums = !p->chip->accumulators.size && !p->chip->registers.size;
    double passes = keeps_sums ? 1 : p->passes[SIDE_K];
    for (int factor = TW_OPERAND_A; factor <= TW_OPERAND_B; factor++)
        cost->traffic[factor][0] = p->bytes[factor] * p->passes[factor];
    cost->traffic[TW_OPERAND_C][0] = p->bytes[TW_OPERAND_C] * (passes - p->shape->is_whole_sum);
    cost->traffic[TW_OPERAND_C][1] = p->bytes[TW_OPERAND_C] * passes;
}

static void await_memories(const plan *p, tw_cost *cost) {
    double bytes[TW_MEMORY_COUNT] = {0};
    for (int operand = 0; operand < SIDES; operand++) {
        double moved = cost->traffic[operand][0] + cost->traffic[operand][1];
        cost->buffer_bytes += moved;
        bytes[tw_memory_of(p->shape, operand)] += moved;
        bytes[TW_REGISTERS] += cost->registers[operand][0] + cost->registers[operand][1];
    }
    for (tw_memory memory = TW_SCRATCHPAD; memory < TW_MEMORY_COUNT; memory++)
        if (bytes[memory] > 0)
            cost->busy = fmax(cost->busy, bytes[memory] / tw_bytes_per_cycle(p->chip, memory));
}

tw_cost tw_array_cost(const tw_chip *chip, const tw_matmul_shape *shape) {
    plan p = {chip, shape, .streamed = (side)tw_stationary_operand(chip)};
    lay_on_cells(&p);
    size_operands(&p);
    if (in_registers(&p, p.streamed))
        fill_registers(&p);
    tw_cost cost = time_plan(&p);
    tw_ratio sparsity = tw_sparsity_of(chip, shape);
    double products = (double)shape->batch * (double)shape->m * (double)shape->n *
                      (double)shape->k * (double)shape->taps * (double)sparsity.kept /
                      (double)sparsity.of;
    cost.operations = products / tw_cell_rate(chip, shape->precision);
    if (chip->registers.size)
        count_registers(&p, products, &cost);
    count_buffers(&p, &cost);
    await_memories(&p, &cost);
    return cost;
}

int64_t tw_array_granule(const tw_chip *chip, tw_array_axis axis, int64_t taps_y, int64_t taps_x) {
    const unsigned axes[] = {chip->matrix.along_rows, chip->matrix.along_cols};
    const int64_t taps[] = {taps_y, taps_x};
    int64_t granule = 0;
    for (int i = 0; i < 2; i++) {
        int64_t cells = i ? chip->matrix.cols : chip->matrix.rows;
        if (!(axes[i] >> axis & 1))
            continue;
        for (int tap = 0; tap < 2; tap++)
            if (axes[i] >> (TW_ALONG_FY + tap) & 1)
                cells = tw_max(cells / taps[tap], 1);
        /* After any other axis, it only takes what that happens to leave. */
        bool is_first = !(axes[i] & ((1U << axis) - 1) & ~((1U << TW_ALONG_K) - 1));
        granule = tw_max(granule, 1) * (is_first ? cells : 1);
    }
    return granule;
}
