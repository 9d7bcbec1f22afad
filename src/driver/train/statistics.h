/* Which BatchNormalization layers of a model learn their statistics. */
#ifndef TW_DRIVER_TRAIN_STATISTICS_H
#define TW_DRIVER_TRAIN_STATISTICS_H

#include "base/table.h"
#include "driver/request.h"
#include "formats/onnx/proto.h"
#include "train/batch_norm.h"

/* Those in `cut` whose statistics are not `frozen`. It warns of one that cannot learn them. */
tw_batch_norms tw_find_batch_norms(const tw_request *request, const tw_onnx_model *model,
                                   const tw_graph *cut, const tw_table *frozen, int64_t batch);

#endif
