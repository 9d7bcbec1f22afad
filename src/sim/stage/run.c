/* Stepping every stream of every core through a stage. */
#include "sim/stage/run.h"

#include "sim/stage/fingerprint.h"
#include "sim/stage/steady.h"
#include "tile/size.h"

#include <string.h>

/* A stage that is too long to step through gets this many steps in which to jump. */
#define DEFAULT_STEP_LIMIT ((int64_t)1 << 25)
#define MOST_OP_COSTS (1 << 20)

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

static const tw_op_cost *take_work(const agent *a, const tw_statement *statement,
                                   tw_decoded_statement *info) {
    tw_op_cost *work = tw_op_cost_of(a->run->decoded, statement, info, a->state->cursor.values,
                                     a->core->partition);
    a->run->op_costs += work->uses++ == 0;
    int64_t *totals = a->core->totals;
    for (int i = 0; i < TW_COUNT_COPIED; i++)
        totals[i] = tw_add_sat(totals[i], work->counts[i]);
    int copied = TW_COUNT_COPIED + work->tally;
    totals[copied] = tw_add_sat(totals[copied], work->counts[copied]);
    return work;
}

static void start_flow(const agent *a) {
    tw_dma *dma = &a->state->dma;
    begin_work(a, dma->queue[0]);
    dma->began = a->run->events.now;
    dma->flow = dma->queue[0]->flow;
    dma->flow.agent = a->number;
    dma->flow.copies = a->core->copies;
    tw_flows_start(&a->run->events.network, &dma->flow, dma->began);
}

