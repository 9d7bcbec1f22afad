/* ONNX files as plain structures, with no meaning given to operators. Weights stay in the mapped
 * file, unread. Absent text is "", never NULL, unless a comment says otherwise. */
#ifndef TW_FORMATS_ONNX_PROTO_H
#define TW_FORMATS_ONNX_PROTO_H

#include "base/file.h"
#include "tensor/tensor.h"

/* Of graphs inside attributes, and of functions that call functions. */
#define TW_ONNX_MAX_NESTING 64
#define TW_ONNX_MAX_ATTRIBUTES 1024 /* of one node */
/* The memory of a parsed model, which does not count its weights. */
#define TW_ONNX_MAX_FOOTPRINT ((int64_t)512 << 20)

typedef TW_LIST(int64_t) tw_int64s;
typedef struct tw_onnx_graph tw_onnx_graph;

typedef struct {
    const char *name;
    int64_t element; /* ONNX's number for the element type */
    tw_int64s dims;
    tw_bytes raw;           /* raw_data; NULL data if the values are in a typed field */
    const char *location;   /* of external data, or NULL */
    int64_t offset, length; /* there; the length is -1 if it is not stated */
    tw_bytes encoded;       /* the whole message */
} tw_onnx_tensor;

typedef enum {
    TW_ONNX_FLOAT = 1,
    TW_ONNX_INT,
    TW_ONNX_STRING,
    TW_ONNX_TENSOR,
    TW_ONNX_GRAPH,
    TW_ONNX_FLOATS,
    TW_ONNX_INTS,
    TW_ONNX_STRINGS
} tw_onnx_attribute_kind;

typedef struct {
    const char *name;
    const char *reference; /* in a function, the caller's attribute that this stands for, or NULL */
    tw_onnx_attribute_kind kind; /* zero for the kinds not listed */
    float real;
    int64_t integer;
    const char *text;
    const tw_onnx_tensor *tensor; /* or NULL, as is the graph */
    const tw_onnx_graph *graph;
    TW_LIST(float) reals;
    tw_int64s integers;
    tw_strings texts;
} tw_onnx_attribute;

typedef TW_LIST(tw_onnx_attribute) tw_onnx_attributes;

typedef struct {
    const char *name, *op, *overload;
    const char *domain;         /* "" for ONNX's own, however it is spelt */
    tw_strings inputs, outputs; /* "" where an optional one is left out */
    tw_onnx_attributes attributes;
    tw_bytes encoded;
} tw_onnx_node;

typedef struct {
    int64_t size;       /* negative if it is not fixed */
    const char *symbol; /* or NULL */
} tw_onnx_dim;

/* A declared input or output. */
typedef struct {
    const char *name;
    const char *container; /* "sequence", "map", "optional", "sparse tensor"; NULL for a tensor */
    int64_t element;
    bool has_shape;
    TW_LIST(tw_onnx_dim) dims;
} tw_onnx_value;

typedef TW_LIST(tw_onnx_value) tw_onnx_values;

struct tw_onnx_graph {
    const char *name;
    TW_LIST(tw_onnx_node) nodes;
    TW_LIST(tw_onnx_tensor) initializers;
    tw_onnx_values inputs, outputs;
    tw_onnx_values inner_values; /* those whose types the file declares */
    bool has_sparse_initializers;
    int64_t footprint; /* its share of the model's, which is a measure of the work to import it */
    tw_bytes encoded;
};

typedef struct {
    const char *domain;
    int64_t version;
} tw_onnx_opset;

typedef TW_LIST(tw_onnx_opset) tw_onnx_opsets;

typedef struct {
    const char *name, *domain, *overload;
    tw_onnx_graph body; /* its inputs and outputs have only names */
    tw_onnx_attributes defaults;
    tw_onnx_opsets opsets;
} tw_onnx_function;

typedef struct {
    const char *key, *value;
} tw_onnx_property;

typedef struct {
    const char *path, *producer;
    int64_t ir_version;
    tw_onnx_opsets opsets;
    tw_onnx_graph graph;
    TW_LIST(tw_onnx_function) functions;
    TW_LIST(tw_onnx_property) metadata;
    tw_strings external_files; /* the locations that its tensors name, each once */
    tw_bytes encoded;
} tw_onnx_model;

/* Maps and parses a file. The model, and any graph imported from it, needs `arena` to live. */
tw_status tw_onnx_read(tw_arena *arena, const char *path, tw_onnx_model **model, tw_error *err);

/* Parses a TensorProto message. */
tw_status tw_onnx_parse_tensor(tw_arena *arena, tw_bytes encoded, tw_onnx_tensor *tensor,
                               tw_error *err);

/* Whether it is that operator of ONNX's own domain. */
bool tw_onnx_is_op(const tw_onnx_node *node, const char *op);

/* NULL if there is none of that name. */
const tw_onnx_attribute *tw_onnx_find_attribute(const tw_onnx_attributes *attributes,
                                                const char *name);

/* The highest version that a domain is imported at, or 0. */
int64_t tw_onnx_opset_version(const tw_onnx_opsets *opsets, const char *domain);

#endif
