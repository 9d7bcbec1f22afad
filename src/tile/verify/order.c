/* Choosing which cores to follow together, and checking how a stage ends. */
#include "tile/verify/order.h"

#include "base/table.h"
#include "chip/mesh.h"

static void find_interactions(tw_order *o) {
    const tw_verifier *v = o->v;
    for (int i = 0; i < o->nodes.count; i++) {
        const tw_statement *statement = o->nodes.items[i].statement;
        if (statement->kind == TW_DO_SIGNAL || statement->kind == TW_DO_WAIT) {
            o->ordered_streams |= 1U << statement->stream;
            o->joins_cores |= statement->sync.receivers != NULL;
        }
    }
    for (int i = 0; i < v->used.count; i++) {
        const tw_buffer *buffer = tw_buffer_at(v, v->used.items[i]);
        const tw_buffer_facts *facts = &v->facts[v->used.items[i]];
        if (!facts->now.is_followed)
            continue;
        o->joins_cores |= facts->now.is_multicast || !tw_is_in_core(buffer->memory);
        if (tw_is_private(v, v->used.items[i]))
            continue;
        if (buffer->role != TW_BUFFER_RING)
            o->ordered_streams |= facts->now.streams;
        else if (facts->now.is_multicast)
            o->ordered_streams |= 1U << buffer->producer;
    }
    if (o->ordered_streams & (o->ordered_streams - 1)) /* any stream may link two others */
        o->ordered_streams = (1U << TW_STREAM_COUNT) - 1;
}

static void start_cores(tw_order *o, int first) {
    tw_verifier *v = o->v;
    int clock_size = o->cores * __builtin_popcount(o->ordered_streams) * TW_TIME_KINDS;
    o->clocks = tw_clocks_create(o->arena, clock_size, &v->space.budget);
    o->values = tw_alloc(o->arena, o->cores, sizeof *o->values);
    o->agents = TW_NEW(o->arena, tw_agent, o->cores * TW_STREAM_COUNT);
    o->buffers = TW_NEW(o->arena, tw_buffer_state, (int64_t)o->cores * v->used.count);
    o->counters = TW_NEW(o->arena, tw_counter_state, (int64_t)o->cores * v->stage->counters.count);
    o->totals = TW_NEW(o->arena, int64_t, o->cores * tw_totals_per_core(o));
    for (int core = 0; core < o->cores; core++) {
        tw_start_values(v->program, v->stage, first + core, o->values[core]);
        for (tw_stream stream = 0; stream < TW_STREAM_COUNT; stream++)
            *tw_agent_of(o, core, stream) =
                (tw_agent){core, stream, .times[TW_TIME_OPERATIONS] = 1};
    }
}

static tw_status check_ring_ends_empty(tw_order *o, int core, int index) {
    const tw_buffer *ring = tw_buffer_at(o->v, index);
    const tw_buffer_state *state = tw_state_of(o, core, index);
    int64_t number = o->values[core][TW_VAR_CORE], full = state->released[0] - state->released[1];
    if (state->is_held[0] || state->is_held[1])
        return tw_fault_at_line(
            o->v, TW_BAD_INPUT, ring->line,
            "the %s stream of core %" PRId64 " never releases its slot of '%s'",
            tw_stream_names[state->is_held[0] ? ring->producer : ring->consumer], number,
            ring->name);
    if (full)
        return tw_fault_at_line(o->v, TW_BAD_INPUT, ring->line,
                                "the %s stream of core %" PRId64 " leaves %" PRId64
                                " of the slots of '%s' full and never acquired",
                                tw_stream_names[ring->consumer], number, full, ring->name);
    return TW_OK;
}

static tw_status check_ending(tw_order *o) {
    if (o->set_aside)
        return tw_report_waits(o, true);
    for (int core = 0; core < o->cores; core++) {
        for (int i = 0; i < o->v->used.count; i++)
            TW_TRY(check_ring_ends_empty(o, core, o->v->used.items[i]));
        for (tw_stream stream = 0; stream < TW_STREAM_COUNT; stream++)
            if (tw_agent_of(o, core, stream)->unfenced)
                return tw_fault(o->v, tw_agent_of(o, core, stream)->unfenced, NULL,
                                "no fence awaits it before the stage ends");
    }
    return TW_OK;
}

static tw_status follow_cores(tw_order *plan, int first) {
    for (;;) {
        tw_order o = *plan;
        o.v->space.budget -= 64 * (o.cores * tw_totals_per_core(&o) + o.nodes.count);
        if (o.v->space.budget < 0)
            return TW_BAD_INPUT;
        o.arena = tw_arena_create(plan->arena);
        o.nodes.items = TW_CLONE(o.arena, plan->nodes.items, plan->nodes.count);
        start_cores(&o, first);
        tw_status status = tw_follow_stage(&o);
        status = status == TW_OK ? check_ending(&o) : status;
        tw_arena_destroy(o.arena);
        if (!o.newly_ambiguous)
            return status;
        plan->nodes.items[o.newly_ambiguous - 1].is_ambiguous = true;
    }
}

/* What earlier stages left in a followed buffer may differ from core to core. */
static bool cores_start_alike(const tw_verifier *v) {
    for (int i = 0; i < v->used.count; i++) {
        const tw_buffer_facts *facts = &v->facts[v->used.items[i]];
        if (facts->now.is_followed && facts->written.count &&
            !tw_is_wholly_written(v, v->used.items[i]))
            return false;
    }
    return true;
}

static tw_status follow_one_core_of_each_kind(tw_order *plan) {
    const tw_verifier *v = plan->v;
    bool start_alike = cores_start_alike(v);
    if (start_alike && !tw_order_depends_on_core(plan))
        return follow_cores(plan, 0);
    tw_table seen = {0};
    for (int core = 0; core < tw_stage_cores(v->stage); core++) {
        int64_t values[TW_VAR_COUNT];
        tw_start_values(v->program, v->stage, core, values);
        uint64_t kind = start_alike ? tw_core_signature(plan, values) : (uint64_t)core;
        if (tw_table_get(&seen, &kind, sizeof kind) >= 0)
            continue;
        tw_table_put(plan->arena, &seen, &kind, sizeof kind, core);
        TW_TRY(follow_cores(plan, core));
    }
    return TW_OK;
}

tw_status tw_verify_order(tw_verifier *v) {
    tw_order plan = {.arena = tw_arena_create(v->arena), .v = v};
    plan.has_one_compute_engine = tw_mesh_of(v->chip) != NULL;
    plan.largest_count = tw_mesh_of(v->chip) ? UINT32_MAX : INT64_MAX;
    tw_list_nodes(&plan);
    find_interactions(&plan);
    plan.cores = plan.joins_cores ? tw_stage_cores(v->stage) : 1;
    TW_TRY(plan.cores == tw_stage_cores(v->stage) ? follow_cores(&plan, 0)
                                                  : follow_one_core_of_each_kind(&plan));
    tw_arena_destroy(plan.arena);
    return TW_OK;
}
