#include "explore/explain/outline.h"

#include "report/units.h"

#include <math.h>
#include <string.h>

enum { MOST_LINES = 32, MOST_OPERANDS = 12 };

typedef struct {
    tw_text *text;
    const tw_program *program;
    tw_range ranges[TW_VAR_COUNT];
    int lines;
    tw_table fetched;
    int64_t fetched_bytes;
    const char *latest; /* which the next line does not repeat */
} outliner;

static int64_t most_of(const outliner *o, tw_expr expr) {
    return tw_max(tw_expr_range(expr, o->ranges).high, 0);
}

static const char *name_of(const tw_program *program, int index) {
    const tw_buffer *buffer = &program->buffers.items[index];
    const tw_graph *graph = program->graph;
    const char *name =
        graph && buffer->node != TW_NONE ? tw_node_at(graph, buffer->node)->name : NULL;
    return name ? name : buffer->name;
}

static bool is_fetch(const tw_program *program, const tw_copy_op *copy) {
    const tw_buffer *to = &program->buffers.items[copy->to.buffer];
    return program->buffers.items[copy->from.buffer].role == TW_BUFFER_CONSTANT &&
           to->role == TW_BUFFER_TEMPORARY && to->node == TW_NONE;
}

static int64_t elements_of(const outliner *o, const tw_region *region) {
    int64_t elements = 1;
    for (int axis = 0; axis < region->rank; axis++)
        if (region->spans[axis].stride)
            elements = tw_mul_sat(elements, most_of(o, region->spans[axis].extent));
    return elements;
}

static const char *describe_copy(const outliner *o, const tw_copy_op *copy) {
    tw_arena *arena = o->text->arena;
    const tw_buffer *to = &o->program->buffers.items[copy->to.buffer];
    const tw_buffer *from = &o->program->buffers.items[copy->from.buffer];
    const char *bytes =
        tw_bytes_text(arena, tw_dtype_bytes(from->dtype, elements_of(o, &copy->from)));
    if (to->across.size)
        return tw_format(arena, "send %s to the next of %" PRId64 " chips", bytes, to->across.size);
    if (from->role == TW_BUFFER_RING && to->role == TW_BUFFER_RING)
        return tw_format(arena, "pass %s on%s", bytes, copy->receivers ? " to other cores" : "");
    bool loads =
        from->role != TW_BUFFER_RING && (to->role == TW_BUFFER_RING || from->memory < to->memory);
    return tw_format(arena, "%s %s of %s%s", loads ? "load" : "store", bytes,
                     name_of(o->program, loads ? copy->from.buffer : copy->to.buffer),
                     copy->receivers ? ", by multicast" : "");
}

static const char *describe_matmul(const outliner *o, const tw_matmul_op *op) {
    enum { M, K, N, BATCH };
    int64_t sizes[] = {1, 1, 1, 1};
    for (int axis = 0; axis < op->a.rank; axis++) {
        int side = axis >= op->a.rank - op->summed ? K
                   : !op->b.spans[axis].stride     ? M
                   : !op->a.spans[axis].stride     ? N
                                                   : BATCH;
        sizes[side] = tw_mul_sat(sizes[side], most_of(o, op->a.spans[axis].extent));
    }
    tw_arena *arena = o->text->arena;
    return tw_format(arena, "multiply m %" PRId64 ", k %" PRId64 ", n %" PRId64 "%s in %s",
                     sizes[M], sizes[K], sizes[N],
                     sizes[BATCH] > 1 ? tw_format(arena, ", %" PRId64 " times,", sizes[BATCH]) : "",
                     tw_dtypes[op->precision].name);
}

