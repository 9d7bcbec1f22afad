/* Winograd's F(2x2, 3x3) for bytes. Its weights are doubled in each dimension to keep them whole,
 * so it is exact: inputs and weights become int16, and the sums are four times the result. */
#ifndef TW_KERNELS_SIMD_WINOGRAD_INTEGER_H
#define TW_KERNELS_SIMD_WINOGRAD_INTEGER_H

#include "kernels/simd/vector.h"

typedef int16_t pairs __attribute__((vector_size(VECTOR)));

INLINE pairs load_bytes_as_pairs(const char *from, bool is_signed) {
#if AVX2 || AVX512
    native_halves x;
    memcpy(&x, from, sizeof x);
    return (pairs)(is_signed ? X86(cvtepi8_epi16)(x) : X86(cvtepu8_epi16)(x));
#else
    pairs x = {0};
    for (int i = 0; i < 2 * LANES; i++)
        x[i] = (int16_t)(is_signed ? (int8_t)from[i] : (uint8_t)from[i]);
    return x;
#endif
}

INLINE void byte_line(pairs *y, int64_t step, const pairs *x) {
    y[0] = x[0] - x[2];
    y[step] = x[1] + x[2];
    y[2 * step] = x[2] - x[1];
    y[3 * step] = x[1] - x[3];
}

INLINE void transform_bytes(int64_t length, void *const *to, void *const *from, bool is_signed) {
    for (int64_t c = 0; c < length; c += LANES) {
        pairs halfway[16], x[4];
        UNROLLED for (int j = 0; j < 4; j++) {
            UNROLLED for (int i = 0; i < 4; i++) x[i] =
                load_bytes_as_pairs((const char *)from[i * 4 + j] + 2 * c, is_signed);
            byte_line(halfway + j, 4, x);
        }
        UNROLLED for (int64_t i = 0; i < 4; i++) {
            byte_line(x, 1, halfway + 4 * i);
            UNROLLED for (int j = 0; j < 4; j++) store(word_at(to[i * 4 + j], c), (floats)x[j]);
        }
    }
}

static void transform_int8(int64_t length, void *const *to, void *const *from) {
    transform_bytes(length, to, from, true);
}

static void transform_uint8(int64_t length, void *const *to, void *const *from) {
    transform_bytes(length, to, from, false);
}

INLINE void pair_line(pairs *y, int64_t step, const pairs *x) {
    y[0] = x[0] + x[0];
    y[step] = x[0] + x[1] + x[2];
    y[2 * step] = x[0] - x[1] + x[2];
    y[3 * step] = x[2] + x[2];
}

static void transform_pairs(int64_t length, void *const *to, void *const *from) {
    for (int64_t c = 0; c < length; c += LANES) {
        pairs halfway[12], x[4];
        for (int j = 0; j < 3; j++) {
            for (int i = 0; i < 3; i++)
                x[i] = (pairs)load(word_at(from[i * 3 + j], c));
            pair_line(halfway + j, 3, x);
        }
        for (int64_t i = 0; i < 4; i++) {
            pair_line(x, 1, halfway + 3 * i);
            for (int j = 0; j < 4; j++)
                store(word_at(to[i * 4 + j], c), (floats)x[j]);
        }
    }
}

/* The points may wrap; the results do not. */
static void transform_sums(int64_t length, void *const *to, void *const *from) {
    for (int64_t c = 0; c < length; c += LANES) {
        bits halfway[2][4], x[4];
        UNROLLED for (int j = 0; j < 4; j++) {
            UNROLLED for (int i = 0; i < 4; i++) x[i] = (bits)load(word_at(from[i * 4 + j], c));
            halfway[0][j] = x[0] + x[1] + x[2];
            halfway[1][j] = x[1] - x[2] - x[3];
        }
        UNROLLED for (int64_t i = 0; i < 2; i++) {
            const bits *y = halfway[i];
            store(word_at(to[2 * i], c), (floats)((ints)(y[0] + y[1] + y[2]) >> 2));
            store(word_at(to[2 * i + 1], c), (floats)((ints)(y[1] - y[2] - y[3]) >> 2));
        }
    }
}

#endif
