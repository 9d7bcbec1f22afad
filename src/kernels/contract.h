/* Sums of products over any strided axes: matmul, batched or not, and convolution of a padded
 * block, whose taps are axes with overlapping strides. */
#ifndef TW_KERNELS_CONTRACT_H
#define TW_KERNELS_CONTRACT_H

#include "kernels/operand.h"

/* c = the sum of a * b over the box's last `summed` axes, along which c's strides are ignored.
 * Floating-point types sum in f32 (f64 in f64); integers sum exactly, wrapping at c's width. */
typedef struct {
    tw_box box;
    int summed;
    tw_operand a, b, c;
    bool accumulate;   /* adds to what c holds */
    tw_dtype round_to; /* bf16, f16 or fp8 rounds a and b first; any other type leaves them alone */
} tw_contraction;

void tw_contract(tw_cpu *cpu, const tw_contraction *job);

#endif
