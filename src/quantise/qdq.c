#include "quantise/qdq.h"

#include "base/integer.h"

#include <float.h>
#include <math.h>

enum { FIRST_OPSET = 10, FIRST_OPSET_WITH_AXIS = 13 };

static void mention(tw_qdq_writer *w, const char *name, int reads) {
    int64_t count = tw_max(tw_table_get_name(&w->mentions, name), 0);
    tw_table_put_name(w->arena, &w->mentions, name, count + reads);
}

static void count_mentions(tw_qdq_writer *w, const tw_onnx_graph *graph) {
    for (int i = 0; i < graph->initializers.count; i++)
        mention(w, graph->initializers.items[i].name, 0);
    for (int i = 0; i < graph->inputs.count; i++)
        mention(w, graph->inputs.items[i].name, 0);
    for (int i = 0; i < graph->outputs.count; i++)
        mention(w, graph->outputs.items[i].name, 1);
    for (int n = 0; n < graph->nodes.count; n++) {
        const tw_onnx_node *node = &graph->nodes.items[n];
        mention(w, node->name, 0);
        for (int i = 0; i < node->inputs.count; i++)
            mention(w, node->inputs.items[i], 1);
        for (int i = 0; i < node->outputs.count; i++)
            mention(w, node->outputs.items[i], 0);
        for (int i = 0; i < node->attributes.count; i++)
            if (node->attributes.items[i].graph)
                count_mentions(w, node->attributes.items[i].graph);
    }
}

tw_status tw_qdq_start(tw_arena *arena, const tw_onnx_model *model, tw_qdq_writer *writer,
                       tw_error *err) {
    int64_t opset = tw_onnx_opset_version(&model->opsets, "");
    if (opset < FIRST_OPSET)
        return tw_fail(err, TW_UNSUPPORTED,
                       "%s: opset %" PRId64 " has no QuantizeLinear; export the model at opset %d "
                       "or later, or raise it with onnx.version_converter",
                       model->path, opset, FIRST_OPSET);
    *writer = (tw_qdq_writer){.arena = arena,
                              .model = model,
                              .edit = tw_onnx_edit_create(arena, model),
                              .has_axis = opset >= FIRST_OPSET_WITH_AXIS};
    count_mentions(writer, &model->graph);
    for (int i = 0; i < model->graph.initializers.count; i++)
        tw_table_put_name(arena, &writer->initializers, model->graph.initializers.items[i].name, i);
    return TW_OK;
}

static const char *fresh_name(tw_qdq_writer *w, const char *stem, const char *role) {
    const char *name = tw_format(w->arena, "%s_%s", stem, role);
    for (int i = 2; tw_table_get_name(&w->mentions, name) >= 0; i++)
        name = tw_format(w->arena, "%s_%s%d", stem, role, i);
    mention(w, name, 0);
    return name;
}

static const char *add_initializer(tw_qdq_writer *w, const char *stem, const char *role,
                                   const tw_tensor *value) {
    const char *name = fresh_name(w, stem, role);
    tw_onnx_set_initializer(w->edit, name, value);
    return name;
}

static const char *add_scalar(tw_qdq_writer *w, const char *stem, const char *role, tw_dtype dtype,
                              double value) {
    tw_tensor scalar = tw_tensor_create(w->arena, &(tw_type){.dtype = dtype});
    tw_store_scalar(dtype, scalar.data, 0, tw_scalar_of(dtype, value));
    return add_initializer(w, stem, role, &scalar);
}

/* `inputs` are two or three. A negative axis is left out. */
static const char *add_node(tw_qdq_writer *w, int before, const char *op, const char *inputs[3],
                            int axis, const char *output) {
    tw_onnx_attribute attribute = {.name = "axis", .kind = TW_ONNX_INT, .integer = axis};
    tw_onnx_node node = {.name = fresh_name(w, output, op),
                         .op = op,
                         .inputs = {inputs, inputs[2] ? 3 : 2, 3},
                         .outputs = {&output, 1, 1},
                         .attributes = {&attribute, axis >= 0, 1}};
    tw_onnx_insert_node(w->edit, before, &node);
    return output;
}

/* Any scale serves for values that are all zero. */
static float usable_scale(double scale) {
    return scale > 0 ? (float)fmax(scale, FLT_MIN) : 1;
}

