/* Rounding to the formats whose elements share a scale. */
#ifndef TW_TENSOR_BLOCKS_H
#define TW_TENSOR_BLOCKS_H

#include "tensor/dtype.h"

/* The lines of a tensor along which its blocks lie, as the terms of a sum lie in weights. Each line
 * starts a block. Zeros stand for one line of all the elements. */
typedef struct {
    int64_t stride, length;
} tw_block_lines;

/* What each code of NF4 stands for, in rising order. */
extern const float tw_nf4_values[16];

/* Chooses a scale for `count` values that lie `stride` apart, and replaces each by what its code
 * stands for. A NaN stays. */
void tw_round_block(tw_dtype format, float *values, int64_t stride, int64_t count);

void tw_round_tensor(tw_dtype format, float *values, int64_t count, tw_block_lines lines);

#endif
