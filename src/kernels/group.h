/* Some of a box's axes, counted through row-major as if they were one. */
#ifndef TW_KERNELS_GROUP_H
#define TW_KERNELS_GROUP_H

#include "kernels/operand.h"

typedef struct {
    int rank;
    int axes[TW_MAX_AXES];
    int64_t extents[TW_MAX_AXES];
    int64_t count;
} tw_group;

typedef struct {
    int64_t first, count;
} tw_subrange;

/* Part `index` of [0, count) cut evenly into `parts`, at multiples of `unit`. */
tw_subrange tw_even_part(int64_t count, int64_t unit, int64_t parts, int64_t index);

static inline void tw_group_clear(tw_group *group) {
    group->rank = 0;
    group->count = 1;
}

/* Axes of extent 1 are left out. */
void tw_group_add(tw_group *group, const tw_box *box, int axis);
/* Orders the axes by falling stride. */
void tw_group_sort(tw_group *group, const tw_operand *operand);

int64_t tw_group_offset(const tw_group *group, const tw_operand *operand, int64_t index);

void tw_group_offsets(const tw_group *group, const tw_operand *operand, tw_subrange span,
                      int64_t *offsets);

/* The operand moves by `step` within each run of `length` indices. */
typedef struct {
    int64_t length, step;
} tw_run;

tw_run tw_group_run(const tw_group *group, const tw_operand *operand);

/* Sets the group's extents in `box` to the largest box that begins the span, and gives its volume.
 */
int64_t tw_group_box(const tw_group *group, tw_subrange span, tw_box *box);

#endif
