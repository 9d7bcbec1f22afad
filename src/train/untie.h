/* PyTorch's exporter stores equal initializers once, and makes the others Identity nodes. In a new
 * model that joins every bias of zeros of one size, so training must part them again. */
#ifndef TW_TRAIN_UNTIE_H
#define TW_TRAIN_UNTIE_H

#include "base/table.h"
#include "formats/onnx/edit.h"

/* `untied` is a copy to import, in which each Identity of an f32 initializer is an initializer of
 * its own. `edit`, which is of `model`, receives the same change. */
tw_status tw_untie_initializers(tw_arena *arena, const tw_onnx_model *model, tw_onnx_edit *edit,
                                tw_onnx_model **untied, tw_error *err);

/* Its newer exporter merges them outright, so that a new BatchNormalization reads a bias as its
 * mean and a scale as its variance. This gives it initializers of its own, in `untied` and `edit`.
 */
tw_status tw_untie_statistics(tw_arena *arena, const tw_onnx_model *model, tw_onnx_edit *edit,
                              tw_onnx_model *untied, tw_error *err);

/* By an initializer's name, how many inputs of nodes it is. */
tw_table tw_count_initializer_readers(tw_arena *arena, const tw_onnx_graph *graph);

#endif
