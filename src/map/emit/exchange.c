/* A collective on one ring of chips. Each core takes a part of every piece, and passes it round to
 * the same core of the next chip, a few blocks at a time so that adding overlaps sending. */
#include "map/group/exchange.h"

#include "map/emit/cursor.h"

/* What a chip does with a piece: the one that it receives and its own make the result. */
enum { RECEIVES = 1, LOADS = 2, SENDS = 4, STORES = 8 };

typedef struct {
    tw_emit_cursor at;
    const tw_exchange *exchange;
    int own, result, wire; /* rings */
    tw_expr rank;          /* of this chip */
    int depth;             /* of loops */
    int axis;              /* along which the blocks lie */
    tw_core_share share;
    tw_expr passed, blocks; /* the blocks of earlier rounds, and of this one */
    tw_expr start[2], extent[2];
    int64_t slot_columns;
} exchanger;

static tw_region region_of(const exchanger *e, int buffer, tw_expr offset, int64_t row_stride,
                           tw_expr columns) {
    tw_region_span spans[] = {{e->extent[TW_PIECE_ROWS], row_stride}, {columns, 1}};
    return (tw_region){buffer, offset, TW_LENGTH(spans),
                       TW_CLONE(e->at.arena, spans, TW_LENGTH(spans))};
}

static tw_region slot_of(const exchanger *e, int ring) {
    return region_of(e, ring, tw_literal(&e->at, 0), e->slot_columns, e->extent[TW_PIECE_COLUMNS]);
}

/* The block of a piece in an operand, which may hold only that piece. The last pieces of a whole
 * that does not divide are short, or empty. */
static tw_region home_of(const exchanger *e, const tw_work_operand *operand, tw_expr piece) {
    const tw_emit_cursor *at = &e->at;
    int64_t length = operand->access.strides[TW_PIECE_ROWS];
    int64_t columns = at->work->axes[TW_PIECE_COLUMNS].extent;
    tw_expr first = e->start[TW_PIECE_COLUMNS], extent = e->extent[TW_PIECE_COLUMNS];
    bool is_whole = e->exchange->kind == TW_ALL_REDUCE ||
                    (operand->use == TW_USE_OUTPUT) == (e->exchange->kind == TW_ALL_GATHER);
    if (is_whole)
        first = tw_advance(at, first, piece, columns);
    if (is_whole && length % e->exchange->ring.size)
        extent = tw_combine(at, tw_combine(at, tw_literal(at, length), TW_EXPR_SUB, first),
                            TW_EXPR_MIN, extent);
    return region_of(e, operand->buffer, tw_advance(at, first, e->start[TW_PIECE_ROWS], length),
                     length, extent);
}

static void add_copy(const exchanger *e, tw_statements *body, tw_stream stream, tw_copy_op copy) {
    TW_PUSH(e->at.arena, *body,
            (tw_statement){TW_DO_COPY, stream, .copy = TW_CLONE(e->at.arena, &copy, 1)});
    tw_emit_step(&e->at, body, TW_DO_FENCE, stream, 0);
}

static void load(const exchanger *e, tw_statements *body, tw_expr piece) {
    const tw_emit_cursor *at = &e->at;
    tw_copy_op copy = {slot_of(e, e->own), .from = home_of(e, at->work->operands, piece)};
    tw_expr none[] = {tw_literal(at, 0), tw_literal(at, 0)};
    if (copy.from.spans[TW_PIECE_COLUMNS].extent != e->extent[TW_PIECE_COLUMNS])
        copy.before = TW_CLONE(at->arena, none, TW_LENGTH(none));
    tw_emit_step(at, body, TW_DO_ACQUIRE, TW_STREAM_LOAD, e->own);
    add_copy(e, body, TW_STREAM_LOAD, copy);
    tw_emit_step(at, body, TW_DO_RELEASE, TW_STREAM_LOAD, e->own);
}

static void store(const exchanger *e, tw_statements *body, tw_expr piece) {
    const tw_emit_cursor *at = &e->at;
    const tw_work_operand *output = tw_work_output(at->work);
    tw_copy_op copy = {.to = home_of(e, output, piece)};
    copy.from = region_of(e, e->result, tw_literal(at, 0), e->slot_columns,
                          copy.to.spans[TW_PIECE_COLUMNS].extent);
    copy.receivers = tw_holders_of(at, output);
    add_copy(e, body, TW_STREAM_STORE, copy);
}

