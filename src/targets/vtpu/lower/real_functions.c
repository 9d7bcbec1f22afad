/* Functions of floats that are right for zeros, infinities and NaN too. Each keeps the hardware's
 * approximations (rtl_float.c) within the range where they hold. */
#include "targets/vtpu/lower/recipe.h"

typedef tw_vtpu_vector vector;

static vector plus(const tw_vtpu_chunk *c, vector x, float term) {
    return TW_TWO(FADD, x, tw_vtpu_real(term));
}

static vector times(const tw_vtpu_chunk *c, vector x, float factor) {
    return x.count ? TW_TWO(FMUL, x, tw_vtpu_real(factor))
                   : tw_vtpu_real(tw_bits_float(x.bits) * factor);
}

/* These two may drop a NaN. */
static vector at_least(const tw_vtpu_chunk *c, vector x, float least) {
    return TW_TWO(FMAX, x, tw_vtpu_real(least));
}

static vector scaled_to_at_most(const tw_vtpu_chunk *c, vector x, float factor, float most) {
    return times(c, at_least(c, times(c, x, -factor), -most), -1);
}

vector tw_vtpu_with_positive_nan(const tw_vtpu_chunk *c, const vector *x) {
    return tw_vtpu_may_be_negative_nan(*x) ? plus(c, *x, -0.0F) : *x;
}

vector tw_vtpu_negate(const tw_vtpu_chunk *c, const vector *x) {
    return times(c, *x, -1);
}

vector tw_vtpu_maximum(const tw_vtpu_chunk *c, const vector *x) {
    vector first = tw_vtpu_with_positive_nan(c, &x[0]);
    return TW_TWO(FMAX, first, tw_vtpu_with_positive_nan(c, &x[1]));
}

vector tw_vtpu_minimum(const tw_vtpu_chunk *c, const vector *x) {
    vector first = times(c, x[0], -1);
    return times(c, tw_vtpu_maximum(c, (vector[]){first, times(c, x[1], -1)}), -1);
}

/* Doubling the bits drops the sign. */
static vector is_not_infinite(const tw_vtpu_chunk *c, vector x) {
    vector infinity = {.bits = -(2 * tw_float_bits(INFINITY))};
    vector sign = TW_WITH(VCLAMP, TW_TWO(VADD, TW_WITH(VSCALE, x, 2), infinity), 1);
    return TW_TWO(VMUL, tw_vtpu_again(c, sign), sign);
}

/* FRECIP holds up to 8e37, so both sides shrink first. It takes infinity to infinity. */
vector tw_vtpu_divide(const tw_vtpu_chunk *c, const vector *x) {
    const float shrink = 0.125F;
    if (!x[1].count && fpclassify(1 / tw_bits_float(x[1].bits)) != FP_SUBNORMAL)
        return times(c, x[0], 1 / tw_bits_float(x[1].bits));
    vector divisor = times(c, x[1], shrink), inverse = TW_ONE(FRECIP, tw_vtpu_again(c, divisor));
    inverse = TW_TWO(VMUL, inverse, is_not_infinite(c, divisor));
    return TW_TWO(FMUL, times(c, x[0], shrink), inverse);
}

/* x / sqrt(x), with the divisor kept finite and above zero. */
vector tw_vtpu_sqrt(const tw_vtpu_chunk *c, const vector *x) {
    vector inside = scaled_to_at_most(c, tw_vtpu_again(c, *x), 1.0F / 16, 0x1p124F);
    vector inverse = times(c, TW_ONE(FRSQRT, at_least(c, inside, 0x1p-125F)), 1.0F / 4);
    /* Adding zero takes the sign off -0. As floats, the integers -1, 0 and 1 are NaN, 0 and 0. */
    vector nan_if_negative = TW_WITH(VCLAMP, plus(c, tw_vtpu_again(c, *x), 0), 1);
    return TW_TWO(FMUL, *x, TW_TWO(FADD, inverse, nan_if_negative));
}

/* FEXP overflows from 88.38, too soon, so it gives half. It also takes a NaN for a number, but the
 * result is above the argument, so their maximum brings that back. */
vector tw_vtpu_exp(const tw_vtpu_chunk *c, const vector *x) {
    vector argument = plus(c, *x, -0.693147181F), half = TW_ONE(FEXP, tw_vtpu_again(c, argument));
    return TW_TWO(FMAX, TW_TWO(FADD, tw_vtpu_again(c, half), half), argument);
}

vector tw_vtpu_expm1(const tw_vtpu_chunk *c, const vector *x) {
    return plus(c, tw_vtpu_exp(c, x), -1);
}

/* FSIGMOID has reached 0 at `least`, and goes wrong further down. */
vector tw_vtpu_sigmoid(const tw_vtpu_chunk *c, const vector *x) {
    const float least = -87.5F;
    vector argument = at_least(c, tw_vtpu_with_positive_nan(c, x), least);
    vector result = TW_ONE(FSIGMOID, tw_vtpu_again(c, argument));
    vector nan_or_no_more_than_zero = plus(c, times(c, argument, -1), least);
    return TW_TWO(FMAX, result, nan_or_no_more_than_zero);
}

/* p / sqrt(1 + p^2), where p is x times a polynomial in x^2 with these terms, the highest first.
 * Past `reach` that is a line through 1, which is then cut off. FRSQRT is the most exact function
 * that the hardware has, and this form keeps its digits near zero. */
static vector saturating(const tw_vtpu_chunk *c, vector x, const float *terms, int count,
                         float reach) {
    vector square = TW_TWO(FMUL, tw_vtpu_again(c, x), tw_vtpu_again(c, x));
    square = scaled_to_at_most(c, square, 1, reach * reach);
    vector sum = tw_vtpu_real(terms[0]);
    for (int i = 1; i < count; i++)
        sum = plus(c, TW_TWO(FMUL, tw_vtpu_again(c, square), sum), terms[i]);
    vector sum_squared = TW_TWO(FMUL, tw_vtpu_again(c, sum), tw_vtpu_again(c, sum));
    vector slope = TW_TWO(FMUL, sum, TW_ONE(FRSQRT, plus(c, TW_TWO(FMUL, square, sum_squared), 1)));
    vector raised = tw_vtpu_maximum(c, (vector[]){TW_TWO(FMUL, x, slope), tw_vtpu_real(-1)});
    return tw_vtpu_minimum(c, (vector[]){raised, tw_vtpu_real(1)});
}

/* Both polynomials are minimax fits for the result's relative error. */
vector tw_vtpu_tanh(const tw_vtpu_chunk *c, const vector *x) {
    static const float terms[] = {3.54868096e-6F, 1.92209856e-4F, 8.34779419e-3F, 0.166658867F, 1};
    return saturating(c, *x, terms, TW_LENGTH(terms), 9);
}

vector tw_vtpu_erf(const tw_vtpu_chunk *c, const vector *x) {
    static const float terms[] = {3.53522828e-5F, -2.85504621e-5F, 1.84649287e-3F, 0.0120915543F,
                                  0.0807326218F,  0.342183164F,    1.12837917F};
    return saturating(c, *x, terms, TW_LENGTH(terms), 4);
}
