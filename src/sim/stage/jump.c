#include "sim/stage/jump.h"

#include "sim/stage/trips.h"
#include "tile/divisors.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { CORE_TIMES = 4 + 3 * TW_STREAM_COUNT, STILL = -1, APART = -2 };

static tw_ticks *core_time(tw_core_state *core, int i) {
    if (i < 4)
        return i < 2 ? &core->free_at[i] : &core->drained_at[i - 2];
    tw_stream_state *state = &core->streams[i % TW_STREAM_COUNT];
    return i < 8 ? &state->alarm : i < 12 ? &state->results_at : &state->dma.landed_at;
}

tw_snapshot tw_live_state(tw_stage_run *run, tw_team team) {
    tw_flows_advance(&run->engine.network, run->engine.now);
    for (int i = 0; i < team.count; i++)
        tw_account(&run->cores[team.first + i], run->engine.now);
    return (tw_snapshot){run->engine.now, run->engine.events, &run->cores[team.first],
                         tw_gates_of(run, team.first)};
}

static int loops_around(const tw_cursor *cursor) {
    if (cursor->next == cursor->body->count)
        return 0;
    const tw_flat_statement *stop = &cursor->body->items[cursor->next];
    return stop->depth + stop->ends_loop;
}

/* The FOR of the running loop at that depth. */
static int loop_stop(const tw_cursor *cursor, int depth) {
    const tw_flat_statement *stops = cursor->body->items;
    int end = cursor->next;
    while (!stops[end].ends_loop || stops[end].depth != depth)
        end++;
    return stops[end].jump;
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
    return !to->queued || fabs(from->flow.remaining - to->flow.remaining) <=
                              fmin(from->flow.rate, to->flow.rate) * (double)p->slip;
}

static bool core_repeats(const tw_period *p, tw_core_state *from, tw_core_state *to) {
    for (tw_stream stream = 0; stream < TW_STREAM_COUNT; stream++) {
        const tw_stream_state *a = &from->streams[stream], *b = &to->streams[stream];
        if (moved_loop(a, b) == APART || a->awaits != b->awaits || a->computing != b->computing ||
            a->last_unit != b->last_unit || !dma_repeats(p, &a->dma, &b->dma))
            return false;
    }
    for (int i = 0; i < CORE_TIMES; i++)
        if (!time_repeats(p, *core_time(from, i), *core_time(to, i)))
            return false;
    return true;
}

static bool rises_repeat(const tw_period *p, const tw_gate *from, const tw_gate *to) {
    int unseen = tw_gate_unseen(to, p->to.now);
    if (unseen != tw_gate_unseen(from, p->from.now))
        return false;
    for (int i = 0; i < unseen && from->raisings != to->raisings; i++) {
        tw_ticks later = to->rises[i].seen_at - from->rises[i].seen_at;
        if (from->rises[i].amount != to->rises[i].amount ||
            llabs(later - (p->to.now - p->from.now)) > p->slip)
            return false;
    }
    return true;
}

bool tw_period_repeats(const tw_stage_run *run, const tw_period *p) {
    const tw_script *script = run->script;
    for (int core = 0; core < p->team.count; core++) {
        if (!core_repeats(p, &p->from.cores[core], &p->to.cores[core]))
            return false;
        for (int i = 0; i < script->gates; i++) {
            const tw_gate *from = &p->from.gates[core * script->gates + i];
            const tw_gate *to = &p->to.gates[core * script->gates + i];
            if ((from->level != to->level && i >= script->counters) || !rises_repeat(p, from, to))
                return false;
        }
    }
    return true;
}

