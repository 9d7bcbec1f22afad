/* One stream of one core stepping through a stage. */
#ifndef TW_TILE_WALK_H
#define TW_TILE_WALK_H

#include "tile/program.h"

/* A statement, or the end of a loop's body. */
typedef struct {
    const tw_statement *statement;
    bool ends_loop;
    int depth; /* loops around the statement, so a FOR's index is variable TW_VAR_LOOP + depth */
    int jump;  /* FOR and IF: the entry after the block. A loop's end: its FOR */
} tw_flat_statement;

/* A stream's statements as one list with jumps, without the blocks in which it does nothing. All
 * cores share it. */
typedef TW_LIST(tw_flat_statement) tw_flat_body;

tw_flat_body tw_flatten_stream(tw_arena *arena, const tw_stage *stage, tw_stream stream);
/* The operations of some streams and kinds, with a bit for each, in the order of the text. */
tw_flat_body tw_flatten(tw_arena *arena, const tw_statements *body, unsigned streams,
                        unsigned kinds);

/* Gives a loop's index its range, and returns whether a block of that amount can run at all. */
static inline bool tw_enter_block(const tw_flat_statement *entry, tw_range amount,
                                  tw_range *ranges) {
    if (entry->statement->kind == TW_DO_FOR)
        ranges[TW_VAR_LOOP + entry->depth] = (tw_range){0, amount.high - 1};
    return amount.high > 0;
}

/* Plain data: it may be copied, and a running loop's index may be moved within its trips. */
typedef struct {
    const tw_flat_body *body;
    int next;                     /* the entry after the operation last returned */
    int64_t values[TW_VAR_COUNT]; /* for tw_expr_value */
    int64_t trips[TW_MAX_DEPTH];  /* of the running loops */
} tw_cursor;

void tw_cursor_start(tw_cursor *cursor, const tw_flat_body *flat, const tw_program *program,
                     const tw_stage *stage, int core);

/* These two follow an entry that the cursor has just passed, and return whether a body starts. */
static inline bool tw_cursor_enter(tw_cursor *cursor, const tw_flat_statement *entry,
                                   int64_t amount) {
    if (amount <= 0) {
        cursor->next = entry->jump;
    } else if (entry->statement->kind == TW_DO_FOR) {
        cursor->trips[entry->depth] = amount;
        cursor->values[TW_VAR_LOOP + entry->depth] = 0;
    }
    return amount > 0;
}

static inline bool tw_cursor_end_trip(tw_cursor *cursor, const tw_flat_statement *entry) {
    bool repeats = ++cursor->values[TW_VAR_LOOP + entry->depth] < cursor->trips[entry->depth];
    if (repeats)
        cursor->next = entry->jump + 1;
    return repeats;
}

/* The next operation, never a FOR or an IF, or NULL at the end. */
const tw_statement *tw_cursor_next(tw_cursor *cursor);

/* Passes one entry and returns it, or NULL at the end, for callers that watch the loops. */
const tw_flat_statement *tw_cursor_step(tw_cursor *cursor);

#endif
