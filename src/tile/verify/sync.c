/* What rings, counters and fences let a stream do, and what they tell it. */
#include "tile/verify/order.h"

#define SET_ASIDE_COST 256
#define SIGNAL_COST 32

/* Where an agent's times are in a clock, or -1 if it needs none. */
static int column_of(const tw_order *o, const tw_agent *agent) {
    if (!(o->ordered_streams >> agent->stream & 1))
        return -1;
    bool all_streams = o->ordered_streams != 1U << agent->stream;
    return TW_TIME_KINDS * (all_streams ? (int)(agent - o->agents) : agent->core);
}

bool tw_has_happened(const tw_order *o, const tw_agent *observer, const tw_agent *agent, int kind,
                     int32_t time) {
    if (observer == agent)
        return agent->times[kind] >= time;
    return observer->clock &&
           tw_clock_time(&o->clocks, observer->clock, column_of(o, agent) + kind) >= time;
}

static void publish(tw_order *o, tw_agent *agent, tw_clock *clock) {
    tw_clock_join(&o->clocks, clock, agent->clock);
    tw_clock_advance(&o->clocks, clock, column_of(o, agent), agent->times, TW_TIME_KINDS);
    agent->times[TW_TIME_OPERATIONS]++;
}

static void wake(tw_order *o, int core, tw_stream stream) {
    tw_agent *agent = tw_engine_of(o, core, stream);
    if (agent->backlog.count && !agent->is_woken) {
        agent->is_woken = true;
        TW_PUSH(o->arena, o->woken, agent);
    }
}

tw_history *tw_history_of(tw_order *o, int core, int index, bool consumes) {
    const tw_buffer *buffer = tw_buffer_at(o->v, index);
    tw_buffer_state *state = tw_state_of(o, tw_is_in_core(buffer->memory) ? core : 0, index);
    int slot = (int)(state->released[consumes] % buffer->slots);
    if (slot == state->slots.count) {
        tw_sets earlier = o->v->facts[index].written;
        earlier.items = TW_CLONE(o->arena, earlier.items, earlier.count);
        earlier.capacity = earlier.count;
        TW_PUSH(o->arena, state->slots, (tw_history){.written = earlier});
    }
    return &state->slots.items[slot];
}

static bool must_wait(const tw_order *o, int core, tw_order_event event) {
    const tw_statement *statement = event.node->statement;
    if (statement->kind == TW_DO_WAIT)
        return o->totals[tw_counter_index(o, core, statement->sync.counter)] <
               tw_expr_value(statement->sync.amount, event.values);
    if (statement->kind != TW_DO_ACQUIRE)
        return false;
    const tw_buffer *ring = tw_buffer_at(o->v, statement->buffer);
    const tw_buffer_state *state = tw_state_of(o, core, statement->buffer);
    return state->released[0] - state->released[1] ==
           (statement->stream == ring->producer ? ring->slots : 0);
}

static tw_status use_ring(tw_order *o, tw_agent *agent, tw_order_event event) {
    int index = event.node->statement->buffer;
    const tw_buffer *ring = tw_buffer_at(o->v, index);
    tw_buffer_state *state = tw_state_of(o, agent->core, index);
    bool consumes = agent->stream == ring->consumer;
    bool acquires = event.node->statement->kind == TW_DO_ACQUIRE;
    if (state->is_held[consumes] == acquires)
        return TW_EVENT_FAULT(o, event, "the stream %s",
                              acquires ? "has not released the slot that it holds"
                                       : "holds no slot");
    state->is_held[consumes] = acquires;
    tw_history *slot = tw_history_of(o, agent->core, index, consumes);
    if (acquires) {
        tw_clock_join(&o->clocks, &agent->clock, slot->released);
        if (!consumes) {
            slot->written.count = 0;
            slot->written_hash = 0;
            state->acquired_at = agent->times[TW_TIME_OPERATIONS];
        }
        return TW_OK;
    }
    TW_TRY(tw_check_slot_is_idle(o, agent, event, slot));
    /* The other end of a ring between chips learns nothing of this chip's memories. */
    if (o->ordered_streams >> ring->producer & o->ordered_streams >> ring->consumer & 1 &&
        !ring->across.size)
        publish(o, agent, &slot->released);
    state->released[consumes]++;
    o->totals[tw_filled_index(o, agent->core, index)] =
        tw_add_sat(o->totals[tw_filled_index(o, agent->core, index)], !consumes);
    wake(o, agent->core, consumes ? ring->producer : ring->consumer);
    return TW_OK;
}

