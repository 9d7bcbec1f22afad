/* The hand-off of a block that one core reads for many. Each receiver tells the sender when it has
 * an empty slot, and the sender tells them all when the block has arrived. */
#include "map/emit/cursor.h"
#include "map/search/split.h"

#include "base/integer.h"

typedef struct {
    tw_expr sends, receives; /* above 0 on the sender, and on the others */
    tw_core_range sender;
    int count;
    tw_core_range rectangles[2];
} receivers;

static tw_expr minus(const tw_emit_cursor *at, tw_expr x, tw_expr y) {
    return tw_expr_make(at->arena, TW_EXPR_SUB, x, y);
}

static receivers led_by(const tw_emit_cursor *at, tw_expr place, tw_expr sender) {
    tw_expr distance = minus(at, place, sender);
    if (sender->variables)
        distance = tw_expr_make(at->arena, TW_EXPR_MAX, distance, minus(at, sender, place));
    return (receivers){minus(at, tw_literal(at, 1), distance), distance, .count = 1};
}

/* The first core sends to all the others: to the full rows, and then to the rest. A single row
 * starts at `first`. */
static receivers whole_grid(const tw_emit_cursor *at, int64_t size, int64_t first) {
    int64_t width = tw_grid_width(at->work, at->schedule), rows = size / width;
    tw_expr zero = tw_literal(at, 0);
    receivers all = led_by(at, tw_expr_variable(at->arena, TW_VAR_CORE), zero);
    all.sender = (tw_core_range){zero, zero, zero, zero};
    all.rectangles[0] = (tw_core_range){tw_literal(at, rows == 1 ? first : 0), zero,
                                        tw_literal(at, width - 1), tw_literal(at, rows - 1)};
    if (size % width)
        all.rectangles[all.count++] = (tw_core_range){
            zero, tw_literal(at, rows), tw_literal(at, size % width - 1), tw_literal(at, rows)};
    return all;
}

/* A row for a, and a column for b. Unless `sender` is given it is the first core or, with a relay,
 * one on a diagonal, so that reads come down different columns and no core reads both factors. */
static receivers line(const tw_emit_cursor *at, bool is_row, int64_t size, tw_expr sender) {
    tw_expr x = tw_expr_variable(at->arena, TW_VAR_X), y = tw_expr_variable(at->arena, TW_VAR_Y);
    if (!sender && at->schedule->split == TW_SPLIT_2D_RELAY)
        sender = tw_with_number(at, is_row ? tw_with_number(at, y, TW_EXPR_ADD, 1) : x, TW_EXPR_MOD,
                                size);
    tw_expr first = tw_literal(at, !sender), last = tw_literal(at, size - 1);
    sender = sender ? sender : tw_literal(at, 0);
    receivers cores = led_by(at, is_row ? x : y, sender);
    cores.sender =
        is_row ? (tw_core_range){sender, y, sender, y} : (tw_core_range){x, sender, x, sender};
    cores.rectangles[0] =
        is_row ? (tw_core_range){first, y, last, y} : (tw_core_range){x, first, x, last};
    return cores;
}

typedef struct {
    const tw_emit_cursor *at;
    int operand, ring, relay; /* `relay` is a ring, or -1 */
    tw_stream stream;
    int ready, valid; /* counters */
    int64_t size;
    receivers cores;
    tw_expr sent; /* the blocks that the sender has sent, with this one */
} hand_off;

static void add_signal(const hand_off *h, tw_statements *body, int counter,
                       const tw_core_range *to) {
    TW_PUSH(h->at->arena, *body,
            (tw_statement){.kind = TW_DO_SIGNAL,
                           .stream = h->stream,
                           .sync = {counter, tw_literal(h->at, 1), TW_CLONE(h->at->arena, to, 1)}});
}

static void add_wait(const hand_off *h, tw_statements *body, int counter, tw_expr amount) {
    TW_PUSH(
        h->at->arena, *body,
        (tw_statement){.kind = TW_DO_WAIT, .stream = h->stream, .sync = {counter, amount, NULL}});
}

