#include "compat/tog/trace.h"

#include "compat/tog/box.h"

#include <math.h>

enum { NONE = 0, MOST_PIECES = 16 };
enum { MARK_MATRIX = TW_UNIT_MATRIX, MARK_VECTOR = TW_UNIT_VECTOR, MARK_COPY, MARKS_OF_STREAM };
enum { MARKS = TW_STREAM_COUNT * MARKS_OF_STREAM };

/* The nodes that must be complete. Each stream's work of one kind completes in order, so the latest
 * node of each stands for the rest. */
typedef struct {
    int marks[MARKS];
} frontier;

typedef struct {
    int64_t level;
    frontier after;
} token;

typedef struct {
    TW_LIST(token) tokens;
    int64_t taken; /* a ring's slots */
} gate;

typedef struct {
    tw_stream number;
    tw_cursor cursor;
    frontier after;
    frontier copied_after; /* what its latest copy already follows */
    int last_copy, last_compute, last_results;
    tw_unit last_unit;
    int64_t latency; /* of the last compute, until a node stands for it */
    tw_ints loads;   /* since the last fence */
} stream;

typedef struct {
    int width; /* the nodes of one operation */
    int64_t added_latency;
    tw_ticks owed; /* the part of a cycle that its nodes have not yet been given */
} unit;

typedef struct {
    tw_arena *arena, *scratch;
    tw_decoded_stage *decoded;
    tw_tog_graph *graph;
    int partition;
    stream streams[TW_STREAM_COUNT];
    unit units[2];
    gate *gates;
    int64_t loads, loaded_bytes;
} tracer;

static int *mark(frontier *f, const stream *s, int kind) {
    return &f->marks[(int)s->number * MARKS_OF_STREAM + kind];
}

static void merge(frontier *into, const frontier *other) {
    for (int i = 0; i < MARKS; i++)
        into->marks[i] = (int)tw_max(into->marks[i], other->marks[i]);
}

static int add_node(tracer *t, tw_tog_node node, const int *inputs, int count) {
    node.depth = TW_TOG_TRACE_LOOPS;
    node.inputs = (tw_ints){0};
    for (int i = 0; i < count; i++) {
        bool is_new = inputs[i] != NONE;
        for (int j = 0; j < i; j++)
            is_new &= inputs[j] != inputs[i];
        if (is_new)
            TW_PUSH(t->arena, node.inputs, inputs[i]);
    }
    if (!node.inputs.count)
        TW_PUSH(t->arena, node.inputs, TW_TOG_UNIT_LOOP);
    TW_PUSH(t->arena, t->graph->nodes, node);
    return t->graph->nodes.count - 1;
}

static frontier with_node(const stream *s, int compute) {
    frontier after = s->after;
    int *latest = mark(&after, s, (int)s->last_unit);
    *latest = (int)tw_max(*latest, compute);
    return after;
}

/* Arrays take computes in rotation, so what they share is one node for each. A node overlaps the
 * latency that was added before it, and passes on what is too much for it. */
static int occupy(tracer *t, tw_unit kind, int64_t cycles, const int *inputs, int count) {
    unit *u = &t->units[kind];
    tw_tog_node node = {.kind = TW_TOG_COMPUTE,
                        .compute = {cycles, tw_min(cycles, u->added_latency),
                                    kind == TW_UNIT_MATRIX ? TW_TOG_MATMUL : TW_TOG_VECTOR}};
    u->added_latency -= node.compute.overlap;
    for (int i = 0; i < u->width; i++)
        add_node(t, node, inputs, count);
    return t->graph->nodes.count - 1;
}

/* Where results are needed, the latency follows as a compute of its own. Operands are free sooner.
 */
static frontier with_results(tracer *t, stream *s) {
    if (s->latency) {
        tw_ints inputs = t->graph->nodes.items[s->last_compute].inputs;
        s->last_results = occupy(t, s->last_unit, s->latency, inputs.items, inputs.count);
        t->units[s->last_unit].added_latency += s->latency;
        s->latency = 0;
    }
    return with_node(s, s->last_results);
}

