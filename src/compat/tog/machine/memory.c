/* A transfer as one flow. TOGSim's queues have no bound, so a DMA engine never waits for the
 * memory: its transfers queue up behind it, and are served in order. */
#include "compat/tog/machine/state.h"

#include "sim/memory.h"

#include <math.h>

enum { PLANS_IN_AN_ARENA = 256 };

static double port_bytes_per_cycle(const tw_tog_machine *m, const tw_tog_core *core) {
    return core->is_sparse ? (double)(m->config->sparse_ports * m->chip->dram.burst)
                           : m->chip->dma.bandwidth / m->chip->clock;
}

static double reply_bytes_per_tick(const tw_tog_machine *m) {
    return m->chip->dma.bandwidth * m->config->reply_lead / m->chip->clock / TW_TICKS_PER_CYCLE;
}

static tw_tog_backlog empty_backlog(const tw_tog_machine *m) {
    return (tw_tog_backlog){TW_NEW(m->arena, double, m->hashed_channels * m->chip->dram.partitions),
                            TW_NEW(m->arena, double, m->config->reply_ports), 0};
}

void tw_tog_start_memory(tw_tog_machine *m) {
    tw_add_memory_resources(&m->events.network, m->chip);
    m->plans = tw_arena_create(m->arena);
    m->hot_backlog = empty_backlog(m);
    for (tw_tog_core *core = m->cores; core < m->cores + m->chip->cores; core++) {
        core->queues = TW_NEW(m->arena, tw_tog_partition_queue, m->chip->dram.partitions);
        core->backlog = empty_backlog(m);
    }
}

static tw_transfer_plan plan(tw_tog_machine *m, const tw_tog_core *core, const tw_tog_transfer *t) {
    if (++m->plan_count % PLANS_IN_AN_ARENA == 0) {
        tw_arena_destroy(m->plans);
        m->plans = tw_arena_create(m->arena);
    }
    const tw_tog_traffic *traffic = &t->traffic;
    tw_transfer transfer = {
        .from = {TW_DRAM, t->partition, traffic->dram_read + traffic->dram_written, t->cost},
        .to = {TW_SHARED, TW_ALL_PARTITIONS, traffic->served, traffic->served},
        .partition = tw_core_partition(m->chip, core->number)};
    tw_transfer_plan found = tw_plan_transfer(m->plans, m->chip, &transfer);
    /* Hits and misses travel side by side. */
    if (transfer.from.bytes && transfer.to.bytes)
        found.latency -= tw_ticks_of((double)m->chip->shared.latency);
    return found;
}

/* Replies queue at the core's ports without holding up the channels that they come from. */
static void count_replies(tw_tog_machine *m, tw_tog_core *core) {
    tw_flows_advance(&m->events.network, m->events.now);
    double change = -reply_bytes_per_tick(m) * (double)(m->events.now - core->replies_counted_at);
    for (tw_tog_partition_queue *queue = core->queues;
         queue < core->queues + m->chip->dram.partitions; queue++) {
        double remaining = queue->flow.remaining > 0 ? queue->flow.remaining : 0;
        change += (queue->unseen - remaining) * queue->bytes_for_each;
        queue->unseen = remaining;
    }
    core->queued_replies = change > -core->queued_replies ? core->queued_replies + change : 0;
    core->replies_counted_at = m->events.now;
}

static void start_flow(tw_tog_machine *m, tw_tog_core *core, tw_tog_partition_queue *queue) {
    tw_tog_transfer *t = tw_front(&queue->transfers);
    tw_transfer_plan found = plan(m, core, t);
    queue->loads.count = 0;
    for (int i = 0; i < found.flow.load_count; i++)
        TW_PUSH(m->arena, queue->loads, found.flow.loads[i]);
    queue->flow = found.flow;
    queue->flow.most_rate = found.flow.remaining / (double)tw_max(1, t->sent_at - m->events.now);
    queue->unseen = found.flow.remaining;
    queue->bytes_for_each = (double)(t->requests * m->chip->dram.burst) / found.flow.remaining;
    queue->flow.loads = queue->loads.items;
    queue->flow.load_count = queue->loads.count;
    queue->flow.agent = TW_TOG_FIRST_CORE + core->number;
    t->latency = tw_cycles_of(found.latency);
    tw_tally *tally = &t->subgraph->job->tally;
    tally->link_bytes = tw_add_sat(tally->link_bytes, found.link_bytes);
    tw_flows_start(&m->events.network, &queue->flow, m->events.now);
}

static void add_landing(tw_queue *landing, tw_tog_transfer *t) {
    const tw_tog_transfer *latest = tw_back(landing);
    if (!latest || latest->lands <= t->lands) {
        tw_enqueue(landing, &t->link);
        return;
    }
    tw_link **place = &landing->head;
    while (((tw_tog_transfer *)*place)->lands <= t->lands)
        place = &(*place)->next;
    t->link.next = *place;
    *place = &t->link;
}

void tw_tog_end_flow(tw_tog_machine *m, tw_tog_core *core, tw_flow *flow) {
    tw_tog_partition_queue *queue = (tw_tog_partition_queue *)flow;
    tw_tog_transfer *t = tw_dequeue(&queue->transfers);
    flow->remaining = 0;
    count_replies(m, core);
    tw_ticks replied =
        m->events.now + tw_whole_ticks(core->queued_replies / reply_bytes_per_tick(m));
    t->lands = tw_cycles_of(tw_max(replied, t->not_before)) + tw_max(1, t->latency);
    add_landing(&core->landing, t);
    tw_tog_wake(m, TW_TOG_FIRST_CORE + core->number, t->lands);
    if (queue->transfers.head)
        start_flow(m, core, queue);
    else
        tw_tog_change_users(m, TW_TOG_BUSY_DRAM, -1);
}

