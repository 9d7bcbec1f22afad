#include "tile/program.h"

#include "base/integer.h"

const char *const tw_memory_names[] = {"dram", "shared", "scratchpad"};
const char *const tw_stream_names[] = {"load", "matrix", "vector", "store"};
const char *const tw_role_names[] = {"temporary", "input", "constant", "output", "state", "ring"};
const char *const tw_statement_names[] = {"for", "if",      "copy",    "fence",  "matmul",
                                          "map", "acquire", "release", "signal", "wait"};

int64_t tw_buffer_bytes(const tw_buffer *buffer) {
    return tw_mul_sat(tw_dtype_bytes(buffer->dtype, buffer->elements), buffer->slots);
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

void tw_visit(const tw_statements *body, void (*visit)(void *context, const tw_statement *),
              void *context) {
    for (int i = 0; i < body->count; i++) {
        const tw_statement *statement = &body->items[i];
        visit(context, statement);
        if (statement->kind == TW_DO_FOR || statement->kind == TW_DO_IF)
            tw_visit(&statement->block.body, visit, context);
    }
}
