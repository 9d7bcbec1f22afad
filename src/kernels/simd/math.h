/* Elementary functions of f32 vectors, within a few units in the last place. Coefficients are
 * minimax fits of the relative error, highest power first. */
#ifndef TW_KERNELS_SIMD_MATH_H
#define TW_KERNELS_SIMD_MATH_H

#include "base/list.h"
#include "kernels/simd/vector.h"

INLINE floats polynomial(floats x, const float *coefficients, int count) {
    floats sum = splat(coefficients[0]);
    UNROLLED for (int i = 1; i < count; i++) sum = multiply_add(sum, x, splat(coefficients[i]));
    return sum;
}
#define POLYNOMIAL(x, coefficients) polynomial(x, coefficients, TW_LENGTH(coefficients))

INLINE floats magnitude(floats x) {
    return (floats)((ints)x & INT32_MAX);
}

INLINE floats with_sign_of(floats size, floats x) {
    return (floats)((ints)size | ((ints)x & INT32_MIN));
}

INLINE floats round_to_even(floats x) {
#if AVX2
    return _mm256_round_ps(x, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
#else
    floats size = magnitude(x);
    return choose(size < 0x1p23f, with_sign_of(size + 0x1p23f - 0x1p23f, x), x);
#endif
}

INLINE floats round_down(floats x) {
    floats nearest = round_to_even(x);
    return choose(nearest > x, nearest - 1, nearest);
}

/* ln 2 in two parts, the first with bits to spare so that its small multiples are exact. */
static const float LN2_HIGH = 0x1.62e4p-1f, LN2_LOW = 0x1.7f7d1cp-20f;

INLINE floats exponential(floats x) {
    static const float series[] = {
        1.390128677e-03f, 8.363145100e-03f, 4.166685341e-02f, 1.666657729e-01f, 0.5f, 1, 1};
    const float whole = 0x1.8p23f; /* adding this leaves an integer in the low bits */
    x = clamp(x, -105, 89);
    floats shifted = multiply_add(x, splat((float)M_LOG2E), splat(whole)), n = shifted - whole;
    floats rest = multiply_add(n, splat(-LN2_LOW), multiply_add(n, splat(-LN2_HIGH), x));
    /* Two factors reach both infinity and the subnormals. */
    bits exponents = (bits)shifted - (tw_float_bits(whole) - 2 * 127), half = exponents >> 1;
    return POLYNOMIAL(rest, series) * (floats)(half << 23) * (floats)((exponents - half) << 23);
}

INLINE floats logarithm(floats x) {
    /* log m = 2 atanh((m - 1) / (m + 1)), for m within a factor of root 2 of 1. */
    static const float series[] = {2.0f / 9, 2.0f / 7, 2.0f / 5, 2.0f / 3, 2};
    ints subnormal = x < 0x1p-126f;
    bits word = (bits)choose(subnormal, x * 0x1p23f, x);
    ints exponent = (ints)(word - tw_float_bits((float)M_SQRT1_2)) >> 23;
    floats m = (floats)(word - ((bits)exponent << 23)), n = to_floats(exponent - (subnormal & 23));
    floats s = (m - 1) / (m + 1);
    floats y = multiply_add(n, splat(LN2_HIGH), s * POLYNOMIAL(s * s, series) + n * LN2_LOW);
    floats special = choose(x == 0, splat(-INFINITY), choose(x < 0, splat(NAN), x));
    return choose((x > 0) & (x < INFINITY), y, special);
}

/* An odd function that is exactly 1 from `limit` on. */
INLINE floats saturating(floats x, floats ratio, float limit) {
    floats size = magnitude(x), one = splat(1);
    return with_sign_of(choose(size >= limit, one, smaller(one, size * ratio)), x);
}

INLINE floats hyperbolic_tangent(floats x) {
    static const float above[] = {1.335465310e-08f, 2.060907583e-05f, 3.495587702e-03f,
                                  1.338102527e-01f, 1};
    static const float below[] = {7.776554755e-07f, 3.285634148e-04f, 2.587698054e-02f,
                                  4.671434086e-01f, 1};
    return saturating(x, POLYNOMIAL(x * x, above) / POLYNOMIAL(x * x, below), 9);
}

INLINE floats error_function(floats x) {
    static const float above[] = {2.050084038e-06f, 2.848837278e-04f, 3.765651761e-03f,
                                  5.274883071e-02f, 1.904072480e-01f, 1.128379146e+00f};
    static const float below[] = {3.809173412e-05f, 1.162544373e-03f, 1.496928590e-02f,
                                  1.141094386e-01f, 5.020767707e-01f, 1};
    return saturating(x, POLYNOMIAL(x * x, above) / POLYNOMIAL(x * x, below), 3.92f);
}

#endif
