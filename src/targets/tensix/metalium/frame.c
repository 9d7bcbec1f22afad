/* Every way to lay an operation's axes on tiles is tried, and the one with the least work wins. An
 * operand that lies otherwise costs its retiling. */
#include "targets/tensix/metalium/frame.h"

#include <math.h>

/* Rough costs, where moving a tile into Dst is 1. */
#define OPERATION 3.0
#define RETILING 8.0
#define ELEMENT 0.04

typedef TW_LIST(tw_frame_side) side_list;

typedef struct {
    tw_stage_plan *plan;
    const tw_statement *statement;
    tw_use uses[TW_MAX_USES];
    int count;
    tw_tile_frame frame;
} search;

/* An operand as a frame sees it. */
typedef struct {
    const tw_region *region;
    int64_t strides[2], lines[2];
    unsigned outer; /* the other axes along which it moves */
    bool is_even;   /* along each side, its strides are in proportion to the pitches */
} view;

tw_tile_frame *tw_frame_of(const tw_frames *frames, const tw_statement *statement) {
    uintptr_t key = (uintptr_t)statement->copy;
    return &frames->items.items[tw_table_get(&frames->index, &key, sizeof key)];
}

int64_t tw_side_lines(const tw_tile_frame *frame, const tw_frame_side *side) {
    int64_t lines = 1;
    for (int i = 0; i < side->count; i++)
        lines += (frame->most[side->axes[i]] - 1) * side->pitches[i];
    return lines;
}

unsigned tw_side_axis_set(const tw_frame_side *side) {
    unsigned axes = 0;
    for (int i = 0; i < side->count; i++)
        axes |= 1U << side->axes[i];
    return axes;
}

tw_operand_sides tw_sides_of(const tw_tile_frame *frame, const tw_statement *statement, int use) {
    const tw_frame_side *rows = &frame->sides[TW_FRAME_ROWS],
                        *columns = &frame->sides[TW_FRAME_COLUMNS],
                        *depth = &frame->sides[TW_FRAME_DEPTH];
    if (statement->kind != TW_DO_MATMUL || use == 2)
        return (tw_operand_sides){{rows, columns}};
    if (use == 0)
        return (tw_operand_sides){{rows, depth}};
    return tw_side_stride(&statement->matmul->b, depth) == 1 ? (tw_operand_sides){{columns, depth}}
                                                             : (tw_operand_sides){{depth, columns}};
}

static unsigned long_axes(const tw_tile_frame *frame) {
    unsigned axes = 0;
    for (int axis = 0; axis < frame->rank; axis++)
        axes |= (unsigned)(frame->most[axis] > 1) << axis;
    return axes;
}

static unsigned moving_axes(const tw_tile_frame *frame, const tw_region *region) {
    unsigned axes = 0;
    for (int axis = 0; axis < region->rank; axis++)
        axes |= (unsigned)(region->spans[axis].stride != 0) << axis;
    return axes & long_axes(frame);
}

static double volume(const tw_tile_frame *frame, unsigned axes) {
    double product = 1;
    for (int axis = 0; axis < frame->rank; axis++)
        product *= axes >> axis & 1 ? (double)frame->most[axis] : 1;
    return product;
}

bool tw_needs_spreading(const tw_stage_plan *plan, const tw_tile_frame *frame,
                        const tw_statement *statement, const tw_region *region) {
    bool repeats = false;
    for (int i = TW_FRAME_ROWS; i <= TW_FRAME_COLUMNS; i++)
        repeats |= frame->sides[i].count && !tw_side_stride(region, &frame->sides[i]);
    return repeats && region->buffer < plan->mapped_buffers &&
           tw_is_integer(tw_planned_buffer(plan, region->buffer)->dtype) &&
           tw_compares_integers(statement);
}