static tw_status receive(tw_order *o, int core, tw_order_event event, tw_sent_signal signal) {
    int index = event.node->statement->sync.counter;
    tw_counter_state *counter = tw_counter_of(o, core, index);
    for (tw_stream stream = 0; stream < TW_STREAM_COUNT; stream++) {
        tw_agent *waiter = tw_agent_of(o, core, stream);
        if (counter->observed[stream].wait &&
            counter->observed[stream].sole_sender != signal.sender &&
            !tw_has_happened(o, signal.sender, waiter, TW_TIME_OPERATIONS,
                             counter->observed[stream].time)) {
            o->newly_ambiguous = (int)(counter->observed[stream].wait - o->nodes.items) + 1;
            return TW_BAD_INPUT;
        }
        wake(o, core, stream);
    }
    int64_t *total = &o->totals[tw_counter_index(o, core, index)];
    *total = tw_add_sat(*total, signal.total);
    if (*total > o->largest_count)
        return TW_EVENT_FAULT(o, event,
                              "the count reaches %" PRId64 ", and a semaphore holds %" PRId64,
                              *total, o->largest_count);
    if (counter->signals.count) {
        counter->has_many_senders |= TW_LAST(counter->signals).sender != signal.sender;
        signal.total = tw_add_sat(signal.total, TW_LAST(counter->signals).total);
    }
    TW_PUSH(o->arena, counter->signals, signal);
    o->v->space.budget -= SIGNAL_COST;
    return TW_OK;
}

static tw_status send_signal(tw_order *o, tw_agent *agent, tw_order_event event) {
    const tw_statement *statement = event.node->statement;
    tw_sent_signal signal = {tw_expr_value(statement->sync.amount, event.values), agent, NULL};
    if (!signal.total)
        return TW_OK;
    publish(o, agent, &signal.clock);
    o->v->space.budget -= SIGNAL_COST;
    if (!statement->sync.receivers)
        return receive(o, agent->core, event, signal);
    tw_core_box box = tw_receivers_at(statement->sync.receivers, event.values);
    for (int64_t y = box.y0; y <= box.y1; y++)
        for (int64_t x = box.x0; x <= box.x1; x++)
            TW_TRY(receive(o, (int)(y * o->v->stage->grid_x + x), event, signal));
    return TW_OK;
}

/* A wait follows the signals without which it could not end: a sole sender's, up to the amount, or
 * several senders' if it needs every one so far. */
static void learn_from_signals(tw_order *o, tw_agent *agent, tw_order_event event) {
    int index = event.node->statement->sync.counter;
    tw_counter_state *counter = tw_counter_of(o, agent->core, index);
    if (!counter->signals.count || event.node->is_ambiguous)
        return;
    const tw_sent_signal *signals = counter->signals.items;
    int64_t amount = tw_expr_value(event.node->statement->sync.amount, event.values);
    int64_t surplus = tw_add_sat(o->totals[tw_counter_index(o, agent->core, index)], -amount);
    int64_t needed = TW_LAST(counter->signals).total - surplus;
    int *observed = &counter->observed[agent->stream].signals, before = *observed;
    while (!(counter->has_many_senders && surplus) &&
           (*observed ? signals[*observed - 1].total : 0) < needed)
        tw_clock_join(&o->clocks, &agent->clock, signals[(*observed)++].clock);
    if (*observed == before)
        return;
    counter->observed[agent->stream].wait = event.node;
    counter->observed[agent->stream].time = agent->times[TW_TIME_OPERATIONS];
    counter->observed[agent->stream].sole_sender =
        counter->has_many_senders ? NULL : signals->sender;
}

static tw_status perform(tw_order *o, int core, tw_order_event event) {
    tw_agent *agent = tw_agent_of(o, core, event.node->statement->stream);
    switch (event.node->statement->kind) {
    case TW_DO_ACQUIRE:
    case TW_DO_RELEASE:
        return use_ring(o, agent, event);
    case TW_DO_SIGNAL:
        return send_signal(o, agent, event);
    case TW_DO_WAIT:
        learn_from_signals(o, agent, event);
        return TW_OK;
    case TW_DO_FENCE:
        agent->times[TW_TIME_COPIES]++;
        agent->unfenced = NULL;
        agent->unfenced_hash = 0;
        return TW_OK;
    default:
        return tw_access_regions(o, agent, event);
    }
}

static tw_status catch_up(tw_order *o, tw_agent *agent) {
    agent->is_woken = false;
    while (agent->backlog_done < agent->backlog.count) {
        tw_order_event event = agent->backlog.items[agent->backlog_done];
        if (must_wait(o, agent->core, event))
            return TW_OK;
        agent->backlog_done++;
        o->set_aside--;
        TW_TRY(perform(o, agent->core, event));
    }
    agent->backlog.count = agent->backlog_done = 0;
    return TW_OK;
}

tw_status tw_issue(tw_order *o, int core, tw_order_event event) {
    tw_agent *agent = tw_engine_of(o, core, event.node->statement->stream);
    if (agent->backlog.count || must_wait(o, agent->core, event)) {
        event.values = TW_CLONE(o->arena, event.values, TW_VAR_LOOP + event.node->loops);
        TW_PUSH(o->arena, agent->backlog, event);
        o->set_aside++;
        o->v->space.budget -= SET_ASIDE_COST;
        return TW_OK;
    }
    TW_TRY(perform(o, agent->core, event));
    while (o->woken.count)
        TW_TRY(catch_up(o, o->woken.items[--o->woken.count]));
    return TW_OK;
}
