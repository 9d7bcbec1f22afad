#include "formats/onnx/compose.h"

typedef enum { CONSTANT, REFLECT, EDGE, WRAP } pad_mode;

static int64_t source_of(pad_mode mode, int64_t position, int64_t size) {
    if (mode == EDGE || size == 1)
        return tw_min(tw_max(position, 0), size - 1);
    int64_t period = mode == WRAP ? size : 2 * (size - 1);
    int64_t phase = position - tw_floor_div(position, period) * period;
    return phase < size ? phase : period - phase;
}

/* A margin of positions from `first` on. Unless it turns round, it is a view. */
static tw_id margin(tw_site *s, tw_id x, int axis, pad_mode mode, int64_t first, int64_t count) {
    int64_t size = size_along(s, x, axis), start = source_of(mode, first, size);
    if (mode == EDGE)
        return tw_repeat(s, cut(s, x, axis, start, 1), axis, count);
    if (count < size)
        return tw_strided(s, x, axis, start, mode == WRAP ? 1 : -1, count);
    tw_site_reserve(s, count, 2 * sizeof(int64_t));
    int64_t *sources = TW_NEW(s->scratch, int64_t, count);
    for (int64_t i = 0; i < count; i++)
        sources[i] = source_of(mode, first + i, size);
    return tw_gather(s->b, x, tw_integers(s->b, count, sources), axis);
}

static tw_id pad_from_itself(tw_site *s, tw_id x, int axis, pad_mode mode, int64_t before,
                             int64_t after) {
    x = tw_pad_axis(s, x, axis, tw_min(before, 0), tw_min(after, 0), 0);
    int64_t size = size_along(s, x, axis);
    tw_require(s, size > 0 || (before <= 0 && after <= 0), "cannot extend an empty axis");
    tw_id pieces[3];
    int count = 0;
    if (before > 0)
        pieces[count++] = margin(s, x, axis, mode, -before, before);
    pieces[count++] = x;
    if (after > 0)
        pieces[count++] = margin(s, x, axis, mode, size, after);
    return tw_concat(s->b, count, pieces, axis);
}

static tw_id pad(tw_site *s) {
    int rank = rank_of(s, s->in[0]);
    tw_int64s pads = tw_site_ints(s, 1, "pads"), axes = tw_site_ints(s, 3, "axes");
    int count = tw_site_has_ints(s, 3, "axes") ? axes.count : rank;
    tw_require(s, pads.count == 2 * count, "has %d pads for %d axes", pads.count, count);
    for (int i = 0; i < pads.count; i++)
        tw_require(s, pads.items[i] >= -TW_MAX_ELEMENTS && pads.items[i] <= TW_MAX_ELEMENTS,
                   "cannot pad by %" PRId64, pads.items[i]);
    int64_t before[TW_MAX_RANK] = {0}, after[TW_MAX_RANK] = {0};
    for (int i = 0; i < count; i++) {
        int axis = tw_site_axis(s, axes.count ? axes.items[i] : i, rank);
        before[axis] = pads.items[i];
        after[axis] = pads.items[count + i];
    }
    pad_mode mode = (pad_mode)tw_attr_choice(s, "mode", "constant reflect edge wrap");
    tw_id x = s->in[0];
    if (mode == CONSTANT) {
        bool is_given = has_input(s, 2) && count_of(s, s->in[2]) > 0;
        return tw_pad_with(s, x, before, after,
                           is_given ? s->in[2] : like(s, x, tw_attr_real(s, "value", 0)));
    }
    tw_attr_ignore(s, "value");
    ignore_input(s, 2);
    for (int axis = 0; axis < rank; axis++)
        if (before[axis] || after[axis])
            x = pad_from_itself(s, x, axis, mode, before[axis], after[axis]);
    return x;
}

static tw_id centre_crop_pad(tw_site *s) {
    tw_id x = s->in[0];
    tw_type shape = tw_type_from(s, TW_I64, tw_site_ints(s, 1, "shape"));
    tw_int64s axes = tw_attr_ints(s, "axes");
    tw_require(s, shape.rank == (axes.count ? axes.count : rank_of(s, x)),
               "needs one size for each axis");
    for (int i = 0; i < shape.rank; i++) {
        int axis = tw_site_axis(s, axes.count ? axes.items[i] : i, rank_of(s, x));
        int64_t growth = shape.dims[i] - size_along(s, x, axis);
        x = tw_pad_axis(s, x, axis, growth / 2, growth - growth / 2, 0);
    }
    return x;
}

static const tw_onnx_operator rows[] = {
    {"CenterCropPad", centre_crop_pad, .inputs = {2, 2}},
    {"Pad", pad, .inputs = {1, 4}},
};
TW_ONNX_FAMILY(padding, "Padding", rows);
