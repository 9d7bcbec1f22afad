#include "sim/stage/sparsity.h"

#include <math.h>

/* The layer's own, unless the chip cannot skip that much. A mapper's trial has no layers. */
static tw_ratio stage_sparsity(const tw_script *script) {
    tw_ratio most = script->chip->matrix.sparsity, own = {0};
    if (script->program->layers.count)
        own = script->program->layers.items[script->stage->layer].sparsity;
    return own.kept * most.of > most.kept * own.of ? own : most;
}

/* The role of the buffer that a ring is filled from, or else the buffer's own. */
static tw_buffer_role origin_of(const tw_script *script, int id) {
    const tw_buffer *buffers = script->program->buffers.items;
    if (buffers[id].role != TW_BUFFER_RING)
        return buffers[id].role;
    const tw_flat_body *route = &script->routes[buffers[id].producer];
    for (int i = 0; i < route->count; i++) {
        const tw_statement *statement = route->items[i].statement;
        if (statement->kind == TW_DO_COPY && statement->copy->to.buffer == id)
            return buffers[statement->copy->from.buffer].role;
    }
    return TW_BUFFER_RING;
}

/* What the model computes, such as attention's keys, was never pruned. */
static const tw_region *weights_of(const tw_script *script, const tw_matmul_op *op) {
    tw_buffer_role b = origin_of(script, op->b.buffer);
    if (b != TW_BUFFER_CONSTANT && origin_of(script, op->a.buffer) == TW_BUFFER_CONSTANT)
        return &op->a;
    return b == TW_BUFFER_CONSTANT || b == TW_BUFFER_INPUT ? &op->b : NULL;
}

static void mark_fetches(tw_script *script, int buffer, tw_ratio sparsity) {
    for (tw_stream stream = 0; stream < TW_STREAM_COUNT; stream++)
        for (int i = 0; i < script->routes[stream].count; i++) {
            const tw_statement *statement = script->routes[stream].items[i].statement;
            if (statement->kind == TW_DO_COPY && statement->copy->to.buffer == buffer)
                script->cues[stream][i].sparsity = sparsity;
        }
}

void tw_mark_sparse_weights(tw_script *script) {
    tw_ratio sparsity = stage_sparsity(script);
    const tw_flat_body *route = &script->routes[TW_STREAM_MATRIX];
    for (int i = 0; i < route->count && sparsity.kept < sparsity.of; i++) {
        const tw_statement *statement = route->items[i].statement;
        const tw_region *weights =
            statement->kind == TW_DO_MATMUL ? weights_of(script, statement->matmul) : NULL;
        if (weights) {
            script->cues[TW_STREAM_MATRIX][i].sparsity = sparsity;
            mark_fetches(script, weights->buffer, sparsity);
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
