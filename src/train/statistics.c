#include "train/statistics.h"

#include "train/untie.h"

#include <stdlib.h>

enum { INPUT, SCALE, BIAS, MEAN, VARIANCE, INPUT_COUNT };

static double real_attribute(const tw_onnx_node *node, const char *name, double otherwise) {
    const tw_onnx_attribute *attribute = tw_onnx_find_attribute(&node->attributes, name);
    return attribute ? attribute->real : otherwise;
}

static tw_id find(const tw_table *values, const char *name) {
    return (tw_id)tw_table_get_name(values, name);
}

static tw_batch_norm locate(const tw_onnx_node *node, const tw_table *values) {
    const char **inputs = node->inputs.items;
    return (tw_batch_norm){.input = find(values, inputs[INPUT]),
                           .scale = find(values, inputs[SCALE]),
                           .bias = find(values, inputs[BIAS]),
                           .mean = find(values, inputs[MEAN]),
                           .variance = find(values, inputs[VARIANCE]),
                           .output = find(values, node->outputs.items[0]),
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

static int by_output(const void *left, const void *right) {
    return ((const tw_batch_norm *)left)->output - ((const tw_batch_norm *)right)->output;
}

tw_batch_norms tw_find_batch_norms(const tw_env *env, const tw_onnx_model *model,
                                   const tw_graph *cut, const tw_table *frozen, int64_t batch) {
    tw_table readers = tw_count_initializer_readers(env->arena, &model->graph);
    tw_table values = tw_index_values(env->arena, cut);
    int64_t rows = tw_node_at(cut, cut->outputs.items[0].node)->type.dims[0];
    tw_batch_norms layers = {0};
    const char *told = NULL;
    for (int n = 0; n < model->graph.nodes.count; n++) {
        const tw_onnx_node *node = &model->graph.nodes.items[n];
        if (!tw_onnx_is_op(node, "BatchNormalization") || node->inputs.count != INPUT_COUNT ||
            node->outputs.count == 0 || tw_table_get_name(frozen, node->inputs.items[MEAN]) > 0 ||
            tw_table_get_name(frozen, node->inputs.items[VARIANCE]) > 0)
            continue;
        tw_batch_norm layer = locate(node, &values);
        if (layer.output == TW_NONE)
            continue;
        const char *cause =
            obstacle(node, &tw_node_at(cut, layer.output)->type, &readers, rows, batch);
        if (!cause)
            TW_PUSH(env->arena, layers, layer);
        else if (cause != told)
            TW_PUSH(env->arena, *env->warnings,
                    tw_format(env->arena,
                              "the BatchNormalization that gives '%s' keeps its stored mean and "
                              "variance: %s",
                              node->outputs.items[0], cause));
        told = cause ? cause : told;
    }
    /* ONNX's nodes may be in any order. */
    if (layers.count > 1)
        qsort(layers.items, (size_t)layers.count, sizeof *layers.items, by_output);
    return layers;
}

void tw_enter_training_mode(tw_arena *arena, tw_onnx_model *model) {
    const tw_onnx_attribute trains = {"training_mode", .kind = TW_ONNX_INT, .integer = 1};
    for (int n = 0; n < model->graph.nodes.count; n++) {
        tw_onnx_node *node = &model->graph.nodes.items[n];
        if (!tw_onnx_is_op(node, "BatchNormalization"))
            continue;
        const tw_onnx_attribute *mode = tw_onnx_find_attribute(&node->attributes, trains.name);
        if (mode)
            node->attributes.items[mode - node->attributes.items] = trains;
        else
            TW_PUSH(arena, node->attributes, trains);
    }
}
