/* The constants and the order of the steps are those of rtl/primitive in A-Ravioli/vTPU, 5d11084.
 */
#include "targets/vtpu/rtl_float.h"

#include "base/list.h"

static const uint32_t SIGN = 0x80000000;

float tw_vtpu_rtl_add(float a, float b) {
    float sum = tw_vtpu_rtl_flush(a) + tw_vtpu_rtl_flush(b);
    return isnan(sum) ? tw_bits_float(TW_VTPU_NAN) : tw_vtpu_rtl_flush(sum);
}

float tw_vtpu_rtl_multiply(float a, float b) {
    /* The product is rounded to 24 bits first, and from here that gives a normal number. */
    const double least = 0x1.ffffffp-127;
    uint32_t sign = (tw_float_bits(a) ^ tw_float_bits(b)) & SIGN;
    double exact = (double)tw_vtpu_rtl_flush(a) * tw_vtpu_rtl_flush(b);
    if (isnan(exact))
        return tw_bits_float(sign | TW_VTPU_NAN);
    return fabs(exact) < least ? tw_bits_float(sign) : (float)exact;
}

static uint32_t rank_of(float x) {
    uint32_t bits = tw_float_bits(x);
    return bits & SIGN ? ~bits : bits | SIGN;
}

float tw_vtpu_rtl_maximum(float a, float b) {
    return rank_of(a) > rank_of(b) ? a : b;
}

/* 2^k, times six terms of the series for the remainder. A NaN is cut to 127 like a number. */
float tw_vtpu_rtl_exp(float x) {
    static const float terms[] = {1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F, 1, 1};
    const float log2_e = 1.44269504F, ln_2 = 0.693147181F;
    x = fabsf(x) <= 127 ? x : copysignf(127, x);
    float k = roundf(tw_vtpu_rtl_multiply(x, log2_e));
    float remainder = tw_vtpu_rtl_add(x, -tw_vtpu_rtl_multiply(k, ln_2)), series = terms[0];
    for (int i = 1; i < TW_LENGTH(terms); i++)
        series = tw_vtpu_rtl_add(tw_vtpu_rtl_multiply(series, remainder), terms[i]);
    float power = k < -126 ? 0 : k > 127 ? INFINITY : tw_bits_float((uint32_t)(k + 127) << 23);
    return tw_vtpu_rtl_multiply(series, power);
}

/* Two of Newton's steps from a guess, which wraps above 1.6e38. */
float tw_vtpu_rtl_reciprocal(float x) {
    float size = fabsf(x), guess = tw_bits_float(0x7ef127ea - tw_float_bits(size));
    for (int i = 0; i < 2; i++)
        guess = tw_vtpu_rtl_multiply(guess, tw_vtpu_rtl_add(2, -tw_vtpu_rtl_multiply(size, guess)));
    return copysignf(guess, x);
}

/* Three of Newton's steps. They square the guess, which overflows at 0 and vanishes above 8e37. */
float tw_vtpu_rtl_reciprocal_root(float x) {
    float half = tw_vtpu_rtl_multiply(0.5F, x);
    float guess = tw_bits_float(0x5f3759df - (tw_float_bits(x) >> 1));
    for (int i = 0; i < 3; i++) {
        float excess = tw_vtpu_rtl_multiply(half, tw_vtpu_rtl_multiply(guess, guess));
        guess = tw_vtpu_rtl_multiply(guess, tw_vtpu_rtl_add(1.5F, -excess));
    }
    return guess;
}
