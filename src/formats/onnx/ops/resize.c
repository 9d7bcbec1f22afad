/* Resizing goes an axis at a time: each tap of the filter is a gather with fixed weights. */
#include "formats/onnx/compose.h"

typedef enum { NEAREST, LINEAR, CUBIC } filter;
typedef enum {
    HALF_PIXEL,
    HALF_PIXEL_SYMMETRIC,
    PYTORCH_HALF_PIXEL,
    ALIGN_CORNERS,
    ASYMMETRIC,
    CROP,
    HALF_PIXEL_FOR_NEAREST
} mapping;
typedef enum { PREFER_FLOOR, PREFER_CEIL, FLOOR, CEIL } rounding;

typedef struct {
    int axis;
    int64_t from, to;
    double scale;
    double first, last; /* of the region to crop, as fractions */
} stretch;

typedef struct {
    filter filter;
    mapping mapping;
    rounding rounding;
    double sharpness;
    bool antialias, exclude_outside, is_legacy;
} method;

static double source_position(mapping how, const stretch *a, double position) {
    double from = (double)a->from, to = from * a->scale, centred = (position + 0.5) / a->scale;
    double last = fmax((double)a->to - 1, 1); /* Corners align to the size as it is rounded. */
    switch (how) {
    case HALF_PIXEL_SYMMETRIC:
        return centred - 0.5 + from / 2 * (1 - (double)a->to / to);
    case PYTORCH_HALF_PIXEL:
        return a->to > 1 ? centred - 0.5 : 0;
    case ALIGN_CORNERS:
        return position * (from - 1) / last;
    case ASYMMETRIC:
        return position / a->scale;
    case CROP:
        return (from - 1) * (a->first + (a->last - a->first) * (a->to > 1 ? position / last : 0.5));
    case HALF_PIXEL_FOR_NEAREST:
        return centred;
    default:
        return centred - 0.5;
    }
}

static int64_t within(double position, int64_t size) {
    return (int64_t)fmin(fmax(position, 0), (double)size - 1);
}

static tw_id nearest(tw_site *s, tw_id x, const method *m, const stretch *a, const double *at) {
    rounding rule = !m->is_legacy ? m->rounding : a->scale < 1 ? CEIL : FLOOR;
    int64_t *sources = TW_NEW(s->scratch, int64_t, a->to), copies = a->to / a->from;
    bool only_repeats = a->to % a->from == 0;
    for (int64_t i = 0; i < a->to; i++) {
        double rounded[] = {ceil(at[i] - 0.5), floor(at[i] + 0.5), floor(at[i]), ceil(at[i])};
        sources[i] = within(rounded[rule], a->from);
        only_repeats = only_repeats && sources[i] == i / copies;
    }
    return only_repeats && rank_of(s, x) < TW_MAX_RANK
               ? tw_repeat(s, x, a->axis, copies)
               : tw_gather(s->b, x, tw_integers(s->b, a->to, sources), a->axis);
}

/* A tent, or Keys's cubic. */
static double filter_weight(const method *m, double distance) {
    double d = fabs(distance), a = m->sharpness;
    if (m->filter == LINEAR)
        return fmax(1 - d, 0);
    return d <= 1  ? 1 + d * d * ((a + 2) * d - (a + 3))
           : d < 2 ? a * (d - 1) * (d - 2) * (d - 2)
                   : 0;
}

