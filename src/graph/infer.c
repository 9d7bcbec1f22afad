/* The typing rule of each primitive. */
#include "base/integer.h"
#include "base/text.h"
#include "graph/ops.h"

#include <stdlib.h>

#define REQUIRE(condition, ...)                             \
    do {                                                    \
        if (!(condition))                                   \
            return tw_fail(err, TW_BAD_INPUT, __VA_ARGS__); \
    } while (0)
#define TEXT(type) tw_type_text(graph->arena, type)

static const tw_type *arg(const tw_graph *graph, const tw_node *node, int index) {
    return &tw_node_at(graph, node->args[index])->type;
}

static bool within(int64_t value, int64_t low) {
    return value >= low && value <= TW_MAX_ELEMENTS;
}

static bool is_integer(tw_dtype dtype) {
    return !tw_dtypes[dtype].is_float && dtype != TW_BOOL;
}

static tw_status check_axis(const tw_type *type, int axis, tw_error *err) {
    REQUIRE(axis >= 0 && axis < type->rank, "axis %d is out of range for rank %d", axis,
            type->rank);
    return TW_OK;
}

tw_status tw_check_type(const tw_type *type, tw_error *err) {
    if (type->rank < 0 || type->rank > TW_MAX_RANK)
        return tw_fail(err, TW_UNSUPPORTED, "rank %d is past the limit of %d", type->rank,
                       TW_MAX_RANK);
    REQUIRE((unsigned)type->dtype < TW_DTYPE_COUNT && tw_dtypes[type->dtype].size > 0,
            "a graph's values need a plain element type, not a packed format");
    /* Empty dimensions count as 1, so that no stride can overflow either. */
    int64_t span = 1;
    for (int i = 0; i < type->rank; i++) {
        REQUIRE(type->dims[i] >= 0, "dimension %d is negative: %" PRId64, i, type->dims[i]);
        span = tw_mul_sat(span, tw_max(type->dims[i], 1));
    }
    if (span > TW_MAX_ELEMENTS)
        return tw_fail(err, TW_UNSUPPORTED, "a tensor is past the limit of 2^48 elements");
    return TW_OK;
}

tw_status tw_infer_given(const tw_graph *graph, tw_node *node, tw_error *err) {
    (void)graph;
    return tw_check_type(&node->type, err);
}

tw_status tw_infer_iota(const tw_graph *graph, tw_node *node, tw_error *err) {
    TW_TRY(tw_infer_given(graph, node, err));
    return check_axis(&node->type, node->axis, err);
}

tw_status tw_infer_map(const tw_graph *graph, tw_node *node, tw_error *err) {
    REQUIRE((unsigned)node->fn < TW_FN_COUNT, "there is no function number %d", (int)node->fn);
    const tw_fn_info *fn = &tw_fns[node->fn];
    REQUIRE(node->arg_count == fn->arity, "%s takes %d operands, not %d", fn->name, fn->arity,
            node->arg_count);
    const tw_type *last = arg(graph, node, fn->arity - 1);
    for (int i = 0; i < fn->arity - 1; i++) {
        const tw_type *other = arg(graph, node, i);
        bool is_condition = node->fn == TW_FN_SELECT && i == 0;
        REQUIRE(!is_condition || other->dtype == TW_BOOL, "a condition must be bool, not %s",
                TEXT(other));
        REQUIRE(is_condition ? tw_same_shape(other, last) : tw_same_type(other, last),
                "the operands of %s differ: %s and %s", fn->name, TEXT(other), TEXT(last));
    }
    bool is_float = tw_dtypes[last->dtype].is_float;
    REQUIRE(is_float ? !fn->integers_only : !fn->floats_only, "%s does not take %s", fn->name,
            tw_dtypes[last->dtype].name);
    tw_dtype dtype = node->fn == TW_FN_CAST ? node->type.dtype : last->dtype;
    node->type = *last;
    node->type.dtype = fn->gives_bool ? TW_BOOL : dtype;
    return TW_OK;
}

static tw_status check_reduction(tw_reduction kind, bool may_give_index, tw_error *err) {
    REQUIRE((unsigned)kind < TW_REDUCE_COUNT, "there is no reduction number %d", (int)kind);
    REQUIRE(may_give_index || !tw_reductions[kind].gives_index, "only a reduce can take %s",
            tw_reductions[kind].name);
    return TW_OK;
}

