/* The loops of a stage, and the hand-overs of its rings. Read from top to bottom, the statements
 * are an order in which they could run one at a time, which is why a stage cannot deadlock. */
#include "map/emit/emit.h"

#include "base/integer.h"
#include "map/emit/cursor.h"
#include "map/search/split.h"

/* The operands with rings of their own, among those of some uses, that change at a level. */
static unsigned rings_at(const tw_emit_cursor *at, int level, tw_operand_use first,
                         tw_operand_use last) {
    unsigned operands = 0;
    for (int i = 0; i < at->work->operand_count; i++) {
        const tw_work_operand *operand = &at->work->operands[i];
        if (at->rings[i].exists && at->rings[i].level == level && !operand->chained &&
            operand->use >= first && operand->use <= last)
            operands |= 1U << i;
    }
    return operands;
}

typedef tw_stream stream_of(const tw_emit_cursor *at, const tw_work_operand *operand);

static void hand(const tw_emit_cursor *at, tw_statements *body, tw_statement_kind kind,
                 stream_of *stream, unsigned operands) {
    for (int i = 0; i < at->work->operand_count; i++)
        if (operands >> i & 1)
            tw_emit_step(at, body, kind, stream(at, &at->work->operands[i]), at->sites[i].buffer);
}

/* Operands that arrive together share one fence, and so one latency. */
static void load_together(const tw_emit_cursor *at, tw_statements *body, unsigned operands) {
    if (!operands)
        return;
    tw_stream stream = tw_producer_of(at, &at->work->operands[__builtin_ctz(operands)]);
    for (int i = 0; i < at->work->operand_count; i++)
        if (operands >> i & 1) {
            tw_emit_step(at, body, TW_DO_ACQUIRE, stream, at->sites[i].buffer);
            tw_emit_load(at, body, stream, i);
        }
    tw_emit_step(at, body, TW_DO_FENCE, stream, 0);
    hand(at, body, TW_DO_RELEASE, tw_producer_of, operands);
}

/* A core reads its own blocks while b's sender reads b, and only then waits for it. */
static void fetch(const tw_emit_cursor *at, tw_statements *body, unsigned operands) {
    unsigned sent = 0;
    for (int i = 0; i < at->work->operand_count; i++)
        sent |= (unsigned)(tw_multicast_size(at->work, at->schedule, &at->work->operands[i]) > 1)
                << i;
    if (operands & sent & 1U << TW_USE_A)
        tw_emit_multicast(at, body, TW_USE_A);
    load_together(at, body, operands & ~sent);
    if (operands & sent & 1U << TW_USE_B)
        tw_emit_multicast(at, body, TW_USE_B);
    hand(at, body, TW_DO_ACQUIRE, tw_consumer_of, operands);
}

static void put_away(const tw_emit_cursor *at, tw_statements *body, unsigned outputs) {
    if (!outputs)
        return;
    hand(at, body, TW_DO_RELEASE, tw_producer_of, outputs);
    hand(at, body, TW_DO_ACQUIRE, tw_consumer_of, outputs);
    for (int i = 0; i < at->work->operand_count; i++)
        if (outputs >> i & 1)
            tw_emit_store(at, body, i);
    tw_emit_step(at, body, TW_DO_FENCE, TW_STREAM_STORE, 0);
    hand(at, body, TW_DO_RELEASE, tw_consumer_of, outputs);
}

static const char *loop_name(const tw_emit_cursor *at, int axis) {
    const tw_map_work *work = at->work;
    for (int i = 0; i < work->shared_count; i++)
        if (work->shared[i] == axis)
            return tw_format(at->arena, "s%d", i);
    for (tw_side side = TW_SIDE_M; side < TW_SIDE_COUNT; side++)
        for (int i = 0; i < work->sides[side].count; i++)
            if (work->sides[side].axes[i] == axis)
                return work->sides[side].count == 1 ? tw_format(at->arena, "%c", "mnk"[side])
                                                    : tw_format(at->arena, "%c%d", "mnk"[side], i);
    return "r";
}

static tw_statement loop_over(const tw_emit_cursor *at, int level) {
    int axis = at->loops.loops[level];
    int64_t block = at->schedule->block[axis];
    tw_expr trips = tw_with_number(
        at, tw_with_number(at, at->core_extent[axis], TW_EXPR_ADD, block - 1), TW_EXPR_DIV, block);
    if (at->schedule->split != TW_SPLIT_REUSE)
        trips = tw_literal(at, at->loops.trips[axis]);
    return (tw_statement){.kind = TW_DO_FOR, .block = {loop_name(at, axis), trips}};
}