static void add_compute(tracer *t, stream *s, tw_unit kind, tw_ticks busy, tw_ticks latency) {
    if (kind != s->last_unit)
        s->after = with_results(t, s);
    unit *u = &t->units[kind];
    int64_t cycles = tw_max(1, (u->owed + busy) / TW_TICKS_PER_CYCLE);
    u->owed += busy - cycles * TW_TICKS_PER_CYCLE;
    s->last_compute = s->last_results = occupy(t, kind, cycles, s->after.marks, MARKS);
    s->last_unit = kind;
    s->latency = tw_cycles_of(latency);
}

static tw_tog_terms unit_term(tracer *t, bool moves_with_core, int64_t stride) {
    tw_tog_term terms[] = {{TW_TOG_CORE_LOOP, 0, 0, 1}, {TW_TOG_UNIT_LOOP, 0, stride, 1}};
    int count = 1 + moves_with_core;
    return (tw_tog_terms){TW_CLONE(t->arena, terms + !moves_with_core, count), count, count};
}

/* A stream's copies form a chain. That lets the one DMA engine alternate between streams. */
static void add_transfer(tracer *t, stream *s, const tw_tog_box *b) {
    bool loads = b->kind == TW_TOG_LOAD;
    tw_tog_node node = {.kind = b->kind,
                        .access = {.tensor = b->buffer,
                                   .element_size = b->element_size,
                                   .offset = unit_term(t, true, b->offset),
                                   .is_async = loads}};
    for (int i = 0; i < TW_TOG_RANK; i++) {
        int axis = b->rank - TW_TOG_RANK + i;
        node.access.sizes[i] = axis < 0 ? 1 : b->axes[axis].extent;
        node.access.strides[i] = axis < 0 ? 0 : b->axes[axis].stride;
    }
    if (loads) {
        node.access.tag = unit_term(t, false, t->loads++);
        t->loaded_bytes += tw_tog_elements(&node.access) * b->element_size;
    }
    int inputs[MARKS + 1] = {[MARKS] = s->last_copy};
    for (int i = 0; i < MARKS; i++)
        inputs[i] = s->after.marks[i] > s->copied_after.marks[i] ? s->after.marks[i] : NONE;
    s->copied_after = s->after;
    s->last_copy = add_node(t, node, inputs, TW_LENGTH(inputs));
    if (loads)
        TW_PUSH(t->scratch, s->loads, s->last_copy);
}

/* Stores are cut to the size of the loads, so that taking turns shares the memory evenly. */
static int64_t pieces_of(const tracer *t, const tw_tog_box *b) {
    double bytes = (double)b->element_size;
    for (int i = 0; i < b->rank; i++)
        bytes *= (double)b->axes[i].extent;
    if (b->kind == TW_TOG_LOAD || !t->loads || !b->rank)
        return 1;
    return tw_max(1,
                  llround(fmin(MOST_PIECES, bytes * (double)t->loads / (double)t->loaded_bytes)));
}

static void add_box(tracer *t, stream *s, tw_tog_box b) {
    tw_access_axis outermost = b.rank ? b.axes[0] : (tw_access_axis){1, 0};
    bool peels = b.rank > TW_TOG_RANK;
    int64_t each = peels ? 1 : tw_ceil_div(outermost.extent, pieces_of(t, &b));
    b.rank -= peels;
    for (int i = 0; peels && i < b.rank; i++)
        b.axes[i] = b.axes[i + 1];
    for (int64_t done = 0; done < outermost.extent && t->graph->nodes.count <= TW_TOG_MOST_TRACED;
         done += each, b.offset += each * outermost.stride) {
        if (peels) {
            add_box(t, s, b);
        } else {
            b.axes[0].extent = tw_min(each, outermost.extent - done);
            add_transfer(t, s, &b);
        }
    }
}