static const char *describe_formula(const outliner *o, const tw_vector_op *op) {
    tw_text words = {.arena = o->text->arena};
    enum { MOST_NAMED = 6 };
    int named = 0;
    for (const tw_step *step = op->formula.steps; step < op->formula.steps + op->formula.count;
         step++) {
        bool reduces = step->kind == TW_STEP_REDUCE || step->kind == TW_STEP_SCAN;
        if ((reduces || step->kind == TW_STEP_MAP) && named++ < MOST_NAMED)
            tw_print(&words, "%s%s%s", named > 1 ? ", " : "", reduces ? "row " : "",
                     reduces ? tw_reductions[step->reduction].name : tw_fns[step->fn].name);
    }
    int64_t elements = 1;
    for (int axis = 0; axis < op->outputs->rank; axis++)
        elements = tw_mul_sat(elements, most_of(o, op->outputs->spans[axis].extent));
    return tw_format(words.arena, "vector: %s%s on %s elements", named ? words.bytes : "copy",
                     named > MOST_NAMED ? ", ..." : "", tw_count_text(words.arena, elements));
}

static void put_line(outliner *o, int depth, const char *line) {
    if (o->latest && strcmp(o->latest, line) == 0)
        return;
    o->latest = line;
    if (o->lines++ <= MOST_LINES)
        tw_print(o->text, "%*s%s\n", 4 + 2 * depth, "", o->lines > MOST_LINES ? "..." : line);
}

static void note_fetch(outliner *o, const tw_copy_op *copy) {
    const tw_buffer *from = &o->program->buffers.items[copy->from.buffer];
    if (tw_table_get(&o->fetched, &copy->from.buffer, sizeof(int)) >= 0)
        return;
    tw_table_put(o->text->arena, &o->fetched, &copy->from.buffer, sizeof(int), 0);
    o->fetched_bytes += tw_buffer_bytes(from);
}

static void outline_body(outliner *o, const tw_statements *body, int loops, int depth) {
    for (const tw_statement *s = body->items; s && s < body->items + body->count; s++) {
        int64_t amount = tw_is_block(s) ? most_of(o, s->block.amount) : 0;
        bool repeats = s->kind == TW_DO_FOR && amount > 1;
        if (repeats)
            put_line(o, depth,
                     tw_format(o->text->arena, "for %s in %" PRId64, s->block.name, amount));
        if (s->kind == TW_DO_FOR)
            o->ranges[TW_VAR_LOOP + loops] = (tw_range){0, tw_max(amount - 1, 0)};
        if (amount)
            outline_body(o, &s->block.body, loops + (s->kind == TW_DO_FOR), depth + repeats);
        else if (s->kind == TW_DO_COPY && is_fetch(o->program, s->copy))
            note_fetch(o, s->copy);
        else if (s->kind == TW_DO_COPY)
            put_line(o, depth, describe_copy(o, s->copy));
        else if (s->kind == TW_DO_MATMUL)
            put_line(o, depth, describe_matmul(o, s->matmul));
        else if (s->kind == TW_DO_VECTOR)
            put_line(o, depth, describe_formula(o, s->vector));
    }
}

void tw_print_outline(tw_text *text, const tw_program *program, const tw_stage *stage) {
    outliner o = {text, .program = program};
    tw_start_ranges(program, stage, TW_ALL_CORES, o.ranges);
    outline_body(&o, &stage->body, 0, 0);
    if (o.fetched_bytes)
        tw_print(text, "    meanwhile, fetch %s of later weights\n",
                 tw_bytes_text(text->arena, o.fetched_bytes));
}

/* A buffer, and as which operand of the array its elements arrive or leave. */
typedef struct {
    int buffer;
    tw_array_operand operand;
    bool is_written;
} operand_use;

typedef struct {
    tw_arena *arena;
    const tw_program *program;
    TW_LIST(operand_use) uses;
    TW_LIST(const tw_copy_op *) copies;
    tw_table numbers;
} survey;

static operand_use *use_of(survey *s, int buffer) {
    int64_t known = tw_table_get(&s->numbers, &buffer, sizeof buffer);
    if (known >= 0)
        return &s->uses.items[known];
    tw_table_put(s->arena, &s->numbers, &buffer, sizeof buffer, s->uses.count);
    TW_PUSH(s->arena, s->uses, (operand_use){buffer, TW_OPERAND_OTHER, false});
    return &TW_LAST(s->uses);
}

