/* The copies that fill and empty a work's rings. */
#include "map/emit/cursor.h"

#include "base/integer.h"

/* A copy between a value and a slot, built a dimension at a time. */
typedef struct {
    int rank;
    tw_region_span home[TW_MAX_AXES + 1], slot[TW_MAX_AXES + 1];
    tw_expr home_offset, slot_offset, before[TW_MAX_AXES + 1];
    int axis_of_dim[TW_MAX_AXES];
    const tw_core_range *receivers; /* of a load */
} copy_shape;

/* What the current block reads along one dimension: where it starts, and how much. */
typedef struct {
    tw_expr first, size;
} stretch;

static stretch stretch_of(const tw_emit_cursor *at, int dim) {
    const tw_axis *axis = &at->work->axes[dim];
    if (axis->role != TW_AXIS_WINDOW)
        return (stretch){at->start[dim], at->extent[dim]};
    const tw_window *window = &axis->window;
    tw_expr first = tw_with_number(at, at->start[axis->position], TW_EXPR_MUL, window->stride);
    tw_expr size = tw_with_number(at, at->extent[axis->position], TW_EXPR_MUL, window->stride);
    int64_t surplus = window->stride - 1, behind = tw_reach_behind(at, dim);
    if (window->stride < 0) {
        size = tw_literal(at, behind);
        surplus = -1;
    }
    if (axis->tap >= 0) {
        first = tw_advance(at, first, at->start[axis->tap], window->dilation);
        size = tw_advance(at, size, at->extent[axis->tap], window->dilation);
        surplus += window->dilation;
    }
    return (stretch){tw_with_number(at, first, TW_EXPR_SUB, window->before + behind),
                     tw_with_number(at, size, TW_EXPR_SUB, surplus)};
}

/* Written with max(0, ...) so that the blocks in the middle visibly have one size. */
static stretch clip(const tw_emit_cursor *at, stretch wanted, int64_t limit, tw_expr *before) {
    tw_expr end = tw_combine(at, wanted.first, TW_EXPR_ADD, wanted.size);
    tw_expr after = tw_with_number(at, tw_with_number(at, end, TW_EXPR_SUB, limit), TW_EXPR_MAX, 0);
    *before = tw_with_number(at, tw_combine(at, tw_literal(at, 0), TW_EXPR_SUB, wanted.first),
                             TW_EXPR_MAX, 0);
    return (stretch){
        tw_with_number(at, wanted.first, TW_EXPR_MAX, 0),
        tw_combine(at, tw_combine(at, wanted.size, TW_EXPR_SUB, *before), TW_EXPR_SUB, after)};
}

/* The part of a block that its tile owns, and how far into the block that begins. */
static stretch trim(const tw_emit_cursor *at, stretch block, int axis, tw_expr *skipped) {
    tw_expr first = tw_combine(at, block.first, TW_EXPR_MAX, at->owned_start[axis]);
    tw_expr end = tw_combine(at, tw_combine(at, block.first, TW_EXPR_ADD, block.size), TW_EXPR_MIN,
                             at->owned_end[axis]);
    *skipped = tw_combine(at, first, TW_EXPR_SUB, block.first);
    return (stretch){first, tw_combine(at, end, TW_EXPR_SUB, first)};
}

typedef enum { WHOLE, CLIPPED } treatment;

/* `shape` is the operand whose slot is used, which for a gather's output is its input. */
static copy_shape copy_shape_of(const tw_emit_cursor *at, const tw_work_operand *operand,
                                const tw_work_operand *shape, treatment windows) {
    copy_shape way = {.home_offset = tw_advance(at, tw_literal(at, operand->access.offset),
                                                at->part, operand->part_stride),
                      .slot_offset = tw_literal(at, 0)};
    int64_t slot_strides[TW_MAX_AXES];
    tw_slot_strides(at->work, at->schedule, shape, slot_strides);
    for (int i = 0; i < operand->dim_count; i++) {
        int dim = operand->dims[i], axis = way.rank;
        const tw_axis *facts = &at->work->axes[dim];
        stretch wanted = stretch_of(at, dim), present = wanted;
        way.before[axis] = tw_literal(at, 0);
        way.slot[axis] = (tw_region_span){wanted.size, slot_strides[dim]};
        if (facts->role == TW_AXIS_WINDOW && windows == CLIPPED) {
            present = clip(at, wanted, facts->extent, &way.before[axis]);
        } else if (operand->is_trimmed && at->owned_start[dim]) {
            tw_expr skipped;
            present = trim(at, wanted, dim, &skipped);
            way.slot_offset = tw_advance(at, way.slot_offset, skipped, slot_strides[dim]);
            way.slot[axis].extent = present.size;
        }
        way.home[axis] = (tw_region_span){present.size, operand->access.strides[dim]};
        way.home_offset =
            tw_advance(at, way.home_offset, present.first, operand->access.strides[dim]);
        way.axis_of_dim[dim] = way.rank++;
    }
    if (way.rank == 0) {
        way.home[0] = way.slot[0] = (tw_region_span){tw_literal(at, 1), 1};
        way.before[way.rank++] = tw_literal(at, 0);
    }
    return way;
}

