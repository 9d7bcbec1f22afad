#include "snn/n1/core.h"

void tw_n1_allow_delay(tw_arena *arena, tw_n1_core *core, int delay) {
    uint32_t size = TW_N1_SUMS_PER_STEP;
    while (size <= (uint32_t)delay * TW_N1_SUMS_PER_STEP)
        size *= 2;
    if (size <= core->ring_size)
        return;
    /* Copying only what is pending leaves the pages of unused compartments untouched. */
    int64_t *sums = TW_NEW(arena, int64_t, size);
    for (uint32_t i = 0; i < core->ring_size; i++) {
        int64_t pending = core->sums[(core->now + i) & (core->ring_size - 1)];
        if (pending)
            sums[i] = pending;
    }
    core->sums = sums;
    core->now = 0;
    core->ring_size = size;
}

void tw_n1_allow_routes(tw_arena *arena, tw_n1_core *core) {
    if (core->routes)
        return;
    core->outbox = TW_NEW(arena, tw_n1_event, TW_N1_MOST_NEURONS * TW_N1_SLOTS);
    core->routes = tw_alloc(arena, TW_N1_MOST_NEURONS, sizeof *core->routes);
}

static inline int32_t amount_of(int weight, int payload, unsigned flags) {
    return flags & TW_N1_GRADED ? (weight * payload) >> 7 : weight;
}

void tw_n1_post(tw_n1_core *core, unsigned flags) {
    if (!core->routes)
        return;
    for (int i = 0; i < core->fired_count; i++) {
        __builtin_prefetch(&core->rows[core->fired[i]]);
        __builtin_prefetch(core->routes[core->fired[i]]);
    }
    tw_n1_event *event = core->outbox;
    for (int i = 0; i < core->fired_count; i++) {
        int source = core->fired[i];
        for (unsigned slots = core->rows[source].slots; slots; slots &= slots - 1) {
            const tw_n1_route *route = &core->routes[source][__builtin_ctz(slots)];
            *event++ =
                (tw_n1_event){amount_of(route->weight, core->neurons->payloads[source], flags),
                              route->neuron, route->core};
        }
    }
    core->outbox_count = (int)(event - core->outbox);
}

static inline void deliver_row(const tw_n1_core *core, int source, unsigned flags) {
    const tw_n1_row row = core->rows[source];
    const tw_n1_entry *entries = core->pool + row.base;
    const int payload = core->neurons->payloads[source];
    const uint32_t now = core->now, mask = core->ring_size - 1;
    int64_t *restrict sums = core->sums;
    if (row.format == TW_ROW_SPARSE) {
#pragma GCC unroll 4
        for (int k = 0; k < row.count; k++)
            sums[(now + entries[k].place) & mask] += amount_of(entries[k].weight, payload, flags);
        return;
    }
    uint32_t first_target = entries[0].place & TW_N1_TARGET_MASK;
    for (uint32_t k = 0; k < row.count; k++) {
        const tw_n1_entry *entry = &entries[row.format == TW_ROW_DENSE ? k : 0];
        uint32_t place = (entry->place & ~(uint32_t)TW_N1_TARGET_MASK) + first_target + k;
        sums[(now + place) & mask] += amount_of(entry->weight, payload, flags);
    }
}

void tw_n1_deliver(tw_n1_core *core, unsigned flags) {
    enum { ROWS_AHEAD = 4, ENTRIES_PER_LINE = 64 / sizeof(tw_n1_entry), LINES_AHEAD = 4 };
    for (int i = 0; i < core->fired_count; i++) {
        if (i + ROWS_AHEAD < core->fired_count) {
            const tw_n1_row *later = &core->rows[core->fired[i + ROWS_AHEAD]];
            for (int line = 0; line < LINES_AHEAD; line++)
                __builtin_prefetch(core->pool +
                                   (later->base + line * ENTRIES_PER_LINE) % TW_N1_MOST_ENTRIES);
        }
        /* A constant takes the test of the flag out of the loops. */
        if (flags & TW_N1_GRADED)
            deliver_row(core, core->fired[i], TW_N1_GRADED);
        else
            deliver_row(core, core->fired[i], 0);
        core->latest.synapses += core->rows[core->fired[i]].count;
    }
}
