#include "sim/flows.h"

void tw_flows_start(tw_flows *network, tw_flow *flow, tw_ticks now) {
    flow->rate = 0;
    flow->since = now;
    tw_fairness_join(network->fairness, flow);
    if (flow->number == network->flows.count) {
        TW_PUSH(network->arena, network->flows, NULL);
        TW_PUSH(network->arena, network->ends, TW_NEVER);
        TW_PUSH(network->arena, network->next, 0);
    }
    network->flows.items[flow->number] = flow;
    network->running++;
    network->changed = true;
}

static void set_end(tw_flows *network, const tw_flow *flow) {
    tw_ticks left = flow->remaining > 0 ? tw_whole_ticks(flow->remaining / flow->rate) : 0;
    network->ends.items[flow->number] = flow->since + left;
}

static void find_next_ends(tw_flows *network) {
    const tw_ticks *ends = network->ends.items;
    int *next = network->next.items, found = 0;
    tw_ticks least = TW_NEVER - 1;
    for (int number = network->ends.count - 1; number >= 0; number--) {
        if (ends[number] > least)
            continue;
        found = ends[number] < least ? 0 : found;
        next[found++] = number;
        least = ends[number];
    }
    network->next_count = found;
    network->next_end = least;
}

void tw_flows_share(tw_flows *network, tw_ticks now) {
    const tw_rate_change *changes;
    for (int i = 0, count = tw_share_fairly(network->fairness, &changes); i < count; i++) {
        tw_flow *flow = changes[i].flow;
        tw_flow_advance(flow, now);
        flow->rate = changes[i].rate;
        set_end(network, flow);
    }
    find_next_ends(network);
    network->changed = false;
}

tw_flow *tw_flows_take_ended(tw_flows *network) {
    int number = network->next.items[--network->next_count];
    tw_flow *flow = network->flows.items[number];
    tw_fairness_leave(network->fairness, flow);
    network->flows.items[number] = NULL;
    network->ends.items[number] = TW_NEVER;
    network->running--;
    network->changed = true;
    return flow;
}

void tw_flows_advance(tw_flows *network, tw_ticks now) {
    for (int number = 0; number < network->flows.count; number++)
        if (network->flows.items[number])
            tw_flow_advance(network->flows.items[number], now);
}

void tw_flows_skip(tw_flows *network, tw_ticks now) {
    for (int number = 0; number < network->flows.count; number++) {
        tw_flow *flow = network->flows.items[number];
        if (flow)
            flow->since = now;
        if (flow && flow->rate > 0)
            set_end(network, flow);
    }
    network->next_count = 0;
    network->changed = true;
}
