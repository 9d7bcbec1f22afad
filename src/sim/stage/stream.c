#include "sim/stage/stream.h"

#include "sim/stage/steady.h"

#include <string.h>

/* One stream of one core. */
typedef struct {
    tw_stage_run *run;
    int number, core_number;
    tw_stream stream;
    tw_core_state *core;
    tw_stream_state *state;
} agent;

static agent agent_of(tw_stage_run *run, int number) {
    int core = number / TW_STREAM_COUNT;
    tw_stream stream = number % TW_STREAM_COUNT;
    return (agent){run, number, core, stream, &run->cores[core], &run->cores[core].streams[stream]};
}

void tw_account(tw_core_state *core, tw_ticks now) {
    tw_ticks draining = 0;
    if (!core->busy_units)
        draining = tw_max(0, tw_min(now, core->drained_at[TW_UNIT_MATRIX]) - core->accounted);
    core->totals[TW_TOTAL_DRAINING] += draining;
    core->totals[TW_TOTAL_BY_UNITS + core->busy_units] += now - core->accounted - draining;
    core->accounted = now;
}

void tw_record(tw_stage_run *run, tw_work_interval span) {
    span.start += run->cores[span.core].skipped;
    if (run->records && run->timeline.count < TW_MOST_ACTIVITIES)
        TW_PUSH(run->decoded->arena, run->timeline, span);
}

static void begin_work(const agent *a, const tw_op_cost *work) {
    tw_account(a->core, a->run->events.now);
    a->core->users[work->unit]++;
    a->core->busy_units |= 1U << work->unit;
}

static void end_work(const agent *a, const tw_op_cost *work, tw_ticks length) {
    tw_ticks now = a->run->events.now;
    tw_account(a->core, now);
    if (--a->core->users[work->unit] == 0)
        a->core->busy_units &= ~(1U << work->unit);
    a->core->totals[TW_TOTAL_BUSY + a->stream] += length;
    if (a->run->records)
        tw_record(a->run, (tw_work_interval){work->unit, a->core_number, a->stream, now - length,
                                             length, 1, false});
}

static void wake(const agent *a, tw_ticks when) {
    a->state->awaits = TW_AWAITS_TIMER;
    a->state->timer = when;
    tw_set_timer(&a->run->events, a->number, when);
}

/* This and the operations below return whether the stream goes straight on. */
static bool sleep_until(const agent *a, tw_ticks when) {
    if (when > a->run->events.now)
        wake(a, when);
    return when <= a->run->events.now;
}

static bool await(const agent *a, tw_awaited what) {
    a->state->awaits = what;
    return false;
}

/* Whether the time has come; if not, the stream meets the same operation again when it has. */
static bool can_start(const agent *a, tw_ticks when) {
    bool ready = sleep_until(a, when);
    a->state->cursor.next -= !ready;
    return ready;
}

static int plan_use_of(const agent *a, const tw_transfer_plan *plan, int tally) {
    tw_stage_run *run = a->run;
    tw_plan_use use = {plan, a->core_number, tally, 0};
    size_t key_size = offsetof(tw_plan_use, uses);
    int64_t known = tw_table_get(&run->plan_use_numbers, &use, key_size);
    if (known >= 0)
        return (int)known;
    tw_table_put(run->decoded->arena, &run->plan_use_numbers, &use, key_size, run->plan_uses.count);
    TW_PUSH(run->decoded->arena, run->plan_uses, use);
    return run->plan_uses.count - 1;
}

static tw_timed_op take_op(const agent *a, tw_decoded_statement *info) {
    tw_decoded_stage *decoded = a->run->decoded;
    tw_last_op *last = &a->core->last_ops[info->operation];
    const tw_transfer_plan *before = last->op.plan;
    tw_update_op(decoded, info, a->state->cursor.values, a->state->subexprs, a->core->partition,
                 &last->op);
    tw_count_op(info, last->op, 1, a->core->totals);
    if (decoded->mesh && last->op.plan) {
        if (last->op.plan != before)
            last->plan_use = plan_use_of(a, last->op.plan, info->tally);
        a->run->plan_uses.items[last->plan_use].uses++;
    }
    return last->op;
}