/* Returns the tick at which the last of the transfer's channels and ports is through with it. */
static double join_backlog(const tw_tog_machine *m, tw_tog_backlog *backlog, bool with_ports,
                           const tw_tog_transfer *t, const tw_tog_footprint *footprint) {
    const tw_chip *chip = m->chip;
    int64_t ports = m->config->reply_ports;
    double now = (double)m->events.now, last = 0;
    double request = (double)chip->dram.burst * chip->clock * TW_TICKS_PER_CYCLE;
    double on_channel = request * (double)chip->dram.channels / chip->dram.bandwidth *
                        (double)t->cost / (double)(t->requests * chip->dram.burst);
    double on_port = with_ports ? (double)(chip->dram.burst * ports) / reply_bytes_per_tick(m) : 0;
    for (int i = 0; i < m->hashed_channels; i++) {
        int channel = t->partition * m->hashed_channels + i;
        double count = (double)footprint->by_channel[i];
        if (count == 0)
            continue;
        double *served = &backlog->channels[channel], *replied = &backlog->ports[channel % ports];
        *served = fmax(*served, now) + count * on_channel;
        *replied = fmax(*replied, now) + count * on_port;
        last = fmax(last, fmax(*served, *replied));
    }
    backlog->until = fmax(backlog->until, last);
    return last;
}

/* A flow spreads evenly over its channels. Where the requests do not, the busiest one decides, and
 * what follows on the same core queues behind it. */
static double uneven_end(tw_tog_machine *m, tw_tog_core *core, const tw_tog_transfer *t,
                         const tw_tog_footprint *footprint) {
    int64_t channels = m->hashed_channels, ports = m->config->reply_ports;
    double evenly = (double)footprint->requests / (double)channels, end = 0;
    if ((double)footprint->busiest > evenly || (ports < channels && channels % ports) ||
        core->backlog.until > (double)m->events.now)
        end = join_backlog(m, &core->backlog, true, t, footprint);
    /* Only a lopsided transfer holds up other cores by more than its flow does. */
    if ((double)footprint->busiest > 2 * evenly && m->chip->cores > 1)
        end = fmax(end, join_backlog(m, &m->hot_backlog, false, t, footprint));
    return end;
}

static void count_traffic(tw_tog_machine *m, const tw_tog_core *core, const tw_tog_transfer *t) {
    tw_tally *tally = &t->subgraph->job->tally;
    tw_tog_counts *counts = &m->counts;
    int64_t local = t->partition == TW_ALL_PARTITIONS ? t->requests / m->chip->dram.partitions
                    : t->partition == core->number    ? t->requests
                                                      : 0;
    const struct {
        int64_t *sum, part;
    } parts[] = {{&tally->dram_read_bytes, t->traffic.dram_read},
                 {&tally->dram_write_bytes, t->traffic.dram_written},
                 {&tally->shared_bytes, t->traffic.hit + t->traffic.missed},
                 {&tally->scratchpad_bytes, t->requests * m->chip->dram.burst},
                 {&counts->hit_bytes, t->traffic.hit},
                 {&counts->missed_bytes, t->traffic.missed},
                 {&counts->local_requests, local},
                 {&counts->remote_requests, t->requests - local}};
    for (int i = 0; i < TW_LENGTH(parts); i++)
        *parts[i].sum = tw_add_sat(*parts[i].sum, parts[i].part);
}

/* Our own chips have no such queues: their engines go no faster than the DRAM. */
static int64_t generation_cycles(const tw_tog_machine *m, const tw_tog_core *core,
                                 const tw_tog_transfer *t) {
    double lead = core->is_sparse ? 1 : m->config->generation_lead;
    double cycles =
        (double)(t->requests * m->chip->dram.burst) / (port_bytes_per_cycle(m, core) * lead);
    if (!m->config->is_togsim)
        cycles = fmax(cycles, (double)t->cost / tw_bytes_per_cycle(m->chip, TW_DRAM));
    return tw_max(1, tw_cycles_of(tw_ticks_of(cycles)));
}

int64_t tw_tog_send(tw_tog_machine *m, tw_tog_core *core, tw_tog_transfer *t) {
    tw_tog_footprint storage;
    const tw_tog_footprint *footprint = tw_tog_make_requests(m, core, t, &storage);
    if (m->error.status != TW_OK)
        return 1;
    count_traffic(m, core, t);
    int64_t cycles = generation_cycles(m, core, t);
    t->not_before = tw_max((m->cycle + cycles) * TW_TICKS_PER_CYCLE,
                           footprint ? tw_whole_ticks(uneven_end(m, core, t, footprint)) : 0);
    double sending = (double)(t->requests * m->chip->dram.burst) / port_bytes_per_cycle(m, core);
    t->sent_at = core->sent_at =
        tw_min(tw_max(core->sent_at, m->events.now) + tw_ticks_of(sending), TW_LONGEST);
    core->dma_cycles += cycles;
    if (m->records)
        tw_tog_record(m, core, -1,
                      (tw_activity){0, t->subgraph->job->layer, m->cycle, cycles, 1,
                                    tw_tog_node_of(t->subgraph, t->instruction)->name});
    tw_tog_partition_queue *queue = &core->queues[tw_max(0, t->partition)];
    bool is_idle = !queue->transfers.head;
    tw_enqueue(&queue->transfers, &t->link);
    if (is_idle) {
        tw_tog_change_users(m, TW_TOG_BUSY_DRAM, 1);
        count_replies(m, core);
        start_flow(m, core, queue);
    }
    return cycles;
}
