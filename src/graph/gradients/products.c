/* The gradients of a matmul are matmuls, and those of a convolution are convolutions. */
#include "graph/gradients/rules.h"

static tw_id swap_axes(tw_builder *b, tw_id x, int first, int second) {
    int order[TW_MAX_RANK];
    for (int i = 0; i < TW_MAX_RANK; i++)
        order[i] = i;
    order[first] = second;
    order[second] = first;
    return tw_transpose(b, x, order);
}

tw_id tw_matmul_gradient(tw_builder *b, const tw_backward *step) {
    int last = step->node.type.rank - 1;
    tw_id other = swap_axes(b, step->node.args[1 - step->arg], last - 1, last);
    return step->arg == 0 ? tw_matmul(b, step->gradient, other)
                          : tw_matmul(b, other, step->gradient);
}

/* Exchanges an axis with the channels within each group of the last. */
static tw_id swap_within_groups(tw_builder *b, tw_id x, int axis, int64_t groups) {
    tw_type type = tw_type_of(b, x), split = type;
    int last = type.rank - 1;
    if (groups == 1 || b->status != TW_OK)
        return b->status == TW_OK ? swap_axes(b, x, axis, last) : TW_NONE;
    split.dims[last] = groups;
    split.dims[last + 1] = type.dims[last] / groups;
    x = swap_axes(b, tw_reshape(b, x, type.rank + 1, split.dims), axis, last + 1);
    type.dims[last] = groups * type.dims[axis];
    type.dims[axis] = split.dims[last + 1];
    return tw_reshape(b, x, type.rank, type.dims);
}

/* Sets the padding after an operand of `size` so that there are `positions` windows. */
static tw_window fitted(tw_window w, int64_t size, int64_t positions) {
    w.after =
        (positions - 1) * w.stride + (w.taps - 1) * w.dilation - (size - 1) * w.spread - w.before;
    return w;
}

/* The flipped weights slide over the gradient, spread out by the stride. */
static tw_id input_gradient(tw_builder *b, const tw_backward *step) {
    const tw_node *conv = &step->node;
    tw_type x = tw_type_of(b, conv->args[0]);
    int spatial = x.rank - 2;
    tw_window along[TW_MAX_SPATIAL];
    for (int i = 0; i < spatial; i++) {
        tw_window w = conv->window.along[i];
        tw_window back = {w.taps, w.spread, w.dilation, (w.taps - 1) * w.dilation - w.before,
                          0,      w.stride};
        along[i] = fitted(back, conv->type.dims[i + 1], x.dims[i + 1]);
    }
    tw_id weights = tw_reversed(b, conv->args[1], (1U << spatial) - 1);
    weights = swap_within_groups(b, weights, spatial, conv->window.groups);
    return tw_conv(b, step->gradient, weights, along, conv->window.groups);
}

/* Moves the first axis to the last but one, which turns an image's order into that of weights. */
static tw_id batch_inwards(tw_builder *b, tw_id x, int rank) {
    int order[TW_MAX_RANK] = {0};
    for (int i = 0; i < rank - 2; i++)
        order[i] = i + 1;
    order[rank - 1] = rank - 1;
    return tw_transpose(b, x, order);
}

/* The gradient slides over the input as weights would, and the batch is summed as channels are. */
static tw_id weight_gradient(tw_builder *b, const tw_backward *step) {
    const tw_node *conv = &step->node;
    tw_type x = tw_type_of(b, conv->args[0]);
    tw_window along[TW_MAX_SPATIAL];
    for (int i = 0; i < x.rank - 2; i++) {
        tw_window w = conv->window.along[i];
        tw_window across = {conv->type.dims[i + 1], w.dilation, w.stride, w.before, 0, w.spread};
        along[i] = fitted(across, x.dims[i + 1], w.taps);
    }
    tw_id image = swap_within_groups(b, conv->args[0], 0, conv->window.groups);
    tw_id filter = batch_inwards(b, step->gradient, x.rank);
    return batch_inwards(b, tw_conv(b, image, filter, along, conv->window.groups), x.rank);
}

tw_id tw_conv_gradient(tw_builder *b, const tw_backward *step) {
    return step->arg == 0 ? input_gradient(b, step) : weight_gradient(b, step);
}
