/* Pairing a model with the one that it was made from, such as before it was quantised. */
#ifndef TW_DRIVER_STEPS_REFERENCE_H
#define TW_DRIVER_STEPS_REFERENCE_H

#include "driver/request.h"

/* The settings of the kind tw_kind_onnx. */
typedef struct {
    const char *reference;
} tw_reference_settings;

/* Two optimised graphs with the same inputs and outputs. The model's own outputs are followed by
 * one for each of `layers`: its last value that the reference has too, by name and type. */
typedef struct {
    tw_graph *model, *reference;
    tw_ints layers;
} tw_paired_graphs;

tw_status tw_load_paired_graphs(const tw_request *request, const char *reference,
                                const tw_named_tensors *inputs, tw_paired_graphs *pair,
                                tw_error *err);

#endif
