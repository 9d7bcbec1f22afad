/* A packed buffer is held as the values that its codes stand for. So a copy within one format
 * loses nothing, and all else that is written is then rounded. */
#include "tile/execute/machine.h"

#include "base/integer.h"
#include "kernels/copy.h"

#include <stdlib.h>

/* Rounds the blocks in which elements first, first + stride, ... lie. */
static void round_line(const tw_view *view, int64_t first, int64_t stride, int64_t count) {
    const tw_storage *storage = view->storage;
    if (storage->format == TW_I4) {
        int8_t *values = view->operand.data;
        for (int64_t at = first; count--; at += stride)
            values[at] = (int8_t)(((values[at] & 15) ^ 8) - 8);
        return;
    }
    int64_t block = tw_dtypes[storage->format].block, start = 0, end = 0;
    int64_t elements = storage->slot_bytes / (int64_t)sizeof(float);
    int64_t row = storage->lines.stride == 1 ? storage->lines.length : elements;
    for (int64_t at = first; count--; at += stride) {
        if (at >= start && at < end)
            continue;
        start = at - at % row % block;
        end = tw_min(tw_min(start + block, at - at % row + row), elements);
        tw_round_block(storage->format, (float *)view->operand.data + start, 1, end - start);
    }
}

static void round_lines(const tw_view *view, const tw_box *box, int axis, int along,
                        int64_t first) {
    const int64_t *strides = view->operand.strides;
    if (axis == box->rank) {
        round_line(view, first, along < 0 ? 0 : strides[along],
                   along < 0 ? 1 : box->extents[along]);
        return;
    }
    for (int64_t i = 0; i < (axis == along || !strides[axis] ? 1 : box->extents[axis]); i++)
        round_lines(view, box, axis + 1, along, first + i * strides[axis]);
}

void tw_view_round(const tw_view *view, const tw_box *box) {
    tw_dtype format = view->storage->format;
    if (format != TW_I4 && !tw_dtypes[format].block)
        return;
    const int64_t *strides = view->operand.strides;
    int along = -1;
    for (int axis = 0; axis < box->rank; axis++)
        if (box->extents[axis] > 1 && strides[axis] &&
            (along < 0 || llabs(strides[axis]) < llabs(strides[along])))
            along = axis;
    round_lines(view, box, 0, along, view->offset);
}

void tw_storage_round(const tw_storage *storage, int core) {
    tw_view view = {{storage->bytes + core * storage->core_bytes, storage->dtype, {1}}, 0, storage};
    if (storage->format == TW_I4)
        round_line(&view, 0, 1, storage->slot_bytes);
    else if (tw_dtypes[storage->format].scale)
        tw_round_tensor(storage->format, view.operand.data,
                        storage->slot_bytes / (int64_t)sizeof(float), storage->lines);
}

void tw_view_copy(tw_machine *machine, const tw_box *box, const tw_view *to, const tw_view *from) {
    tw_operand source = tw_view_operand(from), target = tw_view_operand(to);
    if (target.data == source.data) /* a core may be among the receivers of its own block */
        return;
    tw_copy(machine->cpu, box, &target, &source);
    if (to->storage->format != from->storage->format)
        tw_view_round(to, box);
}
