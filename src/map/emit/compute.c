/* The matmul and vector operations on a work's current block. */
#include "map/emit/cursor.h"

#include "chip/mesh.h"
#include "sim/mesh_cost.h"

#include <string.h>

/* The axes that an operation's regions have, and their extents. */
typedef struct {
    int rank;
    int axes[TW_MAX_AXES + 1]; /* -1 for one that only makes up the number */
    tw_expr extents[TW_MAX_AXES + 1];
} box;

static void extend(box *shape, int axis, tw_expr extent) {
    shape->axes[shape->rank] = axis;
    shape->extents[shape->rank++] = extent;
}

/* Returns how many axes of that role are longer than 1 in the current block. */
static int add_axes(const tw_emit_cursor *at, tw_axis_role role, int end, box *shape) {
    int before = shape->rank;
    for (int axis = 0; axis < end; axis++) {
        tw_expr extent = at->extent[axis];
        if (at->work->axes[axis].role == role &&
            (extent->kind != TW_EXPR_NUMBER || extent->value != 1))
            extend(shape, axis, extent);
    }
    return shape->rank - before;
}

static tw_region region_at(const tw_emit_cursor *at, const tw_loop_site *site, const box *shape) {
    tw_region_span *spans = TW_NEW(at->arena, tw_region_span, shape->rank);
    for (int i = 0; i < shape->rank; i++)
        spans[i] = (tw_region_span){shape->extents[i],
                                    shape->axes[i] < 0 ? 1 : site->strides[shape->axes[i]]};
    tw_expr offset = tw_advance(at, tw_literal(at, site->offset), at->part, site->part_stride);
    for (int axis = 0; axis < at->work->loop_rank; axis++) {
        tw_expr place = site->holds_tile ? at->done[axis] : at->start[axis];
        if (site->has_margin)
            place = tw_combine(at, at->margin[axis], TW_EXPR_ADD, place);
        if (site->absolute >> axis & 1)
            offset = tw_advance(at, offset, place, site->strides[axis]);
    }
    if (site->slot)
        offset = tw_combine(at, offset, TW_EXPR_ADD, site->slot);
    return (tw_region){site->buffer, offset, shape->rank, spans};
}

/* How many of the last summed axes are one run in both factors, and so can be written as one. */
static int innermost_run(const tw_emit_cursor *at) {
    const tw_map_work *work = at->work;
    const int64_t *a = at->sites[0].strides, *b = at->sites[1].strides;
    int summed = work->sides[TW_SIDE_K].count, run = tw_has_depth(work);
    for (; run < summed && work->joins_taps; run++) {
        int inner = work->loop_rank - run, outer = inner - 1;
        int64_t extent = work->axes[inner].extent;
        if (at->schedule->block[inner] != extent || a[outer] != a[inner] * extent ||
            b[outer] != b[inner] * extent)
            break;
    }
    return run;
}

void tw_emit_matmul(const tw_emit_cursor *at, tw_statements *body) {
    const tw_map_work *work = at->work;
    const tw_loop_site *a = &at->sites[0], *b = &at->sites[1];
    box shape = {0};
    add_axes(at, TW_AXIS_KEPT, work->loop_rank, &shape);
    add_axes(at, TW_AXIS_ROW, work->loop_rank, &shape);
    if (shape.rank == 0)
        extend(&shape, -1, tw_literal(at, 1));
    tw_matmul_op matmul = {.c = region_at(at, &at->accumulator, &shape),
                           .precision = work->precision};

    int run = innermost_run(at);
    matmul.summed = add_axes(at, TW_AXIS_SUMMED, work->loop_rank - run, &shape) + 1;
    tw_expr depth = tw_literal(at, 1);
    for (int axis = work->loop_rank - run; axis < work->loop_rank; axis++)
        depth = tw_expr_make(at->arena, TW_EXPR_MUL, depth, at->extent[axis]);
    matmul.is_joined = work->joins_taps && matmul.summed > 1;
    extend(&shape, run ? work->loop_rank - 1 : -1, depth);
    matmul.a = region_at(at, a, &shape);
    matmul.b = region_at(at, b, &shape);
    bool spills = at->schedule->order[TW_SIDE_COUNT - 1] != TW_SIDE_K;
    matmul.accumulate = tw_past_first(at, spills ? 0 : tw_work_axes(work, TW_AXIS_SUMMED));
    if (tw_mesh_of(work->chip)) {
        tw_matmul_shape full = tw_block_shape(work, at->schedule);
        tw_choose_subblock(work->chip, &full);
        matmul.subblock_m = full.subblock_m;
        matmul.subblock_n = full.subblock_n;
    }
    body = tw_unless_empty(at, body, ~0U);
    TW_PUSH(at->arena, *body,
            (tw_statement){.kind = TW_DO_MATMUL,
                           .stream = TW_STREAM_MATRIX,
                           .matmul = TW_CLONE(at->arena, &matmul, 1)});
}

