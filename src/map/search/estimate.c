/* A closed-form guess at a schedule's time, from the simulator's own costs. It is never reported.
 */
#include "map/search/schedule.h"

#include "base/integer.h"
#include "chip/mesh.h"
#include "map/pins/mapping.h"
#include "map/search/panel.h"
#include "map/search/split.h"
#include "sim/array_cost.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A core's share of something narrower than this would make short rows in DRAM. */
enum { STREAMED_GRANULE = 8, RUN_GRANULE = 32 };

/* Of a product's first factor, the outer one first; NULL past the last. */
static const tw_axis *tapped_window(const tw_map_work *work, int which) {
    for (int dim = work->loop_rank; dim < work->rank; dim++)
        if (work->operands->access.windows >> dim & 1 && work->axes[dim].tap >= 0 && !which--)
            return &work->axes[dim];
    return NULL;
}

/* Of an array that slides windows; 0 unless the axis has cells that a plain product's would not. */
static int64_t sliding_granule(const tw_map_work *work, int axis, tw_side side) {
    const tw_axis *windows[] = {tapped_window(work, 0), tapped_window(work, 1)};
    int64_t taps[2], granule = 0;
    for (int i = 0; i < 2; i++)
        taps[i] = windows[i] ? work->axes[windows[i]->tap].extent : 1;
    for (int i = 0; i < 2; i++)
        if (windows[i] ? windows[i]->position == axis : side == TW_SIDE_M)
            granule =
                tw_max(granule, tw_array_granule(work->chip, TW_ALONG_OY + i, taps[0], taps[1]));
    return side == TW_SIDE_K ? tw_array_granule(work->chip, TW_ALONG_K, taps[0], taps[1]) : granule;
}

int64_t tw_granule(const tw_map_work *work, int axis) {
    static const tw_array_axis of_side[] = {TW_ALONG_M, TW_ALONG_N, TW_ALONG_K};
    const tw_chip *chip = work->chip;
    if (work->tiled >> axis & 1)
        return TW_TILE;
    if (work->batches >> axis & 1)
        return tw_max(tw_array_granule(chip, TW_ALONG_BATCH, 1, 1), 1);
    tw_side side = TW_SIDE_M;
    while (side < TW_SIDE_COUNT && (!work->sides[side].count || work->sides[side].axes[0] != axis))
        side++;
    if (work->kind != TW_NEST_CONTRACTION)
        return side == TW_SIDE_N ? RUN_GRANULE : 1;
    int64_t granule = tw_slides_windows(chip) ? sliding_granule(work, axis, side) : 0;
    if (granule || side == TW_SIDE_COUNT)
        return tw_max(granule, 1);
    if (tw_mesh_of(chip))
        return TW_TILE;
    granule = tw_array_granule(chip, of_side[side], 1, 1);
    return granule ? granule : STREAMED_GRANULE;
}

bool tw_has_depth(const tw_map_work *work) {
    const tw_axis *window;
    for (int i = 0;
         !work->joins_taps && work->chip->matrix.along_rows && (window = tapped_window(work, i));
         i++)
        if (window->tap == work->sides[TW_SIDE_K].axes[0])
            return false;
    return work->sides[TW_SIDE_K].count > 0;
}

static void add_windows(const tw_map_work *work, const tw_schedule *schedule,
                        tw_matmul_shape *shape) {
    const tw_axis *axis;
    for (int i = 0; (axis = tapped_window(work, i)); i++)
        if (!(work->batches >> axis->position & 1))
            tw_add_window(shape, schedule->block[axis->position], schedule->block[axis->tap],
                          (double)llabs(axis->window.stride) / (double)axis->window.dilation);
}

