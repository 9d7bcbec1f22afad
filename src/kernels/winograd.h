/* Dense 3x3 convolutions of stride 1 by Winograd's method. In f32 that is F(4x4, 3x3), which needs
 * a quarter of the multiplications and rounds differently from the direct sum. Bytes take F(2x2,
 * 3x3), which needs four ninths of them and is exact. */
#ifndef TW_KERNELS_WINOGRAD_H
#define TW_KERNELS_WINOGRAD_H

#include "kernels/contract.h"

typedef struct {
    int64_t weights, workspace; /* bytes, both multiples of 64 */
} tw_winograd_needs;

/* False if the job is no such convolution, or one too small to gain. */
bool tw_winograd_suits(const tw_cpu *cpu, const tw_contraction *job, tw_winograd_needs *needs);

/* Transforms b, for jobs that differ from this one only in their addresses. */
void tw_winograd_weights(tw_cpu *cpu, const tw_contraction *job, void *weights);

void tw_winograd_run(tw_cpu *cpu, const tw_contraction *job, const void *weights, void *workspace);

#endif
