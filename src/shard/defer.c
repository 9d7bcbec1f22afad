#include "shard/defer.h"

typedef struct {
    int uses;
    bool may_be_partial;
    double least_cycles; /* of the all-reduces that make it whole, here or before */
    bool is_best_here;
} candidate;

static bool is_offered(const candidate *all, tw_id id) {
    return all[id].may_be_partial && all[id].uses == 1;
}

/* Whether the node's results for the offered partial sums add up to its result for the sums. Each
 * chip adds its share of a constant. */
static bool is_linear(const tw_graph *graph, const tw_node *node, const candidate *all) {
    int offered = 0, constants = 0;
    for (int i = 0; i < node->arg_count; i++) {
        offered += is_offered(all, node->args[i]);
        constants += tw_node_at(graph, node->args[i])->is_constant;
    }
    if (!offered || !tw_dtypes[node->type.dtype].is_float)
        return false;
    switch (node->op) {
    case TW_OP_MAP:
        return node->fn == TW_FN_ADD ? offered + constants == 2
                                     : node->fn == TW_FN_MUL && offered == 1;
    case TW_OP_REDUCE:
        return node->reduce.kind == TW_REDUCE_SUM;
    case TW_OP_CONCAT:
        return offered == node->arg_count;
    default:
        return tw_is_view(node->op) || node->op == TW_OP_GATHER;
    }
}

static void weigh(const tw_cutting *cutting, tw_id id, int axis, candidate *all) {
    const tw_node *node = tw_node_at(cutting->graph, id);
    double here = tw_collective_cycles(cutting, id, 2), before = 0;
    if (axis == TW_SUMMED) {
        all[id].may_be_partial = tw_dtypes[node->type.dtype].is_float &&
                                 (node->op != TW_OP_REDUCE || node->reduce.kind == TW_REDUCE_SUM);
        all[id].least_cycles = here;
    } else if (axis == TW_UNCUT && is_linear(cutting->graph, node, all)) {
        for (int i = 0; i < node->arg_count; i++)
            before += is_offered(all, node->args[i]) ? all[node->args[i]].least_cycles : 0;
        all[id].may_be_partial = true;
        all[id].is_best_here = here < before;
        all[id].least_cycles = here < before ? here : before;
    }
}

const tw_partial_sum *tw_defer_sums(tw_arena *arena, const tw_cutting *cutting, int *axes) {
    const tw_graph *graph = cutting->graph;
    candidate *all = TW_NEW(arena, candidate, graph->nodes.count);
    tw_partial_sum *sums = TW_NEW(arena, tw_partial_sum, graph->nodes.count);
    for (int i = 0; i < graph->outputs.count; i++)
        all[graph->outputs.items[i].node].uses++;
    for (tw_id id = graph->nodes.count - 1; id >= 0; id--)
        for (int i = 0; all[id].uses && i < tw_node_at(graph, id)->arg_count; i++)
            all[tw_node_at(graph, id)->args[i]].uses++;
    for (tw_id id = 0; id < graph->nodes.count; id++)
        if (all[id].uses)
            weigh(cutting, id, axes[id], all);
    for (tw_id id = graph->nodes.count - 1; id >= 0; id--) {
        const tw_node *node = tw_node_at(graph, id);
        if (axes[id] == TW_SUMMED || !(all[id].is_best_here || sums[id].is_deferred))
            continue;
        axes[id] = TW_SUMMED;
        sums[id].carries = true;
        for (int i = 0; i < node->arg_count; i++)
            sums[node->args[i]].is_deferred = is_offered(all, node->args[i]);
    }
    return sums;
}
