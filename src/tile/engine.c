#include "tile/engine.h"

#include "base/integer.h"

const tw_core_engine_info tw_core_engines[] = {
    [TW_ENGINE_DM0] = {"dm0", 1U << TW_STREAM_STORE},
    [TW_ENGINE_DM1] = {"dm1", 1U << TW_STREAM_LOAD},
    [TW_ENGINE_COMPUTE] = {"compute", 1U << TW_STREAM_MATRIX | 1U << TW_STREAM_VECTOR}};

int tw_argument_index(const tw_engine_program *engine, tw_expr expr) {
    for (int i = 0; expr->variables && !tw_reads_loop(expr) && i < engine->arguments.count; i++)
        if (tw_same_expr(engine->arguments.items[i], expr))
            return i;
    return -1;
}

int tw_argument_words(const tw_engine_program *engine, const tw_mesh *mesh) {
    return 2 + engine->arguments.count + engine->tensors.count +
           2 * (int)tw_max(mesh->grid_x, mesh->grid_y);
}

typedef struct {
    tw_arena *arena;
    const tw_program *program;
    unsigned streams;
    bool settles;
    tw_range ranges[TW_VAR_COUNT];
    tw_engine_program result;
} extraction;

static void keep_body(extraction *e, const tw_statements *body, int depth, tw_statements *kept) {
    for (int i = 0; i < body->count; i++) {
        tw_statement statement = body->items[i];
        if (!tw_is_block(&statement)) {
            if (e->streams >> statement.stream & 1)
                TW_PUSH(e->arena, *kept, statement);
            continue;
        }
        tw_range amount =
            e->settles ? tw_expr_range(statement.block.amount, e->ranges) : (tw_range){0, 1};
        bool loops = statement.kind == TW_DO_FOR, always = !loops && amount.low > 0;
        if (amount.high <= 0)
            continue;
        if (loops)
            e->ranges[TW_VAR_LOOP + depth] = (tw_range){0, amount.high - 1};
        statement.block.body = (tw_statements){0};
        keep_body(e, &body->items[i].block.body, depth + loops,
                  always ? kept : &statement.block.body);
        if (statement.block.body.count)
            TW_PUSH(e->arena, *kept, statement);
    }
}

static void note_arguments(void *context, tw_expr expr) {
    extraction *e = context;
    if (!expr->variables || e->result.arguments.count > TW_MAX_ARGUMENT_WORDS)
        return;
    if (!tw_reads_loop(expr)) {
        if (tw_argument_index(&e->result, expr) < 0)
            TW_PUSH(e->arena, e->result.arguments, expr);
    } else if (expr->kind != TW_EXPR_VARIABLE) {
        note_arguments(e, expr->left);
        note_arguments(e, expr->right);
    }
}

static void note_needs(void *context, const tw_statement *statement) {
    extraction *e = context;
    tw_visit_expressions(statement, note_arguments, e);
    tw_ints *tensors = &e->result.tensors;
    tw_use uses[TW_MAX_USES];
    for (int i = 0, count = tw_uses(statement, uses); i < count; i++) {
        int buffer = uses[i].region->buffer, at = 0;
        while (at < tensors->count && tensors->items[at] != buffer)
            at++;
        if (at == tensors->count && at <= TW_MAX_ARGUMENT_WORDS &&
            !tw_is_in_core(e->program->buffers.items[buffer].memory))
            TW_PUSH(e->arena, *tensors, buffer);
    }
}

tw_engine_program tw_engine_program_of(tw_arena *arena, const tw_program *program,
                                       const tw_stage *stage, tw_core_engine engine, int core) {
    extraction e = {arena, program, tw_core_engines[engine].streams,
                    .settles = core != TW_ALL_CORES};
    tw_start_ranges(program, stage, core, e.ranges);
    keep_body(&e, &stage->body, 0, &e.result.body);
    tw_visit(&e.result.body, note_needs, &e);
    return e.result;
}
