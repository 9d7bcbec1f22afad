/* Elementwise functions over planes of words. */
#ifndef TW_KERNELS_SIMD_MAPS_H
#define TW_KERNELS_SIMD_MAPS_H

#include "kernels/simd/math.h"

typedef floats vector_function(floats x, floats y, floats z);

INLINE void map_dense_row(int64_t columns, char *out, const char *const *in, int arity,
                          int constant, vector_function *function) {
    floats x[3] = {{0}};
    int64_t whole = columns & -LANES;
    UNROLLED for (int i = 0; i < arity; i++) x[i] = load_splat(in[i]);
    _Pragma("GCC unroll 2") for (int64_t c = 0; c < whole; c += LANES) {
        UNROLLED for (int i = 0; i < arity; i++) {
            if (!(constant >> i & 1))
                x[i] = load(word_at(in[i], c));
        }
        store(word_at(out, c), function(x[0], x[1], x[2]));
    }
    if (whole == columns)
        return;
    UNROLLED for (int i = 0; i < arity; i++) {
        if (!(constant >> i & 1))
            x[i] = load_some(word_at(in[i], whole), (int)(columns - whole));
    }
    store_some(word_at(out, whole), function(x[0], x[1], x[2]), (int)(columns - whole));
}

/* Bit i of `constant` says that argument i has no step. */
INLINE void map_rows(tw_plane_size area, const tw_plane *to, const tw_plane *args, int arity,
                     int constant, vector_function *function) {
    char *out = to->data;
    const char *in[3] = {0};
    int64_t out_pitch = to->pitch, pitches[3] = {0};
    UNROLLED for (int i = 0; i < arity; i++) {
        in[i] = args[i].data;
        pitches[i] = args[i].pitch;
    }
    for (int64_t left = area.rows;;) {
        map_dense_row(area.columns, out, in, arity, constant, function);
        if (--left <= 0)
            return;
        out = word_at(out, out_pitch);
        UNROLLED for (int i = 0; i < arity; i++) in[i] = word_at(in[i], pitches[i]);
    }
}

/* The usual places for a constant get loops of their own. */
INLINE void map(tw_plane_size area, const tw_plane *to, const tw_plane *args, int arity,
                vector_function *function) {
    int constant = 0;
    for (int i = 0; i < arity; i++)
        constant |= !args[i].step << i;
    if (constant == 0)
        map_rows(area, to, args, arity, 0, function);
    else if (arity <= 2 && constant == 1)
        map_rows(area, to, args, arity, 1, function);
    else if (arity >= 2 && constant == 2)
        map_rows(area, to, args, arity, 2, function);
    else if (arity == 3 && constant == 4)
        map_rows(area, to, args, arity, 4, function);
    else
        map_rows(area, to, args, arity, arity == 3 ? constant : (1 << arity) - 1, function);
}

#define UNUSED __attribute__((unused))
#define MAP(name, arity, expression)                                                       \
    INLINE floats name##_of(floats x, floats y UNUSED, floats z UNUSED) {                  \
        return (floats)(expression);                                                       \
    }                                                                                      \
    static void map_##name(tw_plane_size area, const tw_plane *to, const tw_plane *args) { \
        map(area, to, args, arity, name##_of);                                             \
    }

MAP(copy, 1, x)
MAP(neg, 1, -x)
MAP(abs, 1, magnitude(x))
MAP(sign, 1, choose(is_nan(x), x, to_floats((x < 0) - (x > 0))))
MAP(floor, 1, round_down(x))
MAP(ceil, 1, -round_down(-x))
MAP(round, 1, round_to_even(x))
MAP(sqrt, 1, square_root(x))
MAP(exp, 1, exponential(x))
MAP(log, 1, logarithm(x))
MAP(tanh, 1, hyperbolic_tangent(x))
MAP(sigmoid, 1, 1 / (1 + exponential(-x)))
MAP(erf, 1, error_function(x))
MAP(add, 2, x + y)
MAP(sub, 2, x - y)
MAP(mul, 2, (x * y))
MAP(div, 2, x / y)
MAP(max, 2, (ints)larger(x, y) | is_nan(x)) /* all ones is a NaN */
MAP(min, 2, (ints)smaller(x, y) | is_nan(x))
MAP(equal, 2, (x == y) & 1)
MAP(less, 2, (x < y) & 1)
MAP(less_equal, 2, (x <= y) & 1)
MAP(select, 3, choose((ints)x != 0, y, z))
MAP(multiply_add, 3, multiply_add(x, y, z))

MAP(integer_neg, 1, -(bits)x)
MAP(integer_not, 1, ~(bits)x)
MAP(integer_add, 2, (bits)x + (bits)y)
MAP(integer_sub, 2, (bits)x - (bits)y)
MAP(integer_mul, 2, (bits)x *(bits)y)
MAP(integer_max, 2, choose((ints)x > (ints)y, x, y))
MAP(integer_min, 2, choose((ints)x < (ints)y, x, y))
MAP(integer_and, 2, (bits)x &(bits)y)
MAP(integer_or, 2, (bits)x | (bits)y)
MAP(integer_xor, 2, (bits)x ^ (bits)y)
MAP(integer_equal, 2, ((ints)x == (ints)y) & 1)
MAP(integer_less, 2, ((ints)x < (ints)y) & 1)
MAP(integer_less_equal, 2, ((ints)x <= (ints)y) & 1)

#endif
