#include "tile/walk.h"

static void flatten(tw_arena *arena, tw_flat_body *flat, const tw_statements *body,
                    unsigned streams, unsigned kinds, int depth) {
    for (int i = 0; i < body->count; i++) {
        const tw_statement *statement = &body->items[i];
        int start = flat->count;
        if (tw_is_block(statement) || (streams >> statement->stream & kinds >> statement->kind & 1))
            TW_PUSH(arena, *flat, (tw_flat_statement){.statement = statement, .depth = depth});
        if (!tw_is_block(statement))
            continue;
        bool loops = statement->kind == TW_DO_FOR;
        flatten(arena, flat, &statement->block.body, streams, kinds, depth + loops);
        if (flat->count == start + 1) {
            flat->count = start;
            continue;
        }
        if (loops)
            TW_PUSH(arena, *flat, (tw_flat_statement){statement, true, depth, start});
        flat->items[start].jump = flat->count;
    }
}

tw_flat_body tw_flatten(tw_arena *arena, const tw_statements *body, unsigned streams,
                        unsigned kinds) {
    tw_flat_body flat = {0};
    flatten(arena, &flat, body, streams, kinds, 0);
    return flat;
}

tw_flat_body tw_flatten_stream(tw_arena *arena, const tw_stage *stage, tw_stream stream) {
    return tw_flatten(arena, &stage->body, 1U << stream, ~0U);
}

void tw_cursor_start(tw_cursor *cursor, const tw_flat_body *flat, const tw_program *program,
                     const tw_stage *stage, int core) {
    *cursor = (tw_cursor){.body = flat};
    tw_start_values(program, stage, core, cursor->values);
}

const tw_flat_statement *tw_cursor_step(tw_cursor *cursor) {
    if (cursor->next == cursor->body->count)
        return NULL;
    const tw_flat_statement *entry = &cursor->body->items[cursor->next++];
    if (entry->ends_loop)
        tw_cursor_end_trip(cursor, entry);
    else if (tw_is_block(entry->statement))
        tw_cursor_enter(cursor, entry,
                        tw_expr_value(entry->statement->block.amount, cursor->values));
    return entry;
}

const tw_statement *tw_cursor_next(tw_cursor *cursor) {
    const tw_flat_statement *entry;
    while ((entry = tw_cursor_step(cursor)))
        if (!tw_is_block(entry->statement))
            return entry->statement;
    return NULL;
}