/* The memories of a core serve what has begun in whatever order holds nobody up. So an operation
 * ends late only if a memory's backlog outlasts the units' running work; this returns that time. */
static tw_ticks contend(const agent *a, const tw_op_cost *work) {
    tw_core_state *core = a->core;
    tw_ticks last = 0;
    for (int i = 0; i < TW_CONTENDED; i++)
        if (work->served[i]) {
            tw_ticks from = tw_max(core->served_at[i], a->run->events.now);
            core->served_at[i] = tw_min(from + work->served[i], TW_LONGEST);
            last = tw_max(last, core->served_at[i]);
        }
    return last > tw_max(core->free_at[TW_UNIT_MATRIX], core->free_at[TW_UNIT_VECTOR]) ? last : 0;
}

static void start_flow(const agent *a) {
    tw_dma *dma = &a->state->dma;
    begin_work(a, dma->queue[0].cost);
    dma->began = a->run->events.now;
    dma->landed_at = tw_max(dma->landed_at, contend(a, dma->queue[0].cost));
    dma->flow = dma->queue[0].plan->flow;
    dma->flow.agent = a->number;
    dma->flow.copies = a->core->copies;
    tw_flows_start(&a->run->events.network, &dma->flow, dma->began);
}

static void end_flow(const agent *a) {
    tw_dma *dma = &a->state->dma;
    tw_ticks now = a->run->events.now;
    end_work(a, dma->queue[0].cost, now - dma->began);
    dma->landed_at = tw_max(dma->landed_at, now + dma->queue[0].plan->latency);
    dma->steps++;
    a->run->steps_left -= a->run->events.network.running / 4; /* their rates may all change */
    if (--dma->queued) {
        memmove(dma->queue, dma->queue + 1, (size_t)dma->queued * sizeof *dma->queue);
        start_flow(a);
    }
    if (a->state->awaits == TW_AWAITS_ROOM)
        wake(a, now);
    else if (a->state->awaits == TW_AWAITS_COPIES && !dma->queued)
        wake(a, dma->landed_at);
}

static bool copy(const agent *a, tw_decoded_statement *info) {
    if (!can_start(a, a->state->results_at))
        return false;
    tw_dma *dma = &a->state->dma;
    dma->queue[dma->queued++] = take_op(a, info);
    dma->steps++;
    if (dma->queued == 1)
        start_flow(a);
    return dma->queued <= a->run->decoded->chip->dma.queue || await(a, TW_AWAITS_ROOM);
}

/* A unit's operations follow each other through its pipeline; anything else awaits the results. */
static bool compute(const agent *a, tw_decoded_statement *info) {
    tw_unit unit = info->statement->kind == TW_DO_MATMUL ? TW_UNIT_MATRIX : TW_UNIT_VECTOR;
    tw_stream_state *state = a->state;
    tw_ticks operands_at = unit == state->last_unit ? 0 : state->results_at;
    if (!can_start(a, tw_max(operands_at, a->core->free_at[unit])))
        return false;
    const tw_op_cost *work = take_op(a, info).cost;
    if (!work->busy)
        return true;
    begin_work(a, work);
    tw_ticks end = tw_max(a->run->events.now + work->busy, contend(a, work));
    state->computing = work;
    state->computing_for = end - a->run->events.now;
    state->last_unit = unit;
    state->results_at = tw_max(state->results_at, end + work->latency);
    a->core->free_at[unit] = end;
    if (a->run->decoded->mesh) /* a mesh's core has one engine for both */
        a->core->free_at[TW_UNIT_MATRIX] = a->core->free_at[TW_UNIT_VECTOR] = end;
    a->core->drained_at[unit] = tw_max(a->core->drained_at[unit], state->results_at);
    return sleep_until(a, end);
}

int tw_awaited_semaphore(const tw_decoded_stage *decoded, tw_stream stream,
                         const tw_stream_state *state, int64_t *level) {
    const tw_decoded_statement *info = &decoded->infos[stream][state->cursor.next - 1];
    *level = info->varying.count ? state->subexprs[info->subexprs[0]] : 1;
    return info->semaphore;
}

