/* A parsed ONNX model as a graph of primitives. One model may be imported many times. */
#ifndef TW_FORMATS_ONNX_IMPORT_H
#define TW_FORMATS_ONNX_IMPORT_H

#include "formats/onnx/proto.h"
#include "graph/graph.h"

typedef struct {
    const char *name;
    int64_t size;
} tw_onnx_bound_dim;

typedef struct {
    const char *name; /* may be NULL if the model needs exactly one input */
    tw_tensor value;  /* with NULL data, only the type is given */
} tw_onnx_given;

typedef enum {
    TW_GIVEN_FIX_SHAPES, /* a small one that decides a shape or an attribute is folded */
    TW_GIVEN_ARE_FINAL,  /* so is a flag or a count that decides an If or a Loop */
    TW_GIVEN_ARE_SAMPLES /* none is folded: later runs have other values */
} tw_given_values;

/* What the user says about the inputs. A dimension that has neither a size nor a symbol is called
 * INPUT:AXIS. A given tensor's shape binds its dimensions, and its value is read only if it
 * decides a shape or an attribute. `dims` also bound the sizes that depend on data, by the name of
 * the node or of its operator. A name that the model lacks is an error. */
typedef struct {
    const tw_onnx_bound_dim *dims;
    int dim_count;
    const tw_onnx_given *given;
    int given_count;
    tw_given_values values;
    tw_data_sizes measured; /* what a run found, which holds in place of what the inputs give */
    /* If there are any, only the nodes between these values are lowered. Finish with tw_extract. */
    tw_strings from, outputs;
    int64_t most_expansion; /* bytes that import may unroll, inline and tabulate; 0 for the usual */
} tw_onnx_bindings;

typedef struct {
    /* Its inputs are, in the model's order, those that have no initializer or that are given. */
    tw_graph *graph;
    /* The given inputs whose values were read: the graph is right only for those values. */
    tw_strings folded;
} tw_onnx_imported;

/* The declared inputs that have no initializer to stand in for them. */
tw_onnx_values tw_onnx_required_inputs(tw_arena *arena, const tw_onnx_model *model);

/* "f32[batch,3,224,224]" */
const char *tw_onnx_value_text(tw_arena *arena, const tw_onnx_value *value);

/* `bindings` may be NULL, and need not outlive the call. Each ONNX node is a layer; an initializer
 * is a constant node that carries its name. Errors start with the model's path. */
tw_status tw_onnx_import(tw_arena *arena, const tw_onnx_model *model,
                         const tw_onnx_bindings *bindings, tw_onnx_imported *imported,
                         tw_error *err);

#endif
