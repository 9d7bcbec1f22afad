/* The state of the emitter inside one work's loops, and the operations that it writes there. */
#ifndef TW_MAP_EMIT_CURSOR_H
#define TW_MAP_EMIT_CURSOR_H

#include "map/search/schedule.h"

/* Where operations find an operand: its ring, or the value itself. */
typedef struct {
    int buffer;
    int64_t offset, strides[TW_MAX_AXES];
    unsigned absolute; /* the axes along which the buffer holds more than the current block */
} tw_loop_site;

typedef struct {
    tw_arena *arena;
    const tw_map_work *work;
    const tw_schedule *schedule;
    tw_loops loops;
    tw_ring rings[TW_MOST_OPERANDS], accumulator_ring;
    tw_loop_site sites[TW_MOST_OPERANDS], accumulator;
    tw_expr core_start[TW_MAX_AXES], core_extent[TW_MAX_AXES];
    tw_expr start[TW_MAX_AXES], extent[TW_MAX_AXES]; /* of the current block */
    /* Cores that multicast all take the same trips. Unless NULL, this is above 0 while a core's
     * block along that axis is not empty. */
    tw_expr left[TW_MAX_AXES];
    int relay;       /* the ring in which a waits to be multicast, or -1 */
    int counters[2]; /* the first of the two of each factor that is multicast */
} tw_emit_cursor;

/* The scratchpad as a stage's rings fill it. */
typedef struct {
    tw_program *program;
    int64_t address;
    int works;
    tw_strings counters;
    int chained; /* the ring between a chain's works */
} tw_ring_space;

/* Declares the work's rings, and puts the cursor outside all of its loops. */
void tw_emit_begin(tw_emit_cursor *at, tw_ring_space *space, const tw_map_work *work,
                   const tw_schedule *schedule);

tw_stream tw_producer_of(const tw_emit_cursor *at, const tw_work_operand *operand);
tw_stream tw_consumer_of(const tw_emit_cursor *at, const tw_work_operand *operand);

static inline tw_expr tw_literal(const tw_emit_cursor *at, int64_t value) {
    return tw_expr_number(at->arena, value);
}

/* x + y, x * y and so on. */
static inline tw_expr tw_combine(const tw_emit_cursor *at, tw_expr x, tw_expr_kind kind,
                                 tw_expr y) {
    return tw_expr_make(at->arena, kind, x, y);
}

static inline tw_expr tw_with_number(const tw_emit_cursor *at, tw_expr x, tw_expr_kind kind,
                                     int64_t number) {
    return tw_combine(at, x, kind, tw_literal(at, number));
}

/* Above 0 once the loops along these axes have left their first block. */
tw_expr tw_past_first(const tw_emit_cursor *at, unsigned axes);

/* A fence, or an operation on a ring. */
void tw_emit_step(const tw_emit_cursor *at, tw_statements *body, tw_statement_kind kind,
                  tw_stream stream, int buffer);
/* These return where the guarded statements go, until `body` grows again. */
tw_statements *tw_emit_if(const tw_emit_cursor *at, tw_statements *body, tw_expr condition);
tw_statements *tw_unless_empty(const tw_emit_cursor *at, tw_statements *body, unsigned axes);

/* multicast.c: fills a slot of the operand's ring on every core of its group. */
void tw_emit_multicast(const tw_emit_cursor *at, tw_statements *body, int operand);

/* transfer.c */
tw_region tw_slot_region(const tw_emit_cursor *at, int operand); /* all that a load writes */
void tw_emit_load(const tw_emit_cursor *at, tw_statements *body, tw_stream stream, int operand);
void tw_emit_store(const tw_emit_cursor *at, tw_statements *body, int operand);

/* compute.c */
void tw_emit_matmul(const tw_emit_cursor *at, tw_statements *body);
void tw_emit_formula(const tw_emit_cursor *at, tw_statements *body);

#endif
