#include "formats/onnx/compose.h"

enum { ROOT_MEAN_SQUARE, CENTRED };

static tw_id variance_of(tw_site *s, tw_id x, tw_id mean, unsigned axes) {
    tw_id centred = mean == TW_NONE ? x : subtract(s, x, mean);
    return tw_mean(s->b, multiply(s, centred, centred), axes);
}

static tw_id inverse_root(tw_site *s, tw_id variance, double epsilon) {
    return divide(s, like(s, variance, 1), apply(s, TW_FN_SQRT, plus(s, variance, epsilon)));
}

/* 16-bit floats are normalised in f32. */
static tw_id widened(tw_site *s, tw_id x) {
    return x == TW_NONE ? x : cast(s, x, tw_attr_precision(s, "stash_type", s->in[0]));
}

static tw_id normalise(tw_site *s, tw_id x, unsigned axes, double epsilon, tw_id scale,
                       tw_id bias) {
    tw_id unit = tw_normalise(s->b, widened(s, x), axes, tw_attr_real(s, "epsilon", epsilon),
                              s->variant == CENTRED);
    return biased(s, multiply(s, unit, widened(s, scale)), widened(s, bias));
}

/* The mean and the inverse deviation, at these outputs; -1 for none. */
static void give_statistics(tw_site *s, tw_id x, unsigned axes, double epsilon, int mean_output,
                            int deviation_output) {
    if (!wants_output(s, deviation_output) && !(mean_output > 0 && wants_output(s, mean_output)))
        return;
    x = cast(s, x, tw_attr_dtype(s, "stash_type", TW_F32));
    tw_id mean = s->variant == CENTRED ? tw_mean(s->b, x, axes) : TW_NONE;
    if (mean_output > 0)
        tw_site_output(s, mean_output, mean);
    tw_site_output(
        s, deviation_output,
        inverse_root(s, variance_of(s, x, mean, axes), tw_attr_real(s, "epsilon", epsilon)));
}

static tw_id layer_normalisation(tw_site *s) {
    tw_id x = s->in[0];
    unsigned axes = axis_range(tw_attr_axis(s, -1, rank_of(s, x)), rank_of(s, x));
    bool is_centred = s->variant == CENTRED;
    give_statistics(s, x, axes, 1e-5F, is_centred ? 1 : -1, is_centred ? 2 : 1);
    tw_id y = normalise(s, x, axes, 1e-5F, s->in[1], optional_input(s, 2));
    return cast(s, y, dtype_of(s, s->in[1]));
}

static tw_id skip_normalisation(tw_site *s) {
    bool is_centred = s->variant == CENTRED;
    tw_id x =
        add(s, biased(s, widened(s, s->in[0]), widened(s, optional_input(s, is_centred ? 4 : 3))),
            widened(s, s->in[1]));
    unsigned axes = 1U << tw_site_axis(s, -1, rank_of(s, x));
    tw_dtype dtype = dtype_of(s, s->in[0]);
    give_statistics(s, x, axes, 1e-12F, 1, 2);
    tw_site_output(s, 3, cast(s, x, dtype));
    tw_id bias = is_centred ? optional_input(s, 3) : TW_NONE;
    return cast(s, normalise(s, x, axes, 1e-12F, s->in[2], bias), dtype);
}

static tw_id embed_normalisation(tw_site *s) {
    enum { IDS, SEGMENT_IDS, WORDS, POSITIONS, SEGMENTS, SCALE, BIAS, MASK, POSITION_IDS };
    tw_type ids = tw_site_ranked(s, s->in[IDS], 2, "input_ids");
    tw_require(s, has_input(s, WORDS) && has_input(s, POSITIONS) && has_input(s, SCALE),
               "lacks an embedding or its gamma");
    tw_id positions = has_input(s, POSITION_IDS)
                          ? tw_gather(s->b, s->in[POSITIONS], s->in[POSITION_IDS], 0)
                          : cut(s, s->in[POSITIONS], 0, 0, ids.dims[1]);
    tw_id x = add(s, tw_gather(s->b, s->in[WORDS], s->in[IDS], 0), positions);
    tw_require(s, has_input(s, SEGMENT_IDS) == has_input(s, SEGMENTS),
               "needs both segment_ids and their embedding, or neither");
    tw_attr_ignore(s, "mask_index_type"); /* It says only whether the lengths are used. */
    if (has_input(s, SEGMENTS))
        x = add(s, x, tw_gather(s->b, s->in[SEGMENTS], s->in[SEGMENT_IDS], 0));
    tw_id mask = has_input(s, MASK) ? s->in[MASK] : filled(s, ids, 0);
    tw_id lengths = sum_over(s, cast(s, with_number(s, TW_FN_EQUAL, mask, 1), TW_I32), 2);
    tw_site_output(s, 1, tw_drop_axes(s, lengths, 2));
    tw_site_output(s, 2, x);
    return cast(s, normalise(s, x, 1U << 2, 1e-12F, s->in[SCALE], optional_input(s, BIAS)),
                dtype_of(s, x));
}

static tw_id per_channel(tw_site *s, int input) {
    tw_id values = cast(s, s->in[input], dtype_of(s, s->in[0]));
    int rank = rank_of(s, s->in[0]);
    /* BatchNormalization takes a row as one channel and, before opset 9, values for each place. */
    bool broadcasts = (!tw_attr_int(s, "spatial", 1) && rank_of(s, values) > 1) || rank == 1;
    return broadcasts ? values : tw_lay_along(s, values, 1, rank);
}

static tw_id running_average(tw_site *s, int input, tw_id current) {
    double momentum = tw_attr_real(s, "momentum", 0.9F);
    tw_id row = cast(s, tw_lay_along(s, current, 0, 1), dtype_of(s, s->in[input]));
    return add(s, times(s, s->in[input], momentum), times(s, row, 1 - momentum));
}

