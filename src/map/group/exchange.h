/* A collective as stages, each of which sends its pieces round one ring of chips. */
#ifndef TW_MAP_GROUP_EXCHANGE_H
#define TW_MAP_GROUP_EXCHANGE_H

#include "map/mapper.h"

/* The axes of such a work count through one piece. */
enum { TW_PIECE_ROWS, TW_PIECE_COLUMNS };

enum {
    TW_EXCHANGE_DEPTH = 2, /* the blocks that a core has under way */
    TW_WIRE_GRANULE = 32   /* a slot's elements are a multiple, which keeps addresses aligned */
};

/* A format with scales travels as its values. */
static inline tw_dtype tw_wire_dtype(const tw_map_work *work) {
    tw_dtype stored = work->operands->dtype;
    return tw_dtypes[stored].size ? stored : TW_BF16;
}

void tw_add_exchanges(tw_mapper *mapper, tw_id collective, tw_map_works *works);

#endif
