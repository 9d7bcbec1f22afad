/* The operations of a built model. Each checks what the internal builder takes on trust. */
#include "api/model.h"
#include "base/text.h"

#include <string.h>

#define BUILD(step, ...) tw_model_build(model, step, (tw_model_call){__VA_ARGS__})

static bool is(const tw_model_call *call, const char *name) {
    return call->name && strcmp(call->name, name) == 0;
}

/* The place of the call's name among `names`, or -1 after a fault. */
static int choose(tw_builder *b, const tw_model_call *call, const char *what,
                  const char *const *names, int count) {
    const char *wanted = call->name ? call->name : "";
    for (int i = 0; i < count; i++)
        if (is(call, names[i]))
            return i;
    return tw_build_fail(b, TW_BAD_INPUT, "there is no %s '%s'; the nearest is '%s'", what, wanted,
                         tw_nearest(wanted, names, count));
}

static tw_id map(tw_builder *b, const tw_model_call *call) {
    enum { RELU = TW_FN_COUNT, GELU, NAMES };
    const char *names[NAMES] = {[RELU] = "relu", [GELU] = "gelu"};
    for (int fn = 0; fn < TW_FN_COUNT; fn++)
        names[fn] = tw_fns[fn].name;
    int fn = choose(b, call, "function", names, NAMES);
    if (fn < 0)
        return TW_NONE;
    if (fn == TW_FN_CAST || call->first != (fn < TW_FN_COUNT ? tw_fns[fn].arity : 1))
        return tw_build_fail(b, TW_BAD_INPUT, "'%s' is not a %s function", names[fn],
                             call->first == 1 ? "unary" : "binary");
    if (fn >= TW_FN_COUNT)
        return fn == RELU ? tw_binary_number(b, TW_FN_MAX, call->x, 0) : tw_gelu(b, call->x, false);
    return call->first == 1 ? tw_unary(b, (tw_fn)fn, call->x)
                            : tw_binary(b, (tw_fn)fn, call->x, call->y);
}

tw_model_value tw_model_unary(tw_model *model, const char *function, tw_model_value x) {
    return BUILD(map, .name = function, .x = x, .first = 1);
}

tw_model_value tw_model_binary(tw_model *model, const char *function, tw_model_value x,
                               tw_model_value y) {
    return BUILD(map, .name = function, .x = x, .y = y, .first = 2);
}

static tw_id select_by(tw_builder *b, const tw_model_call *call) {
    return tw_select(b, call->z, call->x, call->y);
}

tw_model_value tw_model_select(tw_model *model, tw_model_value condition, tw_model_value x,
                               tw_model_value y) {
    return BUILD(select_by, .x = x, .y = y, .z = condition);
}

static tw_id cast(tw_builder *b, const tw_model_call *call) {
    return tw_cast(b, call->x, call->dtype);
}

tw_model_value tw_model_cast(tw_model *model, tw_model_value x, tw_dtype dtype) {
    return BUILD(cast, .x = x, .dtype = dtype);
}

static int axis_of(tw_builder *b, tw_id x, int axis) {
    int rank = tw_type_of(b, x).rank;
    if (axis >= -rank && axis < rank)
        return axis < 0 ? axis + rank : axis;
    tw_build_fail(b, TW_BAD_INPUT, "axis %d is out of range for rank %d", axis, rank);
    return 0;
}

static unsigned axes_of(tw_builder *b, const tw_model_call *call) {
    unsigned axes = 0;
    for (int i = 0; i < call->count; i++)
        axes |= 1U << axis_of(b, call->x, ((const int *)call->list)[i]);
    return axes;
}

enum { MEAN = TW_REDUCE_COUNT, SOFTMAX, ALL_KINDS };

static int kind_of(tw_builder *b, const tw_model_call *call, const char *what, int count) {
    const char *names[ALL_KINDS] = {[MEAN] = "mean", [SOFTMAX] = "softmax"};
    for (int kind = 0; kind < TW_REDUCE_COUNT; kind++)
        names[kind] = tw_reductions[kind].name;
    return choose(b, call, what, names, count);
}

static tw_id reduce(tw_builder *b, const tw_model_call *call) {
    unsigned axes = axes_of(b, call);
    int kind = kind_of(b, call, "reduction", ALL_KINDS);
    if (kind >= MEAN)
        return kind == MEAN ? tw_mean(b, call->x, axes) : tw_softmax(b, call->x, axes);
    return kind >= 0 ? tw_reduce(b, (tw_reduction)kind, call->x, axes) : TW_NONE;
}

tw_model_value tw_model_reduce(tw_model *model, const char *kind, tw_model_value x, int count,
                               const int *axes) {
    return BUILD(reduce, .name = kind, .x = x, .count = count, .list = axes);
}

static tw_id normalise(tw_builder *b, const tw_model_call *call) {
    return tw_normalise(b, call->x, axes_of(b, call), call->number, true);
}

tw_model_value tw_model_normalise(tw_model *model, tw_model_value x, int count, const int *axes,
                                  double epsilon) {
    return BUILD(normalise, .x = x, .count = count, .list = axes, .number = epsilon);
}

