#include "host/check/rounding.h"

#include "host/check/difference.h"

#include <math.h>

typedef struct {
    tw_arena *arena;
    const tw_launch *launch;
    bool is_exact;
    bool *is_computed; /* by buffer: it holds results that are no node of the graph */
    const tw_stage_rounding **made_by; /* by such a buffer, if its stages also stored a node */
    tw_stage_rounding found;
    bool has_product;
    tw_ids reads, written;
    tw_ints filled; /* the buffers that it writes and that hold no node */
} survey;

static tw_dtype coarser(tw_dtype a, tw_dtype b) {
    return tw_rounding_step(b) > tw_rounding_step(a) ? b : a;
}

/* An array takes codes of its own width as they are, and other packed elements as bf16. */
static void note_precision(survey *s, const tw_matmul_op *op) {
    const tw_buffer *buffers = s->launch->program->buffers.items;
    const tw_dtype_info *array = &tw_dtypes[op->precision];
    if (!array->is_float || s->is_exact)
        return;
    bool takes_codes = array->bits <= 8 &&
                       tw_dtypes[buffers[op->a.buffer].dtype].bits <= array->bits &&
                       tw_dtypes[buffers[op->b.buffer].dtype].bits <= array->bits;
    tw_dtype precision = takes_codes ? TW_F32 : array->scale ? TW_BF16 : op->precision;
    s->found.is_mixed |= s->has_product && precision != s->found.precision;
    s->found.precision = coarser(s->found.precision, precision);
    s->has_product = true;
    s->found.sum_step =
        fmax(s->found.sum_step, tw_rounding_step(s->launch->chip->matrix.accumulate));
}

/* `source` is the buffer that a copy reads. */
static void note_use(survey *s, tw_statement_kind kind, const tw_use *use, int source) {
    int index = use->region->buffer;
    const tw_buffer *buffer = &s->launch->program->buffers.items[index];
    tw_stage_rounding *found = &s->found;
    tw_id node = tw_node_held_by(s->launch, buffer);
    if (node != TW_NONE)
        TW_PUSH(s->arena, *(use->writes ? &s->written : &s->reads), node);
    else if (use->writes)
        s->is_computed[index] |= kind != TW_DO_COPY || s->is_computed[source];
    if (s->is_exact)
        return;
    if (node == TW_NONE && use->writes)
        TW_PUSH(s->arena, s->filled, index);
    else if (s->is_computed[index] && s->made_by[index])
        tw_add_rounding(found, s->made_by[index]);
    if (!use->writes && s->is_computed[index] && buffer->role != TW_BUFFER_RING)
        found->hidden_step = fmax(found->hidden_step, tw_rounding_step(buffer->dtype));
    if (kind == TW_DO_MATMUL && use->writes)
        found->sum_step = fmax(found->sum_step, tw_rounding_step(buffer->dtype));
    else if (kind == TW_DO_MATMUL && s->is_computed[index])
        found->link = coarser(found->link, buffer->dtype);
    else if (kind == TW_DO_VECTOR && !use->writes)
        found->passed_step = fmax(found->passed_step, tw_rounding_step(buffer->dtype));
}

static bool sums_products(const tw_formula *formula) {
    for (const tw_step *step = formula->steps; step < formula->steps + formula->count; step++) {
        const tw_step *term = &formula->steps[step->kind == TW_STEP_REDUCE ? step->args[0] : 0];
        if (step->kind == TW_STEP_REDUCE && term->kind == TW_STEP_MAP && term->fn == TW_FN_MUL &&
            term->args[0] != term->args[1])
            return true;
    }
    return false;
}

/* A packed result that lies in other blocks in its ring than at home is rounded twice, the first
 * time with other neighbours. */
static void note_repacking(survey *s, const tw_copy_op *copy) {
    const tw_buffer *buffers = s->launch->program->buffers.items;
    tw_dtype dtype = buffers[copy->from.buffer].dtype;
    int64_t block = tw_dtypes[dtype].block;
    if (s->is_exact || !block || !s->is_computed[copy->from.buffer])
        return;
    for (int i = 0; i < copy->from.rank && i < copy->to.rank; i++) {
        int64_t stride = copy->from.spans[i].stride;
        if (stride == 1 ? copy->to.spans[i].stride != 1 : stride % block)
            s->found.hidden_step = fmax(s->found.hidden_step, tw_rounding_step(dtype));
    }
}

static void survey_statement(void *context, const tw_statement *statement) {
    survey *s = context;
    if (statement->kind == TW_DO_MATMUL)
        note_precision(s, statement->matmul);
    if (statement->kind == TW_DO_COPY)
        note_repacking(s, statement->copy);
    s->found.has_vector_products |=
        statement->kind == TW_DO_VECTOR && sums_products(&statement->vector->formula);
    tw_use uses[TW_MAX_USES];
    for (int i = 0, count = tw_uses(statement, uses); i < count; i++)
        note_use(s, statement->kind, &uses[i], uses[0].region->buffer);
}

void tw_add_rounding(tw_stage_rounding *sum, const tw_stage_rounding *other) {
    sum->is_mixed |= other->is_mixed || (sum->precision != other->precision &&
                                         sum->precision != TW_F32 && other->precision != TW_F32);
    sum->precision = coarser(sum->precision, other->precision);
    sum->has_vector_products |= other->has_vector_products;
    sum->link = coarser(sum->link, other->link);
    sum->sum_step = fmax(sum->sum_step, other->sum_step);
    sum->passed_step = fmax(sum->passed_step, other->passed_step);
    sum->hidden_step = fmax(sum->hidden_step, other->hidden_step);
}

