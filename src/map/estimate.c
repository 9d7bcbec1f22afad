/* A closed-form guess at a schedule's time, from the simulator's own costs. It is never reported.
 */
#include "map/schedule.h"

#include "base/integer.h"
#include "sim/cost.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A core's share of something narrower than this would make short rows in DRAM. */
enum { STREAMED_GRANULE = 8, RUN_GRANULE = 32 };

int64_t tw_granule(const tw_chip *chip, const tw_work *work, int axis) {
    tw_side side = TW_SIDE_M;
    while (side < TW_SIDE_COUNT && (!work->sides[side].count || work->sides[side].axes[0] != axis))
        side++;
    if (side == TW_SIDE_COUNT || work->batches >> axis & 1)
        return 1;
    if (work->kind != TW_NEST_CONTRACTION)
        return side == TW_SIDE_N ? RUN_GRANULE : 1;
    const int64_t rows = chip->matrix.rows, cols = chip->matrix.cols;
    const int64_t granules[][TW_SIDE_COUNT] = {[TW_DATAFLOW_WS] = {STREAMED_GRANULE, cols, rows},
                                               [TW_DATAFLOW_OS] = {rows, cols, STREAMED_GRANULE},
                                               [TW_DATAFLOW_IS] = {cols, STREAMED_GRANULE, rows}};
    return granules[chip->matrix.dataflow][side];
}

static tw_matmul_shape shape_of(const tw_work *work, const int64_t *sizes, int joined) {
    tw_matmul_shape shape = {1, 1, 1, 1, 1, work->precision};
    for (tw_side side = TW_SIDE_M; side < TW_SIDE_COUNT; side++)
        for (int i = 0; i < work->sides[side].count; i++) {
            int axis = work->sides[side].axes[i];
            int64_t *size = side == TW_SIDE_K           ? (i < joined ? &shape.k : &shape.taps)
                            : side == TW_SIDE_N         ? &shape.n
                            : work->batches >> axis & 1 ? &shape.batch
                                                        : &shape.m;
            *size = tw_mul_sat(*size, sizes[axis]);
        }
    return shape;
}

typedef struct {
    const tw_chip *chip;
    const tw_work *work;
    const tw_schedule *schedule;
    const tw_loops *loops;
} plan;

/* The mean size of the blocks along some axes, as a share of a full one. */
static double fullness(const plan *p, unsigned axes) {
    double share = 1;
    for (int i = 0; i < p->loops->loop_count; i++) {
        int axis = p->loops->loops[i];
        if (axes >> axis & 1)
            share *= (double)p->schedule->span[axis] /
                     (double)(p->loops->trips[axis] * p->schedule->block[axis]);
    }
    return share;
}

static void operand_strides(const plan *p, const tw_work_operand *operand, int64_t *strides) {
    if (operand->memory == TW_SCRATCHPAD && !operand->padded && !operand->chained)
        memcpy(strides, operand->access.strides, sizeof operand->access.strides);
    else
        tw_lane_strides(p->work, p->schedule, operand, strides);
    tw_loop_strides(p->work, operand, strides);
}

/* All of a core's products. A last, smaller block costs its share of whole granules. */
static tw_cost matrix_time(const plan *p) {
    int joined = 1;
    if (p->work->sides[TW_SIDE_K].count > 1) {
        int64_t a[TW_MAX_AXES], b[TW_MAX_AXES];
        operand_strides(p, &p->work->operands[0], a);
        operand_strides(p, &p->work->operands[1], b);
        joined = tw_joined_axes(p->work, p->schedule, a, b);
    }
    tw_matmul_shape shape = shape_of(p->work, p->schedule->block, joined);
    tw_cost cost = tw_matmul_cost(p->chip, &shape);
    for (int i = 0; i < p->loops->loop_count; i++) {
        int axis = p->loops->loops[i];
        int64_t block = p->schedule->block[axis], full = p->loops->trips[axis] - 1;
        int64_t granule = tw_granule(p->chip, p->work, axis);
        int64_t last = p->schedule->span[axis] - full * block;
        cost.busy *=
            (double)full + (double)tw_ceil_div(last, granule) / (double)tw_ceil_div(block, granule);
    }
    return cost;
}

/* One run of the formula over `sizes`. */
static tw_cost formula_time(const tw_chip *chip, const tw_work *work, const int64_t *sizes) {
    unsigned row_axes = tw_work_axes(work, TW_AXIS_ROW), per_row = 0;
    int64_t rows = 1, length = 1;
    for (int axis = 0; axis < work->loop_rank; axis++)
        if (work->axes[axis].role == TW_AXIS_KEPT)
            rows = tw_mul_sat(rows, sizes[axis]);
        else if (row_axes >> axis & 1)
            length *= work->kind == TW_NEST_CONTRACTION ? work->axes[axis].extent : sizes[axis];
    int input = work->kind == TW_NEST_CONTRACTION;
    for (int i = 0; i < work->operand_count && row_axes; i++)
        if (work->operands[i].use == TW_USE_INPUT)
            per_row |= (unsigned)!(work->operands[i].loops & row_axes) << input++;
    return tw_vector_cost(chip, &work->formula, rows, length, per_row);
}