static void add_region(tracer *t, stream *s, const tw_copy_op *copy, const tw_region *region,
                       tw_tog_kind kind) {
    tw_tog_box b = {.kind = kind};
    if (tw_tog_box_of(t->decoded->program, copy, region, s->cursor.values, &b))
        add_box(t, s, b);
}

static tw_decoded_statement *info_of(const tracer *t, const stream *s) {
    return &t->decoded->infos[s->number][s->cursor.next - 1];
}

static const tw_op_cost *cost_of(const tracer *t, const stream *s) {
    return tw_op_cost_of(t->decoded, info_of(t, s), s->cursor.values, NULL, t->partition);
}

static void add_fence(tracer *t, stream *s) {
    int last = NONE;
    for (int i = 0; i < s->loads.count; i++) {
        const tw_tog_access *load = &t->graph->nodes.items[s->loads.items[i]].access;
        tw_tog_node wait = {.kind = TW_TOG_WAIT,
                            .access = {.tensor = load->tensor, .tag = load->tag}};
        int inputs[] = {i + 1 < s->loads.count ? s->loads.items[i] : s->last_copy, last};
        last = add_node(t, wait, inputs, TW_LENGTH(inputs));
    }
    s->loads.count = 0;
    if (s->last_copy == NONE)
        return;
    int copied = (int)tw_max(*mark(&s->after, s, MARK_COPY), tw_max(last, s->last_copy));
    for (int i = 0; i < MARKS; i++)
        s->after.marks[i] = s->after.marks[i] > s->copied_after.marks[i] ? s->after.marks[i] : NONE;
    *mark(&s->after, s, MARK_COPY) = copied;
}

/* A TOG has no copy between scratchpads, so the vector unit stands in. */
static void add_copy(tracer *t, stream *s, const tw_statement *statement) {
    const tw_copy_op *copy = statement->copy;
    const tw_buffer *buffers = t->decoded->program->buffers.items;
    if (tw_is_in_core(buffers[copy->from.buffer].memory) &&
        tw_is_in_core(buffers[copy->to.buffer].memory)) {
        const tw_transfer_plan *plan =
            tw_plan_of(t->decoded, info_of(t, s), cost_of(t, s), s->cursor.values, NULL);
        add_compute(t, s, TW_UNIT_VECTOR,
                    tw_whole_ticks(plan->flow.remaining / plan->flow.most_rate), plan->latency);
        return;
    }
    s->after = with_results(t, s);
    int earlier_loads = s->loads.count;
    if (copy->indices)
        add_region(t, s, copy, copy->indices, TW_TOG_LOAD);
    /* Rows wait for their indices, a latency that further copies before the fence overlap. */
    if (!earlier_loads && s->loads.count)
        add_fence(t, s);
    add_region(t, s, copy, &copy->from, TW_TOG_LOAD);
    add_region(t, s, copy, &copy->to, TW_TOG_STORE);
}

static void raise_gate(tracer *t, gate *g, int64_t amount, frontier after) {
    token raised = {amount, after};
    if (g->tokens.count) {
        raised.level += TW_LAST(g->tokens).level;
        merge(&raised.after, &TW_LAST(g->tokens).after);
    }
    TW_PUSH(t->scratch, g->tokens, raised);
}

static bool pass_gate(stream *s, const gate *g, int64_t level) {
    int low = 0, high = g->tokens.count;
    while (low < high) {
        int middle = (low + high) / 2;
        if (g->tokens.items[middle].level < level)
            low = middle + 1;
        else
            high = middle;
    }
    if (level > 0 && low < g->tokens.count)
        merge(&s->after, &g->tokens.items[low].after);
    return level <= 0 || low < g->tokens.count;
}

