/* fp32 as the design's RTL computes it, bit for bit. Subnormal operands and results are zero, and
 * the functions are approximations that hold only in part of the range. */
#ifndef TW_TARGETS_VTPU_RTL_FLOAT_H
#define TW_TARGETS_VTPU_RTL_FLOAT_H

#include "tensor/narrow.h"

enum { TW_VTPU_NAN = 0x7fc00000 };

static inline float tw_vtpu_rtl_flush(float x) {
    uint32_t bits = tw_float_bits(x);
    return tw_bits_float(bits & (bits & 0x7f800000 ? 0xffffffff : 0x80000000));
}

/* A NaN is positive. */
float tw_vtpu_rtl_add(float a, float b);
/* A NaN has the sign that a number would have. */
float tw_vtpu_rtl_multiply(float a, float b);
/* By sign and magnitude, so a positive NaN always wins and a negative one always loses. */
float tw_vtpu_rtl_maximum(float a, float b);

float tw_vtpu_rtl_exp(float x);
float tw_vtpu_rtl_reciprocal(float x);
float tw_vtpu_rtl_reciprocal_root(float x);

#endif