/* When the stream passes its semaphore, taking a slot if it is a ring's; TW_NEVER if not yet. */
static tw_ticks try_wait(const agent *a) {
    int64_t needed;
    int number = tw_awaited_semaphore(a->run->decoded, a->stream, a->state, &needed);
    tw_semaphore *semaphore = &tw_semaphores_of(a->run, a->core_number)[number];
    tw_ticks through = tw_semaphore_reaches(semaphore, needed, a->run->events.now);
    unsigned bit = 1U << a->stream;
    semaphore->waiters = through == TW_NEVER ? semaphore->waiters | bit : semaphore->waiters & ~bit;
    semaphore->stalls += through > a->run->events.now;
    semaphore->level -= through != TW_NEVER && number >= a->run->decoded->counters;
    return through;
}

static void post(tw_stage_run *run, int core, int number, int64_t amount, tw_ticks when) {
    tw_semaphore *semaphore = &tw_semaphores_of(run, core)[number];
    tw_semaphore_post(semaphore, amount, run->events.now, when);
    for (unsigned waiters = semaphore->waiters; waiters; waiters &= waiters - 1) {
        agent waiter = agent_of(run, core * TW_STREAM_COUNT + __builtin_ctz(waiters));
        tw_ticks through = try_wait(&waiter);
        if (through != TW_NEVER)
            wake(&waiter, through);
    }
}

/* One way, to the core at (x, y). */
static tw_ticks signal_latency(const agent *a, int64_t x, int64_t y) {
    const tw_chip *chip = a->run->decoded->chip;
    const tw_mesh *mesh = a->run->decoded->mesh;
    if (!mesh)
        return tw_ticks_of((double)chip->noc.latency);
    const int64_t *values = a->state->cursor.values;
    int hops =
        tw_hops(mesh, tw_stream_noc(a->stream),
                tw_core_node(mesh, values[TW_VAR_X], values[TW_VAR_Y]), tw_core_node(mesh, x, y));
    return tw_ticks_of((double)chip->noc.latency / 2 + (double)(hops * mesh->hop_cycles));
}

/* For all the cores that this one stands for. */
static void signal_kinds(const agent *a, const tw_kind_signals *to, int counter, int64_t amount,
                         tw_ticks sent) {
    for (int i = 0; i < to->count; i++) {
        const tw_kind_signal *each = &to->items[i];
        if (each->is_own)
            post(a->run, each->kind, counter, amount, sent);
        if (each->others)
            post(a->run, each->kind, counter, tw_mul_sat(amount, each->others),
                 sent + signal_latency(a, 0, 0));
    }
}

static void send_signal(const agent *a, const tw_decoded_statement *info) {
    tw_stage_run *run = a->run;
    int64_t amount = a->state->subexprs[info->subexprs[0]];
    tw_ticks sent = tw_max(run->events.now, a->state->results_at);
    if (!info->statement->sync.receivers) {
        post(run, a->core_number, info->semaphore, amount, sent);
        return;
    }
    if (run->deliveries) {
        signal_kinds(a, &run->deliveries[info->signal * run->core_count + a->core_number],
                     info->semaphore, amount, sent);
        return;
    }
    tw_core_box box = tw_signalled_cores(info, a->state->subexprs);
    run->steps_left -= tw_cores_in(box);
    for (int64_t y = box.y0; y <= box.y1; y++) {
        for (int64_t x = box.x0; x <= box.x1; x++) {
            int core = (int)(y * run->decoded->stage->grid_x + x);
            post(run, core, info->semaphore, amount,
                 core == a->core_number ? sent : sent + signal_latency(a, x, y));
        }
    }
}

static void end_trip(const agent *a, const tw_flat_statement *end,
                     const tw_decoded_statement *loop) {
    tw_stream_state *state = a->state;
    if (tw_cursor_end_trip(&state->cursor, end))
        tw_evaluate_subexprs(&loop->per_trip, state->cursor.values, state->subexprs);
    if (a->run->steady)
        tw_note_trip(a->run, a->core_number, a->stream, end);
}

