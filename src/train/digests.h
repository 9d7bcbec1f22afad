/* Checksums of what a run trains and trains on, for its checkpoint. */
#ifndef TW_TRAIN_DIGESTS_H
#define TW_TRAIN_DIGESTS_H

#include "formats/onnx/proto.h"
#include "graph/graph.h"
#include "train/examples.h"

/* Lines of text. They depend on contents alone, so the files may move. */
const char *tw_training_digests(tw_arena *arena, const tw_onnx_model *model, const tw_graph *cut,
                                const tw_dataset *examples);

#endif
