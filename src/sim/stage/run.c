/* Stepping every stream of every core through a stage. */
#include "sim/stage/run.h"

#include "sim/stage/likeness.h"
#include "sim/stage/watch.h"
#include "tile/size.h"

#include <string.h>

/* A stage that is too long to step through gets this many steps in which to jump. */
#define TRIAL_STEPS ((int64_t)1 << 25)
#define MOST_CHARGES (1 << 20)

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

void tw_record(tw_stage_run *run, tw_span_of_work span) {
    if (run->records && run->timeline.count < TW_MOST_ACTIVITIES)
        TW_PUSH(run->script->arena, run->timeline, span);
}

static void begin_work(const agent *a, const tw_charge *work) {
    tw_account(a->core, a->run->engine.now);
    a->core->users[work->unit]++;
    a->core->busy_units |= 1U << work->unit;
}

static void end_work(const agent *a, const tw_charge *work, tw_ticks length) {
    tw_ticks now = a->run->engine.now;
    tw_account(a->core, now);
    if (--a->core->users[work->unit] == 0)
        a->core->busy_units &= ~(1U << work->unit);
    a->core->totals[TW_TOTAL_BUSY + a->stream] += length;
    if (a->run->records)
        tw_record(a->run, (tw_span_of_work){work->unit, a->core_number, a->stream, now - length,
                                            length, 1, false});
}

static void wake(const agent *a, tw_ticks when) {
    a->state->awaits = TW_AWAITS_ALARM;
    a->state->alarm = when;
    tw_engine_wake(&a->run->engine, a->number, when);
}

