/* Giving each operation rows and columns, and loops for its other axes. */
#include "targets/tensix/metalium/frame.h"

enum { ABSENT = -1 };

typedef struct {
    tw_stage_plan *plan;
    tw_arena *arena;
    tw_frames frames;
} shaper;

static tw_expr number(const shaper *s, int64_t value) {
    return tw_expr_number(s->arena, value);
}

static tw_expr combined(const shaper *s, tw_expr left, tw_expr_kind kind, tw_expr right) {
    return tw_expr_make(s->arena, kind, left, right);
}

/* from + (count - 1) * stride */
static tw_expr at_last(const shaper *s, tw_expr from, tw_expr count, int64_t stride) {
    tw_expr steps = combined(s, count, TW_EXPR_SUB, number(s, 1));
    return combined(s, from, TW_EXPR_ADD, combined(s, steps, TW_EXPR_MUL, number(s, stride)));
}

static bool is_long(const tw_region *region, int axis) {
    return !tw_is_one(region->spans[axis].extent);
}

static unsigned long_axes(const tw_region *region) {
    unsigned axes = 0;
    for (int axis = 0; axis < region->rank; axis++)
        axes |= (unsigned)is_long(region, axis) << axis;
    return axes;
}

static tw_expr loop_index(const shaper *s, unsigned loops, int axis, int depth) {
    return tw_expr_variable(s->arena,
                            TW_VAR_LOOP + depth + __builtin_popcount(loops & ((1U << axis) - 1)));
}

/* `box` has every axis. */
static tw_region_span span_of(const shaper *s, const tw_region *box, const tw_region *region,
                              const tw_frame_side *side) {
    tw_expr extent = side->count ? box->spans[side->axes[0]].extent : number(s, 1);
    for (int i = 1; i < side->count; i++)
        extent = at_last(s, extent, box->spans[side->axes[i]].extent, side->pitches[i]);
    return (tw_region_span){extent, tw_side_stride(region, side)};
}

static tw_region reshaped(const shaper *s, const tw_region *box, const tw_region *region,
                          const tw_frame_side *sides, int count, unsigned loops, int depth) {
    tw_region_span *spans = TW_NEW(s->arena, tw_region_span, count);
    for (int i = 0; i < count; i++)
        spans[i] = span_of(s, box, region, &sides[i]);
    tw_expr offset = region->offset;
    for (int axis = 0; axis < region->rank; axis++)
        if (loops >> axis & 1)
            offset = combined(s, offset, TW_EXPR_ADD,
                              combined(s, loop_index(s, loops, axis, depth), TW_EXPR_MUL,
                                       number(s, region->spans[axis].stride)));
    return (tw_region){region->buffer, offset, count, spans};
}

static void wrap_in_loops(const shaper *s, tw_statement *statement, const tw_region *box,
                          unsigned loops) {
    for (int axis = box->rank - 1; axis >= 0; axis--) {
        if (!(loops >> axis & 1))
            continue;
        tw_statement loop = {.kind = TW_DO_FOR,
                             .block = {.name = "plane", .amount = box->spans[axis].extent}};
        TW_PUSH(s->arena, loop.block.body, *statement);
        *statement = loop;
    }
}

static unsigned other_axes(const tw_region *box, const tw_frame_side *sides, int count) {
    unsigned axes = long_axes(box);
    for (int i = 0; i < count; i++)
        axes &= ~tw_side_axis_set(&sides[i]);
    return axes;
}

static void shape_matmul(const shaper *s, tw_statement *statement, int depth) {
    const tw_matmul_op *op = statement->matmul;
    const tw_tile_frame *frame = tw_frame_of(&s->frames, statement);
    unsigned loops = other_axes(&op->a, frame->sides, TW_FRAME_SIDES);
    tw_matmul_op *shaped = TW_CLONE(s->arena, op, 1);
    shaped->summed = 1;
    shaped->a = reshaped(s, &op->a, &op->a, frame->sides, TW_FRAME_SIDES, loops, depth);
    shaped->b = reshaped(s, &op->a, &op->b, frame->sides, TW_FRAME_SIDES, loops, depth);
    shaped->c = reshaped(s, &op->a, &op->c, frame->sides, 2, loops, depth);
    for (int axis = op->c.rank; axis < op->a.rank; axis++)
        if (loops >> axis & 1)
            shaped->accumulate =
                combined(s, shaped->accumulate, TW_EXPR_MAX, loop_index(s, loops, axis, depth));
    statement->matmul = shaped;
    wrap_in_loops(s, statement, &op->a, loops);
}