tw_status tw_infer_reduce(const tw_graph *graph, tw_node *node, tw_error *err) {
    const tw_type *x = arg(graph, node, 0);
    TW_TRY(check_reduction(node->reduce.kind, true, err));
    REQUIRE(node->reduce.axes >> x->rank == 0, "a reduced axis is out of range for %s", TEXT(x));
    node->type = *x;
    for (int i = 0; i < x->rank; i++)
        if (node->reduce.axes >> i & 1)
            node->type.dims[i] = 1;
    if (tw_reductions[node->reduce.kind].gives_index) {
        REQUIRE(tw_elements(x) > 0 || tw_elements(&node->type) == 0, "%s of an empty axis of %s",
                tw_reductions[node->reduce.kind].name, TEXT(x));
        node->type.dtype = TW_I64;
    }
    return TW_OK;
}

tw_status tw_infer_scan(const tw_graph *graph, tw_node *node, tw_error *err) {
    node->type = *arg(graph, node, 0);
    REQUIRE(__builtin_popcount(node->reduce.axes) == 1 && node->reduce.axes >> node->type.rank == 0,
            "a scan needs one of the axes of %s", TEXT(&node->type));
    return check_reduction(node->reduce.kind, false, err);
}

static bool is_narrow_integer(tw_dtype dtype) {
    return is_integer(dtype) && tw_dtypes[dtype].size <= 2;
}

static tw_status product_dtype(tw_dtype x, tw_dtype y, tw_dtype *dtype, tw_error *err) {
    bool widens = is_narrow_integer(x) && is_narrow_integer(y);
    REQUIRE(widens || (x == y && x != TW_BOOL), "cannot multiply %s by %s", tw_dtypes[x].name,
            tw_dtypes[y].name);
    *dtype = widens ? TW_I32 : x;
    return TW_OK;
}

tw_status tw_infer_matmul(const tw_graph *graph, tw_node *node, tw_error *err) {
    const tw_type *x = arg(graph, node, 0), *y = arg(graph, node, 1);
    int rank = x->rank;
    REQUIRE(rank >= 2 && y->rank == rank, "cannot multiply %s by %s", TEXT(x), TEXT(y));
    REQUIRE(x->dims[rank - 1] == y->dims[rank - 2],
            "inner sizes differ: %s has %" PRId64 " columns, %s has %" PRId64 " rows", TEXT(x),
            x->dims[rank - 1], TEXT(y), y->dims[rank - 2]);
    for (int i = 0; i < rank - 2; i++)
        REQUIRE(x->dims[i] == y->dims[i], "batch sizes differ: %s and %s", TEXT(x), TEXT(y));
    node->type = *x;
    node->type.dims[rank - 1] = y->dims[rank - 1];
    return product_dtype(x->dtype, y->dtype, &node->type.dtype, err);
}

/* Turns an operand's `size` into the result's. `span` is that of the operand with its padding. */
static tw_status window_positions(tw_window *w, int64_t *size, int64_t *span, tw_error *err) {
    REQUIRE(within(w->taps, 1) && within(w->stride, 1) && within(w->dilation, 1) &&
                within(w->spread, 1),
            "a window's size, stride and dilation must be positive, and at most 2^48");
    int64_t spread_out = *size ? tw_add_sat(tw_mul_sat(*size - 1, w->spread), 1) : 0;
    int64_t reach = tw_add_sat(tw_mul_sat(w->taps - 1, w->dilation), 1);
    REQUIRE(within(w->before, -TW_MAX_ELEMENTS) && within(w->after, -TW_MAX_ELEMENTS) &&
                within(spread_out, 0),
            "a padded size is past the limit of 2^48");
    int64_t padded = spread_out + w->before + w->after;
    REQUIRE(reach <= padded, "a window of %" PRId64 " is larger than its padded input of %" PRId64,
            reach, padded);
    *size = (padded - reach) / w->stride + 1;
    *span = spread_out + llabs(w->before) + llabs(w->after);
    /* A step this long is never taken, and would only overflow a stride. */
    w->stride = tw_min(w->stride, *span);
    w->dilation = tw_min(w->dilation, *span);
    w->spread = tw_min(w->spread, *span);
    return TW_OK;
}

static tw_status check_image(const tw_type *x, tw_error *err) {
    if (x->rank < 3 || x->rank > TW_MAX_SPATIAL + 2)
        return tw_fail(err, TW_UNSUPPORTED, "windows need 1 to %d spatial dimensions, not %d",
                       TW_MAX_SPATIAL, x->rank - 2);
    return TW_OK;
}

