/* Index arithmetic on a draft's axes: following an access through views. */
#include "nest/draft.h"

#include "base/integer.h"

#include <stdlib.h>
#include <string.h>

tw_embedding tw_embedding_of(const tw_type *type) {
    tw_embedding whole = {.rank = type->rank};
    memcpy(whole.dims, type->dims, sizeof type->dims);
    tw_row_major_strides(type, whole.strides);
    return whole;
}

int tw_draft_add_axis(tw_draft *draft, tw_axis_role role, int64_t extent) {
    if (draft->rank == TW_MAX_AXES)
        return -1;
    draft->axes[draft->rank] = (tw_axis){.role = role, .extent = extent, .position = -1, .tap = -1};
    return draft->rank++;
}

unsigned tw_draft_axes(const tw_draft *draft, tw_axis_role role) {
    unsigned axes = 0;
    for (int i = 0; i < draft->rank; i++)
        axes |= (unsigned)(draft->axes[i].role == role && draft->axes[i].extent > 1) << i;
    return axes;
}

int64_t tw_axes_volume(const tw_axis *axes, int rank, unsigned which) {
    int64_t volume = 1;
    for (int i = 0; i < rank; i++)
        volume = tw_mul_sat(volume, which >> i & 1 ? axes[i].extent : 1);
    return volume;
}

int64_t tw_draft_volume(const tw_draft *draft, unsigned axes) {
    return tw_axes_volume(draft->axes, draft->rank, axes);
}

static bool is_plain_loop(const tw_axis *axes, int rank, int axis) {
    for (int i = 0; i < rank; i++)
        if (axes[i].role == TW_AXIS_WINDOW && (axes[i].position == axis || axes[i].tap == axis))
            return false;
    return axes[axis].role < TW_AXIS_WINDOW;
}

bool tw_draft_is_plain_loop(const tw_draft *draft, int axis) {
    return is_plain_loop(draft->axes, draft->rank, axis);
}

/* The inner of the two comes second. */
static void split_loop(const tw_loop_space *space, int axis, int64_t inner) {
    tw_axis *axes = space->axes;
    memmove(&axes[axis + 1], &axes[axis], (size_t)((*space->rank)++ - axis) * sizeof *axes);
    axes[axis].extent /= inner;
    axes[axis + 1].extent = inner;
    for (int i = 0; i < *space->rank; i++) {
        axes[i].position += axes[i].position > axis;
        axes[i].tap += axes[i].tap > axis;
    }
    for (int i = 0; i < space->count; i++) {
        tw_access *access = (tw_access *)((char *)space->accesses + (size_t)i * space->spacing);
        int64_t *strides = access->strides;
        memmove(&strides[axis + 1], &strides[axis],
                (size_t)(TW_MAX_AXES - 1 - axis) * sizeof *strides);
        strides[axis] *= inner;
        access->windows += access->windows & ~((2U << axis) - 1);
    }
}

bool tw_cut_loops(const tw_loop_space *space, const tw_access *access, int64_t boundary) {
    for (int axis = 0; axis < *space->rank; axis++) {
        int64_t step = llabs(access->strides[axis]), extent = space->axes[axis].extent;
        if (step >= boundary || step * (extent - 1) < boundary)
            continue;
        if (boundary % step || extent % (boundary / step) || *space->rank == TW_MAX_AXES ||
            !is_plain_loop(space->axes, *space->rank, axis))
            return false;
        split_loop(space, axis, boundary / step);
    }
    return true;
}

/* The dimension along which a row-major stride moves, and by how much. */
static int dimension_of(const tw_embedding *shape, int64_t stride, int64_t *step) {
    int64_t unit = 1;
    for (int dim = shape->rank - 1; dim >= 0; unit *= shape->dims[dim--]) {
        *step = stride / unit;
        if (llabs(*step) < shape->dims[dim])
            return stride % unit == 0 ? dim : -1;
    }
    return -1;
}

static tw_loop_space space_of(tw_draft *draft) {
    return (tw_loop_space){draft->axes, &draft->rank, &draft->terms.items->access,
                           draft->terms.count, sizeof(tw_term)};
}

bool tw_draft_split_axis(tw_draft *draft, int axis, int64_t inner) {
    if (draft->rank == TW_MAX_AXES)
        return false;
    tw_loop_space space = space_of(draft);
    split_loop(&space, axis, inner);
    return true;
}

void tw_draft_drop_axis(tw_draft *draft, int axis) {
    draft->axes[axis] = (tw_axis){.role = TW_AXIS_KEPT, .extent = 1, .position = -1, .tap = -1};
    for (int i = 0; i < draft->terms.count; i++) {
        draft->terms.items[i].access.strides[axis] = 0;
        draft->terms.items[i].access.windows &= ~(1U << axis);
    }
}

