/* Which axes of a matmul or a formula lie along the rows and the columns of its tiles. */
#ifndef TW_TARGETS_TENSIX_METALIUM_FRAME_H
#define TW_TARGETS_TENSIX_METALIUM_FRAME_H

#include "targets/tensix/metalium/plan.h"

enum { TW_FRAME_ROWS, TW_FRAME_COLUMNS, TW_FRAME_DEPTH, TW_FRAME_SIDES };

/* Axes that count as one, the innermost first, such as the pixels of an image's short rows. */
typedef struct {
    int count, axes[TW_MAX_AXES];
    int64_t pitches[TW_MAX_AXES]; /* the lines that a step along each passes */
} tw_frame_side;

/* Axes that are on no side become loops, or a formula's segments if it reduces along them. */
typedef struct {
    int rank;
    unsigned reduced;          /* the axes of a formula's row, or those that a matmul sums */
    int64_t most[TW_MAX_AXES]; /* the largest extents, on any core and trip */
    tw_frame_side sides[TW_FRAME_SIDES];
    bool folds; /* a long list, whose one axis is cut into rows of 32 */
} tw_tile_frame;

typedef struct {
    TW_LIST(tw_tile_frame) items;
    tw_table index;
} tw_frames;

/* For the operations of `plan->stage`. Gives their buffers tilings, and asks for the retiling of
 * those that fit none. */
tw_status tw_choose_frames(tw_stage_plan *plan, tw_frames *frames);
tw_tile_frame *tw_frame_of(const tw_frames *frames, const tw_statement *statement);

/* The two sides of an operation's use, along the rows and the columns of its own tiles. */
typedef struct {
    const tw_frame_side *sides[2];
} tw_operand_sides;

tw_operand_sides tw_sides_of(const tw_tile_frame *frame, const tw_statement *statement, int use);

/* Whether the operand must be repeated by a copy; see tw_retiled. */
bool tw_needs_spreading(const tw_stage_plan *plan, const tw_tile_frame *frame,
                        const tw_statement *statement, const tw_region *region);

int64_t tw_side_lines(const tw_tile_frame *frame, const tw_frame_side *side); /* at most */
unsigned tw_side_axis_set(const tw_frame_side *side);

/* A matmul's result has none along the summed axes. */
static inline int64_t tw_stride_along(const tw_region *region, int axis) {
    return axis < region->rank ? region->spans[axis].stride : 0;
}

/* Of its innermost axis. */
static inline int64_t tw_side_stride(const tw_region *region, const tw_frame_side *side) {
    return side->count ? tw_stride_along(region, side->axes[0]) : 0;
}

#endif
