/* Taking a stage's operations in the order of its text, and skipping iterations that repeat. */
#include "tile/verify/order.h"

#include "base/random.h"

#include <string.h>

#define OPERATION_COST 16

/* The cores that run a block. */
typedef struct {
    const int *cores;
    int count;
} core_set;

/* Some of a loop's trips, taken `period` at a time. */
typedef struct {
    tw_order_node *loop;
    core_set cores;
    int64_t next, end, period;
} trip_range;

static tw_status run_nodes(tw_order *o, int first, int end, core_set cores);
static tw_status run_trips(tw_order *o, trip_range s);

static uint64_t hash_ring(const tw_buffer_state *ring, int slots, uint64_t hash) {
    hash = tw_mix(hash + 4 * (ring->released[0] - ring->released[1]) + 2 * ring->is_held[0] +
                  ring->is_held[1]);
    for (int64_t i = ring->released[1]; i < ring->released[0] + ring->is_held[0]; i++)
        hash = tw_mix(hash + ring->slots.items[i % slots].written_hash + 1);
    return hash;
}

/* Of all that the checks of the next iteration depend on, less the totals. */
static uint64_t hash_state(const tw_order *o) {
    tw_verifier *v = o->v;
    uint64_t hash = 0;
    v->space.budget -= 2 * o->cores * tw_totals_per_core(o);
    for (int core = 0; core < o->cores; core++) {
        for (int i = 0; i < v->used.count; i++) {
            const tw_buffer *buffer = tw_buffer_at(v, v->used.items[i]);
            if (buffer->role == TW_BUFFER_RING)
                hash = hash_ring(tw_state_of(o, core, v->used.items[i]), buffer->slots, hash + 1);
        }
        for (int i = 0; i < v->stage->counters.count; i++)
            hash = tw_mix(hash + 1 + tw_counter_of(o, core, i)->has_many_senders);
        for (tw_stream stream = 0; stream < TW_STREAM_COUNT; stream++) {
            const tw_agent *agent = tw_agent_of(o, core, stream);
            hash = tw_mix(hash + 1 + agent->unfenced_hash + (agent->unfenced != NULL));
        }
    }
    return hash;
}

static bool is_regular(const tw_order *o, const trip_range *s, int64_t first, int64_t end,
                       const int64_t *gains) {
    for (int i = 0; i < s->cores.count; i++)
        if (!tw_is_regular(o, s->loop, s->cores.cores[i], (tw_range){first, end - 1}, s->period,
                           gains))
            return false;
    return true;
}

/* An order between streams may reach from one period into the next, so it takes two to see it. */
static int periods_to_watch(const tw_order *o) {
    return o->ordered_streams ? 2 : 1;
}

/* The end of the regular trips that come next, if some could be skipped; otherwise `next`. */
static int64_t regular_end(const tw_order *o, const trip_range *s) {
    if ((s->end - s->next) / s->period <= periods_to_watch(o))
        return s->next;
    int64_t good = s->next + (periods_to_watch(o) + 1) * s->period, bad = s->end;
    if (is_regular(o, s, s->next, s->end, NULL))
        return s->end;
    if (good == bad || !is_regular(o, s, s->next, good, NULL))
        return s->next;
    for (int64_t back = 1; bad - good > 1; back = tw_mul_sat(back, 4)) { /* ends are usually near */
        int64_t end = bad - tw_min(back, (bad - good) / 2);
        *(is_regular(o, s, s->next, end, NULL) ? &good : &bad) = end;
    }
    return good;
}

static tw_status run_period(tw_order *o, trip_range *s) {
    int64_t first = s->next;
    s->next += tw_min(s->period, s->end - first);
    if (s->period > 1)
        return run_trips(o, (trip_range){s->loop, s->cores, first, s->next, 1});
    for (int i = 0; i < s->cores.count; i++)
        o->values[s->cores.cores[i]][TW_VAR_LOOP + s->loop->loops] = first;
    return run_nodes(o, (int)(s->loop - o->nodes.items) + 1, s->loop->end, s->cores);
}

/* The signal that overflows a counter must be run, so that the fault can name it. */
static int64_t periods_before_overflow(const tw_order *o, const int64_t *gains, int64_t periods) {
    for (int core = 0; core < o->cores && o->largest_count < INT64_MAX; core++)
        for (int counter = 0; counter < o->v->stage->counters.count; counter++) {
            int64_t at = tw_counter_index(o, core, counter);
            if (gains[at] > 0)
                periods = tw_min(periods, (o->largest_count - o->totals[at]) / gains[at]);
        }
    return periods;
}

