/* Of the cores that need the same block, the first reads it straight into the slots of them all.
 * Each tells it when it has an empty slot, and it tells them when the block has arrived. */
#include "map/emit/cursor.h"
#include "map/search/split.h"

/* A row of the grid for a, and for b that part of a line which has one batch and one sum. */
typedef struct {
    int64_t count;
    tw_expr is_first;
    tw_core_range first, all;
} readers;

static readers readers_of(const tw_emit_cursor *at, int index) {
    tw_expr x = tw_expr_variable(at->arena, TW_VAR_X), y = tw_expr_variable(at->arena, TW_VAR_Y);
    int64_t count = tw_multicast_size(at->work, at->schedule, &at->work->operands[index]);
    bool is_row = index == TW_USE_A || tw_reads_in_one_row(at->work, at->schedule);
    tw_expr place = is_row ? x : y, first = tw_literal(at, 0);
    if (index == TW_USE_B &&
        count < tw_parts_along(at->work, at->schedule, ~tw_reader_axes(at->work, TW_USE_A))) {
        first = tw_advance(at, first, tw_with_number(at, place, TW_EXPR_DIV, count), count);
        place = tw_with_number(at, place, TW_EXPR_MOD, count);
    }
    tw_expr last = tw_with_number(at, first, TW_EXPR_ADD, count - 1);
    tw_expr is_first = tw_combine(at, tw_literal(at, 1), TW_EXPR_SUB, place);
    return is_row ? (readers){count, is_first, {first, y, first, y}, {first, y, last, y}}
                  : (readers){count, is_first, {x, first, x, first}, {x, first, x, last}};
}

enum { READY, VALID }; /* a factor's two counters */

static void add_signal(const tw_emit_cursor *at, tw_statements *body, int counter,
                       const tw_core_range *to) {
    TW_PUSH(at->arena, *body,
            (tw_statement){.kind = TW_DO_SIGNAL,
                           .stream = TW_STREAM_LOAD,
                           .sync = {counter, tw_literal(at, 1), TW_CLONE(at->arena, to, 1)}});
}

/* For so many signals about each block, up to the current one. */
static void add_wait(const tw_emit_cursor *at, tw_statements *body, int index, int which,
                     int64_t signals) {
    tw_expr level = tw_advance(at, tw_literal(at, signals),
                               tw_blocks_before(at, at->rings[index].level), signals);
    TW_PUSH(at->arena, *body,
            (tw_statement){.kind = TW_DO_WAIT,
                           .stream = TW_STREAM_LOAD,
                           .sync = {at->counters[index] + which, level, NULL}});
}

/* A core's own blocks load while the signals travel, and all share one fence. */
void tw_emit_shared_reads(const tw_emit_cursor *at, tw_statements *body, unsigned operands,
                          unsigned shared) {
    readers cores[TW_USE_B + 1];
    for (unsigned left = operands; left; left &= left - 1)
        tw_emit_step(at, body, TW_DO_ACQUIRE, TW_STREAM_LOAD,
                     at->sites[__builtin_ctz(left)].buffer);
    for (int i = TW_USE_A; i <= TW_USE_B; i++) {
        cores[i] = readers_of(at, i);
        if (shared >> i & 1)
            add_signal(at, body, at->counters[i] + READY, &cores[i].first);
    }
    for (unsigned left = operands & ~shared; left; left &= left - 1)
        tw_emit_load(at, body, TW_STREAM_LOAD, __builtin_ctz(left), NULL);
    for (int i = TW_USE_A; i <= TW_USE_B; i++) {
        if (!(shared >> i & 1))
            continue;
        tw_statements *reading = tw_emit_if(at, body, cores[i].is_first);
        add_wait(at, reading, i, READY, cores[i].count);
        tw_emit_load(at, reading, TW_STREAM_LOAD, i, TW_CLONE(at->arena, &cores[i].all, 1));
    }
    tw_emit_step(at, body, TW_DO_FENCE, TW_STREAM_LOAD, 0);
    for (int i = TW_USE_A; i <= TW_USE_B; i++)
        if (shared >> i & 1)
            add_signal(at, tw_emit_if(at, body, cores[i].is_first), at->counters[i] + VALID,
                       &cores[i].all);
    for (unsigned left = operands; left; left &= left - 1) {
        int i = __builtin_ctz(left);
        if (shared >> i & 1)
            add_wait(at, body, i, VALID, 1);
        tw_emit_step(at, body, TW_DO_RELEASE, TW_STREAM_LOAD, at->sites[i].buffer);
    }
}
