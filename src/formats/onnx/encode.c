#include "formats/onnx/encode.h"

#include "formats/onnx/tensor.h"

static void put_attribute(tw_text *node, const tw_onnx_attribute *attribute) {
    tw_text out = {.arena = node->arena};
    tw_wire_put_string(&out, TW_ATTRIBUTE_NAME, attribute->name);
    if (attribute->kind == TW_ONNX_FLOAT)
        tw_wire_put_float(&out, TW_ATTRIBUTE_FLOAT, attribute->real);
    if (attribute->kind == TW_ONNX_INT)
        tw_wire_put_integer(&out, TW_ATTRIBUTE_INT, attribute->integer);
    if (attribute->kind == TW_ONNX_STRING)
        tw_wire_put_string(&out, TW_ATTRIBUTE_STRING, attribute->text);
    for (int i = 0; i < attribute->reals.count; i++)
        tw_wire_put_float(&out, TW_ATTRIBUTE_FLOATS, attribute->reals.items[i]);
    for (int i = 0; i < attribute->integers.count; i++)
        tw_wire_put_integer(&out, TW_ATTRIBUTE_INTS, attribute->integers.items[i]);
    for (int i = 0; i < attribute->texts.count; i++)
        tw_wire_put_string(&out, TW_ATTRIBUTE_STRINGS, attribute->texts.items[i]);
    tw_wire_put_integer(&out, TW_ATTRIBUTE_KIND, attribute->kind);
    tw_wire_put_message(node, TW_NODE_ATTRIBUTE, &out);
}

void tw_onnx_put_node(tw_text *graph, const tw_onnx_node *node) {
    tw_text out = {.arena = graph->arena};
    for (int i = 0; i < node->inputs.count; i++)
        tw_wire_put_string(&out, TW_NODE_INPUT, node->inputs.items[i]);
    for (int i = 0; i < node->outputs.count; i++)
        tw_wire_put_string(&out, TW_NODE_OUTPUT, node->outputs.items[i]);
    tw_wire_put_string(&out, TW_NODE_NAME, node->name);
    tw_wire_put_string(&out, TW_NODE_OP, node->op);
    for (int i = 0; i < node->attributes.count; i++)
        put_attribute(&out, &node->attributes.items[i]);
    tw_wire_put_string(&out, TW_NODE_DOMAIN, node->domain);
    tw_wire_put_message(graph, TW_GRAPH_NODE, &out);
}

void tw_onnx_put_value(tw_text *graph, int number, const char *name, const tw_type *type) {
    tw_text empty = {.arena = graph->arena};
    tw_text shape = empty, tensor = empty, any_type = empty, value = empty;
    for (int i = 0; i < type->rank; i++) {
        tw_text dim = empty;
        tw_wire_put_integer(&dim, TW_DIM_SIZE, type->dims[i]);
        tw_wire_put_message(&shape, TW_SHAPE_DIM, &dim);
    }
    tw_wire_put_integer(&tensor, TW_TYPE_ELEMENT, tw_onnx_element_of(type->dtype));
    tw_wire_put_message(&tensor, TW_TYPE_SHAPE, &shape);
    tw_wire_put_message(&any_type, TW_TYPE_TENSOR, &tensor);
    tw_wire_put_string(&value, TW_VALUE_NAME, name);
    tw_wire_put_message(&value, TW_VALUE_TYPE, &any_type);
    tw_wire_put_message(graph, number, &value);
}

void tw_onnx_put_opset(tw_text *model, const tw_onnx_opset *opset) {
    tw_text out = {.arena = model->arena};
    tw_wire_put_string(&out, TW_OPSET_DOMAIN, opset->domain);
    tw_wire_put_integer(&out, TW_OPSET_VERSION, opset->version);
    tw_wire_put_message(model, TW_MODEL_OPSET, &out);
}

void tw_onnx_put_metadata(tw_text *model, const tw_onnx_property *entry) {
    tw_text out = {.arena = model->arena};
    tw_wire_put_string(&out, TW_PROPERTY_KEY, entry->key);
    tw_wire_put_string(&out, TW_PROPERTY_VALUE, entry->value);
    tw_wire_put_message(model, TW_MODEL_METADATA, &out);
}
