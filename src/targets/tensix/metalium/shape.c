/* Giving each operation rows and columns, and each ring the tiling that its users need. */
#include "targets/tensix/metalium/plan.h"

enum { ABSENT = -1, MOST_KEPT = 3 };

/* The axes that an operation keeps. All others that are longer than 1 become loops. */
typedef struct {
    int count, axes[MOST_KEPT];
} kept_axes;

static bool is_long(const tw_region *region, int axis) {
    return !tw_is_one(region->spans[axis].extent);
}

static bool is_outer(const tw_region *region, const kept_axes *kept, int axis) {
    for (int i = 0; i < kept->count; i++)
        if (kept->axes[i] == axis)
            return false;
    return is_long(region, axis);
}

static int count_long(const tw_region *region, int first) {
    int count = 0;
    for (int axis = first; axis < region->rank; axis++)
        count += is_long(region, axis);
    return count;
}

static int last_long(const tw_region *region, int other_than) {
    for (int axis = region->rank - 1; axis >= 0; axis--)
        if (axis != other_than && is_long(region, axis))
            return axis;
    return ABSENT;
}

static int with_stride(const tw_region *region, int64_t stride, int other_than) {
    for (int axis = region->rank - 1; axis >= 0; axis--)
        if (axis != other_than && is_long(region, axis) && region->spans[axis].stride == stride)
            return axis;
    return ABSENT;
}

static int64_t stride_along(const tw_region *region, int axis) {
    return axis == ABSENT ? 0 : region->spans[axis].stride;
}

/* The least stride above `floor`, or 0. */
static int64_t next_stride(const tw_region *region, int64_t floor) {
    int64_t least = 0;
    for (int axis = 0; axis < region->rank; axis++) {
        int64_t stride = region->spans[axis].stride;
        if (is_long(region, axis) && stride > floor && (!least || stride < least))
            least = stride;
    }
    return least;
}

static tw_tiling tiling_for(const tw_stage_plan *plan, const tw_region *region, int rows,
                            int columns) {
    int64_t down = stride_along(region, rows), across = stride_along(region, columns);
    int64_t widest = tw_max(down, across);
    tw_tiling tiling = {widest, next_stride(region, widest), across > 1 || (down == 1 && !across)};
    if (widest <= 1)
        tiling.columns = tiling.plane
                             ? tiling.plane
                             : tw_max(tw_planned_buffer(plan, region->buffer)->elements, 1);
    if (tiling.plane % (tiling.columns * TW_TILE) == 0)
        tiling.plane = 0;
    return tiling;
}

static tw_status set_tiling(tw_stage_plan *plan, int buffer, tw_tiling tiling) {
    tw_tiling *own = &tw_circular_buffer_of(plan, buffer)->tiling;
    if (own->columns && (own->columns != tiling.columns || own->plane != tiling.plane ||
                         own->is_transposed != tiling.is_transposed))
        return tw_not_covered(plan->err, "ring '%s', whose users need it tiled in two ways",
                              tw_planned_buffer(plan, buffer)->name);
    *own = tiling;
    return TW_OK;
}

static tw_status fold(tw_stage_plan *plan, int buffer) {
    tw_circular_buffer_of(plan, buffer)->is_folded = true;
    return set_tiling(plan, buffer, (tw_tiling){.columns = TW_TILE});
}

static tw_region reshaped(tw_arena *arena, const tw_region *region, const kept_axes *kept,
                          int depth) {
    tw_region_span *spans = TW_NEW(arena, tw_region_span, kept->count);
    for (int i = 0; i < kept->count; i++)
        spans[i] = kept->axes[i] == ABSENT ? (tw_region_span){tw_expr_number(arena, 1), 0}
                                           : region->spans[kept->axes[i]];
    tw_expr offset = region->offset;
    for (int axis = 0; axis < region->rank; axis++)
        if (is_outer(region, kept, axis))
            offset = tw_expr_make(arena, TW_EXPR_ADD, offset,
                                  tw_expr_make(arena, TW_EXPR_MUL,
                                               tw_expr_variable(arena, TW_VAR_LOOP + depth++),
                                               tw_expr_number(arena, region->spans[axis].stride)));
    return (tw_region){region->buffer, offset, kept->count, spans};
}

