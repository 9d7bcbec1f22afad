#include "tile/interleavings.h"

#include "base/table.h"
#include "tile/walk.h"

enum { AGENTS = 2 * TW_STREAM_COUNT };

typedef struct {
    int buffer, core; /* core 0 outside the scratchpad */
    int turn;         /* how many slots of a ring came before */
    uint64_t elements;
    bool writes;
} effect;

typedef struct {
    const tw_statement *statement;
    int64_t amount;
    tw_core_box receivers;
    TW_LIST(effect) effects;
} step;

typedef struct {
    tw_arena *arena;
    const tw_program *program;
    TW_LIST(step) steps[AGENTS];
    int16_t done[AGENTS];
    tw_table seen;
    const char *fault;
} world;

static const tw_buffer *buffer_of(const world *w, int buffer) {
    return &w->program->buffers.items[buffer];
}

static int count_before(const world *w, int agent, int end, tw_statement_kind kind, int ring) {
    int count = 0;
    for (int i = 0; i < end; i++) {
        const tw_statement *statement = w->steps[agent].items[i].statement;
        count += statement->kind == kind && statement->buffer == ring;
    }
    return count;
}

static bool holds(const world *w, int agent, int end, int ring) {
    return count_before(w, agent, end, TW_DO_ACQUIRE, ring) >
           count_before(w, agent, end, TW_DO_RELEASE, ring);
}

static void mark(world *w, const tw_region *region, const int64_t *values, int axis, int64_t at,
                 effect *found) {
    if (axis < region->rank) {
        for (int64_t i = 0; i < tw_expr_value(region->spans[axis].extent, values); i++)
            mark(w, region, values, axis + 1, at + i * region->spans[axis].stride, found);
    } else if (at < 0 || at >= buffer_of(w, region->buffer)->elements) {
        w->fault = "out of bounds";
    } else if (found->writes && found->elements >> at & 1) {
        w->fault = "written twice at once";
    } else {
        found->elements |= (uint64_t)1 << at;
    }
}

static void add_effects(world *w, int agent, const int64_t *values, tw_use use, step *next) {
    const tw_buffer *buffer = buffer_of(w, use.region->buffer);
    int end = w->steps[agent].count;
    effect found = {use.region->buffer, .writes = use.writes};
    mark(w, use.region, values, 0, tw_expr_value(use.region->offset, values), &found);
    found.turn = count_before(w, agent, end, TW_DO_RELEASE, found.buffer);
    if (buffer->role == TW_BUFFER_RING && !holds(w, agent, end, found.buffer))
        w->fault = "no slot held";
    tw_core_box cores = use.writes ? next->receivers : tw_receivers_at(NULL, values);
    for (int64_t x = cores.x0; x <= cores.x1; x++) {
        found.core = tw_is_in_core(buffer->memory) ? (int)x : 0;
        TW_PUSH(w->arena, next->effects, found);
    }
}

static void unroll(world *w, int agent) {
    const tw_stage *stage = w->program->stages.items;
    tw_flat_body flat = tw_flatten_stream(w->arena, stage, agent % TW_STREAM_COUNT);
    tw_cursor cursor;
    tw_cursor_start(&cursor, &flat, w->program, stage, agent / TW_STREAM_COUNT);
    for (const tw_statement *statement; !w->fault && (statement = tw_cursor_next(&cursor));) {
        tw_statement_kind kind = statement->kind;
        const tw_core_range *range = kind == TW_DO_COPY     ? statement->copy->receivers
                                     : kind == TW_DO_SIGNAL ? statement->sync.receivers
                                                            : NULL;
        step next = {statement, .receivers = tw_receivers_at(range, cursor.values)};
        if (kind == TW_DO_SIGNAL || kind == TW_DO_WAIT)
            next.amount = tw_expr_value(statement->sync.amount, cursor.values);
        if ((kind == TW_DO_ACQUIRE || kind == TW_DO_RELEASE) &&
            holds(w, agent, w->steps[agent].count, statement->buffer) == (kind == TW_DO_ACQUIRE))
            w->fault = "ring misused";
        tw_use uses[TW_MAX_USES];
        for (int i = 0, count = tw_uses(statement, uses); i < count; i++)
            add_effects(w, agent, cursor.values, uses[i], &next);
        TW_PUSH(w->arena, w->steps[agent], next);
    }
}

static int released_by(const world *w, int core, tw_stream stream, int ring) {
    int agent = core * TW_STREAM_COUNT + (int)stream;
    return count_before(w, agent, w->done[agent], TW_DO_RELEASE, ring);
}