/* In inference the scale and shift are constants, which leaves one multiply and one add. */
static tw_id batch_normalisation(tw_site *s) {
    tw_id x = s->in[0], mean = per_channel(s, 3), variance = per_channel(s, 4);
    tw_attr_ignore(s, "momentum"); /* Only training uses it. */
    if (tw_attr_int(s, "training_mode", 0)) {
        unsigned axes = axis_range(0, rank_of(s, x)) & ~2U;
        mean = tw_mean(s->b, x, axes);
        variance = variance_of(s, x, mean, axes);
        tw_site_output(s, 1, running_average(s, 3, mean));
        tw_site_output(s, 2, running_average(s, 4, variance));
    }
    tw_id deviation = apply(s, TW_FN_SQRT, plus(s, variance, tw_attr_real(s, "epsilon", 1e-5F)));
    tw_id scale = divide(s, per_channel(s, 1), deviation);
    return add(s, multiply(s, x, scale), subtract(s, per_channel(s, 2), multiply(s, mean, scale)));
}

static tw_id instance_normalisation(tw_site *s) {
    unsigned axes = axis_range(2, rank_of(s, s->in[0]));
    return normalise(s, s->in[0], axes, 1e-5F, per_channel(s, 1), per_channel(s, 2));
}

static tw_id group_normalisation(tw_site *s) {
    tw_type type = tw_site_type(s, s->in[0]);
    int64_t groups = tw_attr_size(s, "num_groups");
    tw_id x = tw_split_axis(s, s->in[0], 1, groups), factors[2];
    /* Before opset 21 the scale and bias are per group, not per channel. */
    for (int i = 0; i < 2; i++)
        factors[i] = tw_split_axis(s, per_channel(s, 1 + i), 1, groups);
    x = normalise(s, x, axis_range(2, type.rank + 1), 1e-5F, factors[0], factors[1]);
    return shaped(s, cast(s, x, type.dtype), type);
}

static tw_id mean_variance_normalisation(tw_site *s) {
    tw_id x = s->in[0];
    tw_int64s named =
        tw_has_attr(s, "axes") ? tw_attr_ints(s, "axes") : (tw_int64s){(int64_t[]){0, 2, 3}, 3, 3};
    unsigned axes = tw_site_axes(s, named, rank_of(s, x));
    tw_id mean = tw_mean(s->b, x, axes);
    tw_id deviation = apply(s, TW_FN_SQRT, variance_of(s, x, mean, axes));
    return divide(s, subtract(s, x, mean), plus(s, deviation, 1e-9));
}

static tw_id lp_normalisation(tw_site *s) {
    tw_id x = s->in[0];
    unsigned axes = 1U << tw_attr_axis(s, -1, rank_of(s, x));
    int64_t p = tw_attr_int(s, "p", 2);
    tw_require(s, p == 1 || p == 2, "p must be 1 or 2");
    tw_id sum = sum_over(s, p == 1 ? apply(s, TW_FN_ABS, x) : multiply(s, x, x), axes);
    /* Zeros are divided by 1, so that their gradient is not NaN. */
    sum = choose(s, with_number(s, TW_FN_EQUAL, sum, 0), like(s, x, 1), sum);
    return divide(s, x, p == 1 ? sum : apply(s, TW_FN_SQRT, sum));
}

/* The channels become the one spatial dimension of a window. */
static tw_id local_response(tw_site *s) {
    tw_id x = s->in[0];
    tw_type type = tw_site_type(s, x);
    int64_t size = tw_attr_size(s, "size");
    tw_window across = {size, 1, 1, (size - 1) / 2, size / 2, 1};
    tw_id squares = RESHAPE(s, multiply(s, x, x), type.dims[0], size_along(s, x, 1),
                            span_of(&type, 2, type.rank));
    tw_id total = shaped(s, tw_window_reduce(s->b, TW_REDUCE_SUM, squares, &across), type);
    tw_id base = plus(s, times(s, total, tw_attr_real(s, "alpha", 1e-4F) / (double)size),
                      tw_attr_real(s, "bias", 1));
    return multiply(s, x, with_number(s, TW_FN_POW, base, -tw_attr_real(s, "beta", 0.75)));
}

static const tw_onnx_operator rows[] = {
    {"BatchNormalization", batch_normalisation, .inputs = {5, 5}, .in_f32 = true},
    {"GroupNormalization", group_normalisation, .inputs = {3, 3}, .variant = CENTRED,
     .in_f32 = true},
    {"InstanceNormalization", instance_normalisation, .inputs = {3, 3}, .variant = CENTRED,
     .in_f32 = true},
    {"LayerNormalization", layer_normalisation, .inputs = {2, 3}, .variant = CENTRED},
    {"LpNormalization", lp_normalisation, .inputs = {1, 1}, .in_f32 = true},
    {"LRN", local_response, .inputs = {1, 1}, .in_f32 = true},
    {"MeanVarianceNormalization", mean_variance_normalisation, .inputs = {1, 1}, .in_f32 = true},
    {"RMSNormalization", layer_normalisation, .inputs = {2, 2}},
    {"SimplifiedLayerNormalization", layer_normalisation, .inputs = {2, 2}},
    {"com.microsoft.EmbedLayerNormalization", embed_normalisation, .inputs = {1, 9},
     .variant = CENTRED},
    {"com.microsoft.SkipLayerNormalization", skip_normalisation, .inputs = {3, 5},
     .variant = CENTRED},
    {"com.microsoft.SkipSimplifiedLayerNormalization", skip_normalisation, .inputs = {3, 4}},
};
TW_ONNX_FAMILY(normalisation, "Normalisation", rows);