static tw_region folded(const shaper *s, tw_region row) {
    tw_region_span *spans = TW_CLONE(s->arena, row.spans, row.rank), list = row.spans[1];
    tw_expr tile = number(s, TW_TILE);
    tw_expr end = combined(s, list.extent, TW_EXPR_ADD, number(s, TW_TILE - 1));
    spans[0] = (tw_region_span){combined(s, end, TW_EXPR_DIV, tile), list.stride * TW_TILE};
    spans[1].extent = tile;
    row.spans = spans;
    return row;
}

static tw_frame_side side_of(int axis) {
    return (tw_frame_side){axis != ABSENT, {axis}, {1}};
}

static void shape_formula(const shaper *s, tw_statement *statement, int depth) {
    const tw_vector_op *op = statement->vector;
    const tw_tile_frame *frame = tw_frame_of(&s->frames, statement);
    tw_frame_side sides[2 + TW_MAX_AXES] = {frame->sides[TW_FRAME_ROWS],
                                            frame->sides[TW_FRAME_COLUMNS]};
    int rank = 2;
    unsigned others = other_axes(op->outputs, sides, rank), loops = others & ~frame->reduced;
    for (int axis = 0; axis < frame->rank; axis++)
        if ((others & frame->reduced) >> axis & 1)
            sides[rank++] = side_of(axis);
    tw_use uses[TW_MAX_USES];
    int count = tw_uses(statement, uses);
    tw_region *regions = TW_NEW(s->arena, tw_region, count);
    for (int i = 0; i < count; i++) {
        regions[i] = reshaped(s, op->outputs, uses[i].region, sides, rank, loops, depth);
        if (frame->folds)
            regions[i] = folded(s, regions[i]);
        const tw_buffer *own = tw_planned_buffer(s->plan, regions[i].buffer);
        tw_circular_buffer *buffer = tw_circular_buffer_of(s->plan, regions[i].buffer);
        buffer->is_held = own->role != TW_BUFFER_RING;
        buffer->is_read_back |=
            !buffer->is_held && !uses[i].writes && own->producer == statement->stream;
        buffer->has_bare_columns |=
            uses[i].writes && op->formula.inputs &&
            (regions[i].spans[1].stride || tw_is_one(regions[i].spans[1].extent));
    }
    tw_vector_op shaped = {op->formula, rank - 1, regions, regions + op->formula.inputs};
    statement->vector = TW_CLONE(s->arena, &shaped, 1);
    tw_facts_of(s->plan, statement)->reduces_columns =
        tw_side_axis_set(&sides[TW_FRAME_COLUMNS]) & frame->reduced;
    wrap_in_loops(s, statement, op->outputs, loops);
}

static int with_stride(const tw_region *region, unsigned axes, int64_t stride) {
    for (int axis = region->rank - 1; axis >= 0; axis--)
        if (axes >> axis & 1 && region->spans[axis].stride == stride)
            return axis;
    return ABSENT;
}

/* The least stride above `floor`, or 0. */
static int64_t next_stride(const tw_region *region, unsigned axes, int64_t floor) {
    int64_t least = 0;
    for (int axis = 0; axis < region->rank; axis++) {
        int64_t stride = region->spans[axis].stride;
        if (axes >> axis & 1 && stride > floor && (!least || stride < least))
            least = stride;
    }
    return least;
}

/* A buffer that only movement engines use is tiled as its first copy runs. One that is retiled
 * needs no whole tiles, so it wastes no room on padding. */
static void tile_for_copy(tw_stage_plan *plan, const tw_region *slot) {
    tw_circular_buffer *buffer = tw_circular_buffer_of(plan, slot->buffer);
    if (!buffer || buffer->tiling.columns)
        return;
    int64_t pitch = next_stride(slot, long_axes(slot), 1),
            plane = next_stride(slot, long_axes(slot), pitch);
    bool is_retiled = tw_has_remedy(plan, slot->buffer, TW_RETILE_READS | TW_RETILE_WRITES);
    if (pitch && pitch % TW_TILE == 0 &&
        (is_retiled || plane % pitch || plane % (pitch * TW_TILE) == 0))
        buffer->tiling = (tw_tiling){.columns = pitch};
    else if (pitch && !is_retiled && plane % pitch == 0)
        buffer->tiling = (tw_tiling){.columns = pitch, .plane = plane};
    else
        buffer->tiling = (tw_tiling){.columns = TW_TILE * TW_TILE, .is_flat = true};
}

