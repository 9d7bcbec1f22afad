#include "driver/train/statistics.h"

#include "driver/train/untie.h"

#include <string.h>

enum { INPUT, SCALE, BIAS, MEAN, VARIANCE, INPUT_COUNT };

static double real_attribute(const tw_onnx_node *node, const char *name, double otherwise) {
    const tw_onnx_attribute *attribute = tw_onnx_find_attribute(&node->attributes, name);
    return attribute ? attribute->real : otherwise;
}

static tw_batch_norm locate(const tw_onnx_node *node, const tw_graph *cut) {
    const char **inputs = node->inputs.items;
    return (tw_batch_norm){.input = tw_find_value(cut, inputs[INPUT]),
                           .scale = tw_find_value(cut, inputs[SCALE]),
                           .bias = tw_find_value(cut, inputs[BIAS]),
                           .mean = tw_find_value(cut, inputs[MEAN]),
                           .variance = tw_find_value(cut, inputs[VARIANCE]),
                           .output = tw_find_value(cut, node->outputs.items[0]),
                           .epsilon = real_attribute(node, "epsilon", 1e-5),
                           .momentum = real_attribute(node, "momentum", 0.9)};
}

/* Why the layer keeps its stored statistics, or NULL. */
static const char *obstacle(const tw_onnx_node *node, const tw_type *input, const tw_table *readers,
                            int64_t rows, int64_t batch) {
    if (rows < batch)
        return "the model's batch size is fixed below --batch; export it with a symbolic one";
    if (input->rank < 2 || input->dims[0] != rows)
        return "the first axis of its input is not the batch";
    if (tw_elements(input) <= input->dims[1])
        return "a batch has one value for each channel";
    for (int i = MEAN; i <= VARIANCE; i++)
        if (tw_table_get_name(readers, node->inputs.items[i]) != 1)
            return "they are not initializers of its own";
    return NULL;
}

/* ONNX's nodes may be in any order. */
static void insert_in_order(tw_arena *arena, tw_batch_norms *layers, tw_batch_norm layer) {
    int at = layers->count;
    TW_PUSH(arena, *layers, layer);
    for (; at > 0 && layers->items[at - 1].output > layer.output; at--)
        layers->items[at] = layers->items[at - 1];
    layers->items[at] = layer;
}

tw_batch_norms tw_find_batch_norms(const tw_request *request, const tw_onnx_model *model,
                                   const tw_graph *cut, const tw_table *frozen, int64_t batch) {
    tw_table readers = tw_count_initializer_readers(request->arena, &model->graph);
    int64_t rows = tw_node_at(cut, cut->outputs.items[0].node)->type.dims[0];
    tw_batch_norms layers = {0};
    const char *told = NULL;
    for (int n = 0; n < model->graph.nodes.count; n++) {
        const tw_onnx_node *node = &model->graph.nodes.items[n];
        if (strcmp(node->op, "BatchNormalization") != 0 || node->inputs.count != INPUT_COUNT ||
            node->outputs.count == 0 || tw_table_get_name(frozen, node->inputs.items[MEAN]) > 0 ||
            tw_table_get_name(frozen, node->inputs.items[VARIANCE]) > 0)
            continue;
        tw_batch_norm layer = locate(node, cut);
        if (layer.output == TW_NONE)
            continue;
        const char *cause =
            obstacle(node, &tw_node_at(cut, layer.output)->type, &readers, rows, batch);
        if (!cause)
            insert_in_order(request->arena, &layers, layer);
        else if (cause != told)
            TW_PUSH(request->arena, *request->warnings,
                    tw_format(request->arena,
                              "the BatchNormalization that gives '%s' keeps its stored mean and "
                              "variance: %s",
                              node->outputs.items[0], cause));
        told = cause ? cause : told;
    }
    return layers;
}
