#include "sim/stage/jump.h"

#include "base/divisors.h"
#include "sim/stage/stream.h"
#include "sim/stage/trips.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    OWN_TIMES = 4 + 3 * TW_STREAM_COUNT,
    CORE_TIMES = OWN_TIMES + TW_CONTENDED,
    STILL = -1,
    APART = -2
};

static tw_ticks *core_time(tw_core_state *core, int i) {
    if (i < 4)
        return i < 2 ? &core->free_at[i] : &core->drained_at[i - 2];
    if (i >= OWN_TIMES)
        return &core->served_at[i - OWN_TIMES];
    tw_stream_state *state = &core->streams[i % TW_STREAM_COUNT];
    return i < 8 ? &state->timer : i < 12 ? &state->results_at : &state->dma.landed_at;
}

tw_snapshot tw_live_state(tw_stage_run *run, tw_core_set set) {
    tw_core_state *first = &run->cores[set.first];
    for (tw_core_state *core = first; core < first + set.count; core++) {
        tw_account(core, run->events.now);
        for (tw_stream stream = 0; stream < TW_STREAM_COUNT; stream++)
            if (core->streams[stream].dma.queued)
                tw_flow_advance(&core->streams[stream].dma.flow, run->events.now);
    }
    return (tw_snapshot){run->events.now, run->events.handled, first,
                         tw_semaphores_of(run, set.first)};
}

void tw_take_snapshot(tw_stage_run *run, tw_core_set set, tw_snapshot *snapshot) {
    tw_snapshot live = tw_live_state(run, set);
    int64_t semaphores = (int64_t)set.count * run->decoded->semaphores;
    if (!snapshot->cores) {
        snapshot->cores = TW_NEW(run->decoded->arena, tw_core_state, set.count);
        snapshot->semaphores = TW_NEW(run->decoded->arena, tw_semaphore, semaphores);
    }
    memcpy(snapshot->cores, live.cores, (size_t)set.count * sizeof *live.cores);
    memcpy(snapshot->semaphores, live.semaphores, (size_t)semaphores * sizeof *live.semaphores);
    snapshot->now = live.now;
    snapshot->events = live.events;
}

static int loops_around(const tw_cursor *cursor) {
    if (cursor->next == cursor->body->count)
        return 0;
    const tw_flat_statement *entry = &cursor->body->items[cursor->next];
    return entry->depth + entry->ends_loop;
}

/* The FOR of the running loop at that depth. */
static int loop_entry(const tw_cursor *cursor, int depth) {
    const tw_flat_statement *entries = cursor->body->items;
    int end = cursor->next;
    while (!entries[end].ends_loop || entries[end].depth != depth)
        end++;
    return entries[end].jump;
}

/* The depth of the one loop whose index differs; STILL or APART if there is no such loop. */
static int moved_loop(const tw_stream_state *from, const tw_stream_state *to) {
    if (from->steps == to->steps)
        return STILL;
    if (from->cursor.next != to->cursor.next)
        return APART;
    int moved = APART;
    for (int depth = 0, loops = loops_around(&to->cursor); depth < loops; depth++) {
        if (from->cursor.values[TW_VAR_LOOP + depth] == to->cursor.values[TW_VAR_LOOP + depth])
            continue;
        if (moved != APART)
            return APART;
        moved = depth;
    }
    return moved;
}

static int64_t trips_between(const tw_stream_state *from, const tw_stream_state *to, int depth) {
    return to->cursor.values[TW_VAR_LOOP + depth] - from->cursor.values[TW_VAR_LOOP + depth];
}

static bool time_repeats(const tw_period *p, tw_ticks before, tw_ticks after) {
    if (before == after)
        return after <= p->from.now || after >= p->to.now;
    tw_ticks slip = tw_max(0, before - p->from.now) - tw_max(0, after - p->to.now);
    return llabs(slip) <= p->slip;
}

static bool dma_repeats(const tw_period *p, const tw_dma *from, const tw_dma *to) {
    if (from->steps == to->steps)
        return true;
    if (from->queued != to->queued ||
        memcmp(from->queue, to->queue, (size_t)to->queued * sizeof *to->queue) != 0)
        return false;
    return !to->queued || p->is_sample ||
           fabs(from->flow.remaining - to->flow.remaining) <=
               fmin(from->flow.rate, to->flow.rate) * (double)p->slip;
}

