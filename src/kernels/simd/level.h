/* Defines the table LEVEL, called LEVEL_NAME, for vectors of LANES words. */
#include "kernels/simd/folds.h"
#include "kernels/simd/moves.h"
#include "kernels/simd/panels.h"
#include "kernels/simd/winograd.h"

const tw_simd LEVEL = {
    .name = LEVEL_NAME,
    .lanes = LANES,
    .multiply_floats = multiply_floats,
    .multiply_pairs = multiply_pairs,
    .float_maps =
        {
            [TW_FN_NEG] = map_neg,
            [TW_FN_ABS] = map_abs,
            [TW_FN_SIGN] = map_sign,
            [TW_FN_FLOOR] = map_floor,
            [TW_FN_CEIL] = map_ceil,
            [TW_FN_ROUND] = map_round,
            [TW_FN_SQRT] = map_sqrt,
            [TW_FN_EXP] = map_exp,
            [TW_FN_LOG] = map_log,
            [TW_FN_TANH] = map_tanh,
            [TW_FN_SIGMOID] = map_sigmoid,
            [TW_FN_ERF] = map_erf,
            [TW_FN_ADD] = map_add,
            [TW_FN_SUB] = map_sub,
            [TW_FN_MUL] = map_mul,
            [TW_FN_DIV] = map_div,
            [TW_FN_MAX] = map_max,
            [TW_FN_MIN] = map_min,
            [TW_FN_EQUAL] = map_equal,
            [TW_FN_LESS] = map_less,
            [TW_FN_LESS_EQUAL] = map_less_equal,
            [TW_FN_SELECT] = map_select,
        },
    .integer_maps =
        {
            [TW_FN_NEG] = map_integer_neg,
            [TW_FN_NOT] = map_integer_not,
            [TW_FN_ADD] = map_integer_add,
            [TW_FN_SUB] = map_integer_sub,
            [TW_FN_MUL] = map_integer_mul,
            [TW_FN_MAX] = map_integer_max,
            [TW_FN_MIN] = map_integer_min,
            [TW_FN_AND] = map_integer_and,
            [TW_FN_OR] = map_integer_or,
            [TW_FN_XOR] = map_integer_xor,
            [TW_FN_EQUAL] = map_integer_equal,
            [TW_FN_LESS] = map_integer_less,
            [TW_FN_LESS_EQUAL] = map_integer_less_equal,
            [TW_FN_SELECT] = map_select,
        },
    .copy = map_copy,
    .multiply_add = map_multiply_add,
    .taps = {[TW_FN_ADD] = taps_add, [TW_FN_MAX] = taps_max},
    .weighted_taps = taps_weighted,
    .folds =
        {
            [TW_FN_ADD] = fold_add,
            [TW_FN_MUL] = fold_mul,
            [TW_FN_MAX] = fold_max,
            [TW_FN_MIN] = fold_min,
        },
    .convert = convert,
    .transpose = transpose,
    .pair_rows = pair_rows,
    .transform_input = transform_input,
    .transform_weights = transform_weights,
    .transform_output = transform_output,
};