static void wrap_in_loops(tw_arena *arena, tw_statement *statement, const tw_region *region,
                          const kept_axes *kept) {
    for (int axis = region->rank - 1; axis >= 0; axis--) {
        if (!is_outer(region, kept, axis))
            continue;
        tw_statement loop = {.kind = TW_DO_FOR,
                             .block = {.name = "plane", .amount = region->spans[axis].extent}};
        TW_PUSH(arena, loop.block.body, *statement);
        *statement = loop;
    }
}

static tw_status shape_matmul(tw_stage_plan *plan, tw_statement *statement, int depth) {
    const tw_matmul_op *op = statement->matmul;
    if (count_long(&op->a, op->c.rank) > 1)
        return tw_not_covered(plan->err,
                              "a product that sums over several axes, as a convolution does");
    int m = ABSENT, n = ABSENT,
        k = count_long(&op->a, op->c.rank) ? last_long(&op->a, ABSENT) : ABSENT;
    for (int axis = 0; axis < op->c.rank; axis++) {
        if (is_long(&op->c, axis) && !op->b.spans[axis].stride)
            m = axis;
        else if (is_long(&op->c, axis) && !op->a.spans[axis].stride)
            n = axis;
    }
    kept_axes factors = {3, {m, n, k}}, result = {2, {m, n}};
    tw_matmul_op *shaped = TW_CLONE(plan->arena, op, 1);
    shaped->summed = 1;
    shaped->a = reshaped(plan->arena, &op->a, &factors, depth);
    shaped->b = reshaped(plan->arena, &op->b, &factors, depth);
    shaped->c = reshaped(plan->arena, &op->c, &result, depth);
    TW_TRY(set_tiling(plan, op->a.buffer, tiling_for(plan, &op->a, m, k)));
    TW_TRY(set_tiling(plan, op->b.buffer,
                      tw_transposes_b(shaped) ? tiling_for(plan, &op->b, n, k)
                                              : tiling_for(plan, &op->b, k, n)));
    TW_TRY(set_tiling(plan, op->c.buffer, tiling_for(plan, &op->c, m, n)));
    statement->matmul = shaped;
    wrap_in_loops(plan->arena, statement, &op->c, &result);
    return TW_OK;
}

static kept_axes axes_of_tiling(const tw_region *region, tw_tiling tiling) {
    int minor = with_stride(region, 1, ABSENT);
    int major =
        tiling.plane == tiling.columns ? ABSENT : with_stride(region, tiling.columns, minor);
    return tiling.is_transposed ? (kept_axes){2, {minor, major}} : (kept_axes){2, {major, minor}};
}

/* A reduction runs along the columns. Otherwise the axes follow a ring that a product has tiled, or
 * else the operands' unit strides. */
static kept_axes formula_axes(tw_stage_plan *plan, const tw_vector_op *op, const tw_use *uses,
                              int count) {
    const tw_region *result = &op->outputs[0];
    bool has_row = count_long(result, result->rank - op->row_rank) > 0;
    int columns = has_row ? last_long(result, ABSENT) : ABSENT;
    for (int i = 0; i < count; i++) {
        tw_tiling tiling = tw_circular_buffer_of(plan, uses[i].region->buffer)->tiling;
        kept_axes kept = axes_of_tiling(uses[i].region, tiling);
        if (tiling.columns && (!op->row_rank || kept.axes[1] == columns))
            return kept;
    }
    if (!op->row_rank)
        columns = with_stride(result, 1, ABSENT);
    for (int i = 0; i < count; i++) {
        const tw_region *region = uses[i].region;
        if (stride_along(region, columns) > 1 && with_stride(region, 1, columns) != ABSENT)
            return (kept_axes){2, {with_stride(region, 1, columns), columns}};
    }
    return (kept_axes){2, {last_long(result, columns), columns}};
}

