// Elementwise functions on the vector unit's 32 lanes. Metalium's own are off by up to 12%, and
// these by a few roundings of an f32. The unit takes subnormals as zero, compares floats by
// subtracting and has eight registers, so tests are made on bits, and few values stay live.
#pragma once

#include "metalium.hpp"

namespace tilewright::lanes {

using sfpi::vFloat, sfpi::vInt, sfpi::vUInt;

constexpr int32_t least_normal = 0x00800000, one = 0x3f800000, infinite = 0x7f800000,
                  not_a_number = 0x7fc00000;
// Added to a small number, this rounds it and leaves it as an integer in the sum's last bits.
constexpr float rounder = 12582912.0f;
constexpr int32_t rounder_bits = 0x4b400000;

INLINE vInt bits(vFloat x) {
    return sfpi::reinterpret<vInt>(x);
}
INLINE vFloat from_bits(vInt word) {
    return sfpi::reinterpret<vFloat>(word);
}
// Bits that are in the order of magnitudes, with every NaN above `infinite`.
INLINE vInt size(vFloat x) {
    return bits(sfpi::setsgn(x, 0));
}

// The highest term comes first.
template <typename... Terms> INLINE vFloat polynomial(vFloat x, float highest, Terms... terms) {
    vFloat sum = highest;
    ((sum = sum * x + terms), ...);
    return sum;
}

// clang-format off
INLINE vFloat same(vFloat x) { return x; }
INLINE vFloat negate(vFloat x) { return -x; }
INLINE vFloat absolute(vFloat x) { return sfpi::setsgn(x, 0); }
INLINE vFloat add(vFloat a, vFloat b) { return a + b; }
INLINE vFloat subtract(vFloat a, vFloat b) { return a - b; }
INLINE vFloat multiply(vFloat a, vFloat b) { return a * b; }
template <auto f> INLINE vFloat swapped(vFloat a, vFloat b) { return f(b, a); }

// Choosing and comparing. A truth is 0 or 1.

INLINE vFloat choose(vFloat truth, vFloat a, vFloat b) {
    v_if(size(truth) == 0) { a = b; } v_endif;
    return a;
}

INLINE vFloat is_zero(vFloat x) { return choose(x, 0.0f, 1.0f); }

INLINE vFloat sign(vFloat x) {
    v_if(size(x) != 0 && size(x) <= infinite) { x = sfpi::setsgn(vFloat(1.0f), x); } v_endif;
    return x;
}

// Negative if a comes before b, by sign and magnitude. Not by vec_min_max, with which sfpi 6.12
// overwrites an operand that is still needed.
INLINE vInt order(vFloat a, vFloat b) {
    vInt gap = size(a) - size(b);
    v_if(bits(a) < 0) { gap = size(b) - size(a); } v_endif;
    v_if((bits(a) ^ bits(b)) < 0) { gap = bits(a); } v_endif;
    return gap;
}

INLINE vFloat second_if_negative(vInt gap, vFloat a, vFloat b) {
    v_if(gap < 0 && size(a) <= infinite) { a = b; } v_endif;
    v_if(size(b) > infinite) { a = b; } v_endif;
    return a;
}

INLINE vFloat larger(vFloat a, vFloat b) { return second_if_negative(order(a, b), a, b); }
INLINE vFloat smaller(vFloat a, vFloat b) { return second_if_negative(order(b, a), a, b); }

INLINE vFloat is_equal(vFloat a, vFloat b) {
    vFloat truth = 0.0f;
    v_if(bits(a) == bits(b) && size(a) <= infinite) { truth = 1.0f; } v_endif;
    v_if((size(a) | size(b)) == 0) { truth = 1.0f; } v_endif;
    return truth;
}

INLINE vFloat is_at_most(vFloat a, vFloat b) { return is_equal(larger(a, b), b); }
INLINE vFloat is_less(vFloat a, vFloat b) { return is_at_most(a, b) - is_equal(a, b); }

INLINE vFloat round_down(vFloat x) {
    const vFloat shift = sfpi::setsgn(vFloat(8388608.0f), x); // from 2^23 all floats are whole
    vFloat whole = (x + shift) - shift;
    const vFloat rest = x - whole;
    v_if(bits(rest) < 0 && size(rest) != 0) { whole = whole - 1.0f; } v_endif;
    v_if(size(x) >= 0x4b000000) { whole = x; } v_endif;
    return whole;
}

INLINE vFloat round_up(vFloat x) { return -round_down(-x); }

// Quotients and roots, by Newton's steps on the mantissa.

INLINE vFloat reciprocal(vFloat x) {
    const vFloat m = sfpi::setexp(sfpi::setsgn(x, 1), 127); // from -1 to -2
    vFloat y = polynomial(m, 0.323242302f, 1.45459083f, 2.12125779f);
    y = y * (m * y + 1.0f) + y;
    y = y * (m * y + 1.0f) + y;
    const vInt exponent = sfpi::exexp_nodebias(y) - sfpi::exexp(x);
    y = sfpi::setexp(y, exponent);
    v_if(exponent < 1) { y = 0.0f; } v_endif;
    v_if(size(x) < least_normal) { y = from_bits(infinite); } v_endif;
    v_if(size(x) > infinite) { y = x; } v_endif;
    return sfpi::setsgn(y, x);
}

INLINE vFloat divide(vFloat a, vFloat b) {
    v_if(size(b) > 0x7e000000) { // its reciprocal would be subnormal
        a = a * 0.25f;
        b = b * 0.25f;
    } v_endif;
    return a * reciprocal(b);
}

INLINE vFloat square_root(vFloat x) {
    const vInt exponent = sfpi::exexp_nodebias(x) + 1;
    const vFloat m = sfpi::setexp(x, (exponent & 1) + 127); // from 1 to 4
    vFloat y = from_bits(vInt(0x5f3759df) - sfpi::reinterpret<vInt>(sfpi::reinterpret<vUInt>(m) >> 1));
    y = y * (m * y * y * -0.5f + 1.5f);
    y = y * (m * y * y * -0.5f + 1.5f);
    vFloat root = m * y;
    root = (m - root * root) * (y * 0.5f) + root;
    const vInt half = sfpi::reinterpret<vInt>(sfpi::reinterpret<vUInt>(exponent) >> 1);
    root = root * sfpi::setexp(vFloat(1.0f), half + 63);
    v_if(size(x) >= infinite) { root = x; } v_endif;
    v_if(bits(x) < 0) { root = from_bits(not_a_number); } v_endif;
    v_if(size(x) < least_normal) { root = 0.0f; } v_endif;
    return root;
}

// Exponentials and logarithms. Every polynomial is a minimax fit for the relative error.

INLINE vFloat near_expm1(vFloat x) { // within ln 2 / 2 of zero
    return polynomial(x, 1.38825288e-3f, 8.36652219e-3f, 0.0416671998f, 0.166665436f, 0.499999982f) * x * x + x;
}

INLINE vFloat exponential(vFloat x) {
    vFloat rest = x;
    v_if(size(x) > 0x42b20000) { rest = sfpi::setsgn(vFloat(89.0f), x); } v_endif;
    const vFloat shifted = rest * 1.44269504f + rounder, doublings = shifted - rounder;
    rest = doublings * -0.693359375f + rest; // ln 2 in two parts, the first short enough to be exact
    vFloat y = near_expm1(doublings * 2.12194440e-4f + rest) + 1.0f;
    const vInt exponent = sfpi::exexp_nodebias(y) + (bits(shifted) - rounder_bits);
    y = sfpi::setexp(y, exponent);
    v_if(exponent < 1) { y = 0.0f; } v_endif;
    v_if(exponent >= 255) { y = from_bits(infinite); } v_endif;
    v_if(size(x) > infinite) { y = x; } v_endif;
    return y;
}

INLINE vFloat exponential_less_one(vFloat x) {
    vFloat y = exponential(x) - 1.0f;
    v_if(size(x) < 0x3eb17218) { y = near_expm1(x); } v_endif;
    return y;
}

INLINE vFloat near_log1p(vFloat x) { // for 1 + x within a factor of the root of 2 from 1
    return polynomial(x, 0.0873491164f, -0.143076419f, 0.149180025f, -0.165704949f, 0.199620685f,
                      -0.250017556f, 0.333339503f, -0.499999916f) * x * x + x;
}

INLINE vFloat logarithm_of_size(vFloat x) {
    const vInt exponent = sfpi::exexp(from_bits(size(x) + (one - 0x3f3504f3))); // to the nearest
    const vFloat m = sfpi::setexp(absolute(x), sfpi::exexp_nodebias(x) - exponent);
    vFloat y = near_log1p(m - 1.0f);
    y = (from_bits(exponent + rounder_bits) - rounder) * 0.693147181f + y;
    v_if(size(x) >= infinite) { y = absolute(x); } v_endif;
    v_if(size(x) < least_normal) { y = -from_bits(infinite); } v_endif;
    return y;
}

INLINE vFloat logarithm(vFloat x) {
    vFloat y = logarithm_of_size(x);
    v_if(bits(x) < 0 && size(x) >= least_normal) { y = from_bits(not_a_number); } v_endif;
    return y;
}

INLINE vFloat logarithm_of_one_plus(vFloat x) {
    vFloat y = logarithm(x + 1.0f);
    v_if(size(x) < 0x3e900000) { y = near_log1p(x); } v_endif;
    return y;
}

INLINE vFloat power(vFloat a, vFloat b) {
    vFloat y = logarithm_of_size(a) * b;
    v_if(size(b) == 0 || bits(a) == one) { y = 0.0f; } v_endif;
    v_if(size(b) == infinite && size(a) == one) { y = 0.0f; } v_endif;
    // A negative base gives its sign to an odd power, and has no fractional one.
    vFloat odd = b * 0.5f;
    odd = odd - round_down(odd);
    v_if(bits(a) >= 0 || size(b) >= infinite) { odd = 0.0f; } v_endif;
    v_if(size(odd) != 0 && size(odd) != 0x3f000000) {
        v_if(size(a) != 0 && size(a) != infinite) { y = from_bits(not_a_number); } v_endif;
    } v_endif;
    y = exponential(y);
    v_if(size(odd) == 0x3f000000) { y = -y; } v_endif;
    return y;
}
// clang-format on

INLINE vFloat logistic(vFloat x) {
    return reciprocal(exponential(-x) + 1.0f);
}

INLINE vFloat hyperbolic_tangent(vFloat x) {
    const vFloat e = exponential_less_one(absolute(x) * -2.0f);
    return sfpi::setsgn(e * reciprocal(e + 2.0f), x);
}

// The polynomial is the logarithm of 1 - erf, which from 4 is lost in the rounding.
INLINE vFloat error_function(vFloat x) {
    const vFloat t = smaller(absolute(x), 4.0f);
    const vFloat p =
        polynomial(t, -4.06506356e-5f, 3.80569083e-4f, -1.25048881e-3f, -2.07517659e-4f,
                   0.0193230459f, -0.102814894f, -0.636616423f, -1.12837921f);
    return sfpi::setsgn(exponential_less_one(p * t), x);
}

} // namespace tilewright::lanes