static bool is_same_place(const tw_region *a, const tw_region *b) {
    for (int axis = 0; axis < a->rank; axis++)
        if (is_long(a, axis) && a->spans[axis].stride != b->spans[axis].stride)
            return false;
    return tw_same_expr(a->offset, b->offset);
}

/* A copy to cores is one write, of the pages from its first element to its last. */
static tw_status shape_send(const shaper *s, tw_statement *statement) {
    const tw_copy_op *op = statement->copy;
    if (!tw_circular_buffer_of(s->plan, op->from.buffer) ||
        !tw_circular_buffer_of(s->plan, op->to.buffer) || !is_same_place(&op->to, &op->from))
        return tw_not_covered(s->plan->err,
                              "a copy to cores that does not keep its place in a slot");
    tile_for_copy(s->plan, &op->to);
    const tw_circular_buffer to = *tw_circular_buffer_of(s->plan, op->to.buffer);
    tw_circular_buffer *from = tw_circular_buffer_of(s->plan, op->from.buffer);
    from->tiling = to.tiling;
    from->is_folded = to.is_folded;
    tw_expr any = number(s, 1), length = any;
    for (int axis = 0; axis < op->to.rank; axis++) {
        any = combined(s, any, TW_EXPR_MIN, op->to.spans[axis].extent);
        length = at_last(s, length, op->to.spans[axis].extent, op->to.spans[axis].stride);
    }
    int64_t pitch = next_stride(&op->to, long_axes(&op->to), 1);
    if (pitch && pitch < to.tiling.columns &&
        !to.tiling.is_flat) { /* an earlier row may be longer */
        tw_expr columns = number(s, to.tiling.columns);
        tw_expr rows = combined(s, at_last(s, length, columns, 1), TW_EXPR_DIV, columns);
        length = combined(s, rows, TW_EXPR_MUL, columns);
    }
    const tw_region_span spans[] = {{any, 0}, {length, 1}};
    tw_copy_op *shaped = TW_CLONE(s->arena, op, 1);
    shaped->to.rank = shaped->from.rank = TW_LENGTH(spans);
    shaped->to.spans = shaped->from.spans = TW_CLONE(s->arena, spans, TW_LENGTH(spans));
    statement->copy = shaped;
    return TW_OK;
}

/* The axis, and those that continue it at both ends of the copy with strides below `limit`. */
static tw_frame_side run_from(const tw_region *slot, const tw_region *other, unsigned *axes,
                              int axis, int64_t limit) {
    tw_frame_side side = side_of(axis);
    while (axis != ABSENT) {
        *axes &= ~(1U << axis);
        tw_expr extent = slot->spans[axis].extent;
        if (extent->kind != TW_EXPR_NUMBER)
            break;
        int next = with_stride(slot, *axes, slot->spans[axis].stride * extent->value);
        if (next == ABSENT || slot->spans[next].stride >= limit ||
            other->spans[next].stride != other->spans[axis].stride * extent->value)
            break;
        side.pitches[side.count] = side.pitches[side.count - 1] * extent->value;
        side.axes[side.count++] = axis = next;
    }
    return side;
}

/* Those of the slot's tiles if the copy may be of whole tiles, and else those along which the other
 * end lies closest. */
static void choose_copy_sides(const tw_region *slot, const tw_region *other, tw_tiling tiling,
                              unsigned axes, tw_frame_side sides[2]) {
    int minor = with_stride(slot, axes, 1), unit = with_stride(other, axes, 1);
    if (tiling.is_flat || tiling.is_transposed ||
        (minor != ABSENT && unit != ABSENT && other->spans[minor].stride != 1)) {
        sides[1] = run_from(slot, other, &axes, unit == ABSENT ? minor : unit, INT64_MAX);
        sides[0] = run_from(slot, other, &axes,
                            with_stride(other, axes, next_stride(other, axes, 1)), INT64_MAX);
        return;
    }
    bool is_short = minor != ABSENT && slot->spans[minor].extent->value % TW_TILE;
    sides[1] = run_from(slot, other, &axes, minor, is_short ? tiling.columns : 0);
    sides[0] =
        run_from(slot, other, &axes,
                 tiling.plane == tiling.columns ? ABSENT : with_stride(slot, axes, tiling.columns),
                 tiling.plane ? tiling.plane : INT64_MAX);
}

