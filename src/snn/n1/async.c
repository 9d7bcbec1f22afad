/* Asynchronous mode. A core runs when it has mail or has just fired, and the mesh routes its spikes
 * as they come, until all is quiet. What meets what depends on the very cycle, so this follows the
 * mesh through time. Nothing reaches a running core, so each run is worked out as it starts. */
#include "base/integer.h"
#include "snn/n1/machine.h"

#include <math.h>

enum { MOST_RUNS = 1 << 14 };

typedef struct {
    int64_t updates_at, free_at; /* the cycles at which its run updates, and is seen to be over */
    int64_t idle_until;          /* just after its start it still looks as it did before */
    int heard;                   /* of that run's spikes */
    tw_n1_spike queue[TW_N1_SPIKE_QUEUE];
    int head, queued;
} port;

typedef struct {
    tw_n1_machine *machine;
    port *ports;
    int64_t now;
    int runs;
} mesh;

/* When the core's next spike has reached its queue, or INT64_MAX. */
static int64_t next_spike_at(const mesh *m, int c) {
    const tw_n1_core *core = m->machine->cores[c];
    const port *p = &m->ports[c];
    if (p->free_at == 0 || p->heard == core->fired_count)
        return INT64_MAX;
    const tw_n1_design *design = core->design;
    const tw_n1_spike *spike = &core->fired[p->heard];
    return p->updates_at +
           llrint(design->cycles.neuron * (spike->pass * design->neurons + spike->neuron + 1) +
                  design->cycles.join * spike->joins);
}

static void hear_spikes(const mesh *m, int c, int64_t until) {
    port *p = &m->ports[c];
    for (; next_spike_at(m, c) <= until; p->heard++)
        if (p->queued < TW_N1_SPIKE_QUEUE)
            p->queue[(p->head + p->queued++) % TW_N1_SPIKE_QUEUE] =
                m->machine->cores[c]->fired[p->heard];
}

/* The mesh decides in this cycle, the core hears of it in the next, and works from the third. */
static void start_core(mesh *m, int c) {
    tw_n1_machine *machine = m->machine;
    tw_n1_core *core = machine->cores[c];
    hear_spikes(m, c, INT64_MAX - 1);
    int64_t start = m->now + 2, cycles = tw_n1_step_core(core, machine->flags, machine->reward);
    m->ports[c].updates_at = start + TW_N1_CORE_HANDOVER - 1 + core->latest.deliver_cycles;
    m->ports[c].free_at = start + cycles + 1;
    m->ports[c].idle_until = machine->has_fired[c] ? start : 0;
    m->ports[c].heard = 0;
    tw_n1_list_spikes(machine, c);
    m->runs++;
    m->now++;
}

static void deliver_mail(mesh *m, int c) {
    tw_n1_mailbox *mailbox = &m->machine->mailboxes[c];
    for (int i = 0; i < mailbox->count; i++)
        tw_n1_inject(m->machine->cores[c], mailbox->events[i].neuron, mailbox->events[i].weight);
    m->now += mailbox->count + 2;
    mailbox->count = 0;
    start_core(m, c);
}

/* Until the core's queue is empty. Global routes are passed over. */
static void route_queue(mesh *m, int c) {
    tw_n1_machine *machine = m->machine;
    port *p = &m->ports[c];
    for (m->now++; hear_spikes(m, c, m->now), p->queued > 0;) {
        hear_spikes(m, c, m->now + 2); /* for so long the spike still takes its place */
        tw_n1_spike spike = p->queue[p->head];
        p->head = (p->head + 1) % TW_N1_SPIKE_QUEUE;
        p->queued--;
        unsigned slots = machine->cores[c]->rows[spike.neuron].slots % (1 << TW_N1_LOCAL_SLOTS);
        for (; slots; slots &= slots - 1) {
            tw_n1_route event = tw_n1_carry(machine, c, spike, __builtin_ctz(slots));
            tw_n1_mailbox *mailbox = &machine->mailboxes[event.core];
            if (machine->cores[event.core] && mailbox->count < TW_N1_MAILBOX)
                mailbox->events[mailbox->count++] = event;
        }
        m->now += 1 + llrint(TW_N1_LOCAL_SLOTS * machine->design.cycles.route);
    }
    m->now++;
}

/* Does the most urgent thing, or waits for one. Returns false if all is quiet. */
static bool act(mesh *m) {
    const tw_n1_machine *machine = m->machine;
    int with_mail = -1, with_spikes = -1, restless = -1;
    int64_t next = INT64_MAX;
    for (int c = machine->cores_named - 1; c >= 0; c--) {
        hear_spikes(m, c, m->now);
        bool is_free = m->ports[c].free_at <= m->now;
        with_mail = is_free && machine->mailboxes[c].count > 0 ? c : with_mail;
        with_spikes = m->ports[c].queued > 0 ? c : with_spikes;
        restless =
            (is_free && machine->has_fired[c]) || m->now < m->ports[c].idle_until ? c : restless;
        if (!is_free)
            next = tw_min(next, tw_min(m->ports[c].free_at, next_spike_at(m, c)));
    }
    if (with_mail >= 0)
        deliver_mail(m, with_mail);
    else if (with_spikes >= 0)
        route_queue(m, with_spikes);
    else if (restless >= 0 && m->now < m->ports[restless].idle_until)
        m->now++;
    else if (restless >= 0)
        start_core(m, restless);
    else if (next < INT64_MAX)
        m->now = next;
    else
        return false;
    return true;
}

tw_status tw_n1_settle(tw_n1_machine *machine, tw_error *err) {
    tw_arena *scratch = tw_arena_create(machine->arena);
    mesh m = {machine, .ports = TW_NEW(scratch, port, machine->core_count)};
    while (m.runs <= MOST_RUNS && act(&m))
        continue;
    tw_arena_destroy(scratch);
    if (m.runs > MOST_RUNS)
        return tw_fail(err, TW_BAD_INPUT,
                       "the chip does not answer: asynchronous step %" PRId64
                       " is still not quiet after %d runs of its cores",
                       machine->steps, MOST_RUNS);
    machine->cycles.update += m.now;
    machine->cycles.barrier += 2; /* to see that it is quiet, and to say so */
    return TW_OK;
}
