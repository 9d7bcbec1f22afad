/* Gradients of reductions and scans. */
#include "graph/gradients/rules.h"
#include "graph/passes/match.h"

/* The product of the others, which a division cannot give where an element is zero. */
static tw_id product_gradient(tw_builder *b, const tw_backward *step) {
    tw_id x = step->node.args[0];
    tw_dtype dtype = step->node.type.dtype;
    tw_id is_zero = tw_binary_number(b, TW_FN_EQUAL, x, 0), own = tw_cast(b, is_zero, TW_F32);
    tw_id nonzero = tw_select(b, is_zero, tw_number(b, dtype, 1), x);
    tw_id product = tw_reduce(b, TW_REDUCE_PRODUCT, nonzero, step->node.reduce.axes);
    tw_id share =
        tw_binary(b, TW_FN_DIV, tw_binary(b, TW_FN_MUL, product, step->gradient), nonzero);
    tw_id zeros = tw_reduce(b, TW_REDUCE_SUM, own, step->node.reduce.axes);
    return tw_masked(b, tw_binary(b, TW_FN_EQUAL, zeros, own), share);
}

tw_id tw_reduce_gradient(tw_builder *b, const tw_backward *step) {
    tw_id x = step->node.args[0];
    tw_type type = tw_type_of(b, x);
    if (step->node.reduce.kind == TW_REDUCE_SUM)
        return tw_broadcast(b, step->gradient, type.rank, type.dims);
    if (step->node.reduce.kind == TW_REDUCE_PRODUCT)
        return product_gradient(b, step);
    /* Equal extremes share the gradient. */
    tw_id wins = tw_binary(b, TW_FN_EQUAL, x, step->result);
    tw_id winners =
        tw_reduce(b, TW_REDUCE_SUM, tw_cast(b, wins, type.dtype), step->node.reduce.axes);
    return tw_masked(b, wins, tw_binary(b, TW_FN_DIV, step->gradient, winners));
}

static tw_id sum_from_the_end(tw_builder *b, tw_id x, int axis) {
    return tw_reversed(b, tw_scan(b, TW_REDUCE_SUM, tw_reversed(b, x, 1U << axis), axis),
                       1U << axis);
}

/* Before a line's first zero a division serves, at it a product without it, and after it all is 0.
 */
static tw_id running_product_gradient(tw_builder *b, const tw_backward *step, int axis) {
    tw_id x = step->node.args[0], g = step->gradient;
    tw_id is_zero = tw_binary_number(b, TW_FN_EQUAL, x, 0);
    tw_id zeros = tw_scan(b, TW_REDUCE_SUM, tw_cast(b, is_zero, TW_F32), axis);
    tw_id is_first = tw_binary(b, TW_FN_AND, is_zero, tw_binary_number(b, TW_FN_EQUAL, zeros, 1));
    tw_id without = tw_select(b, is_first, tw_number(b, step->node.type.dtype, 1), x);
    tw_id at = tw_binary(b, TW_FN_MUL, g, tw_scan(b, TW_REDUCE_PRODUCT, without, axis));
    at = tw_masked(b, is_first, sum_from_the_end(b, at, axis));
    tw_id before = sum_from_the_end(b, tw_binary(b, TW_FN_MUL, g, step->result), axis);
    before = tw_binary(b, TW_FN_DIV, before, x);
    return tw_select(b, tw_binary_number(b, TW_FN_EQUAL, zeros, 0), before, at);
}

tw_id tw_scan_gradient(tw_builder *b, const tw_backward *step) {
    int axis = __builtin_ctz(step->node.reduce.axes);
    if (step->node.reduce.kind == TW_REDUCE_SUM)
        return sum_from_the_end(b, step->gradient, axis);
    if (step->node.reduce.kind == TW_REDUCE_PRODUCT)
        return running_product_gradient(b, step, axis);
    return tw_build_fail(b, TW_UNSUPPORTED, "a running %s has no gradient",
                         tw_reductions[step->node.reduce.kind].name);
}

tw_id tw_softmax_gradient(tw_builder *b, const tw_backward *step, tw_id *input) {
    unsigned axes;
    tw_id y = step->result;
    *input = tw_softmax_input(b, y, &axes);
    if (*input == TW_NONE)
        return TW_NONE;
    tw_id mean = tw_reduce(b, TW_REDUCE_SUM, tw_binary(b, TW_FN_MUL, step->gradient, y), axes);
    return tw_binary(b, TW_FN_MUL, y, tw_binary(b, TW_FN_SUB, step->gradient, mean));
}
