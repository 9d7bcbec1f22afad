#include "targets/tensix/metalium/pieces.h"

/* The kernel's instructions, at one a cycle; docs/metalium.md says how they were counted. */
enum { FOR_COPY = 330, FOR_PIECE = 340, FOR_ROW = 4, FOR_ELEMENT = 7 };
enum { ROWS, COLUMNS, L1_ALIGNMENT = 16 };

/* How many steps along an axis stay in the face of `element`, and how far apart they lie in it. */
static int64_t reach(const tw_piece_end *end, int axis, int64_t element, int64_t *pitch) {
    int64_t stride = end->strides[axis], columns = end->tiling.columns;
    *pitch = stride;
    if (end->tiling.is_flat || !stride)
        return INT64_MAX;
    element = end->tiling.plane ? element % end->tiling.plane : element;
    bool goes_down = stride % columns == 0;
    int64_t step = goes_down ? stride / columns : stride,
            place = goes_down ? element / columns : element % columns;
    *pitch = goes_down != end->tiling.is_transposed ? step * TW_FACE : step;
    return stride < 0 || (!goes_down && stride > columns)
               ? 1
               : (TW_FACE - 1 - place % TW_FACE) / step + 1;
}

static int64_t count_pieces(const tw_piece_end ends[2], int axis, int64_t first, int64_t end) {
    int64_t count = 0, pitch;
    for (int64_t at = first; at < end; count++) {
        int64_t length = end - at;
        for (const tw_piece_end *each = ends; each < ends + 2; each++)
            length =
                tw_min(length, reach(each, axis, each->offset + at * each->strides[axis], &pitch));
        at += length;
    }
    return count;
}

static int64_t byte_in_face(const tw_piece_end *end) {
    int64_t at = end->offset, columns = end->tiling.columns;
    at = end->tiling.plane ? at % end->tiling.plane : at;
    return tw_dtype_bytes(tw_held_dtype(end->buffer->dtype),
                          end->tiling.is_flat ? at
                                              : at / columns * TW_FACE + at % columns % TW_FACE);
}

double tw_piece_cycles(const tw_chip *chip, const tw_piece_end ends[2], int64_t rows,
                       int64_t columns, bool reads_index) {
    const tw_mesh *mesh = tw_mesh_of(chip);
    int64_t down = count_pieces(ends, ROWS, 0, rows), pieces = 0, runs = 0;
    for (int64_t first = 0; first < columns; first += TW_FACE) {
        int64_t across = count_pieces(ends, COLUMNS, first, tw_min(first + TW_FACE, columns));
        pieces += across == 1 ? down : across * rows;
        runs += across * rows;
    }
    bool reads_dram = ends[0].buffer->memory == TW_DRAM;
    int64_t alignment = reads_dram ? tw_dram_read_alignment(mesh) : L1_ALIGNMENT;
    bool by_noc = ends[0].buffer->dtype == ends[1].buffer->dtype &&
                  (byte_in_face(&ends[0]) - byte_in_face(&ends[1])) % alignment == 0,
         is_dense = columns % TW_FACE == 0;
    for (const tw_piece_end *each = ends; each < ends + 2; each++) {
        int64_t pitches[2];
        for (int axis = ROWS; axis <= COLUMNS; axis++)
            reach(each, axis, each->offset, &pitches[axis]);
        by_noc &=
            (pitches[COLUMNS] == 1 || columns == 1) && (down == rows || pitches[ROWS] % 4 == 0);
        is_dense &= pitches[ROWS] == TW_FACE;
    }
    double call = (double)chip->dma.issue_cycles;
    double trip =
        call + (double)(chip->noc.latency + mesh->hop_cycles * (mesh->width + mesh->height));
    double cycles = FOR_COPY + (double)pieces * FOR_PIECE + (reads_index ? trip : 0);
    if (by_noc)
        return cycles + call * (double)(is_dense ? pieces : runs);
    cycles += (double)runs * FOR_ROW + (double)rows * (double)columns * FOR_ELEMENT;
    if (ends[0].buffer->memory != TW_SCRATCHPAD) /* it awaits each face */
        cycles += (double)tw_min(pieces, 2 * down * tw_ceil_div(columns, TW_FACE)) *
                  (trip + (double)(reads_dram * chip->dram.latency));
    return cycles + (ends[1].buffer->memory != TW_SCRATCHPAD ? call * (double)runs : 0);
}
