#include "map/search/schedule.h"

#include "base/integer.h"
#include "chip/mesh.h"
#include "map/search/split.h"

#include <stdlib.h>
#include <string.h>

static void push_loop(tw_loops *loops, int axis, int64_t trips) {
    loops->visits[loops->loop_count + 1] = tw_mul_sat(loops->visits[loops->loop_count], trips);
    loops->loops[loops->loop_count++] = axis;
}

static void add_loop(tw_loops *loops, unsigned *placed, int axis) {
    if (*placed >> axis & 1 || loops->trips[axis] == 1)
        return;
    *placed |= 1U << axis;
    push_loop(loops, axis, loops->trips[axis]);
}

static void add_side(const tw_map_work *work, tw_side side, unsigned among, tw_loops *loops,
                     unsigned *placed) {
    for (int i = work->sides[side].count - 1; i >= 0; i--)
        if (among >> work->sides[side].axes[i] & 1)
            add_loop(loops, placed, work->sides[side].axes[i]);
}

tw_loops tw_loops_of(const tw_map_work *work, const tw_schedule *schedule) {
    tw_loops loops = {.cores = 1, .visits = {1}};
    for (int axis = 0; axis < work->loop_rank; axis++) {
        loops.trips[axis] = tw_ceil_div(schedule->span[axis], schedule->block[axis]);
        if (!schedule->shared && schedule->span[axis] < work->axes[axis].extent)
            loops.cores *= tw_ceil_div(work->axes[axis].extent, schedule->span[axis]);
    }
    unsigned placed = 0, outside = tw_work_axes(work, TW_AXIS_KEPT);
    if (schedule->order[TW_SIDE_COUNT - 1] != TW_SIDE_K)
        outside |= tw_work_axes(work, TW_AXIS_SUMMED);
    for (int i = 0; schedule->shared && i < work->shared_count; i++)
        if (schedule->shared->loops >> i & 1)
            push_loop(&loops, work->shared[i], schedule->shared->along[i]);
    loops.cores = schedule->shared ? schedule->shared->cores : loops.cores;
    loops.shared_loops = loops.loop_count;
    add_side(work, TW_SIDE_M, work->batches & outside, &loops, &placed);
    for (int i = 0; i < TW_SIDE_COUNT; i++)
        add_side(work, schedule->order[i], outside, &loops, &placed);
    loops.tile_loops = loops.loop_count;
    for (int axis = 0; axis < work->loop_rank; axis++)
        add_loop(&loops, &placed, axis);
    return loops;
}

/* The axes along which an operand's block is the whole span, whatever the schedule's block. */
static unsigned whole_axes(const tw_map_work *work, const tw_work_operand *operand) {
    bool of_epilogue = work->kind == TW_NEST_CONTRACTION && operand->use > TW_USE_B;
    return of_epilogue ? tw_work_axes(work, TW_AXIS_ROW) : 0;
}

static int64_t dim_size(const tw_map_work *work, const tw_schedule *schedule, unsigned whole,
                        int dim) {
    const tw_axis *axis = &work->axes[dim];
    if (axis->role != TW_AXIS_WINDOW)
        return whole >> dim & 1 ? schedule->span[dim] : schedule->block[dim];
    int64_t taps = axis->tap < 0 ? 1 : schedule->block[axis->tap];
    return (schedule->block[axis->position] - 1) * llabs(axis->window.stride) +
           (taps - 1) * axis->window.dilation + 1;
}

int64_t tw_padded_size(const tw_schedule *schedule, int axis, int64_t size) {
    return schedule->tiled >> axis & 1 ? tw_round_up(size, TW_TILE) : size;
}

static int64_t slot_size(const tw_map_work *work, const tw_schedule *schedule, unsigned whole,
                         int dim) {
    return tw_padded_size(schedule, dim, dim_size(work, schedule, whole, dim));
}

/* One row or column of its tensor, and not a stretch that runs over many rows. */
static bool is_line(const tw_map_work *work, const tw_schedule *schedule,
                    const tw_work_operand *operand) {
    if (operand->dim_count != 1 || !(operand->loops & schedule->tiled))
        return false;
    int dim = operand->dims[0];
    return work->axes[dim].extent <= operand->layout.columns ||
           operand->access.strides[dim] >= operand->layout.columns;
}