static void end_flow(const agent *a) {
    tw_dma *dma = &a->state->dma;
    tw_ticks now = a->run->events.now;
    end_work(a, dma->queue[0], now - dma->began);
    dma->landed_at = tw_max(dma->landed_at, now + dma->queue[0]->latency);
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

static bool copy(const agent *a, const tw_statement *statement, tw_decoded_statement *info) {
    if (!can_start(a, a->state->results_at))
        return false;
    tw_dma *dma = &a->state->dma;
    dma->queue[dma->queued++] = take_work(a, statement, info);
    dma->steps++;
    if (dma->queued == 1)
        start_flow(a);
    return dma->queued <= a->run->decoded->chip->dma.queue || await(a, TW_AWAITS_ROOM);
}

/* A unit's operations follow each other through its pipeline; anything else awaits the results. */
static bool compute(const agent *a, const tw_statement *statement, tw_decoded_statement *info) {
    tw_unit unit = statement->kind == TW_DO_MATMUL ? TW_UNIT_MATRIX : TW_UNIT_VECTOR;
    tw_stream_state *state = a->state;
    tw_ticks operands_at = unit == state->last_unit ? 0 : state->results_at;
    if (!can_start(a, tw_max(operands_at, a->core->free_at[unit])))
        return false;
    const tw_op_cost *work = take_work(a, statement, info);
    if (!work->busy)
        return true;
    begin_work(a, work);
    tw_ticks end = a->run->events.now + work->busy;
    state->computing = work;
    state->last_unit = unit;
    state->results_at = tw_max(state->results_at, end + work->latency);
    a->core->free_at[unit] = end;
    if (a->run->decoded->router) /* a mesh's core has one engine for both */
        a->core->free_at[TW_UNIT_MATRIX] = a->core->free_at[TW_UNIT_VECTOR] = end;
    a->core->drained_at[unit] = tw_max(a->core->drained_at[unit], state->results_at);
    return sleep_until(a, end);
}

int tw_awaited_semaphore(const tw_decoded_stage *decoded, tw_stream stream, const tw_cursor *cursor,
                         int64_t *level) {
    const tw_statement *statement = cursor->body->items[cursor->next - 1].statement;
    *level =
        statement->kind == TW_DO_WAIT ? tw_expr_value(statement->sync.amount, cursor->values) : 1;
    return decoded->infos[stream][cursor->next - 1].semaphore;
}

/* When the stream gets through its semaphore, taking a slot if it is a ring's; TW_NEVER if not yet.
 */
static tw_ticks try_wait(const agent *a) {
    int64_t needed;
    int number = tw_awaited_semaphore(a->run->decoded, a->stream, &a->state->cursor, &needed);
    tw_semaphore *semaphore = &tw_semaphores_of(a->run, a->core_number)[number];
    tw_ticks through = tw_semaphore_reaches(semaphore, needed, a->run->events.now);
    semaphore->stalls += through > a->run->events.now;
    semaphore->level -= through != TW_NEVER && number >= a->run->decoded->counters;
    return through;
}

static void post(tw_stage_run *run, int core, int number, int64_t amount, tw_ticks when) {
    tw_semaphore_post(&tw_semaphores_of(run, core)[number], amount, run->events.now, when);
    for (tw_stream stream = 0; stream < TW_STREAM_COUNT; stream++) {
        const tw_stream_state *state = &run->cores[core].streams[stream];
        if (state->awaits != TW_AWAITS_SEMAPHORE ||
            run->decoded->infos[stream][state->cursor.next - 1].semaphore != number)
            continue;
        agent waiter = agent_of(run, core * TW_STREAM_COUNT + (int)stream);
        tw_ticks through = try_wait(&waiter);
        if (through != TW_NEVER)
            wake(&waiter, through);
    }
}

/* One way, to the core at (x, y). */
static tw_ticks signal_latency(const agent *a, int64_t x, int64_t y) {
    const tw_chip *chip = a->run->decoded->chip;
    const tw_mesh *mesh = tw_mesh_of(chip);
    if (!mesh)
        return tw_ticks_of((double)chip->noc.latency);
    const int64_t *values = a->state->cursor.values;
    int hops =
        tw_hops(mesh, tw_stream_noc(a->stream),
                tw_core_node(mesh, values[TW_VAR_X], values[TW_VAR_Y]), tw_core_node(mesh, x, y));
    return tw_ticks_of((double)chip->noc.latency / 2 + (double)(hops * mesh->hop_cycles));
}

static void send_signal(const agent *a, const tw_statement *statement) {
    tw_stage_run *run = a->run;
    const int64_t *values = a->state->cursor.values;
    const tw_core_range *to = statement->sync.receivers;
    int64_t amount = tw_expr_value(statement->sync.amount, values);
    tw_ticks sent = tw_max(run->events.now, a->state->results_at);
    if (!to) {
        post(run, a->core_number, statement->sync.counter, amount, sent);
        return;
    }
    tw_core_box box = tw_receivers_at(to, values);
    run->steps_left -= tw_cores_in(box);
    for (int64_t y = box.y0; y <= box.y1; y++) {
        for (int64_t x = box.x0; x <= box.x1; x++) {
            int core = (int)(y * run->decoded->stage->grid_x + x);
            post(run, core, statement->sync.counter, amount,
                 core == a->core_number ? sent : sent + signal_latency(a, x, y));
        }
    }
}

static bool perform(const agent *a, const tw_statement *statement, tw_decoded_statement *info) {
    switch (statement->kind) {
    case TW_DO_COPY:
        return copy(a, statement, info);
    case TW_DO_FENCE:
        return a->state->dma.queued ? await(a, TW_AWAITS_COPIES)
                                    : sleep_until(a, a->state->dma.landed_at);
    case TW_DO_MATMUL:
    case TW_DO_VECTOR:
        return compute(a, statement, info);
    case TW_DO_ACQUIRE:
    case TW_DO_WAIT: {
        tw_ticks through = try_wait(a);
        return through == TW_NEVER ? await(a, TW_AWAITS_SEMAPHORE) : sleep_until(a, through);
    }
    case TW_DO_RELEASE: {
        bool fills = (info->semaphore - a->run->decoded->counters) % 2;
        post(a->run, a->core_number, info->semaphore, 1, fills ? a->state->results_at : 0);
        return true;
    }
    case TW_DO_SIGNAL:
        send_signal(a, statement);
        return true;
    default:
        return true;
    }
}

static bool can_step_through(const tw_decoded_stage *decoded) {
    return tw_size_of_stage(decoded->program, decoded->stage).steps <= TW_MAX_STAGE_STEPS;
}

/* Counting a stage's steps is slow, so it is done only once the default limit is reached. */
static bool may_go_on(tw_stage_run *run) {
    if (run->has_default_limit && can_step_through(run->decoded))
        run->steps_left = INT64_MAX;
    run->has_default_limit = false;
    return run->steps_left >= 0;
}

static void resume(const agent *a) {
    tw_stream_state *state = a->state;
    tw_decoded_statement *infos = a->run->decoded->infos[a->stream];
    state->timer = TW_NEVER;
    if (state->computing)
        end_work(a, state->computing, state->computing->busy);
    state->computing = NULL;
    for (;;) {
        tw_decoded_statement *info = &infos[state->cursor.next];
        const tw_flat_statement *entry = tw_cursor_step(&state->cursor);
        state->steps++;
        if (!entry)
            break;
        if ((a->run->steps_left -= info->steps) < 0 && !may_go_on(a->run))
            return;
        if (entry->ends_loop && a->run->steady)
            tw_note_trip(a->run, a->core_number, a->stream, entry);
        else if (!perform(a, entry->statement, info))
            return;
    }
    a->core->active_at = a->run->events.now;
    if (--a->core->unfinished == 0 && a->run->steady)
        tw_note_core_finish(a->run);
}

tw_ticks tw_core_end(const tw_core_state *core) {
    tw_ticks end = core->active_at;
    for (const tw_stream_state *s = core->streams; s < core->streams + TW_STREAM_COUNT; s++)
        end = tw_max(end, tw_max(s->results_at, s->dma.landed_at));
    return end;
}

/* Returns the first core of each kind. */
static tw_ints choose_representatives(tw_stage_run *run, bool exact) {
    const tw_decoded_stage *decoded = run->decoded;
    bool collapses = !exact && !decoded->couples_cores && decoded->cores > 1;
    tw_ints firsts = {0};
    tw_table kinds = {0};
    run->representatives = TW_NEW(decoded->arena, int, decoded->cores);
    for (int core = 0; core < decoded->cores; core++) {
        uint64_t hash = collapses ? tw_core_fingerprint(decoded, core) : 0;
        int64_t kind = collapses ? tw_table_get(&kinds, &hash, sizeof hash) : -1;
        if (kind < 0) {
            kind = firsts.count;
            TW_PUSH(decoded->arena, firsts, core);
            if (collapses)
                tw_table_put(decoded->arena, &kinds, &hash, sizeof hash, kind);
        }
        run->representatives[core] = (int)kind;
    }
    return firsts;
}

static void start_core(tw_stage_run *run, int number, int core) {
    const tw_decoded_stage *decoded = run->decoded;
    run->cores[number].partition = tw_core_partition(decoded->chip, core);
    for (int ring = 0; ring < decoded->rings.count; ring++)
        tw_semaphores_of(run, number)[decoded->counters + 2 * ring].level =
            decoded->program->buffers.items[decoded->rings.items[ring]].slots;
    for (tw_stream stream = 0; stream < TW_STREAM_COUNT; stream++) {
        agent a = agent_of(run, number * TW_STREAM_COUNT + (int)stream);
        tw_cursor_start(&a.state->cursor, &decoded->bodies[stream], decoded->program,
                        decoded->stage, core);
        a.core->unfinished += decoded->bodies[stream].count > 0;
        wake(&a, decoded->bodies[stream].count ? 0 : TW_NEVER);
    }
}

static void start_run(tw_decoded_stage *decoded, const tw_timing_options *options,
                      tw_stage_run *run) {
    tw_arena *arena = decoded->arena;
    *run =
        (tw_stage_run){.decoded = decoded,
                       .steps_left = options->most_steps ? options->most_steps : DEFAULT_STEP_LIMIT,
                       .has_default_limit = !options->most_steps,
                       .records = options->timeline};
    tw_ints firsts = choose_representatives(run, options->exact);
    run->core_count = firsts.count;
    run->cores = TW_NEW(arena, tw_core_state, firsts.count);
    run->semaphores = TW_NEW(arena, tw_semaphore, (int64_t)firsts.count * decoded->semaphores);
    tw_event_queue_start(arena, &run->events, firsts.count * TW_STREAM_COUNT);
    (decoded->router ? tw_add_mesh_resources : tw_add_memory_resources)(&run->events.network,
                                                                        decoded->chip);
    for (int core = 0; core < decoded->cores; core++)
        run->cores[run->representatives[core]].copies++;
    for (int i = 0; i < firsts.count; i++)
        start_core(run, i, firsts.items[i]);
    if (!options->exact && decoded->depth)
        run->steady = tw_steady_create(run);
}

tw_status tw_run_stage(tw_decoded_stage *decoded, const tw_timing_options *options,
                       tw_ticks give_up, tw_stage_run *run, tw_error *err) {
    start_run(decoded, options, run);
    if (options->exact && !can_step_through(decoded))
        return tw_fail(err, TW_UNSUPPORTED,
                       "the stage is too long for --exact: it has more than 2^32 steps");
    for (tw_event event; tw_next_event(&run->events, &event) && run->events.now <= give_up;) {
        agent a = agent_of(run, event.agent);
        if (event.flow)
            end_flow(&a);
        else
            resume(&a);
        if (run->steps_left < 0 && !may_go_on(run))
            return tw_fail(err, TW_UNSUPPORTED,
                           "the stage is too long to time: it has more than 2^32 steps, and they "
                           "do not settle into a steady state");
        if (run->op_costs > MOST_OP_COSTS)
            return tw_fail(err, TW_UNSUPPORTED,
                           "the stage's operations have more than %d different sizes",
                           MOST_OP_COSTS);
    }
    if (run->events.now > give_up)
        return TW_OK;
    if (run->events.now >= TW_LONGEST)
        return tw_fail(err, TW_UNSUPPORTED, "the stage would take more than 2^50 cycles");
    for (int i = 0; i < run->core_count; i++)
        if (run->cores[i].unfinished)
            return tw_fail(err, TW_BAD_INPUT, "deadlock: streams wait for each other");
    return TW_OK;
}
