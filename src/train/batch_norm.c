#include "train/batch_norm.h"

#include "base/text.h"
#include "graph/rewrite.h"

#define BINARY(fn, x, y) tw_binary(b, TW_FN_##fn, x, y)

typedef struct {
    const tw_batch_norms *layers;
    tw_ids statistics; /* the next mean and variance of each layer so far */
} progress;

/* A vector as f32, shaped to broadcast along one axis of `like`. */
static tw_id along(tw_builder *b, tw_id vector, int axis, tw_id like) {
    tw_type type = tw_type_of(b, like);
    for (int i = 0; i < type.rank; i++)
        type.dims[i] = i == axis ? type.dims[i] : 1;
    return tw_reshape(b, tw_cast(b, vector, TW_F32), type.rank, type.dims);
}

static tw_id channel_means(tw_builder *b, tw_id x, tw_id shares) {
    tw_id of_rows = tw_mean(b, x, (1U << tw_type_of(b, x).rank) - 4);
    return tw_reduce(b, TW_REDUCE_SUM, BINARY(MUL, of_rows, along(b, shares, 0, x)), 1);
}

/* The running variance is the unbiased one, as in PyTorch. */
static tw_id unbiased(tw_builder *b, tw_id variance, tw_id x, tw_id shares) {
    tw_type type = tw_type_of(b, x);
    double places = (double)tw_elements(&type) / (double)(type.dims[0] * type.dims[1]);
    tw_id each = tw_binary_number(b, TW_FN_DIV, tw_reduce(b, TW_REDUCE_MAX, shares, 1), places);
    tw_id rest = BINARY(SUB, tw_number(b, TW_F32, 1), each);
    return BINARY(DIV, variance, tw_binary_number(b, TW_FN_MAX, rest, 0.5));
}

static tw_id running_average(tw_builder *b, tw_id stored, tw_id current, double momentum) {
    tw_type type = tw_type_of(b, stored);
    current = tw_reshape(b, current, type.rank, type.dims);
    return BINARY(ADD, tw_binary_number(b, TW_FN_MUL, stored, momentum),
                  tw_binary_number(b, TW_FN_MUL, current, 1 - momentum));
}

static tw_id normalise_by_batch(tw_rewriter *r, const tw_node *node) {
    progress *p = r->notes;
    int done = p->statistics.count / 2;
    if (done == p->layers->count || p->layers->items[done].output != r->current)
        return TW_NONE;
    const tw_batch_norm *layer = &p->layers->items[done];
    tw_builder *b = &r->b;
    const tw_id *ids = r->new_ids;
    tw_id x = tw_cast(b, ids[layer->input], TW_F32), shares = TW_LAST(b->graph->inputs).node;
    tw_id mean = channel_means(b, x, shares), centred = BINARY(SUB, x, mean);
    tw_id variance = channel_means(b, BINARY(MUL, centred, centred), shares);
    TW_PUSH(r->scratch, p->statistics, running_average(b, ids[layer->mean], mean, layer->momentum));
    TW_PUSH(r->scratch, p->statistics,
            running_average(b, ids[layer->variance], unbiased(b, variance, x, shares),
                            layer->momentum));
    tw_id deviation =
        tw_unary(b, TW_FN_SQRT, tw_binary_number(b, TW_FN_ADD, variance, layer->epsilon));
    tw_id y = BINARY(MUL, centred, BINARY(DIV, along(b, ids[layer->scale], 1, x), deviation));
    return tw_cast(b, BINARY(ADD, y, along(b, ids[layer->bias], 1, x)), node->type.dtype);
}

tw_status tw_use_batch_statistics(tw_arena *arena, const tw_graph *graph,
                                  const tw_batch_norms *layers, tw_graph **result, tw_error *err) {
    tw_rewriter r = tw_rewriter_create(arena, arena, graph, err);
    progress p = {.layers = layers};
    r.notes = &p;
    for (int i = 0; i < graph->inputs.count; i++)
        tw_rewrite_input(&r, &graph->inputs.items[i]);
    TW_TRY(tw_rewrite(&r, &graph->outputs, normalise_by_batch));
    for (int i = 0; i < p.statistics.count; i++) {
        const tw_batch_norm *layer = &layers->items[i / 2];
        const char *name = tw_node_at(graph, i % 2 ? layer->variance : layer->mean)->name;
        tw_output(&r.b, tw_format(arena, "%s.next", name), p.statistics.items[i]);
    }
    *result = r.b.graph;
    return r.b.status;
}