static tw_status slide_windows(const tw_type *x, tw_node *node, tw_error *err) {
    tw_type padded = node->type = *x;
    for (int i = 1; i < x->rank - 1; i++)
        TW_TRY(window_positions(&node->window.along[i - 1], &node->type.dims[i], &padded.dims[i],
                                err));
    return tw_check_type(&padded, err) == TW_OK ? TW_OK : tw_context(err, "with its padding");
}

tw_status tw_infer_conv(const tw_graph *graph, tw_node *node, tw_error *err) {
    const tw_type *x = arg(graph, node, 0), *w = arg(graph, node, 1);
    int last = x->rank - 1;
    int64_t groups = node->window.groups;
    TW_TRY(check_image(x, err));
    REQUIRE(w->rank == x->rank, "the input has rank %d, but the weights %d", x->rank, w->rank);
    REQUIRE(groups >= 1 && w->dims[last] % groups == 0,
            "%" PRId64 " output channels do not divide into %" PRId64 " groups", w->dims[last],
            groups);
    REQUIRE(tw_mul_sat(w->dims[last - 1], groups) == x->dims[last],
            "the input has %" PRId64 " channels, but the weights expect %" PRId64, x->dims[last],
            tw_mul_sat(w->dims[last - 1], groups));
    for (int i = 0; i < x->rank - 2; i++)
        node->window.along[i].taps = w->dims[i];
    TW_TRY(slide_windows(x, node, err));
    node->type.dims[last] = w->dims[last];
    return product_dtype(x->dtype, w->dtype, &node->type.dtype, err);
}

tw_status tw_infer_window(const tw_graph *graph, tw_node *node, tw_error *err) {
    const tw_type *x = arg(graph, node, 0);
    TW_TRY(check_image(x, err));
    TW_TRY(check_reduction(node->window.kind, false, err));
    for (int i = 0; i < x->rank - 2; i++)
        REQUIRE(node->window.along[i].spread == 1, "a window reduction's spread must be 1");
    return slide_windows(x, node, err);
}

/* For the primitives whose dimensions the caller gives. */
static tw_status take_dims(const tw_type *x, tw_node *node, bool same_rank, tw_error *err) {
    node->type.dtype = x->dtype;
    REQUIRE(!same_rank || node->type.rank == x->rank, "%s cannot change rank %d to %d",
            tw_ops[node->op].name, x->rank, node->type.rank);
    return tw_check_type(&node->type, err);
}

tw_status tw_infer_reshape(const tw_graph *graph, tw_node *node, tw_error *err) {
    const tw_type *x = arg(graph, node, 0);
    TW_TRY(take_dims(x, node, false, err));
    REQUIRE(tw_elements(x) == tw_elements(&node->type), "cannot reshape %s to %s", TEXT(x),
            TEXT(&node->type));
    return TW_OK;
}

tw_status tw_infer_transpose(const tw_graph *graph, tw_node *node, tw_error *err) {
    const tw_type *x = arg(graph, node, 0);
    unsigned seen = 0;
    node->type = *x;
    for (int i = 0; i < x->rank; i++) {
        TW_TRY(check_axis(x, node->order[i], err));
        REQUIRE(!(seen >> node->order[i] & 1), "a transpose names axis %d twice", node->order[i]);
        seen |= 1U << node->order[i];
        node->type.dims[i] = x->dims[node->order[i]];
    }
    return TW_OK;
}

tw_status tw_infer_slice(const tw_graph *graph, tw_node *node, tw_error *err) {
    const tw_type *x = arg(graph, node, 0);
    TW_TRY(take_dims(x, node, true, err));
    for (int i = 0; i < x->rank; i++) {
        int64_t count = node->type.dims[i], first = node->slice.start[i];
        if (count <= 1)
            node->slice.step[i] = 1;
        int64_t last = tw_add_sat(first, tw_mul_sat(count - 1, node->slice.step[i]));
        REQUIRE(node->slice.step[i] != 0, "a slice's step cannot be 0");
        REQUIRE(count == 0 || (tw_min(first, last) >= 0 && tw_max(first, last) < x->dims[i]),
                "a slice from %" PRId64 " to %" PRId64 " is outside axis %d of %s", first, last, i,
                TEXT(x));
    }
    return TW_OK;
}

