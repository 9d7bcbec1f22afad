/* Naming the streams that wait for each other. */
#include "tile/verify/order.h"

#define MOST_NAMED 8

static tw_order_event stuck_at(const tw_agent *agent) {
    return agent->backlog.items[agent->backlog_done];
}

static bool will_signal(const tw_order *o, const tw_agent *sender, int core, int counter) {
    const int64_t *there = o->values[core];
    for (int i = sender->backlog_done; i < sender->backlog.count; i++) {
        tw_order_event event = sender->backlog.items[i];
        const tw_statement *statement = event.node->statement;
        if (statement->kind != TW_DO_SIGNAL || statement->sync.counter != counter)
            continue;
        tw_core_box box = tw_receivers_at(statement->sync.receivers, event.values);
        if (there[TW_VAR_X] >= box.x0 && there[TW_VAR_X] <= box.x1 && there[TW_VAR_Y] >= box.y0 &&
            there[TW_VAR_Y] <= box.y1)
            return true;
    }
    return false;
}

/* Describes what a stuck agent needs, and returns a stuck agent that could give it, or NULL. */
static const tw_agent *describe_wait(const tw_order *o, const tw_agent *agent, tw_text *text) {
    tw_order_event event = stuck_at(agent);
    const tw_statement *statement = event.node->statement;
    tw_print(text, "%s", tw_describe(o->v, statement, event.values));
    if (statement->line)
        tw_print(text, " (line %d)", statement->line);
    if (statement->kind == TW_DO_ACQUIRE) {
        const tw_buffer *ring = tw_buffer_at(o->v, statement->buffer);
        bool produces = statement->stream == ring->producer;
        tw_stream giver = produces ? ring->consumer : ring->producer;
        const tw_agent *other = tw_engine_of(o, agent->core, giver);
        tw_print(text, " needs %s slot from %s%s", produces ? "an empty" : "a full",
                 tw_stream_names[giver], other->backlog.count ? "" : ", which releases no more");
        if (other == agent)
            tw_print(text, ", but one engine does the matrix and vector operations in the order "
                           "of the text");
        return other->backlog.count ? other : NULL;
    }
    int counter = statement->sync.counter;
    tw_print(text, " needs %" PRId64 " and has %" PRId64,
             tw_expr_value(statement->sync.amount, event.values),
             o->totals[tw_counter_index(o, agent->core, counter)]);
    for (int i = 0; i < o->cores * TW_STREAM_COUNT; i++)
        if (will_signal(o, &o->agents[i], agent->core, counter))
            return &o->agents[i];
    tw_print(text, ", and no signal is to come");
    return NULL;
}

tw_status tw_report_waits(tw_order *o, bool is_final) {
    const tw_agent *agent = o->agents;
    while (!agent->backlog.count)
        agent++;
    int line = stuck_at(agent).node->statement->line, named = 0;
    bool *seen = TW_NEW(o->arena, bool, o->cores *TW_STREAM_COUNT), only_rings = true;
    tw_text chain = {.arena = o->arena};
    for (; agent && !seen[agent - o->agents] && named < MOST_NAMED; named++) {
        seen[agent - o->agents] = true;
        only_rings &= stuck_at(agent).node->statement->kind == TW_DO_ACQUIRE;
        tw_print(&chain, "%s", named ? "; " : "");
        agent = describe_wait(o, agent, &chain);
    }
    bool is_cycle = agent && seen[agent - o->agents];
    if (is_final || (is_cycle && only_rings)) {
        o->v->space.budget = 0; /* a certain deadlock is reported even if the budget is spent */
        return tw_fault_at_line(o->v, TW_BAD_INPUT, line, "deadlock%s: %s%s",
                                is_cycle ? " in a cycle of waits" : "", chain.bytes,
                                agent && !is_cycle ? "; and so on" : "");
    }
    return tw_fault_at_line(o->v, TW_UNSUPPORTED, line,
                            "a deadlock, or streams too far apart in the text to verify: %" PRId64
                            " operations are held up, and so far %s",
                            o->set_aside, chain.bytes);
}
