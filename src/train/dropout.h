/* Importing a model for training, where each Dropout multiplies by a mask. */
#ifndef TW_TRAIN_DROPOUT_H
#define TW_TRAIN_DROPOUT_H

#include "formats/onnx/import.h"
#include "train/trainer.h"

/* The masks are the graph's last inputs, in the order of `masks`. */
tw_status tw_import_with_masks(tw_arena *arena, const tw_onnx_model *model,
                               const tw_onnx_bindings *bindings, tw_graph **graph, tw_masks *masks,
                               tw_error *err);

/* Those that a cut of that graph still has. */
tw_masks tw_masks_in(tw_arena *arena, const tw_masks *masks, const tw_graph *cut);

#endif
