#include "map/group/work.h"

#include "base/integer.h"
#include "chip/array.h"
#include "chip/mesh.h"

#include <stdlib.h>
#include <string.h>

int tw_add_value(tw_arena *arena, tw_values *values, tw_dtype dtype, int64_t elements) {
    TW_PUSH(arena, *values, (tw_value){.node = TW_NONE, .dtype = dtype, .elements = elements});
    return values->count - 1;
}

static void add_operand(tw_map_work *work, const tw_values *values, tw_operand_use use,
                        const tw_access *access) {
    if (access->node == TW_NONE)
        return;
    work->operands[work->operand_count++] =
        (tw_work_operand){.use = use,
                          .value = access->node,
                          .dtype = values->items[access->node].dtype,
                          .access = *access};
}

static void choose_precision(tw_map_work *work, const tw_graph *graph, const tw_chip *chip) {
    tw_dtype operand = tw_node_at(graph, work->operands[0].value)->type.dtype;
    bool real = tw_dtypes[operand].is_float;
    work->precision = real ? chip->matrix.input : operand;
    work->accumulator = !real                                         ? TW_I32
                        : tw_dtypes[chip->matrix.accumulate].is_float ? chip->matrix.accumulate
                                                                      : TW_F32;
}

tw_map_work tw_work_from_nest(tw_arena *arena, const tw_graph *graph, const tw_nest *nest,
                              const tw_values *values, const tw_chip *chip, unsigned fuses) {
    tw_map_work work = {.chip = chip,
                        .kind = nest->kind,
                        .layer = tw_node_at(graph, nest->anchor)->layer,
                        .macs = tw_node_macs(graph, nest->anchor),
                        .rank = nest->rank,
                        .loop_rank = nest->kept + nest->row + nest->summed,
                        .padding = nest->padding,
                        .scatters = tw_node_at(graph, nest->anchor)->op == TW_OP_SCATTER,
                        .formula = nest->formula,
                        .joins_taps = fuses & TW_FUSES_TAPS && !tw_slides_windows(chip)};
    memcpy(work.axes, nest->axes, (size_t)nest->rank * sizeof(tw_axis));
    work.formula.steps = TW_CLONE(arena, nest->formula.steps, nest->formula.count);
    tw_work_operand operands[TW_MOST_OPERANDS];
    work.operands = operands;
    add_operand(&work, values, TW_USE_A, &nest->a);
    add_operand(&work, values, TW_USE_B, &nest->b);
    for (int i = 0; i < nest->input_count; i++)
        add_operand(&work, values, TW_USE_INPUT, &nest->inputs[i]);
    for (int i = 0; i < nest->output_count; i++)
        add_operand(&work, values, TW_USE_OUTPUT, &nest->outputs[i]);
    add_operand(&work, values, TW_USE_INDICES, &nest->indices);
    if (work.kind == TW_NEST_CONTRACTION)
        choose_precision(&work, graph, chip);
    tw_work_analyse(&work);
    return tw_work_copy(arena, &work);
}

tw_map_work tw_work_copy(tw_arena *arena, const tw_map_work *work) {
    tw_map_work copy = *work;
    copy.operands = TW_CLONE(arena, work->operands, work->operand_count);
    return copy;
}

bool tw_work_cut(tw_map_work *work, const tw_access *access, int64_t boundary) {
    tw_loop_space space = {work->axes, &work->rank, &work->operands->access, work->operand_count,
                           sizeof(tw_work_operand)};
    int before = work->rank;
    bool is_cut = tw_cut_loops(&space, access, boundary);
    work->loop_rank += work->rank - before;
    return is_cut;
}

unsigned tw_work_axes(const tw_map_work *work, tw_axis_role role) {
    unsigned axes = 0;
    for (int axis = 0; axis < work->rank; axis++)
        axes |= (unsigned)(work->axes[axis].role == role) << axis;
    return axes;
}

const tw_work_operand *tw_work_output(const tw_map_work *work) {
    const tw_work_operand *operand = work->operands;
    while (operand->use != TW_USE_OUTPUT)
        operand++;
    return operand;
}

static const int64_t in_order[TW_MAX_AXES]; /* strides that leave axes as they are */

/* Keeps `axes` sorted by falling stride, and equal ones in the order in which they came. */
static void insert_by_stride(int *axes, int *count, int axis, const int64_t *strides) {
    int at = (*count)++;
    for (; at > 0 && llabs(strides[axes[at - 1]]) < llabs(strides[axis]); at--)
        axes[at] = axes[at - 1];
    axes[at] = axis;
}

static void find_dims(const tw_map_work *work, tw_work_operand *operand) {
    const tw_access *access = &operand->access;
    operand->loops = 0;
    operand->dim_count = 0;
    memset(operand->dims, 0, sizeof operand->dims);
    operand->padded = false;
    for (int axis = 0; axis < work->rank; axis++) {
        const tw_axis *facts = &work->axes[axis];
        bool indexed = work->kind == TW_NEST_INDEXED && operand->use != TW_USE_INDICES &&
                       axis < work->loop_rank;
        if (access->windows >> axis & 1) {
            operand->loops |= 1U << facts->position | (facts->tap < 0 ? 0 : 1U << facts->tap);
            operand->padded |= tw_window_pads(work->axes, axis);
        } else if (axis < work->loop_rank && (access->strides[axis] || indexed)) {
            operand->loops |= 1U << axis;
        } else {
            continue;
        }
        insert_by_stride(operand->dims, &operand->dim_count, axis,
                         indexed ? in_order : access->strides);
    }
}

