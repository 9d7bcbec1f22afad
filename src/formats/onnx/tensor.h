/* ONNX's element types and stored tensors, as ours. */
#ifndef TW_FORMATS_ONNX_TENSOR_H
#define TW_FORMATS_ONNX_TENSOR_H

#include "formats/onnx/proto.h"
#include "graph/graph.h"

/* Reads a .pb file that holds one TensorProto. */
tw_status tw_onnx_read_tensor(tw_arena *arena, const char *path, tw_tensor *tensor, tw_error *err);

/* ONNX's lower-case name for an element type: "float", "int64", "string". */
const char *tw_onnx_element_name(int64_t element);
/* Refuses, by name, a type that we lack. */
tw_status tw_onnx_dtype(int64_t element, tw_dtype *dtype, tw_error *err);
/* ONNX's number for one of our types, or 0. */
int64_t tw_onnx_element_of(tw_dtype dtype);

/* The type of a stored tensor and where its elements are. Raw and external data are not read, and
 * external data must lie inside `folder`. Four-bit integers are widened to eight bits. */
tw_status tw_onnx_locate(tw_arena *arena, const tw_onnx_tensor *tensor, const char *folder,
                         tw_type *type, tw_data *data, tw_error *err);

/* The same, with external data mapped. */
tw_status tw_onnx_load(tw_arena *arena, const tw_onnx_tensor *tensor, const char *folder,
                       tw_tensor *value, tw_error *err);

#endif