/* Runs periods until they repeat, then adds what the rest would add to the totals. */
static tw_status run_regular(tw_order *o, trip_range *s, int64_t end) {
    int64_t count = o->cores * tw_totals_per_core(o), first = s->next;
    int64_t **kept = &s->loop->totals_before[s->period > 1];
    int64_t *gains = *kept = *kept ? *kept : TW_NEW(o->arena, int64_t, count);
    uint64_t state = hash_state(o);
    for (int repeats = 0; repeats < periods_to_watch(o);) {
        if (end - s->next < s->period)
            return TW_OK;
        uint64_t before = state;
        bool was_waiting = o->set_aside > 0;
        memcpy(gains, o->totals, count * sizeof *gains);
        TW_TRY(run_period(o, s));
        state = hash_state(o);
        repeats = state == before && !was_waiting && !o->set_aside ? repeats + 1 : 0;
    }
    for (int64_t i = 0; i < count; i++)
        gains[i] = o->totals[i] - gains[i];
    if (o->v->stage->counters.count && !is_regular(o, s, first, end, gains))
        return TW_OK;
    int64_t skipped = periods_before_overflow(o, gains, (end - s->next) / s->period);
    for (int64_t i = 0; i < count; i++)
        o->totals[i] = tw_add_sat(o->totals[i], tw_mul_sat(gains[i], skipped));
    s->next += skipped * s->period;
    return TW_OK;
}

static tw_status run_trips(tw_order *o, trip_range s) {
    for (int64_t misses = 0, retry = s.next; s.next < s.end;) {
        int64_t first = s.next, end = first >= retry ? regular_end(o, &s) : first;
        TW_TRY(end > first ? run_regular(o, &s, end) : run_period(o, &s));
        if (end > first && end - s.next < s.period)
            misses = 0;
        else if (first >= retry) /* looking costs as much as running, so look less and less */
            retry = s.next + misses++ / 4;
    }
    return TW_OK;
}

static tw_status run_loop(tw_order *o, tw_order_node *loop, int count) {
    for (int64_t next = 0; count;) {
        int64_t end = INT64_MAX;
        for (int i = 0; i < count; i++)
            end = tw_min(end, loop->trips[loop->active_cores[i]]);
        TW_TRY(
            run_trips(o, (trip_range){loop, {loop->active_cores, count}, next, end, loop->period}));
        next = end;
        int staying = 0;
        for (int i = 0; i < count; i++)
            if (loop->trips[loop->active_cores[i]] > end)
                loop->active_cores[staying++] = loop->active_cores[i];
        count = staying;
    }
    return TW_OK;
}

static tw_status run_block(tw_order *o, int place, core_set cores) {
    tw_order_node *block = &o->nodes.items[place];
    if (!block->active_cores) {
        block->active_cores = TW_NEW(o->arena, int, o->cores);
        block->trips = TW_NEW(o->arena, int64_t, o->cores);
    }
    int count = 0;
    for (int i = 0; i < cores.count; i++) {
        int core = cores.cores[i];
        block->trips[core] = tw_expr_value(block->statement->block.amount, o->values[core]);
        if (block->trips[core] > 0)
            block->active_cores[count++] = core;
    }
    if (block->statement->kind == TW_DO_FOR)
        return run_loop(o, block, count);
    return count ? run_nodes(o, place + 1, block->end, (core_set){block->active_cores, count})
                 : TW_OK;
}

static tw_status give_up(tw_order *o) {
    if (o->set_aside)
        return tw_report_waits(o, false);
    tw_text shared = {.arena = o->arena};
    for (int i = 0; i < o->v->used.count; i++) {
        const tw_buffer *buffer = tw_buffer_at(o->v, o->v->used.items[i]);
        if (buffer->role != TW_BUFFER_RING && o->v->facts[o->v->used.items[i]].now.is_followed)
            tw_print(&shared, "; elements of '%s' are written twice, or both written and read",
                     buffer->name);
    }
    return tw_fault_at_line(o->v, TW_UNSUPPORTED, o->v->stage->line,
                            "too many of its iterations differ for their order to be verified%s",
                            tw_text_string(&shared));
}

static tw_status run_nodes(tw_order *o, int first, int end, core_set cores) {
    o->v->space.budget--;
    for (int place = first; place < end; place = o->nodes.items[place].end) {
        const tw_order_node *node = &o->nodes.items[place];
        o->v->space.budget -= (OPERATION_COST + node->operators / 2) * cores.count;
        if (tw_is_block(node->statement))
            TW_TRY(run_block(o, place, cores));
        for (int i = 0; i < cores.count && !tw_is_block(node->statement); i++)
            TW_TRY(tw_issue(o, cores.cores[i], (tw_order_event){node, o->values[cores.cores[i]]}));
    }
    return o->v->space.budget < 0 ? give_up(o) : TW_OK;
}

tw_status tw_follow_stage(tw_order *o) {
    int *all = TW_NEW(o->arena, int, o->cores);
    for (int core = 0; core < o->cores; core++)
        all[core] = core;
    return run_nodes(o, 0, o->nodes.count, (core_set){all, o->cores});
}