static void add_indices(const tw_emit_cursor *at, const tw_work_operand *operand, copy_shape *way,
                        tw_copy_op *copy) {
    const tw_map_work *work = at->work;
    const tw_work_operand *list = &work->operands[work->operand_count - 1];
    int table = work->rank - 1;
    if (work->scatters != (operand->use == TW_USE_OUTPUT))
        return;
    tw_region_span span = {tw_literal(at, 1), 1};
    tw_region indices = {list->buffer, tw_literal(at, list->access.offset), 1, NULL};
    copy->indexed.axis = way->rank;
    if (list->dim_count) {
        int dim = list->dims[0];
        span = (tw_region_span){at->extent[dim], list->access.strides[dim]};
        indices.offset = tw_advance(at, indices.offset, at->start[dim], span.stride);
        copy->indexed.axis = way->axis_of_dim[dim];
    } else {
        way->home[way->rank] = way->slot[way->rank] = (tw_region_span){span.extent, 0};
        way->rank++;
    }
    indices.spans = TW_CLONE(at->arena, &span, 1);
    copy->indices = TW_CLONE(at->arena, &indices, 1);
    copy->indexed.stride = operand->access.strides[table];
    copy->indexed.limit = work->axes[table].extent;
    copy->indexed.scatters = work->scatters;
}

static void add_copy(const tw_emit_cursor *at, tw_statements *body, tw_stream stream, int index,
                     copy_shape way, bool pads) {
    const tw_work_operand *operand = &at->work->operands[index];
    tw_copy_op *copy = TW_NEW(at->arena, tw_copy_op, 1);
    if (at->work->kind == TW_NEST_INDEXED) {
        add_indices(at, operand, &way, copy);
        index = 0;
    }
    tw_region home = {operand->buffer, way.home_offset, way.rank,
                      TW_CLONE(at->arena, way.home, way.rank)};
    tw_region slot = {at->sites[index].buffer, way.slot_offset, way.rank,
                      TW_CLONE(at->arena, way.slot, way.rank)};
    copy->to = operand->use == TW_USE_OUTPUT ? home : slot;
    copy->from = operand->use == TW_USE_OUTPUT ? slot : home;
    copy->receivers = way.receivers ? way.receivers : tw_holders_of(at, operand);
    if (pads) {
        copy->before = TW_CLONE(at->arena, way.before, way.rank);
        copy->padding = at->work->padding;
    }
    TW_PUSH(at->arena, *body, (tw_statement){.kind = TW_DO_COPY, .stream = stream, .copy = copy});
}

tw_region tw_slot_region(const tw_emit_cursor *at, int index) {
    const tw_work_operand *operand = &at->work->operands[index];
    copy_shape way = copy_shape_of(at, operand, operand, WHOLE);
    return (tw_region){at->sites[index].buffer, way.slot_offset, way.rank,
                       TW_CLONE(at->arena, way.slot, way.rank)};
}

/* The first reading of a block puts it in the core's panel, and every reading takes it from there.
 */
static void load_through_panel(const tw_emit_cursor *at, tw_statements *body, tw_stream stream,
                               int index, copy_shape way) {
    const tw_panel *panel = &at->panels[index];
    tw_expr is_first = tw_literal(at, 1);
    tw_expr block =
        at->loops.cores > 1 ? tw_expr_variable(at->arena, TW_VAR_CORE) : tw_literal(at, 0);
    for (int level = panel->first_level; level < at->rings[index].level; level++) {
        tw_expr trip = tw_expr_variable(at->arena, TW_VAR_LOOP + level);
        if (panel->loops >> level & 1)
            block = tw_advance(at, trip, block, at->loops.trips[at->loops.loops[level]]);
        else
            is_first = tw_combine(at, is_first, TW_EXPR_SUB, trip);
    }
    tw_emit_cursor filling = *at;
    filling.sites[index].buffer = at->panel_buffers[index];
    way.slot_offset = tw_advance(at, way.slot_offset, block, at->rings[index].elements);
    tw_statements *first = tw_emit_if(at, body, is_first);
    add_copy(&filling, first, stream, index, way, at->work->operands[index].padded);
    tw_emit_step(at, first, TW_DO_FENCE, stream, 0);
    tw_copy_op copy = {.to = tw_slot_region(at, index), .from = first->items->copy->to};
    TW_PUSH(at->arena, *body,
            (tw_statement){
                .kind = TW_DO_COPY, .stream = stream, .copy = TW_CLONE(at->arena, &copy, 1)});
}

void tw_emit_load(const tw_emit_cursor *at, tw_statements *body, tw_stream stream, int index,
                  const tw_core_range *receivers) {
    const tw_work_operand *operand = &at->work->operands[index];
    body = tw_unless_empty(at, body, operand->loops);
    copy_shape way = copy_shape_of(at, operand, operand, operand->padded ? CLIPPED : WHOLE);
    if (operand->use <= TW_USE_B && at->panels[index].blocks) {
        load_through_panel(at, body, stream, index, way);
        return;
    }
    way.receivers = receivers;
    if (operand->use == TW_USE_PARTIAL) { /* there are no sums yet on the first pass: zeros */
        tw_expr begun = tw_past_first(at, tw_work_axes(at->work, TW_AXIS_SUMMED));
        way.home[0].extent = tw_combine(at, way.home[0].extent, TW_EXPR_MUL,
                                        tw_with_number(at, begun, TW_EXPR_MIN, 1));
    }
    add_copy(at, body, stream, index, way, operand->padded || operand->use == TW_USE_PARTIAL);
}

void tw_emit_store(const tw_emit_cursor *at, tw_statements *body, int index) {
    const tw_work_operand *operand = &at->work->operands[index];
    const tw_work_operand *shape = at->work->kind == TW_NEST_INDEXED ? at->work->operands : operand;
    add_copy(at, tw_unless_empty(at, body, ~0U), TW_STREAM_STORE, index,
             copy_shape_of(at, operand, shape, WHOLE), false);
}
