#include "compat/tog/fold.h"

/* The nodes that have keys on one tensor. */
typedef struct {
    int first, last;
} key_users;

/* A bit for each place in the key that the loop's value takes. */
static uint64_t places_in_key(const tw_tog_access *access, int loop) {
    uint64_t places = 0;
    for (int i = 0; i < access->accumulations.count; i++)
        places |= (uint64_t)(access->accumulations.items[i] == loop) << i;
    return places;
}

static bool has_keys_of_its_own(const tw_tog_graph *graph, const key_users *users, int loop,
                                const tw_tog_access *access) {
    const key_users *of_tensor = &users[access->tensor];
    if (of_tensor->first < loop || of_tensor->last > graph->nodes.items[loop].loop.closed_by)
        return false;
    for (int i = 0; i < access->tag.count; i++)
        if (access->tag.items[i].loop == loop && access->tag.items[i].stride)
            return false;
    uint64_t places = places_in_key(access, loop);
    return places && places == places_in_key(&graph->nodes.items[of_tensor->first].access, loop);
}

static bool can_fold(const tw_tog_graph *graph, const key_users *users, int loop) {
    const tw_tog_node *nodes = graph->nodes.items;
    for (int i = loop + 1; i < nodes[loop].loop.closed_by; i++) {
        if (nodes[i].kind == TW_TOG_LOOP && nodes[i].loop.type != TW_TOG_INNER)
            return false;
        if (tw_tog_has_key(&nodes[i]) && !has_keys_of_its_own(graph, users, loop, &nodes[i].access))
            return false;
    }
    /* The variable of an outer loop also chooses memory partitions. */
    return nodes[loop].loop.type != TW_TOG_OUTER && tw_tog_trips(&nodes[loop].loop) > 1;
}

void tw_tog_choose_folds(tw_tog_kernel *kernel) {
    const tw_tog_graph *graph = &kernel->graph;
    const tw_tog_node *nodes = graph->nodes.items;
    key_users *users = TW_NEW(kernel->arena, key_users, graph->tensors.count);
    for (int i = 0; i < graph->nodes.count; i++) {
        if (!tw_tog_has_key(&nodes[i]))
            continue;
        key_users *of_tensor = &users[nodes[i].access.tensor];
        *of_tensor = (key_users){of_tensor->first ? of_tensor->first : i, i};
    }
    for (int i = graph->outer_loops; i < graph->nodes.count; i++) {
        if (nodes[i].kind == TW_TOG_LOOP && nodes[i].loop.type == TW_TOG_INNER)
            i = nodes[i].loop.closed_by;
        else if (nodes[i].kind == TW_TOG_LOOP)
            kernel->sites[i].folds = can_fold(graph, users, i);
    }
}
