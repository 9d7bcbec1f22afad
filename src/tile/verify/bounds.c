/* An operation's regions agree in shape and keep within their buffers. */
#include "tile/verify/explorer.h"

bool tw_evaluate_use(tw_explorer *e, tw_use use, tw_extent_of_use *found) {
    const tw_region *region = use.region;
    found->use = use;
    found->is_empty = found->is_indexed = false;
    for (int axis = 0; axis < region->rank; axis++) {
        bool is_positive;
        if (!tw_cell_evaluate(e->cell, region->spans[axis].extent, &found->extents[axis]) ||
            !tw_cell_is_positive(e->cell, &found->extents[axis], &is_positive))
            return false;
        found->is_empty |= !is_positive;
    }
    return found->is_empty || tw_cell_evaluate(e->cell, region->offset, &found->offset);
}

/* If the value leaves the range anywhere, shrinks the cell to the worst place and gives it. */
static bool leaves(tw_explorer *e, const tw_linear *value, int64_t least, int64_t most,
                   int64_t *worst) {
    tw_range range = tw_linear_range(e->cell, value);
    if (range.low >= least && range.high <= most)
        return false;
    *worst = range.high > most ? range.high : range.low;
    tw_cell_pick(e->cell, value, range.high > most);
    return true;
}

static const char *name_of(const tw_explorer *e, const tw_extent_of_use *found) {
    return tw_buffer_at(e->v, found->use.region->buffer)->name;
}

static bool same_extent(tw_explorer *e, const tw_extent_of_use *a, int a_axis,
                        const tw_extent_of_use *b, int b_axis) {
    if (tw_linear_equal(e->cell, &a->extents[a_axis], &b->extents[b_axis]))
        return true;
    tw_linear excess = a->extents[a_axis];
    int64_t worst = 0;
    tw_linear_add(e->cell, &excess, &b->extents[b_axis], -1);
    leaves(e, &excess, 0, 0, &worst);
    return TW_CELL_FAULT(e, "the extents of '%s' and '%s' along axis %d differ by %" PRId64,
                         name_of(e, a), name_of(e, b), b_axis, tw_max(worst, -worst));
}

/* Along the axes of `a`. */
static bool same_shape(tw_explorer *e, const tw_extent_of_use *a, const tw_extent_of_use *b) {
    for (int axis = 0; axis < a->use.region->rank && !(a->is_empty && b->is_empty); axis++)
        if (!same_extent(e, a, axis, b, axis))
            return false;
    return true;
}

static bool fits_padded(tw_explorer *e, const tw_extent_of_use *to, const tw_extent_of_use *from) {
    for (int axis = 0; !from->is_empty && axis < to->use.region->rank; axis++) {
        tw_linear before, overrun;
        int64_t worst;
        if (!tw_cell_evaluate(e->cell, e->statement->copy->before[axis], &before))
            return false;
        if (leaves(e, &before, 0, INT64_MAX, &worst))
            return TW_CELL_FAULT(e, "the padding before axis %d is %" PRId64, axis, worst);
        overrun = before;
        tw_linear_add(e->cell, &overrun, &from->extents[axis], 1);
        tw_linear_add(e->cell, &overrun, &to->extents[axis], -1);
        if (leaves(e, &overrun, -INT64_MAX, 0, &worst))
            return TW_CELL_FAULT(
                e, "the padded source overruns the target by %" PRId64 " along axis %d", worst,
                axis);
    }
    return true;
}

static bool check_receivers(tw_explorer *e, const tw_core_range *range, bool *is_empty) {
    const tw_expr corners[] = {range->x0, range->y0, range->x1, range->y1};
    for (int i = 0; i < 4; i++)
        if (!tw_cell_evaluate(e->cell, corners[i], &e->receivers[i]))
            return false;
    bool has_none = false;
    for (int i = 0; i < 2 && !has_none; i++) {
        tw_linear backwards = e->receivers[i];
        tw_linear_add(e->cell, &backwards, &e->receivers[i + 2], -1);
        if (!tw_cell_is_positive(e->cell, &backwards, &has_none))
            return false;
    }
    *is_empty |= has_none;
    const int sides[] = {e->v->stage->grid_x, e->v->stage->grid_y};
    int64_t worst;
    for (int i = 0; i < 4 && !has_none; i++)
        if (leaves(e, &e->receivers[i], 0, sides[i % 2] - 1, &worst))
            return TW_CELL_FAULT(e, "a receiver has %c = %" PRId64 ", outside the grid of %d by %d",
                                 "xy"[i % 2], worst, sides[0], sides[1]);
    return true;
}

