#include "driver/steps/reference.h"

#include "base/table.h"
#include "driver/steps.h"
#include "graph/optimise.h"

static bool same_type(const tw_graph *a, tw_id in_a, const tw_graph *b, tw_id in_b) {
    return tw_same_type(&tw_node_at(a, in_a)->type, &tw_node_at(b, in_b)->type);
}

static tw_status check_ports(const tw_paired_graphs *pair, const char *what, const tw_ports *ours,
                             const tw_ports *theirs, tw_error *err) {
    if (ours->count != theirs->count)
        return tw_fail(err, TW_BAD_INPUT, "the reference has %d %ss, and the model %d",
                       theirs->count, what, ours->count);
    for (int i = 0; i < ours->count; i++)
        if (!same_type(pair->model, ours->items[i].node, pair->reference, theirs->items[i].node))
            return tw_fail(err, TW_BAD_INPUT, "its %s '%s' has another type than the model's '%s'",
                           what, theirs->items[i].name, ours->items[i].name);
    return TW_OK;
}

static void add_shared_values(tw_arena *arena, tw_paired_graphs *pair) {
    tw_graph *model = pair->model, *reference = pair->reference;
    tw_table named = {0};
    for (tw_id id = 0; id < reference->nodes.count; id++)
        if (tw_node_at(reference, id)->name)
            tw_table_put_name(arena, &named, tw_node_at(reference, id)->name, id);
    tw_id *last_of_layer = TW_NEW(arena, tw_id, model->layers.count); /* 0 if none */
    for (tw_id id = 0; id < model->nodes.count; id++) {
        const tw_node *node = tw_node_at(model, id);
        if (!node->name || node->is_constant || node->arg_count == 0 ||
            !tw_dtypes[node->type.dtype].is_float)
            continue;
        tw_id twin = (tw_id)tw_table_get_name(&named, node->name);
        if (twin >= 0 && same_type(model, id, reference, twin))
            last_of_layer[node->layer] = id;
    }
    for (int layer = 0; layer < model->layers.count; layer++) {
        if (!last_of_layer[layer])
            continue;
        const char *name = tw_node_at(model, last_of_layer[layer])->name;
        TW_PUSH(arena, model->outputs, (tw_port){name, last_of_layer[layer]});
        TW_PUSH(arena, reference->outputs, (tw_port){name, (tw_id)tw_table_get_name(&named, name)});
        TW_PUSH(arena, pair->layers, layer);
    }
}

tw_status tw_load_paired_graphs(const tw_request *request, const char *reference,
                                const tw_named_tensors *inputs, tw_paired_graphs *pair,
                                tw_error *err) {
    tw_request other = *request;
    other.model = reference;
    *pair = (tw_paired_graphs){0};
    TW_TRY(tw_load_plain_graph(request, inputs, &pair->model, err));
    TW_TRY(tw_load_plain_graph(&other, inputs, &pair->reference, err));
    if (check_ports(pair, "input", &pair->model->inputs, &pair->reference->inputs, err) ||
        check_ports(pair, "output", &pair->model->outputs, &pair->reference->outputs, err))
        return tw_context(err, "%s", reference);
    add_shared_values(request->env.arena, pair);
    if (tw_optimise(request->env.arena, pair->model, &pair->model, err) != TW_OK)
        return tw_context(err, "%s", request->model);
    if (tw_optimise(request->env.arena, pair->reference, &pair->reference, err) != TW_OK)
        return tw_context(err, "%s", reference);
    return TW_OK;
}
