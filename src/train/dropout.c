#include "train/dropout.h"

#include "base/text.h"
#include "formats/onnx/tensor.h"
#include "graph/evaluate.h"

#include <string.h>

static bool is_dropout(const tw_onnx_node *node) {
    return tw_onnx_is_op(node, "Dropout") && node->inputs.count > 0 && node->outputs.count > 0;
}

/* The trainer decides when a BatchNormalization uses the batch's statistics. */
static void leave_training_mode(tw_arena *arena, tw_onnx_node *node) {
    if (!tw_onnx_is_op(node, "BatchNormalization") || node->outputs.count == 0)
        return;
    node->outputs.count = 1;
    node->attributes.items = TW_CLONE(arena, node->attributes.items, node->attributes.count);
    for (int i = 0; i < node->attributes.count; i++)
        if (strcmp(node->attributes.items[i].name, "training_mode") == 0)
            node->attributes.items[i].integer = 0;
}

/* A copy whose nodes and inputs may be changed, in which each Dropout is an Identity and its
 * data and ratio are further outputs. */
static tw_onnx_model without_dropout(tw_arena *arena, const tw_onnx_model *model) {
    tw_onnx_model copy = *model;
    tw_onnx_graph *graph = &copy.graph;
    graph->nodes.items = TW_CLONE(arena, graph->nodes.items, graph->nodes.count);
    graph->inputs.capacity = graph->inputs.count;
    graph->outputs.capacity = graph->outputs.count;
    for (int i = 0; i < graph->nodes.count; i++) {
        tw_onnx_node *node = &graph->nodes.items[i];
        leave_training_mode(arena, node);
        if (!is_dropout(node))
            continue;
        for (int k = 0; k < node->inputs.count && k < 2; k++)
            if (*node->inputs.items[k])
                TW_PUSH(arena, graph->outputs, (tw_onnx_value){.name = node->inputs.items[k]});
        node->op = "Identity";
        node->inputs.count = node->inputs.capacity = node->outputs.count = 1;
        node->attributes.count = 0;
    }
    return copy;
}

/* The model without its Dropouts, which gives their ratios and the shapes of their masks. */
typedef struct {
    const tw_graph *graph;
    tw_table values;
    tw_cpu *cpu;
} plain_model;

static tw_status read_ratio(tw_arena *arena, const tw_onnx_node *dropout, const plain_model *plain,
                            double *ratio, tw_error *err) {
    const tw_onnx_attribute *attribute = tw_onnx_find_attribute(&dropout->attributes, "ratio");
    *ratio = attribute ? attribute->real : 0.5;
    if (dropout->inputs.count > 1 && *dropout->inputs.items[1]) {
        const tw_graph *graph = plain->graph;
        tw_id id = (tw_id)tw_table_get_name(&plain->values, dropout->inputs.items[1]);
        if (id == TW_NONE || !tw_node_at(graph, id)->is_constant ||
            tw_elements(&tw_node_at(graph, id)->type) != 1)
            return tw_fail(err, TW_UNSUPPORTED, "its ratio must be one constant");
        tw_tensor value;
        TW_TRY(tw_materialise(arena, plain->cpu, graph, id, &value, err));
        *ratio = tw_scalar_value(value.type.dtype, tw_load_scalar(value.type.dtype, value.data, 0));
    }
    if (!(*ratio >= 0 && *ratio < 1))
        return tw_fail(err, TW_BAD_INPUT, "its ratio is %g, and must be from 0 to below 1", *ratio);
    return TW_OK;
}

static tw_status add_mask(tw_arena *arena, const plain_model *plain, tw_onnx_model *model,
                          int index, double ratio, tw_masks *masks, tw_error *err) {
    tw_onnx_node *node = &model->graph.nodes.items[index];
    tw_id masked = (tw_id)tw_table_get_name(&plain->values, node->inputs.items[0]);
    if (masked == TW_NONE)
        return tw_fail(err, TW_BAD_INPUT, "its input is no tensor");
    const tw_type *type = &tw_node_at(plain->graph, masked)->type;
    tw_onnx_value mask = {.name = tw_format(arena, "%s.dropout_mask", node->outputs.items[0]),
                          .element = tw_onnx_element_of(type->dtype),
                          .has_shape = true};
    for (int d = 0; d < type->rank; d++)
        TW_PUSH(arena, mask.dims, (tw_onnx_dim){.size = type->dims[d]});
    node->op = "Mul";
    TW_PUSH(arena, node->inputs, mask.name);
    TW_PUSH(arena, model->graph.inputs, mask);
    TW_PUSH(arena, *masks, (tw_mask){mask.name, ratio});
    return TW_OK;
}

tw_status tw_import_with_masks(tw_arena *arena, const tw_onnx_model *model,
                               const tw_onnx_bindings *bindings, tw_graph **graph, tw_masks *masks,
                               tw_error *err) {
    tw_onnx_model *changed = TW_NEW(arena, tw_onnx_model, 1);
    *changed = without_dropout(arena, model);
    tw_onnx_imported imported;
    TW_TRY(tw_onnx_import(arena, changed, bindings, &imported, err));
    changed->graph.outputs = model->graph.outputs;
    plain_model plain = {imported.graph, tw_index_values(arena, imported.graph),
                         tw_cpu_create(arena, NULL)};
    *masks = (tw_masks){0};
    for (int i = 0; i < model->graph.nodes.count; i++) {
        const tw_onnx_node *node = &model->graph.nodes.items[i];
        double ratio = 0;
        if (!is_dropout(node))
            continue;
        if (read_ratio(arena, node, &plain, &ratio, err) != TW_OK ||
            add_mask(arena, &plain, changed, i, ratio, masks, err) != TW_OK)
            return tw_context(err, "%s: the Dropout that gives '%s'", model->path,
                              node->outputs.items[0]);
    }
    if (masks->count)
        TW_TRY(tw_onnx_import(arena, changed, bindings, &imported, err));
    *graph = imported.graph;
    return TW_OK;
}

tw_masks tw_masks_in(tw_arena *arena, const tw_masks *masks, const tw_graph *cut) {
    tw_table values = tw_index_values(arena, cut);
    tw_masks kept = {0};
    for (int i = 0; i < masks->count; i++)
        if (tw_table_get_name(&values, masks->items[i].name) >= 0)
            TW_PUSH(arena, kept, masks->items[i]);
    return kept;
}
