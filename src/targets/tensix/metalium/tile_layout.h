/* The tiles that a retiled operand gets, and how its operation is cut to keep them few. */
#ifndef TW_TARGETS_TENSIX_METALIUM_TILE_LAYOUT_H
#define TW_TARGETS_TENSIX_METALIUM_TILE_LAYOUT_H

#include "targets/tensix/metalium/frame.h"

/* The remedy by which that use is retiled, or 0. */
unsigned tw_remedy_for(const tw_stage_plan *plan, const tw_statement *statement, tw_use use);

/* An operand in tiles of its own. */
typedef struct {
    int64_t strides[TW_MAX_AXES], elements, columns;
    bool is_spread;
    int64_t repeats[2]; /* if so, the strides along which its rows and its columns repeat, or 0 */
} tw_tile_layout;

tw_tile_layout tw_lay_out_tiles(const tw_stage_plan *plan, const tw_tile_frame *frame,
                                const tw_statement *statement, int use, const tw_region *region);

typedef struct {
    int axis;
    int64_t step; /* 0 if there is no cut */
} tw_operation_cut;

/* The first cut that the retiled operands need to fit their slots, as far as it can go. */
tw_operation_cut tw_needed_cut(const tw_stage_plan *plan, const tw_statement *statement,
                               tw_tile_frame frame);

#endif