/* A row of two axes, such as the heads of an attention's result, is reduced a segment at a time. */
static kept_axes segmented_axes(const tw_vector_op *op) {
    tw_region outer = op->outputs[0];
    int columns = last_long(&outer, ABSENT), segments = last_long(&outer, columns);
    outer.rank -= op->row_rank;
    return (kept_axes){3, {last_long(&outer, ABSENT), columns, segments}};
}

static bool reduces(const tw_formula *formula) {
    for (int i = 0; i < formula->count; i++)
        if (formula->steps[i].kind == TW_STEP_REDUCE)
            return true;
    return false;
}

/* As one row, a long list would fill 1 in 32 of its tiles' places. */
static bool is_list(tw_stage_plan *plan, const tw_vector_op *op, const tw_use *uses, int count) {
    for (int i = 0; i < count; i++) {
        const tw_circular_buffer *ring = tw_circular_buffer_of(plan, uses[i].region->buffer);
        if ((ring->tiling.columns && !ring->is_folded) || next_stride(uses[i].region, 1))
            return false;
    }
    return count_long(&op->outputs[0], 0) == 1 && !reduces(&op->formula);
}

static tw_region folded(tw_arena *arena, tw_region row) {
    tw_region_span list = row.spans[1];
    tw_expr tile = tw_expr_number(arena, TW_TILE);
    tw_expr end = tw_expr_make(arena, TW_EXPR_ADD, list.extent, tw_expr_number(arena, TW_TILE - 1));
    tw_region_span spans[] = {{tw_expr_make(arena, TW_EXPR_DIV, end, tile), list.stride * TW_TILE},
                              {tile, list.stride}};
    row.spans = TW_CLONE(arena, spans, 2);
    return row;
}

static tw_status shape_formula(tw_stage_plan *plan, tw_statement *statement, int depth) {
    const tw_vector_op *op = statement->vector;
    int row_axes = count_long(&op->outputs[0], op->outputs[0].rank - op->row_rank);
    if (row_axes > 2)
        return tw_not_covered(plan->err, "a reduction over %d axes that are not adjacent",
                              row_axes);
    tw_use uses[TW_MAX_USES];
    int count = tw_uses(statement, uses);
    bool folds = is_list(plan, op, uses, count);
    kept_axes kept = folds           ? (kept_axes){2, {ABSENT, last_long(&op->outputs[0], ABSENT)}}
                     : row_axes == 2 ? segmented_axes(op)
                                     : formula_axes(plan, op, uses, count);
    if (reduces(&op->formula) && !op->row_rank && kept.axes[1] != ABSENT)
        kept = (kept_axes){2, {kept.axes[1], ABSENT}};
    tw_region *regions = TW_NEW(plan->arena, tw_region, count);
    for (int i = 0; i < count; i++) {
        const tw_region *region = uses[i].region;
        regions[i] = reshaped(plan->arena, region, &kept, depth);
        tw_circular_buffer_of(plan, region->buffer)->is_read_back |=
            !uses[i].writes &&
            tw_planned_buffer(plan, region->buffer)->producer == statement->stream;
        if (folds)
            regions[i] = folded(plan->arena, regions[i]);
        TW_TRY(folds ? fold(plan, region->buffer)
                     : set_tiling(plan, region->buffer,
                                  tiling_for(plan, region, kept.axes[0], kept.axes[1])));
    }
    tw_vector_op shaped = {op->formula, kept.count - 1, regions, regions + op->formula.inputs};
    statement->vector = TW_CLONE(plan->arena, &shaped, 1);
    wrap_in_loops(plan->arena, statement, &op->outputs[0], &kept);
    return TW_OK;
}

static bool is_between_rings(tw_stage_plan *plan, const tw_copy_op *op) {
    return tw_circular_buffer_of(plan, op->to.buffer) &&
           tw_circular_buffer_of(plan, op->from.buffer);
}

