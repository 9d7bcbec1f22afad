/* Which BatchNormalization layers of a model learn their statistics. */
#ifndef TW_TRAIN_STATISTICS_H
#define TW_TRAIN_STATISTICS_H

#include "base/env.h"
#include "base/table.h"
#include "formats/onnx/proto.h"
#include "train/batch_norm.h"

/* Those in `cut` whose statistics are not `frozen`. It warns of one that cannot learn them. */
tw_batch_norms tw_find_batch_norms(const tw_env *env, const tw_onnx_model *model,
                                   const tw_graph *cut, const tw_table *frozen, int64_t batch);

/* Makes each of the main graph's use the statistics of the batch, for timing a training step. */
void tw_enter_training_mode(tw_arena *arena, tw_onnx_model *model);

#endif