bool tw_window_pads(const tw_axis *axes, int axis) {
    const tw_window *window = &axes[axis].window;
    int64_t moved = (axes[axes[axis].position].extent - 1) * window->stride;
    int64_t last = tw_max(moved, 0) + (window->taps - 1) * window->dilation - window->before;
    return tw_min(moved, 0) < window->before || last >= axes[axis].extent;
}

void tw_draft_simplify_window(tw_draft *draft, int axis) {
    tw_axis *facts = &draft->axes[axis];
    const tw_window *window = &facts->window;
    facts->tap = window->taps > 1 ? facts->tap : -1;
    int64_t moved = (draft->axes[facts->position].extent - 1) * window->stride;
    int64_t reach = (window->taps - 1) * window->dilation;
    if (tw_window_pads(draft->axes, axis) ||
        (reach >= llabs(window->stride) && llabs(moved) >= window->dilation))
        return;
    for (int i = 0; i < draft->terms.count; i++) {
        tw_access *access = &draft->terms.items[i].access;
        access->offset -= window->before * access->strides[axis];
        access->strides[facts->position] += moved ? window->stride * access->strides[axis] : 0;
        if (facts->tap >= 0)
            access->strides[facts->tap] += window->dilation * access->strides[axis];
    }
    tw_draft_drop_axis(draft, axis);
}

static bool split_at_dimensions(tw_draft *draft, const tw_access *access,
                                const tw_embedding *shape) {
    tw_loop_space space = space_of(draft);
    int64_t boundary = 1;
    for (int dim = shape->rank - 1; dim > 0; dim--)
        if (!tw_cut_loops(&space, access, boundary *= shape->dims[dim]))
            return false;
    return true;
}

static bool carries(const tw_draft *draft, const tw_location *location, int dim, int64_t size) {
    int64_t low = location->base[dim], high = low;
    for (int axis = 0; axis < draft->rank; axis++) {
        int64_t reach = location->steps[dim][axis] * (draft->axes[axis].extent - 1);
        *(reach < 0 ? &low : &high) += reach;
    }
    return low < 0 || high >= size;
}

bool tw_draft_locate(tw_draft *draft, int term, const tw_embedding *shape, tw_location *location) {
    const tw_access *access = &draft->terms.items[term].access;
    if (!split_at_dimensions(draft, access, shape))
        return false;
    memset(location, 0, sizeof *location);
    for (int axis = 0; axis < draft->rank; axis++) {
        if (access->strides[axis] == 0 || draft->axes[axis].extent == 1)
            continue;
        int64_t step = 0;
        int dim = dimension_of(shape, access->strides[axis], &step);
        if (dim < 0)
            return false;
        location->steps[dim][axis] = step;
    }
    int64_t rest = access->offset;
    for (int dim = shape->rank - 1; dim >= 0; rest /= shape->dims[dim--]) {
        location->base[dim] = rest % shape->dims[dim];
        if (carries(draft, location, dim, shape->dims[dim]))
            return false;
    }
    return true;
}

tw_access tw_access_at(const tw_location *location, const tw_embedding *embedding, tw_id node) {
    tw_access access = {.node = node, .offset = embedding->offset};
    for (int dim = 0; dim < embedding->rank; dim++) {
        access.offset += location->base[dim] * embedding->strides[dim];
        for (int axis = 0; axis < TW_MAX_AXES; axis++)
            access.strides[axis] += location->steps[dim][axis] * embedding->strides[dim];
    }
    return access;
}

/* With fewer dimensions, fewer axes need to split. */
static tw_embedding coalesced(const tw_embedding *embedding) {
    tw_embedding fewer = {.offset = embedding->offset};
    for (int dim = 0; dim < embedding->rank; dim++) {
        int64_t size = embedding->dims[dim], stride = embedding->strides[dim];
        if (size == 1)
            continue;
        if (fewer.rank && fewer.strides[fewer.rank - 1] == size * stride)
            size *= fewer.dims[--fewer.rank];
        fewer.dims[fewer.rank] = size;
        fewer.strides[fewer.rank++] = stride;
    }
    return fewer;
}

bool tw_draft_look_through(tw_draft *draft, int term, const tw_embedding *embedding, tw_id node) {
    tw_embedding fewer = coalesced(embedding);
    tw_access *access = &draft->terms.items[term].access;
    if (fewer.rank == 1) { /* a linear map cannot carry */
        access->node = node;
        access->offset = fewer.offset + access->offset * fewer.strides[0];
        for (int axis = 0; axis < draft->rank; axis++)
            access->strides[axis] *= fewer.strides[0];
        return true;
    }
    tw_location location;
    if (!tw_draft_locate(draft, term, &fewer, &location))
        return false;
    unsigned windows = access->windows;
    *access = tw_access_at(&location, &fewer, node);
    access->windows = windows;
    return true;
}
