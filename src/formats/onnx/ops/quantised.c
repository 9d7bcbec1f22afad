#include "formats/onnx/ops/quantised.h"
#include "formats/onnx/ops/activation.h"
#include "formats/onnx/ops/windows.h"

#include <inttypes.h>

static tw_id quantise_to(tw_site *s, tw_id x, tw_id scale, tw_id zero, tw_dtype dtype, int bits) {
    const tw_dtype_info *info = &tw_dtypes[dtype];
    if (info->size > 2 || (info->is_float && (!is_float8(dtype) || bits == 4)))
        tw_refuse(s, "quantising to %s is not supported", bits == 4 ? "float4e2m1" : info->name);
    tw_id steps = cast(s, x, TW_F32);
    if (scale != TW_NONE)
        steps = cast(s, divide(s, cast(s, x, dtype_of(s, scale)), scale), TW_F32);
    if (!info->is_float)
        steps = apply(s, TW_FN_ROUND, steps);
    if (zero != TW_NONE)
        steps = add(s, steps, cast(s, zero, TW_F32));
    if (info->is_float)
        return saturated_float8(s, steps, dtype);
    if (bits == info->bits)
        return cast(s, steps, dtype); /* which saturates */
    double levels = ldexp(1, bits);
    double lowest = info->is_signed ? -levels / 2 : 0;
    return cast(s, clamp(s, steps, lowest, lowest + levels - 1), dtype);
}

tw_id tw_quantise_linear(tw_site *s, tw_id x, tw_id scale, tw_id zero, tw_dtype dtype) {
    return quantise_to(s, x, scale, zero, dtype, 8 * tw_dtypes[dtype].size);
}

tw_id tw_dequantise_linear(tw_site *s, tw_quantised x) {
    tw_dtype wide = tw_dtypes[dtype_of(s, x.value)].is_float ? TW_F32 : TW_I32;
    tw_id steps = x.value;
    if (x.zero != TW_NONE)
        steps = subtract(s, cast(s, steps, wide), cast(s, x.zero, wide));
    steps = cast(s, steps, TW_F32);
    return multiply(s, steps, cast(s, x.scale, TW_F32));
}

tw_quantised tw_quantise_dynamically(tw_site *s, tw_id x) {
    unsigned all = axis_range(0, rank_of(s, x));
    tw_id low = tw_drop_axes(s, tw_reduce(s->b, TW_REDUCE_MIN, x, all), all);
    tw_id high = tw_drop_axes(s, tw_reduce(s->b, TW_REDUCE_MAX, x, all), all);
    low = with_number(s, TW_FN_MIN, low, 0);
    tw_id span = subtract(s, with_number(s, TW_FN_MAX, high, 0), low), one = like(s, x, 1);
    tw_id is_flat = with_number(s, TW_FN_EQUAL, span, 0);
    tw_id scale = choose(s, is_flat, one, with_number(s, TW_FN_DIV, span, UINT8_MAX));
    tw_id zero = tw_quantise_linear(s, apply(s, TW_FN_NEG, low), scale, TW_NONE, TW_U8);
    return (tw_quantised){tw_quantise_linear(s, x, scale, zero, TW_U8), scale, zero};
}

/* Input 1 or 2, which is for the whole tensor, for each slice of an axis, or for each block. */
static tw_id parameter(tw_site *s, int input) {
    tw_id given = optional_input(s, input);
    tw_attr_ignore(s, "axis block_size"); /* One value serves every slice and block. */
    if (given == TW_NONE)
        return given;
    if (count_of(s, given) == 1)
        return shaped(s, given, (tw_type){0});
    int rank = rank_of(s, s->in[0]), axis = tw_attr_axis(s, 1, rank);
    const char *what = input == 1 ? "scales" : "zero points";
    tw_type wanted = tw_site_type(s, s->in[0]), found = tw_site_type(s, given);
    int64_t size = wanted.dims[axis];
    if (!tw_attr_int(s, "block_size", 0)) {
        tw_require(s, tw_elements(&found) == size,
                   "axis %d has %" PRId64 " elements, so it needs as many %s or one, not %s", axis,
                   size, what, tw_type_text(s->scratch, &found));
        return tw_lay_along(s, given, axis, rank);
    }
    int64_t block = tw_attr_size(s, "block_size");
    wanted.dtype = found.dtype;
    wanted.dims[axis] = tw_ceil_div(size, block);
    tw_require(s, tw_same_shape(&found, &wanted),
               "blocks of %" PRId64 " %s the %" PRId64
               " elements of axis %d, so the %s must be %s, not %s",
               block, size % block ? "do not divide" : "divide", size, axis, what,
               tw_type_text(s->scratch, &wanted), tw_type_text(s->scratch, &found));
    return cut(s, tw_repeat(s, given, axis, block), axis, 0, size);
}