tw_matmul_shape tw_block_shape(const tw_map_work *work, const tw_schedule *schedule) {
    tw_matmul_shape shape = {1, 1, 1, 1, 1, work->precision, .is_whole_sum = true};
    if (work->kind == TW_NEST_CONTRACTION) {
        shape.a = work->operands[0].dtype;
        shape.b = work->operands[1].dtype;
    }
    for (tw_side side = TW_SIDE_M; side < TW_SIDE_COUNT; side++)
        for (int i = 0; i < work->sides[side].count; i++) {
            int axis = work->sides[side].axes[i];
            int64_t *size =
                side == TW_SIDE_K
                    ? (work->joins_taps || (!i && tw_has_depth(work)) ? &shape.k : &shape.taps)
                : work->batches >> axis & 1 ? &shape.batch
                : side == TW_SIDE_N         ? &shape.n
                                            : &shape.m;
            *size = tw_mul_sat(*size, schedule->block[axis]);
            shape.is_whole_sum &=
                side != TW_SIDE_K || schedule->block[axis] == schedule->span[axis];
        }
    memcpy(shape.memories, work->buffers, sizeof shape.memories);
    if (work->kind == TW_NEST_CONTRACTION && tw_slides_windows(work->chip))
        add_windows(work, schedule, &shape);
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
    double *in_core; /* by memory: the bytes that a core's units and engines move in all */
} plan;

/* All of a core's products. A last, smaller block costs its share of whole granules. */
static tw_cost matrix_time(const plan *p, tw_cost *of_block) {
    if (of_block->busy == 0) {
        tw_matmul_shape shape = tw_block_shape(p->work, p->schedule);
        *of_block = tw_matmul_cost(p->chip, &shape);
    }
    tw_cost cost = *of_block;
    double once = cost.busy;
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
    for (tw_array_operand operand = 0; operand < TW_OPERAND_OTHER && once > 0; operand++)
        p->in_core[p->work->buffers[operand]] +=
            (cost.traffic[operand][0] + cost.traffic[operand][1]) * cost.busy / once;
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
    double relaying, bytes;      /* likewise for the way from one reader to the others */
} transfer;

/* The readers take equal trips, and each block waits for a signal there and a signal back. */
static transfer shared_time(const plan *p, const tw_work_operand *operand,
                            const tw_memory_access *access, int64_t readers) {
    const tw_chip *chip = p->chip;
    unsigned shared = tw_reader_axes(p->work, operand->use);
    double blocks = 1; /* that are read at once */
    for (int axis = 0; axis < p->work->loop_rank; axis++) {
        double parts = (double)p->work->axes[axis].extent / (double)p->schedule->span[axis];
        blocks *= shared >> axis & 1 ? 1 : operand->loops >> axis & 1 ? parts : ceil(parts);
    }
    bool by_network = chip->dma.shared_reads == TW_READS_BY_MULTICAST;
    transfer time = {.bytes = (double)access->bytes};
    time.memory = (double)access->cost * blocks / tw_bytes_per_cycle(chip, operand->memory);
    if (operand->memory == TW_DRAM)
        time.memory /= tw_dram_reach(chip, p->loops->cores / readers);
    time.relaying =
        time.bytes * blocks * chip->clock *
        (by_network ? 1 / chip->noc.bandwidth : (double)(readers + 1) / chip->shared.bandwidth);
    time.own =
        fmax(fmax(time.memory, time.relaying),
             fmax(time.bytes * chip->clock / chip->dma.bandwidth, (double)chip->dma.issue_cycles));
    time.latency = (double)(chip->memories[operand->memory].latency + 2 * chip->noc.latency +
                            (by_network ? chip->noc.latency : chip->shared.latency));
    return time;
}

static transfer transfer_time(const plan *p, const tw_work_operand *operand) {
    const tw_chip *chip = p->chip;
    tw_access_axis axes[TW_MAX_AXES];
    tw_block_axes(p->work, p->schedule, operand, axes);
    tw_memory_access access =
        tw_access_of(chip, operand->memory, operand->dtype, axes, operand->dim_count);
    int64_t readers = tw_multicast_size(p->work, p->schedule, operand);
    if (readers > 1)
        return shared_time(p, operand, &access, readers);
    double busy = (double)access.cost / tw_bytes_per_cycle(chip, operand->memory);
    if (operand->memory == TW_DRAM)
        busy /= tw_dram_reach(chip, p->loops->cores);
    transfer time = {fmax(busy, (double)chip->dma.issue_cycles), .bytes = (double)access.bytes};
    if (operand->memory != TW_SCRATCHPAD) {
        time.memory = busy * sharers(p, operand);
        time.own = fmax(fmax(time.own, time.memory),
                        (double)access.bytes * chip->clock / chip->dma.bandwidth);
        time.latency = (double)chip->memories[operand->memory].latency;
    } else if (operand->replicated && operand->use == TW_USE_OUTPUT) {
        time.memory =
            (double)access.bytes * chip->clock / chip->noc.bandwidth * sharers(p, operand);
        time.own = fmax(time.own, time.memory);
        time.latency = (double)chip->noc.latency;
    }
    return time;
}