tw_qdq_value tw_qdq_activation(tw_qdq_writer *w, int before, const char *name, tw_value_range range,
                               tw_dtype dtype) {
    tw_qdq_value value = {.scale = usable_scale(((double)range.high - range.low) / UINT8_MAX)};
    value.zero = (int)lround(-range.low / (double)value.scale) + (dtype == TW_I8 ? INT8_MIN : 0);
    const char *inputs[] = {name, add_scalar(w, name, "scale", TW_F32, value.scale),
                            add_scalar(w, name, "zero_point", dtype, value.zero)};
    inputs[0] = add_node(w, before, "QuantizeLinear", inputs, -1, fresh_name(w, name, "quantized"));
    value.name =
        add_node(w, before, "DequantizeLinear", inputs, -1, fresh_name(w, name, "dequantized"));
    return value;
}

/* Weights as [outer, channels, inner]. Returns the relative error, which is NaN if a weight is not
 * finite. */
static double round_weights(const tw_tensor *weights, int64_t channels, int64_t inner,
                            float *scales, int8_t *rounded) {
    int64_t count = tw_elements(&weights->type);
    double signal = 0, noise = 0;
    for (int64_t i = 0; i < count; i++) {
        double weight = tw_load_scalar(TW_F32, weights->data, i).real;
        float *largest = &scales[i / inner % channels];
        *largest = fmaxf(*largest, (float)fabs(weight));
        signal += weight * weight;
    }
    if (!isfinite(signal))
        return NAN;
    for (int64_t channel = 0; channel < channels; channel++)
        scales[channel] = usable_scale(scales[channel] / (double)INT8_MAX);
    for (int64_t i = 0; i < count; i++) {
        double weight = tw_load_scalar(TW_F32, weights->data, i).real;
        double scale = scales[i / inner % channels];
        rounded[i] = (int8_t)lrint(weight / scale);
        noise += (weight - rounded[i] * scale) * (weight - rounded[i] * scale);
    }
    return signal > 0 ? sqrt(noise / signal) : 0;
}

/* An older opset dequantises with a scale of 1, and multiplies by those of the channels. */
static const char *dequantise_by_product(tw_qdq_writer *w, int before, const char *name,
                                         const char *bytes, tw_tensor scales, int rank) {
    const char *inputs[] = {bytes, add_scalar(w, name, "unit", TW_F32, 1),
                            add_scalar(w, name, "zero_point", TW_I8, 0)};
    const char *whole =
        add_node(w, before, "DequantizeLinear", inputs, -1, fresh_name(w, name, "unscaled"));
    while (scales.type.rank < rank)
        scales.type.dims[scales.type.rank++] = 1;
    const char *factors[] = {whole, add_initializer(w, name, "scale", &scales), NULL};
    return add_node(w, before, "Mul", factors, -1, fresh_name(w, name, "dequantized"));
}

tw_status tw_qdq_weights(tw_qdq_writer *w, int before, const char *name, const tw_tensor *weights,
                         int axis, tw_qdq_value *value, tw_error *err) {
    tw_type type = weights->type, by_channel = {.dtype = TW_F32};
    int64_t strides[TW_MAX_RANK];
    tw_row_major_strides(&type, strides);
    if (axis >= 0)
        by_channel.dims[by_channel.rank++] = type.dims[axis];
    type.dtype = TW_I8;
    tw_tensor rounded = tw_tensor_create(w->arena, &type);
    tw_tensor scales = tw_tensor_create(w->arena, &by_channel);
    *value = (tw_qdq_value){.error = round_weights(weights, tw_elements(&by_channel),
                                                   axis >= 0 ? strides[axis] : 1, scales.data,
                                                   rounded.data)};
    if (isnan(value->error))
        return tw_fail(err, TW_BAD_INPUT, "'%s' holds a NaN or an infinity", name);
    const char *bytes = add_initializer(w, name, "quantized", &rounded);
    if (axis >= 0 && !w->has_axis) {
        value->name = dequantise_by_product(w, before, name, bytes, scales, type.rank - axis);
        return TW_OK;
    }
    by_channel.dtype = TW_I8;
    tw_tensor zeros = tw_tensor_create(w->arena, &by_channel);
    const char *inputs[] = {bytes, add_initializer(w, name, "scale", &scales),
                            add_initializer(w, name, "zero_point", &zeros)};
    value->name =
        add_node(w, before, "DequantizeLinear", inputs, axis, fresh_name(w, name, "dequantized"));
    return TW_OK;
}

void tw_qdq_rewire(tw_qdq_writer *w, int node, int input, const char *name) {
    const char *old = w->model->graph.nodes.items[node].inputs.items[input];
    tw_onnx_rewire_input(w->edit, node, input, name);
    mention(w, old, -1);
    if (tw_table_get_name(&w->mentions, old) == 0 && tw_table_get_name(&w->initializers, old) >= 0)
        tw_onnx_remove_initializer(w->edit, old);
}
