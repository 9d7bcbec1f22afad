#include "kernels/axis_set.h"

#include "base/integer.h"

#include <stdlib.h>

tw_subrange tw_even_part(int64_t count, int64_t unit, int64_t parts, int64_t index) {
    if (parts == 1)
        return (tw_subrange){0, count};
    int64_t units = tw_ceil_div(count, unit), first = units * index / parts * unit;
    return (tw_subrange){first, tw_min(count, units * (index + 1) / parts * unit) - first};
}

void tw_axis_set_add(tw_axis_set *group, const tw_box *box, int axis) {
    if (box->extents[axis] == 1)
        return;
    group->axes[group->rank] = axis;
    group->extents[group->rank++] = box->extents[axis];
    group->count *= box->extents[axis];
}

void tw_axis_set_sort(tw_axis_set *group, const tw_operand *operand) {
    for (int i = 1; i < group->rank; i++) {
        int axis = group->axes[i], at = i;
        int64_t extent = group->extents[i], stride = llabs(operand->strides[axis]);
        for (; at > 0 && llabs(operand->strides[group->axes[at - 1]]) < stride; at--) {
            group->axes[at] = group->axes[at - 1];
            group->extents[at] = group->extents[at - 1];
        }
        group->axes[at] = axis;
        group->extents[at] = extent;
    }
}

int64_t tw_axis_set_offset(const tw_axis_set *group, const tw_operand *operand, int64_t index) {
    int64_t offset = 0;
    for (int i = group->rank - 1; i > 0 && index; index /= group->extents[i--])
        offset += index % group->extents[i] * operand->strides[group->axes[i]];
    return index ? offset + index * operand->strides[group->axes[0]] : offset;
}

tw_run tw_axis_set_run(const tw_axis_set *group, const tw_operand *operand) {
    tw_run run = {1, group->rank ? operand->strides[group->axes[group->rank - 1]] : 1};
    for (int i = group->rank - 1; i >= 0; i--) {
        if (operand->strides[group->axes[i]] != run.length * run.step)
            break;
        run.length *= group->extents[i];
    }
    return run;
}

void tw_axis_set_offsets(const tw_axis_set *group, const tw_operand *operand, tw_subrange span,
                         int64_t *offsets) {
    tw_run run = tw_axis_set_run(group, operand);
    int64_t length = run.length - span.first % run.length;
    for (int64_t done = 0; done < span.count; length = run.length) {
        int64_t offset = tw_axis_set_offset(group, operand, span.first + done);
        for (int64_t end = tw_min(span.count, done + length); done < end; offset += run.step)
            offsets[done++] = offset;
    }
}

int64_t tw_axis_set_box(const tw_axis_set *group, tw_subrange span, tw_box *box) {
    int64_t volume = 1, index = span.first;
    bool whole = true;
    for (int i = group->rank - 1; i >= 0; index /= group->extents[i--]) {
        int64_t room = group->extents[i] - index % group->extents[i];
        int64_t extent = whole ? tw_min(room, span.count / volume) : 1;
        whole &= extent == group->extents[i];
        box->extents[group->axes[i]] = extent;
        volume *= extent;
    }
    return volume;
}
