/* Defines the table LEVEL, called LEVEL_NAME, for vectors of LANES words, and on x86 its twin
 * VNNI_LEVEL. */
#include "kernels/simd/folds.h"
#include "kernels/simd/moves.h"
#include "kernels/simd/output_stage.h"
#include "kernels/simd/panels.h"
#include "kernels/simd/small_bytes.h"
#include "kernels/simd/winograd.h"
#include "kernels/simd/winograd_integer.h"

#define COMMON_KERNELS                                                                        \
    .lanes = LANES, .multiply_floats = multiply_floats,                                       \
    .float_maps =                                                                             \
        {                                                                                     \
            [TW_FN_NEG] = map_neg,                                                            \
            [TW_FN_ABS] = map_abs,                                                            \
            [TW_FN_SIGN] = map_sign,                                                          \
            [TW_FN_FLOOR] = map_floor,                                                        \
            [TW_FN_CEIL] = map_ceil,                                                          \
            [TW_FN_ROUND] = map_round,                                                        \
            [TW_FN_SQRT] = map_sqrt,                                                          \
            [TW_FN_EXP] = map_exp,                                                            \
            [TW_FN_LOG] = map_log,                                                            \
            [TW_FN_TANH] = map_tanh,                                                          \
            [TW_FN_SIGMOID] = map_sigmoid,                                                    \
            [TW_FN_ERF] = map_erf,                                                            \
            [TW_FN_ADD] = map_add,                                                            \
            [TW_FN_SUB] = map_sub,                                                            \
            [TW_FN_MUL] = map_mul,                                                            \
            [TW_FN_DIV] = map_div,                                                            \
            [TW_FN_MAX] = map_max,                                                            \
            [TW_FN_MIN] = map_min,                                                            \
            [TW_FN_EQUAL] = map_equal,                                                        \
            [TW_FN_LESS] = map_less,                                                          \
            [TW_FN_LESS_EQUAL] = map_less_equal,                                              \
            [TW_FN_SELECT] = map_select,                                                      \
    },                                                                                        \
    .integer_maps =                                                                           \
        {                                                                                     \
            [TW_FN_NEG] = map_integer_neg,                                                    \
            [TW_FN_NOT] = map_integer_not,                                                    \
            [TW_FN_ADD] = map_integer_add,                                                    \
            [TW_FN_SUB] = map_integer_sub,                                                    \
            [TW_FN_MUL] = map_integer_mul,                                                    \
            [TW_FN_MAX] = map_integer_max,                                                    \
            [TW_FN_MIN] = map_integer_min,                                                    \
            [TW_FN_AND] = map_integer_and,                                                    \
            [TW_FN_OR] = map_integer_or,                                                      \
            [TW_FN_XOR] = map_integer_xor,                                                    \
            [TW_FN_EQUAL] = map_integer_equal,                                                \
            [TW_FN_LESS] = map_integer_less,                                                  \
            [TW_FN_LESS_EQUAL] = map_integer_less_equal,                                      \
            [TW_FN_SELECT] = map_select,                                                      \
    },                                                                                        \
    .copy = map_copy, .multiply_add = map_multiply_add,                                       \
    .taps = {[TW_FN_ADD] = taps_add, [TW_FN_MAX] = taps_max}, .weighted_taps = taps_weighted, \
    .folds =                                                                                  \
        {                                                                                     \
            [TW_FN_ADD] = fold_add,                                                           \
            [TW_FN_MUL] = fold_mul,                                                           \
            [TW_FN_MAX] = fold_max,                                                           \
            [TW_FN_MIN] = fold_min,                                                           \
    },                                                                                        \
    .convert = convert, .transpose = transpose, .join_rows = join_rows,                       \
    .output_stage = run_output_stage,                                                         \
    .winograd_floats = {transform_input, transform_weights, transform_output},                \
    .winograd_int8 = {transform_int8, transform_pairs, transform_sums},                       \
    .winograd_uint8 = {transform_uint8, transform_pairs, transform_sums}

#ifdef X86
const tw_simd LEVEL = {LEVEL_NAME, .multiply_pairs = multiply_pairs,
                       .small_bytes = {take_large_words, multiply_small_bytes, add_large_words},
                       COMMON_KERNELS};
const tw_simd VNNI_LEVEL = {LEVEL_NAME "vnni", .multiply_pairs = multiply_dot_pairs,
                            .multiply_quads = multiply_quads, COMMON_KERNELS};
#else
const tw_simd LEVEL = {LEVEL_NAME, .multiply_pairs = multiply_pairs,
                       .multiply_quads = multiply_quads, COMMON_KERNELS};
#endif
