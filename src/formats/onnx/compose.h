/* The vocabulary of lowerings: arithmetic and rearrangement in short words. Only ops/ uses it. */
#ifndef TW_FORMATS_ONNX_COMPOSE_H
#define TW_FORMATS_ONNX_COMPOSE_H

#include "formats/onnx/site.h"

#include <math.h>

#define TW_ONNX_FAMILY(stem, title, rows) \
    const tw_onnx_family tw_onnx_##stem##_family = {title, rows, TW_LENGTH(rows)}

static inline tw_id apply(tw_site *s, tw_fn fn, tw_id x) {
    return tw_unary(s->b, fn, x);
}

static inline tw_id combine(tw_site *s, tw_fn fn, tw_id x, tw_id y) {
    return tw_binary(s->b, fn, x, y);
}

static inline tw_id with_number(tw_site *s, tw_fn fn, tw_id x, double y) {
    return tw_binary_number(s->b, fn, x, y);
}

static inline tw_id add(tw_site *s, tw_id x, tw_id y) {
    return combine(s, TW_FN_ADD, x, y);
}

static inline tw_id subtract(tw_site *s, tw_id x, tw_id y) {
    return combine(s, TW_FN_SUB, x, y);
}

static inline tw_id multiply(tw_site *s, tw_id x, tw_id y) {
    return combine(s, TW_FN_MUL, x, y);
}

static inline tw_id divide(tw_site *s, tw_id x, tw_id y) {
    return combine(s, TW_FN_DIV, x, y);
}

static inline tw_id less(tw_site *s, tw_id x, tw_id y) {
    return combine(s, TW_FN_LESS, x, y);
}

static inline tw_id choose(tw_site *s, tw_id condition, tw_id x, tw_id y) {
    return tw_select(s->b, condition, x, y);
}

/* A scalar of x's element type. */
static inline tw_id like(tw_site *s, tw_id x, double value) {
    return tw_number(s->b, dtype_of(s, x), value);
}

static inline tw_id times(tw_site *s, tw_id x, double factor) {
    return factor == 1 ? x : with_number(s, TW_FN_MUL, x, factor);
}

static inline tw_id plus(tw_site *s, tw_id x, double term) {
    return term == 0 ? x : with_number(s, TW_FN_ADD, x, term);
}

static inline tw_id clamp(tw_site *s, tw_id x, double low, double high) {
    return with_number(s, TW_FN_MIN, with_number(s, TW_FN_MAX, x, low), high);
}

static inline bool is_float8(tw_dtype dtype) {
    return dtype == TW_FP8 || dtype == TW_FP8_E5M2;
}

static inline tw_id saturated_float8(tw_site *s, tw_id x, tw_dtype dtype) {
    double largest = dtype == TW_FP8 ? 448 : 57344;
    return cast(s, clamp(s, cast(s, x, TW_F32), -largest, largest), dtype);
}

static inline tw_id is_negative(tw_site *s, tw_id x) {
    return with_number(s, TW_FN_LESS, x, 0);
}

static inline tw_id is_nan(tw_site *s, tw_id x) {
    return apply(s, TW_FN_NOT, combine(s, TW_FN_EQUAL, x, x));
}

/* Adds `bias` unless it is TW_NONE. */
static inline tw_id biased(tw_site *s, tw_id x, tw_id bias) {
    return bias == TW_NONE ? x : add(s, x, bias);
}

static inline tw_id sum_over(tw_site *s, tw_id x, unsigned axes) {
    return tw_reduce(s->b, TW_REDUCE_SUM, x, axes);
}

static inline tw_id join(tw_site *s, tw_id x, tw_id y, int axis) {
    return tw_concat(s->b, 2, (tw_id[]){x, y}, axis);
}

static inline tw_id cut(tw_site *s, tw_id x, int axis, int64_t start, int64_t count) {
    return tw_slice_axis(s->b, x, axis, start, count);
}

static inline tw_id shaped(tw_site *s, tw_id x, tw_type type) {
    return tw_reshape(s->b, x, type.rank, type.dims);
}

