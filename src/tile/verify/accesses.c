/* Reads and writes of followed buffers: each read finds a value, and of any two that meet, unless
 * both read, one is complete before the other begins. */
#include "tile/verify/order.h"

#define ACCESS_COST 32

/* An access that is being checked. */
typedef struct {
    tw_order *o;
    tw_agent *agent;
    tw_order_event event;
    int buffer;
    tw_ordered_access access;
    bool reads, is_certain;
} pending_access;

static int kind_of(const tw_statement *statement) {
    return statement->kind == TW_DO_COPY ? TW_TIME_COPIES : TW_TIME_OPERATIONS;
}

static const char *describe_access(const tw_order *o, const tw_access_log *log,
                                   const tw_ordered_access *access) {
    tw_text text = {.arena = o->arena};
    tw_print(&text, "the %s stream's %s", tw_stream_names[log->agent->stream],
             tw_statement_names[access->statement->kind]);
    if (o->cores > 1)
        tw_print(&text, " on core (%" PRId64 ", %" PRId64 ")",
                 o->values[log->agent->core][TW_VAR_X], o->values[log->agent->core][TW_VAR_Y]);
    if (access->statement->line)
        tw_print(&text, " (line %d)", access->statement->line);
    return text.bytes;
}

static const char *what_is_missing(const tw_agent *agent, const tw_access_log *log) {
    if (log->agent == agent)
        return "a fence is missing";
    return log->kind == TW_TIME_COPIES ? "a wait, or a fence before its signal, is missing"
                                       : "a wait is missing";
}

static bool is_past(const tw_order *o, const tw_agent *agent, const tw_access_log *log, int place) {
    return place < 0 ||
           tw_has_happened(o, agent, log->agent, log->kind, log->accesses.items[place].time);
}

tw_status tw_check_slot_is_idle(tw_order *o, const tw_agent *agent, tw_order_event event,
                                tw_history *slot) {
    for (int i = 0; i < slot->logs.count; i++) {
        const tw_access_log *log = &slot->logs.items[i];
        if (!is_past(o, agent, log, log->accesses.count - 1))
            return TW_EVENT_FAULT(o, event, "%s may still be %s the slot; %s",
                                  describe_access(o, log, &TW_LAST(log->accesses)),
                                  TW_LAST(log->accesses).writes ? "writing" : "reading",
                                  what_is_missing(agent, log));
    }
    slot->logs.count = 0;
    return TW_OK;
}

static bool meets(tw_range hull, const tw_set *set) {
    return hull.low < set->end && hull.high >= set->start;
}

static tw_status check_log(const pending_access *a, const tw_access_log *log) {
    const tw_set *set = &a->access.set;
    tw_set_space *space = &a->o->v->space;
    space->budget--;
    if (!meets(log->hulls[1], set) && !(a->access.writes && meets(log->hulls[0], set)))
        return TW_OK;
    for (int i = log->accesses.count - 1; !is_past(a->o, a->agent, log, i); i--, space->budget--) {
        const tw_ordered_access *other = &log->accesses.items[i];
        if (!(other->writes || a->access.writes) ||
            !meets((tw_range){other->set.start, other->set.end - 1}, set))
            continue;
        int64_t element = tw_sets_common(space, set, 1, &other->set, 1);
        if (element != TW_NO_ELEMENT)
            return TW_EVENT_FAULT(
                a->o, a->event, "%s %s while %s may be %s it; %s",
                a->access.writes ? "writes" : "reads",
                tw_describe_element(a->o->v, a->buffer, element), describe_access(a->o, log, other),
                other->writes ? "writing" : "reading", what_is_missing(a->agent, log));
    }
    return TW_OK;
}

static tw_access_log *own_log(const pending_access *a, tw_history *history) {
    int kind = kind_of(a->access.statement);
    for (int i = 0; i < history->logs.count; i++)
        if (history->logs.items[i].agent == a->agent && history->logs.items[i].kind == kind)
            return &history->logs.items[i];
    if (history->logs.count < history->logs_made) {
        history->logs.count++;
    } else {
        TW_PUSH(a->o->arena, history->logs, (tw_access_log){0});
        history->logs_made++;
    }
    tw_access_log *log = &TW_LAST(history->logs);
    *log = (tw_access_log){a->agent, kind, {{INT64_MAX, -1}, {INT64_MAX, -1}}, log->accesses};
    log->accesses.count = 0;
    return log;
}

