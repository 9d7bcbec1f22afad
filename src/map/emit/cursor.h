/* The state of the emitter inside one work's loops, and the operations that it writes there. */
#ifndef TW_MAP_EMIT_CURSOR_H
#define TW_MAP_EMIT_CURSOR_H

#include "map/search/panel.h"
#include "map/search/tiling.h"

/* Where operations find an operand: its ring, or the value itself. */
typedef struct {
    int buffer;
    int64_t offset, strides[TW_MAX_AXES], part_stride;
    unsigned absolute; /* the axes along which the buffer holds more than the current block */
    bool holds_tile;   /* along those it starts where the work's share does */
    bool has_margin;   /* and before that it has room for a halo's padding */
    tw_expr slot;      /* unless NULL, a further offset: a link's slots may be one plain buffer */
} tw_loop_site;

typedef struct {
    tw_arena *arena;
    const tw_map_work *work;
    const tw_schedule *schedule;
    tw_loops loops;
    tw_ring rings[TW_MOST_OPERANDS], accumulator_ring;
    tw_loop_site sites[TW_MOST_OPERANDS], accumulator;
    /* What the work's own loops cover: a core's share, or in a group the current tile. */
    tw_expr share_start[TW_MAX_AXES], share_extent[TW_MAX_AXES];
    tw_expr start[TW_MAX_AXES], extent[TW_MAX_AXES]; /* of the current block */
    tw_expr done[TW_MAX_AXES];                       /* its distance from the share's start */
    int extra_loops;                                 /* around its own, beyond those in `loops` */
    tw_expr part; /* which of the cores that share a sum this one is */
    /* In a group: the padding before the share, and what a trimmed output keeps, or NULL for all.
     */
    tw_expr margin[TW_MAX_AXES], owned_start[TW_MAX_AXES], owned_end[TW_MAX_AXES];
    /* Unless NULL, the work's formula holds only where this is above 0, and elsewhere that one. */
    tw_expr is_inside_mask;
    const tw_formula *masked_formula;
    /* Cores that multicast all take the same trips. Unless NULL, this is above 0 while a core's
     * block along that axis is not empty. */
    tw_expr left[TW_MAX_AXES];
    int relay; /* the ring in which a waits to be multicast, or -1 */
    tw_panel panels[TW_USE_B + 1];
    int panel_buffers[TW_USE_B + 1];
    int counters[2]; /* the first of the two of each factor that is multicast */
} tw_emit_cursor;

/* A core's memories as a stage's rings fill them. */
typedef struct {
    tw_program *program;
    int64_t addresses[TW_MEMORY_COUNT];
    int works;
    tw_strings counters;
} tw_ring_space;

/* A ring, or a plain buffer if one stream both fills and empties it. */
int tw_declare_slots(tw_ring_space *space, const char *name, const tw_ring *ring,
                     tw_stream producer, tw_stream consumer);

/* Declares the work's rings, and puts the cursor outside all of its loops. */
void tw_emit_begin(tw_emit_cursor *at, tw_ring_space *space, const tw_map_work *work,
                   const tw_schedule *schedule);

typedef struct {
    tw_expr place, start, extent;
} tw_core_share;

/* A core's number or coordinate, one of `all`, is read in mixed radix with a digit for each axis.
 * `below` starts as `all`, and is what the digits that are left can count. */
tw_core_share tw_next_share(const tw_emit_cursor *at, int variable, int64_t all, int64_t *below,
                            int64_t extent, int64_t span);
/* Puts the cursor outside the axis's own loop. */
void tw_set_share(tw_emit_cursor *at, int axis, tw_expr start, tw_expr extent);
/* Of the block that starts `done` into `all`. */
tw_expr tw_block_extent(const tw_emit_cursor *at, tw_expr all, tw_expr done, int64_t block);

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

static inline tw_expr tw_advance(const tw_emit_cursor *at, tw_expr from, tw_expr steps,
                                 int64_t stride) {
    return tw_combine(at, from, TW_EXPR_ADD, tw_with_number(at, steps, TW_EXPR_MUL, stride));
}

/* A window that runs backwards is loaded for a full block, and its first position reads this far
 * into the slot. For any other it is 0. */
static inline int64_t tw_reach_behind(const tw_emit_cursor *at, int window) {
    const tw_axis *axis = &at->work->axes[window];
    return axis->window.stride < 0 ? (1 - at->schedule->block[axis->position]) * axis->window.stride
                                   : 0;
}

/* The cores that an output is sent to, or NULL if it is only stored. */
const tw_core_range *tw_holders_of(const tw_emit_cursor *at, const tw_work_operand *operand);

/* Above 0 once the loops along these axes have left their first block. */
tw_expr tw_past_first(const tw_emit_cursor *at, unsigned axes);

/* How often the inside of that many loops was reached before now. */
tw_expr tw_blocks_before(const tw_emit_cursor *at, int level);

/* A fence, or an operation on a ring. */
void tw_emit_step(const tw_emit_cursor *at, tw_statements *body, tw_statement_kind kind,
                  tw_stream stream, int buffer);
/* These return where the guarded statements go, until `body` grows again. */
tw_statements *tw_emit_if(const tw_emit_cursor *at, tw_statements *body, tw_expr condition);
tw_statements *tw_unless_empty(const tw_emit_cursor *at, tw_statements *body, unsigned axes);

/* emit.c: all of a work from that level of its loops inwards. */
void tw_emit_loops(tw_emit_cursor *at, tw_statements *body, int level);
/* The inputs that change at a level, which are returned as a set and released after its loop. */
unsigned tw_emit_fetches(const tw_emit_cursor *at, tw_statements *body, int level);
void tw_emit_releases(const tw_emit_cursor *at, tw_statements *body, unsigned inputs);

/* group.c */
void tw_emit_group(tw_ring_space *space, tw_statements *body, const tw_group *group,
                   const tw_group_tiling *tiling);

/* exchange.c */
void tw_emit_exchange(tw_ring_space *space, tw_statements *body, const tw_map_work *work,
                      const tw_schedule *schedule);

/* multicast.c: fills a slot of the operand's ring on every core of its group. */
void tw_emit_multicast(const tw_emit_cursor *at, tw_statements *body, int operand);

/* shared_reads.c: fills a slot of each operand's ring; of the `shared` factors, on several cores.
 */
void tw_emit_shared_reads(const tw_emit_cursor *at, tw_statements *body, unsigned operands,
                          unsigned shared);

/* transfer.c */
tw_region tw_slot_region(const tw_emit_cursor *at, int operand); /* all that a load writes */
/* With NULL receivers, for the core itself. */
void tw_emit_load(const tw_emit_cursor *at, tw_statements *body, tw_stream stream, int operand,
                  const tw_core_range *receivers);
void tw_emit_store(const tw_emit_cursor *at, tw_statements *body, int operand);

/* compute.c */
void tw_emit_matmul(const tw_emit_cursor *at, tw_statements *body);
void tw_emit_vector(const tw_emit_cursor *at, tw_statements *body, tw_vector_op vector);
void tw_emit_formula(const tw_emit_cursor *at, tw_statements *body);

#endif