static inline tw_id expanded(tw_site *s, tw_id x, tw_type type) {
    return tw_broadcast(s->b, x, type.rank, type.dims);
}

static inline tw_id filled(tw_site *s, tw_type type, double value) {
    return tw_full(s->b, &type, value);
}

static inline int64_t size_along(tw_site *s, tw_id x, int axis) {
    tw_type type = tw_site_type(s, x);
    return type.dims[tw_site_axis(s, axis, type.rank)];
}

static inline int64_t count_of(tw_site *s, tw_id x) {
    tw_type type = tw_site_type(s, x);
    return tw_elements(&type);
}

/* Axes `first` up to but not including `end`, as a bit each. */
static inline unsigned axis_range(int first, int end) {
    return first < end ? (1U << end) - (1U << first) : 0;
}

/* The product of those dimensions. */
static inline int64_t span_of(const tw_type *type, int first, int end) {
    int64_t span = 1;
    for (int i = first; i < end; i++)
        span = tw_mul_sat(span, type->dims[i]);
    return span;
}

#define RESHAPE(s, x, ...) \
    tw_reshape((s)->b, x, TW_LENGTH(((int64_t[]){__VA_ARGS__})), (int64_t[]){__VA_ARGS__})
#define PERMUTE(s, x, ...) tw_permute(s, x, TW_LENGTH(((int[]){__VA_ARGS__})), (int[]){__VA_ARGS__})

tw_id tw_permute(tw_site *s, tw_id x, int rank, const int *order);
/* Adds a dimension to a type, refusing one too many. */
void tw_append_dim(tw_site *s, tw_type *type, int64_t size);
/* A type with these dimensions, none negative. */
tw_type tw_type_from(tw_site *s, tw_dtype dtype, tw_int64s dims);

/* Axes in these may count from the end. */
tw_id tw_insert_axis(tw_site *s, tw_id x, int axis);
tw_id tw_move_axis(tw_site *s, tw_id x, int from, int to);
/* One dimension as [outer, the rest], and two neighbours as one. */
tw_id tw_split_axis(tw_site *s, tw_id x, int axis, int64_t outer);
tw_id tw_merge_axes(tw_site *s, tw_id x, int first);
/* Each element `count` times over, as NumPy's repeat. */
tw_id tw_repeat(tw_site *s, tw_id x, int axis, int64_t count);
/* Position `index` of an axis, which goes. */
tw_id tw_pick(tw_site *s, tw_id x, int axis, int64_t index);
tw_id tw_stack(tw_site *s, tw_ids pieces, int axis);
/* Consecutive pieces, whose sizes must add up to the axis's. */
tw_ids tw_cut_up(tw_site *s, tw_id x, int axis, tw_int64s sizes);
/* The sizes of `count` pieces of `chunk`, but for the last ones, which get what is left. */
tw_int64s tw_equal_parts(tw_site *s, int64_t size, int64_t chunk, int count);
/* Elements start, start + step and so on. */
tw_id tw_strided(tw_site *s, tw_id x, int axis, int64_t start, int64_t step, int64_t count);
tw_id tw_pad_axis(tw_site *s, tw_id x, int axis, int64_t before, int64_t after, double value);

/* As tw_pad, with a value that may be known only as the model runs. */
tw_id tw_pad_with(tw_site *s, tw_id x, const int64_t *before, const int64_t *after, tw_id value);
/* Removes dimensions of size 1. */
tw_id tw_drop_axes(tw_site *s, tw_id x, unsigned axes);
tw_id tw_flip(tw_site *s, tw_id x, unsigned axes);

/* All of x's elements along one axis of `rank`, ready to broadcast. */
tw_id tw_lay_along(tw_site *s, tw_id x, int axis, int rank);
/* 0 to count - 1 as int64, laid likewise. */
tw_id tw_count_along(tw_site *s, int64_t count, int axis, int rank);
/* A constant row of `dtype`; `values` are copied. */
tw_id tw_row_of(tw_site *s, tw_dtype dtype, int64_t count, const double *values);

#endif