/* The mean of a block's readings, of which the first goes from DRAM to the shared memory. */
static transfer through_panel(const plan *p, const tw_work_operand *operand, transfer direct,
                              double readings) {
    const tw_chip *chip = p->chip;
    double all = direct.bytes * sharers(p, operand) / tw_bytes_per_cycle(chip, TW_SHARED);
    double own = fmax(fmax(all, direct.bytes * chip->clock / chip->dma.bandwidth),
                      (double)chip->dma.issue_cycles);
    return (transfer){own + fmax(direct.own, all) / readings, direct.memory / readings,
                      (double)chip->shared.latency * (1 + 1 / readings) + direct.latency / readings,
                      all * (1 + 1 / readings), direct.bytes};
}

typedef struct {
    double total, first; /* of the stream: in all, and for one block of each operand */
    double by_level[TW_MOST_LOOPS + 1], latencies[TW_MOST_LOOPS + 1];
} stream_time;

/* The operands of one level share a fence, and so the longest of their latencies. */
static void add_transfers(const plan *p, stream_time *loads, stream_time *stores, double *memory) {
    double busy[TW_MEMORY_COUNT] = {0}; /* the scratchpad's stands for the network's */
    tw_memory relay =
        p->chip->dma.shared_reads == TW_READS_BY_MULTICAST ? TW_SCRATCHPAD : TW_SHARED;
    tw_panel panels[TW_USE_B + 1];
    tw_find_panels(p->work, p->schedule, p->loops, panels);
    for (int i = 0; i < p->work->operand_count; i++) {
        const tw_work_operand *operand = &p->work->operands[i];
        if (operand->chained || (tw_is_in_place(operand) && p->work->kind != TW_NEST_INDEXED))
            continue;
        tw_ring ring = tw_operand_ring(p->work, p->schedule, p->loops, operand);
        bool indexed = p->work->kind == TW_NEST_INDEXED && operand->use == TW_USE_OUTPUT;
        if (!ring.exists && !indexed)
            continue;
        stream_time *stream = operand->use > TW_USE_INPUT ? stores : loads;
        transfer block = transfer_time(p, operand);
        bool has_panel = operand->use <= TW_USE_B && panels[operand->use].blocks;
        if (has_panel)
            block = through_panel(p, operand, block, (double)panels[operand->use].readings);
        double visits = (double)p->loops->visits[ring.level],
               share = tw_fullness(p->schedule, p->loops, operand->loops);
        double latency = fmax(block.latency - stream->latencies[ring.level], 0);
        busy[operand->memory] += block.memory * visits * share;
        busy[has_panel ? TW_SHARED : relay] += block.relaying * visits * share;
        p->in_core[tw_ring_memory(&ring)] += block.bytes * visits * share;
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

/* A core's work, as steps of the innermost loop and as tiles of the result. */
typedef struct {
    double steps, tiles, compute;
    double step, load;            /* cycles of one step's work, and of its loads */
    double tile, epilogue, store; /* cycles of one tile's parts */
    double matrix_latency, formula_latency;
    double drain; /* from a tile's last product until it can be stored */
    stream_time loads, stores;
} pace;

/* This term and the next two run from the first block's arrival to the last one's product. */
static double slowest_stream(const plan *p, const pace *t) {
    double lead = t->step * (p->schedule->input_slots - 1);
    double computing = t->compute + reload_stalls(p->loops, &t->loads, lead);
    double loading = t->loads.total - t->loads.first + t->step;
    double finishing = t->tile + (t->tiles - 1) * fmax(t->epilogue, t->store);
    return fmax(fmax(computing, loading) + store_stalls(p->loops, &t->loads, t->step, t->store),
                finishing);
}

static double busiest_buffer(const plan *p, const pace *t) {
    double most = 0;
    for (tw_memory memory = TW_SCRATCHPAD; memory < TW_REGISTERS; memory++)
        if (p->in_core[memory] > 0)
            most = fmax(most, p->in_core[memory] / tw_bytes_per_cycle(p->chip, memory) -
                                  t->loads.first - t->store);
    return most;
}

static double slot_waits(const tw_schedule *schedule, const pace *t) {
    double tile_trip = 0;
    if (t->epilogue > 0)
        tile_trip = fmax(t->tile + t->matrix_latency, t->store + t->formula_latency) + t->epilogue;
    else if (t->store > 0)
        tile_trip = t->tile + t->drain + t->store;
    double inputs =
        t->load > 0 ? slot_bound(t->steps, t->load + t->step, schedule->input_slots, t->step) : 0;
    double either = fmax(inputs, slot_bound(t->tiles, tile_trip, schedule->output_slots, t->tile));
    if (schedule->input_slots > 1 || schedule->output_slots > 1)
        return either;
    return fmax(either, t->compute + (t->tiles - 1) * fmax(tile_trip - t->tile - t->load, 0) +
                            t->loads.total - t->loads.first);
}

/* A formula's loads and stores fall into step, and then the memory idles through their latency. */
static double memory_idle(const plan *p, const pace *t) {
    bool contracts = p->work->kind == TW_NEST_CONTRACTION;
    double latency =
        fmin(t->loads.latencies[p->loops->loop_count], t->stores.latencies[p->loops->tile_loops]);
    bool computes_alone =
        p->schedule->input_slots == 1 || (!contracts && p->schedule->output_slots == 1);
    return (contracts ? 2 : t->tiles + 1) * latency + (computes_alone ? t->compute : t->step) +
           t->drain;
}

tw_estimate tw_estimate_of(const tw_map_work *work, const tw_schedule *schedule,
                           const tw_loops *loops) {
    return tw_estimate_with(work, schedule, loops, &(tw_block_costs){0});
}

tw_estimate tw_estimate_with(const tw_map_work *work, const tw_schedule *schedule,
                             const tw_loops *loops, tw_block_costs *costs) {
    double in_core[TW_MEMORY_COUNT] = {0};
    const plan p = {work->chip, work, schedule, loops, in_core};
    tw_estimate estimate = {0};
    bool contracts = work->kind == TW_NEST_CONTRACTION;
    double steps = (double)loops->visits[loops->loop_count];
    double tiles = (double)loops->visits[loops->tile_loops];
    tw_cost matrix = contracts ? matrix_time(&p, &costs->matrix) : (tw_cost){0}, formula = {0};
    if (work->kind == TW_NEST_FORMULA || tw_accumulator_ring(work, schedule, loops).exists) {
        if (costs->formula.busy == 0)
            costs->formula = tw_formula_cost(work, schedule);
        formula = costs->formula;
    }
    estimate.matrix = matrix.busy;
    estimate.vector = contracts ? formula.busy * tiles *
                                      tw_fullness(schedule, loops, tw_work_axes(work, TW_AXIS_KEPT))
                                : formula.busy * steps * tw_fullness(schedule, loops, ~0U);

    if (tw_mesh_of(work->chip))
        return tw_mesh_estimate(work, schedule, loops, estimate.matrix + estimate.vector);

    if (formula.busy > 0)
        in_core[TW_SCRATCHPAD] += formula.buffer_bytes * estimate.vector / formula.busy;
    pace t = {steps, tiles, .compute = contracts ? estimate.matrix : estimate.vector,
              .matrix_latency = matrix.latency, .formula_latency = formula.latency};
    add_transfers(&p, &t.loads, &t.stores, &estimate.memory);
    t.step = t.compute / steps;
    t.tile = t.compute / tiles;
    t.epilogue = contracts ? estimate.vector / tiles : 0;
    t.load = t.loads.by_level[loops->loop_count];
    t.store = t.stores.total / tiles;
    t.drain = matrix.latency + formula.latency + t.epilogue;

    double streams = fmax(slowest_stream(&p, &t), busiest_buffer(&p, &t));
    double slots = slot_waits(schedule, &t);
    estimate.loading = t.loads.total;
    estimate.wants_slots = slots > streams;
    estimate.ramps = t.loads.first + t.store;
    estimate.latency = matrix.latency + formula.latency;
    estimate.cycles = fmax(t.loads.first + fmax(streams, slots) + t.drain + t.store,
                           estimate.memory + memory_idle(&p, &t));
    return estimate;
}
