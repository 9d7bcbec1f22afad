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
    tw_expr offset = tw_literal(at, site->offset);
    for (int axis = 0; axis < at->work->loop_rank; axis++)
        if (site->absolute >> axis & 1)
            offset =
                tw_expr_make(at->arena, TW_EXPR_ADD, offset,
                             tw_with_number(at, at->start[axis], TW_EXPR_MUL, site->strides[axis]));
    return (tw_region){site->buffer, offset, shape->rank, spans};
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

    int joined = tw_joined_axes(work, at->schedule, a->strides, b->strides);
    matmul.summed = add_axes(at, TW_AXIS_SUMMED, work->loop_rank - joined, &shape) + 1;
    tw_expr depth = tw_literal(at, 1);
    for (int axis = work->loop_rank - joined; axis < work->loop_rank; axis++)
        depth = tw_expr_make(at->arena, TW_EXPR_MUL, depth, at->extent[axis]);
    extend(&shape, joined ? work->loop_rank - 1 : -1, depth);
    matmul.a = region_at(at, a, &shape);
    matmul.b = region_at(at, b, &shape);
    bool spills = at->schedule->order[TW_SIDE_COUNT - 1] != TW_SIDE_K;
    matmul.accumulate = tw_past_first(at, spills ? 0 : tw_work_axes(work, TW_AXIS_SUMMED));
    if (tw_mesh_of(work->chip)) {
        tw_matmul_shape full = tw_block_shape(work, at->schedule, joined);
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

static void add_vector(tw_arena *arena, tw_statements *body, tw_vector_op vector, tw_expr guard) {
    tw_statement statement = {
        .kind = TW_DO_VECTOR, .stream = TW_STREAM_VECTOR, .vector = TW_CLONE(arena, &vector, 1)};
    if (guard) {
        tw_statement guarded = {.kind = TW_DO_IF, .block.amount = guard};
        TW_PUSH(arena, guarded.block.body, statement);
        statement = guarded;
    }
    TW_PUSH(arena, *body, statement);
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

    if (work->kind == TW_NEST_CONTRACTION || at->loops.tile_loops == at->loops.loop_count) {
        add_vector(at->arena, tw_unless_empty(at, body, ~0U), vector, NULL);
        return;
    }
    tw_expr begun = tw_past_first(at, tw_work_axes(work, TW_AXIS_ROW));
    add_vector(at->arena, body, vector,
               tw_expr_make(at->arena, TW_EXPR_SUB, tw_literal(at, 1), begun));
    add_vector(at->arena, body, resumed(at->arena, vector), begun);
}