/* On a mesh a slot is whole tiles. A lone row or column, such as a bias, fills 1 in 32 of them. */
static int64_t in_whole_tiles(const tw_map_work *work, const tw_schedule *schedule,
                              int64_t elements, bool of_line) {
    if (!tw_mesh_of(work->chip))
        return elements;
    if (of_line && schedule->tiled)
        elements = tw_mul_sat(elements, TW_TILE);
    return tw_round_up(tw_min(elements, INT64_MAX / 2), TW_TILE * TW_TILE);
}

void tw_block_axes(const tw_map_work *work, const tw_schedule *schedule,
                   const tw_work_operand *operand, tw_access_axis *axes) {
    unsigned whole = whole_axes(work, operand);
    for (int i = 0; i < operand->dim_count; i++) {
        int dim = operand->dims[i];
        int64_t stride = operand->access.strides[dim];
        axes[i] =
            (tw_access_axis){tw_min(dim_size(work, schedule, whole, dim), work->axes[dim].extent),
                             stride || work->kind != TW_NEST_INDEXED ? stride : TW_SCATTERED};
    }
}

double tw_fullness(const tw_schedule *schedule, const tw_loops *loops, unsigned axes) {
    double share = 1;
    for (int i = loops->shared_loops; i < loops->loop_count; i++) {
        int axis = loops->loops[i];
        if (axes >> axis & 1)
            share *=
                (double)schedule->span[axis] / (double)(loops->trips[axis] * schedule->block[axis]);
    }
    return share;
}

/* A mesh's movement engines cannot cast. */
static bool array_writes_output(const tw_map_work *work, const tw_schedule *schedule) {
    if (work->kind != TW_NEST_CONTRACTION || !tw_work_only_stores(work) ||
        tw_work_output(work)->chained)
        return false;
    const tw_work_operand *output = tw_work_output(work);
    bool copy_casts = tw_mesh_of(work->chip) ? schedule->packs_into_shard : !tw_is_in_place(output);
    return copy_casts ||
           (output->dtype == work->accumulator && work->buffers[TW_OPERAND_C] == TW_SCRATCHPAD);
}

static bool needs_ring(const tw_map_work *work, const tw_work_operand *operand) {
    if (work->kind == TW_NEST_INDEXED)
        return operand->use == TW_USE_INPUT; /* which the store empties */
    return !tw_is_in_place(operand);
}

tw_ring tw_operand_ring(const tw_map_work *work, const tw_schedule *schedule, const tw_loops *loops,
                        const tw_work_operand *operand) {
    tw_ring ring = {.exists = needs_ring(work, operand), .dtype = operand->dtype, .elements = 1};
    unsigned whole = whole_axes(work, operand), moving = operand->loops & ~whole;
    for (int i = 0; i < operand->dim_count; i++)
        ring.elements =
            tw_mul_sat(ring.elements, slot_size(work, schedule, whole, operand->dims[i]));
    ring.elements = in_whole_tiles(work, schedule, ring.elements, is_line(work, schedule, operand));

    bool waits_for_product =
        work->kind == TW_NEST_CONTRACTION && loops->tile_loops < loops->loop_count;
    bool feeds = operand->use <= TW_USE_B || (operand->use == TW_USE_INPUT && !waits_for_product);
    ring.slots = feeds ? schedule->input_slots : schedule->output_slots;
    if (operand->use == TW_USE_OUTPUT || operand->use == TW_USE_PARTIAL)
        ring.level = loops->tile_loops;
    else
        for (int i = 0; i < loops->loop_count; i++)
            if ((i < loops->shared_loops ? operand->loops : moving) >> loops->loops[i] & 1)
                ring.level = i + 1;
    ring.slots = (int)tw_min(ring.slots, loops->visits[ring.level]);

    /* Sums that are built up in the ring keep their full width until they leave it. */
    if (operand->use == TW_USE_OUTPUT && array_writes_output(work, schedule)) {
        ring.dtype = work->accumulator;
        ring.own_buffer = work->buffers[TW_OPERAND_C];
    } else if (operand->use == TW_USE_OUTPUT && work->kind == TW_NEST_FORMULA &&
               loops->tile_loops < loops->loop_count && tw_dtypes[ring.dtype].is_float) {
        ring.dtype = TW_F32;
    } else if (operand->has_own_buffer) {
        ring.own_buffer = work->buffers[operand->use];
    }
    return ring;
}

