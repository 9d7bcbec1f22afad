/* Writing QuantizeLinear and DequantizeLinear nodes into an ONNX model. */
#ifndef TW_QUANTISE_QDQ_H
#define TW_QUANTISE_QDQ_H

#include "base/table.h"
#include "formats/onnx/edit.h"
#include "quantise/calibrate.h"

typedef struct {
    tw_arena *arena;
    const tw_onnx_model *model;
    tw_onnx_edit *edit;
    tw_table mentions; /* how often each name is read, in subgraphs too; 0 if it only exists */
    tw_table initializers;
    bool has_axis; /* whether the opset has scales by channel */
} tw_qdq_writer;

typedef struct {
    const char *name; /* of the dequantised value */
    float scale;      /* of an activation, as is the zero point */
    int zero;
    double error; /* of weights: the root mean square, relative to theirs */
} tw_qdq_value;

/* Refuses an opset from before quantisation. */
tw_status tw_qdq_start(tw_arena *arena, const tw_onnx_model *model, tw_qdq_writer *writer,
                       tw_error *err);

/* Both add their nodes ahead of node `before`. */
tw_qdq_value tw_qdq_activation(tw_qdq_writer *writer, int before, const char *name,
                               tw_value_range range, tw_dtype dtype);
/* Symmetric int8, with a scale for each place along `axis`, or just one if that is negative. */
tw_status tw_qdq_weights(tw_qdq_writer *writer, int before, const char *name,
                         const tw_tensor *weights, int axis, tw_qdq_value *value, tw_error *err);

/* Points a node's input at a new value. An initializer that nothing reads any more is dropped. */
void tw_qdq_rewire(tw_qdq_writer *writer, int node, int input, const char *name);

#endif
