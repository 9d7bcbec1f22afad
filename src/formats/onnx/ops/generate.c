#include "formats/onnx/compose.h"

static tw_id floats(tw_site *s, const float *values, int count) {
    tw_data data = {.kind = TW_DATA_BYTES, .bytes = TW_CLONE(s->b->graph->arena, values, count)};
    return tw_constant(s->b, &(tw_type){TW_F32, 1, {count}}, &data);
}

static tw_id tensor_attribute(tw_site *s) {
    return tw_frame_constant(s->scope->frame, tw_attr_required(s, "value", TW_ONNX_TENSOR)->tensor);
}

static tw_id constant(tw_site *s) {
    if (tw_has_attr(s, "value_float"))
        return tw_number(s->b, TW_F32, tw_attr_real(s, "value_float", 0));
    if (tw_has_attr(s, "value_int"))
        return tw_scalar_constant(s->b, TW_I64,
                                  (tw_scalar){.integer = tw_attr_int(s, "value_int", 0)});
    if (tw_has_attr(s, "value_ints")) {
        tw_int64s values = tw_attr_ints(s, "value_ints");
        return tw_integers(s->b, values.count, values.items);
    }
    if (tw_has_attr(s, "value_floats")) {
        const tw_onnx_attribute *values = tw_attr_required(s, "value_floats", TW_ONNX_FLOATS);
        return floats(s, values->reals.items, values->reals.count);
    }
    if (s->attributes.count && !tw_has_attr(s, "value"))
        tw_refuse(s, "the attribute '%s' is not supported", s->attributes.items[0].name);
    return tensor_attribute(s);
}

static tw_id constant_of_shape(tw_site *s) {
    tw_id value = tw_has_attr(s, "value") ? tensor_attribute(s) : tw_number(s->b, TW_F32, 0);
    tw_type type = tw_type_from(s, dtype_of(s, value), tw_site_ints(s, 0, "shape"));
    return expanded(s, shaped(s, value, (tw_type){0}), type);
}

static int64_t position_within(int64_t position, int rank) {
    return tw_min(tw_max(position < 0 ? position + rank : position, 0), rank);
}

static tw_id shape(tw_site *s) {
    tw_type type = tw_site_type(s, s->in[0]);
    int64_t start = position_within(tw_attr_int(s, "start", 0), type.rank);
    int64_t end = position_within(tw_attr_int(s, "end", type.rank), type.rank);
    return tw_integers(s->b, tw_max(end - start, 0), type.dims + start);
}

static tw_id size(tw_site *s) {
    return tw_number(s->b, TW_I64, (double)count_of(s, s->in[0]));
}

static tw_id range(tw_site *s) {
    tw_dtype dtype = dtype_of(s, s->in[0]);
    bool is_float = tw_dtypes[dtype].is_float;
    tw_id start = shaped(s, s->in[0], (tw_type){0}), delta = shaped(s, s->in[2], (tw_type){0});
    double step;
    tw_require(s, !tw_site_constant_number(s, delta, &step) || step != 0, "its delta cannot be 0");
    /* Rounds up, for either sign of delta. */
    tw_dtype exact = is_float ? TW_F64 : TW_I64;
    tw_id stride = cast(s, delta, exact);
    tw_id span = subtract(s, cast(s, s->in[1], exact), cast(s, start, exact));
    tw_id count =
        is_float
            ? apply(s, TW_FN_CEIL, divide(s, span, stride))
            : divide(s, add(s, span, subtract(s, stride, apply(s, TW_FN_SIGN, stride))), stride);
    int64_t size = tw_site_size(s, with_number(s, TW_FN_MAX, count, 0), TW_UNBOUNDED, "length");
    tw_dtype wide = is_float ? tw_attr_precision(s, "stash_type", start) : dtype;
    tw_attr_ignore(s, "stash_type"); /* Integers are exact. */
    tw_id steps = cast(s, tw_count_along(s, size, 0, 1), wide);
    return cast(s, add(s, multiply(s, steps, cast(s, delta, wide)), cast(s, start, wide)), dtype);
}

/* Column less row, for the last two axes. */
static tw_id diagonal_numbers(tw_site *s, tw_id x) {
    return subtract(s, tw_count_along(s, size_along(s, x, -1), 1, 2),
                    tw_count_along(s, size_along(s, x, -2), 0, 2));
}

static tw_id eye_like(tw_site *s) {
    tw_type type = tw_site_ranked(s, s->in[0], 2, "the input");
    tw_id on_diagonal =
        with_number(s, TW_FN_EQUAL, diagonal_numbers(s, s->in[0]), (double)tw_attr_int(s, "k", 0));
    return cast(s, on_diagonal, tw_attr_dtype(s, "dtype", type.dtype));
}

static tw_id triangle(tw_site *s) {
    tw_id x = s->in[0], diagonal = diagonal_numbers(s, x);
    tw_id k = has_input(s, 1) ? shaped(s, s->in[1], (tw_type){0}) : like(s, diagonal, 0);
    tw_id kept = tw_attr_int(s, "upper", 1) ? combine(s, TW_FN_LESS_EQUAL, k, diagonal)
                                            : combine(s, TW_FN_LESS_EQUAL, diagonal, k);
    return choose(s, kept, x, like(s, x, 0));
}

static tw_id one_hot(tw_site *s) {
    int64_t depth = tw_site_needed_int(s, s->in[1], "depth");
    int rank = rank_of(s, s->in[0]) + 1, axis = tw_attr_axis(s, -1, rank);
    tw_id index = tw_insert_axis(s, cast(s, s->in[0], TW_I64), axis);
    if (s->opset >= 11) /* Until then, a negative index is out of range. */
        index = choose(s, is_negative(s, index), plus(s, index, (double)depth), index);
    tw_id is_hot = combine(s, TW_FN_EQUAL, index, tw_count_along(s, depth, axis, rank));
    return choose(s, is_hot, tw_pick(s, s->in[2], 0, 1), tw_pick(s, s->in[2], 0, 0));
}

static const tw_onnx_operator rows[] = {
    {"Constant", constant, .inputs = {0, 0}, .note = "Not strings or sparse tensors."},
    {"ConstantOfShape", constant_of_shape, .inputs = {1, 1}},
    {"EyeLike", eye_like, .inputs = {1, 1}},
    {"OneHot", one_hot, .inputs = {3, 3}},
    {"Range", range, .inputs = {3, 3}, .in_f32 = true, .note = "A computed length is a size."},
    {"Shape", shape, .inputs = {1, 1}},
    {"Size", size, .inputs = {1, 1}},
    {"Trilu", triangle, .inputs = {1, 2}},
};
TW_ONNX_FAMILY(generate, "Constants and generated tensors", rows);
