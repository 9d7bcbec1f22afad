#include "sim/stage/operands.h"

tw_array_operand tw_operand_in(const tw_decoded_stage *decoded, int buffer) {
    int64_t known = tw_table_get(&decoded->operands, &buffer, sizeof buffer);
    return known < 0 ? TW_OPERAND_OTHER : (tw_array_operand)known;
}

tw_array_operand tw_copied_operand(const tw_decoded_stage *decoded, const tw_copy_op *copy) {
    tw_array_operand filled = tw_operand_in(decoded, copy->to.buffer);
    const tw_buffer *from = &decoded->program->buffers.items[copy->from.buffer];
    const tw_buffer *to = &decoded->program->buffers.items[copy->to.buffer];
    if (filled == TW_OPERAND_OTHER && from->role == TW_BUFFER_CONSTANT &&
        to->role == TW_BUFFER_TEMPORARY && to->memory != TW_DRAM)
        return TW_OPERAND_B; /* a later stage's weights */

    return filled < TW_OPERAND_C || tw_operand_in(decoded, copy->from.buffer) == TW_OPERAND_OTHER
               ? filled
               : tw_operand_in(decoded, copy->from.buffer);
}

/* The first use decides. */
static void note(tw_decoded_stage *decoded, int buffer, tw_array_operand operand) {
    if (operand != TW_OPERAND_OTHER && tw_operand_in(decoded, buffer) == TW_OPERAND_OTHER &&
        decoded->program->buffers.items[buffer].memory != TW_DRAM)
        tw_table_put(decoded->arena, &decoded->operands, &buffer, sizeof buffer, operand);
}

static void note_product(void *decoded, const tw_statement *statement) {
    if (statement->kind != TW_DO_MATMUL)
        return;
    note(decoded, statement->matmul->a.buffer, TW_OPERAND_A);
    note(decoded, statement->matmul->b.buffer, TW_OPERAND_B);
    note(decoded, statement->matmul->c.buffer, TW_OPERAND_C);
}

/* What an epilogue makes of the sums is still c, and a factor on its way is already that factor. */
static void note_neighbours(void *decoded, const tw_statement *statement) {
    if (statement->kind == TW_DO_COPY)
        note(decoded, statement->copy->from.buffer,
             tw_operand_in(decoded, statement->copy->to.buffer));
    const tw_vector_op *map = statement->kind == TW_DO_VECTOR ? statement->vector : NULL;
    if (map && map->formula.inputs && tw_operand_in(decoded, map->inputs->buffer) == TW_OPERAND_C)
        for (int i = 0; i < map->formula.outputs; i++)
            note(decoded, map->outputs[i].buffer, TW_OPERAND_C);
}

void tw_trace_operands(tw_decoded_stage *decoded) {
    tw_visit(&decoded->stage->body, note_product, decoded);
    if (decoded->operands.count)
        tw_visit(&decoded->stage->body, note_neighbours, decoded);
}
