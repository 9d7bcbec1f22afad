/* A function for each primitive, with NumPy's rules for ranks and broadcasting. */
#include "base/integer.h"
#include "graph/build.h"

#define ARGS(...) \
    .args = (const tw_id[]){__VA_ARGS__}, .arg_count = TW_LENGTH(((const tw_id[]){__VA_ARGS__}))

static tw_type shape(tw_builder *b, int rank, const int64_t *dims) {
    tw_type type = {.rank = rank};
    if (rank < 0 || rank > TW_MAX_RANK) {
        tw_build_fail(b, TW_UNSUPPORTED, "rank %d is past the limit of %d", rank, TW_MAX_RANK);
        type.rank = 0;
    }
    for (int i = 0; i < type.rank; i++)
        type.dims[i] = dims[i];
    return type;
}

static bool has_axis(tw_builder *b, const tw_type *type, int axis) {
    if (axis < 0 || axis >= type->rank)
        tw_build_fail(b, TW_BAD_INPUT, "axis %d is out of range for rank %d", axis, type->rank);
    return b->status == TW_OK;
}

static const char *text_of(tw_builder *b, const tw_type *type) {
    return tw_type_text(b->graph->arena, type);
}

tw_id tw_constant(tw_builder *b, const tw_type *type, const tw_data *data) {
    return tw_add_node(b, &(tw_node){.op = TW_OP_CONSTANT,
                                     .type = *type,
                                     .data = TW_CLONE(b->graph->arena, data, 1)});
}

tw_id tw_scalar_constant(tw_builder *b, tw_dtype dtype, tw_scalar value) {
    void *bytes = TW_NEW(b->graph->arena, tw_scalar, 1);
    if (tw_dtypes[dtype].size > 0)
        tw_store_scalar(dtype, bytes, 0, value);
    return tw_constant(b, &(tw_type){.dtype = dtype}, &(tw_data){.bytes = bytes});
}

tw_id tw_number(tw_builder *b, tw_dtype dtype, double value) {
    return tw_scalar_constant(b, dtype, tw_scalar_of(dtype, value));
}

tw_id tw_full(tw_builder *b, const tw_type *type, double value) {
    return tw_broadcast(b, tw_number(b, type->dtype, value), type->rank, type->dims);
}

tw_id tw_integers(tw_builder *b, int64_t count, const int64_t *values) {
    const void *bytes = count > 0 ? TW_CLONE(b->graph->arena, values, count) : "";
    return tw_constant(b, &(tw_type){TW_I64, 1, {count}}, &(tw_data){.bytes = bytes});
}

tw_id tw_iota(tw_builder *b, const tw_type *type, int axis) {
    if (type->rank > TW_MAX_RANK || !has_axis(b, type, axis))
        return tw_add_node(b, &(tw_node){.op = TW_OP_IOTA, .type = *type, .axis = axis});
    tw_node line = {.op = TW_OP_IOTA, .type = *type, .axis = axis};
    for (int i = 0; i < type->rank; i++)
        line.type.dims[i] = i == axis ? type->dims[i] : 1;
    return tw_broadcast(b, tw_add_node(b, &line), type->rank, type->dims);
}

/* Widens `common` to what it and `other` broadcast to, but for their last `kept` dimensions. */
static void widen(tw_builder *b, tw_type *common, const tw_type *other, int kept) {
    tw_type wide = common->rank >= other->rank ? *common : *other;
    const tw_type *narrow = common->rank >= other->rank ? other : common;
    for (int i = 0; i < narrow->rank - kept; i++) {
        int64_t *dim = &wide.dims[wide.rank - narrow->rank + i];
        if (*dim == 1)
            *dim = narrow->dims[i];
        else if (narrow->dims[i] != 1 && narrow->dims[i] != *dim)
            tw_build_fail(b, TW_BAD_INPUT, "the shapes of %s and %s do not broadcast",
                          text_of(b, common), text_of(b, other));
    }
    *common = wide;
}

static tw_id map(tw_builder *b, tw_fn fn, int count, tw_id *args) {
    tw_type common = tw_type_of(b, args[0]);
    for (int i = 1; i < count; i++) {
        tw_type type = tw_type_of(b, args[i]);
        widen(b, &common, &type, 0);
    }
    for (int i = 0; i < count; i++)
        args[i] = tw_broadcast(b, args[i], common.rank, common.dims);
    return tw_add_node(
        b, &(tw_node){.op = TW_OP_MAP, .type = common, .fn = fn, .arg_count = count, .args = args});
}