static void enter(tw_emit_cursor *at, int level, tw_expr index) {
    int axis = at->loops.loops[level];
    int64_t block = at->schedule->block[axis];
    tw_expr done = tw_with_number(at, index, TW_EXPR_MUL, block), all = at->core_extent[axis];
    at->start[axis] = tw_expr_make(at->arena, TW_EXPR_ADD, at->core_start[axis], done);
    at->extent[axis] = block == 1 || (all->kind == TW_EXPR_NUMBER && all->value % block == 0)
                           ? tw_literal(at, block)
                           : tw_with_number(at, tw_expr_make(at->arena, TW_EXPR_SUB, all, done),
                                            TW_EXPR_MIN, block);
    int64_t last_span = (at->work->axes[axis].extent - 1) % at->schedule->span[axis] + 1;
    if (at->schedule->split != TW_SPLIT_REUSE &&
        tw_ceil_div(last_span, block) < at->loops.trips[axis])
        at->left[axis] = tw_expr_make(at->arena, TW_EXPR_SUB, all, done);
}

static tw_expr index_at(const tw_emit_cursor *at, int level) {
    return tw_expr_variable(at->arena, TW_VAR_LOOP + level);
}

static void emit_level(tw_emit_cursor *at, tw_statements *body, int level);

/* The next loop, or inside all of them the operation itself. */
static void emit_inside(tw_emit_cursor *at, tw_statements *body, int level) {
    if (level < at->loops.loop_count) {
        int axis = at->loops.loops[level];
        tw_statement loop = loop_over(at, level);
        enter(at, level, index_at(at, level));
        emit_level(at, &loop.block.body, level + 1);
        at->start[axis] = at->core_start[axis];
        at->extent[axis] = at->core_extent[axis];
        at->left[axis] = NULL;
        TW_PUSH(at->arena, *body, loop);
    } else if (at->work->kind == TW_NEST_CONTRACTION) {
        tw_emit_matmul(at, body);
    } else if (at->work->kind == TW_NEST_FORMULA) {
        tw_emit_formula(at, body);
    } else {
        tw_emit_store(at, body, 1);
        tw_emit_step(at, body, TW_DO_FENCE, TW_STREAM_STORE, 0);
    }
}

/* If the product takes several steps, the epilogue's operands are asked for after the last. */
static void emit_tile_with_epilogue(tw_emit_cursor *at, tw_statements *body, int level) {
    unsigned factors = rings_at(at, level, TW_USE_A, TW_USE_B);
    unsigned inputs = rings_at(at, level, TW_USE_INPUT, TW_USE_INPUT);
    unsigned partial = rings_at(at, level, TW_USE_PARTIAL, TW_USE_PARTIAL);
    unsigned outputs = rings_at(at, level, TW_USE_OUTPUT, TW_USE_OUTPUT);
    unsigned early = level == at->loops.loop_count ? inputs : 0;
    fetch(at, body, factors | early);
    tw_emit_step(at, body, TW_DO_ACQUIRE, TW_STREAM_MATRIX, at->accumulator.buffer);
    emit_inside(at, body, level);
    hand(at, body, TW_DO_RELEASE, tw_consumer_of, factors);
    tw_emit_step(at, body, TW_DO_RELEASE, TW_STREAM_MATRIX, at->accumulator.buffer);
    fetch(at, body, inputs & ~early);
    fetch(at, body, partial);
    tw_emit_step(at, body, TW_DO_ACQUIRE, TW_STREAM_VECTOR, at->accumulator.buffer);
    hand(at, body, TW_DO_ACQUIRE, tw_producer_of, outputs);
    tw_emit_formula(at, body);
    tw_emit_step(at, body, TW_DO_RELEASE, TW_STREAM_VECTOR, at->accumulator.buffer);
    hand(at, body, TW_DO_RELEASE, tw_consumer_of, inputs | partial);
    put_away(at, body, outputs);
}

static void emit_level(tw_emit_cursor *at, tw_statements *body, int level) {
    if (level == at->loops.tile_loops && at->accumulator_ring.exists) {
        emit_tile_with_epilogue(at, body, level);
        return;
    }
    unsigned inputs = rings_at(at, level, TW_USE_A, TW_USE_INPUT);
    unsigned outputs = rings_at(at, level, TW_USE_OUTPUT, TW_USE_OUTPUT);
    fetch(at, body, inputs);
    hand(at, body, TW_DO_ACQUIRE, tw_producer_of, outputs);
    emit_inside(at, body, level);
    hand(at, body, TW_DO_RELEASE, tw_consumer_of, inputs);
    put_away(at, body, outputs);
}