static void emit_read(const hand_off *h, tw_statements *body) {
    const tw_emit_cursor *at = h->at;
    if (h->relay < 0) {
        tw_emit_load(at, body, h->stream, h->operand, NULL);
        tw_emit_step(at, body, TW_DO_FENCE, h->stream, 0);
        return;
    }
    tw_emit_cursor relaying = *at;
    relaying.sites[h->operand].buffer = h->relay;
    tw_emit_step(at, body, TW_DO_ACQUIRE, TW_STREAM_LOAD, h->relay);
    tw_emit_load(&relaying, body, TW_STREAM_LOAD, h->operand, NULL);
    tw_emit_step(at, body, TW_DO_FENCE, TW_STREAM_LOAD, 0);
    tw_emit_step(at, body, TW_DO_RELEASE, TW_STREAM_LOAD, h->relay);
    tw_emit_step(at, body, TW_DO_ACQUIRE, h->stream, h->relay);
}

static void emit_sender(const hand_off *h, tw_statements *body) {
    const tw_emit_cursor *at = h->at;
    emit_read(h, body);
    add_wait(h, body, h->ready, tw_with_number(at, h->sent, TW_EXPR_MUL, h->size - 1));
    tw_statements *sending = tw_unless_empty(at, body, at->work->operands[h->operand].loops);
    for (int i = 0; i < h->cores.count; i++) {
        tw_copy_op copy = {.to = tw_slot_region(at, h->operand),
                           .receivers = TW_CLONE(at->arena, &h->cores.rectangles[i], 1)};
        copy.from = copy.to;
        copy.from.buffer = h->relay < 0 ? h->ring : h->relay;
        TW_PUSH(at->arena, *sending,
                (tw_statement){.kind = TW_DO_COPY,
                               .stream = h->stream,
                               .copy = TW_CLONE(at->arena, &copy, 1)});
    }
    tw_emit_step(at, body, TW_DO_FENCE, h->stream, 0);
    for (int i = 0; i < h->cores.count; i++)
        add_signal(h, body, h->valid, &h->cores.rectangles[i]);
    if (h->relay >= 0)
        tw_emit_step(at, body, TW_DO_RELEASE, h->stream, h->relay);
}

/* The loop over k is the innermost around the ring, and each owner has `turn` of its trips. */
static tw_expr take_turns(hand_off *h, int level, int64_t turn) {
    const tw_emit_cursor *at = h->at;
    tw_expr k = tw_expr_variable(at->arena, TW_VAR_LOOP + level - 1);
    tw_expr earlier = tw_with_number(at, tw_blocks_before(at, level - 1), TW_EXPR_MUL, turn);
    tw_expr since =
        minus(at, k, tw_with_number(at, tw_expr_variable(at->arena, TW_VAR_X), TW_EXPR_MUL, turn));
    h->sent =
        tw_with_number(at, tw_expr_make(at->arena, TW_EXPR_ADD, earlier, since), TW_EXPR_ADD, 1);
    return tw_with_number(at, k, TW_EXPR_DIV, turn);
}

void tw_emit_multicast(const tw_emit_cursor *at, tw_statements *body, int index) {
    const tw_work_operand *operand = &at->work->operands[index];
    int level = at->rings[index].level;
    tw_expr blocks = tw_with_number(at, tw_blocks_before(at, level), TW_EXPR_ADD, 1);
    hand_off h = {at,
                  index,
                  at->sites[index].buffer,
                  operand->use == TW_USE_A ? at->relay : -1,
                  tw_producer_of(at, operand),
                  at->counters[index],
                  at->counters[index] + 1,
                  tw_multicast_size(at->work, at->schedule, operand),
                  .sent = blocks};
    int64_t turn = tw_blocks_in_turn(at->work, at->schedule, operand);
    tw_expr sender = turn ? take_turns(&h, level, turn) : NULL;
    h.cores = tw_is_2d(at->schedule->split) ? line(at, operand->use == TW_USE_A, h.size, sender)
                                            : whole_grid(at, h.size, h.relay < 0);
    tw_emit_step(at, body, TW_DO_ACQUIRE, h.stream, h.ring);
    add_signal(&h, tw_emit_if(at, body, h.cores.receives), h.ready, &h.cores.sender);
    emit_sender(&h, tw_emit_if(at, body, h.cores.sends));
    add_wait(&h, tw_emit_if(at, body, h.cores.receives), h.valid, blocks);
    tw_emit_step(at, body, TW_DO_RELEASE, h.stream, h.ring);
}