static bool core_repeats(const tw_period *p, tw_core_state *from, tw_core_state *to) {
    for (tw_stream stream = 0; stream < TW_STREAM_COUNT; stream++) {
        const tw_stream_state *a = &from->streams[stream], *b = &to->streams[stream];
        if (moved_loop(a, b) == APART || a->awaits != b->awaits || a->computing != b->computing ||
            a->last_unit != b->last_unit || !dma_repeats(p, &a->dma, &b->dma))
            return false;
    }
    for (int i = 0; i < CORE_TIMES && !p->is_sample; i++)
        if (!time_repeats(p, *core_time(from, i), *core_time(to, i)))
            return false;
    return true;
}

static bool increments_repeat(const tw_period *p, const tw_semaphore *from,
                              const tw_semaphore *to) {
    int in_flight = tw_semaphore_in_flight(to, p->to.now);
    if (in_flight != tw_semaphore_in_flight(from, p->from.now))
        return false;
    for (int i = 0; i < in_flight && from->posts != to->posts; i++) {
        tw_ticks later = to->increments[i].arrives_at - from->increments[i].arrives_at;
        if (from->increments[i].amount != to->increments[i].amount ||
            llabs(later - (p->to.now - p->from.now)) > p->slip)
            return false;
    }
    return true;
}

bool tw_period_repeats(const tw_stage_run *run, const tw_period *p) {
    const tw_decoded_stage *decoded = run->decoded;
    for (int core = 0; core < p->set.count; core++) {
        if (!core_repeats(p, &p->from.cores[core], &p->to.cores[core]))
            return false;
        for (int i = 0; i < decoded->semaphores; i++) {
            const tw_semaphore *from = &p->from.semaphores[core * decoded->semaphores + i];
            const tw_semaphore *to = &p->to.semaphores[core * decoded->semaphores + i];
            if ((from->level != to->level && i >= decoded->counters) ||
                !(p->is_sample || increments_repeat(p, from, to)))
                return false;
        }
    }
    return true;
}

int64_t tw_period_finest_parts(const tw_period *p) {
    int64_t parts = 0;
    for (int core = 0; core < p->set.count; core++) {
        for (tw_stream stream = 0; stream < TW_STREAM_COUNT; stream++) {
            const tw_stream_state *from = &p->from.cores[core].streams[stream];
            const tw_stream_state *to = &p->to.cores[core].streams[stream];
            int depth = moved_loop(from, to);
            if (depth != STILL)
                parts = tw_greatest_divisor(parts, trips_between(from, to, depth));
        }
    }
    return parts;
}

/* One of the cores: at the two ends of the period, and now. */
typedef struct {
    const tw_period *period;
    const tw_decoded_stage *decoded;
    tw_ticks now;
    tw_core_state *from, *to, *live;
    tw_semaphore *from_semaphores, *to_semaphores, *live_semaphores;
} history;

static history history_of(tw_stage_run *run, const tw_period *p, int member) {
    int semaphores = member * run->decoded->semaphores, core = p->set.first + member;
    return (history){p,
                     run->decoded,
                     run->events.now,
                     &p->from.cores[member],
                     &p->to.cores[member],
                     &run->cores[core],
                     &p->from.semaphores[semaphores],
                     &p->to.semaphores[semaphores],
                     tw_semaphores_of(run, core)};
}

static int64_t rise_per_part(const history *h, int semaphore) {
    return (h->to_semaphores[semaphore].level - h->from_semaphores[semaphore].level) /
           h->period->parts;
}

/* Either the wait keeps pace with its counter, or it has not held the stream up and never will. */
static bool wait_repeats(const void *context, int semaphore, int64_t rise, int64_t highest) {
    const history *h = context;
    bool unhindered = h->from_semaphores[semaphore].stalls == h->live_semaphores[semaphore].stalls;
    return rise == rise_per_part(h, semaphore) ||
           (unhindered &&
            (rise < rise_per_part(h, semaphore) ||
             tw_semaphore_reaches(&h->live_semaphores[semaphore], highest, h->now) == h->now));
}

static int64_t parts_within(const tw_period *p, double ticks) {
    tw_ticks length = tw_period_length(p);
    return length ? (int64_t)fmin(ticks * (double)p->parts / (double)length, 0x1p62) : INT64_MAX;
}

static int64_t time_room(const history *h, tw_ticks before, tw_ticks live) {
    bool stands_ahead = before == live && live != TW_NEVER && live > h->period->from.now;
    return stands_ahead ? parts_within(h->period, (double)(live - h->now)) : INT64_MAX;
}

