/* Choosing the layers of an ONNX model that `quantize` makes 8-bit. */
#ifndef TW_QUANTISE_LAYERS_H
#define TW_QUANTISE_LAYERS_H

#include "formats/onnx/proto.h"
#include "graph/graph.h"

/* One operand of such a layer. Layers that read the same value in the same way share one. */
typedef struct {
    tw_port value;
    int first_reader; /* among the model's nodes */
    int activation;   /* its place among those, or -1 for weights */
    int axis;         /* of the weights' output channels, or -1 */
    int range_from;   /* an activation: itself, or an earlier one that it only picks from */
} tw_quantised_operand;

typedef struct {
    int node;
    const char *name;
    tw_ints operands; /* its first inputs */
} tw_quantised_layer;

typedef struct {
    TW_LIST(tw_quantised_layer) layers;
    TW_LIST(tw_quantised_operand) operands;
    tw_ports activations;
} tw_quantised_layers;

/* Every f32 product of the main graph that depends on an input, and the poolings, resizings,
 * additions and concatenations of their results; but none that is quantised already or matches one
 * of `skipped`. `graph` is the model's. It is an error if there is none. */
tw_status tw_choose_quantised_layers(tw_arena *arena, const tw_onnx_model *model,
                                     const tw_graph *graph, const tw_strings *skipped,
                                     tw_quantised_layers *chosen, tw_error *err);

#endif
