/* Stepping every stream of every core through a stage. */
#include "sim/stage/run.h"

#include "sim/stage/steady.h"
#include "sim/stage/stream.h"
#include "tile/size.h"

/* A stage that is too long to step through gets this many steps in which to jump. */
#define DEFAULT_STEP_LIMIT ((int64_t)1 << 25)
#define MOST_OP_COSTS (1 << 20)
#define EVENTS_BETWEEN_NEWS (1 << 16)

static bool can_step_through(const tw_decoded_stage *decoded) {
    return tw_size_of_stage(decoded->program, decoded->stage).steps <= TW_MAX_STAGE_STEPS;
}

/* Counting a stage's steps is slow, so it is done only once the default limit is reached. */
bool tw_extend_step_limit(tw_stage_run *run) {
    if (run->has_default_limit && can_step_through(run->decoded))
        run->steps_left = INT64_MAX;
    run->has_default_limit = false;
    return run->steps_left >= 0;
}

tw_ticks tw_core_end(const tw_core_state *core) {
    tw_ticks end = core->active_at;
    for (const tw_stream_state *s = core->streams; s < core->streams + TW_STREAM_COUNT; s++)
        end = tw_max(end, tw_max(s->results_at, s->dma.landed_at));
    return end;
}

static void start_core(tw_stage_run *run, int number, int core) {
    const tw_decoded_stage *decoded = run->decoded;
    run->cores[number].partition = tw_core_partition(decoded->chip, core);
    for (int ring = 0; ring < decoded->rings.count; ring++)
        tw_semaphores_of(run, number)[decoded->counters + 2 * ring].level =
            decoded->program->buffers.items[decoded->rings.items[ring]].slots;
    run->cores[number].last_ops = TW_NEW(decoded->arena, tw_last_op, decoded->operations);
    for (int stream = 0; stream < TW_STREAM_COUNT; stream++)
        tw_start_stream(run, number * TW_STREAM_COUNT + stream, core);
}

static void start_run(tw_decoded_stage *decoded, const tw_timing_options *options,
                      tw_stage_run *run) {
    tw_arena *arena = decoded->arena;
    *run =
        (tw_stage_run){.decoded = decoded,
                       .steps_left = options->most_steps ? options->most_steps : DEFAULT_STEP_LIMIT,
                       .has_default_limit = !options->most_steps,
                       .records = options->timeline};
    tw_core_kinds kinds = tw_kinds_of_cores(decoded, options->exact);
    tw_ints firsts = kinds.firsts;
    run->representatives = kinds.kinds;
    run->deliveries = kinds.deliveries;
    run->core_count = firsts.count;
    run->cores = TW_NEW(arena, tw_core_state, firsts.count);
    run->semaphores = TW_NEW(arena, tw_semaphore, (int64_t)firsts.count * decoded->semaphores);
    tw_event_queue_start(arena, &run->events, firsts.count * TW_STREAM_COUNT);
    (decoded->mesh ? tw_add_mesh_resources : tw_add_memory_resources)(&run->events.network,
                                                                      decoded->chip);
    tw_add_chip_link(run->events.network.fairness, decoded->chip);
    for (int core = 0; core < decoded->cores; core++)
        run->cores[run->representatives[core]].copies++;
    for (int i = 0; i < firsts.count; i++)
        start_core(run, i, firsts.items[i]);
    if (!options->exact && decoded->depth)
        run->steady = tw_steady_create(run);
}

static tw_status too_long(tw_error *err) {
    return tw_fail(err, TW_UNSUPPORTED, "the stage would take more than 2^50 cycles");
}

tw_status tw_run_stage(tw_decoded_stage *decoded, const tw_timing_options *options,
                       tw_ticks give_up, tw_stage_run *run, tw_error *err) {
    start_run(decoded, options, run);
    if (options->exact && !can_step_through(decoded))
        return tw_fail(err, TW_UNSUPPORTED,
                       "the stage is too long for --exact: it has more than 2^32 steps");
    for (tw_event event; tw_next_event(&run->events, &event);) {
        tw_ticks now = run->events.now + run->cores[event.agent / TW_STREAM_COUNT].skipped;
        if (now > give_up) {
            run->given_up_at = now;
            return TW_OK;
        }
        if (now >= TW_LONGEST)
            return too_long(err);
        if (run->events.handled % EVENTS_BETWEEN_NEWS == 1)
            TW_TRY(tw_tell_watch(&options->watch, err));
        tw_handle_event(run, event);
        if (run->steps_left < 0 && !tw_extend_step_limit(run))
            return tw_fail(err, TW_UNSUPPORTED,
                           "the stage is too long to time: it has more than 2^32 steps, and they "
                           "do not settle into a steady state");
        if (decoded->op_costs > MOST_OP_COSTS)
            return tw_fail(err, TW_UNSUPPORTED,
                           "the stage's operations have more than %d different sizes",
                           MOST_OP_COSTS);
    }
    if (run->events.now > give_up) {
        run->given_up_at = run->events.now;
        return TW_OK;
    }
    if (run->events.now >= TW_LONGEST)
        return too_long(err);
    for (int i = 0; i < run->core_count; i++)
        if (run->cores[i].unfinished)
            return tw_fail(err, TW_BAD_INPUT, "deadlock: streams wait for each other");
    return TW_OK;
}