static int64_t semaphore_room(const history *h, int semaphore) {
    const tw_semaphore *live = &h->live_semaphores[semaphore];
    int in_flight = tw_semaphore_in_flight(live, h->period->from.now);
    if (!in_flight || live->posts != h->from_semaphores[semaphore].posts)
        return INT64_MAX;
    return parts_within(h->period, (double)(live->increments[in_flight - 1].arrives_at - h->now));
}

/* Of a flow that has run all through the period, in bytes per tick. */
static double mean_rate(const tw_period *p, const tw_dma *from, const tw_dma *to) {
    return (from->flow.remaining - to->flow.remaining) / (double)tw_max(1, tw_period_length(p));
}

static int64_t dma_room(const history *h, tw_stream stream) {
    const tw_dma *from = &h->from->streams[stream].dma, *to = &h->to->streams[stream].dma;
    const tw_dma *live = &h->live->streams[stream].dma;
    if (from->steps != to->steps)
        return INT64_MAX;
    if (live->steps != to->steps)
        return 0;
    double rate = live->queued ? mean_rate(h->period, from, to) : 0;
    return rate > 0 ? parts_within(h->period, live->flow.remaining / rate) : INT64_MAX;
}

/* A jump must stop before a counter reaches the level that a stalled stream waits for. */
static int64_t still_room(const history *h, tw_stream stream) {
    const tw_stream_state *live = &h->live->streams[stream];
    if (live->steps != h->to->streams[stream].steps ||
        live->awaits != h->to->streams[stream].awaits ||
        (h->period->is_sample && live->timer != TW_NEVER))
        return 0;
    if (live->awaits != TW_AWAITS_SEMAPHORE)
        return INT64_MAX;
    int64_t needed;
    int semaphore = tw_awaited_semaphore(h->decoded, stream, live, &needed);
    int64_t rise = rise_per_part(h, semaphore);
    return rise > 0 ? (needed - 1 - h->live_semaphores[semaphore].level) / rise : INT64_MAX;
}

static bool in_same_loop(const tw_cursor *then, const tw_cursor *now, int depth, int entry) {
    return now->next > entry && now->next < now->body->items[entry].jump &&
           memcmp(&then->values[TW_VAR_LOOP], &now->values[TW_VAR_LOOP],
                  (size_t)depth * sizeof *now->values) == 0;
}

static int64_t stream_room(const history *h, tw_stream stream, const tw_stream_state *stepping) {
    const tw_stream_state *from = &h->from->streams[stream], *to = &h->to->streams[stream];
    const tw_stream_state *live = &h->live->streams[stream];
    int depth = moved_loop(from, to);
    if (depth == STILL)
        return still_room(h, stream);
    tw_loop_steps loop = {h->decoded,
                          stream,
                          &live->cursor,
                          loop_entry(&to->cursor, depth),
                          trips_between(from, to, depth) / h->period->parts,
                          wait_repeats,
                          h};
    if (!in_same_loop(&to->cursor, &live->cursor, depth, loop.entry))
        return 0;
    /* The stream that is between two trips has done nothing of the one in which it will land. */
    bool between = live == stepping && live->cursor.next == loop.entry + 1;
    int64_t reached = live->cursor.values[TW_VAR_LOOP + depth] - between;
    int64_t first = from->cursor.values[TW_VAR_LOOP + depth];
    return (tw_last_alike_trip(&loop, first, reached + loop.step) - reached) / loop.step;
}

int64_t tw_period_room(tw_stage_run *run, const tw_period *p, const tw_stream_state *stepping) {
    int64_t room = parts_within(p, (double)(TW_LONGEST - run->events.now));
    for (int member = 0; member < p->set.count && room > 0; member++) {
        history h = history_of(run, p, member);
        for (int i = 0; i < CORE_TIMES; i++)
            room = tw_min(room, time_room(&h, *core_time(h.from, i), *core_time(h.live, i)));
        for (int i = 0; i < run->decoded->semaphores; i++)
            room = tw_min(room, semaphore_room(&h, i));
        for (tw_stream stream = 0; stream < TW_STREAM_COUNT; stream++)
            room = tw_min(room, dma_room(&h, stream));
        for (tw_stream stream = 0; stream < TW_STREAM_COUNT && room > 0; stream++)
            room = tw_min(room, stream_room(&h, stream, stepping));
    }
    return tw_max(room, 0);
}