int64_t tw_period_finest_parts(const tw_period *p) {
    int64_t parts = 0;
    for (int core = 0; core < p->team.count; core++) {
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

/* One core of a team: at the two ends of the period, and now. */
typedef struct {
    const tw_period *period;
    const tw_script *script;
    tw_ticks now;
    tw_core_state *from, *to, *live;
    tw_gate *from_gates, *to_gates, *live_gates;
} history;

static history history_of(tw_stage_run *run, const tw_period *p, int member) {
    int gates = member * run->script->gates, core = p->team.first + member;
    return (history){p,
                     run->script,
                     run->engine.now,
                     &p->from.cores[member],
                     &p->to.cores[member],
                     &run->cores[core],
                     &p->from.gates[gates],
                     &p->to.gates[gates],
                     tw_gates_of(run, core)};
}

static int64_t rise_per_part(const history *h, int gate) {
    return (h->to_gates[gate].level - h->from_gates[gate].level) / h->period->parts;
}

/* Either the wait keeps pace with its counter, or it has not held the stream up and never will. */
static bool wait_repeats(const void *context, int gate, int64_t rise, int64_t highest) {
    const history *h = context;
    bool unhindered = h->from_gates[gate].stalls == h->live_gates[gate].stalls;
    return rise == rise_per_part(h, gate) ||
           (unhindered && (rise < rise_per_part(h, gate) ||
                           tw_gate_reaches(&h->live_gates[gate], highest, h->now) == h->now));
}

static int64_t parts_within(const tw_period *p, double ticks) {
    tw_ticks length = p->to.now - p->from.now;
    return length ? (int64_t)fmin(ticks * (double)p->parts / (double)length, 0x1p62) : INT64_MAX;
}

static int64_t time_room(const history *h, tw_ticks before, tw_ticks live) {
    bool stands_ahead = before == live && live != TW_NEVER && live > h->period->from.now;
    return stands_ahead ? parts_within(h->period, (double)(live - h->now)) : INT64_MAX;
}

static int64_t gate_room(const history *h, int gate) {
    const tw_gate *live = &h->live_gates[gate];
    int unseen = tw_gate_unseen(live, h->period->from.now);
    if (!unseen || live->raisings != h->from_gates[gate].raisings)
        return INT64_MAX;
    return parts_within(h->period, (double)(live->rises[unseen - 1].seen_at - h->now));
}

/* Of a flow that has run all through the period, in bytes per tick. */
static double mean_rate(const tw_period *p, const tw_dma *from, const tw_dma *to) {
    return (from->flow.remaining - to->flow.remaining) / (double)tw_max(1, p->to.now - p->from.now);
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

/* A stream that stands at a rising counter must not be carried past its turn. */
static int64_t still_room(const history *h, tw_stream stream) {
    const tw_stream_state *live = &h->live->streams[stream];
    if (live->steps != h->to->streams[stream].steps ||
        live->awaits != h->to->streams[stream].awaits)
        return 0;
    if (live->awaits != TW_AWAITS_GATE)
        return INT64_MAX;
    int64_t needed;
    int gate = tw_awaited_gate(h->script, stream, &live->cursor, &needed);
    int64_t rise = rise_per_part(h, gate);
    return rise > 0 ? (needed - 1 - h->live_gates[gate].level) / rise : INT64_MAX;
}

static bool in_same_loop(const tw_cursor *then, const tw_cursor *now, int depth, int stop) {
    return now->next > stop && now->next < now->body->items[stop].jump &&
           memcmp(&then->values[TW_VAR_LOOP], &now->values[TW_VAR_LOOP],
                  (size_t)depth * sizeof *now->values) == 0;
}

static int64_t stream_room(const history *h, tw_stream stream, const tw_stream_state *stepping) {
    const tw_stream_state *from = &h->from->streams[stream], *to = &h->to->streams[stream];
    const tw_stream_state *live = &h->live->streams[stream];
    int depth = moved_loop(from, to);
    if (depth == STILL)
        return still_room(h, stream);
    tw_loop_steps loop = {h->script,
                          stream,
                          &live->cursor,
                          loop_stop(&to->cursor, depth),
                          trips_between(from, to, depth) / h->period->parts,
                          wait_repeats,
                          h};
    if (!in_same_loop(&to->cursor, &live->cursor, depth, loop.stop))
        return 0;
    /* The stream that is between two trips has done nothing of the one in which it will land. */
    bool between = live == stepping && live->cursor.next == loop.stop + 1;
    int64_t reached = live->cursor.values[TW_VAR_LOOP + depth] - between;
    int64_t first = from->cursor.values[TW_VAR_LOOP + depth];
    return (tw_last_alike_trip(&loop, first, reached + loop.step) - reached) / loop.step;
}

int64_t tw_period_room(tw_stage_run *run, const tw_period *p, const tw_stream_state *stepping) {
    int64_t room = parts_within(p, (double)(TW_LONGEST - run->engine.now));
    for (int member = 0; member < p->team.count && room > 0; member++) {
        history h = history_of(run, p, member);
        for (int i = 0; i < CORE_TIMES; i++)
            room = tw_min(room, time_room(&h, *core_time(h.from, i), *core_time(h.live, i)));
        for (int i = 0; i < run->script->gates; i++)
            room = tw_min(room, gate_room(&h, i));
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

static void shift_time(tw_ticks before, tw_ticks *live, tw_ticks ticks) {
    if (*live != before && *live != TW_NEVER)
        *live += ticks;
}

static void record_stretch(tw_stage_run *run, const history *h, tw_stream stream, tw_ticks ticks) {
    const tw_stream_state *live = &h->live->streams[stream];
    tw_ticks busy = h->to->totals[TW_TOTAL_BUSY + stream] - h->from->totals[TW_TOTAL_BUSY + stream];
    if (!busy || !ticks)
        return;
    tw_ticks start = live->computing    ? live->alarm - live->computing->busy
                     : live->dma.queued ? live->dma.began
                                        : h->now;
    double share = (double)busy / (double)(h->period->to.now - h->period->from.now);
    tw_record(run, (tw_span_of_work){.core = (int)(h->live - run->cores),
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
        live->dma.began += ticks;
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
}

static void move_gate(const history *h, int gate, int64_t parts, tw_ticks ticks) {
    tw_gate *live = &h->live_gates[gate];
    live->stalls += h->from_gates[gate].stalls != live->stalls;
    if (h->from_gates[gate].raisings == live->raisings)
        return;
    live->raisings++;
    live->level = tw_add_sat(live->level, tw_mul_sat(rise_per_part(h, gate), parts));
    for (int i = 0; i < live->rise_count; i++)
        live->rises[i].seen_at += ticks;
}

void tw_period_jump(tw_stage_run *run, const tw_period *p, int64_t parts, tw_ticks ticks) {
    tw_live_state(run, p->team);
    for (int member = 0; member < p->team.count; member++) {
        history h = history_of(run, p, member);
        for (tw_stream stream = 0; stream < TW_STREAM_COUNT; stream++) {
            if (run->records)
                record_stretch(run, &h, stream, ticks);
            move_stream(&h, stream, parts, ticks);
        }
        for (int i = 0; i < run->script->gates; i++)
            move_gate(&h, i, parts, ticks);
        for (int i = 0; i < CORE_TIMES; i++)
            shift_time(*core_time(h.from, i), core_time(h.live, i), ticks);
        for (int i = 0; i < TW_TOTALS; i++)
            h.live->totals[i] = tw_add_sat(h.live->totals[i],
                                           scaled(p, h.to->totals[i] - h.from->totals[i], parts));
        h.live->accounted += ticks;
        for (tw_stream stream = 0; stream < TW_STREAM_COUNT; stream++)
            tw_engine_wake(&run->engine, (p->team.first + member) * TW_STREAM_COUNT + (int)stream,
                           h.live->streams[stream].alarm);
    }
}