static tw_id quantise(tw_site *s) {
    tw_dtype dtype =
        has_input(s, 2) ? dtype_of(s, s->in[2]) : tw_attr_dtype(s, "output_dtype", TW_U8);
    tw_require(s, tw_attr_dtype(s, "output_dtype", dtype) == dtype,
               "output_dtype is not the type of the zero point");
    if (!tw_attr_int(s, "saturate", 1) && is_float8(dtype))
        tw_refuse(s, "quantising to float8 without saturation is not supported");
    tw_dtype own = dtype_of(s, s->in[1]);
    tw_id scale = cast(s, parameter(s, 1),
                       tw_attr_dtype(s, "precision", tw_dtypes[own].is_float ? own : TW_F32));
    bool is_narrow = tw_frame_holds_nibbles(s->scope->frame, optional_input(s, 2));
    return quantise_to(s, s->in[0], scale, parameter(s, 2), dtype,
                       is_narrow ? 4 : 8 * tw_dtypes[dtype].size);
}

static tw_id dequantise(tw_site *s) {
    tw_id scale = parameter(s, 1);
    tw_id y = tw_dequantise_linear(s, (tw_quantised){s->in[0], scale, parameter(s, 2)});
    return cast(s, y, tw_attr_dtype(s, "output_dtype", dtype_of(s, scale)));
}

static tw_id quantise_dynamically(tw_site *s) {
    tw_quantised y = tw_quantise_dynamically(s, s->in[0]);
    tw_site_output(s, 1, y.scale);
    tw_site_output(s, 2, y.zero);
    return y.value;
}

/* ONNX Runtime's quantised forms of plain operators: the plain one between two conversions. */
static tw_id real_input(tw_site *s, int first) {
    return tw_dequantise_linear(s, quantised_input(s, first));
}

static tw_id requantised(tw_site *s, tw_id y, int scale, int value) {
    tw_require(s, has_input(s, scale), "lacks the scale of its result");
    return tw_quantise_linear(s, y, s->in[scale], optional_input(s, scale + 1),
                              dtype_of(s, optional_input(s, value)));
}

static tw_id binary(tw_site *s) {
    tw_id x = real_input(s, 0);
    return requantised(s, combine(s, (tw_fn)s->variant, x, real_input(s, 3)), 6, 0);
}

static tw_id sigmoid(tw_site *s) {
    return requantised(s, apply(s, TW_FN_SIGMOID, real_input(s, 0)), 3, 0);
}

static tw_id leaky_relu(tw_site *s) {
    tw_activation f = tw_activation_named(s, "LeakyRelu");
    f.alpha = tw_attr_real(s, "alpha", f.alpha);
    return requantised(s, activate(s, &f, real_input(s, 0)), 3, 0);
}

static tw_id softmax(tw_site *s) {
    int rank = rank_of(s, s->in[0]), axis = tw_attr_axis(s, -1, rank);
    unsigned axes = tw_attr_int(s, "opset", 13) < 13 ? axis_range(axis, rank) : 1U << axis;
    return requantised(s, tw_softmax(s->b, real_input(s, 0), axes), 3, 0);
}

enum { WINDOWED, GLOBAL };

static tw_id average_pool(tw_site *s) {
    bool is_last = tw_attr_int(s, "channels_last", 0);
    tw_id x = is_last ? channels_second(s, real_input(s, 0)) : real_input(s, 0);
    tw_id y = s->variant == GLOBAL ? tw_mean(s->b, x, axis_range(2, rank_of(s, x)))
                                   : tw_average_pool(s, x);
    return requantised(s, is_last ? channels_last(s, y) : y, 3, 0);
}

static tw_id concat(tw_site *s) {
    tw_ids pieces = {0};
    for (int i = 2; i < s->input_count; i += 3)
        TW_PUSH(s->scratch, pieces, requantised(s, real_input(s, i), 0, 2));
    return tw_concat(s->b, pieces.count, pieces.items, tw_attr_axis(s, 0, rank_of(s, s->in[2])));
}

static const tw_onnx_operator rows[] = {
    {"DequantizeLinear", dequantise, .inputs = {2, 3}, .note = "Four-bit numbers only as weights."},
    {"DynamicQuantizeLinear", quantise_dynamically, .inputs = {1, 1}},
    {"QuantizeLinear", quantise, .inputs = {2, 3}},
    {"com.microsoft.DequantizeLinear", dequantise, .inputs = {2, 3}},
    {"com.microsoft.QLinearAdd", binary, .inputs = {2, 8}, .variant = TW_FN_ADD},
    {"com.microsoft.QLinearAveragePool", average_pool, .inputs = {2, 5}},
    {"com.microsoft.QLinearConcat", concat, .inputs = {5, TW_ONNX_MANY}},
    {"com.microsoft.QLinearGlobalAveragePool", average_pool, .inputs = {2, 5}, .variant = GLOBAL},
    {"com.microsoft.QLinearLeakyRelu", leaky_relu, .inputs = {2, 5}},
    {"com.microsoft.QLinearMul", binary, .inputs = {2, 8}, .variant = TW_FN_MUL},
    {"com.microsoft.QLinearSigmoid", sigmoid, .inputs = {2, 5}},
    {"com.microsoft.QLinearSoftmax", softmax, .inputs = {2, 5}},
    {"com.microsoft.QuantizeLinear", quantise, .inputs = {2, 3}},
};
TW_ONNX_FAMILY(quantised, "Quantisation", rows);
