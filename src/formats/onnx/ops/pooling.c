#include "formats/onnx/ops/windows.h"

/* With ceil_mode, more padding after, unless the last window would then start in the padding. */
static tw_windows with_ceiling(tw_site *s, tw_windows windows, const tw_type *input) {
    for (int i = 0; tw_attr_int(s, "ceil_mode", 0) && i < windows.count; i++) {
        tw_window *w = &windows.along[i];
        int64_t filled_end = w->before + input->dims[2 + i], room = filled_end - reach_of(w);
        int64_t last_start = tw_round_up(room + w->after, w->stride);
        if (last_start >= filled_end)
            last_start -= w->stride;
        w->after = tw_max(last_start - room, 0);
    }
    return windows;
}

static tw_windows pooling_windows(tw_site *s, tw_id x) {
    tw_type input = tw_site_type(s, x);
    return with_ceiling(s, tw_read_windows(s, &input, NULL), &input);
}

static tw_id pool(tw_site *s, tw_reduction kind, tw_id x, const tw_windows *windows) {
    return channels_second(s, tw_window_reduce(s->b, kind, channels_last(s, x), windows->along));
}

/* Each input position's place in the flattened tensor, as MaxPool's second output counts it. */
static tw_id flat_places(tw_site *s, tw_type type) {
    tw_id places = shaped(s, tw_count_along(s, tw_elements(&type), 0, 1), type);
    if (!tw_attr_int(s, "storage_order", 0))
        return places;
    tw_type reversed = type;
    int order[TW_MAX_RANK] = {0, 1};
    for (int i = 2; i < type.rank; i++) {
        order[i] = type.rank + 1 - i;
        reversed.dims[i] = type.dims[order[i]];
    }
    return tw_transpose(s->b, shaped(s, places, reversed), order);
}

/* What one tap of every window sees of `padded`. Taps are counted row-major. */
static tw_id tap_of(tw_site *s, tw_id padded, const tw_windows *windows, const tw_type *result,
                    int64_t tap) {
    for (int i = windows->count - 1; i >= 0; tap /= windows->along[i--].taps) {
        const tw_window *w = &windows->along[i];
        padded = tw_strided(s, padded, 2 + i, tap % w->taps * w->dilation, w->stride,
                            result->dims[2 + i]);
    }
    return padded;
}

static tw_id places_of_maxima(tw_site *s, tw_id maxima, const tw_windows *windows) {
    enum { NODES_A_TAP = 19 };
    tw_id x = s->in[0], places = flat_places(s, tw_site_type(s, x));
    int64_t taps = 1;
    for (int i = 0; i < windows->count; i++) {
        const tw_window *w = &windows->along[i];
        x = tw_pad_axis(s, x, 2 + i, w->before, w->after, 0);
        places = tw_pad_axis(s, places, 2 + i, w->before, w->after, -1);
        taps = tw_mul_sat(taps, w->taps);
    }
    tw_site_reserve_nodes(s, tw_mul_sat(taps, NODES_A_TAP));
    tw_type result = tw_site_type(s, maxima);
    tw_id found = like(s, places, -1);
    for (int64_t tap = taps - 1; tap >= 0; tap--) {
        tw_id place = tap_of(s, places, windows, &result, tap);
        /* Of equal maxima the first counts, and of NaNs the last, as in PyTorch. */
        tw_id seen = tap_of(s, x, windows, &result, tap);
        tw_id is_last_nan = combine(s, TW_FN_AND, is_nan(s, seen), is_negative(s, found));
        tw_id is_maximum = combine(s, TW_FN_OR, combine(s, TW_FN_EQUAL, seen, maxima), is_last_nan);
        found = choose(s, is_negative(s, place), found, choose(s, is_maximum, place, found));
    }
    return found;
}

static tw_id max_pool(tw_site *s) {
    tw_windows windows = pooling_windows(s, s->in[0]);
    tw_id maxima = pool(s, TW_REDUCE_MAX, s->in[0], &windows);
    tw_attr_ignore(s, "storage_order"); /* It is for the indices. */
    if (wants_output(s, 1))
        tw_site_output(s, 1, places_of_maxima(s, maxima, &windows));
    return maxima;
}

/* Where windows differ in how many elements count, the divisor is the same pooling of ones. */
tw_id tw_average_pool(tw_site *s, tw_id x) {
    tw_type input = tw_site_type(s, x), plane = input;
    tw_windows stated = tw_read_windows(s, &input, NULL);
    tw_windows windows = with_ceiling(s, stated, &input), counting = windows;
    bool counts_padding = tw_attr_int(s, "count_include_pad", 0), is_uniform = true;
    double taps = 1;
    plane.dims[0] = plane.dims[1] = 1;
    for (int i = 0; i < windows.count; i++) {
        tw_window *w = &counting.along[i];
        if (counts_padding) {
            int64_t after = tw_min(stated.along[i].after, w->after);
            plane.dims[2 + i] += w->before + after;
            w->after -= after;
            w->before = 0;
        }
        is_uniform &= !w->before && !w->after;
        taps *= (double)w->taps;
    }
    tw_id total = pool(s, TW_REDUCE_SUM, x, &windows);
    return is_uniform ? with_number(s, TW_FN_DIV, total, taps)
                      : divide(s, total, pool(s, TW_REDUCE_SUM, filled(s, plane, 1), &counting));
}