/* One work of a chain, for one block of the shared loops. */
static void emit_link(tw_emit_cursor *at, tw_statements *body, tw_stream stream, int ring) {
    tw_emit_step(at, body, TW_DO_ACQUIRE, stream, ring);
    emit_level(at, body, at->loops.shared_loops);
    tw_emit_step(at, body, TW_DO_RELEASE, stream, ring);
}

/* In the innermost shared loop the second work runs a block behind the first, so that the array
 * has the next block's product to do while the vector unit finishes this one. */
static void emit_skewed(tw_emit_cursor *pair, tw_statement *loop, int level) {
    tw_arena *arena = pair->arena;
    tw_expr index = index_at(pair, level);
    tw_statement ahead = {.kind = TW_DO_IF}, behind = {.kind = TW_DO_IF, .block.amount = index};
    ahead.block.amount = tw_expr_make(arena, TW_EXPR_SUB, loop->block.amount, index);
    loop->block.amount = tw_with_number(pair, loop->block.amount, TW_EXPR_ADD, 1);
    enter(&pair[0], level, index);
    enter(&pair[1], level, tw_with_number(pair, index, TW_EXPR_SUB, 1));
    emit_link(&pair[0], &ahead.block.body, TW_STREAM_VECTOR, pair[1].sites[0].buffer);
    emit_link(&pair[1], &behind.block.body, TW_STREAM_MATRIX, pair[1].sites[0].buffer);
    TW_PUSH(arena, loop->block.body, ahead);
    TW_PUSH(arena, loop->block.body, behind);
}

static void emit_chain(tw_emit_cursor *pair, tw_statements *body, int level) {
    if (pair->loops.shared_loops == 0) {
        emit_link(&pair[0], body, TW_STREAM_VECTOR, pair[1].sites[0].buffer);
        emit_link(&pair[1], body, TW_STREAM_MATRIX, pair[1].sites[0].buffer);
        return;
    }
    unsigned inputs[2];
    for (int i = 0; i < 2; i++) {
        inputs[i] = rings_at(&pair[i], level, TW_USE_A, TW_USE_INPUT);
        fetch(&pair[i], body, inputs[i]);
    }
    tw_statement loop = loop_over(pair, level);
    if (level + 1 == pair->loops.shared_loops) {
        emit_skewed(pair, &loop, level);
    } else {
        for (int i = 0; i < 2; i++)
            enter(&pair[i], level, index_at(pair, level));
        emit_chain(pair, &loop.block.body, level + 1);
    }
    TW_PUSH(pair->arena, *body, loop);
    for (int i = 0; i < 2; i++)
        hand(&pair[i], body, TW_DO_RELEASE, tw_consumer_of, inputs[i]);
}

tw_stage tw_emit_stage(tw_program *program, const tw_group *group, const tw_schedule *schedules,
                       int64_t base) {
    tw_emit_cursor pair[2];
    tw_ring_space space = {.program = program, .address = base};
    tw_emit_begin(&pair[0], &space, &group->works[0], &schedules[0]);
    int64_t cores = pair->loops.cores, width = tw_grid_width(group->works, schedules);
    for (const tw_map_work *work = group->works; work < group->works + group->count; work++)
        for (int i = 0; i < work->operand_count; i++) /* a core must be in the grid to receive */
            if (work->operands[i].use == TW_USE_OUTPUT)
                width = tw_max(width, work->operands[i].holders);
    tw_stage stage = {
        .grid_x = (int)width, .grid_y = (int)tw_ceil_div(cores, width), .counters = space.counters};
    tw_statements *body = &stage.body;
    if (cores % width)
        body = tw_emit_if(pair, body,
                          tw_expr_make(program->arena, TW_EXPR_SUB,
                                       tw_expr_number(program->arena, cores),
                                       tw_expr_variable(program->arena, TW_VAR_CORE)));
    if (group->count == 2) {
        tw_emit_begin(&pair[1], &space, &group->works[1], &schedules[1]);
        emit_chain(pair, body, 0);
    } else {
        emit_level(pair, body, 0);
    }
    return stage;
}