static void close_stages(survey *s, tw_rounding *rounding) {
    tw_value_rounding *values = rounding->values;
    tw_stage_rounding *found = TW_NEW(s->arena, tw_stage_rounding, 1);
    for (int i = 0; i < s->written.count; i++) {
        tw_value_rounding *value = &values[s->written.items[i]];
        if (value->made_by != found && value->made_by->stage >= 0) {
            tw_add_rounding(&s->found, value->made_by);
            value->has_pieces = true;
        }
        value->made_by = found;
    }
    *found = s->found;
    for (int i = 0; i < s->filled.count; i++)
        s->made_by[s->filled.items[i]] = found;
    for (int i = 0; i < s->reads.count; i++)
        if (values[s->reads.items[i]].made_by != found)
            for (int j = 0; j < s->written.count; j++)
                tw_table_put(s->arena, &rounding->reads,
                             (tw_id[]){s->written.items[j], s->reads.items[i]}, 2 * sizeof(tw_id),
                             1);
}

static bool only_moves(const tw_node *node) {
    return node->op == TW_OP_CONCAT || tw_is_view(node->op);
}

/* Of all the buffers that hold a value as a part of theirs. */
typedef struct {
    bool is_held, is_shared;
    int users;
    tw_dtype stored;
    tw_stage_rounding made_by;
} holders;

static void add_holders(holders *sum, const holders *other) {
    if (!sum->is_held) {
        sum->stored = other->stored;
        sum->made_by = other->made_by;
    }
    sum->is_held = true;
    sum->is_shared |= other->is_shared;
    sum->stored = coarser(sum->stored, other->stored);
    tw_add_rounding(&sum->made_by, &other->made_by);
}

/* A value that is made in its place in a concatenation has no buffer of its own. Its other users
 * read it there, so they see the rounding of that buffer and of the stages that write it. */
static void find_pieces(tw_arena *arena, const tw_graph *graph, tw_value_rounding *values) {
    tw_arena *scratch = tw_arena_create(arena);
    holders *all = TW_NEW(scratch, holders, graph->nodes.count);
    for (tw_id id = graph->nodes.count - 1; id >= 0; id--) {
        const tw_node *node = tw_node_at(graph, id);
        tw_value_rounding *value = &values[id];
        holders *own = &all[id];
        own->is_shared |= own->users > 1;
        if (value->has_buffer) {
            *own = (holders){.is_held = true, .stored = value->stored, .made_by = *value->made_by};
        } else if (own->is_held && own->is_shared && !only_moves(node) && !node->is_constant &&
                   node->op != TW_OP_INPUT) {
            value->is_piece = true;
            value->stored = own->stored;
            value->made_by = TW_CLONE(arena, &own->made_by, 1);
        }
        for (int i = 0; i < node->arg_count; i++) {
            all[node->args[i]].users++;
            if (own->is_held && only_moves(node))
                add_holders(&all[node->args[i]], own);
        }
    }
    tw_arena_destroy(scratch);
}

tw_rounding tw_survey_rounding(tw_arena *arena, const tw_launch *launch, bool exact_numerics) {
    const tw_program *program = launch->program;
    tw_value_rounding *values = TW_NEW(arena, tw_value_rounding, launch->graph->nodes.count);
    tw_rounding rounding = {.values = values};
    const survey fresh = {arena,
                          launch,
                          exact_numerics,
                          TW_NEW(arena, bool, program->buffers.count),
                          TW_NEW(arena, const tw_stage_rounding *, program->buffers.count),
                          .found = {-1, TW_F32, .link = TW_F32}};
    /* A value that names no buffer may come from any stage. */
    survey whole = fresh, s = fresh;
    for (int i = 0; i < program->stages.count; i++)
        tw_visit(&program->stages.items[i].body, survey_statement, &whole);
    const tw_stage_rounding *any = TW_CLONE(arena, &whole.found, 1);
    for (tw_id id = 0; id < launch->graph->nodes.count; id++)
        values[id] = (tw_value_rounding){tw_node_at(launch->graph, id)->type.dtype, .made_by = any};
    for (int i = 0; i < program->buffers.count; i++) {
        const tw_buffer *buffer = &program->buffers.items[i];
        tw_id node = tw_node_held_by(launch, buffer);
        if (node == TW_NONE)
            continue;
        tw_value_rounding *value = &values[node];
        value->has_buffer = true;
        bool is_by_rows =
            !buffer->lines.length && buffer->layout.columns && tw_dtypes[buffer->dtype].block;
        value->lines = is_by_rows ? (tw_block_lines){1, buffer->layout.columns} : buffer->lines;
        if (!exact_numerics && tw_rounding_step(buffer->dtype) > 0 &&
            tw_dtypes[value->stored].is_float && buffer->dtype != TW_F64)
            value->stored = buffer->dtype;
    }
    for (int i = 0; i < program->stages.count; i++) {
        tw_visit(&program->stages.items[i].body, survey_statement, &s);
        if (s.written.count == 0)
            continue;
        s.found.stage = i;
        close_stages(&s, &rounding);
        s = fresh;
    }
    find_pieces(arena, launch->graph, values);
    return rounding;
}

bool tw_is_read_for(const tw_rounding *rounding, tw_id made, tw_id read) {
    return !rounding->values[made].has_pieces &&
           tw_table_get(&rounding->reads, (tw_id[]){made, read}, 2 * sizeof(tw_id)) >= 0;
}