tw_id tw_unary(tw_builder *b, tw_fn fn, tw_id x) {
    return map(b, fn, 1, &x);
}

tw_id tw_binary(tw_builder *b, tw_fn fn, tw_id x, tw_id y) {
    return map(b, fn, 2, (tw_id[]){x, y});
}

tw_id tw_binary_number(tw_builder *b, tw_fn fn, tw_id x, double y) {
    return tw_binary(b, fn, x, tw_number(b, tw_type_of(b, x).dtype, y));
}

tw_id tw_select(tw_builder *b, tw_id condition, tw_id x, tw_id y) {
    return map(b, TW_FN_SELECT, 3, (tw_id[]){condition, x, y});
}

tw_id tw_cast(tw_builder *b, tw_id x, tw_dtype dtype) {
    return tw_add_node(b,
                       &(tw_node){.op = TW_OP_MAP, .type.dtype = dtype, .fn = TW_FN_CAST, ARGS(x)});
}

tw_id tw_reduce(tw_builder *b, tw_reduction kind, tw_id x, unsigned axes) {
    return tw_add_node(b, &(tw_node){.op = TW_OP_REDUCE, .reduce = {kind, axes}, ARGS(x)});
}

tw_id tw_scan(tw_builder *b, tw_reduction kind, tw_id x, int axis) {
    tw_type type = tw_type_of(b, x);
    if (!has_axis(b, &type, axis))
        return TW_NONE;
    return tw_add_node(b, &(tw_node){.op = TW_OP_SCAN, .reduce = {kind, 1U << axis}, ARGS(x)});
}

static tw_id with_batch(tw_builder *b, tw_id x, tw_type batch) {
    tw_type type = tw_type_of(b, x);
    for (int i = 1; i <= 2 && i <= type.rank; i++)
        batch.dims[batch.rank - i] = type.dims[type.rank - i];
    return tw_broadcast(b, x, batch.rank, batch.dims);
}

static int64_t product_of(const tw_type *type, int count) {
    int64_t product = 1;
    for (int i = 0; i < count; i++)
        product *= type->dims[i];
    return product;
}

/* With one matrix on the right, the left's batch is just more rows. */
static tw_id as_matrix(tw_builder *b, tw_id x) {
    tw_type type = tw_type_of(b, x);
    int last = type.rank > 0 ? type.rank - 1 : 0;
    return tw_reshape(b, x, 2, (int64_t[]){product_of(&type, last), type.dims[last]});
}

tw_id tw_matmul(tw_builder *b, tw_id x, tw_id y) {
    tw_type left = tw_type_of(b, x), right = tw_type_of(b, y);
    if (left.rank == 0 || right.rank == 0)
        return tw_build_fail(b, TW_BAD_INPUT, "cannot multiply %s by %s as matrices",
                             text_of(b, &left), text_of(b, &right));
    if (left.rank == 1)
        x = tw_reshape(b, x, 2, (int64_t[]){1, left.dims[0]});
    if (right.rank == 1)
        y = tw_reshape(b, y, 2, (int64_t[]){right.dims[0], 1});
    tw_type batch = tw_type_of(b, x), other = tw_type_of(b, y);
    widen(b, &batch, &other, 2);
    bool is_plain = product_of(&other, other.rank - 2) == 1;
    x = is_plain ? as_matrix(b, x) : with_batch(b, x, batch);
    y = is_plain ? as_matrix(b, y) : with_batch(b, y, batch);
    if (b->status != TW_OK)
        return TW_NONE;
    tw_id product = tw_add_node(b, &(tw_node){.op = TW_OP_MATMUL, ARGS(x, y)});

    batch.rank -= 2;
    if (left.rank > 1)
        batch.dims[batch.rank++] = left.dims[left.rank - 2];
    if (right.rank > 1)
        batch.dims[batch.rank++] = right.dims[right.rank - 1];
    return tw_reshape(b, product, batch.rank, batch.dims);
}

