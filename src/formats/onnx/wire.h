/* Protobuf's wire format, a field at a time, and the field numbers of ONNX's messages. */
#ifndef TW_FORMATS_ONNX_WIRE_H
#define TW_FORMATS_ONNX_WIRE_H

#include "base/file.h"
#include "base/text.h"

/* clang-format off */
enum { TW_MODEL_IR_VERSION = 1, TW_MODEL_PRODUCER = 2, TW_MODEL_GRAPH = 7, TW_MODEL_OPSET = 8,
       TW_MODEL_METADATA = 14, TW_MODEL_FUNCTION = 25 };
enum { TW_OPSET_DOMAIN = 1, TW_OPSET_VERSION = 2 };
enum { TW_PROPERTY_KEY = 1, TW_PROPERTY_VALUE = 2 };
enum { TW_GRAPH_NODE = 1, TW_GRAPH_NAME = 2, TW_GRAPH_INITIALIZER = 5, TW_GRAPH_INPUT = 11,
       TW_GRAPH_OUTPUT = 12, TW_GRAPH_VALUE_INFO = 13, TW_GRAPH_SPARSE_INITIALIZER = 15 };
enum { TW_FUNCTION_NAME = 1, TW_FUNCTION_INPUT = 4, TW_FUNCTION_OUTPUT = 5, TW_FUNCTION_NODE = 7,
       TW_FUNCTION_OPSET = 9, TW_FUNCTION_DOMAIN = 10, TW_FUNCTION_DEFAULT = 11,
       TW_FUNCTION_OVERLOAD = 13 };
enum { TW_NODE_INPUT = 1, TW_NODE_OUTPUT = 2, TW_NODE_NAME = 3, TW_NODE_OP = 4,
       TW_NODE_ATTRIBUTE = 5, TW_NODE_DOMAIN = 7, TW_NODE_OVERLOAD = 8 };
enum { TW_ATTRIBUTE_NAME = 1, TW_ATTRIBUTE_FLOAT, TW_ATTRIBUTE_INT, TW_ATTRIBUTE_STRING,
       TW_ATTRIBUTE_TENSOR, TW_ATTRIBUTE_GRAPH, TW_ATTRIBUTE_FLOATS, TW_ATTRIBUTE_INTS,
       TW_ATTRIBUTE_STRINGS, TW_ATTRIBUTE_KIND = 20, TW_ATTRIBUTE_REFERENCE = 21 };
enum { TW_TENSOR_DIMS = 1, TW_TENSOR_ELEMENT = 2, TW_TENSOR_FLOATS = 4, TW_TENSOR_INT32S = 5,
       TW_TENSOR_INT64S = 7, TW_TENSOR_NAME = 8, TW_TENSOR_RAW = 9, TW_TENSOR_DOUBLES = 10,
       TW_TENSOR_UINT64S = 11, TW_TENSOR_EXTERNAL = 13, TW_TENSOR_LOCATION = 14 };
enum { TW_VALUE_NAME = 1, TW_VALUE_TYPE = 2 };
enum { TW_TYPE_TENSOR = 1, TW_TYPE_SEQUENCE = 4, TW_TYPE_MAP = 5, TW_TYPE_SPARSE = 8,
       TW_TYPE_OPTIONAL = 9 };
enum { TW_TYPE_ELEMENT = 1, TW_TYPE_SHAPE = 2 };
enum { TW_SHAPE_DIM = 1 };
enum { TW_DIM_SIZE = 1, TW_DIM_SYMBOL = 2 };
/* clang-format on */

typedef enum { TW_WIRE_VARINT, TW_WIRE_64BIT, TW_WIRE_BYTES, TW_WIRE_32BIT = 5 } tw_wire_kind;

typedef struct {
    uint32_t number;
    tw_wire_kind kind;
    uint64_t bits;    /* of a number */
    tw_bytes payload; /* of a string or message; empty for a number */
    tw_bytes encoded; /* with its tag */
} tw_wire_field;

/* Takes the first field off `rest`. Returns false at the end, and at a field that is malformed or
 * runs past the end, which then stays in `rest`. */
bool tw_wire_next(tw_bytes *rest, tw_wire_field *field);

/* The same for the numbers in a packed field. */
bool tw_wire_next_number(tw_bytes *rest, tw_wire_kind kind, uint64_t *bits);

void tw_wire_put_integer(tw_text *out, int number, int64_t value);
void tw_wire_put_float(tw_text *out, int number, float value);
/* Starts a string or message, whose `size` bytes must follow. */
void tw_wire_put_header(tw_text *out, int number, size_t size);
/* Writes nothing for NULL. */
void tw_wire_put_string(tw_text *out, int number, const char *text);
void tw_wire_put_message(tw_text *out, int number, const tw_text *message);

#endif
