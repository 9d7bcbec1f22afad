#include "compat/tog/box.h"

#include <stdlib.h>

static int widest_first(const void *left, const void *right) {
    const tw_access_axis *a = left, *b = right;
    return (a->stride < b->stride) - (a->stride > b->stride);
}

static void join_axes(tw_tog_box *b) {
    qsort(b->axes, (size_t)b->rank, sizeof *b->axes, widest_first);
    int kept = 0;
    for (int i = 0; i < b->rank; i++) {
        tw_access_axis axis = b->axes[i];
        if (kept && b->axes[kept - 1].stride == axis.extent * axis.stride)
            axis.extent *= b->axes[--kept].extent;
        b->axes[kept++] = axis;
    }
    b->rank = kept;
}

static void count_in_bytes(tw_tog_box *b, tw_dtype packed) {
    b->element_size = 1;
    b->offset = tw_dtype_bytes(packed, b->offset);
    for (tw_access_axis *axis = b->axes; axis < b->axes + b->rank; axis++) {
        int64_t *length = axis->stride == 1 ? &axis->extent : &axis->stride;
        *length = tw_dtype_bytes(packed, *length);
    }
}

/* A tile program does not know its indices, so gathered rows are spread over their whole range. */
bool tw_tog_box_of(const tw_program *program, const tw_copy_op *copy, const tw_region *region,
                   const int64_t *values, tw_tog_box *box) {
    const tw_buffer *buffer = &program->buffers.items[region->buffer];
    if (tw_is_in_core(buffer->memory))
        return false;
    bool is_indexed = copy->indices && region == (copy->indexed.scatters ? &copy->to : &copy->from);
    *box = (tw_tog_box){box->kind, region->buffer, .offset = tw_expr_value(region->offset, values),
                        .element_size = tw_dtypes[buffer->dtype].size};
    for (int i = 0; i < region->rank; i++) {
        tw_access_axis axis = {tw_expr_value(region->spans[i].extent, values),
                               region->spans[i].stride};
        if (axis.extent < 1)
            return false;
        if (is_indexed && i == copy->indexed.axis)
            axis.stride += copy->indexed.stride * tw_max(1, copy->indexed.limit / axis.extent);
        box->offset += tw_min(0, (axis.extent - 1) * axis.stride);
        if (axis.extent > 1 && axis.stride)
            box->axes[box->rank++] = (tw_access_axis){axis.extent, llabs(axis.stride)};
    }
    join_axes(box);
    if (!box->element_size)
        count_in_bytes(box, buffer->dtype);
    return true;
}