static tw_id add_windowed(tw_builder *b, tw_node *node, const tw_window *along) {
    int spatial = tw_type_of(b, node->args[0]).rank - 2;
    for (int i = 0; spatial <= TW_MAX_SPATIAL && i < spatial; i++)
        node->window.along[i] = along[i];
    return tw_add_node(b, node);
}

tw_id tw_conv(tw_builder *b, tw_id x, tw_id weights, const tw_window *along, int64_t groups) {
    return add_windowed(b, &(tw_node){.op = TW_OP_CONV, .window.groups = groups, ARGS(x, weights)},
                        along);
}

tw_id tw_window_reduce(tw_builder *b, tw_reduction kind, tw_id x, const tw_window *along) {
    return add_windowed(b, &(tw_node){.op = TW_OP_WINDOW, .window.kind = kind, ARGS(x)}, along);
}

tw_id tw_reshape(tw_builder *b, tw_id x, int rank, const int64_t *dims) {
    return tw_add_node(b, &(tw_node){.op = TW_OP_RESHAPE, .type = shape(b, rank, dims), ARGS(x)});
}

tw_id tw_transpose(tw_builder *b, tw_id x, const int *order) {
    tw_node node = {.op = TW_OP_TRANSPOSE, ARGS(x)};
    for (int i = 0, rank = tw_type_of(b, x).rank; i < rank; i++)
        node.order[i] = order[i];
    return tw_add_node(b, &node);
}

tw_id tw_slice(tw_builder *b, tw_id x, const int64_t *start, const int64_t *step,
               const int64_t *dims) {
    tw_node node = {.op = TW_OP_SLICE, .type = shape(b, tw_type_of(b, x).rank, dims), ARGS(x)};
    for (int i = 0; i < node.type.rank; i++) {
        node.slice.start[i] = start[i];
        node.slice.step[i] = step ? step[i] : 1;
    }
    return tw_add_node(b, &node);
}

tw_id tw_slice_axis(tw_builder *b, tw_id x, int axis, int64_t start, int64_t count) {
    tw_type type = tw_type_of(b, x);
    int64_t starts[TW_MAX_RANK] = {0};
    if (!has_axis(b, &type, axis))
        return TW_NONE;
    starts[axis] = start;
    type.dims[axis] = count;
    return tw_slice(b, x, starts, NULL, type.dims);
}

tw_id tw_broadcast(tw_builder *b, tw_id x, int rank, const int64_t *dims) {
    tw_type from = tw_type_of(b, x), to = shape(b, rank, dims);
    if (b->status == TW_OK && tw_same_shape(&from, &to))
        return x;
    to.dtype = from.dtype;
    if (from.rank > to.rank)
        return tw_build_fail(b, TW_BAD_INPUT, "cannot broadcast %s to %s", text_of(b, &from),
                             text_of(b, &to));
    int64_t aligned[TW_MAX_RANK];
    for (int i = 0, added = to.rank - from.rank; i < to.rank; i++)
        aligned[i] = i < added ? 1 : from.dims[i - added];
    x = tw_reshape(b, x, to.rank, aligned);
    return tw_add_node(b, &(tw_node){.op = TW_OP_BROADCAST, .type = to, ARGS(x)});
}

tw_id tw_pad(tw_builder *b, tw_id x, const int64_t *before, const int64_t *after,
             const int64_t *between, tw_scalar value) {
    tw_type type = tw_type_of(b, x), kept = type;
    tw_node node = {.op = TW_OP_PAD, .type = type, .pad.value = value, .arg_count = 1, .args = &x};
    int64_t first[TW_MAX_RANK] = {0};
    for (int i = 0; i < type.rank; i++) {
        int64_t step = tw_add_sat(between ? between[i] : 0, 1), size = type.dims[i];
        int64_t span = size ? tw_add_sat(tw_mul_sat(size - 1, step), 1) : 0;
        if (step < 1 || tw_max(span, tw_max(before[i], after[i])) > TW_MAX_ELEMENTS ||
            tw_min(before[i], after[i]) < -TW_MAX_ELEMENTS)
            return tw_build_fail(b, TW_BAD_INPUT, "the padding of axis %d is out of range", i);
        /* Negative padding drops the elements that would land outside the result. */
        first[i] = tw_ceil_div(tw_max(-before[i], 0), step);
        kept.dims[i] = tw_max(size - first[i] - tw_ceil_div(tw_max(-after[i], 0), step), 0);
        node.pad.before[i] = kept.dims[i] ? before[i] + first[i] * step : 0;
        node.pad.between[i] = step - 1;
        node.type.dims[i] = span + before[i] + after[i];
    }
    x = tw_slice(b, x, first, NULL, kept.dims);
    return tw_add_node(b, &node);
}

