/* Sums of products over any strided axes: matmul, batched or not, and convolution of a padded
 * block, whose taps are axes with overlapping strides. */
#ifndef TW_KERNELS_CONTRACT_H
#define TW_KERNELS_CONTRACT_H

#include "kernels/formula.h"

/* A formula without reductions or scans, applied to the sums while they are in cache. Its operands
 * stride over the kept axes. The sums are its input 0, so `inputs[0]` is not read. */
typedef struct {
    const tw_formula *formula;
    const tw_operand *inputs, *outputs;
} tw_epilogue;

/* c = the sum of a * b over the box's last `summed` axes, along which c's strides are ignored.
 * Floating-point types sum in f32 (f64 in f64); integers sum exactly, wrapping at c's width. */
typedef struct {
    tw_box box;
    int summed;
    tw_operand a, b, c;
    bool accumulate;   /* adds to what c holds */
    tw_dtype round_to; /* bf16, f16 or fp8 rounds a and b first; any other type leaves them alone */
    const tw_epilogue
        *epilogue;        /* optional: takes the sums in place of c, which gives their type */
    const void *packed_b; /* optional: from tw_contract_pack, and read in place of b's data */
    bool has_small_a;     /* a hint that few of a's bytes are large, as after a ReLU */
} tw_contraction;

void tw_contract(tw_cpu *cpu, const tw_contraction *job);

bool tw_packing_pays(const tw_cpu *cpu, const tw_contraction *job);

/* Lays out b for any number of jobs that differ from this one only in their addresses. Returns NULL
 * if that would not pay. */
void *tw_contract_pack(tw_arena *arena, tw_cpu *cpu, const tw_contraction *job);

#endif
