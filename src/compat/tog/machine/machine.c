/* Taking launches, and the loop over events. */
#include "compat/tog/machine/state.h"

tw_tog_machine *tw_tog_machine_create(tw_arena *arena, const tw_tog_config *config, bool timeline,
                                      tw_result *result) {
    const tw_chip *chip = config->chip;
    *result = tw_empty_result(arena, chip);
    tw_tog_machine *m = TW_NEW(arena, tw_tog_machine, 1);
    *m = (tw_tog_machine){.arena = arena,
                          .config = config,
                          .chip = chip,
                          .result = result,
                          .records = timeline,
                          .cores = TW_NEW(arena, tw_tog_core, chip->cores),
                          .computed_until = TW_NEW(arena, int64_t, chip->cores),
                          .queues = TW_NEW(arena, tw_queue, config->partitions)};
    tw_event_queue_start(arena, &m->events, TW_TOG_FIRST_CORE + (int)chip->cores);
    for (int core = 0; core < chip->cores; core++) {
        m->cores[core].number = core;
        tw_tog_start_core(m, &m->cores[core]);
    }
    tw_tog_start_requests(m);
    tw_tog_start_memory(m);
    return m;
}

static bool can_take(const tw_tog_machine *m, int core, const tw_tog_launch *launch) {
    return core < m->chip->cores && m->config->partition_of[core] == launch->partition &&
           m->config->is_sparse[core] == launch->kernel->graph.is_stonne;
}

static tw_status check_launch(const tw_tog_machine *m, const tw_tog_launch *launch, tw_error *err) {
    const tw_tog_kernel *kernel = launch->kernel;
    const char *kind = kernel->graph.is_stonne ? "STONNE" : "dense";
    bool has_core = false;
    for (int core = 0; core < m->chip->cores && !has_core; core++)
        has_core = can_take(m, core, launch);
    if (!has_core)
        return tw_fail(err, TW_BAD_INPUT, "%s: partition %d of %s has no %s core to run it",
                       kernel->graph.path, launch->partition, m->chip->name, kind);
    for (int i = 0; i < kernel->attributes.pins.count; i++) {
        const tw_tog_pin *pin = &kernel->attributes.pins.items[i];
        if (pin->subgraph < kernel->subgraphs && !can_take(m, pin->core, launch))
            return tw_fail(err, TW_BAD_INPUT,
                           "%s: subgraph_map pins subgraph %" PRId64
                           " to core %d, which is not a %s core of partition %d",
                           kernel->attributes.path, pin->subgraph, pin->core, kind,
                           launch->partition);
    }
    return TW_OK;
}

tw_status tw_tog_submit(tw_tog_machine *m, const tw_tog_launch *launch, tw_error *err) {
    TW_TRY(check_launch(m, launch, err));
    tw_tog_job *job = tw_reuse(m->arena, &m->spare_jobs, sizeof *job);
    *job = (tw_tog_job){.launch = *launch,
                        .layer = tw_tog_layer_of(m, launch->kernel),
                        .undispatched = launch->kernel->subgraphs,
                        .unfinished = launch->kernel->subgraphs,
                        .tally.macs = launch->kernel->macs};
    job->launch.arrival = tw_max(launch->arrival, tw_tog_now(m));
    job->launch.started = -1;
    tw_enqueue(&m->queues[launch->partition], &job->link);
    m->running++;
    tw_tog_wake(m, TW_TOG_DISPATCHER, job->launch.arrival);
    return TW_OK;
}

int64_t tw_tog_now(const tw_tog_machine *m) {
    return m->first_free_cycle;
}

static const tw_tog_pending *first_waiter(const tw_tog_subgraph *subgraph) {
    for (int key = 0; key < subgraph->expansion->keys; key++)
        if (subgraph->keys.items[key].waiters.head)
            return tw_front(&subgraph->keys.items[key].waiters);
    return NULL;
}

static tw_status report_deadlock(const tw_tog_machine *m, tw_error *err) {
    for (const tw_tog_core *core = m->cores; core < m->cores + m->chip->cores; core++) {
        for (int i = 0; i < core->resident_count; i++) {
            const tw_tog_subgraph *subgraph = core->residents[i]->subgraph;
            const tw_tog_pending *waiter = first_waiter(subgraph);
            if (!waiter)
                continue;
            const tw_tog_node *node = tw_tog_node_of(
                subgraph, &subgraph->expansion->instructions.items[waiter->instruction]);
            return tw_tog_fail(&subgraph->kernel->graph, node, err,
                               "nothing satisfies this wait: the load of its key is not async, "
                               "or cannot start until the wait is over");
        }
    }
    return tw_fail(err, TW_BAD_INPUT, "deadlock: no core can go on");
}

/* Returns false when it is the caller's turn. */
static bool handle(tw_tog_machine *m, const tw_event *event) {
    m->cycle = tw_cycles_of(m->events.now);
    if (event->agent == TW_TOG_CALLER) {
        m->first_free_cycle = m->cycle;
        return false;
    }
    if (event->agent == TW_TOG_DISPATCHER)
        tw_tog_dispatch(m);
    else if (event->flow)
        tw_tog_end_flow(m, &m->cores[event->agent - TW_TOG_FIRST_CORE], event->flow);
    else
        tw_tog_tick(m, &m->cores[event->agent - TW_TOG_FIRST_CORE]);
    return true;
}

tw_status tw_tog_advance(tw_tog_machine *m, int64_t until, tw_tog_launch *finished, tw_error *err) {
    finished->ticket = TW_TOG_NO_TICKET;
    tw_set_timer(&m->events, TW_TOG_CALLER, TW_NEVER);
    if (until >= 0)
        tw_tog_wake(m, TW_TOG_CALLER, tw_max(until, tw_tog_now(m)));
    while (!m->finished.head && (m->running || until >= 0)) {
        tw_event event;
        bool has_event = tw_next_event(&m->events, &event);
        if (m->events.now >= TW_TOG_LAST_CYCLE * TW_TICKS_PER_CYCLE)
            return tw_fail(err, TW_UNSUPPORTED,
                           "the run would take more than the limit of 2^49 cycles");
        if (!has_event)
            return report_deadlock(m, err);
        if (!handle(m, &event))
            return TW_OK;
        if (m->error.status != TW_OK) {
            *err = m->error;
            return err->status;
        }
    }
    tw_tog_job *job = tw_dequeue(&m->finished);
    if (job) {
        *finished = job->launch;
        m->first_free_cycle = job->launch.finished;
        m->running--;
        tw_enqueue(&m->spare_jobs, &job->link);
    }
    return TW_OK;
}