static tw_id average_pool(tw_site *s) {
    return tw_average_pool(s, s->in[0]);
}

static unsigned spatial_axes(tw_site *s) {
    return axis_range(2, rank_of(s, s->in[0]));
}

enum { WINDOWED, GLOBAL };

static tw_id lp_pool(tw_site *s) {
    double p = (double)tw_attr_int(s, "p", 2);
    tw_id powers = with_number(s, TW_FN_POW, apply(s, TW_FN_ABS, s->in[0]), p);
    if (s->variant == GLOBAL)
        return with_number(s, TW_FN_POW, sum_over(s, powers, spatial_axes(s)), 1 / p);
    tw_windows windows = pooling_windows(s, powers);
    return with_number(s, TW_FN_POW, pool(s, TW_REDUCE_SUM, powers, &windows), 1 / p);
}

static tw_id global_average_pool(tw_site *s) {
    return tw_mean(s->b, s->in[0], spatial_axes(s));
}

static tw_id global_max_pool(tw_site *s) {
    return tw_reduce(s->b, TW_REDUCE_MAX, s->in[0], spatial_axes(s));
}

static tw_id max_unpool(tw_site *s) {
    tw_type type = tw_site_type(s, s->in[0]);
    tw_windows windows = tw_read_windows(s, &type, NULL);
    for (int i = 0; i < windows.count; i++) {
        const tw_window *w = &windows.along[i];
        type.dims[2 + i] = tw_add_sat(tw_mul_sat(type.dims[2 + i] - 1, w->stride),
                                      reach_of(w) - w->before - w->after);
    }
    /* The indices count in the pooled tensor's shape, which is what output_shape is. */
    tw_type wanted =
        has_input(s, 2) ? tw_type_from(s, type.dtype, tw_site_ints(s, 2, "output_shape")) : type;
    tw_require(s, wanted.rank == type.rank, "output_shape must have %d sizes", type.rank);
    tw_id zeros = tw_lay_along(s, filled(s, wanted, 0), 0, 1);
    return shaped(s, tw_scatter(s->b, zeros, s->in[1], s->in[0], 0, NULL), wanted);
}

/* Each element of a column adds into the place that its tap covers in the padded image. */
static tw_id columns_to_image(tw_site *s) {
    tw_type columns = tw_site_ranked(s, s->in[0], 3, "the input");
    tw_type plane = tw_type_from(s, TW_I64, tw_site_ints(s, 1, "image_shape"));
    tw_type block = tw_type_from(s, TW_I64, tw_site_ints(s, 2, "block_shape"));
    tw_require(s, block.rank == plane.rank, "image_shape and block_shape differ in length");
    tw_type image = {
        columns.dtype, 2, {columns.dims[0], columns.dims[1] / tw_max(tw_elements(&block), 1)}};
    for (int i = 0; i < plane.rank; i++)
        tw_append_dim(s, &image, plane.dims[i]);
    tw_windows windows = tw_read_windows(s, &image, block.dims);
    int count = windows.count;
    tw_id places = tw_number(s->b, TW_I64, 0);
    for (int i = 0; i < count; i++) {
        const tw_window *w = &windows.along[i];
        int64_t size = image.dims[2 + i] += w->before + w->after;
        int64_t starts = tw_floor_div(size - reach_of(w), w->stride) + 1;
        tw_id tap = times(s, tw_count_along(s, w->taps, i, 2 * count), (double)w->dilation);
        tw_id start = times(s, tw_count_along(s, starts, count + i, 2 * count), (double)w->stride);
        places = add(s, times(s, places, (double)size), add(s, tap, start));
    }
    int64_t planes = span_of(&image, 0, 2);
    tw_id zeros = RESHAPE(s, filled(s, image, 0), planes, span_of(&image, 2, image.rank));
    tw_id updates = RESHAPE(s, s->in[0], planes, count_of(s, places));
    tw_id y = tw_scatter(s->b, zeros, tw_lay_along(s, places, 0, 1), updates, 1,
                         &(tw_reduction){TW_REDUCE_SUM});
    y = shaped(s, y, image);
    for (int i = 0; i < count; i++)
        y = cut(s, y, 2 + i, windows.along[i].before, plane.dims[i]);
    return y;
}

static const tw_onnx_operator rows[] = {
    {"AveragePool", average_pool, .inputs = {1, 1}, .in_f32 = true},
    {"Col2Im", columns_to_image, .inputs = {3, 3}, .note = "One to three spatial dimensions."},
    {"GlobalAveragePool", global_average_pool, .inputs = {1, 1}, .in_f32 = true},
    {"GlobalLpPool", lp_pool, .inputs = {1, 1}, .variant = GLOBAL, .in_f32 = true},
    {"GlobalMaxPool", global_max_pool, .inputs = {1, 1}},
    {"LpPool", lp_pool, .inputs = {1, 1}, .in_f32 = true},
    {"MaxPool", max_pool, .inputs = {1, 1}},
    {"MaxUnpool", max_unpool, .inputs = {2, 3}},
};
TW_ONNX_FAMILY(pooling, "Pooling", rows);