tw_ring tw_accumulator_ring(const tw_map_work *work, const tw_schedule *schedule,
                            const tw_loops *loops) {
    tw_ring ring = {.exists =
                        work->kind == TW_NEST_CONTRACTION && !array_writes_output(work, schedule),
                    .level = loops->tile_loops,
                    .slots = (int)tw_min(schedule->output_slots, loops->visits[loops->tile_loops]),
                    .dtype = work->accumulator,
                    .elements = 1,
                    .own_buffer = work->buffers[TW_OPERAND_C]};
    for (int axis = 0; axis < work->loop_rank && work->axes[axis].role != TW_AXIS_SUMMED; axis++)
        ring.elements =
            tw_mul_sat(ring.elements, tw_padded_size(schedule, axis,
                                                     work->axes[axis].role == TW_AXIS_ROW
                                                         ? schedule->span[axis]
                                                         : schedule->block[axis]));
    ring.elements = in_whole_tiles(work, schedule, ring.elements,
                                   work->loop_rank - work->sides[TW_SIDE_K].count == 1);
    return ring;
}

int64_t tw_ring_bytes(const tw_ring *ring) {
    int64_t bytes =
        ring->exists ? tw_mul_sat(tw_dtype_bytes(ring->dtype, ring->elements), ring->slots) : 0;
    return tw_round_up(tw_min(bytes, INT64_MAX / 2), TW_RING_ALIGNMENT);
}

static void add_ring(const tw_ring *ring, int64_t *bytes) {
    bytes[tw_ring_memory(ring)] = tw_add_sat(bytes[tw_ring_memory(ring)], tw_ring_bytes(ring));
}

/* By memory. */
static void add_rings(const tw_map_work *work, const tw_schedule *schedule, const tw_loops *loops,
                      int64_t *bytes) {
    tw_ring accumulator = tw_accumulator_ring(work, schedule, loops);
    add_ring(&accumulator, bytes);
    for (int i = 0; i < work->operand_count; i++) {
        const tw_work_operand *operand = &work->operands[i];
        if (operand->chained || !needs_ring(work, operand))
            continue;
        tw_ring ring = tw_operand_ring(work, schedule, loops, operand);
        add_ring(&ring, bytes);
        if (tw_is_relayed(work, schedule, operand))
            add_ring(&ring, bytes);
    }
}

int64_t tw_schedule_bytes(const tw_map_work *work, const tw_schedule *schedule,
                          const tw_loops *loops) {
    int64_t bytes[TW_MEMORY_COUNT] = {0};
    add_rings(work, schedule, loops, bytes);
    return bytes[TW_SCRATCHPAD];
}

/* The links of a group lie in the scratchpad, so none can be a factor that has its own buffer. */
bool tw_fits_buffers(const tw_map_work *work, const tw_schedule *schedule, const tw_loops *loops) {
    const tw_chip *chip = work->chip;
    if (work->kind != TW_NEST_CONTRACTION || !(chip->weights.size || chip->accumulators.size))
        return true;
    for (const tw_work_operand *factor = work->operands; factor->use <= TW_USE_B; factor++)
        if (factor->chained && factor->has_own_buffer)
            return false;
    int64_t bytes[TW_MEMORY_COUNT] = {0}, parts = schedule->shared ? schedule->shared->products : 1;
    add_rings(work, schedule, loops, bytes);
    return bytes[TW_WEIGHTS] <= chip->weights.size / parts &&
           bytes[TW_ACCUMULATORS] <= chip->accumulators.size / parts;
}

void tw_slot_strides(const tw_map_work *work, const tw_schedule *schedule,
                     const tw_work_operand *operand, int64_t *strides) {
    memset(strides, 0, TW_MAX_AXES * sizeof *strides);
    unsigned whole = whole_axes(work, operand);
    int64_t stride = 1;
    for (int i = operand->dim_count - 1; i >= 0; i--) {
        int dim = operand->dims[i];
        strides[dim] = stride;
        stride *= slot_size(work, schedule, whole, dim);
    }
}

void tw_loop_strides(const tw_map_work *work, const tw_work_operand *operand, int64_t *strides) {
    for (int dim = work->loop_rank; dim < work->rank; dim++) {
        const tw_axis *axis = &work->axes[dim];
        if (!(operand->access.windows >> dim & 1))
            continue;
        strides[axis->position] += strides[dim] * axis->window.stride;
        if (axis->tap >= 0)
            strides[axis->tap] += strides[dim] * axis->window.dilation;
    }
}