/* What grew by `growth` in the period grows by this in so many parts; exact for counts. */
static int64_t scaled(const tw_period *p, int64_t growth, int64_t parts) {
    return tw_add_sat(tw_mul_sat(growth / p->parts, parts),
                      tw_mul_sat(growth % p->parts, parts) / p->parts);
}

/* How far a jump moves the run's clock. */
static tw_ticks clock_ticks(const tw_period *p, tw_ticks ticks) {
    return p->is_sample ? 0 : ticks;
}

static void shift_time(tw_ticks before, tw_ticks *live, tw_ticks ticks) {
    if (*live != before && *live != TW_NEVER)
        *live += ticks;
}

static void record_stretch(tw_stage_run *run, const history *h, tw_stream stream, tw_ticks ticks) {
    const tw_stream_state *live = &h->live->streams[stream];
    tw_ticks busy = h->to->totals[TW_TOTAL_BUSY + stream] - h->from->totals[TW_TOTAL_BUSY + stream];
    if (!busy || !ticks)
        return;
    tw_ticks start = live->computing    ? live->timer - live->computing_for
                     : live->dma.queued ? live->dma.began
                                        : h->now;
    double share = (double)busy / (double)tw_period_length(h->period);
    tw_record(run, (tw_work_interval){.core = (int)(h->live - run->cores),
                                      .stream = stream,
                                      .start = start,
                                      .length = ticks,
                                      .busy = fmin(share, 1),
                                      .jumped = true});
}

static void move_stream(const history *h, tw_stream stream, int64_t parts, tw_ticks ticks) {
    const tw_stream_state *from = &h->from->streams[stream], *to = &h->to->streams[stream];
    tw_stream_state *live = &h->live->streams[stream];
    if (from->dma.steps != to->dma.steps) {
        live->dma.began += clock_ticks(h->period, ticks);
        live->dma.steps++;
    } else if (live->dma.queued) {
        live->dma.flow.remaining -= mean_rate(h->period, &from->dma, &to->dma) * (double)ticks;
    }
    int depth = moved_loop(from, to);
    if (depth == STILL)
        return;
    int64_t *index = &live->cursor.values[TW_VAR_LOOP + depth];
    *index += scaled(h->period, trips_between(from, to, depth), parts);
    if (*index == live->cursor.trips[depth])
        live->cursor.next = live->cursor.body->items[live->cursor.next - 1].jump;
    live->steps++;
    tw_refresh_subexprs(h->decoded, stream, live);
}

static void move_semaphore(const history *h, int semaphore, int64_t parts, tw_ticks ticks) {
    tw_semaphore *live = &h->live_semaphores[semaphore];
    live->stalls += h->from_semaphores[semaphore].stalls != live->stalls;
    if (h->from_semaphores[semaphore].posts == live->posts)
        return;
    live->posts++;
    live->level = tw_add_sat(live->level, tw_mul_sat(rise_per_part(h, semaphore), parts));
    for (int i = 0; i < live->increment_count; i++)
        live->increments[i].arrives_at += ticks;
}

void tw_period_jump(tw_stage_run *run, const tw_period *p, int64_t parts, tw_ticks ticks) {
    tw_flows_advance(&run->events.network, run->events.now);
    tw_live_state(run, p->set);
    tw_ticks shift = clock_ticks(p, ticks);
    for (int member = 0; member < p->set.count; member++) {
        history h = history_of(run, p, member);
        for (tw_stream stream = 0; stream < TW_STREAM_COUNT; stream++) {
            if (run->records)
                record_stretch(run, &h, stream, ticks);
            move_stream(&h, stream, parts, ticks);
        }
        for (int i = 0; i < run->decoded->semaphores; i++)
            move_semaphore(&h, i, parts, shift);
        for (int i = 0; i < CORE_TIMES; i++)
            shift_time(*core_time(h.from, i), core_time(h.live, i), shift);
        for (int i = 0; i < TW_TOTALS; i++)
            if (h.to->totals[i] != h.from->totals[i])
                h.live->totals[i] = tw_add_sat(
                    h.live->totals[i], scaled(p, h.to->totals[i] - h.from->totals[i], parts));
        h.live->accounted += shift;
        h.live->skipped += ticks - shift;
        for (tw_stream stream = 0; stream < TW_STREAM_COUNT; stream++)
            tw_set_timer(&run->events, (p->set.first + member) * TW_STREAM_COUNT + (int)stream,
                         h.live->streams[stream].timer);
    }
    run->events.now += shift;
    tw_flows_skip(&run->events.network, run->events.now);
}
