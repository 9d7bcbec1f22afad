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

bool tw_onnx_is_nibble(int64_t element);
/* Whether it has four bits or is float8e8m0. Only a model's weights may be so, and they are located
 * as bytes. */
bool tw_onnx_is_widened(int64_t element);

/* `layout` differs from `type` only for four-bit integers: it is a row of bytes, and `type` has the
 * eight-bit type that they widen to. */
typedef struct {
    tw_type type, layout;
    tw_data data;
} tw_onnx_stored;

/* Raw and external data are not read. External data must lie in the folder of `source`, the file
 * that the tensor came from. */
tw_status tw_onnx_locate(tw_arena *arena, const tw_onnx_tensor *tensor, const char *source,
                         tw_onnx_stored *stored, tw_error *err);

/* The bytes as they are stored, with external data mapped. */
tw_status tw_onnx_stored_bytes(tw_arena *arena, const tw_onnx_tensor *tensor, const char *source,
                               tw_type *type, tw_bytes *bytes, tw_error *err);

/* The value, read-only and in place where it can be. */
tw_status tw_onnx_load(tw_arena *arena, const tw_onnx_tensor *tensor, const char *source,
                       tw_tensor *value, tw_error *err);

#endif