static view view_of(const search *s, int use) {
    const tw_region *region = s->uses[use].region;
    view v = {region, .outer = moving_axes(&s->frame, region), .is_even = true};
    tw_operand_sides own = tw_sides_of(&s->frame, s->statement, use);
    for (int k = 0; k < 2; k++) {
        const tw_frame_side *side = own.sides[k];
        v.strides[k] = tw_side_stride(region, side);
        v.lines[k] = v.outer & tw_side_axis_set(side) ? tw_side_lines(&s->frame, side) : 1;
        v.outer &= ~tw_side_axis_set(side);
        for (int i = 0; i < side->count; i++)
            v.is_even &= tw_stride_along(region, side->axes[i]) == v.strides[k] * side->pitches[i];
    }
    return v;
}

/* The matrix unit transposes a tile, but keeps only 10 bits of a mantissa. */
static bool may_flip(const search *s, int use, const view *v) {
    const tw_buffer *buffer = tw_planned_buffer(s->plan, v->region->buffer);
    bool has_few_bits = tw_held_dtype(buffer->dtype) != TW_F32 ||
                        (buffer->role == TW_BUFFER_RING && buffer->producer == TW_STREAM_MATRIX);
    return s->statement->kind == TW_DO_VECTOR && v->strides[0] == 1 && v->strides[1] > 1 &&
           has_few_bits && (buffer->role == TW_BUFFER_RING || !s->uses[use].writes);
}

static tw_tiling tiling_for(const search *s, int use, const view *v) {
    int64_t down = v->strides[0], across = v->strides[1], widest = tw_max(down, across);
    tw_tiling tiling = {.columns = widest,
                        .is_transposed =
                            (across > 1 || (down == 1 && !across)) && !may_flip(s, use, v)};
    for (int axis = 0; axis < v->region->rank; axis++) {
        int64_t stride = v->region->spans[axis].stride;
        if (v->outer >> axis & 1 && stride > widest && (!tiling.plane || stride < tiling.plane))
            tiling.plane = stride;
    }
    if (widest <= 1)
        tiling.columns = tiling.plane
                             ? tiling.plane
                             : tw_max(tw_planned_buffer(s->plan, v->region->buffer)->elements, 1);
    if (tiling.plane % (tiling.columns * TW_TILE) == 0)
        tiling.plane = 0;
    return tiling;
}

/* Whether the operand is whole tiles wherever its offset is the start of one. */
static bool fits(const search *s, int use, const view *v, tw_tiling tiling) {
    int minor = tiling.is_transposed || may_flip(s, use, v) ? 0 : 1;
    int64_t columns = v->lines[minor], rows = v->lines[1 - minor];
    bool holds = v->is_even && (columns == 1 || v->strides[minor] == 1) &&
                 (rows == 1 || v->strides[1 - minor] == tiling.columns) &&
                 tiling.plane % tiling.columns == 0;
    for (int axis = 0; axis < v->region->rank; axis++) {
        int64_t stride = v->region->spans[axis].stride, steps = s->frame.most[axis] - 1;
        if (!(v->outer >> axis & 1) || (stride > 0 && tiling.plane && stride % tiling.plane == 0))
            continue;
        bool is_beside = stride < tiling.columns;
        holds &= stride > 0 && stride % (is_beside ? TW_TILE : TW_TILE * tiling.columns) == 0;
        *(is_beside ? &columns : &rows) += steps * (is_beside ? stride : stride / tiling.columns);
    }
    /* A sub-block takes B's tiles from consecutive pages. */
    bool is_b = s->statement->kind == TW_DO_MATMUL && use == 1;
    return holds && columns <= tiling.columns &&
           (!tiling.plane || rows * tiling.columns <= tiling.plane) &&
           !(is_b && tiling.is_transposed && v->lines[1] > 1);
}

static bool is_retiled(const search *s, int use) {
    return tw_has_remedy(s->plan, s->uses[use].region->buffer,
                         tw_retiling_of(s->plan, s->statement, s->uses[use]));
}