/* The same reduction, combined with what its output holds already. */
static tw_vector_op resumed(tw_arena *arena, tw_vector_op vector) {
    tw_formula *formula = &vector.formula;
    int last = formula->count - 1;
    tw_step *steps = TW_NEW(arena, tw_step, last + 3);
    tw_region *inputs = TW_NEW(arena, tw_region, formula->inputs + 1);
    memcpy(steps, formula->steps, (size_t)last * sizeof *steps);
    memcpy(inputs, vector.inputs, (size_t)formula->inputs * sizeof *inputs);
    tw_step store = formula->steps[last];
    inputs[formula->inputs] = vector.outputs[0];
    steps[last] = (tw_step){.kind = TW_STEP_LOAD, .dtype = store.dtype, .operand = formula->inputs};
    steps[last + 1] = (tw_step){.kind = TW_STEP_MAP,
                                .dtype = store.dtype,
                                .fn = tw_reductions[steps[store.args[0]].reduction].combine,
                                .args = {last, store.args[0]}};
    store.args[0] = last + 1;
    steps[last + 2] = store;
    *formula = (tw_formula){steps, last + 3, formula->inputs + 1, 1};
    vector.inputs = inputs;
    return vector;
}

void tw_emit_vector(const tw_emit_cursor *at, tw_statements *body, tw_vector_op vector) {
    TW_PUSH(at->arena, *body,
            (tw_statement){.kind = TW_DO_VECTOR,
                           .stream = TW_STREAM_VECTOR,
                           .vector = TW_CLONE(at->arena, &vector, 1)});
}

/* The same with only the inputs that it loads. */
static tw_vector_op compacted(tw_arena *arena, tw_vector_op vector) {
    tw_step *steps = TW_CLONE(arena, vector.formula.steps, vector.formula.count);
    tw_region *inputs = TW_NEW(arena, tw_region, vector.formula.inputs);
    vector.formula.inputs = 0;
    for (tw_step *step = steps; step < steps + vector.formula.count; step++)
        if (step->kind == TW_STEP_LOAD) {
            inputs[vector.formula.inputs] = vector.inputs[step->operand];
            step->operand = vector.formula.inputs++;
        }
    vector.formula.steps = steps;
    vector.inputs = inputs;
    return vector;
}

/* One where the condition is above 0, and the other where it is not. */
static void emit_either(const tw_emit_cursor *at, tw_statements *body, tw_expr condition,
                        tw_vector_op one, tw_vector_op other) {
    tw_emit_vector(
        at, tw_emit_if(at, body, tw_combine(at, tw_literal(at, 1), TW_EXPR_SUB, condition)), other);
    tw_emit_vector(at, tw_emit_if(at, body, condition), one);
}

void tw_emit_formula(const tw_emit_cursor *at, tw_statements *body) {
    const tw_map_work *work = at->work;
    box shape = {0};
    if (add_axes(at, TW_AXIS_KEPT, work->loop_rank, &shape) == 0)
        extend(&shape, -1, tw_literal(at, 1));
    tw_vector_op vector = {.formula = work->formula,
                           .row_rank = add_axes(at, TW_AXIS_ROW, work->loop_rank, &shape)};
    tw_region *regions = TW_NEW(at->arena, tw_region, work->formula.inputs + work->formula.outputs);
    vector.inputs = regions;
    vector.outputs = regions + work->formula.inputs;
    if (work->kind == TW_NEST_CONTRACTION)
        *regions++ = region_at(at, &at->accumulator, &shape);
    for (int i = 0; i < work->operand_count; i++)
        if (work->operands[i].use > TW_USE_B)
            *regions++ = region_at(at, &at->sites[i], &shape);

    if (at->is_inside_mask) {
        tw_vector_op masked = vector;
        masked.formula = *at->masked_formula;
        emit_either(at, body, at->is_inside_mask, compacted(at->arena, vector), masked);
    } else if (work->kind == TW_NEST_CONTRACTION || at->loops.tile_loops == at->loops.loop_count) {
        tw_emit_vector(at, tw_unless_empty(at, body, ~0U), vector);
    } else {
        emit_either(at, body, tw_past_first(at, tw_work_axes(work, TW_AXIS_ROW)),
                    resumed(at->arena, vector), vector);
    }
}
