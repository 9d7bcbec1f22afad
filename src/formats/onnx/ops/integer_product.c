/* Products of quantised operands, exact in int32. The product itself takes the stored 8-bit values,
 * as an int8 chip needs, and zero points come off afterwards:
 * sum (x - a)(y - b) = sum xy - a sum y - b sum (x - a). */
#include "formats/onnx/ops/quantised.h"
#include "formats/onnx/ops/windows.h"

#include <inttypes.h>

static tw_id as_int32(tw_site *s, tw_id x) {
    return cast(s, x, TW_I32);
}

static bool is_offset(tw_site *s, tw_id zero) {
    tw_tensor value;
    if (zero == TW_NONE)
        return false;
    /* External data is not read for this: it may be absent. */
    const tw_node *node = tw_node_at(s->b->graph, zero);
    if (node->op != TW_OP_CONSTANT || node->data->kind != TW_DATA_BYTES ||
        !tw_site_constant(s, zero, &value))
        return true;
    for (int64_t i = 0, count = tw_type_bytes(&value.type); i < count; i++)
        if (((const uint8_t *)value.data)[i])
            return true;
    return false;
}

static tw_quantised checked(tw_site *s, tw_quantised x) {
    tw_dtype dtype = dtype_of(s, x.value);
    if (dtype != TW_I8 && dtype != TW_U8)
        tw_refuse(s, "its operands must be int8 or uint8, not %s", tw_dtypes[dtype].name);
    x.zero = is_offset(s, x.zero) ? as_int32(s, x.zero) : TW_NONE;
    return x;
}

static tw_id centred(tw_site *s, tw_quantised x) {
    return x.zero == TW_NONE ? as_int32(s, x.value) : subtract(s, as_int32(s, x.value), x.zero);
}

/* A left operand's parameters are for its rows. */
static tw_id by_row(tw_site *s, tw_id parameter) {
    bool is_list = rank_of(s, parameter) == 1;
    return count_of(s, parameter) == 1 ? shaped(s, parameter, (tw_type){0})
           : is_list                   ? tw_insert_axis(s, parameter, 1)
                                       : parameter;
}

static tw_id integer_matmul(tw_site *s, tw_quantised x, tw_quantised y) {
    x = checked(s, x);
    y = checked(s, y);
    bool is_row = rank_of(s, x.value) == 1, is_column = rank_of(s, y.value) == 1;
    x.value = is_row ? tw_insert_axis(s, x.value, 0) : x.value;
    y.value = is_column ? tw_insert_axis(s, y.value, 1) : y.value;
    tw_id sums = tw_matmul(s->b, x.value, y.value);
    int last = rank_of(s, sums) - 1;
    if (x.zero != TW_NONE) {
        x.zero = by_row(s, x.zero);
        tw_id columns = sum_over(s, as_int32(s, y.value), 1U << (rank_of(s, y.value) - 2));
        sums = subtract(s, sums, multiply(s, x.zero, columns));
    }
    if (y.zero != TW_NONE) {
        tw_id rows = sum_over(s, centred(s, x), 1U << (rank_of(s, x.value) - 1));
        sums = subtract(s, sums, multiply(s, rows, y.zero));
    }
    return tw_drop_axes(s, sums, (unsigned)is_row << (last - 1) | (unsigned)is_column << last);
}

static tw_id joint_scale(tw_site *s, tw_quantised x, tw_quantised y) {
    tw_id left = by_row(s, cast(s, x.scale, TW_F32));
    return multiply(s, left, cast(s, y.scale, TW_F32));
}

tw_id tw_real_product(tw_site *s, tw_quantised x, tw_quantised y) {
    tw_id sums = cast(s, integer_matmul(s, x, y), TW_F32);
    return multiply(s, sums, joint_scale(s, x, y));
}

/* Sums in units of `scale`, as the result whose scale and zero point are inputs from `first`. */
static tw_id requantised(tw_site *s, tw_id sums, tw_id scale, int first) {
    tw_id factor = divide(s, scale, by_row(s, cast(s, s->in[first], TW_F32)));
    tw_id zero = by_row(s, optional_input(s, first + 1));
    return tw_quantise_linear(s, multiply(s, cast(s, sums, TW_F32), factor), TW_NONE, zero,
                              dtype_of(s, zero));
}

static tw_quantised unscaled_input(tw_site *s, int input) {
    return (tw_quantised){s->in[input], TW_NONE, optional_input(s, input + 2)};
}

static tw_id matmul_integer(tw_site *s) {
    return integer_matmul(s, unscaled_input(s, 0), unscaled_input(s, 1));
}

static tw_id linear_matmul(tw_site *s) {
    tw_quantised x = quantised_input(s, 0), y = quantised_input(s, 3);
    tw_id sums = integer_matmul(s, x, y);
    return requantised(s, sums, joint_scale(s, x, y), 6);
}