/* The tiling by which the operand is used where it lies, or one with no columns. */
static tw_tiling own_tiling(const search *s, int use, const view *v) {
    const tw_circular_buffer *buffer = tw_circular_buffer_of(s->plan, v->region->buffer);
    tw_tiling tiling = buffer->tiling.columns ? buffer->tiling : tiling_for(s, use, v);
    bool stays = !is_retiled(s, use) && !buffer->is_folded && fits(s, use, v, tiling) &&
                 !tw_needs_spreading(s->plan, &s->frame, s->statement, v->region);
    return stays ? tiling : (tw_tiling){0};
}

static double operand_cost(const search *s, int use) {
    view v = view_of(s, use);
    tw_tiling tiling = own_tiling(s, use, &v);
    double planes = volume(&s->frame, v.outer);
    double tiles =
        planes * (double)(tw_ceil_div(v.lines[0], TW_TILE) * tw_ceil_div(v.lines[1], TW_TILE));
    double singly = ELEMENT * planes * (double)(v.lines[0] * v.lines[1]);
    if (tiling.columns)
        return tiles + (tiling.is_transposed ? singly : may_flip(s, use, &v) ? tiles : 0);
    /* What retiling has added is not retiled again, and nor are sums that build up. */
    if (v.region->buffer >= s->plan->mapped_buffers ||
        (s->statement->kind == TW_DO_MATMUL && s->uses[use].writes && !is_retiled(s, use)))
        return 1e15 + tiles;
    return RETILING * (1 + tiles) + (v.strides[1] == 1 ? 0 : singly);
}

static double frame_cost(const search *s) {
    unsigned outer = long_axes(&s->frame);
    double tiles = 1;
    for (const tw_frame_side *side = s->frame.sides; side < s->frame.sides + TW_FRAME_SIDES;
         side++) {
        outer &= ~tw_side_axis_set(side);
        tiles *= (double)tw_ceil_div(tw_side_lines(&s->frame, side), TW_TILE);
    }
    double cost = (OPERATION * tiles + 1) * volume(&s->frame, outer);
    for (int use = 0; use < s->count; use++)
        cost += operand_cost(s, use);
    return cost;
}

/* Adds the axis that comes next in the anchor's memory. Only rows may have gaps between them, as
 * nothing sums along those. */
static bool extend(const search *s, tw_frame_side *side, unsigned axes, const tw_region *anchor,
                   bool allows_gaps) {
    int top = side->axes[side->count - 1];
    int64_t unit = tw_side_stride(anchor, side), lines = tw_side_lines(&s->frame, side);
    bool is_dense = s->uses[0].region->spans[top].extent->kind == TW_EXPR_NUMBER;
    for (int axis = 0; unit > 0 && axis < anchor->rank; axis++) {
        int64_t stride = anchor->spans[axis].stride, pitch = stride / unit;
        if (!((axes & ~tw_side_axis_set(side)) >> axis & 1) || stride % unit ||
            !(allows_gaps ? pitch >= lines && pitch < 2 * lines : is_dense && pitch == lines))
            continue;
        side->axes[side->count] = axis;
        side->pitches[side->count++] = pitch;
        return true;
    }
    return false;
}

/* The last of the operands that move along the most of these axes. */
static const tw_region *anchor_for(const search *s, unsigned axes) {
    const tw_region *anchor = s->uses[0].region;
    for (int use = 1; use < s->count; use++)
        if (volume(&s->frame, moving_axes(&s->frame, s->uses[use].region) & axes) >=
            volume(&s->frame, moving_axes(&s->frame, anchor) & axes))
            anchor = s->uses[use].region;
    return anchor;
}

static void add_sides(const search *s, tw_arena *arena, side_list *sides, unsigned axes,
                      bool allows_gaps) {
    const tw_region *anchor = anchor_for(s, axes);
    for (int axis = s->frame.rank - 1; axis >= 0; axis--) {
        tw_frame_side side = {1, {axis}, {1}};
        if (!(axes >> axis & 1))
            continue;
        do
            TW_PUSH(arena, *sides, side);
        while (extend(s, &side, axes, anchor, allows_gaps));
    }
}