static tw_id interpolate(tw_site *s, tw_id x, const method *m, const stretch *a, const double *at) {
    enum { NODES_A_TAP = 7 };
    double squeeze = m->antialias ? fmin(a->scale, 1) : 1;
    int64_t radius = (int64_t)fmin(ceil((m->filter == LINEAR ? 1 : 2) / squeeze), 1e9);
    int64_t taps = 2 * radius, size = taps * a->to;
    tw_site_reserve(s, size, 2 * (sizeof(int64_t) + sizeof(double)));
    tw_site_reserve_nodes(s, taps * NODES_A_TAP);
    int64_t *sources = TW_NEW(s->scratch, int64_t, size);
    double *weights = TW_NEW(s->scratch, double, size);
    for (int64_t i = 0; i < a->to; i++) {
        double total = 0;
        for (int64_t tap = 0, k = i; tap < taps; tap++, k += a->to) {
            double source = floor(at[i]) + (double)(tap + 1 - radius);
            sources[k] = within(source, a->from);
            if (!m->exclude_outside || (double)sources[k] == source)
                weights[k] = filter_weight(m, (source - at[i]) * squeeze);
            total += weights[k];
        }
        for (int64_t k = i; total != 0 && k < size; k += a->to)
            weights[k] /= total;
    }
    tw_id sum = TW_NONE;
    for (int64_t k = 0; k < size; k += a->to) {
        tw_id taken = tw_gather(s->b, x, tw_integers(s->b, a->to, sources + k), a->axis);
        tw_id row = tw_row_of(s, dtype_of(s, x), a->to, weights + k);
        sum = biased(s, multiply(s, taken, tw_lay_along(s, row, a->axis, rank_of(s, x))), sum);
    }
    return sum;
}

/* Marks in `outside` the results that a crop takes from beyond the input. */
static tw_id resize_axis(tw_site *s, tw_id x, const method *m, const stretch *a, tw_id *outside) {
    if (a->to == 0 || (a->scale == 1 && a->first == 0 && a->last == 1))
        return tw_strided(s, x, a->axis, 0, 1, a->to);
    tw_require(s, a->from > 0, "cannot stretch an empty axis");
    tw_site_reserve(s, a->to, 4 * sizeof(double));
    double *at = TW_NEW(s->scratch, double, a->to);
    double *is_beyond = TW_NEW(s->scratch, double, a->to);
    for (int64_t i = 0; i < a->to; i++) {
        /* Scales are f32, so a position that is whole to that precision is meant to be whole. */
        at[i] = (float)source_position(m->mapping, a, (double)i);
        is_beyond[i] = at[i] < 0 || at[i] > (double)a->from - 1;
    }
    if (m->mapping == CROP) {
        tw_id row =
            tw_lay_along(s, tw_row_of(s, TW_BOOL, a->to, is_beyond), a->axis, rank_of(s, x));
        *outside = *outside == TW_NONE ? row : combine(s, TW_FN_OR, *outside, row);
    }
    return m->filter == NEAREST ? nearest(s, x, m, a, at) : interpolate(s, x, m, a, at);
}

static const double *reals_of(tw_site *s, int input, const char *name, int count) {
    double *reals = TW_NEW(s->scratch, double, count);
    if (!has_input(s, input)) {
        const tw_onnx_attribute *list = tw_attr_required(s, name, TW_ONNX_FLOATS);
        tw_require(s, list->reals.count == count, "needs %d %s", count, name);
        for (int i = 0; i < count; i++)
            reals[i] = list->reals.items[i];
        return reals;
    }
    tw_require(s, count_of(s, s->in[input]) == count, "needs %d values in %s", count, name);
    tw_tensor value = tw_site_needed(s, s->in[input], name);
    for (int i = 0; i < count; i++)
        reals[i] =
            tw_scalar_value(value.type.dtype, tw_load_scalar(value.type.dtype, value.data, i));
    return reals;
}

static void set_scale(tw_site *s, stretch *a, double scale, double size) {
    tw_require(s, scale > 0 && size <= (double)TW_MAX_ELEMENTS, "cannot scale by %g", scale);
    a->scale = scale;
    a->to = (int64_t)size;
}

static void stretch_to_sizes(tw_site *s, stretch *all, int count) {
    enum { STRETCH, NOT_LARGER, NOT_SMALLER };
    int policy = tw_attr_choice(s, "keep_aspect_ratio_policy", "stretch not_larger not_smaller");
    tw_type sizes = tw_type_from(s, TW_I64, tw_site_ints(s, 3, "sizes"));
    tw_require(s, sizes.rank == count, "needs %d sizes", count);
    double common = NAN;
    for (int i = 0; i < count; i++) {
        all[i].to = sizes.dims[i];
        all[i].scale = (double)all[i].to / (double)all[i].from;
        common = policy == NOT_LARGER ? fmin(common, all[i].scale) : fmax(common, all[i].scale);
    }
    for (int i = 0; policy != STRETCH && i < count; i++)
        set_scale(s, &all[i], common, round(common * (double)all[i].from));
}

