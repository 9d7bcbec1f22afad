#include "train/step.h"

#include "graph/extract.h"
#include "graph/gradient.h"

tw_status tw_cut_prediction(tw_arena *arena, const tw_graph *model, const char *output,
                            tw_graph **cut, tw_error *err) {
    if (model->outputs.count == 0)
        return tw_fail(err, TW_BAD_INPUT, "the model has no output to train");
    if (!output)
        output = model->outputs.items[0].name;
    TW_TRY(tw_extract(arena, model, NULL, &(tw_strings){&output, 1, 1}, cut, err));
    const tw_type *type = &tw_node_at(*cut, (*cut)->outputs.items[0].node)->type;
    if (!tw_dtypes[type->dtype].is_float || type->rank == 0 || tw_elements(type) == 0)
        return tw_fail(err, TW_BAD_INPUT,
                       "'%s' is %s, but training needs rows of floating-point numbers: choose "
                       "another value with --output",
                       output, tw_type_text(arena, type));
    return TW_OK;
}

/* The named floating-point constants that are not scalars. */
static tw_ids find_weights(const tw_graph *graph) {
    tw_ids weights = {0};
    for (tw_id id = 0; id < graph->nodes.count; id++) {
        const tw_node *node = tw_node_at(graph, id);
        if (node->op == TW_OP_CONSTANT && node->name && tw_dtypes[node->type.dtype].is_float &&
            node->type.rank > 0 && tw_elements(&node->type) > 0)
            TW_PUSH(graph->arena, weights, id);
    }
    return weights;
}

static void turn_into_inputs(tw_graph *graph, const tw_ids *weights) {
    for (int i = 0; i < weights->count; i++) {
        tw_node *node = &graph->nodes.items[weights->items[i]];
        *node = (tw_node){
            .op = TW_OP_INPUT, .type = node->type, .layer = node->layer, .name = node->name};
        TW_PUSH(graph->arena, graph->inputs, (tw_port){node->name, weights->items[i]});
    }
    for (tw_id id = 0; id < graph->nodes.count; id++) {
        tw_node *node = &graph->nodes.items[id];
        for (int i = 0; i < node->arg_count; i++)
            node->is_constant &= tw_node_at(graph, node->args[i])->is_constant;
    }
}

tw_status tw_add_objective(tw_builder *b, const tw_ids *weights, tw_loss loss,
                           const tw_type *labels) {
    tw_graph *graph = b->graph;
    if (weights->count == 0)
        return tw_fail(b->err, TW_BAD_INPUT, "'%s' depends on no weight that can be trained",
                       graph->outputs.items[0].name);
    tw_id prediction = graph->outputs.items[0].node;
    graph->outputs.count = 0;
    turn_into_inputs(graph, weights);
    tw_begin_layer(b, "loss", "Loss");
    tw_id wanted = tw_input(b, "loss.labels", labels);
    tw_id shares = tw_input(b, "loss.shares", &(tw_type){TW_F32, 1, {labels->dims[0]}});
    tw_score score = tw_add_loss(b, loss, prediction, wanted, shares);
    tw_output(b, "loss.value", score.loss);
    tw_output(b, "loss.accuracy", score.accuracy);
    return b->status;
}

tw_status tw_training_step(tw_arena *arena, const tw_graph *model, const tw_optimiser *optimiser,
                           tw_graph **step, tw_error *err) {
    TW_TRY(tw_cut_prediction(arena, model, NULL, step, err));
    tw_builder b = tw_builder_create(*step, err);
    tw_type labels = tw_type_of(&b, (*step)->outputs.items[0].node);
    bool has_classes = labels.rank > 1 && labels.dims[labels.rank - 1] > 1;
    labels.dtype = TW_F32;
    if (has_classes)
        labels = tw_class_numbers_type(&labels);
    tw_ids weights = find_weights(*step);
    tw_id *gradients = TW_NEW(arena, tw_id, weights.count);
    TW_TRY(tw_add_objective(&b, &weights,
                            has_classes ? TW_LOSS_CROSS_ENTROPY : TW_LOSS_SQUARED_ERROR, &labels));
    TW_TRY(tw_add_gradients(&b, (*step)->outputs.items[0].node, weights.count, weights.items,
                            gradients));
    (*step)->outputs.count = 1; /* The accuracy is no part of a step. */
    tw_add_update(&b, optimiser, weights.count, weights.items, gradients);
    return b.status;
}