static void combine(const exchanger *e, tw_statements *body, unsigned duties) {
    const tw_emit_cursor *at = &e->at;
    tw_dtype dtype = at->work->formula.steps->dtype;
    tw_region inputs[2], output = slot_of(e, e->result);
    tw_step steps[4];
    int count = 0;
    for (int duty = RECEIVES; duty <= LOADS; duty++)
        if (duties & duty) {
            inputs[count] = slot_of(e, duty == RECEIVES ? e->wire : e->own);
            steps[count] = (tw_step){TW_STEP_LOAD, dtype, .operand = count};
            tw_emit_step(at, body, TW_DO_ACQUIRE, TW_STREAM_VECTOR, inputs[count++].buffer);
        }
    int last = count - 1;
    if (count == 2)
        steps[++last] = (tw_step){TW_STEP_MAP, dtype, tw_reductions[e->exchange->reduction].combine,
                                  .args = {0, 1}};
    steps[last + 1] = (tw_step){TW_STEP_STORE, dtype, .args = {last}};
    tw_vector_op op = {.formula = {TW_CLONE(at->arena, steps, last + 2), last + 2, count, 1},
                       .inputs = TW_CLONE(at->arena, inputs, count),
                       .outputs = TW_CLONE(at->arena, &output, 1)};
    tw_emit_step(at, body, TW_DO_ACQUIRE, TW_STREAM_VECTOR, e->result);
    TW_PUSH(at->arena, *body,
            (tw_statement){TW_DO_VECTOR, TW_STREAM_VECTOR, .vector = TW_CLONE(at->arena, &op, 1)});
    for (int i = 0; i < count; i++)
        tw_emit_step(at, body, TW_DO_RELEASE, TW_STREAM_VECTOR, inputs[i].buffer);
    tw_emit_step(at, body, TW_DO_RELEASE, TW_STREAM_VECTOR, e->result);
}

/* Moves `body` inside a new loop, unless that has one trip, and returns its index. */
static tw_expr enter_loop(exchanger *e, tw_statements **body, const char *name, tw_expr trips) {
    if (trips->kind == TW_EXPR_NUMBER && trips->value == 1)
        return tw_literal(&e->at, 0);
    TW_PUSH(e->at.arena, **body, (tw_statement){TW_DO_FOR, .block = {name, trips}});
    *body = &TW_LAST(**body).block.body;
    return tw_expr_variable(e->at.arena, TW_VAR_LOOP + e->depth++);
}

/* `count` steps, of which the first is on the piece of the chip that is `behind` this one. */
static void add_steps(const exchanger *round, tw_statements *body, unsigned duties, int64_t behind,
                      int64_t count) {
    if (count < 1)
        return;
    exchanger inside = *round, *e = &inside;
    const tw_emit_cursor *at = &e->at;
    tw_expr step = enter_loop(e, &body, "step", tw_literal(at, count));
    tw_expr piece =
        tw_combine(at, tw_with_number(at, e->rank, TW_EXPR_SUB, behind), TW_EXPR_SUB, step);
    piece = tw_with_number(at, piece, TW_EXPR_MOD, e->exchange->ring.size);
    int64_t block = at->schedule->block[e->axis];
    tw_expr done = tw_combine(at, e->passed, TW_EXPR_ADD, enter_loop(e, &body, "block", e->blocks));
    done = tw_with_number(at, done, TW_EXPR_MUL, block);
    e->start[e->axis] = tw_combine(at, e->share.start, TW_EXPR_ADD, done);
    e->extent[e->axis] = tw_block_extent(at, e->share.extent, done, block);
    if (duties & LOADS)
        load(e, body, piece);
    combine(e, body, duties);
    tw_emit_step(at, body, TW_DO_ACQUIRE, TW_STREAM_STORE, e->result);
    if (duties & SENDS) {
        tw_emit_step(at, body, TW_DO_ACQUIRE, TW_STREAM_STORE, e->wire);
        add_copy(e, body, TW_STREAM_STORE,
                 (tw_copy_op){slot_of(e, e->wire), .from = slot_of(e, e->result)});
        tw_emit_step(at, body, TW_DO_RELEASE, TW_STREAM_STORE, e->wire);
    }
    if (duties & STORES)
        store(e, body, piece);
    tw_emit_step(at, body, TW_DO_RELEASE, TW_STREAM_STORE, e->result);
}

