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

int tw_accesses(const tw_statement *statement, tw_access accesses[TW_MAX_ACCESSES]) {
    int count = 0;
    if (statement->kind == TW_DO_COPY) {
        if (statement->copy->indices)
            accesses[count++] = (tw_access){statement->copy->indices, false};
        accesses[count++] = (tw_access){&statement->copy->from, false};
        accesses[count++] = (tw_access){&statement->copy->to, true};
    } else if (statement->kind == TW_DO_MATMUL) {
        accesses[count++] = (tw_access){&statement->matmul->a, false};
        accesses[count++] = (tw_access){&statement->matmul->b, false};
        accesses[count++] = (tw_access){&statement->matmul->c, true};
    } else if (statement->kind == TW_DO_VECTOR) {
        const tw_vector_op *op = statement->vector;
        for (int i = 0; i < op->formula.inputs; i++)
            accesses[count++] = (tw_access){&op->inputs[i], false};
        for (int i = 0; i < op->formula.outputs; i++)
            accesses[count++] = (tw_access){&op->outputs[i], true};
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
