#include "sim/stage/trips.h"

#include "tile/trend.h"

static bool entry_repeats(const tw_loop_steps *loop, const tw_statement *statement,
                          const tw_decoded_statement *info, const tw_trend_scope *s) {
    if (statement->kind == TW_DO_WAIT) {
        tw_trend amount = tw_trend_of(s, statement->sync.amount);
        return loop->wait_repeats(loop->context, info->semaphore,
                                  amount.is_steady ? amount.step : INT64_MAX, amount.range.high);
    }
    for (int i = 0; i < info->varying.count; i++)
        if (!tw_stays_put(s, info->varying.items[i]))
            return false;
    return true;
}

static bool trips_alike(const tw_loop_steps *loop, tw_trend_scope *s, int64_t first, int64_t last) {
    const tw_flat_statement *entries = loop->decoded->bodies[loop->stream].items;
    const tw_decoded_statement *infos = loop->decoded->infos[loop->stream];
    s->ranges[s->variable] = (tw_range){first, last};
    for (int i = loop->entry + 1; i < entries[loop->entry].jump; i++) {
        const tw_flat_statement *entry = &entries[i];
        if (entry->ends_loop)
            continue;
        if (tw_is_block(entry->statement)) {
            tw_range amount = tw_expr_range(entry->statement->block.amount, s->ranges);
            if (!tw_enter_block(entry, amount, s->ranges)) {
                i = entry->jump - 1;
                continue;
            }
            if (entry->statement->kind == TW_DO_IF && amount.low > 0)
                continue;
        }
        if (!entry_repeats(loop, entry->statement, &infos[i], s))
            return false;
    }
    return true;
}

int64_t tw_last_alike_trip(const tw_loop_steps *loop, int64_t first, int64_t least) {
    int depth = loop->decoded->bodies[loop->stream].items[loop->entry].depth;
    tw_trend_scope s;
    s.variable = TW_VAR_LOOP + depth;
    s.period = loop->step;
    for (int i = 0; i < s.variable; i++)
        s.ranges[i] = (tw_range){loop->cursor->values[i], loop->cursor->values[i]};
    /* Usually all are alike, or all but the last. */
    int64_t high = loop->cursor->trips[depth] - 1;
    for (int tries = 0; tries < 2 && high >= least; tries++, high--)
        if (trips_alike(loop, &s, first, high))
            return high;
    if (high < least || !trips_alike(loop, &s, first, least))
        return least - 1;
    int64_t low = least;
    while (low < high) {
        int64_t middle = high - (high - low) / 2;
        if (trips_alike(loop, &s, first, middle))
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}