/* One block's transfer, while every other core makes its own. */
static double transfer_time(const plan *p, const tw_work_operand *operand) {
    int64_t run = 1, runs = 1;
    for (int i = operand->lane_count - 1; i >= 0; i--) {
        int lane = operand->lanes[i];
        int64_t size =
            tw_min(tw_lane_size(p->work, p->schedule, operand, lane), p->work->axes[lane].extent);
        if (runs == 1 && llabs(operand->access.strides[lane]) == run)
            run *= size;
        else
            runs *= size;
    }
    double sharers = operand->memory == TW_SCRATCHPAD ? 1 : (double)p->loops->cores;
    return sharers *
           tw_transfer_cycles(p->chip, operand->memory, runs, tw_dtype_bytes(operand->dtype, run));
}

typedef struct {
    double total, first; /* of the stream: in all, and for one block of each operand */
    double by_level[TW_MAX_AXES + 1];
} stream_time;

static void add_transfers(const plan *p, stream_time *loads, stream_time *stores, double *memory) {
    double busy[TW_MEMORY_COUNT] = {0};
    for (int i = 0; i < p->work->operand_count; i++) {
        const tw_work_operand *operand = &p->work->operands[i];
        tw_ring ring = tw_operand_ring(p->work, p->schedule, p->loops, operand);
        bool indexed = p->work->kind == TW_NEST_INDEXED && operand->use == TW_USE_OUTPUT;
        if (operand->chained || (!ring.exists && !indexed))
            continue;
        stream_time *stream = operand->use > TW_USE_INPUT ? stores : loads;
        double block = transfer_time(p, operand), visits = (double)p->loops->visits[ring.level];
        double total = block * visits * fullness(p, operand->loops);
        double latency = operand->memory == TW_DRAM && stream->by_level[ring.level] == 0
                             ? (double)p->chip->dram.latency
                             : 0;
        busy[operand->memory] += total;
        stream->total += total + latency * visits;
        stream->first += block + latency;
        stream->by_level[ring.level] += block + latency;
    }
    *memory = fmax(busy[TW_DRAM], busy[TW_SHARED]);
}

/* Loads are in order, so a block that is held across a loop arrives only one step ahead of need. */
static double reload_stalls(const tw_loops *loops, const stream_time *loads, double step) {
    double stalls = 0, burst = loads->by_level[loops->loop_count];
    for (int level = loops->loop_count - 1; level > 0; level--) {
        double before = fmax(burst - step, 0);
        burst += loads->by_level[level];
        stalls += (fmax(burst - step, 0) - before) * (double)(loops->visits[level] - 1);
    }
    return stalls;
}

tw_estimate tw_estimate_of(const tw_chip *chip, const tw_work *work, const tw_schedule *schedule,
                           const tw_loops *loops) {
    const plan p = {chip, work, schedule, loops};
    tw_estimate estimate = {0};
    stream_time loads = {0}, stores = {0};
    add_transfers(&p, &loads, &stores, &estimate.memory);
    estimate.loading = loads.total;

    bool contracts = work->kind == TW_NEST_CONTRACTION;
    double steps = (double)loops->visits[loops->loop_count];
    double tiles = (double)loops->visits[loops->tile_loops];
    tw_cost matrix = contracts ? matrix_time(&p) : (tw_cost){0}, formula = {0};
    if (work->kind == TW_NEST_FORMULA || tw_accumulator_ring(work, schedule, loops).exists)
        formula = formula_time(chip, work, schedule->block);
    estimate.matrix = matrix.busy;
    estimate.vector =
        formula.busy * (contracts ? tiles * fullness(&p, tw_work_axes(work, TW_AXIS_KEPT))
                                  : steps * fullness(&p, ~0U));

    double compute = contracts ? estimate.matrix : estimate.vector, step = compute / steps;
    double drain = matrix.latency + formula.latency + (contracts ? formula.busy : 0);
    double rest_of_loads = fmax(loads.total - loads.first, 0);
    double steady =
        compute + (schedule->input_slots > 1 ? reload_stalls(loops, &loads, step) : rest_of_loads);
    if (schedule->output_slots == 1)
        steady += (tiles - 1) * (contracts && formula.busy > 0 ? drain : drain + stores.first);
    steady = fmax(steady, rest_of_loads + step);
    steady = fmax(steady, compute / tiles +
                              fmax(estimate.vector - formula.busy, stores.total - stores.first));
    double through_memory = estimate.memory + 2 * (double)chip->dram.latency + step + drain;
    estimate.cycles =
        fmax(loads.first + steady + drain + stores.first, estimate.memory > 0 ? through_memory : 0);
    return estimate;
}
