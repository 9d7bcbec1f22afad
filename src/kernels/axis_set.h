/* Some of a box's axes, counted through row-major as if they were one. */
#ifndef TW_KERNELS_AXIS_SET_H
#define TW_KERNELS_AXIS_SET_H

#include "kernels/operand.h"

typedef struct {
    int rank;
    int axes[TW_MAX_AXES];
    int64_t extents[TW_MAX_AXES];
    int64_t count;
} tw_axis_set;

typedef struct {
    int64_t first, count;
} tw_subrange;

/* Part `index` of [0, count) cut evenly into `parts`, at multiples of `unit`. */
tw_subrange tw_even_part(int64_t count, int64_t unit, int64_t parts, int64_t index);

static inline void tw_axis_set_clear(tw_axis_set *group) {
    group->rank = 0;
    group->count = 1;
}

/* Axes of extent 1 are left out. */
void tw_axis_set_add(tw_axis_set *group, const tw_box *box, int axis);
/* Orders the axes by falling stride. */
void tw_axis_set_sort(tw_axis_set *group, const tw_operand *operand);

int64_t tw_axis_set_offset(const tw_axis_set *group, const tw_operand *operand, int64_t index);

void tw_axis_set_offsets(const tw_axis_set *group, const tw_operand *operand, tw_subrange span,
                         int64_t *offsets);

/* The operand moves by `step` within each run of `length` indices. */
typedef struct {
    int64_t length, step;
} tw_run;

tw_run tw_axis_set_run(const tw_axis_set *group, const tw_operand *operand);

/* Sets the group's extents in `box` to the largest box that begins the span, and gives its volume.
 */
int64_t tw_axis_set_box(const tw_axis_set *group, tw_subrange span, tw_box *box);

#endif
