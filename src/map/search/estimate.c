/* A closed-form guess at a schedule's time, from the simulator's own costs. It is never reported.
 */
#include "map/search/schedule.h"

#include "base/integer.h"
#include "chip/mesh.h"
#include "map/pins/mapping.h"

#include <math.h>
#include <string.h>

/* A core's share of something narrower than this would make short rows in DRAM. */
enum { STREAMED_GRANULE = 8, RUN_GRANULE = 32 };

int64_t tw_granule(const tw_map_work *work, int axis) {
    const tw_chip *chip = work->chip;
    if (work->tiled >> axis & 1)
        return TW_TILE;
    tw_side side = TW_SIDE_M;
    while (side < TW_SIDE_COUNT && (!work->sides[side].count || work->sides[side].axes[0] != axis))
        side++;
    if (side == TW_SIDE_COUNT || work->batches >> axis & 1)
        return 1;
    if (work->kind != TW_NEST_CONTRACTION)
        return side == TW_SIDE_N ? RUN_GRANULE : 1;
    if (tw_mesh_of(chip))
        return TW_TILE;
    const int64_t rows = chip->matrix.rows, cols = chip->matrix.cols;
    const int64_t granules[][TW_SIDE_COUNT] = {[TW_DATAFLOW_WS] = {STREAMED_GRANULE, cols, rows},
                                               [TW_DATAFLOW_OS] = {rows, cols, STREAMED_GRANULE},
                                               [TW_DATAFLOW_IS] = {cols, STREAMED_GRANULE, rows}};
    return granules[chip->matrix.dataflow][side];
}

tw_matmul_shape tw_block_shape(const tw_map_work *work, const tw_schedule *schedule) {
    tw_matmul_shape shape = {1,
                             1,
                             1,
                             1,
                             1,
                             work->precision,
                             .is_whole_sum = true,
                             .a = work->operands[0].dtype,
                             .b = work->operands[1].dtype};
    for (tw_side side = TW_SIDE_M; side < TW_SIDE_COUNT; side++)
        for (int i = 0; i < work->sides[side].count; i++) {
            int axis = work->sides[side].axes[i];
            int64_t *size = side == TW_SIDE_K ? (i && !work->joins_taps ? &shape.taps : &shape.k)
                            : work->batches >> axis & 1 ? &shape.batch
                            : side == TW_SIDE_N         ? &shape.n
                                                        : &shape.m;
            *size = tw_mul_sat(*size, schedule->block[axis]);
            shape.is_whole_sum &=
                side != TW_SIDE_K || schedule->block[axis] == schedule->span[axis];
        }
    if (work->pins) {
        shape.subblock_m = (int)(work->pins->subblock[TW_SIDE_M] / TW_TILE);
        shape.subblock_n = (int)(work->pins->subblock[TW_SIDE_N] / TW_TILE);
    }
    return shape;
}

typedef struct {
    const tw_chip *chip;
    const tw_map_work *work;
    const tw_schedule *schedule;
    const tw_loops *loops;
} plan;

/* All of a core's products. A last, smaller block costs its share of whole granules. */
static tw_cost matrix_time(const plan *p) {
    tw_matmul_shape shape = tw_block_shape(p->work, p->schedule);
    tw_cost cost = tw_matmul_cost(p->chip, &shape);
    cost.busy *= (double)p->loops->visits[p->loops->shared_loops];
    for (tw_side side = TW_SIDE_M; side < TW_SIDE_COUNT; side++) {
        const int *axes = p->work->sides[side].axes;
        int64_t inner = 1, granule = p->work->sides[side].count ? tw_granule(p->work, axes[0]) : 1;
        for (int i = 0; i < p->work->sides[side].count; i++) {
            int64_t block = p->schedule->block[axes[i]], full = p->loops->trips[axes[i]] - 1;
            int64_t last = p->schedule->span[axes[i]] - full * block;
            if ((side == TW_SIDE_K && i && !p->work->joins_taps) || p->work->batches >> axes[i] & 1)
                inner = granule = 1;
            if (full)
                cost.busy *= (double)full + (double)tw_ceil_div(last * inner, granule) /
                                                (double)tw_ceil_div(block * inner, granule);
            inner *= block;
        }
    }
    return cost;
}

