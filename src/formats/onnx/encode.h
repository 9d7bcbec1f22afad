/* ONNX's messages as bytes. Each function appends one field to the message that holds it. */
#ifndef TW_FORMATS_ONNX_ENCODE_H
#define TW_FORMATS_ONNX_ENCODE_H

#include "formats/onnx/proto.h"
#include "formats/onnx/wire.h"

/* To a graph. NULL strings are left out; attributes may be numbers, text or lists of them. */
void tw_onnx_put_node(tw_text *graph, const tw_onnx_node *node);
/* To a graph, as field TW_GRAPH_INPUT or TW_GRAPH_OUTPUT. */
void tw_onnx_put_value(tw_text *graph, int number, const char *name, const tw_type *type);

/* To a model. */
void tw_onnx_put_opset(tw_text *model, const tw_onnx_opset *opset);
void tw_onnx_put_metadata(tw_text *model, const tw_onnx_property *entry);

#endif