static tw_status shape_copy(const shaper *s, tw_statement *statement, int depth) {
    const tw_copy_op *op = statement->copy;
    tile_for_copy(s->plan, &op->to);
    tile_for_copy(s->plan, &op->from);
    const tw_circular_buffer *to = tw_circular_buffer_of(s->plan, op->to.buffer),
                             *from = tw_circular_buffer_of(s->plan, op->from.buffer);
    if (!to && !from)
        return is_same_place(&op->to, &op->from)
                   ? TW_OK
                   : tw_not_covered(s->plan->err,
                                    "a copy into a shard that does not keep its place");
    bool leaves = !to || (from && from->buffer >= s->plan->mapped_buffers);
    unsigned indexed = op->indices ? 1U << op->indexed.axis : 0;
    tw_frame_side sides[2];
    choose_copy_sides(leaves ? &op->from : &op->to, leaves ? &op->to : &op->from,
                      (leaves ? from : to)->tiling, long_axes(&op->to) & ~indexed, sides);
    unsigned loops = other_axes(&op->to, sides, 2);
    tw_copy_op *shaped = TW_CLONE(s->arena, op, 1);
    shaped->to = reshaped(s, &op->to, &op->to, sides, 2, loops, depth);
    shaped->from = reshaped(s, &op->to, &op->from, sides, 2, loops, depth);
    if (loops & indexed) {
        const tw_frame_side none = {0};
        tw_region index = reshaped(s, op->indices, op->indices, &none, 1, 1,
                                   depth + __builtin_popcount(loops & (indexed - 1)));
        shaped->indices = TW_CLONE(s->arena, &index, 1);
    }
    statement->copy = shaped;
    tw_facts_of(s->plan, statement)->timed = (tw_copy_op *)op;
    wrap_in_loops(s, statement, &op->to, loops);
    return TW_OK;
}

/* Copies to cores come first, as both their ends must be tiled alike. */
typedef enum { SENDS, OTHERS, PASS_COUNT } pass;

static tw_status shape_operation(const shaper *s, tw_statement *statement, int depth, pass now) {
    if (now != (statement->kind == TW_DO_COPY && statement->copy->receivers ? SENDS : OTHERS))
        return TW_OK;
    if (tw_is_fill(statement))
        tw_circular_buffer_of(s->plan, statement->copy->to.buffer)->is_filled = true;
    else if (statement->kind == TW_DO_COPY)
        return now == SENDS ? shape_send(s, statement) : shape_copy(s, statement, depth);
    else if (statement->kind == TW_DO_MATMUL)
        shape_matmul(s, statement, depth);
    else if (statement->kind == TW_DO_VECTOR)
        shape_formula(s, statement, depth);
    return TW_OK;
}

static tw_status shape_body(const shaper *s, tw_statements *body, int depth, pass now) {
    if (!body->count)
        return TW_OK;
    body->items = TW_CLONE(s->arena, body->items, body->count);
    body->capacity = body->count;
    for (int i = 0; i < body->count; i++) {
        tw_statement *each = &body->items[i];
        tw_use uses[TW_MAX_USES];
        int count = tw_uses(each, uses);
        if (count &&
            depth + tw_max(uses[0].region->rank, uses[count - 1].region->rank) > TW_MAX_DEPTH)
            return tw_not_covered(s->plan->err, "more than %d loops and axes around an element",
                                  TW_MAX_DEPTH);
        TW_TRY(tw_is_block(each)
                   ? shape_body(s, &each->block.body, depth + (each->kind == TW_DO_FOR), now)
                   : shape_operation(s, each, depth, now));
    }
    return TW_OK;
}

tw_status tw_shape_stage(tw_stage_plan *plan) {
    shaper s = {plan, .arena = plan->arena};
    TW_TRY(tw_choose_frames(plan, &s.frames));
    for (pass now = 0; now < PASS_COUNT && !plan->is_stale; now++)
        TW_TRY(shape_body(&s, &plan->stage.body, 0, now));
    return TW_OK;
}