static int read_stretches(tw_site *s, const method *m, stretch *all) {
    tw_type type = tw_site_type(s, s->in[0]);
    tw_int64s axes = tw_attr_ints(s, "axes");
    tw_site_axes(s, axes, type.rank);
    int count = axes.count ? axes.count : type.rank;
    const double *region = m->mapping == CROP ? reals_of(s, 1, "roi", 2 * count) : NULL;
    for (int i = 0; i < count; i++) {
        int axis = axes.count ? tw_site_axis(s, axes.items[i], type.rank) : i;
        all[i] = (stretch){.axis = axis,
                           .from = type.dims[axis],
                           .first = region ? region[i] : 0,
                           .last = region ? region[count + i] : 1};
    }
    /* Exports also write what only a crop, or only sizes, would use. */
    ignore_input(s, 1);
    tw_attr_ignore(s, "keep_aspect_ratio_policy extrapolation_value");
    if (has_input(s, 3) && count_of(s, s->in[3])) {
        tw_require(s, !has_input(s, 2) || !count_of(s, s->in[2]), "has both scales and sizes");
        stretch_to_sizes(s, all, count);
        return count;
    }
    const double *scales = reals_of(s, m->is_legacy ? 1 : 2, "scales", count);
    for (int i = 0; i < count; i++)
        set_scale(s, &all[i], scales[i], floorf((float)(scales[i] * (double)all[i].from)));
    return count;
}

enum { RESIZE, UPSAMPLE };

static tw_id resize(tw_site *s) {
    method m = {
        .filter = (filter)tw_attr_choice(s, "mode", "nearest linear cubic"),
        .mapping = (mapping)tw_attr_choice(s, "coordinate_transformation_mode",
                                           "half_pixel half_pixel_symmetric pytorch_half_pixel "
                                           "align_corners asymmetric tf_crop_and_resize "
                                           "tf_half_pixel_for_nn"),
        .rounding = (rounding)tw_attr_choice(s, "nearest_mode",
                                             "round_prefer_floor round_prefer_ceil floor ceil"),
        .sharpness = tw_attr_real(s, "cubic_coeff_a", -0.75),
        .antialias = tw_attr_int(s, "antialias", 0),
        .exclude_outside = tw_attr_int(s, "exclude_outside", 0),
        .is_legacy = s->variant == UPSAMPLE || s->opset < 11};
    m.mapping = m.is_legacy ? ASYMMETRIC : m.mapping;
    tw_id x = s->in[0], outside = TW_NONE;
    if (m.filter != NEAREST && !tw_dtypes[dtype_of(s, x)].is_float)
        tw_refuse(s, "integers can be resized only with the mode 'nearest'");
    stretch all[TW_MAX_RANK];
    int count = read_stretches(s, &m, all), changed = 0;
    for (int i = 0; i < count; i++)
        changed += all[i].to != all[i].from;
    /* Scales too small to change the shape copy it; with antialiasing, each such axis. */
    for (int i = 0; i < count; i++)
        if (m.mapping == CROP || (m.antialias ? all[i].to != all[i].from : changed))
            x = resize_axis(s, x, &m, &all[i], &outside);
    return outside == TW_NONE
               ? x
               : choose(s, outside, like(s, x, tw_attr_real(s, "extrapolation_value", 0)), x);
}

static const tw_onnx_operator rows[] = {
    {"Resize", resize, .inputs = {1, 4}, .in_f32 = true, .note = "Integers only by `nearest`."},
    {"Upsample", resize, .inputs = {1, 2}, .variant = UPSAMPLE, .in_f32 = true},
};
TW_ONNX_FAMILY(resize, "Resizing", rows);