static bool can_step(const world *w, int agent) {
    if (w->done[agent] == w->steps[agent].count)
        return false;
    const step *next = &w->steps[agent].items[w->done[agent]];
    const tw_statement *statement = next->statement;
    int core = agent / TW_STREAM_COUNT;
    if (statement->kind == TW_DO_ACQUIRE) {
        const tw_buffer *ring = buffer_of(w, statement->buffer);
        int full = released_by(w, core, ring->producer, statement->buffer) -
                   released_by(w, core, ring->consumer, statement->buffer);
        return statement->stream == ring->producer ? full < ring->slots : full > 0;
    }
    if (statement->kind != TW_DO_WAIT)
        return true;
    int64_t value = 0;
    for (int other = 0; other < AGENTS; other++) {
        for (int i = 0; i < w->done[other]; i++) {
            const step *past = &w->steps[other].items[i];
            if (past->statement->kind == TW_DO_SIGNAL &&
                past->statement->sync.counter == statement->sync.counter &&
                past->receivers.x0 <= core && past->receivers.x1 >= core)
                value += past->amount;
        }
    }
    return value >= next->amount;
}

static uint64_t written_so_far(const world *w, const effect *read) {
    uint64_t written = buffer_of(w, read->buffer)->role == TW_BUFFER_CONSTANT ? UINT64_MAX : 0;
    for (int agent = 0; agent < AGENTS; agent++) {
        for (int i = 0; i < w->done[agent]; i++) {
            const step *past = &w->steps[agent].items[i];
            for (int k = 0; k < past->effects.count; k++) {
                const effect *each = &past->effects.items[k];
                if (each->writes && each->buffer == read->buffer && each->core == read->core &&
                    each->turn == read->turn)
                    written |= each->elements;
            }
        }
    }
    return written;
}

/* The steps that may be under way: each stream's next, and its copies since its last fence. */
static int list_active(const world *w, const step **active, int *agents) {
    int count = 0;
    for (int agent = 0; agent < AGENTS; agent++) {
        for (int i = w->done[agent] - (w->done[agent] == w->steps[agent].count); i >= 0; i--) {
            const step *each = &w->steps[agent].items[i];
            if (i < w->done[agent] && each->statement->kind == TW_DO_FENCE)
                break;
            if (i == w->done[agent] || each->statement->kind == TW_DO_COPY) {
                agents[count] = agent;
                active[count++] = each;
            }
        }
    }
    return count;
}

static bool collide(const step *a, const step *b) {
    for (int i = 0; i < a->effects.count; i++) {
        for (int k = 0; k < b->effects.count; k++) {
            const effect *x = &a->effects.items[i], *y = &b->effects.items[k];
            if (x->buffer == y->buffer && x->core == y->core && x->turn == y->turn &&
                (x->writes || y->writes) && x->elements & y->elements)
                return true;
        }
    }
    return false;
}

static void check_effect(world *w, int agent, const step *active, const effect *each) {
    int owner = each->core * TW_STREAM_COUNT + agent % TW_STREAM_COUNT;
    if (buffer_of(w, each->buffer)->role == TW_BUFFER_RING && each->elements &&
        (!holds(w, owner, w->done[owner], each->buffer) ||
         count_before(w, owner, w->done[owner], TW_DO_RELEASE, each->buffer) != each->turn))
        w->fault = "slot not held";
    if (!each->writes && active == &w->steps[agent].items[w->done[agent]] &&
        each->elements & ~written_so_far(w, each))
        w->fault = "read of nothing";
}

static void check_ending(world *w) {
    for (int agent = 0; agent < AGENTS; agent++) {
        if (w->done[agent] < w->steps[agent].count)
            w->fault = "deadlock";
        for (int i = 0; i < w->program->buffers.count; i++) {
            int core = agent / TW_STREAM_COUNT;
            if (holds(w, agent, w->done[agent], i) ||
                released_by(w, core, buffer_of(w, i)->producer, i) !=
                    released_by(w, core, buffer_of(w, i)->consumer, i))
                w->fault = "ring left in use";
        }
    }
}

static void explore(world *w) {
    if (w->fault || tw_table_get(&w->seen, w->done, sizeof w->done) >= 0)
        return;
    tw_table_put(w->arena, &w->seen, w->done, sizeof w->done, 0);
    const step *active[512];
    int agents[512], count = list_active(w, active, agents);
    for (int i = 0; i < count; i++) {
        for (int k = 0; k < active[i]->effects.count; k++)
            check_effect(w, agents[i], active[i], &active[i]->effects.items[k]);
        for (int k = 0; k < i; k++)
            if (collide(active[i], active[k]))
                w->fault = "race";
    }
    bool moved = false;
    for (int agent = 0; agent < AGENTS; agent++) {
        if (can_step(w, agent)) {
            moved = true;
            w->done[agent]++;
            explore(w);
            w->done[agent]--;
        }
    }
    if (!moved && count)
        w->fault = "stuck, or a copy is never awaited";
    else if (!moved)
        check_ending(w);
}

const char *fault_in_any_interleaving(tw_arena *arena, const tw_program *program) {
    world w = {.arena = tw_arena_create(arena), .program = program};
    for (int agent = 0; agent < program->stages.items->grid_x * TW_STREAM_COUNT; agent++)
        unroll(&w, agent);
    explore(&w);
    tw_arena_destroy(w.arena);
    return w.fault;
}
