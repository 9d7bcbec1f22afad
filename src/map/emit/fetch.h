/* Adding to an emitted stage the copies that fetch for later ones. */
#ifndef TW_MAP_EMIT_FETCH_H
#define TW_MAP_EMIT_FETCH_H

#include "chip/chip.h"
#include "tile/program.h"

/* Some units of a buffer, which go to the same place in another. */
typedef struct {
    int from, to; /* values in a plan, and buffers here */
    int64_t first, count;
    int holders; /* the first cores, which each get it; 0 unless the chip has several scratchpads */
} tw_fetch_piece;

typedef TW_LIST(tw_fetch_piece) tw_fetch_pieces;

/* A unit is a short run of elements, or on a mesh a row of tiles in every shard. */
int64_t tw_fetch_units(const tw_buffer *to);
int64_t tw_piece_elements(const tw_buffer *to, const tw_fetch_piece *piece);

/* The stage works on its first `cores` cores. Gives false, and spoils the stage, if its grid cannot
 * grow to the cores that the pieces are for. */
bool tw_add_pieces(const tw_program *program, const tw_chip *chip, tw_stage *stage, int64_t cores,
                   const tw_fetch_pieces *pieces);

#endif
