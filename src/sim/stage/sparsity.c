#include "sim/stage/sparsity.h"

#include <math.h>

/* The layer's own, unless the chip cannot skip that much. A mapper's trial has no layers. */
static tw_ratio stage_sparsity(const tw_decoded_stage *decoded) {
    tw_ratio most = decoded->chip->matrix.sparsity, own = {0};
    if (decoded->program->layers.count)
        own = decoded->program->layers.items[decoded->stage->layer].sparsity;
    return own.kept * most.of > most.kept * own.of ? own : most;
}

/* The role of the buffer that a ring is filled from, or else the buffer's own. */
static tw_buffer_role origin_of(const tw_decoded_stage *decoded, int id) {
    const tw_buffer *buffers = decoded->program->buffers.items;
    if (buffers[id].role != TW_BUFFER_RING)
        return buffers[id].role;
    const tw_flat_body *body = &decoded->bodies[buffers[id].producer];
    for (int i = 0; i < body->count; i++) {
        const tw_statement *statement = body->items[i].statement;
        if (statement->kind == TW_DO_COPY && statement->copy->to.buffer == id)
            return buffers[statement->copy->from.buffer].role;
    }
    return TW_BUFFER_RING;
}

/* What the model computes, such as attention's keys, was never pruned. */
static const tw_region *weights_of(const tw_decoded_stage *decoded, const tw_matmul_op *op) {
    tw_buffer_role b = origin_of(decoded, op->b.buffer);
    if (b != TW_BUFFER_CONSTANT && origin_of(decoded, op->a.buffer) == TW_BUFFER_CONSTANT)
        return &op->a;
    return b == TW_BUFFER_CONSTANT || b == TW_BUFFER_INPUT ? &op->b : NULL;
}

static void mark_fetches(tw_decoded_stage *decoded, int buffer, tw_ratio sparsity) {
    for (tw_stream stream = 0; stream < TW_STREAM_COUNT; stream++)
        for (int i = 0; i < decoded->bodies[stream].count; i++) {
            const tw_statement *statement = decoded->bodies[stream].items[i].statement;
            if (statement->kind == TW_DO_COPY && statement->copy->to.buffer == buffer)
                decoded->infos[stream][i].sparsity = sparsity;
        }
}

void tw_mark_sparse_weights(tw_decoded_stage *decoded) {
    tw_ratio sparsity = stage_sparsity(decoded);
    const tw_flat_body *body = &decoded->bodies[TW_STREAM_MATRIX];
    for (int i = 0; i < body->count && sparsity.kept < sparsity.of; i++) {
        const tw_statement *statement = body->items[i].statement;
        const tw_region *weights =
            statement->kind == TW_DO_MATMUL ? weights_of(decoded, statement->matmul) : NULL;
        if (weights) {
            decoded->infos[TW_STREAM_MATRIX][i].sparsity = sparsity;
            mark_fetches(decoded, weights->buffer, sparsity);
        }
    }
}

int64_t tw_sparse_bytes(int64_t bytes, tw_dtype dtype, tw_ratio sparsity) {
    if (sparsity.kept == sparsity.of)
        return bytes;
    double bits = tw_dtypes[dtype].bytes_per_16 / 2.0, place = ceil(log2((double)sparsity.of));
    double share = (double)sparsity.kept * (bits + place) / ((double)sparsity.of * bits);
    return share < 1 ? (int64_t)ceil((double)bytes * share) : bytes;
}