static void note_statement(void *context, const tw_statement *statement) {
    survey *s = context;
    if (statement->kind == TW_DO_COPY && is_fetch(s->program, statement->copy))
        return;
    tw_use uses[TW_MAX_USES];
    for (int i = 0, count = tw_uses(statement, uses); i < count; i++)
        use_of(s, uses[i].region->buffer)->is_written |= uses[i].writes;
    if (statement->kind == TW_DO_COPY)
        TW_PUSH(s->arena, s->copies, statement->copy);
    if (statement->kind == TW_DO_MATMUL) {
        use_of(s, statement->matmul->a.buffer)->operand = TW_OPERAND_A;
        use_of(s, statement->matmul->b.buffer)->operand = TW_OPERAND_B;
    }
}

/* The tally has the bytes of all that feeds one side of the array together. */
static const char *reads_text(const survey *s, const operand_use *use, const tw_tally *tally) {
    const tw_program *program = s->program;
    const tw_buffer *buffer = &program->buffers.items[use->buffer];
    if (use->operand == TW_OPERAND_OTHER || use->is_written)
        return use->is_written ? "written" : "read";
    if (tw_is_in_core(buffer->memory))
        return "read on chip";
    double bytes = 0;
    for (const operand_use *other = s->uses.items; other < s->uses.items + s->uses.count; other++) {
        const tw_buffer *like = &program->buffers.items[other->buffer];
        if (other->operand == use->operand && like->memory == buffer->memory &&
            like->role != TW_BUFFER_RING)
            bytes += (double)tw_dtype_bytes(like->dtype, like->elements);
    }
    double times = (double)tally->traffic[buffer->memory][use->operand][0] /
                   (bytes * (double)tw_chips_of(program));
    if (fabs(times - 1) < 0.005)
        return "read once";
    return times > 0 ? tw_format(s->arena, "read %.3g times", times) : "read";
}

/* The tile language's `int8s` is what users ask for as `int8`. */
static const char *format_text(tw_arena *arena, tw_dtype format) {
    const tw_dtype_info *info = &tw_dtypes[format];
    if (!info->scale || info->block)
        return info->name;
    return tw_format(arena, "scaled %.*s", (int)strlen(info->name) - 1, info->name);
}

void tw_print_operands(tw_text *text, const tw_program *program, const tw_ints *stages,
                       const tw_tally *tally) {
    survey s = {tw_arena_create(text->arena), .program = program};
    for (int i = 0; i < stages->count; i++)
        tw_visit(&program->stages.items[stages->items[i]].body, note_statement, &s);
    for (int i = s.copies.count - 1; i >= 0; i--) { /* from the array back to where it came from */
        tw_array_operand operand = use_of(&s, s.copies.items[i]->to.buffer)->operand;
        if (operand != TW_OPERAND_OTHER)
            use_of(&s, s.copies.items[i]->from.buffer)->operand = operand;
    }
    int listed = 0;
    for (const operand_use *use = s.uses.items; use && use < s.uses.items + s.uses.count; use++) {
        const tw_buffer *buffer = &program->buffers.items[use->buffer];
        if (buffer->role == TW_BUFFER_RING || listed++ >= MOST_OPERANDS)
            continue;
        bool is_fetched = program->graph && buffer->role == TW_BUFFER_TEMPORARY &&
                          buffer->node == TW_NONE && !use->is_written;
        tw_print(text, "    %s%s: %s of %s in %s, %s\n",
                 is_fetched ? "fetched earlier" : name_of(program, use->buffer),
                 use->operand == TW_OPERAND_OTHER ? ""
                 : use->operand == TW_OPERAND_A   ? " (a)"
                                                  : " (b)",
                 tw_bytes_text(s.arena, tw_dtype_bytes(buffer->dtype, buffer->elements)),
                 format_text(s.arena, buffer->dtype), tw_memory_names[buffer->memory],
                 reads_text(&s, use, tally));
    }
    if (listed > MOST_OPERANDS)
        tw_print(text, "    and %d more\n", listed - MOST_OPERANDS);
    tw_arena_destroy(s.arena);
}
