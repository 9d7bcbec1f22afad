#include "graph/prune.h"

#include "graph/rewrite.h"

typedef struct {
    tw_ratio ratio; /* 0:0 for a node that is no weight */
    int axis;
} pruning;

/* Of equal weights, the earlier ones are kept. */
static tw_id prune(tw_builder *b, tw_id weights, pruning how) {
    tw_type type = tw_type_of(b, weights);
    int64_t outer = 1, length = type.dims[how.axis], of = how.ratio.of;
    for (int axis = 0; axis < how.axis; axis++)
        outer *= type.dims[axis];
    int64_t inner = tw_elements(&type) / outer / length, padded = tw_round_up(length, of);
    tw_id lines = tw_reshape(b, weights, 3, (int64_t[]){outer, length, inner});
    lines = tw_pad(b, lines, (int64_t[]){0, 0, 0}, (int64_t[]){0, padded - length, 0}, NULL,
                   (tw_scalar){0});
    tw_id blocks = tw_reshape(b, lines, 3, (int64_t[]){outer * padded / of, of, inner});
    tw_id sizes = tw_unary(b, TW_FN_ABS, tw_cast(b, blocks, TW_F32));
    tw_id places = tw_sort(b, tw_sort(b, sizes, 1, true), 1, false);
    tw_id is_kept = tw_binary_number(b, TW_FN_LESS, places, (double)how.ratio.kept);
    blocks = tw_select(b, is_kept, blocks, tw_number(b, type.dtype, 0));
    lines = tw_reshape(b, blocks, 3, (int64_t[]){outer, padded, inner});
    return tw_reshape(b, tw_slice_axis(b, lines, 1, 0, length), type.rank, type.dims);
}

static tw_id rewrite(tw_rewriter *r, const tw_node *node) {
    pruning how = ((const pruning *)r->notes)[r->current];
    return how.ratio.of ? prune(&r->b, tw_add_node(&r->b, node), how) : TW_NONE;
}

/* Floats that are stored as integers must stay recognisable, to stay packed. */
static bool is_dequantised(const tw_graph *graph, tw_id id) {
    const tw_node *node = tw_node_at(graph, id);
    bool is_float = tw_dtypes[node->type.dtype].is_float;
    while (node->arg_count && tw_dtypes[node->type.dtype].size > 1)
        node = tw_node_at(graph, node->args[node->op == TW_OP_GATHER]);
    return is_float &&
           (tw_dtypes[node->type.dtype].size <= 1 || !tw_dtypes[node->type.dtype].is_float);
}

static void note_weights(const tw_graph *graph, const tw_node *node, tw_ratio most, pruning *all) {
    int operand = tw_node_at(graph, node->args[1])->is_constant;
    tw_id weights = node->args[operand];
    if (!tw_node_at(graph, weights)->is_constant || (node->op == TW_OP_CONV && !operand))
        return;
    if (tw_node_at(graph, weights)->op == TW_OP_BROADCAST)
        weights = tw_node_at(graph, weights)->args[0];
    tw_ratio own = graph->layers.items[node->layer].sparsity;
    tw_ratio ratio = own.kept * most.of > most.kept * own.of ? own : most;
    if (ratio.kept < ratio.of && !is_dequantised(graph, weights))
        all[weights] = (pruning){ratio, tw_node_at(graph, weights)->type.rank - 1 - operand};
}

tw_status tw_prune_weights(tw_arena *arena, const tw_graph *graph, tw_ratio sparsity,
                           tw_graph **pruned, tw_error *err) {
    tw_arena *scratch = tw_arena_create(arena);
    pruning *all = TW_NEW(scratch, pruning, graph->nodes.count);
    for (tw_id id = 0; id < graph->nodes.count; id++)
        if (tw_node_macs(graph, id) && !tw_node_at(graph, id)->is_constant)
            note_weights(graph, tw_node_at(graph, id), sparsity, all);
    tw_rewriter r = tw_rewriter_create(arena, scratch, graph, err);
    r.notes = all;
    for (int i = 0; i < graph->inputs.count; i++)
        tw_rewrite_input(&r, &graph->inputs.items[i]);
    TW_TRY(tw_rewrite(&r, &graph->outputs, rewrite));
    *pruned = r.b.graph;
    tw_arena_destroy(scratch);
    return TW_OK;
}
