#include "formats/onnx/ops/activation.h"
#include "formats/onnx/ops/windows.h"

tw_windows tw_read_windows(tw_site *s, const tw_type *input, const int64_t *taps) {
    tw_windows windows = {.count = input->rank - 2};
    int count = windows.count;
    if (count < 1 || count > TW_MAX_SPATIAL)
        tw_refuse(s, "needs an input with 1 to %d spatial dimensions, not %s", TW_MAX_SPATIAL,
                  tw_type_text(s->scratch, input));
    if (!taps) {
        tw_attr_required(s, "kernel_shape", TW_ONNX_INTS);
        taps = tw_attr_sizes(s, "kernel_shape", count, 1);
    }
    const int64_t *strides = tw_attr_sizes(s, "strides", count, 1);
    const int64_t *dilations = tw_attr_sizes(s, "dilations", count, 1);
    const int64_t *pads = tw_attr_sizes(s, "pads", 2 * count, 0);
    tw_auto_pad rule = auto_pad_of(s);
    for (int i = 0; i < count; i++) {
        tw_window *w = &windows.along[i];
        tw_require(s, taps[i] >= 1 && taps[i] <= TW_MAX_ATTRIBUTE_SIZE,
                   "a kernel cannot have %" PRId64 " taps", taps[i]);
        *w = (tw_window){taps[i], strides[i], dilations[i], pads[i], pads[count + i], 1};
        if (rule == TW_PADS_GIVEN)
            continue;
        int64_t size = input->dims[2 + i], steps = tw_ceil_div(size, w->stride) - 1;
        int64_t total =
            rule == TW_PADS_VALID ? 0 : tw_max(steps * w->stride + reach_of(w) - size, 0);
        w->before = rule == TW_PADS_SAME_UPPER ? total / 2 : total - total / 2;
        w->after = total - w->before;
    }
    return windows;
}

tw_windows tw_convolution_windows(tw_site *s, tw_id x, tw_id weights) {
    tw_type input = tw_site_type(s, x);
    tw_type kernel = tw_site_ranked(s, weights, input.rank, "the weights");
    tw_windows windows = tw_read_windows(s, &input, kernel.dims + 2);
    const int64_t *stated = tw_attr_sizes(s, "kernel_shape", windows.count, 0);
    for (int i = 0; i < windows.count; i++)
        tw_require(s, !stated[i] || stated[i] == kernel.dims[2 + i],
                   "kernel_shape is not that of the weights, %s",
                   tw_type_text(s->scratch, &kernel));
    return windows;
}

static tw_id convolution(tw_site *s) {
    tw_windows windows = tw_convolution_windows(s, s->in[0], s->in[1]);
    tw_id x = channels_last(s, s->in[0]);
    tw_id y = tw_conv(s->b, x, taps_first(s, s->in[1]), windows.along, tw_attr_int(s, "group", 1));
    y = channels_second(s, biased(s, y, optional_input(s, 2)));
    return tw_fused_activation(s, biased(s, y, optional_input(s, 3)));
}

/* [c, o / groups, taps...] as the weights of the plain convolution that does the same. */
static tw_id reversed_weights(tw_site *s, tw_id weights, int64_t groups) {
    tw_id flipped = tw_flip(s, weights, axis_range(2, rank_of(s, weights)));
    tw_id swapped = tw_move_axis(s, tw_split_axis(s, flipped, 0, groups), 2, 1);
    return taps_first(s, tw_merge_axes(s, swapped, 0));
}

/* Turns a window's pads, which trim the full result, into the padding of the spread input.
 * `wanted` is the size of the result, or negative if the pads decide it. */
