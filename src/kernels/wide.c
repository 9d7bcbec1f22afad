#include "kernels/wide.h"

#include <math.h>
#include <string.h>

#define PLACE(plane, type) \
    ((char *)(plane).data + (r * (plane).pitch + c * (plane).step) * (int64_t)sizeof(type))

/* `x` is the first argument, and `y` and `z` are the last two. */
#define LOOP(name, arity, result, first, other, expression)                                   \
    static void name(tw_plane_size area, const tw_plane *to, const tw_plane *args) {          \
        const tw_plane out = *to, xs = args[0], ys = args[(arity) > 1], zs = args[(arity)-1]; \
        for (int64_t r = 0; r < area.rows; r++) {                                             \
            for (int64_t c = 0; c < area.columns; c++) {                                      \
                first x;                                                                      \
                other y, z;                                                                   \
                memcpy(&x, PLACE(xs, first), sizeof x);                                       \
                memcpy(&y, PLACE(ys, other), sizeof y);                                       \
                memcpy(&z, PLACE(zs, other), sizeof z);                                       \
                result value = (result)(expression);                                          \
                memcpy(PLACE(out, result), &value, sizeof value);                             \
            }                                                                                 \
        }                                                                                     \
    }
#define BINARY(name, result, operand, expression) \
    LOOP(name, 2, result, operand, operand, expression)
#define CAST(name, result, operand) LOOP(name, 1, result, operand, operand, x)

BINARY(real_add, double, double, x + y)
BINARY(real_sub, double, double, x - y)
BINARY(real_mul, double, double, (x * y))
BINARY(real_div, double, double, x / y)
BINARY(real_max, double, double, x > y || isnan(x) ? x : y)
BINARY(real_min, double, double, x < y || isnan(x) ? x : y)
BINARY(real_equal, int32_t, double, x == y)
BINARY(real_less, int32_t, double, x < y)
BINARY(real_less_equal, int32_t, double, x <= y)
BINARY(long_add, uint64_t, uint64_t, x + y)
BINARY(long_sub, uint64_t, uint64_t, x - y)
BINARY(long_mul, uint64_t, uint64_t, (x * y))
BINARY(long_max, int64_t, int64_t, x > y ? x : y)
BINARY(long_min, int64_t, int64_t, x < y ? x : y)
BINARY(long_equal, int32_t, int64_t, x == y)
BINARY(long_less, int32_t, int64_t, x < y)
BINARY(long_less_equal, int32_t, int64_t, x <= y)
LOOP(select_wide, 3, uint64_t, int32_t, uint64_t, x ? y : z)
CAST(f64_from_f32, double, float)
CAST(f32_from_f64, float, double)
CAST(i64_from_i32, int64_t, int32_t)
CAST(i32_from_i64, int32_t, int64_t)

tw_map_kernel *tw_wide_map(tw_fn fn, tw_dtype operand) {
    static tw_map_kernel *const kernels[TW_FN_COUNT][2] = {
        [TW_FN_ADD] = {real_add, long_add},
        [TW_FN_SUB] = {real_sub, long_sub},
        [TW_FN_MUL] = {real_mul, long_mul},
        [TW_FN_DIV] = {real_div},
        [TW_FN_MAX] = {real_max, long_max},
        [TW_FN_MIN] = {real_min, long_min},
        [TW_FN_EQUAL] = {real_equal, long_equal},
        [TW_FN_LESS] = {real_less, long_less},
        [TW_FN_LESS_EQUAL] = {real_less_equal, long_less_equal},
        [TW_FN_SELECT] = {select_wide, select_wide},
    };
    return operand == TW_F64 || operand == TW_I64 ? kernels[fn][operand == TW_I64] : NULL;
}

tw_map_kernel *tw_wide_cast(tw_dtype to, tw_dtype from) {
    static tw_map_kernel *const kernels[TW_DTYPE_COUNT][TW_DTYPE_COUNT] = {
        [TW_F64][TW_F32] = f64_from_f32,
        [TW_F32][TW_F64] = f32_from_f64,
        [TW_I64][TW_I32] = i64_from_i32,
        [TW_I32][TW_I64] = i32_from_i64,
    };
    return kernels[to][from];
}