static bool perform(const agent *a, const tw_flat_statement *entry, tw_decoded_statement *info) {
    tw_stream_state *state = a->state;
    switch (entry->statement->kind) {
    case TW_DO_FOR:
    case TW_DO_IF:
        if (!entry->depth && entry->statement->kind == TW_DO_FOR)
            state->entered_at = a->run->events.now + a->core->skipped;
        if (tw_cursor_enter(&state->cursor, entry, state->subexprs[info->subexprs[0]]))
            tw_evaluate_subexprs(&info->per_trip, state->cursor.values, state->subexprs);
        return true;
    case TW_DO_COPY:
        return copy(a, info);
    case TW_DO_FENCE:
        return a->state->dma.queued ? await(a, TW_AWAITS_COPIES)
                                    : sleep_until(a, a->state->dma.landed_at);
    case TW_DO_MATMUL:
    case TW_DO_VECTOR:
        return compute(a, info);
    case TW_DO_ACQUIRE:
    case TW_DO_WAIT: {
        tw_ticks through = try_wait(a);
        return through == TW_NEVER ? await(a, TW_AWAITS_SEMAPHORE) : sleep_until(a, through);
    }
    case TW_DO_RELEASE: {
        bool fills = (info->semaphore - a->run->decoded->counters) % 2;
        tw_ticks when = fills ? a->state->results_at : 0;
        if (info->link.sharers)
            when = tw_max(when, a->run->events.now) +
                   tw_ticks_of(info->link.hops * (double)a->run->decoded->chip->link.latency);
        post(a->run, a->core_number, info->semaphore, 1, when);
        return true;
    }
    case TW_DO_SIGNAL:
        send_signal(a, info);
        return true;
    default:
        return true;
    }
}

static void resume(const agent *a) {
    tw_stream_state *state = a->state;
    tw_decoded_statement *infos = a->run->decoded->infos[a->stream];
    state->timer = TW_NEVER;
    if (state->computing) {
        end_work(a, state->computing, state->computing_for);
        a->core->totals[TW_TOTAL_COMPUTED] += state->computing_for;
    }
    state->computing = NULL;
    for (const tw_flat_body *body = state->cursor.body; state->cursor.next < body->count;) {
        int at = state->cursor.next++;
        const tw_flat_statement *entry = &body->items[at];
        state->steps++;
        if ((a->run->steps_left -= infos[at].steps) < 0 && !tw_extend_step_limit(a->run))
            return;
        if (entry->ends_loop)
            end_trip(a, entry, &infos[entry->jump]);
        else if (!perform(a, entry, &infos[at]))
            return;
    }
    state->steps++;
    a->core->active_at = a->run->events.now;
    if (--a->core->unfinished == 0 && a->run->steady)
        tw_note_core_finish(a->run);
}

void tw_handle_event(tw_stage_run *run, tw_event event) {
    agent a = agent_of(run, event.agent);
    if (event.flow)
        end_flow(&a);
    else
        resume(&a);
}

void tw_start_stream(tw_stage_run *run, int number, int core) {
    const tw_decoded_stage *decoded = run->decoded;
    agent a = agent_of(run, number);
    const tw_flat_body *body = &decoded->bodies[a.stream];
    tw_cursor_start(&a.state->cursor, body, decoded->program, decoded->stage, core);
    a.state->subexprs = TW_NEW(decoded->arena, int64_t, decoded->subexpr_counts[a.stream]);
    tw_evaluate_subexprs(&decoded->per_core[a.stream], a.state->cursor.values, a.state->subexprs);
    a.core->unfinished += body->count > 0;
    wake(&a, body->count ? 0 : TW_NEVER);
}

void tw_refresh_subexprs(const tw_decoded_stage *decoded, tw_stream stream,
                         tw_stream_state *state) {
    const tw_cursor *cursor = &state->cursor;
    for (int at = 0; at < cursor->next; at++) {
        const tw_flat_statement *entry = &cursor->body->items[at];
        if (entry->ends_loop || !tw_is_block(entry->statement))
            continue;
        if (entry->jump > cursor->next)
            tw_evaluate_subexprs(&decoded->infos[stream][at].per_trip, cursor->values,
                                 state->subexprs);
        else
            at = entry->jump - 1;
    }
}