static void transpose_window(tw_window *w, int64_t size, int64_t extra, int64_t wanted,
                             tw_auto_pad rule) {
    if (wanted >= 0) {
        int64_t trimmed = tw_add_sat(tw_mul_sat(size - 1, w->stride), reach_of(w) + extra - wanted);
        int64_t half = tw_max(trimmed, 0) / 2;
        w->before = rule == TW_PADS_SAME_UPPER ? half : tw_max(trimmed, 0) - half;
        w->after = trimmed - w->before;
    }
    w->before = reach_of(w) - 1 - w->before;
    w->after = reach_of(w) - 1 - w->after + extra;
    w->spread = w->stride;
    w->stride = 1;
}

static tw_id transposed_convolution(tw_site *s) {
    tw_windows windows = tw_convolution_windows(s, s->in[0], s->in[1]);
    const int64_t *extra = tw_attr_sizes(s, "output_padding", windows.count, 0);
    tw_type shape = tw_type_from(s, TW_I64, tw_attr_ints(s, "output_shape"));
    tw_require(s, !shape.rank || shape.rank >= windows.count, "output_shape is too short");
    tw_auto_pad rule = auto_pad_of(s);
    bool is_same = rule == TW_PADS_SAME_UPPER || rule == TW_PADS_SAME_LOWER;
    int64_t crop_before[TW_MAX_RANK] = {0}, crop_after[TW_MAX_RANK] = {0};
    for (int i = 0; i < windows.count; i++) {
        tw_window *w = &windows.along[i];
        int64_t size = size_along(s, s->in[0], 2 + i);
        tw_require(s, tw_mul_sat(size, w->stride) <= TW_MAX_ELEMENTS, "the result is too large");
        /* SAME only trims, so a kernel shorter than the stride gives less than size * stride. */
        int64_t same = size * w->stride - tw_max(w->stride - reach_of(w) - extra[i], 0);
        int64_t wanted = shape.rank ? shape.dims[shape.rank - windows.count + i]
                         : is_same  ? same
                                    : -1;
        transpose_window(w, size, extra[i], wanted, rule);
        crop_before[1 + i] = tw_min(w->before, 0);
        crop_after[1 + i] = tw_min(w->after, 0);
        w->before = tw_max(w->before, 0);
        w->after = tw_max(w->after, 0);
    }
    int64_t groups = tw_attr_int(s, "group", 1);
    tw_id x = channels_last(s, s->in[0]);
    tw_id y = tw_conv(s->b, x, reversed_weights(s, s->in[1], groups), windows.along, groups);
    y = tw_pad(s->b, y, crop_before, crop_after, NULL, (tw_scalar){0});
    return channels_second(s, biased(s, y, optional_input(s, 2)));
}

static tw_id causal_convolution(tw_site *s) {
    tw_type input = tw_site_ranked(s, s->in[0], 3, "the input");
    int64_t taps = tw_site_ranked(s, s->in[1], 3, "the weights").dims[2];
    tw_id history = has_input(s, 3) ? join(s, s->in[3], s->in[0], 2)
                                    : tw_pad_axis(s, s->in[0], 2, taps - 1, 0, 0);
    tw_site_output(s, 1, tw_strided(s, history, 2, input.dims[2], 1, taps - 1));
    tw_window window = {.taps = taps, .stride = 1, .dilation = 1, .spread = 1};
    tw_id x = channels_last(s, history);
    tw_id y = tw_conv(s->b, x, taps_first(s, s->in[1]), &window, input.dims[1]);
    y = channels_second(s, biased(s, y, optional_input(s, 2)));
    return tw_attr_choice(s, "activation", "none silu swish")
               ? multiply(s, y, apply(s, TW_FN_SIGMOID, y))
               : y;
}

static const tw_onnx_operator rows[] = {
    {"CausalConvWithState", causal_convolution, .inputs = {2, 4}, .in_f32 = true},
    {"Conv", convolution, .inputs = {2, 3}, .note = "One to three spatial dimensions."},
    {"ConvTranspose", transposed_convolution, .inputs = {2, 3},
     .note = "One to three spatial dimensions."},
    {"com.microsoft.FusedConv", convolution, .inputs = {2, 4}},
};
TW_ONNX_FAMILY(convolution, "Convolution", rows);