/* Subgraphs cannot wait for each other, so where cores signal each other, counters are left out. */
static bool synchronise(tracer *t, stream *s, const tw_statement *statement) {
    int number = t->decoded->infos[s->number][s->cursor.next - 1].semaphore;
    bool is_counter = number < t->decoded->counters;
    gate *g = &t->gates[number];
    if (is_counter && t->decoded->couples_cores)
        return true;
    int64_t amount = is_counter ? tw_expr_value(statement->sync.amount, s->cursor.values) : 1;
    if (statement->kind == TW_DO_WAIT)
        return pass_gate(s, g, amount);
    if (statement->kind == TW_DO_ACQUIRE) {
        bool passes = pass_gate(s, g, g->taken + 1);
        g->taken += passes;
        return passes;
    }
    bool hands_on_results = is_counter || (number - t->decoded->counters) % 2;
    raise_gate(t, g, amount, hands_on_results ? with_results(t, s) : with_node(s, s->last_compute));
    return true;
}

/* Returns false if the stream must wait for another. */
static bool perform(tracer *t, stream *s, const tw_statement *statement) {
    if (statement->kind == TW_DO_COPY) {
        add_copy(t, s, statement);
    } else if (statement->kind == TW_DO_FENCE) {
        add_fence(t, s);
    } else if (statement->kind == TW_DO_MATMUL || statement->kind == TW_DO_VECTOR) {
        const tw_op_cost *cost = cost_of(t, s);
        if (cost->busy)
            add_compute(t, s, cost->unit, cost->busy, cost->latency);
    } else {
        return synchronise(t, s, statement);
    }
    return true;
}

/* Returns whether the stream got any further. */
static bool run_stream(tracer *t, stream *s) {
    bool has_moved = false;
    for (const tw_statement *statement;
         t->graph->nodes.count <= TW_TOG_MOST_TRACED && (statement = tw_cursor_next(&s->cursor));
         has_moved = true) {
        if (!perform(t, s, statement)) {
            s->cursor.next--;
            break;
        }
    }
    return has_moved;
}

static void start(tracer *t, int core, int64_t delay) {
    tw_decoded_stage *decoded = t->decoded;
    for (int ring = 0; ring < decoded->rings.count; ring++)
        raise_gate(t, &t->gates[decoded->counters + 2 * ring],
                   decoded->program->buffers.items[decoded->rings.items[ring]].slots,
                   (frontier){0});
    tw_tog_node barrier = {.kind = TW_TOG_COMPUTE, .compute = {delay, 0, TW_TOG_VECTOR}};
    int first = delay > 0 ? add_node(t, barrier, NULL, 0) : NONE;
    for (tw_stream number = 0; number < TW_STREAM_COUNT; number++) {
        stream *s = &t->streams[number];
        s->number = number;
        s->after.marks[TW_STREAM_VECTOR * MARKS_OF_STREAM + MARK_VECTOR] = first;
        tw_cursor_start(&s->cursor, &decoded->bodies[number], decoded->program, decoded->stage,
                        core);
    }
}

tw_status tw_tog_trace(tw_arena *arena, tw_decoded_stage *decoded, int core, int64_t delay,
                       tw_tog_graph *graph, tw_error *err) {
    tracer t = {
        .arena = arena,
        .scratch = tw_arena_create(arena),
        .decoded = decoded,
        .graph = graph,
        .partition = tw_core_partition(decoded->chip, core),
        .units = {
            [TW_UNIT_MATRIX].width = (int)decoded->chip->matrix.count, [TW_UNIT_VECTOR].width = 1}};
    t.gates = TW_NEW(t.scratch, gate, decoded->semaphores);
    start(&t, core, delay);
    for (bool has_moved = true; has_moved;) {
        has_moved = false;
        for (int number = 0; number < TW_STREAM_COUNT; number++)
            has_moved |= run_stream(&t, &t.streams[number]);
    }
    if (graph->nodes.count > TW_TOG_MOST_TRACED)
        return tw_fail(err, TW_UNSUPPORTED,
                       "as a TOG, one core's share has more than the limit of %d nodes",
                       TW_TOG_MOST_TRACED);
    for (int number = 0; number < TW_STREAM_COUNT; number++)
        with_results(&t, &t.streams[number]);
    tw_arena_destroy(t.scratch);
    return TW_OK;
}