static void add_side(tw_map_work *work, tw_side side, unsigned axes, const int64_t *strides) {
    int sorted[TW_MAX_AXES], count = 0;
    for (int axis = 0; axis < work->loop_rank; axis++)
        if (axes >> axis & 1)
            insert_by_stride(sorted, &count, axis, strides);
    while (count)
        work->sides[side].axes[work->sides[side].count++] = sorted[--count];
}

static void find_contraction_sides(tw_map_work *work) {
    unsigned summed = tw_work_axes(work, TW_AXIS_SUMMED);
    unsigned outer = ((1U << work->loop_rank) - 1) & ~summed;
    unsigned a = work->operands[0].loops, b = work->operands[1].loops;
    work->batches = outer & a & b;
    add_side(work, TW_SIDE_M, outer & ~b, in_order);
    add_side(work, TW_SIDE_N, outer & b & ~a, in_order);
    /* The batches of patches are channels, and a block needs both many pixels and whole runs of
     * those. A mesh sends a along n, so there n must not move it. */
    bool are_channels = work->operands[1].access.windows && !tw_mesh_of(work->chip);
    add_side(work, are_channels ? TW_SIDE_N : TW_SIDE_M, work->batches, in_order);
    /* Joined axes may come in any order, so blocks follow the runs of the weights. */
    const tw_access *weights = &work->operands[1].access;
    add_side(work, TW_SIDE_K, summed,
             work->joins_taps && !weights->windows ? weights->strides : in_order);
}

/* Side n is the output's innermost axis and m follows the largest input, so that a block of a
 * transposition can have long runs in both. */
static void find_formula_sides(tw_map_work *work) {
    const tw_work_operand *output = tw_work_output(work), *largest = output;
    for (const tw_work_operand *input = work->operands; input < output; input++)
        if ((input->loops & output->loops) == output->loops && !input->access.windows &&
            work->kind == TW_NEST_FORMULA && largest == output)
            largest = input;
    unsigned kept = tw_work_axes(work, TW_AXIS_KEPT), inner = 0;
    if (kept)
        inner = 1U << (31 - __builtin_clz(kept));
    if (work->kind == TW_NEST_FORMULA && output->dim_count)
        inner = kept & 1U << output->dims[output->dim_count - 1];
    add_side(work, TW_SIDE_N, inner, in_order);
    add_side(work, TW_SIDE_M, kept & ~inner,
             work->kind == TW_NEST_FORMULA ? largest->access.strides : in_order);
    if (tw_work_can_split_rows(work))
        add_side(work, TW_SIDE_K, tw_work_axes(work, TW_AXIS_ROW), in_order);
}

/* A window's blocks are gathered from rows of pixels, so they have no tiles of their own. */
static unsigned find_tiled_axes(const tw_map_work *work) {
    if (!tw_mesh_of(work->chip) || work->rank > work->loop_rank)
        return 0;
    unsigned axes = 0, rows = work->kind == TW_NEST_FORMULA ? tw_work_axes(work, TW_AXIS_ROW) : 0;
    bool skips_m = rows && work->sides[TW_SIDE_N].count; /* a tile has only two sides */
    for (tw_side side = skips_m ? TW_SIDE_N : TW_SIDE_M; side < TW_SIDE_COUNT; side++)
        axes |= work->sides[side].count ? 1U << work->sides[side].axes[0] : 0;
    return (axes & ~work->batches) | (rows ? 1U << (31 - __builtin_clz(rows)) : 0);
}

void tw_work_analyse(tw_map_work *work) {
    for (tw_array_operand operand = 0; operand < TW_OPERAND_OTHER; operand++)
        work->buffers[operand] = tw_feeding_memory(work->chip, operand);
    for (int i = 0; i < work->operand_count; i++) {
        tw_work_operand *operand = &work->operands[i];
        find_dims(work, operand);
        operand->has_own_buffer =
            operand->use <= TW_USE_B && work->buffers[operand->use] != TW_SCRATCHPAD;
    }
    memset(work->sides, 0, sizeof work->sides);
    work->batches = 0;
    if (work->kind == TW_NEST_CONTRACTION)
        find_contraction_sides(work);
    else
        find_formula_sides(work);
    work->tiled = find_tiled_axes(work);
}

bool tw_work_only_stores(const tw_map_work *work) {
    return work->formula.count == 2 && work->formula.steps[0].kind == TW_STEP_LOAD;
}

bool tw_work_can_split_rows(const tw_map_work *work) {
    const tw_formula *formula = &work->formula;
    if (work->kind != TW_NEST_FORMULA || formula->outputs != 1 || formula->count + 2 > TW_MAX_STEPS)
        return false;
    if (tw_work_output(work)->loops & tw_work_axes(work, TW_AXIS_ROW) ||
        tw_work_output(work)->chained)
        return false;
    const tw_step *stored = &formula->steps[formula->steps[formula->count - 1].args[0]];
    for (const tw_step *step = formula->steps; step < formula->steps + formula->count; step++)
        if (step != stored && (step->kind == TW_STEP_REDUCE || step->kind == TW_STEP_SCAN))
            return false;
    return stored->kind == TW_STEP_REDUCE && !tw_reductions[stored->reduction].gives_index;
}
