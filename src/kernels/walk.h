/* Walking a box in two-dimensional blocks, for copies and formulas. */
#ifndef TW_KERNELS_WALK_H
#define TW_KERNELS_WALK_H

#include "kernels/formula.h"
#include "kernels/simd.h"

#define TW_MAX_WALKED (2 * TW_MAX_OPERANDS)

typedef struct {
    int64_t extent;
    int64_t block, blocks; /* a block spans `block` indices; only two axes have more than 1 */
    int64_t place;         /* the stride of the position within a row; 0 for a kept axis */
    int64_t strides[TW_MAX_WALKED];
} tw_walk_axis;

/* Kept axes come first. Axes that every operand runs through as one are merged. */
typedef struct {
    int operands, rank, kept;
    int outer, inner; /* the axes of a block's rows and columns */
    int64_t kept_blocks, row_blocks, elements;
    tw_walk_axis axes[TW_MAX_AXES + 2];
} tw_walk;

typedef struct {
    int64_t capacity; /* the most elements in a block */
    int steps;        /* how many passes are made over each block */
    bool in_order;    /* each row's elements must come in order, along a block's columns */
} tw_walk_needs;

/* The box must not be empty. Blocks depend on the strides, never on the threads. */
void tw_walk_plan(tw_walk *walk, const tw_box *box, int row_rank, int count,
                  const tw_operand *const *operands, tw_walk_needs needs);

typedef struct {
    tw_plane_size area;
    int64_t place; /* of its first element, within the row */
    int64_t offsets[TW_MAX_WALKED];
    int64_t indices[TW_MAX_AXES + 2];
} tw_walk_block;

/* The first block of the rows that make up `kept_block`. */
void tw_walk_start(const tw_walk *walk, int64_t kept_block, tw_walk_block *block);

/* Moves on along the axes [first, end), and from their last block back to their first. */
void tw_walk_next(const tw_walk *walk, int first, int end, tw_walk_block *block);

static inline tw_plane tw_walk_plane(const tw_walk *walk, const tw_walk_block *block, int index,
                                     const tw_operand *operand) {
    return (tw_plane){tw_element_at(operand->data, operand->dtype, block->offsets[index]),
                      operand->dtype, walk->axes[walk->outer].strides[index],
                      walk->axes[walk->inner].strides[index]};
}

#endif
