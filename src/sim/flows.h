/* Transfers as flows that share resources (channels, memories, links) max-min fairly. */
#ifndef TW_SIM_FLOWS_H
#define TW_SIM_FLOWS_H

#include "sim/fairness.h"

/* Start one as `{.arena = arena}`, and give it its `fairness` before the first flow. */
typedef struct {
    tw_arena *arena;
    tw_fairness *fairness;
    int running;
    TW_LIST(tw_flow *) flows; /* by number, or NULL */
    TW_LIST(tw_ticks) ends;   /* by number; TW_NEVER without a flow, or until it has a rate */
    tw_ints next;             /* starts with the numbers of the flows that end first */
    int next_count;           /* how many those are */
    tw_ticks next_end;        /* when they do */
    bool changed;             /* the rates must be worked out again before the clock moves */
} tw_flows;

void tw_flows_start(tw_flows *network, tw_flow *flow, tw_ticks now);

/* Works out the rates from now on, and with them which flows end next. */
void tw_flows_share(tw_flows *network, tw_ticks now);

static inline tw_ticks tw_flows_next_end(const tw_flows *network) {
    return network->next_count ? network->next_end : TW_NEVER;
}

/* Removes and returns one of the flows that end next. */
tw_flow *tw_flows_take_ended(tw_flows *network);

/* Brings a running flow's `remaining` up to now. */
static inline void tw_flow_advance(tw_flow *flow, tw_ticks now) {
    flow->remaining -= flow->rate * (double)(now - flow->since);
    flow->since = now;
}

void tw_flows_advance(tw_flows *network, tw_ticks now); /* all of them */

/* Moves the clock on to `now` with no progress, for a caller that sets each `remaining` itself. */
void tw_flows_skip(tw_flows *network, tw_ticks now);

#endif