/* This and the operations below return whether the stream goes straight on. */
static bool sleep_until(const agent *a, tw_ticks when) {
    if (when > a->run->engine.now)
        wake(a, when);
    return when <= a->run->engine.now;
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

static const tw_charge *take_work(const agent *a, const tw_statement *statement, tw_cue *cue) {
    tw_charge *work =
        tw_charge_of(a->run->script, statement, cue, a->state->cursor.values, a->core->partition);
    a->run->charges += work->uses++ == 0;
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
    dma->began = a->run->engine.now;
    dma->flow = dma->queue[0]->flow;
    dma->flow.agent = a->number;
    dma->flow.copies = a->core->copies;
    tw_flows_start(&a->run->engine.network, &dma->flow, dma->began);
}

static void end_flow(const agent *a) {
    tw_dma *dma = &a->state->dma;
    tw_ticks now = a->run->engine.now;
    end_work(a, dma->queue[0], now - dma->began);
    dma->landed_at = tw_max(dma->landed_at, now + dma->queue[0]->latency);
    dma->steps++;
    a->run->steps_left -= a->run->engine.network.running.count / 4; /* their rates all change */
    if (--dma->queued) {
        memmove(dma->queue, dma->queue + 1, (size_t)dma->queued * sizeof *dma->queue);
        start_flow(a);
    }
    if (a->state->awaits == TW_AWAITS_ROOM)
        wake(a, now);
    else if (a->state->awaits == TW_AWAITS_COPIES && !dma->queued)
        wake(a, dma->landed_at);
}

static bool copy(const agent *a, const tw_statement *statement, tw_cue *cue) {
    if (!can_start(a, a->state->results_at))
        return false;
    tw_dma *dma = &a->state->dma;
    dma->queue[dma->queued++] = take_work(a, statement, cue);
    dma->steps++;
    if (dma->queued == 1)
        start_flow(a);
    return dma->queued <= a->run->script->chip->dma.queue || await(a, TW_AWAITS_ROOM);
}

/* A unit's operations follow each other through its pipeline; anything else awaits the results. */
static bool compute(const agent *a, const tw_statement *statement, tw_cue *cue) {
    tw_unit unit = statement->kind == TW_DO_MATMUL ? TW_UNIT_MATRIX : TW_UNIT_VECTOR;
    tw_stream_state *state = a->state;
    tw_ticks operands_at = unit == state->last_unit ? 0 : state->results_at;
    if (!can_start(a, tw_max(operands_at, a->core->free_at[unit])))
        return false;
    const tw_charge *work = take_work(a, statement, cue);
    if (!work->busy)
        return true;
    begin_work(a, work);
    tw_ticks end = a->run->engine.now + work->busy;
    state->computing = work;
    state->last_unit = unit;
    state->results_at = tw_max(state->results_at, end + work->latency);
    a->core->free_at[unit] = end;
    if (a->run->script->router) /* a mesh's core has one engine for both */
        a->core->free_at[TW_UNIT_MATRIX] = a->core->free_at[TW_UNIT_VECTOR] = end;
    a->core->drained_at[unit] = tw_max(a->core->drained_at[unit], state->results_at);
    return sleep_until(a, end);
}

int tw_awaited_gate(const tw_script *script, tw_stream stream, const tw_cursor *cursor,
                    int64_t *level) {
    const tw_statement *statement = cursor->body->items[cursor->next - 1].statement;
    *level =
        statement->kind == TW_DO_WAIT ? tw_expr_value(statement->sync.amount, cursor->values) : 1;
    return script->cues[stream][cursor->next - 1].gate;
}

/* When the stream gets through its gate, taking a slot if it is a ring's; TW_NEVER if not yet. */
static tw_ticks pass_gate(const agent *a) {
    int64_t needed;
    int number = tw_awaited_gate(a->run->script, a->stream, &a->state->cursor, &needed);
    tw_gate *gate = &tw_gates_of(a->run, a->core_number)[number];
    tw_ticks through = tw_gate_reaches(gate, needed, a->run->engine.now);
    gate->stalls += through > a->run->engine.now;
    gate->level -= through != TW_NEVER && number >= a->run->script->counters;
    return through;
}

static void raise_gate(tw_stage_run *run, int core, int number, int64_t amount, tw_ticks when) {
    tw_gate_raise(&tw_gates_of(run, core)[number], amount, run->engine.now, when);
    for (tw_stream stream = 0; stream < TW_STREAM_COUNT; stream++) {
        const tw_stream_state *state = &run->cores[core].streams[stream];
        if (state->awaits != TW_AWAITS_GATE ||
            run->script->cues[stream][state->cursor.next - 1].gate != number)
            continue;
        agent waiter = agent_of(run, core * TW_STREAM_COUNT + (int)stream);
        tw_ticks through = pass_gate(&waiter);
        if (through != TW_NEVER)
            wake(&waiter, through);
    }
}

/* One way, to the core at (x, y). */
static tw_ticks signal_latency(const agent *a, int64_t x, int64_t y) {
    const tw_chip *chip = a->run->script->chip;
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
    tw_ticks sent = tw_max(run->engine.now, a->state->results_at);
    if (!to) {
        raise_gate(run, a->core_number, statement->sync.counter, amount, sent);
        return;
    }
    tw_core_box box = tw_receivers_at(to, values);
    run->steps_left -= tw_cores_in(box);
    for (int64_t y = box.y0; y <= box.y1; y++) {
        for (int64_t x = box.x0; x <= box.x1; x++) {
            int core = (int)(y * run->script->stage->grid_x + x);
            raise_gate(run, core, statement->sync.counter, amount,
                       core == a->core_number ? sent : sent + signal_latency(a, x, y));
        }
    }
}

static bool perform(const agent *a, const tw_statement *statement, tw_cue *cue) {
    switch (statement->kind) {
    case TW_DO_COPY:
        return copy(a, statement, cue);
    case TW_DO_FENCE:
        return a->state->dma.queued ? await(a, TW_AWAITS_COPIES)
                                    : sleep_until(a, a->state->dma.landed_at);
    case TW_DO_MATMUL:
    case TW_DO_VECTOR:
        return compute(a, statement, cue);
    case TW_DO_ACQUIRE:
    case TW_DO_WAIT: {
        tw_ticks through = pass_gate(a);
        return through == TW_NEVER ? await(a, TW_AWAITS_GATE) : sleep_until(a, through);
    }
    case TW_DO_RELEASE: {
        bool fills = (cue->gate - a->run->script->counters) % 2;
        raise_gate(a->run, a->core_number, cue->gate, 1, fills ? a->state->results_at : 0);
        return true;
    }
    case TW_DO_SIGNAL:
        send_signal(a, statement);
        return true;
    default:
        return true;
    }
}

static bool can_step_through(const tw_script *script) {
    return tw_size_of_stage(script->program, script->stage).steps <= TW_MAX_STAGE_STEPS;
}

/* Few stages use up their trial, so only those are measured. */
static bool may_go_on(tw_stage_run *run) {
    if (run->is_on_trial && can_step_through(run->script))
        run->steps_left = INT64_MAX;
    run->is_on_trial = false;
    return run->steps_left >= 0;
}

static void resume(const agent *a) {
    tw_stream_state *state = a->state;
    tw_cue *cues = a->run->script->cues[a->stream];
    state->alarm = TW_NEVER;
    if (state->computing)
        end_work(a, state->computing, state->computing->busy);
    state->computing = NULL;
    for (;;) {
        tw_cue *cue = &cues[state->cursor.next];
        const tw_flat_statement *stop = tw_cursor_step(&state->cursor);
        state->steps++;
        if (!stop)
            break;
        if ((a->run->steps_left -= cue->steps) < 0 && !may_go_on(a->run))
            return;
        if (stop->ends_loop && a->run->watcher)
            tw_watch_trip(a->run, a->core_number, a->stream, stop);
        else if (!perform(a, stop->statement, cue))
            return;
    }
    a->core->active_at = a->run->engine.now;
    if (--a->core->unfinished == 0 && a->run->watcher)
        tw_watch_core_finish(a->run);
}

tw_ticks tw_core_end(const tw_core_state *core) {
    tw_ticks end = core->active_at;
    for (const tw_stream_state *s = core->streams; s < core->streams + TW_STREAM_COUNT; s++)
        end = tw_max(end, tw_max(s->results_at, s->dma.landed_at));
    return end;
}

/* Returns the first core of each kind. */
static tw_ints choose_stand_ins(tw_stage_run *run, bool exact) {
    const tw_script *script = run->script;
    bool collapses = !exact && !script->couples_cores && script->cores > 1;
    tw_ints firsts = {0};
    tw_table kinds = {0};
    run->stand_ins = TW_NEW(script->arena, int, script->cores);
    for (int core = 0; core < script->cores; core++) {
        uint64_t print = collapses ? tw_core_fingerprint(script, core) : 0;
        int64_t kind = collapses ? tw_table_get(&kinds, &print, sizeof print) : -1;
        if (kind < 0) {
            kind = firsts.count;
            TW_PUSH(script->arena, firsts, core);
            if (collapses)
                tw_table_put(script->arena, &kinds, &print, sizeof print, kind);
        }
        run->stand_ins[core] = (int)kind;
    }
    return firsts;
}

static void start_core(tw_stage_run *run, int number, int core) {
    const tw_script *script = run->script;
    run->cores[number].partition = tw_core_partition(script->chip, core);
    for (int ring = 0; ring < script->rings.count; ring++)
        tw_gates_of(run, number)[script->counters + 2 * ring].level =
            script->program->buffers.items[script->rings.items[ring]].slots;
    for (tw_stream stream = 0; stream < TW_STREAM_COUNT; stream++) {
        agent a = agent_of(run, number * TW_STREAM_COUNT + (int)stream);
        tw_cursor_start(&a.state->cursor, &script->routes[stream], script->program, script->stage,
                        core);
        a.core->unfinished += script->routes[stream].count > 0;
        wake(&a, script->routes[stream].count ? 0 : TW_NEVER);
    }
}

static void start_run(tw_script *script, const tw_timing_options *options, tw_stage_run *run) {
    tw_arena *arena = script->arena;
    *run = (tw_stage_run){.script = script,
                          .steps_left = options->most_steps ? options->most_steps : TRIAL_STEPS,
                          .is_on_trial = !options->most_steps,
                          .records = options->timeline};
    tw_ints firsts = choose_stand_ins(run, options->exact);
    run->core_count = firsts.count;
    run->cores = TW_NEW(arena, tw_core_state, firsts.count);
    run->gates = TW_NEW(arena, tw_gate, (int64_t)firsts.count * script->gates);
    tw_engine_start(arena, &run->engine, firsts.count * TW_STREAM_COUNT);
    (script->router ? tw_add_mesh_resources : tw_add_memory_resources)(&run->engine.network,
                                                                       script->chip);
    for (int core = 0; core < script->cores; core++)
        run->cores[run->stand_ins[core]].copies++;
    for (int i = 0; i < firsts.count; i++)
        start_core(run, i, firsts.items[i]);
    if (!options->exact && script->depth)
        run->watcher = tw_watcher_create(run);
}

tw_status tw_run_stage(tw_script *script, const tw_timing_options *options, tw_ticks give_up,
                       tw_stage_run *run, tw_error *err) {
    start_run(script, options, run);
    if (options->exact && !can_step_through(script))
        return tw_fail(err, TW_UNSUPPORTED,
                       "the stage is too long for --exact: it has more than 2^32 steps");
    for (tw_event event; tw_engine_next(&run->engine, &event) && run->engine.now <= give_up;) {
        agent a = agent_of(run, event.agent);
        if (event.flow)
            end_flow(&a);
        else
            resume(&a);
        if (run->steps_left < 0 && !may_go_on(run))
            return tw_fail(err, TW_UNSUPPORTED,
                           "the stage is too long to time: it has more than 2^32 steps, and they "
                           "do not settle into a steady state");
        if (run->charges > MOST_CHARGES)
            return tw_fail(err, TW_UNSUPPORTED,
                           "the stage's operations have more than %d different sizes",
                           MOST_CHARGES);
    }
    if (run->engine.now > give_up)
        return TW_OK;
    if (run->engine.now >= TW_LONGEST)
        return tw_fail(err, TW_UNSUPPORTED, "the stage would take more than 2^50 cycles");
    for (int i = 0; i < run->core_count; i++)
        if (run->cores[i].unfinished)
            return tw_fail(err, TW_BAD_INPUT, "deadlock: streams wait for each other");
    return TW_OK;
}
