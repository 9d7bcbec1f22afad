/* Gradients of the primitives that only move elements: each moves them back. */
#include "graph/gradients/rules.h"
#include "graph/passes/views.h"

#include <stdlib.h>

/* A gather from at most this many rows is undone by a matmul, which any chip can run. */
enum { MOST_ONE_HOT_ROWS = 256 };

tw_id tw_reversed(tw_builder *b, tw_id x, unsigned axes) {
    tw_type type = tw_type_of(b, x);
    int64_t start[TW_MAX_RANK], step[TW_MAX_RANK];
    for (int i = 0; i < TW_MAX_RANK; i++) {
        start[i] = axes >> i & 1 ? type.dims[i] - 1 : 0;
        step[i] = axes >> i & 1 ? -1 : 1;
    }
    return tw_slice(b, x, start, step, type.dims);
}

static tw_id slice_gradient(tw_builder *b, const tw_node *slice, tw_id gradient) {
    tw_node pad = {.op = TW_OP_PAD, .type = tw_type_of(b, slice->args[0]), .arg_count = 1};
    unsigned backwards = 0;
    for (int i = 0; i < pad.type.rank; i++) {
        int64_t step = slice->slice.step[i];
        backwards |= (unsigned)(step < 0) << i;
        pad.pad.before[i] = slice->slice.start[i] + (step < 0 ? slice->type.dims[i] - 1 : 0) * step;
        pad.pad.between[i] = llabs(step) - 1;
    }
    gradient = tw_reversed(b, gradient, backwards);
    pad.args = &gradient;
    return tw_add_node(b, &pad);
}

tw_id tw_view_gradient(tw_builder *b, const tw_backward *step) {
    const tw_node *view = &step->node;
    tw_type x = tw_type_of(b, view->args[0]);
    if (view->op == TW_OP_RESHAPE)
        return tw_reshape(b, step->gradient, x.rank, x.dims);
    if (view->op == TW_OP_BROADCAST)
        return tw_reduce(b, TW_REDUCE_SUM, step->gradient, tw_grown_axes(&x, &view->type));
    if (view->op == TW_OP_SLICE)
        return slice_gradient(b, view, step->gradient);
    int inverse[TW_MAX_RANK] = {0};
    for (int i = 0; i < x.rank; i++)
        inverse[view->order[i]] = i;
    return tw_transpose(b, step->gradient, inverse);
}

tw_id tw_pad_gradient(tw_builder *b, const tw_backward *step) {
    tw_type x = tw_type_of(b, step->node.args[0]);
    int64_t steps[TW_MAX_RANK] = {0};
    for (int i = 0; i < x.rank; i++)
        steps[i] = step->node.pad.between[i] + 1;
    return tw_slice(b, step->gradient, step->node.pad.before, steps, x.dims);
}

tw_id tw_concat_gradient(tw_builder *b, const tw_backward *step) {
    int axis = step->node.axis;
    return tw_slice_axis(b, step->gradient, axis, step->offset,
                         tw_type_of(b, step->node.args[step->arg]).dims[axis]);
}

static tw_id one_hot_gradient(tw_builder *b, const tw_backward *step, const tw_type *data) {
    int axis = step->node.axis;
    int64_t rows = data->dims[axis];
    tw_id indices = tw_cast(b, step->node.args[1], TW_F32);
    tw_id row = tw_iota(b, &(tw_type){TW_F32, 2, {rows, 1}}, 0);
    tw_id from_start = tw_binary(b, TW_FN_EQUAL, row, indices);
    row = tw_binary_number(b, TW_FN_SUB, row, (double)rows);
    tw_id hot = tw_binary(b, TW_FN_OR, from_start, tw_binary(b, TW_FN_EQUAL, row, indices));
    return tw_mix_rows(b, hot, step->gradient, axis);
}

tw_id tw_gather_gradient(tw_builder *b, const tw_backward *step) {
    tw_type data = tw_type_of(b, step->node.args[0]);
    if (data.dims[step->node.axis] <= MOST_ONE_HOT_ROWS)
        return one_hot_gradient(b, step, &data);
    return tw_scatter(b, tw_full(b, &data, 0), step->node.args[1], step->gradient, step->node.axis,
                      &(tw_reduction){TW_REDUCE_SUM});
}

/* Which updates no later one overwrites, shaped to broadcast along the axis. */
static tw_id surviving_updates(tw_builder *b, const tw_node *scatter) {
    int axis = scatter->scatter.axis;
    tw_id indices = scatter->args[1];
    tw_type line = {TW_I64, 1, {tw_type_of(b, indices).dims[0], 1, 1, 1, 1, 1, 1, 1}};
    tw_id turns = tw_iota(b, &line, 0);
    tw_id rows = tw_full(b, &(tw_type){TW_I64, 1, {scatter->type.dims[axis]}}, 0);
    tw_id last = tw_gather(b, tw_scatter(b, rows, indices, turns, 0, NULL), indices, 0);
    return tw_reshape(b, tw_binary(b, TW_FN_EQUAL, last, turns), scatter->type.rank - axis,
                      line.dims);
}

tw_id tw_scatter_gradient(tw_builder *b, const tw_backward *step) {
    const tw_node *node = &step->node;
    tw_id indices = node->args[1];
    tw_type updates = tw_type_of(b, node->args[2]);
    if (node->scatter.combines && node->scatter.kind != TW_REDUCE_SUM)
        return tw_build_fail(b, TW_UNSUPPORTED, "a scatter that takes the %s has no gradient",
                             tw_reductions[node->scatter.kind].name);
    if (step->arg == 0 && node->scatter.combines)
        return step->gradient;
    if (step->arg == 0)
        return tw_scatter(b, step->gradient, indices, tw_full(b, &updates, 0), node->scatter.axis,
                          NULL);
    tw_id rows = tw_gather(b, step->gradient, indices, node->scatter.axis);
    return node->scatter.combines ? rows : tw_masked(b, surviving_updates(b, node), rows);
}