tw_cost tw_formula_cost(const tw_map_work *work, const tw_schedule *schedule) {
    bool contracts = work->kind == TW_NEST_CONTRACTION;
    tw_vector_shape shape; /* only what the formula uses is set */
    shape.rank = shape.row_rank = 0;
    for (int axis = 0; axis < work->loop_rank && work->axes[axis].role != TW_AXIS_SUMMED; axis++) {
        bool in_row = work->axes[axis].role == TW_AXIS_ROW;
        shape.row_rank += in_row;
        shape.extents[shape.rank++] =
            (in_row && contracts ? schedule->span : schedule->block)[axis];
    }
    int64_t stride = 1;
    for (int axis = shape.rank - 1; contracts && axis >= 0; axis--) { /* the sums are dense */
        shape.strides[0][axis] = stride;
        stride = tw_mul_sat(stride, shape.extents[axis]);
    }
    shape.inputs[0] = work->accumulator;
    for (int i = 0, input = contracts, output = 0; i < work->operand_count; i++) {
        const tw_work_operand *operand = &work->operands[i];
        if (operand->use == TW_USE_OUTPUT) {
            shape.outputs[output++] = operand->dtype;
        } else if (operand->use == TW_USE_INPUT || operand->use == TW_USE_PARTIAL) {
            shape.inputs[input] = operand->dtype;
            memcpy(shape.strides[input], operand->access.strides, sizeof *shape.strides);
            tw_loop_strides(work, operand, shape.strides[input++]);
        }
    }
    return tw_vector_cost(work->chip, &work->formula, &shape);
}

/* The cores that move an operand, with those whose share is smaller counted as a fraction. */
static double sharers(const plan *p, const tw_work_operand *operand) {
    if (p->schedule->shared)
        return (double)p->loops->cores;
    double count = 1;
    for (int axis = 0; axis < p->work->loop_rank && p->loops->cores > 1; axis++) {
        double parts = (double)p->work->axes[axis].extent / (double)p->schedule->span[axis];
        count *= operand->loops >> axis & 1 || p->loops->trips[axis] > 1 ? parts : ceil(parts);
    }
    return count;
}

/* One block's transfer. */
typedef struct {
    double own, memory, latency; /* `memory`, or the network, while all cores make theirs */
} transfer;

static transfer transfer_time(const plan *p, const tw_work_operand *operand) {
    const tw_chip *chip = p->chip;
    tw_access_axis axes[TW_MAX_AXES];
    tw_block_axes(p->work, p->schedule, operand, axes);
    tw_memory_access access =
        tw_access_of(chip, operand->memory, operand->dtype, axes, operand->dim_count);
    double busy = (double)access.cost / tw_bytes_per_cycle(chip, operand->memory);
    if (operand->memory == TW_DRAM)
        busy /= tw_dram_reach(chip, p->loops->cores);
    transfer time = {fmax(busy, (double)chip->dma.issue_cycles), 0, 0};
    if (operand->memory != TW_SCRATCHPAD) {
        time.memory = busy * sharers(p, operand);
        time.own = fmax(fmax(time.own, time.memory),
                        (double)access.bytes * chip->clock / chip->dma.bandwidth);
        time.latency =
            (double)(operand->memory == TW_DRAM ? chip->dram.latency : chip->shared.latency);
    } else if (operand->replicated && operand->use == TW_USE_OUTPUT) {
        time.memory =
            (double)access.bytes * chip->clock / chip->noc.bandwidth * sharers(p, operand);
        time.own = fmax(time.own, time.memory);
        time.latency = (double)chip->noc.latency;
    }
    return time;
}

typedef struct {
    double total, first; /* of the stream: in all, and for one block of each operand */
    double by_level[TW_MOST_LOOPS + 1], latencies[TW_MOST_LOOPS + 1];
} stream_time;

/* The operands of one level share a fence, and so the longest of their latencies. */
static void add_transfers(const plan *p, stream_time *loads, stream_time *stores, double *memory) {
    double busy[TW_MEMORY_COUNT] = {0};
    for (int i = 0; i < p->work->operand_count; i++) {
        const tw_work_operand *operand = &p->work->operands[i];
        if (operand->chained)
            continue;
        tw_ring ring = tw_operand_ring(p->work, p->schedule, p->loops, operand);
        bool indexed = p->work->kind == TW_NEST_INDEXED && operand->use == TW_USE_OUTPUT;
        if (!ring.exists && !indexed)
            continue;
        stream_time *stream = operand->use > TW_USE_INPUT ? stores : loads;
        transfer block = transfer_time(p, operand);
        double visits = (double)p->loops->visits[ring.level],
               share = tw_fullness(p->schedule, p->loops, operand->loops);
        double latency = fmax(block.latency - stream->latencies[ring.level], 0);
        busy[operand->memory] += block.memory * visits * share;
        stream->total += (block.own * share + latency) * visits;
        stream->first += block.own + latency;
        stream->by_level[ring.level] += block.own + latency;
        stream->latencies[ring.level] += latency;
    }
    *memory = fmax(fmax(busy[TW_DRAM], busy[TW_SHARED]), busy[TW_SCRATCHPAD]);
}

