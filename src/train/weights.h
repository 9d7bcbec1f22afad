/* Which initializers of an ONNX model are trained. */
#ifndef TW_TRAIN_WEIGHTS_H
#define TW_TRAIN_WEIGHTS_H

#include "base/env.h"
#include "base/table.h"
#include "formats/onnx/proto.h"
#include "graph/graph.h"

/* The user's word on initializers, by their names. */
typedef struct {
    tw_table frozen, unfrozen;
} tw_weight_choice;

/* Enters the initializers that the patterns match. `option` is for the error if one matches none.
 */
tw_status tw_match_initializers(tw_arena *arena, const tw_onnx_graph *graph, const char *option,
                                tw_strings patterns, tw_table *matched, tw_error *err);

/* Nodes of `cut`. It warns where the file leaves a doubt. With `reads_marks`, what PyTorch's
 * exporter calls a parameter is a weight even as a scalar, and what it calls anything else is not.
 */
tw_ids tw_choose_weights(const tw_env *env, const tw_onnx_graph *graph, const tw_graph *cut,
                         const tw_weight_choice *choice, bool reads_marks);

#endif