static tw_id linear_gemm(tw_site *s) {
    tw_quantised x = quantised_input(s, 0), y = quantised_input(s, 3);
    x.value = PERMUTE(s, x.value, !!tw_attr_int(s, "transA", 0), !tw_attr_int(s, "transA", 0));
    y.value = PERMUTE(s, y.value, !!tw_attr_int(s, "transB", 0), !tw_attr_int(s, "transB", 0));
    tw_id sums = biased(s, integer_matmul(s, x, y), optional_input(s, 6));
    tw_id scale = times(s, joint_scale(s, x, y), tw_attr_real(s, "alpha", 1));
    return has_input(s, 7) ? requantised(s, sums, scale, 7)
                           : multiply(s, cast(s, sums, TW_F32), scale);
}

static tw_id matmul_to_float(tw_site *s) {
    tw_quantised x = {s->in[0], s->in[2], optional_input(s, 4)};
    tw_quantised y = {s->in[1], s->in[3], optional_input(s, 5)};
    return biased(s, cast(s, tw_real_product(s, x, y), dtype_of(s, x.scale)), optional_input(s, 6));
}

static tw_id dynamic_matmul(tw_site *s) {
    tw_id y = tw_real_product(s, tw_quantise_dynamically(s, s->in[0]), quantised_input(s, 1));
    return biased(s, y, optional_input(s, 4));
}

/* Padding stands for zero, so it takes the zero point. The windows are left with none. */
static tw_id padded_with(tw_site *s, tw_id x, tw_id zero, tw_windows *windows) {
    int64_t before[TW_MAX_RANK] = {0}, after[TW_MAX_RANK] = {0};
    for (int i = 0; i < windows->count; i++) {
        before[1 + i] = windows->along[i].before;
        after[1 + i] = windows->along[i].after;
        windows->along[i].before = windows->along[i].after = 0;
    }
    return tw_pad_with(s, x, before, after, zero);
}

static void require_parameters(tw_site *s, tw_quantised x, int64_t channels, const char *whose) {
    const tw_id parameters[] = {x.scale, x.zero};
    for (int i = 0; i < TW_LENGTH(parameters); i++) {
        int64_t count = parameters[i] == TW_NONE ? 1 : count_of(s, parameters[i]);
        tw_require(s, count == 1 || count == channels, "%s %" PRId64 " %s, not one%s", whose, count,
                   i ? "zero points" : "scales", channels > 1 ? " or one for each filter" : "");
    }
}

/* The result has its channels last. */
static tw_id integer_conv(tw_site *s, tw_quantised x, tw_quantised w) {
    require_parameters(s, x, 1, "the input has");
    require_parameters(s, w, size_along(s, w.value, 0), "the weights have");
    x = checked(s, x);
    w = checked(s, w);
    tw_windows windows = tw_convolution_windows(s, x.value, w.value);
    int64_t groups = tw_attr_int(s, "group", 1);
    x.value = channels_last(s, x.value);
    w.value = taps_first(s, w.value);
    if (x.zero != TW_NONE)
        x.value = padded_with(s, x.value, x.zero, &windows);
    tw_id sums = tw_conv(s->b, x.value, w.value, windows.along, groups);
    tw_type kernel = tw_site_type(s, w.value);
    if (x.zero != TW_NONE) {
        tw_id filters = sum_over(s, centred(s, w), axis_range(0, kernel.rank - 1));
        sums = subtract(s, sums, multiply(s, x.zero, filters));
    }
    if (w.zero == TW_NONE)
        return sums;
    int64_t per_group = kernel.dims[kernel.rank - 1] / groups;
    kernel.dims[kernel.rank - 1] = groups;
    tw_id patches = tw_conv(s->b, x.value, filled(s, kernel, 1), windows.along, groups);
    return subtract(s, sums,
                    multiply(s, tw_repeat(s, patches, -1, groups > 1 ? per_group : 1), w.zero));
}

static tw_id conv_integer(tw_site *s) {
    return channels_second(s, integer_conv(s, unscaled_input(s, 0), unscaled_input(s, 1)));
}

static tw_id linear_conv(tw_site *s) {
    tw_quantised x = quantised_input(s, 0), w = quantised_input(s, 3);
    require_parameters(s, quantised_input(s, 5), 1, "the result has");
    tw_id sums = biased(s, integer_conv(s, x, w), optional_input(s, 8));
    return channels_second(s, requantised(s, sums, joint_scale(s, x, w), 6));
}

static const tw_onnx_operator rows[] = {
    {"ConvInteger", conv_integer, .inputs = {2, 4}},
    {"MatMulInteger", matmul_integer, .inputs = {2, 4}},
    {"QLinearConv", linear_conv, .inputs = {8, 9}},
    {"QLinearMatMul", linear_matmul, .inputs = {8, 8}, .note = "Not float8."},
    {"com.microsoft.DynamicQuantizeMatMul", dynamic_matmul, .inputs = {3, 5}},
    {"com.microsoft.MatMulIntegerToFloat", matmul_to_float, .inputs = {4, 7}},
    {"com.microsoft.QGemm", linear_gemm, .inputs = {6, 9}},
};
TW_ONNX_FAMILY(integer_product, "Quantised products", rows);