static tw_id matmul(tw_builder *b, const tw_model_call *call) {
    return tw_matmul(b, call->x, call->y);
}

tw_model_value tw_model_matmul(tw_model *model, tw_model_value x, tw_model_value y) {
    return BUILD(matmul, .x = x, .y = y);
}

static bool read_windows(tw_builder *b, const tw_model_call *call, tw_window *along) {
    const tw_model_window *given = call->list;
    int rank = tw_type_of(b, call->x).rank;
    if (call->count != rank - 2 || call->count > TW_MAX_SPATIAL)
        tw_build_fail(b, TW_BAD_INPUT, "%d windows do not fit an input of rank %d", call->count,
                      rank);
    for (int i = 0; b->status == TW_OK && i < call->count; i++)
        along[i] = (tw_window){.taps = given[i].size,
                               .stride = given[i].stride ? given[i].stride : 1,
                               .dilation = given[i].dilation ? given[i].dilation : 1,
                               .before = given[i].pad_before,
                               .after = given[i].pad_after,
                               .spread = 1};
    return b->status == TW_OK;
}

static tw_id conv(tw_builder *b, const tw_model_call *call) {
    tw_window along[TW_MAX_SPATIAL];
    return read_windows(b, call, along) ? tw_conv(b, call->x, call->y, along, call->first)
                                        : TW_NONE;
}

tw_model_value tw_model_conv(tw_model *model, tw_model_value x, tw_model_value weights, int count,
                             const tw_model_window *windows, int64_t groups) {
    return BUILD(conv, .x = x, .y = weights, .count = count, .list = windows, .first = groups);
}

static tw_id pool(tw_builder *b, const tw_model_call *call) {
    tw_window along[TW_MAX_SPATIAL];
    int kind = kind_of(b, call, "pool", TW_REDUCE_ARGMAX);
    return read_windows(b, call, along) ? tw_window_reduce(b, (tw_reduction)kind, call->x, along)
                                        : TW_NONE;
}

tw_model_value tw_model_pool(tw_model *model, const char *kind, tw_model_value x, int count,
                             const tw_model_window *windows) {
    return BUILD(pool, .name = kind, .x = x, .count = count, .list = windows);
}

static tw_id reshape(tw_builder *b, const tw_model_call *call) {
    return tw_reshape(b, call->x, call->count, call->list);
}

tw_model_value tw_model_reshape(tw_model *model, tw_model_value x, int rank, const int64_t *dims) {
    return BUILD(reshape, .x = x, .count = rank, .list = dims);
}

static tw_id transpose(tw_builder *b, const tw_model_call *call) {
    int order[TW_MAX_RANK] = {0}, rank = tw_type_of(b, call->x).rank;
    if (call->count != rank)
        return tw_build_fail(b, TW_BAD_INPUT, "an order of %d axes does not fit rank %d",
                             call->count, rank);
    for (int i = 0; i < rank; i++)
        order[i] = axis_of(b, call->x, ((const int *)call->list)[i]);
    return tw_transpose(b, call->x, order);
}

tw_model_value tw_model_transpose(tw_model *model, tw_model_value x, int rank, const int *order) {
    return BUILD(transpose, .x = x, .count = rank, .list = order);
}

static tw_id slice(tw_builder *b, const tw_model_call *call) {
    return tw_slice_axis(b, call->x, axis_of(b, call->x, call->axis), call->first, call->second);
}

tw_model_value tw_model_slice(tw_model *model, tw_model_value x, int axis, int64_t start,
                              int64_t count) {
    return BUILD(slice, .x = x, .axis = axis, .first = start, .second = count);
}

static tw_id pad(tw_builder *b, const tw_model_call *call) {
    int64_t before[TW_MAX_RANK] = {0}, after[TW_MAX_RANK] = {0};
    int axis = axis_of(b, call->x, call->axis);
    before[axis] = call->first;
    after[axis] = call->second;
    return tw_pad(b, call->x, before, after, NULL, (tw_scalar){0});
}

tw_model_value tw_model_pad(tw_model *model, tw_model_value x, int axis, int64_t before,
                            int64_t after) {
    return BUILD(pad, .x = x, .axis = axis, .first = before, .second = after);
}

static tw_id concat(tw_builder *b, const tw_model_call *call) {
    const tw_id *pieces = call->list;
    return tw_concat(b, call->count, pieces, call->count ? axis_of(b, pieces[0], call->axis) : 0);
}

tw_model_value tw_model_concat(tw_model *model, int count, const tw_model_value *pieces, int axis) {
    return BUILD(concat, .count = count, .list = pieces, .axis = axis);
}

static tw_id gather(tw_builder *b, const tw_model_call *call) {
    return tw_gather(b, call->x, call->y, axis_of(b, call->x, call->axis));
}

tw_model_value tw_model_gather(tw_model *model, tw_model_value x, tw_model_value indices,
                               int axis) {
    return BUILD(gather, .x = x, .y = indices, .axis = axis);
}