static void record(const pending_access *a, tw_history *history) {
    const tw_ordered_access *access = &a->access;
    tw_access_log *log = own_log(a, history);
    for (int i = log->accesses.count - 1;
         !access->writes && log->kind == TW_TIME_COPIES && !is_past(a->o, a->agent, log, i);
         i--, a->o->v->space.budget--)
        if (tw_set_equal(&log->accesses.items[i].set, &access->set))
            return;
    TW_PUSH(a->o->arena, log->accesses, *access);
    tw_range *hull = &log->hulls[access->writes];
    *hull =
        (tw_range){tw_min(hull->low, access->set.start), tw_max(hull->high, access->set.end - 1)};
    if (log->kind == TW_TIME_COPIES)
        a->agent->unfenced_hash += tw_set_hash(&access->set) * (2 * a->buffer + 1) + access->writes;
}

static void note_written(tw_order *o, tw_history *history, const tw_set *set) {
    tw_sets *written = &history->written;
    for (int i = written->count - 1; i >= 0; i--, o->v->space.budget--) {
        tw_set *old = &written->items[i];
        if (tw_set_equal(old, set) ||
            (tw_set_is_interval(old) && old->start <= set->start && old->end >= set->end))
            return;
    }
    history->written_hash += tw_set_hash(set);
    tw_set *last = written->count ? &TW_LAST(*written) : NULL;
    if (last && tw_set_is_interval(last) && tw_set_is_interval(set) && last->end == set->start)
        *last = tw_set_interval(&o->v->space, last->start, set->end);
    else
        TW_PUSH(o->arena, *written, *set);
}

static tw_status check_access(const pending_access *a, tw_history *history) {
    tw_verifier *v = a->o->v;
    v->space.budget -= ACCESS_COST;
    for (int i = 0; i < history->logs.count; i++)
        TW_TRY(check_log(a, &history->logs.items[i]));
    int64_t element = a->reads ? tw_sets_missing(&v->space, &a->access.set, 1,
                                                 history->written.items, history->written.count)
                               : TW_NO_ELEMENT;
    bool is_ring = tw_buffer_at(v, a->buffer)->role == TW_BUFFER_RING;
    if (element != TW_NO_ELEMENT)
        return TW_EVENT_FAULT(
            a->o, a->event, "reads %s, which nothing is certain to have written%s",
            tw_describe_element(v, a->buffer, element), is_ring ? " in this slot" : " by then");
    if (a->access.writes && a->is_certain)
        note_written(a->o, history, &a->access.set);
    if (tw_is_private(v, a->buffer))
        return TW_OK;
    if (!is_ring || v->facts[a->buffer].now.is_multicast || a->access.statement->kind == TW_DO_COPY)
        record(a, history);
    return TW_OK;
}

static tw_status access_on_core(pending_access a, int core) {
    const tw_buffer *buffer = tw_buffer_at(a.o->v, a.buffer);
    int64_t shift = a.o->values[core][TW_VAR_CORE] * tw_core_step(buffer);
    a.access.set.start += shift;
    a.access.set.end += shift;
    bool consumes = buffer->role == TW_BUFFER_RING && a.agent->stream == buffer->consumer;
    return check_access(&a, tw_history_of(a.o, core, a.buffer, consumes));
}

static tw_status check_receiver_is_ready(const pending_access *a, int core) {
    const tw_order *o = a->o;
    const tw_buffer *ring = tw_buffer_at(o->v, a->buffer);
    const tw_buffer_state *state = tw_state_of(o, core, a->buffer);
    const int64_t *there = o->values[core];
    if (!state->is_held[0] || !tw_has_happened(o, a->agent, tw_agent_of(o, core, ring->producer),
                                               TW_TIME_OPERATIONS, state->acquired_at))
        return TW_EVENT_FAULT(o, a->event,
                              "core (%" PRId64 ", %" PRId64 ") is not certain to hold a slot of "
                              "'%s' to receive it; a wait is missing",
                              there[TW_VAR_X], there[TW_VAR_Y], ring->name);
    if (o->totals[tw_filled_index(o, core, a->buffer)] % ring->slots !=
        o->totals[tw_filled_index(o, a->agent->core, a->buffer)] % ring->slots)
        return TW_EVENT_FAULT(o, a->event,
                              "core (%" PRId64 ", %" PRId64 ") holds another slot of '%s' than "
                              "the sender does",
                              there[TW_VAR_X], there[TW_VAR_Y], ring->name);
    return TW_OK;
}