/* A ring that only movement engines use is tiled as the ring that it feeds, or as its copy runs. */
static tw_status tile_for_copy(tw_stage_plan *plan, const tw_copy_op *op, const tw_region *slot) {
    int minor = with_stride(slot, 1, ABSENT);
    if (!tw_circular_buffer_of(plan, slot->buffer)->tiling.columns)
        TW_TRY(count_long(slot, 0) < 2
                   ? fold(plan, slot->buffer)
                   : set_tiling(plan, slot->buffer,
                                tiling_for(plan, slot,
                                           with_stride(slot, next_stride(slot, 1), minor), minor)));
    if (!is_between_rings(plan, op))
        return TW_OK;
    const tw_circular_buffer *to = tw_circular_buffer_of(plan, op->to.buffer);
    return to->is_folded ? fold(plan, op->from.buffer)
                         : set_tiling(plan, op->from.buffer, to->tiling);
}

static bool is_same_place(const tw_region *a, const tw_region *b) {
    for (int axis = 0; axis < a->rank; axis++)
        if (is_long(a, axis) && a->spans[axis].stride != b->spans[axis].stride)
            return false;
    return tw_same_expr(a->offset, b->offset);
}

static tw_status shape_copy(tw_stage_plan *plan, tw_statement *statement, int depth) {
    const tw_copy_op *op = statement->copy;
    const tw_region *slot = tw_circular_buffer_of(plan, op->to.buffer) ? &op->to : &op->from;
    if (!tw_circular_buffer_of(plan, slot->buffer))
        return is_same_place(&op->to, &op->from) && !op->receivers
                   ? TW_OK
                   : tw_not_covered(plan->err, "a copy into a shard that does not keep its place");
    if (is_between_rings(plan, op) ? !is_same_place(&op->to, &op->from) : op->receivers != NULL)
        return tw_not_covered(plan->err,
                              "a copy to cores or rings that does not keep its place in a slot");
    TW_TRY(tile_for_copy(plan, op, slot));
    tw_tiling tiling = tw_circular_buffer_of(plan, slot->buffer)->tiling;
    kept_axes kept = axes_of_tiling(slot, tiling);
    tw_copy_op *shaped = TW_CLONE(plan->arena, op, 1);
    shaped->to = reshaped(plan->arena, &op->to, &kept, depth);
    shaped->from = reshaped(plan->arena, &op->from, &kept, depth);
    statement->copy = shaped;
    wrap_in_loops(plan->arena, statement, slot, &kept);
    return TW_OK;
}

/* Compute operations decide the tilings, and copies follow them. */
typedef enum { COMPUTE, BETWEEN_RINGS, OTHER_COPIES, PASS_COUNT } pass;

static tw_status shape_operation(tw_stage_plan *plan, tw_statement *statement, int depth,
                                 pass now) {
    if (statement->kind == TW_DO_COPY &&
        now == (is_between_rings(plan, statement->copy) ? BETWEEN_RINGS : OTHER_COPIES))
        return shape_copy(plan, statement, depth);
    if (statement->kind == TW_DO_MATMUL && now == COMPUTE)
        return shape_matmul(plan, statement, depth);
    if (statement->kind == TW_DO_VECTOR && now == COMPUTE)
        return shape_formula(plan, statement, depth);
    return TW_OK;
}

static tw_status shape_body(tw_stage_plan *plan, tw_statements *body, int depth, pass now) {
    if (!body->count)
        return TW_OK;
    body->items = TW_CLONE(plan->arena, body->items, body->count);
    body->capacity = body->count;
    for (int i = 0; i < body->count; i++) {
        tw_statement *each = &body->items[i];
        tw_use uses[TW_MAX_USES];
        if (tw_uses(each, uses) && depth + count_long(uses[0].region, 0) > TW_MAX_DEPTH)
            return tw_not_covered(plan->err, "more than %d loops and axes around an element",
                                  TW_MAX_DEPTH);
        TW_TRY(tw_is_block(each)
                   ? shape_body(plan, &each->block.body, depth + (each->kind == TW_DO_FOR), now)
                   : shape_operation(plan, each, depth, now));
    }
    return TW_OK;
}

tw_status tw_shape_stage(tw_stage_plan *plan) {
    for (pass now = 0; now < PASS_COUNT; now++)
        TW_TRY(shape_body(plan, &plan->stage.body, 0, now));
    return TW_OK;
}