tw_id tw_concat(tw_builder *b, int count, const tw_id *pieces, int axis) {
    return tw_add_node(
        b, &(tw_node){.op = TW_OP_CONCAT, .axis = axis, .arg_count = count, .args = pieces});
}

static tw_id flatten(tw_builder *b, tw_id x) {
    tw_type type = tw_type_of(b, x);
    return tw_reshape(b, x, 1, (int64_t[]){tw_elements(&type)});
}

/* The shape of `data` with that of `indices` in place of an axis. */
static tw_type taken_shape(tw_builder *b, tw_id data, tw_id indices, int axis) {
    tw_type outer = tw_type_of(b, data), inner = tw_type_of(b, indices);
    int64_t dims[2 * TW_MAX_RANK] = {0};
    int rank = 0;
    for (int i = 0; i < outer.rank; i++)
        for (int j = 0; j < (i == axis ? inner.rank : 1); j++)
            dims[rank++] = i == axis ? inner.dims[j] : outer.dims[i];
    return shape(b, rank, dims);
}

tw_id tw_gather(tw_builder *b, tw_id data, tw_id indices, int axis) {
    tw_type taken = taken_shape(b, data, indices, axis);
    tw_id list = flatten(b, indices);
    tw_id rows = tw_add_node(b, &(tw_node){.op = TW_OP_GATHER, .axis = axis, ARGS(data, list)});
    return tw_reshape(b, rows, taken.rank, taken.dims);
}

tw_id tw_scatter(tw_builder *b, tw_id data, tw_id indices, tw_id updates, int axis,
                 const tw_reduction *combine) {
    tw_id list = flatten(b, indices);
    tw_type rows = taken_shape(b, data, list, axis);
    updates = tw_reshape(b, updates, rows.rank, rows.dims);
    return tw_add_node(
        b, &(tw_node){.op = TW_OP_SCATTER,
                      .scatter = {axis, combine != NULL, combine ? *combine : TW_REDUCE_SUM},
                      ARGS(data, list, updates)});
}

tw_id tw_sort(tw_builder *b, tw_id x, int axis, bool descending) {
    return tw_add_node(b, &(tw_node){.op = TW_OP_SORT, .sort = {axis, descending}, ARGS(x)});
}

tw_id tw_suppress(tw_builder *b, tw_id boxes, tw_id may_stay, tw_id overlap, int64_t room) {
    return tw_add_node(
        b, &(tw_node){.op = TW_OP_SUPPRESS, .type.dims[1] = room, ARGS(boxes, may_stay, overlap)});
}

/* Adds the node with `rest` after its own operands. */
static tw_id add_control(tw_builder *b, tw_node node, int count, const tw_id *rest) {
    tw_id *args = TW_NEW(b->graph->arena, tw_id, node.arg_count + count);
    for (int i = 0; i < node.arg_count + count; i++)
        args[i] = i < node.arg_count ? node.args[i] : rest[i - node.arg_count];
    node.args = args;
    node.arg_count += count;
    return tw_add_node(b, &node);
}

tw_id tw_if(tw_builder *b, tw_id condition, const tw_graph *then_body, const tw_graph *else_body,
            int count, const tw_id *args) {
    tw_node node = {.op = TW_OP_IF, .control.bodies = {then_body, else_body}, ARGS(condition)};
    return add_control(b, node, count, args);
}

tw_id tw_loop(tw_builder *b, tw_id limit, tw_id condition, const tw_graph *body, int carried,
              int count, const tw_id *args) {
    tw_node node = {.op = TW_OP_LOOP, .control = {{body}, carried}, ARGS(limit, condition)};
    return add_control(b, node, count, args);
}

tw_id tw_result_of(tw_builder *b, tw_id control, int index) {
    return tw_add_node(b, &(tw_node){.op = TW_OP_RESULT, .index = index, ARGS(control)});
}