tw_status tw_infer_broadcast(const tw_graph *graph, tw_node *node, tw_error *err) {
    const tw_type *x = arg(graph, node, 0);
    TW_TRY(take_dims(x, node, true, err));
    for (int i = 0; i < x->rank; i++)
        REQUIRE(x->dims[i] == 1 || x->dims[i] == node->type.dims[i], "cannot broadcast %s to %s",
                TEXT(x), TEXT(&node->type));
    return TW_OK;
}

tw_status tw_infer_pad(const tw_graph *graph, tw_node *node, tw_error *err) {
    const tw_type *x = arg(graph, node, 0);
    TW_TRY(take_dims(x, node, true, err));
    for (int i = 0; i < x->rank; i++) {
        if (x->dims[i] <= 1)
            node->pad.between[i] = 0;
        int64_t gaps = tw_mul_sat(x->dims[i] - 1, node->pad.between[i]);
        REQUIRE(within(node->pad.before[i], 0) && within(gaps, 0) &&
                    node->pad.before[i] + x->dims[i] + gaps <= node->type.dims[i],
                "axis %d of %s, padded, does not fit %s", i, TEXT(x), TEXT(&node->type));
    }
    return TW_OK;
}

tw_status tw_infer_concat(const tw_graph *graph, tw_node *node, tw_error *err) {
    REQUIRE(node->arg_count > 0, "there is nothing to concatenate");
    tw_type shape = *arg(graph, node, 0);
    TW_TRY(check_axis(&shape, node->axis, err));
    int64_t total = 0;
    for (int i = 0; i < node->arg_count; i++) {
        const tw_type *piece = arg(graph, node, i);
        shape.dims[node->axis] = piece->dims[node->axis];
        REQUIRE(tw_same_type(&shape, piece), "cannot join %s and %s along axis %d",
                TEXT(arg(graph, node, 0)), TEXT(piece), node->axis);
        total = tw_add_sat(total, piece->dims[node->axis]);
    }
    node->type = shape;
    node->type.dims[node->axis] = total;
    return TW_OK;
}

static tw_status gathered_type(const tw_graph *graph, const tw_node *node, int axis, tw_type *type,
                               tw_error *err) {
    const tw_type *indices = arg(graph, node, 1);
    *type = *arg(graph, node, 0);
    TW_TRY(check_axis(type, axis, err));
    REQUIRE(indices->rank == 1 && is_integer(indices->dtype),
            "indices must be a list of integers, not %s", TEXT(indices));
    REQUIRE(type->dims[axis] > 0 || indices->dims[0] == 0, "cannot index empty axis %d of %s", axis,
            TEXT(type));
    type->dims[axis] = indices->dims[0];
    return TW_OK;
}

tw_status tw_infer_gather(const tw_graph *graph, tw_node *node, tw_error *err) {
    return gathered_type(graph, node, node->axis, &node->type, err);
}

tw_status tw_infer_scatter(const tw_graph *graph, tw_node *node, tw_error *err) {
    tw_type wanted;
    TW_TRY(gathered_type(graph, node, node->scatter.axis, &wanted, err));
    REQUIRE(tw_same_type(&wanted, arg(graph, node, 2)), "the updates must be %s, not %s",
            TEXT(&wanted), TEXT(arg(graph, node, 2)));
    node->type = *arg(graph, node, 0);
    return check_reduction(node->scatter.kind, false, err);
}

tw_status tw_infer_sort(const tw_graph *graph, tw_node *node, tw_error *err) {
    node->type = *arg(graph, node, 0);
    node->type.dtype = TW_I64;
    return check_axis(&node->type, node->sort.axis, err);
}

tw_status tw_infer_suppress(const tw_graph *graph, tw_node *node, tw_error *err) {
    const tw_type *boxes = arg(graph, node, 0), *may_stay = arg(graph, node, 1);
    REQUIRE(
        may_stay->dtype == TW_BOOL && may_stay->rank == 2 &&
            tw_same_type(boxes, &(tw_type){TW_F32, 3, {may_stay->dims[0], may_stay->dims[1], 4}}),
        "cannot suppress boxes %s with flags %s", TEXT(boxes), TEXT(may_stay));
    REQUIRE(tw_same_type(arg(graph, node, 2), &(tw_type){.dtype = TW_F32}),
            "an overlap must be one f32, not %s", TEXT(arg(graph, node, 2)));
    node->type = (tw_type){TW_I64, 2, {boxes->dims[0], node->type.dims[1]}};
    return TW_OK;
}

