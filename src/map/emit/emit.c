/* The loops of a stage, and the hand-overs of its rings. Read from top to bottom, the statements
 * are an order in which they could run one at a time, which is why a stage cannot deadlock. */
#include "map/emit/emit.h"

#include "base/integer.h"
#include "chip/mesh.h"
#include "map/emit/cursor.h"
#include "map/search/split.h"

/* The operands with rings of their own, among those of some uses, that change at a level. */
static unsigned rings_at(const tw_emit_cursor *at, int level, tw_operand_use first,
                         tw_operand_use last) {
    unsigned operands = 0;
    for (int i = 0; i < at->work->operand_count; i++) {
        const tw_work_operand *operand = &at->work->operands[i];
        if (at->rings[i].exists && at->rings[i].level == level && operand->use >= first &&
            operand->use <= last)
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
            tw_emit_load(at, body, stream, i, NULL);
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
    if (operands & sent && at->schedule->split == TW_SPLIT_SHARED_READS) {
        tw_emit_shared_reads(at, body, operands, operands & sent);
        hand(at, body, TW_DO_ACQUIRE, tw_consumer_of, operands);
        return;
    }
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
        at, tw_with_number(at, at->share_extent[axis], TW_EXPR_ADD, block - 1), TW_EXPR_DIV, block);
    if (at->schedule->split != TW_SPLIT_REUSE)
        trips = tw_literal(at, at->loops.trips[axis]);
    return (tw_statement){.kind = TW_DO_FOR, .block = {loop_name(at, axis), trips}};
}

static void enter(tw_emit_cursor *at, int level, tw_expr index) {
    int axis = at->loops.loops[level];
    int64_t block = at->schedule->block[axis];
    tw_expr done = tw_with_number(at, index, TW_EXPR_MUL, block), all = at->share_extent[axis];
    at->done[axis] = done;
    at->start[axis] = tw_expr_make(at->arena, TW_EXPR_ADD, at->share_start[axis], done);
    at->extent[axis] = tw_block_extent(at, all, done, block);
    int64_t last_span = (at->work->axes[axis].extent - 1) % at->schedule->span[axis] + 1;
    if (at->schedule->split != TW_SPLIT_REUSE &&
        tw_ceil_div(last_span, block) < at->loops.trips[axis])
        at->left[axis] = tw_expr_make(at->arena, TW_EXPR_SUB, all, done);
}

/* The next loop, or inside all of them the operation itself. */
static void emit_inside(tw_emit_cursor *at, tw_statements *body, int level) {
    if (level < at->loops.loop_count) {
        int axis = at->loops.loops[level];
        tw_statement loop = loop_over(at, level);
        enter(at, level, tw_expr_variable(at->arena, TW_VAR_LOOP + level + at->extra_loops));
        tw_emit_loops(at, &loop.block.body, level + 1);
        tw_set_share(at, axis, at->share_start[axis], at->share_extent[axis]);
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

unsigned tw_emit_fetches(const tw_emit_cursor *at, tw_statements *body, int level) {
    unsigned inputs = rings_at(at, level, TW_USE_A, TW_USE_INPUT);
    fetch(at, body, inputs);
    return inputs;
}

void tw_emit_releases(const tw_emit_cursor *at, tw_statements *body, unsigned inputs) {
    hand(at, body, TW_DO_RELEASE, tw_consumer_of, inputs);
}

void tw_emit_loops(tw_emit_cursor *at, tw_statements *body, int level) {
    if (level == at->loops.tile_loops && at->accumulator_ring.exists) {
        emit_tile_with_epilogue(at, body, level);
        return;
    }
    unsigned inputs = tw_emit_fetches(at, body, level);
    unsigned outputs = rings_at(at, level, TW_USE_OUTPUT, TW_USE_OUTPUT);
    hand(at, body, TW_DO_ACQUIRE, tw_producer_of, outputs);
    emit_inside(at, body, level);
    tw_emit_releases(at, body, inputs);
    put_away(at, body, outputs);
}

tw_stage tw_emit_stage(tw_program *program, const tw_group *group, const tw_candidate *chosen,
                       int64_t base) {
    const tw_mesh *mesh = tw_mesh_of(group->works->chip);
    int64_t cores = chosen->cores;
    int64_t width = group->count == 1 ? tw_grid_width(group->works, &chosen->schedule)
                    : mesh            ? tw_min(cores, mesh->grid_x)
                                      : cores;
    for (const tw_map_work *work = group->works; work < group->works + group->count; work++)
        for (int i = 0; i < work->operand_count; i++) /* a core must be in the grid to receive */
            if (work->operands[i].use == TW_USE_OUTPUT && !work->operands[i].chained)
                width = tw_max(width, work->operands[i].holders);
    tw_stage stage = {.grid_x = (int)width, .grid_y = (int)tw_ceil_div(cores, width)};
    tw_emit_cursor at = {.arena = program->arena};
    tw_statements *body = &stage.body;
    if (cores % width)
        body = tw_emit_if(&at, body,
                          tw_combine(&at, tw_literal(&at, cores), TW_EXPR_SUB,
                                     tw_expr_variable(at.arena, TW_VAR_CORE)));
    tw_ring_space space = {.program = program, .addresses[TW_SCRATCHPAD] = base};
    if (group->count > 1) {
        tw_emit_group(&space, body, group, chosen->tiling);
    } else if (group->works->kind == TW_NEST_OPAQUE) {
        tw_emit_exchange(&space, body, group->works, &chosen->schedule);
    } else {
        tw_emit_begin(&at, &space, group->works, &chosen->schedule);
        tw_emit_loops(&at, body, 0);
    }
    stage.counters = space.counters;
    return stage;
}
