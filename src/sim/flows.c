#include "sim/flows.h"

#include <math.h>

int tw_network_add_resource(tw_network *network, double bytes_per_cycle) {
    TW_PUSH(network->arena, network->resources,
            (tw_resource){.capacity = bytes_per_cycle / TW_TICKS_PER_CYCLE});
    return network->resources.count - 1;
}

void tw_network_advance(tw_network *network, tw_ticks now) {
    if (now == network->now)
        return;
    tw_network_next_end(network);
    double elapsed = (double)(now - network->now);
    for (int i = 0; i < network->running.count; i++)
        network->running.items[i]->remaining -= network->running.items[i]->rate * elapsed;
    network->now = now;
}

void tw_network_start(tw_network *network, tw_flow *flow, tw_ticks now) {
    tw_network_advance(network, now);
    flow->rate = flow->most_rate;
    flow->ends = TW_NEVER;
    TW_PUSH(network->arena, network->running, flow);
    network->changed = true;
}

/* The rate at which the flow's tightest resource would fill, were all unsettled flows as fast. */
static double fair_rate(const tw_resource *resources, const tw_flow *flow) {
    double rate = INFINITY;
    for (const tw_load *load = flow->loads; load < flow->loads + flow->load_count; load++) {
        double fair = resources[load->resource].left / resources[load->resource].demand;
        rate = fair < rate ? fair : rate;
    }
    return rate;
}

/* Returns the least fair rate, having put each flow's own in its `rate`. */
static double find_fair_rates(tw_resource *resources, tw_flow *const *flows, int count) {
    for (int i = 0; i < count; i++)
        for (int j = 0; j < flows[i]->load_count; j++)
            resources[flows[i]->loads[j].resource].demand = 0;
    for (int i = 0; i < count; i++)
        for (int j = 0; j < flows[i]->load_count; j++)
            resources[flows[i]->loads[j].resource].demand +=
                flows[i]->loads[j].share * flows[i]->copies;
    double least = INFINITY;
    for (int i = 0; i < count; i++) {
        flows[i]->rate = fair_rate(resources, flows[i]);
        least = flows[i]->rate < least ? flows[i]->rate : least;
    }
    return least;
}

/* One round of progressive filling. It settles the flows that their own limit holds back or, if
 * there are none, those on the fullest resource. The rest move to the front; returns how many. */
static int settle_slowest(tw_resource *resources, tw_flow **flows, int count) {
    double level = find_fair_rates(resources, flows, count);
    bool self_limited = false;
    for (int i = 0; i < count; i++)
        self_limited |= flows[i]->most_rate <= level;
    int unsettled = 0;
    for (int i = 0; i < count; i++) {
        tw_flow *flow = flows[i];
        if (self_limited ? flow->most_rate > level : flow->rate > level * (1 + 1e-9)) {
            flows[i] = flows[unsettled];
            flows[unsettled++] = flow;
            continue;
        }
        flow->rate = self_limited ? flow->most_rate : level;
        for (const tw_load *load = flow->loads; load < flow->loads + flow->load_count; load++)
            resources[load->resource].left -= load->share * flow->copies * flow->rate;
    }
    return unsettled;
}

tw_ticks tw_network_next_end(tw_network *network) {
    if (!network->changed)
        return network->running.count ? network->next_end : TW_NEVER;
    tw_resource *resources = network->resources.items;
    tw_flow **flows = network->running.items;
    for (int i = 0; i < network->running.count; i++)
        for (int j = 0; j < flows[i]->load_count; j++)
            resources[flows[i]->loads[j].resource].left =
                resources[flows[i]->loads[j].resource].capacity;
    for (int unsettled = network->running.count; unsettled;)
        unsettled = settle_slowest(resources, flows, unsettled);
    network->next_end = TW_NEVER;
    for (int i = 0; i < network->running.count; i++) {
        tw_flow *flow = flows[i];
        flow->ends =
            network->now + (flow->remaining > 0 ? tw_whole_ticks(flow->remaining / flow->rate) : 0);
        network->next_end = tw_min(network->next_end, flow->ends);
    }
    network->changed = false;
    return network->next_end;
}

tw_flow *tw_network_take_ended(tw_network *network, tw_ticks now) {
    for (int i = 0; i < network->running.count; i++) {
        tw_flow *flow = network->running.items[i];
        if (flow->ends <= now) {
            tw_network_advance(network, now);
            network->running.items[i] = network->running.items[--network->running.count];
            network->changed = true;
            return flow;
        }
    }
    return NULL;
}

void tw_network_skip(tw_network *network, tw_ticks ticks) {
    network->now += ticks;
    network->changed = true;
    for (int i = 0; i < network->running.count; i++)
        network->running.items[i]->ends = TW_NEVER;
}