static const tw_type *port_type(const tw_graph *body, const tw_ports *ports, int index) {
    return &tw_node_at(body, ports->items[index].node)->type;
}

static tw_status check_scalar(const tw_graph *graph, const tw_type *type, tw_dtype dtype,
                              const char *what, tw_error *err) {
    REQUIRE(type->dtype == dtype && tw_elements(type) == 1, "%s must be one %s, not %s", what,
            tw_dtypes[dtype].name, TEXT(type));
    return TW_OK;
}

/* The node's operands from `first_arg` on are the body's inputs from `first_input` on. */
static tw_status check_body(const tw_graph *graph, const tw_node *node, const tw_graph *body,
                            int first_arg, int first_input, tw_error *err) {
    int count = node->arg_count - first_arg;
    REQUIRE(body && count >= 0 && body->inputs.count == first_input + count,
            "a body's inputs do not match the %d values given to it", count);
    if (body->nesting >= TW_MAX_NESTING)
        return tw_fail(err, TW_UNSUPPORTED, "control flow is nested past the limit of %d",
                       TW_MAX_NESTING);
    for (int i = 0; i < count; i++) {
        const tw_type *wanted = port_type(body, &body->inputs, first_input + i);
        REQUIRE(tw_same_type(wanted, arg(graph, node, first_arg + i)),
                "a body takes %s, but is given %s", TEXT(wanted),
                TEXT(arg(graph, node, first_arg + i)));
    }
    return TW_OK;
}

tw_status tw_infer_if(const tw_graph *graph, tw_node *node, tw_error *err) {
    const tw_graph *yes = node->control.bodies[0], *no = node->control.bodies[1];
    TW_TRY(check_body(graph, node, yes, 1, 0, err));
    TW_TRY(check_body(graph, node, no, 1, 0, err));
    REQUIRE(yes->outputs.count == no->outputs.count, "the branches give %d and %d values",
            yes->outputs.count, no->outputs.count);
    for (int i = 0; i < yes->outputs.count; i++) {
        const tw_type *x = port_type(yes, &yes->outputs, i), *y = port_type(no, &no->outputs, i);
        if (!tw_same_type(x, y))
            return tw_fail(err, TW_UNSUPPORTED,
                           "the branches give %s and %s: a shape cannot depend on data", TEXT(x),
                           TEXT(y));
    }
    node->type = (tw_type){.dtype = TW_BOOL};
    return check_scalar(graph, arg(graph, node, 0), TW_BOOL, "a condition", err);
}

tw_status tw_infer_loop(const tw_graph *graph, tw_node *node, tw_error *err) {
    const tw_graph *body = node->control.bodies[0];
    int carried = node->control.carried;
    TW_TRY(check_body(graph, node, body, 2, 1, err));
    REQUIRE(carried >= 0 && carried <= node->arg_count - 2 && body->outputs.count == 1 + carried,
            "a loop's body must give a condition and %d carried values", carried);
    for (int i = 0; i < carried; i++) {
        const tw_type *before = arg(graph, node, 2 + i);
        const tw_type *after = port_type(body, &body->outputs, 1 + i);
        if (!tw_same_type(before, after))
            return tw_fail(err, TW_UNSUPPORTED,
                           "a carried value changes from %s to %s: a shape cannot depend on data",
                           TEXT(before), TEXT(after));
    }
    node->type = (tw_type){.dtype = TW_BOOL};
    TW_TRY(check_scalar(graph, port_type(body, &body->inputs, 0), TW_I64, "a trip number", err));
    TW_TRY(check_scalar(graph, port_type(body, &body->outputs, 0), TW_BOOL, "a condition", err));
    TW_TRY(check_scalar(graph, arg(graph, node, 0), TW_I64, "a trip limit", err));
    return check_scalar(graph, arg(graph, node, 1), TW_BOOL, "a condition", err);
}

tw_status tw_infer_result(const tw_graph *graph, tw_node *node, tw_error *err) {
    const tw_node *control = tw_node_at(graph, node->args[0]);
    REQUIRE(tw_body_count(control) > 0, "only an if or a loop has results");
    const tw_graph *body = control->control.bodies[0];
    int first = control->op == TW_OP_LOOP;
    REQUIRE(node->index >= 0 && node->index < body->outputs.count - first, "there is no result %d",
            node->index);
    node->type = *port_type(body, &body->outputs, first + node->index);
    return TW_OK;
}
