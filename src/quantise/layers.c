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
    tw_table near;     /* the names of values that a chosen layer reads, or all but writes */
    tw_table wide;     /* and of those that a normalisation or a softmax reads */
    tw_table picked;   /* by name: the activation whose elements it only picks */
    tw_strings skipped;
    bool *pattern_is_used;
} chooser;

static const char products[] = " Conv ConvTranspose Gemm MatMul ";
static const char pickers[] = " MaxPool GlobalMaxPool Resize Upsample ";
static const char averages[] = " AveragePool GlobalAveragePool ";
static const char joins[] = " Add Sum Concat ";
/* What an output stage or a table can apply, or only moves values. */
static const char light[] =
    " Add Mul Div BatchNormalization Relu LeakyRelu PRelu Clip Elu Gelu Sigmoid HardSigmoid "
    "HardSwish Mish Softplus Tanh Identity Dropout Flatten Reshape Squeeze Unsqueeze Transpose Pad "
    "Slice Split ";
/* A transformer's residual sums have outliers, and its scores masks, that 8 bits would not hold. */
static const char delicate[] = " LayerNormalization RMSNormalization SimplifiedLayerNormalization "
                               "ReduceMean Pow Softmax LogSoftmax ";

static bool is_among(const chooser *c, const tw_onnx_node *node, const char *ops) {
    return tw_onnx_is_op(node, node->op) && strstr(ops, tw_format(c->arena, " %s ", node->op));
}

static bool has(const tw_table *names, const char *name) {
    return tw_table_get_name(names, name) >= 0;
}

static void index_values(chooser *c, const tw_onnx_model *model) {
    c->values = tw_index_values(c->arena, c->graph);
    for (int i = 0; i < model->graph.nodes.count; i++) {
        const tw_onnx_node *node = &model->graph.nodes.items[i];
        if (strcmp(node->op, "DequantizeLinear") == 0 && node->outputs.count > 0)
            tw_table_put_name(c->arena, &c->values, node->outputs.items[0], TW_NONE);
        if (node->inputs.count > 0 && is_among(c, node, delicate))
            tw_table_put_name(c->arena, &c->wide, node->inputs.items[0], 1);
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
    if (input == 1 && tw_onnx_is_op(node, "ConvTranspose")) {
        const tw_onnx_attribute *groups = tw_onnx_find_attribute(&node->attributes, "group");
        return groups && groups->integer > 1 ? -1 : 1;
    }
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
    int64_t picked = tw_table_get_name(&c->picked, operand.value.name);
    operand.range_from = picked >= 0 ? (int)picked : operand.activation;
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

static const tw_node *value_of(const chooser *c, const char *name) {
    tw_id id = (tw_id)tw_table_get_name(&c->values, name);
    return id >= 0 ? tw_node_at(c->graph, id) : NULL;
}

static void mark_near(chooser *c, const tw_strings *names, int count) {
    for (int i = 0; i < count; i++)
        tw_table_put_name(c->arena, &c->near, names->items[i], 1);
}

/* Whether its first `count` inputs can be quantised. Those of a product need only be f32. */
static bool suits(const chooser *c, const tw_onnx_node *node, int count, bool is_product) {
    bool holds = is_product || (node->outputs.count == 1 && !has(&c->wide, node->outputs.items[0]));
    bool varies = false;
    for (int i = 0; holds && i < count; i++) {
        const tw_node *value = value_of(c, node->inputs.items[i]);
        holds = value && value->type.dtype == TW_F32 && tw_elements(&value->type) > 0 &&
                (is_product || (!value->is_constant && has(&c->near, node->inputs.items[i])));
        varies |= holds && !value->is_constant;
    }
    return holds && varies;
}

static void follow_light_work(chooser *c, const tw_onnx_node *node) {
    bool holds = is_among(c, node, light);
    for (int i = 0; holds && i < node->inputs.count; i++) {
        const tw_node *value = value_of(c, node->inputs.items[i]);
        holds = has(&c->near, node->inputs.items[i]) || !value || value->is_constant;
    }
    if (holds)
        mark_near(c, &node->outputs, node->outputs.count);
}

static void consider(chooser *c, const tw_onnx_node *node, int place) {
    bool is_product = is_among(c, node, products), picks = is_among(c, node, pickers);
    int count = is_product                 ? 2
                : is_among(c, node, joins) ? node->inputs.count
                                           : picks || is_among(c, node, averages);
    if (node->inputs.count < count || node->outputs.count < 1)
        return;
    tw_quantised_layer layer = {.node = place,
                                .name = *node->name ? node->name : node->outputs.items[0]};
    if (!count || is_skipped(c, layer.name) || !suits(c, node, count, is_product)) {
        follow_light_work(c, node);
        return;
    }
    for (int i = 0; i < count; i++) {
        tw_id id = (tw_id)tw_table_get_name(&c->values, node->inputs.items[i]);
        int operand = add_operand(c, node, place, i, id);
        TW_PUSH(c->arena, layer.operands, operand);
    }
    mark_near(c, &node->inputs, count);
    mark_near(c, &node->outputs, 1);
    if (picks)
        tw_table_put_name(c->arena, &c->picked, node->outputs.items[0],
                          c->chosen->operands.items[layer.operands.items[0]].range_from);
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
            return tw_fail(err, TW_BAD_INPUT,
                           "--skip '%s' matches no layer that could be quantised",
                           c.skipped.items[i]);
    if (chosen->layers.count == 0)
        return tw_fail(
            err, TW_BAD_INPUT,
            "there is nothing to quantise: no Conv, ConvTranspose, Gemm or MatMul is left in f32");
    return TW_OK;
}
