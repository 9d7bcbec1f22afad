#include "kernels/walk.h"

#include "base/integer.h"

#include <stdlib.h>

enum { TRANSPOSED_SIDE = 64, WIDEST_VECTOR = 16, FEW_TAPS = 7 };

static bool continues(const tw_walk *walk, const tw_walk_axis *outer, const tw_walk_axis *inner) {
    for (int i = 0; i < walk->operands; i++)
        if (outer->strides[i] != inner->strides[i] * inner->extent)
            return false;
    return true;
}

static void add_axis(tw_walk *walk, int first, int64_t extent, const tw_operand *const *operands,
                     int axis) {
    tw_walk_axis *next = &walk->axes[walk->rank];
    next->extent = extent;
    for (int i = 0; i < walk->operands; i++)
        next->strides[i] = extent > 1 ? operands[i]->strides[axis] : 0;
    if (walk->rank == first || extent == 1 || !continues(walk, next - 1, next)) {
        walk->rank++;
        return;
    }
    next[-1].extent *= extent;
    for (int i = 0; i < walk->operands; i++)
        next[-1].strides[i] = next->strides[i];
}

/* Kept axes follow the last operand's memory. Two axes of extent 1 stand in for missing ones. */
static void add_axes(tw_walk *walk, const tw_box *box, int kept,
                     const tw_operand *const *operands) {
    const int64_t *lead = operands[walk->operands - 1]->strides;
    int order[TW_MAX_AXES], count = 0;
    for (int axis = 0; axis < kept; axis++) {
        if (box->extents[axis] == 1)
            continue;
        int at = count++;
        for (; at > 0 && llabs(lead[order[at - 1]]) < llabs(lead[axis]); at--)
            order[at] = order[at - 1];
        order[at] = axis;
    }
    walk->rank = 0;
    add_axis(walk, 0, 1, operands, 0);
    add_axis(walk, 0, 1, operands, 0);
    for (int i = 0; i < count; i++)
        add_axis(walk, 2, box->extents[order[i]], operands, order[i]);
    walk->kept = walk->rank;
    for (int axis = kept; axis < box->rank; axis++)
        if (box->extents[axis] > 1)
            add_axis(walk, walk->kept, box->extents[axis], operands, axis);
}

static int strided_operands(const tw_walk *walk, int axis) {
    int count = 0;
    for (int i = 0; i < walk->operands; i++)
        count += walk->axes[axis].strides[i] != 0 && walk->axes[axis].strides[i] != 1;
    return count;
}

/* Roughly the cycles per element if blocks' columns run along the axis. */
static double cost_as_inner(const tw_walk *walk, int axis, int steps) {
    double extent = (double)walk->axes[axis].extent, per_row = axis < walk->kept ? 4 : 6;
    double cost = strided_operands(walk, axis) + steps * per_row / extent;
    return cost + 0.5 * (llabs(walk->axes[axis].strides[walk->operands - 1]) > 1);
}

static int choose_inner(const tw_walk *walk, tw_walk_needs needs) {
    if (needs.in_order)
        return walk->rank > walk->kept ? walk->rank - 1 : 0;
    int best = walk->rank - 1;
    for (int axis = best - 1; axis >= 2; axis--)
        if (cost_as_inner(walk, axis, needs.steps) < cost_as_inner(walk, best, needs.steps))
            best = axis;
    return best;
}

/* Whether an operand that is strided along the columns is contiguous along the axis. */
static bool is_transposed(const tw_walk *walk, int axis) {
    for (int i = 0; i < walk->operands; i++)
        if (walk->axes[axis].strides[i] == 1 && llabs(walk->axes[walk->inner].strides[i]) > 1)
            return walk->axes[axis].extent >= 4;
    return false;
}

static int choose_outer(const tw_walk *walk, tw_walk_needs needs) {
    int64_t wanted = tw_max(1, needs.capacity / walk->axes[walk->inner].extent / 2), most = 0;
    int best = walk->inner == 0;
    for (int axis = (needs.in_order ? walk->kept : walk->rank) - 1; axis >= 2; axis--) {
        /* A few taps are better left to a loop of their own, outside a block of kept places. */
        bool is_tap =
            axis >= walk->kept && walk->inner < walk->kept && walk->axes[axis].extent <= FEW_TAPS;
        int64_t rows = is_tap ? 0 : tw_min(walk->axes[axis].extent, wanted);
        if (axis != walk->inner && is_transposed(walk, axis))
            return axis;
        if (axis != walk->inner && rows > most) {
            most = rows;
            best = axis;
        }
    }
    return best;
}

void tw_walk_plan(tw_walk *walk, const tw_box *box, int row_rank, int count,
                  const tw_operand *const *operands, tw_walk_needs needs) {
    walk->operands = count;
    add_axes(walk, box, box->rank - row_rank, operands);
    walk->inner = choose_inner(walk, needs);
    walk->outer = choose_outer(walk, needs);
    int64_t columns = walk->axes[walk->inner].extent, widest = needs.capacity;
    if (is_transposed(walk, walk->outer))
        widest = tw_max(TRANSPOSED_SIDE, widest / walk->axes[walk->outer].extent) & -WIDEST_VECTOR;
    columns = tw_min(columns, widest);
    walk->kept_blocks = walk->row_blocks = walk->elements = 1;
    for (int i = walk->rank - 1; i >= 0; i--) {
        tw_walk_axis *axis = &walk->axes[i];
        axis->block = i == walk->inner ? columns : i == walk->outer ? needs.capacity / columns : 1;
        axis->blocks = axis->block >= axis->extent ? 1 : tw_ceil_div(axis->extent, axis->block);
        axis->place = i < walk->kept ? 0 : walk->elements;
        walk->elements *= axis->extent;
        *(i < walk->kept ? &walk->kept_blocks : &walk->row_blocks) *= axis->blocks;
    }
}

static void shift(const tw_walk *walk, int axis, int64_t distance, tw_walk_block *block) {
    const tw_walk_axis *along = &walk->axes[axis];
    block->indices[axis] += distance;
    block->place += distance * along->place;
    for (int i = 0; i < walk->operands; i++)
        block->offsets[i] += distance * along->strides[i];
}

static void measure(const tw_walk *walk, tw_walk_block *block) {
    const tw_walk_axis *outer = &walk->axes[walk->outer], *inner = &walk->axes[walk->inner];
    block->area.rows = tw_min(outer->block, outer->extent - block->indices[walk->outer]);
    block->area.columns = tw_min(inner->block, inner->extent - block->indices[walk->inner]);
}

void tw_walk_start(const tw_walk *walk, int64_t kept_block, tw_walk_block *block) {
    *block = (tw_walk_block){0};
    for (int i = walk->kept - 1; kept_block; kept_block /= walk->axes[i--].blocks)
        shift(walk, i, kept_block % walk->axes[i].blocks * walk->axes[i].block, block);
    measure(walk, block);
}

void tw_walk_next(const tw_walk *walk, int first, int end, tw_walk_block *block) {
    for (int i = end - 1; i >= first; i--) {
        const tw_walk_axis *axis = &walk->axes[i];
        if (block->indices[i] + axis->block < axis->extent) {
            shift(walk, i, axis->block, block);
            break;
        }
        if (block->indices[i])
            shift(walk, i, -block->indices[i], block);
    }
    measure(walk, block);
}
