/* Presenting packed elements to kernels, which take only whole bytes. */
#include "tile/execute/machine.h"

#include "base/integer.h"
#include "kernels/copy.h"
#include "tile/packed.h"

#include <stdlib.h>

/* The axes along which the view moves, by falling stride, so that blocks are packed whole. */
static int moving_axes(const tw_view *view, const tw_box *box, int *axes) {
    const int64_t *strides = view->operand.strides;
    int count = 0;
    for (int axis = 0; axis < box->rank; axis++) {
        if (box->extents[axis] == 1 || !strides[axis])
            continue;
        int place = count++;
        for (; place && llabs(strides[axes[place - 1]]) < llabs(strides[axis]); place--)
            axes[place] = axes[place - 1];
        axes[place] = axis;
    }
    return count;
}

/* Where rows are padded to whole blocks, a line of elements goes a row's worth at a time. */
static void transfer_line(const tw_view *view, int64_t first, int64_t stride, int64_t count,
                          uint8_t *values, bool packs) {
    const tw_operand *packed = &view->operand;
    for (int64_t done = 0, part = count; done < count; done += part) {
        int64_t at = first + done * stride, columns = view->columns;
        if (columns) {
            part = stride == 1 ? tw_min(count - done, columns - at % columns) : 1;
            at = at / columns * tw_round_up(columns, TW_PACKED_BLOCK) + at % columns;
        }
        void *next = tw_element_at(values, tw_unpacked_dtype(packed->dtype), done);
        if (packs)
            tw_pack(packed->dtype, packed->data, at, stride, part, next);
        else
            tw_unpack(packed->dtype, packed->data, at, stride, part, next);
    }
}

/* Moves the elements between the view and dense values, and returns the values' end. */
static uint8_t *transfer(const tw_view *view, const tw_box *box, const int *axes, int count,
                         int64_t first, uint8_t *values, bool packs) {
    const tw_operand *packed = &view->operand;
    int64_t extent = count ? box->extents[*axes] : 1, stride = count ? packed->strides[*axes] : 0;
    if (count > 1) {
        for (int64_t i = 0; i < extent; i++)
            values = transfer(view, box, axes + 1, count - 1, first + i * stride, values, packs);
        return values;
    }
    transfer_line(view, first, stride, extent, values, packs);
    return tw_element_at(values, tw_unpacked_dtype(packed->dtype), extent);
}

tw_operand tw_view_open(const tw_view *view, const tw_box *box, void *staging, bool reads) {
    const tw_operand *packed = &view->operand;
    if (!tw_is_packed(packed->dtype))
        return tw_operand_at(packed, view->offset);
    tw_operand dense = {staging, tw_unpacked_dtype(packed->dtype), {0}};
    int axes[TW_MAX_AXES], count = moving_axes(view, box, axes);
    int64_t elements = 1, below = 0, above = 0;
    for (int i = count - 1; i >= 0; i--) {
        int64_t reach = (box->extents[axes[i]] - 1) * packed->strides[axes[i]];
        below -= tw_min(reach, 0);
        above += tw_max(reach, 0);
        dense.strides[axes[i]] = elements;
        elements = tw_mul_sat(elements, box->extents[axes[i]]);
    }
    if (elements > below + above + 1) { /* overlapping windows, which are only ever read */
        transfer_line(view, view->offset - below, 1, below + above + 1, staging, false);
        tw_operand windows = *packed;
        windows.dtype = dense.dtype;
        windows.data = tw_element_at(staging, dense.dtype, below);
        return windows;
    }
    if (reads)
        transfer(view, box, axes, count, view->offset, staging, false);
    return dense;
}

void tw_view_close(const tw_view *view, const tw_box *box, const tw_operand *opened) {
    if (!tw_is_packed(view->operand.dtype))
        return;
    int axes[TW_MAX_AXES], count = moving_axes(view, box, axes);
    transfer(view, box, axes, count, view->offset, opened->data, true);
}

void tw_view_copy(tw_machine *machine, const tw_box *box, const tw_view *to, const tw_view *from) {
    if (box->rank && !box->extents[0])
        return;
    tw_operand source = tw_view_open(from, box, machine->staging[0], true);
    tw_operand target = tw_view_open(to, box, machine->staging[1], false);
    if (target.data != source.data) /* a core may be among the receivers of its own block */
        tw_copy(machine->cpu, box, &target, &source);
    tw_view_close(to, box, &target);
}
