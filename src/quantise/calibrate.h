/* Running a model on sample inputs to find the range of chosen values. */
#ifndef TW_QUANTISE_CALIBRATE_H
#define TW_QUANTISE_CALIBRATE_H

#include "base/env.h"
#include "formats/inputs.h"
#include "formats/onnx/proto.h"
#include "graph/graph.h"

typedef struct {
    tw_graph *graph;         /* for one batch, as the model has it */
    tw_named_tensors inputs; /* all the samples, in the graph's order */
    int64_t samples, batch;
} tw_calibration;

typedef struct {
    float low, high; /* zero lies between them */
} tw_value_range;

/* Reads the samples, and imports the model for a batch of them. */
tw_status tw_calibration_read(tw_arena *arena, const tw_input_sources *samples,
                              const tw_onnx_model *model, tw_calibration *calibration,
                              tw_error *err);

/* The range of each of `values`, which are f32. Below 100, `percentile` leaves out the rest of the
 * elements at each end. */
tw_status tw_calibrate(const tw_env *env, const tw_calibration *calibration, const tw_ports *values,
                       double percentile, tw_value_range *ranges, tw_error *err);

#endif