static bool check_copy_shape(tw_explorer *e) {
    const tw_copy_op *op = e->statement->copy;
    tw_extent_of_use *to = e->uses[e->use_count - 1], *from = e->uses[e->use_count - 2];
    if (!(op->before ? fits_padded(e, to, from) : same_shape(e, to, from)) ||
        (op->receivers && !check_receivers(e, op->receivers, &to->is_empty)))
        return false;
    from->is_empty |= to->is_empty;
    if (!op->indices)
        return true;
    (op->indexed.scatters ? to : from)->is_indexed = true;
    e->uses[0]->is_empty |= from->is_empty;
    if (!from->is_empty && !same_extent(e, e->uses[0], 0, from, op->indexed.axis))
        return false;
    /* With this limit every index is refused at run time, before that side is accessed. */
    (op->indexed.scatters ? to : from)->is_empty |= op->indexed.limit < 1;
    return true;
}

static bool check_within_buffer(tw_explorer *e, const tw_extent_of_use *found) {
    const tw_region *region = found->use.region;
    const tw_buffer *buffer = tw_buffer_at(e->v, region->buffer);
    tw_linear ends[2], steps; /* the lowest element and the highest */
    for (int i = 0; i < 2; i++) {
        tw_linear_set(e->cell, &ends[i], 0);
        tw_linear_add(e->cell, &ends[i], &found->offset, 1);
    }
    int64_t volume = 1;
    for (int axis = 0; axis < region->rank; axis++) {
        int64_t stride = region->spans[axis].stride;
        volume = tw_mul_sat(volume, tw_linear_range(e->cell, &found->extents[axis]).high);
        tw_linear_set(e->cell, &steps, -1);
        tw_linear_add(e->cell, &steps, &found->extents[axis], 1);
        tw_linear_add(e->cell, &ends[stride > 0], &steps, stride);
    }
    if (found->is_indexed) {
        int64_t stride = e->statement->copy->indexed.stride;
        tw_linear_set(e->cell, &steps, e->statement->copy->indexed.limit - 1);
        tw_linear_add(e->cell, &ends[stride > 0], &steps, stride);
    }
    int64_t worst;
    if (leaves(e, &ends[1], 0, buffer->elements - 1, &worst) ||
        leaves(e, &ends[0], 0, buffer->elements - 1, &worst))
        return TW_CELL_FAULT(e, "%s element %" PRId64 " of '%s', which has only %" PRId64 "%s",
                             found->use.writes ? "writes" : "reads", worst, buffer->name,
                             buffer->elements, buffer->role == TW_BUFFER_RING ? " in a slot" : "");
    return volume < INT64_MAX / 16 ||
           TW_CELL_FAULT(e, "a region of '%s' has 2^59 positions or more", buffer->name);
}

static bool check_signal(tw_explorer *e) {
    tw_linear amount;
    int64_t worst;
    bool is_empty = false;
    if (!tw_cell_evaluate(e->cell, e->statement->sync.amount, &amount))
        return false;
    if (leaves(e, &amount, 0, INT64_MAX, &worst))
        return TW_CELL_FAULT(e, "adds %" PRId64 ", but a counter can only rise", worst);
    return !e->statement->sync.receivers ||
           check_receivers(e, e->statement->sync.receivers, &is_empty);
}

bool tw_check_bounds(tw_explorer *e) {
    tw_use uses[TW_MAX_USES];
    e->use_count = tw_uses(e->statement, uses);
    if (e->statement->kind == TW_DO_SIGNAL)
        return check_signal(e);
    for (int i = 0; i < e->use_count; i++) {
        if (!e->uses[i])
            e->uses[i] = TW_NEW(e->v->arena, tw_extent_of_use, 1);
        if (!tw_evaluate_use(e, uses[i], e->uses[i]) ||
            (e->statement->kind != TW_DO_COPY && !same_shape(e, e->uses[i], e->uses[0])))
            return false;
    }
    if (e->statement->kind == TW_DO_COPY && !check_copy_shape(e))
        return false;
    for (int i = 0; i < e->use_count; i++)
        if (!e->uses[i]->is_empty && !check_within_buffer(e, e->uses[i]))
            return false;
    return true;
}