static unsigned innermost(const tw_region *region, unsigned axes) {
    int found = -1;
    for (int axis = 0; axis < region->rank; axis++)
        if (axes >> axis & 1 &&
            (found < 0 || region->spans[axis].stride < region->spans[found].stride))
            found = axis;
    return found < 0 ? 0 : 1U << found;
}

static void list_sides(const search *s, tw_arena *arena, side_list lists[TW_FRAME_SIDES]) {
    unsigned reduced = long_axes(&s->frame) & s->frame.reduced,
             kept = long_axes(&s->frame) & ~reduced;
    if (s->statement->kind == TW_DO_MATMUL) {
        unsigned in_a = moving_axes(&s->frame, s->uses[0].region),
                 in_b = moving_axes(&s->frame, s->uses[1].region);
        const tw_region *sums = s->uses[2].region;
        unsigned rows = kept & in_a & ~in_b;
        if (tw_has_remedy(s->plan, sums->buffer, TW_KEEP_PLANES))
            rows = innermost(sums, rows);
        add_sides(s, arena, &lists[TW_FRAME_ROWS], rows, true);
        add_sides(s, arena, &lists[TW_FRAME_COLUMNS], kept & in_b & ~in_a, false);
        add_sides(s, arena, &lists[TW_FRAME_DEPTH], reduced & in_a & in_b, false);
    } else {
        add_sides(s, arena, &lists[TW_FRAME_ROWS], kept, true);
        add_sides(s, arena, &lists[TW_FRAME_COLUMNS], reduced, false);
        add_sides(s, arena, &lists[TW_FRAME_COLUMNS], kept, false);
    }
    for (int i = 0; i < TW_FRAME_SIDES; i++)
        TW_PUSH(arena, lists[i], (tw_frame_side){0});
}

static tw_tile_frame best_frame(search *s) {
    tw_arena *arena = tw_arena_create(s->plan->arena);
    side_list lists[TW_FRAME_SIDES] = {0};
    list_sides(s, arena, lists);
    tw_tile_frame best = s->frame;
    double least = INFINITY;
    for (int way = 0; way < lists[0].count * lists[1].count * lists[2].count; way++) {
        for (int i = 0, rest = way; i < TW_FRAME_SIDES; rest /= lists[i++].count)
            s->frame.sides[i] = lists[i].items[rest % lists[i].count];
        if (tw_side_axis_set(&s->frame.sides[TW_FRAME_ROWS]) &
            tw_side_axis_set(&s->frame.sides[TW_FRAME_COLUMNS]))
            continue;
        double cost = frame_cost(s);
        if (cost < least) {
            least = cost;
            best = s->frame;
        }
    }
    tw_arena_destroy(arena);
    return best;
}

/* As one row, a long list would fill 1 in 32 of its tiles' places. */
static bool is_list(const search *s) {
    unsigned axes = long_axes(&s->frame);
    if (s->statement->kind != TW_DO_VECTOR || __builtin_popcount(axes) != 1 ||
        axes & s->frame.reduced || tw_compares_integers(s->statement) ||
        volume(&s->frame, axes) <= TW_TILE)
        return false;
    for (int use = 0; use < s->count; use++) {
        const tw_region *region = s->uses[use].region;
        const tw_circular_buffer *buffer = tw_circular_buffer_of(s->plan, region->buffer);
        int64_t stride = tw_stride_along(region, __builtin_ctz(axes));
        if ((buffer->tiling.columns && !buffer->is_folded) || stride < 0 || stride > 1 ||
            is_retiled(s, use) || tw_is_packed(buffer->dtype) ||
            buffer->buffer >= s->plan->mapped_buffers)
            return false;
    }
    return true;
}

