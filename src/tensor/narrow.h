/* The floating-point formats narrower than f32. Narrowing rounds to nearest even. */
#ifndef TW_TENSOR_NARROW_H
#define TW_TENSOR_NARROW_H

#include <math.h>
#include <stdint.h>
#include <string.h>

static inline uint32_t tw_float_bits(float x) {
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

static inline float tw_bits_float(uint32_t bits) {
    float x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

static inline float tw_from_bf16(uint16_t bits) {
    return tw_bits_float((uint32_t)bits << 16);
}

static inline uint16_t tw_to_bf16(float x) {
    uint32_t bits = tw_float_bits(x);
    return (uint16_t)((isnan(x) ? bits | 0x400000 : bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

/* The value of a magnitude with `fraction` fraction bits and the exponent bias `bias`. */
static inline float tw_widen_magnitude(uint32_t code, int fraction, int bias) {
    if (code >> fraction == 0)
        return (float)code * tw_bits_float((uint32_t)(128 - bias - fraction) << 23);
    return tw_bits_float((code << (23 - fraction)) + ((uint32_t)(127 - bias) << 23));
}

/* The inverse, with no upper limit. */
static inline uint32_t tw_narrow_magnitude(float magnitude, int fraction, int bias) {
    uint32_t bits = tw_float_bits(magnitude), dropped = 23 - fraction;
    if (bits < (uint32_t)(128 - bias) << 23) {
        /* The sum's last place is the subnormal step, so the addition rounds. */
        uint32_t magic = (128 - bias + dropped) << 23;
        return tw_float_bits(magnitude + tw_bits_float(magic)) - magic;
    }
    bits -= (uint32_t)(127 - bias) << 23;
    return (bits + (1U << (dropped - 1)) - 1 + (bits >> dropped & 1)) >> dropped;
}

static inline float tw_from_f16(uint16_t bits) {
    uint32_t code = bits & 0x7fff;
    float size = code < 0x7c00 ? tw_widen_magnitude(code, 10, 15) : code == 0x7c00 ? INFINITY : NAN;
    return bits >> 15 ? -size : size;
}

static inline uint16_t tw_to_f16(float x) {
    uint32_t code = isnan(x) ? 0x7e00 : tw_narrow_magnitude(fminf(fabsf(x), 65536), 10, 15);
    return (uint16_t)(code | (tw_float_bits(x) >> 16 & 0x8000));
}

static inline float tw_from_fp8(uint8_t bits) {
    float size = (bits & 0x7f) == 0x7f ? NAN : tw_widen_magnitude(bits & 0x7f, 3, 7);
    return bits >> 7 ? -size : size;
}

/* Saturates, as the format has no infinity. */
static inline uint8_t tw_to_fp8(float x) {
    uint32_t code = isnan(x) ? 0x7f : tw_narrow_magnitude(fminf(fabsf(x), 448), 3, 7);
    return (uint8_t)(code | (tw_float_bits(x) >> 24 & 0x80));
}

static inline float tw_from_e5m2(uint8_t bits) {
    return tw_from_f16((uint16_t)(bits << 8));
}

static inline uint8_t tw_to_e5m2(float x) {
    uint32_t code = isnan(x) ? 0x7e : tw_narrow_magnitude(fminf(fabsf(x), 65536), 2, 15);
    return (uint8_t)(code | (tw_float_bits(x) >> 24 & 0x80));
}

static inline float tw_to_tf32(float x) {
    uint32_t bits = tw_float_bits(x);
    return isnan(x) ? x : tw_bits_float((bits + 0xfff + (bits >> 13 & 1)) & ~0x1fffU);
}

#endif
