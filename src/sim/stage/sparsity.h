/* Which of a stage's operations work on N:M sparse weights. */
#ifndef TW_SIM_STAGE_SPARSITY_H
#define TW_SIM_STAGE_SPARSITY_H

#include "sim/stage/decode.h"

/* Sets `sparsity` in the infos of each matmul with weights, and of the copies that fetch them. */
void tw_mark_sparse_weights(tw_decoded_stage *decoded);

/* What is left of `bytes` of weights: the kept values, each with its place in its block. */
int64_t tw_sparse_bytes(int64_t bytes, tw_dtype dtype, tw_ratio sparsity);

#endif
