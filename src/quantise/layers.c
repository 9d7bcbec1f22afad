#include "quantise/layers.h"

#include "base/table.h"
#include "base/text.h"

#include <fnmatch.h>
#include <string.h>

typedef struct {
    tw_arena *arena;
    const tw_graph *graph;
    tw_quantised_layers *chosen;
    tw_table values;   /* by name: its node, or nothing if it is dequantised */
    tw_table operands; /* by axis and name */
    tw_strings skipped;
    bool *pattern_is_used;
} chooser;

static void index_values(chooser *c, const tw_onnx_model *model) {
    c->values = tw_index_values(c->arena, c->graph);
    for (int i = 0; i < model->graph.nodes.count; i++) {
        const tw_onnx_node *node = &model->graph.nodes.items[i];
        if (strcmp(node->op, "DequantizeLinear") == 0 && node->outputs.count > 0)
            tw_table_put_name(c->arena, &c->values, node->outputs.items[0], TW_NONE);
    }
}

static bool is_skipped(chooser *c, const char *name) {
    bool matches = false;
    for (int i = 0; i < c->skipped.count; i++)
        if (strcmp(c->skipped.items[i], name) == 0 || fnmatch(c->skipped.items[i], name, 0) == 0)
            matches = c->pattern_is_used[i] = true;
    return matches;
}

/* Only the right operand has a scale by channel. So does only a plain matrix, which is all that
 * other runtimes' integer kernels take. */
static int channel_axis(const tw_onnx_node *node, int input, const tw_type *type) {
    const tw_onnx_attribute *transposed = tw_onnx_find_attribute(&node->attributes, "transB");
    if (input == 0 || (!tw_onnx_is_op(node, "Conv") && type->rank != 2))
        return -1;
    return tw_onnx_is_op(node, "Conv") || (transposed && transposed->integer) ? 0 : 1;
}

static int add_operand(chooser *c, const tw_onnx_node *node, int place, int input, tw_id id) {
    const tw_node *value = tw_node_at(c->graph, id);
    tw_quantised_operand operand = {
        .value = {node->inputs.items[input], id},
        .first_reader = place,
        .activation = value->is_constant ? -1 : c->chosen->activations.count,
        .axis = value->is_constant ? channel_axis(node, input, &value->type) : -1};
    const char *key = tw_format(c->arena, "%d %s", operand.axis, operand.value.name);
    int64_t known = tw_table_get_name(&c->operands, key);
    if (known >= 0)
        return (int)known;
    tw_table_put_name(c->arena, &c->operands, key, c->chosen->operands.count);
    TW_PUSH(c->arena, c->chosen->operands, operand);
    if (!value->is_constant)
        TW_PUSH(c->arena, c->chosen->activations, operand.value);
    return c->chosen->operands.count - 1;
}

static void consider(chooser *c, const tw_onnx_node *node, int place) {
    if (!(tw_onnx_is_op(node, "Conv") || tw_onnx_is_op(node, "Gemm") ||
          tw_onnx_is_op(node, "MatMul")) ||
        node->inputs.count < 2 || node->outputs.count < 1)
        return;
    tw_quantised_layer layer = {.node = place,
                                .name = *node->name ? node->name : node->outputs.items[0]};
    bool is_wanted = !is_skipped(c, layer.name), varies = false;
    tw_id ids[2];
    for (int i = 0; is_wanted && i < 2; i++) {
        ids[i] = (tw_id)tw_table_get_name(&c->values, node->inputs.items[i]);
        const tw_node *value = ids[i] != TW_NONE ? tw_node_at(c->graph, ids[i]) : NULL;
        is_wanted = value && value->type.dtype == TW_F32 && tw_elements(&value->type) > 0;
        varies |= value && !value->is_constant;
    }
    if (!is_wanted || !varies)
        return;
    for (int i = 0; i < 2; i++)
        layer.operands[i] = add_operand(c, node, place, i, ids[i]);
    TW_PUSH(c->arena, c->chosen->layers, layer);
}

tw_status tw_choose_quantised_layers(tw_arena *arena, const tw_onnx_model *model,
                                     const tw_graph *graph, const tw_strings *skipped,
                                     tw_quantised_layers *chosen, tw_error *err) {
    *chosen = (tw_quantised_layers){0};
    chooser c = {.arena = arena, .graph = graph, .chosen = chosen, .skipped = *skipped};
    c.pattern_is_used = TW_NEW(c.arena, bool, c.skipped.count);
    index_values(&c, model);
    for (int i = 0; i < model->graph.nodes.count; i++)
        consider(&c, &model->graph.nodes.items[i], i);
    for (int i = 0; i < c.skipped.count; i++)
        if (!c.pattern_is_used[i])
            return tw_fail(err, TW_BAD_INPUT, "--skip '%s' matches no Conv, Gemm or MatMul",
                           c.skipped.items[i]);
    if (chosen->layers.count == 0)
        return tw_fail(err, TW_BAD_INPUT,
                       "there is nothing to quantise: no Conv, Gemm or MatMul is left in f32");
    return TW_OK;
}