static void add_round(const exchanger *e, tw_statements *round) {
    tw_collective_kind kind = e->exchange->kind;
    int64_t between = e->exchange->ring.size - 2;
    bool reduces = kind == TW_REDUCE_SCATTER || kind == TW_ALL_REDUCE;
    bool gathers = kind == TW_ALL_GATHER || kind == TW_ALL_REDUCE;
    if (reduces) {
        add_steps(e, round, LOADS | SENDS, 1, 1);
        add_steps(e, round, RECEIVES | LOADS | SENDS, 2, between);
    }
    add_steps(e, round, LOADS | STORES | (reduces ? RECEIVES : 0) | (gathers ? SENDS : 0), 0, 1);
    if (gathers) {
        add_steps(e, round, RECEIVES | SENDS | STORES, 1, between);
        add_steps(e, round, RECEIVES | STORES, -1, 1);
    }
}

static void declare_rings(exchanger *e, tw_ring_space *space) {
    const int64_t *block = e->at.schedule->block;
    tw_ring ring = {true, .slots = TW_EXCHANGE_DEPTH, .dtype = tw_wire_dtype(e->at.work),
                    .elements = block[TW_PIECE_ROWS] * block[TW_PIECE_COLUMNS]};
    ring.elements = tw_round_up(ring.elements, TW_WIRE_GRANULE);
    e->slot_columns = block[TW_PIECE_COLUMNS];
    e->own = tw_declare_slots(space, "own", &ring, TW_STREAM_LOAD, TW_STREAM_VECTOR);
    e->result = tw_declare_slots(space, "result", &ring, TW_STREAM_VECTOR, TW_STREAM_STORE);
    if (e->exchange->kind == TW_SHARD)
        return;
    e->wire = tw_declare_slots(space, "wire", &ring, TW_STREAM_STORE, TW_STREAM_VECTOR);
    space->program->buffers.items[e->wire].across = e->exchange->ring;
}

static tw_expr ceil_div(const tw_emit_cursor *at, tw_expr x, int64_t y) {
    return tw_with_number(at, tw_with_number(at, x, TW_EXPR_ADD, y - 1), TW_EXPR_DIV, y);
}

void tw_emit_exchange(tw_ring_space *space, tw_statements *body, const tw_map_work *work,
                      const tw_schedule *schedule) {
    tw_arena *arena = space->program->arena;
    exchanger e = {{.arena = arena, .work = work, .schedule = schedule},
                   .exchange = &work->exchange};
    const tw_emit_cursor *at = &e.at;
    tw_expr chip = tw_expr_variable(arena, tw_declare_chips(space->program, e.exchange->chips));
    e.rank = tw_with_number(at, chip, TW_EXPR_DIV, e.exchange->ring.stride);
    declare_rings(&e, space);

    /* Blocks are some whole rows, or else parts of one. */
    int64_t rows = work->axes[TW_PIECE_ROWS].extent, columns = work->axes[TW_PIECE_COLUMNS].extent;
    e.axis = schedule->block[TW_PIECE_COLUMNS] < columns ? TW_PIECE_COLUMNS : TW_PIECE_ROWS;
    e.start[!e.axis] = enter_loop(&e, &body, "row", tw_literal(at, e.axis ? rows : 1));
    e.extent[!e.axis] = tw_literal(at, e.axis ? 1 : columns);
    int64_t span = schedule->span[e.axis], extent = work->axes[e.axis].extent;
    int64_t cores = tw_ceil_div(extent, span), below = cores;
    e.share = tw_next_share(at, TW_VAR_CORE, cores, &below, extent, span);
    tw_expr all = ceil_div(at, e.share.extent, schedule->block[e.axis]);
    tw_expr round = enter_loop(&e, &body, "round", ceil_div(at, all, TW_EXCHANGE_DEPTH));
    e.passed = tw_with_number(at, round, TW_EXPR_MUL, TW_EXCHANGE_DEPTH);
    e.blocks = tw_block_extent(at, all, e.passed, TW_EXCHANGE_DEPTH);
    add_round(&e, body);
}
