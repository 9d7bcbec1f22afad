#include "graph/passes/logarithms.h"

#include "graph/passes/match.h"

tw_logarithm tw_match_logarithm(const tw_builder *b, tw_id operand) {
    if (tw_is_fn(b, operand, TW_FN_SIGMOID))
        return (tw_logarithm){tw_arg(b, operand, 0), .inner = 1, .outer = 1};
    if (tw_is_fn(b, operand, TW_FN_SUB) && tw_is_number(b, tw_arg(b, operand, 0), 1) &&
        tw_is_fn(b, tw_arg(b, operand, 1), TW_FN_SIGMOID))
        return (tw_logarithm){tw_arg(b, tw_arg(b, operand, 1), 0), .inner = -1, .outer = 1};
    for (int side = 0; side < 2 && tw_is_fn(b, operand, TW_FN_ADD); side++)
        if (tw_is_fn(b, tw_arg(b, operand, side), TW_FN_EXP) &&
            tw_is_number(b, tw_arg(b, operand, 1 - side), 1))
            return (tw_logarithm){tw_arg(b, tw_arg(b, operand, side), 0), .inner = -1, .outer = -1};
    tw_logarithm form = {0};
    form.x = tw_softmax_input(b, operand, &form.axes);
    return form;
}

tw_id tw_stable_logarithm(tw_builder *b, tw_logarithm form) {
    if (form.axes)
        return tw_log_softmax(b, form.x, form.axes);
    tw_id x = form.inner < 0 ? tw_unary(b, TW_FN_NEG, form.x) : form.x;
    tw_id rest = tw_unary(b, TW_FN_LOG, tw_unary(b, TW_FN_SIGMOID, tw_unary(b, TW_FN_ABS, form.x)));
    tw_id y = tw_binary(b, TW_FN_ADD, tw_binary_number(b, TW_FN_MIN, x, 0), rest);
    return form.outer < 0 ? tw_unary(b, TW_FN_NEG, y) : y;
}
