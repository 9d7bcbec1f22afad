/* The transforms of Winograd's F(4x4, 3x3), with the points 0, 1, -1, 2, -2 and infinity. Each is a
 * one-dimensional transform applied down a patch and then across it. */
#ifndef TW_KERNELS_SIMD_WINOGRAD_H
#define TW_KERNELS_SIMD_WINOGRAD_H

#include "kernels/simd/vector.h"

typedef void line_transform(floats *y, const floats *x);

INLINE floats scale_add(float factor, floats x, floats sum) {
    return multiply_add(splat(factor), x, sum);
}

INLINE void input_line(floats *y, const floats *x) {
    floats even1 = scale_add(-4, x[2], x[4]), odd1 = scale_add(-4, x[1], x[3]);
    floats even2 = x[4] - x[2], odd2 = x[3] - x[1];
    y[0] = scale_add(4, x[0] - x[2], even2);
    y[1] = even1 + odd1;
    y[2] = even1 - odd1;
    y[3] = scale_add(2, odd2, even2);
    y[4] = scale_add(-2, odd2, even2);
    y[5] = scale_add(-4, odd2, x[5] - x[3]);
}

INLINE void weight_line(floats *y, const floats *x) {
    floats even1 = x[0] + x[2], even2 = scale_add(4, x[2], x[0]);
    y[0] = x[0] * 0.25f;
    y[1] = (even1 + x[1]) * (-1.0f / 6);
    y[2] = (even1 - x[1]) * (-1.0f / 6);
    y[3] = scale_add(2, x[1], even2) * (1.0f / 24);
    y[4] = scale_add(-2, x[1], even2) * (1.0f / 24);
    y[5] = x[2];
}

INLINE void output_line(floats *y, const floats *x) {
    floats even1 = x[1] + x[2], odd1 = x[1] - x[2], even2 = x[3] + x[4], odd2 = x[3] - x[4];
    y[0] = x[0] + even1 + even2;
    y[1] = scale_add(2, odd2, odd1);
    y[2] = scale_add(4, even2, even1);
    y[3] = scale_add(8, odd2, odd1) + x[5];
}

INLINE void transform_patch(int64_t length, void *const *to, int to_side, void *const *from,
                            int from_side, line_transform *transform) {
    for (int64_t c = 0; c < length; c += LANES) {
        floats halfway[6][6], x[6], y[6];
        UNROLLED for (int j = 0; j < from_side; j++) {
            UNROLLED for (int i = 0; i < from_side; i++) x[i] =
                load(word_at(from[i * from_side + j], c));
            transform(y, x);
            UNROLLED for (int i = 0; i < to_side; i++) halfway[i][j] = y[i];
        }
        UNROLLED for (int i = 0; i < to_side; i++) {
            transform(y, halfway[i]);
            UNROLLED for (int j = 0; j < to_side; j++) store(word_at(to[i * to_side + j], c), y[j]);
        }
    }
}

static void transform_input(int64_t length, void *const *to, void *const *from) {
    transform_patch(length, to, 6, from, 6, input_line);
}

static void transform_weights(int64_t length, void *const *to, void *const *from) {
    transform_patch(length, to, 6, from, 3, weight_line);
}

static void transform_output(int64_t length, void *const *to, void *const *from) {
    transform_patch(length, to, 4, from, 6, output_line);
}

#endif