/* Loads are in order, so a block that is held across a loop is asked for only `lead` ahead. */
static double reload_stalls(const tw_loops *loops, const stream_time *loads, double lead) {
    double stalls = 0, burst = loads->by_level[loops->loop_count];
    for (int level = loops->loop_count - 1; level > 0; level--) {
        double before = fmax(burst - lead, 0);
        burst += loads->by_level[level];
        stalls += (fmax(burst - lead, 0) - before) * (double)(loops->visits[level] - 1);
    }
    return stalls;
}

/* While a tile is stored, loads get half of the memory. */
static double store_stalls(const tw_loops *loops, const stream_time *loads, double step,
                           double store) {
    double load = loads->by_level[loops->loop_count];
    double moving = load - loads->latencies[loops->loop_count];
    if (moving <= 0 || loops->tile_loops == loops->loop_count)
        return 0;
    double slowed_steps = fmin(store / moving, (double)loops->visits[loops->loop_count] /
                                                   (double)loops->visits[loops->tile_loops]);
    return (double)(loops->visits[loops->tile_loops] - 1) * slowed_steps *
           fmax(load + fmin(moving, store) - fmax(step, load), 0);
}

/* From the first operation's start to the last one's end, if a slot takes `round_trip` from one use
 * to the next. */
static double slot_bound(double uses, double round_trip, int slots, double one_use) {
    return floor((uses - 1) / slots) * round_trip + one_use;
}

tw_estimate tw_estimate_of(const tw_map_work *work, const tw_schedule *schedule,
                           const tw_loops *loops) {
    const plan p = {work->chip, work, schedule, loops};
    tw_estimate estimate = {0};
    bool contracts = work->kind == TW_NEST_CONTRACTION;
    double steps = (double)loops->visits[loops->loop_count];
    double tiles = (double)loops->visits[loops->tile_loops];
    tw_cost matrix = contracts ? matrix_time(&p) : (tw_cost){0}, formula = {0};
    if (work->kind == TW_NEST_FORMULA || tw_accumulator_ring(work, schedule, loops).exists)
        formula = tw_formula_cost(work, schedule);
    estimate.matrix = matrix.busy;
    estimate.vector = contracts ? formula.busy * tiles *
                                      tw_fullness(schedule, loops, tw_work_axes(work, TW_AXIS_KEPT))
                                : formula.busy * steps * tw_fullness(schedule, loops, ~0U);

    if (tw_mesh_of(work->chip))
        return tw_mesh_estimate(work, schedule, loops, estimate.matrix + estimate.vector);

    stream_time loads = {0}, stores = {0};
    add_transfers(&p, &loads, &stores, &estimate.memory);
    estimate.loading = loads.total;
    double compute = contracts ? estimate.matrix : estimate.vector;
    double step = compute / steps, tile = compute / tiles;
    double epilogue = contracts ? estimate.vector / tiles : 0, store = stores.total / tiles;
    double drain = matrix.latency + formula.latency + epilogue;
    double load = loads.by_level[loops->loop_count];
    double stalled = compute + reload_stalls(loops, &loads, step * (schedule->input_slots - 1));
    double streams = fmax(fmax(stalled, loads.total - loads.first + step) +
                              store_stalls(loops, &loads, step, store),
                          tile + (tiles - 1) * fmax(epilogue, store));
    double tile_trip = epilogue > 0
                           ? fmax(tile + matrix.latency, store + formula.latency) + epilogue
                       : store > 0 ? tile + drain + store
                                   : 0;
    double slots = fmax(load > 0 ? slot_bound(steps, load + step, schedule->input_slots, step) : 0,
                        slot_bound(tiles, tile_trip, schedule->output_slots, tile));
    if (schedule->input_slots == 1 && schedule->output_slots == 1)
        slots = fmax(slots, compute + (tiles - 1) * fmax(tile_trip - tile - load, 0) + loads.total -
                                loads.first);
    estimate.wants_slots = slots > streams;
    estimate.ramps = loads.first + store;
    estimate.latency = matrix.latency + formula.latency;
    /* A formula's loads and stores fall into step, and then the memory idles through their latency.
     */
    double latency = fmin(loads.latencies[loops->loop_count], stores.latencies[loops->tile_loops]);
    bool computes_alone = schedule->input_slots == 1 || (!contracts && schedule->output_slots == 1);
    double idle = (contracts ? 2 : tiles + 1) * latency + (computes_alone ? compute : step) + drain;
    estimate.cycles =
        fmax(loads.first + fmax(streams, slots) + drain + store, estimate.memory + idle);
    return estimate;
}
