#include "nest/chains.h"

typedef struct {
    int accesses; /* reads, writes and outputs of the graph */
    int next;     /* in a backward sweep, the next nest to touch it; 0 if there is none */
} node_uses;

static void touch(node_uses *uses, tw_id node, int nest) {
    if (node != TW_NONE)
        uses[node] = (node_uses){uses[node].accesses + 1, nest};
}

static void touch_all(node_uses *uses, const tw_graph *graph, const tw_nest *nest, int number) {
    const tw_node *anchor = tw_node_at(graph, nest->anchor);
    for (int i = 0; nest->kind == TW_NEST_OPAQUE && i < anchor->arg_count; i++)
        touch(uses, anchor->args[i], number);
    for (int i = 0; i < nest->input_count; i++)
        touch(uses, nest->inputs[i].node, number);
    for (int i = 0; i < nest->output_count; i++)
        touch(uses, nest->outputs[i].node, number);
    if (nest->kind == TW_NEST_CONTRACTION) {
        touch(uses, nest->a.node, number);
        touch(uses, nest->b.node, number);
    }
    if (nest->kind == TW_NEST_INDEXED)
        touch(uses, nest->indices.node, number);
}

/* The output that is needed before all the others, or TW_NONE. */
static tw_id first_needed(const node_uses *uses, const tw_nest *nest) {
    tw_id first = TW_NONE;
    int soonest = INT32_MAX;
    for (int i = 0; i < nest->output_count; i++) {
        int next = uses[nest->outputs[i].node].next;
        if (next && next <= soonest) {
            first = next < soonest ? nest->outputs[i].node : TW_NONE;
            soonest = next;
        }
    }
    return first;
}

const bool *tw_find_handovers(tw_arena *arena, const tw_graph *graph, const tw_nests *nests) {
    bool *is_handed = TW_NEW(arena, bool, graph->nodes.count);
    tw_arena *scratch = tw_arena_create(arena);
    node_uses *uses = TW_NEW(scratch, node_uses, graph->nodes.count);
    for (int i = 0; i < graph->outputs.count; i++)
        uses[graph->outputs.items[i].node].accesses += 2;
    for (int i = nests->count - 1; i >= 0; i--) {
        tw_id first = first_needed(uses, &nests->items[i]);
        touch_all(uses, graph, &nests->items[i], i);
        if (first != TW_NONE)
            is_handed[first] = true;
    }
    for (int i = 0; i < nests->count; i++) /* two writers and no reader are two accesses too */
        for (int j = 0; j < nests->items[i].output_count; j++) {
            const node_uses *output = &uses[nests->items[i].outputs[j].node];
            is_handed[nests->items[i].outputs[j].node] &=
                output->accesses == 2 && output->next == i;
        }
    tw_arena_destroy(scratch);
    return is_handed;
}
