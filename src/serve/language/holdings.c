/* What one chip holds: the pieces of the weights and caches that the sharded graph reads. */
#include "serve/language/system.h"

#include "graph/optimise.h"
#include "shard/shard.h"

#include <math.h>

/* By node that is constant, the share of its elements that the graph reads. */
static const double *shares_read(tw_arena *arena, const tw_graph *graph) {
    double *shares = TW_NEW(arena, double, graph->nodes.count);
    for (tw_id id = graph->nodes.count - 1; id >= 0; id--) {
        const tw_node *node = tw_node_at(graph, id);
        bool picks = node->op == TW_OP_SLICE || node->op == TW_OP_COLLECTIVE;
        shares[id] = node->is_constant ? fmin(shares[id], 1) : 1;
        for (int i = 0; i < node->arg_count; i++) {
            double whole = (double)tw_elements(&tw_node_at(graph, node->args[i])->type);
            shares[node->args[i]] +=
                shares[id] * (picks ? (double)tw_elements(&node->type) / whole : 1);
        }
    }
    return shares;
}

/* A weight that the graph has folded away is small, and stays counted whole. */
static void keep_pieces_of_weights(tw_arena *arena, const tw_graph *graph,
                                   const tw_lm_holdings *holdings) {
    const double *shares = shares_read(arena, graph);
    for (tw_id id = 0; id < graph->nodes.count; id++) {
        const tw_node *node = tw_node_at(graph, id);
        if (node->op != TW_OP_CONSTANT || node->data->kind != TW_DATA_SEEDED)
            continue;
        const tw_lm_held_weight *weight = &holdings->each_weight.items[node->data->seed - 1];
        int64_t whole = tw_elements(&node->type), own = llround((double)whole * shares[id]);
        weight->holding->weight_bytes -=
            tw_dtype_bytes(weight->format, whole) - tw_dtype_bytes(weight->format, own);
    }
}

static void keep_pieces_of_caches(const tw_sharded *sharded, const tw_lm_holdings *holdings) {
    for (int i = 0; i < holdings->each_cache.count; i++) {
        const tw_lm_held_cache *cache = &holdings->each_cache.items[i];
        const tw_cuts *cuts = &sharded->inputs[cache->input];
        int64_t own = cache->size;
        for (int j = 0; j < cuts->count; j++)
            own /= cuts->items[j].group.size;
        *cache->total -= cache->size - own;
    }
}

tw_status tw_lm_measure_chip(tw_lm_system *system, tw_error *err) {
    tw_arena *arena = system->env->arena;
    tw_lm_holdings *holdings = &system->holdings;
    tw_graph *built, *graph;
    tw_sharded sharded;
    TW_TRY(tw_lm_measure(arena, system->config, system->tensor_parts, holdings, &built, err));
    TW_TRY(tw_optimise(arena, built, &graph, err));
    TW_TRY(tw_shard(arena, graph, system->chip,
                    (tw_chip_split){1, system->tensor_parts, .is_steady = true}, &sharded, err));
    int64_t head_bytes = holdings->head.weight_bytes, tied_bytes = holdings->tied_bytes;
    keep_pieces_of_weights(arena, sharded.graph, holdings);
    keep_pieces_of_caches(&sharded, holdings);
    holdings->tied_bytes = tied_bytes ? tied_bytes - head_bytes + holdings->head.weight_bytes : 0;
    return TW_OK;
}