static tw_status choose_frame(tw_stage_plan *plan, const tw_statement *statement,
                              tw_tile_frame *frame) {
    search s = {plan, statement, .frame = *frame};
    s.count = tw_uses(statement, s.uses);
    if (is_list(&s)) {
        s.frame.folds = true;
        s.frame.sides[TW_FRAME_COLUMNS] =
            (tw_frame_side){1, {__builtin_ctz(long_axes(frame))}, {1}};
    } else {
        s.frame = best_frame(&s);
    }
    *frame = s.frame;
    for (int use = 0; use < s.count; use++) {
        view v = view_of(&s, use);
        tw_tiling tiling = frame->folds ? (tw_tiling){.columns = TW_TILE} : own_tiling(&s, use, &v);
        tw_circular_buffer *buffer = tw_circular_buffer_of(plan, v.region->buffer);
        buffer->is_folded |= frame->folds;
        if (tiling.columns)
            buffer->tiling = tiling;
        else
            TW_TRY(tw_need_remedy(plan, v.region->buffer,
                                  tw_retiling_of(plan, statement, s.uses[use])));
    }
    return TW_OK;
}

static tw_tile_frame empty_frame(const tw_statement *statement) {
    tw_use uses[TW_MAX_USES];
    tw_uses(statement, uses);
    tw_tile_frame frame = {.rank = uses[0].region->rank};
    int reduced =
        statement->kind == TW_DO_MATMUL ? statement->matmul->summed : statement->vector->row_rank;
    frame.reduced = ((1U << reduced) - 1) << (frame.rank - reduced);
    for (int axis = 0; axis < frame.rank; axis++)
        frame.most[axis] = 1;
    return frame;
}

static void measure(const tw_stage_plan *plan, const tw_flat_body *flat, tw_frames *frames) {
    for (int core = 0; core < tw_stage_cores(&plan->stage); core++) {
        tw_cursor at;
        tw_cursor_start(&at, flat, plan->program, &plan->stage, core);
        for (const tw_statement *each; (each = tw_cursor_next(&at));) {
            tw_tile_frame *frame = tw_frame_of(frames, each);
            const tw_region *box =
                each->kind == TW_DO_MATMUL ? &each->matmul->a : each->vector->outputs;
            for (int axis = 0; axis < frame->rank; axis++)
                frame->most[axis] =
                    tw_max(frame->most[axis], tw_expr_value(box->spans[axis].extent, at.values));
        }
    }
}

/* Products decide the tilings, then formulas, and last those that only write a number. */
enum { PRODUCTS, FORMULAS, FILLS, TURNS, NEVER };

static int turn_of(const tw_flat_statement *entry) {
    const tw_statement *statement = entry->statement;
    return tw_is_block(statement)              ? NEVER
           : statement->kind == TW_DO_MATMUL   ? PRODUCTS
           : statement->vector->formula.inputs ? FORMULAS
                                               : FILLS;
}

tw_status tw_choose_frames(tw_stage_plan *plan, tw_frames *frames) {
    tw_flat_body flat =
        tw_flatten(plan->arena, &plan->stage.body, ~0U, 1U << TW_DO_MATMUL | 1U << TW_DO_VECTOR);
    *frames = (tw_frames){0};
    tw_forget_circular_buffers(plan);
    if (!flat.count)
        return TW_OK;
    const tw_flat_statement *end = flat.items + flat.count;
    for (const tw_flat_statement *entry = flat.items; entry < end; entry++) {
        if (turn_of(entry) == NEVER)
            continue;
        uintptr_t key = (uintptr_t)entry->statement->copy;
        tw_table_put(plan->arena, &frames->index, &key, sizeof key, frames->items.count);
        TW_PUSH(plan->arena, frames->items, empty_frame(entry->statement));
    }
    measure(plan, &flat, frames);
    for (int turn = 0; turn < TURNS; turn++)
        for (const tw_flat_statement *entry = flat.items; entry < end; entry++)
            if (turn_of(entry) == turn)
                TW_TRY(choose_frame(plan, entry->statement, tw_frame_of(frames, entry->statement)));
    return TW_OK;
}