/* `source` is the sender's own read, if that is of the same buffer. */
static tw_status multicast(const pending_access *a, const tw_set *source) {
    tw_core_box box = tw_receivers_at(a->access.statement->copy->receivers, a->event.values);
    for (int64_t y = box.y0; y <= box.y1; y++) {
        for (int64_t x = box.x0; x <= box.x1; x++) {
            int core = (int)(y * a->o->v->stage->grid_x + x);
            if (tw_buffer_at(a->o->v, a->buffer)->role == TW_BUFFER_RING)
                TW_TRY(check_receiver_is_ready(a, core));
            if (core != a->agent->core || !source || !tw_set_equal(source, &a->access.set))
                TW_TRY(access_on_core(*a, core));
        }
    }
    return TW_OK;
}

static bool is_empty(const tw_region *region, const int64_t *values) {
    for (int axis = 0; axis < region->rank; axis++)
        if (tw_expr_value(region->spans[axis].extent, values) < 1)
            return true;
    return false;
}

/* False if the use has no elements. */
static bool resolve(pending_access *a, tw_use use) {
    const tw_statement *statement = a->access.statement;
    const tw_copy_op *copy = statement->kind == TW_DO_COPY ? statement->copy : NULL;
    const int64_t *values = a->event.values;
    bool is_indexed =
        copy && copy->indices && use.region == (copy->indexed.scatters ? &copy->to : &copy->from);
    if (is_empty(use.region, values) || (is_indexed && copy->indexed.limit < 1) ||
        (copy && use.region == copy->indices && is_empty(&copy->from, values)))
        return false;
    if (copy && !tw_cores_in(tw_receivers_at(copy->receivers, values)))
        return false;
    tw_set_builder set;
    tw_set_begin(&set, tw_expr_value(use.region->offset, values));
    for (int axis = 0; axis < use.region->rank; axis++)
        if (use.region->spans[axis].stride)
            tw_set_add_axis(&set, tw_expr_value(use.region->spans[axis].extent, values),
                            use.region->spans[axis].stride);
    if (is_indexed)
        tw_set_add_axis(&set, copy->indexed.limit, copy->indexed.stride);
    a->buffer = use.region->buffer;
    a->access.set = tw_set_finish(&a->o->v->space, &set);
    a->access.writes = use.writes;
    a->is_certain = !is_indexed;
    a->reads = !use.writes || (statement->kind == TW_DO_MATMUL &&
                               tw_expr_value(statement->matmul->accumulate, values) > 0);
    return true;
}

tw_status tw_access_regions(tw_order *o, tw_agent *agent, tw_order_event event) {
    const tw_statement *statement = event.node->statement;
    int kind = kind_of(statement);
    pending_access a = {o,
                        agent,
                        event,
                        -1,
                        .access.statement = statement,
                        .access.time = agent->times[kind] + (kind == TW_TIME_COPIES)};
    if (kind == TW_TIME_COPIES)
        agent->unfenced = statement;
    tw_use uses[TW_MAX_USES];
    for (int i = 0, count = tw_uses(statement, uses); i < count; i++) {
        int index = uses[i].region->buffer;
        const tw_buffer *buffer = tw_buffer_at(o->v, index);
        if (buffer->role == TW_BUFFER_RING &&
            !tw_state_of(o, agent->core, index)->is_held[agent->stream == buffer->consumer])
            return TW_EVENT_FAULT(
                o, event, "the stream holds no slot of '%s'; an acquire is missing", buffer->name);
        bool follows_source = a.buffer == index;
        tw_set source = a.access.set;
        if (!o->v->facts[index].now.is_followed || !resolve(&a, uses[i]))
            continue;
        if (kind == TW_TIME_COPIES && uses[i].writes && statement->copy->receivers)
            TW_TRY(multicast(&a, follows_source ? &source : NULL));
        else
            TW_TRY(access_on_core(a, agent->core));
    }
    return TW_OK;
}
