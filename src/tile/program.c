#include "tile/program.h"

#include "base/integer.h"

#include <string.h>

const char *const tw_stream_names[] = {"load", "matrix", "vector", "store"};
const char *const tw_role_names[] = {"temporary", "input", "constant", "output", "state", "ring"};
const char *const tw_statement_names[] = {"for", "if",      "copy",    "fence",  "matmul",
                                          "map", "acquire", "release", "signal", "wait"};

int64_t tw_buffer_bytes(const tw_buffer *buffer) {
    const tw_buffer_layout *layout = &buffer->layout;
    int64_t elements = buffer->elements;
    if (layout->shard_rows)
        elements = tw_mul_sat(layout->shard_rows, layout->shard_columns);
    else if (layout->columns)
        elements = tw_mul_sat(tw_round_up(tw_ceil_div(elements, layout->columns), TW_TILE),
                              tw_round_up(layout->columns, TW_TILE));
    return tw_mul_sat(tw_dtype_bytes(buffer->dtype, elements), buffer->slots);
}

int64_t tw_shards_across(const tw_buffer *buffer) {
    return tw_ceil_div(buffer->layout.columns, buffer->layout.shard_columns);
}

int64_t tw_shard_count(const tw_buffer *buffer) {
    int64_t rows = tw_ceil_div(buffer->elements, buffer->layout.columns);
    return tw_ceil_div(rows, buffer->layout.shard_rows) * tw_shards_across(buffer);
}

int tw_declare_chips(tw_program *program, int64_t chips) {
    if (!program->chip_variable) {
        program->chip_variable = TW_VAR_PARAMETER + program->parameters.count;
        TW_PUSH(program->arena, program->parameters, (tw_parameter){"chip", {0, chips - 1}, 0});
    }
    return program->chip_variable;
}

int64_t tw_chips_of(const tw_program *program) {
    if (!program->chip_variable)
        return 1;
    return program->parameters.items[program->chip_variable - TW_VAR_PARAMETER].range.high + 1;
}

tw_status tw_check_parameters(const tw_program *program, tw_error *err) {
    for (int i = 0; i < program->parameters.count; i++) {
        const tw_parameter *each = &program->parameters.items[i];
        if (each->value < each->range.low || each->value > each->range.high)
            return tw_fail(err, TW_BAD_INPUT,
                           "parameter '%s' is %" PRId64 ", outside %" PRId64 " .. %" PRId64,
                           each->name, each->value, each->range.low, each->range.high);
    }
    return TW_OK;
}

tw_status tw_add_place(const tw_program *program, const tw_stage *stage, int line, tw_error *err) {
    if (stage)
        tw_context(err, "layer '%s'", program->layers.items[stage->layer].name);
    if (program->path && line)
        tw_context(err, "%s:%d", program->path, line);
    else if (program->path)
        tw_context(err, "%s", program->path);
    return err->status;
}

void tw_start_values(const tw_program *program, const tw_stage *stage, int core,
                     int64_t values[TW_VAR_COUNT]) {
    memset(values, 0, TW_VAR_COUNT * sizeof *values);
    values[TW_VAR_CORE] = core;
    values[TW_VAR_X] = core % stage->grid_x;
    values[TW_VAR_Y] = core / stage->grid_x;
    for (int i = 0; i < program->parameters.count; i++)
        values[TW_VAR_PARAMETER + i] = program->parameters.items[i].value;
}

void tw_start_ranges(const tw_program *program, const tw_stage *stage, int core,
                     tw_range ranges[TW_VAR_COUNT]) {
    int64_t first[TW_VAR_COUNT], last[TW_VAR_COUNT];
    tw_start_values(program, stage, core == TW_ALL_CORES ? 0 : core, first);
    tw_start_values(program, stage, core == TW_ALL_CORES ? tw_stage_cores(stage) - 1 : core, last);
    for (int i = 0; i < TW_VAR_COUNT; i++)
        ranges[i] = (tw_range){first[i], last[i]};
}

const tw_core_range *tw_receivers_of(const tw_statement *statement) {
    if (statement->kind == TW_DO_COPY)
        return statement->copy->receivers;
    return statement->kind == TW_DO_SIGNAL ? statement->sync.receivers : NULL;
}

tw_core_box tw_receivers_at(const tw_core_range *receivers, const int64_t *values) {
    if (!receivers)
        return (tw_core_box){values[TW_VAR_X], values[TW_VAR_Y], values[TW_VAR_X],
                             values[TW_VAR_Y]};
    tw_core_box box = {tw_expr_value(receivers->x0, values), tw_expr_value(receivers->y0, values),
                       tw_expr_value(receivers->x1, values), tw_expr_value(receivers->y1, values)};
    return box.x0 > box.x1 || box.y0 > box.y1 ? (tw_core_box){0, 0, -1, -1} : box;
}

int tw_uses(const tw_statement *statement, tw_use uses[TW_MAX_USES]) {
    int count = 0;
    if (statement->kind == TW_DO_COPY) {
        if (statement->copy->indices)
            uses[count++] = (tw_use){statement->copy->indices, false};
        uses[count++] = (tw_use){&statement->copy->from, false};
        uses[count++] = (tw_use){&statement->copy->to, true};
    } else if (statement->kind == TW_DO_MATMUL) {
        uses[count++] = (tw_use){&statement->matmul->a, false};
        uses[count++] = (tw_use){&statement->matmul->b, false};
        uses[count++] = (tw_use){&statement->matmul->c, true};
    } else if (statement->kind == TW_DO_VECTOR) {
        const tw_vector_op *op = statement->vector;
        for (int i = 0; i < op->formula.inputs; i++)
            uses[count++] = (tw_use){&op->inputs[i], false};
        for (int i = 0; i < op->formula.outputs; i++)
            uses[count++] = (tw_use){&op->outputs[i], true};
    }
    return count;
}

void tw_visit_expressions(const tw_statement *statement, void (*visit)(void *context, tw_expr),
                          void *context) {
    tw_use uses[TW_MAX_USES];
    for (int i = 0, count = tw_uses(statement, uses); i < count; i++) {
        visit(context, uses[i].region->offset);
        for (int axis = 0; axis < uses[i].region->rank; axis++)
            visit(context, uses[i].region->spans[axis].extent);
    }
    if (tw_is_block(statement))
        visit(context, statement->block.amount);
    if (statement->kind == TW_DO_MATMUL)
        visit(context, statement->matmul->accumulate);
    if (statement->kind == TW_DO_SIGNAL || statement->kind == TW_DO_WAIT)
        visit(context, statement->sync.amount);
    const tw_copy_op *copy = statement->kind == TW_DO_COPY ? statement->copy : NULL;
    for (int axis = 0; copy && copy->before && axis < copy->to.rank; axis++)
        visit(context, copy->before[axis]);
    const tw_core_range *cores = tw_receivers_of(statement);
    if (cores) {
        visit(context, cores->x0);
        visit(context, cores->y0);
        visit(context, cores->x1);
        visit(context, cores->y1);
    }
}

static void add_operators(void *sum, tw_expr expr) {
    *(int64_t *)sum += tw_expr_operators(expr);
}

int64_t tw_statement_operators(const tw_statement *statement) {
    int64_t sum = 0;
    tw_visit_expressions(statement, add_operators, &sum);
    return sum;
}

void tw_visit(const tw_statements *body, void (*visit)(void *context, const tw_statement *),
              void *context) {
    for (int i = 0; i < body->count; i++) {
        const tw_statement *statement = &body->items[i];
        visit(context, statement);
        if (tw_is_block(statement))
            tw_visit(&statement->block.body, visit, context);
    }
}
