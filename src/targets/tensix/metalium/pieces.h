/* The time of a copy that is not of whole tiles, as project/kernels/pieces.hpp makes it. */
#ifndef TW_TARGETS_TENSIX_METALIUM_PIECES_H
#define TW_TARGETS_TENSIX_METALIUM_PIECES_H

#include "targets/tensix/metalium/plan.h"

typedef struct {
    const tw_buffer *buffer;
    tw_tiling tiling;
    int64_t offset, strides[2]; /* along the rows, and the columns */
} tw_piece_end;

/* The cycles for which the movement engine is busy. `ends` are from and to. */
double tw_piece_cycles(const tw_chip *chip, const tw_piece_end ends[2], int64_t rows,
                       int64_t columns, bool reads_index);

#endif
