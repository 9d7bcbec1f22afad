#include "formats/onnx/compose.h"

typedef enum {
    SUM,
    PRODUCT,
    MAXIMUM,
    MINIMUM,
    MEAN,
    L1,
    L2,
    SQUARES,
    LOG_SUM,
    LOG_SUM_EXP
} formula;

/* Integers take a square root or a logarithm as doubles. */
static tw_id real_function(tw_site *s, tw_fn fn, tw_id x) {
    tw_dtype dtype = dtype_of(s, x);
    return cast(s, apply(s, fn, cast(s, x, tw_dtypes[dtype].is_float ? dtype : TW_F64)), dtype);
}

static tw_id log_sum_exp(tw_site *s, tw_id x, unsigned axes) {
    tw_dtype dtype = dtype_of(s, x);
    x = cast(s, x, tw_dtypes[dtype].is_float ? dtype : TW_F64);
    tw_id peak = tw_reduce(s->b, TW_REDUCE_MAX, x, axes);
    tw_id is_finite = with_number(s, TW_FN_LESS, apply(s, TW_FN_ABS, peak), INFINITY);
    peak = choose(s, is_finite, peak, like(s, x, 0));
    tw_id total = sum_over(s, apply(s, TW_FN_EXP, subtract(s, x, peak)), axes);
    return cast(s, add(s, apply(s, TW_FN_LOG, total), peak), dtype);
}

static tw_id reduce_by(tw_site *s, formula kind, tw_id x, unsigned axes) {
    switch (kind) {
    case SUM:
        return sum_over(s, x, axes);
    case PRODUCT:
        return tw_reduce(s->b, TW_REDUCE_PRODUCT, x, axes);
    case MAXIMUM:
        return tw_reduce(s->b, TW_REDUCE_MAX, x, axes);
    case MINIMUM:
        return tw_reduce(s->b, TW_REDUCE_MIN, x, axes);
    case MEAN:
        return tw_mean(s->b, x, axes);
    case L1:
        return sum_over(s, apply(s, TW_FN_ABS, x), axes);
    case L2: /* The maximum gives a vector of zeros a gradient of 0, and not NaN. */
        return real_function(s, TW_FN_SQRT,
                             with_number(s, TW_FN_MAX, reduce_by(s, SQUARES, x, axes), 0));
    case SQUARES:
        return sum_over(s, multiply(s, x, x), axes);
    case LOG_SUM:
        return real_function(s, TW_FN_LOG, sum_over(s, x, axes));
    default:
        return log_sum_exp(s, x, axes);
    }
}

static tw_id keep_or_drop(tw_site *s, tw_id reduced, unsigned axes) {
    return tw_attr_int(s, "keepdims", 1) ? reduced : tw_drop_axes(s, reduced, axes);
}

static tw_id reduce(tw_site *s) {
    int rank = rank_of(s, s->in[0]);
    unsigned axes = tw_site_axes(s, tw_site_ints(s, 1, "axes"), rank);
    if (!tw_attr_int(s, "noop_with_empty_axes", 0) && !axes)
        axes = axis_range(0, rank);
    return keep_or_drop(s, reduce_by(s, (formula)s->variant, s->in[0], axes), axes);
}

static tw_id place_of_extreme(tw_site *s) {
    tw_id x = s->in[0];
    int axis = tw_attr_axis(s, 0, rank_of(s, x));
    unsigned axes = 1U << axis;
    tw_reduction kind = (tw_reduction)s->variant;
    if (!tw_attr_int(s, "select_last_index", 0))
        return keep_or_drop(s, tw_reduce(s->b, kind, x, axes), axes);
    tw_id from_end = tw_reduce(s->b, kind, tw_flip(s, x, axes), axes);
    tw_id last = like(s, from_end, (double)size_along(s, x, axis) - 1);
    return keep_or_drop(s, subtract(s, last, from_end), axes);
}

static tw_id cumulative(tw_site *s) {
    tw_reduction kind = (tw_reduction)s->variant;
    int axis = tw_site_axis(s, tw_site_needed_int(s, s->in[1], "axis"), rank_of(s, s->in[0]));
    unsigned reversed = tw_attr_int(s, "reverse", 0) ? 1U << axis : 0;
    tw_id x = tw_flip(s, s->in[0], reversed);
    if (tw_attr_int(s, "exclusive", 0) && size_along(s, x, axis) > 0)
        x = tw_pad_axis(s, x, axis, 1, -1, kind == TW_REDUCE_PRODUCT);
    return tw_flip(s, tw_scan(s->b, kind, x, axis), reversed);
}

#define REDUCE(name, kind) \
    { name, reduce, .inputs = {1, 2}, .variant = (kind), .in_f32 = true }

static const tw_onnx_operator rows[] = {
    {"ArgMax", place_of_extreme, .inputs = {1, 1}, .variant = TW_REDUCE_ARGMAX},
    {"ArgMin", place_of_extreme, .inputs = {1, 1}, .variant = TW_REDUCE_ARGMIN},
    {"CumProd", cumulative, .inputs = {2, 2}, .variant = TW_REDUCE_PRODUCT},
    {"CumSum", cumulative, .inputs = {2, 2}, .variant = TW_REDUCE_SUM},
    REDUCE("ReduceL1", L1),
    REDUCE("ReduceL2", L2),
    REDUCE("ReduceLogSum", LOG_SUM),
    REDUCE("ReduceLogSumExp", LOG_SUM_EXP),
    REDUCE("ReduceMax", MAXIMUM),
    REDUCE("ReduceMean", MEAN),
    REDUCE("ReduceMin", MINIMUM),
    REDUCE("ReduceProd", PRODUCT),
    REDUCE("ReduceSum", SUM),
    REDUCE("ReduceSumSquare", SQUARES),
};
TW_ONNX_FAMILY(reduction, "Reductions", rows);
