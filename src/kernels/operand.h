/* What every kernel takes: a box of indices, operands strided over it, and threads. */
#ifndef TW_KERNELS_OPERAND_H
#define TW_KERNELS_OPERAND_H

#include "base/pool.h"
#include "tensor/dtype.h"

#define TW_MAX_AXES 16

/* Any extent may be 0 or 1. */
typedef struct {
    int rank;
    int64_t extents[TW_MAX_AXES];
} tw_box;

/* The product of the extents of the axes [first, end). */
static inline int64_t tw_box_volume(const tw_box *box, int first, int end) {
    uint64_t volume = 1;
    for (int i = first; i < end; i++)
        volume *= (uint64_t)box->extents[i];
    return (int64_t)volume;
}

/* The element at an index is data[sum of index * stride]. A stride counts elements and may be zero
 * or negative. `data` may be unaligned. No kernel takes a packed format. */
typedef struct {
    void *data;
    tw_dtype dtype;
    int64_t strides[TW_MAX_AXES];
} tw_operand;

static inline void *tw_element_at(const void *data, tw_dtype dtype, int64_t offset) {
    return (char *)data + offset * tw_dtypes[dtype].size;
}

/* The same strides from `offset` elements further on. */
static inline tw_operand tw_operand_at(const tw_operand *operand, int64_t offset) {
    tw_operand moved = *operand;
    moved.data = tw_element_at(operand->data, operand->dtype, offset);
    return moved;
}

/* Threads, the SIMD level and scratch memory, so that kernels never allocate. Results do not depend
 * on the number of threads. */
typedef struct tw_cpu tw_cpu;

/* `pool` may be NULL. Takes the best SIMD level, or the one that TILEWRIGHT_SIMD names if the
 * processor has it. */
tw_cpu *tw_cpu_create(tw_arena *arena, tw_pool *pool);

#endif
