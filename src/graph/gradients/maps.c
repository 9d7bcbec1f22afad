/* Derivatives of the elementwise functions. Those that can read the result, not the operand, do,
 * so that the forward pass keeps one tensor and not two. */
#include "graph/gradients/rules.h"

#include <math.h>

#define UNARY(fn, x) tw_unary(b, TW_FN_##fn, x)
#define BINARY(fn, x, y) tw_binary(b, TW_FN_##fn, x, y)
#define NUMBER(value) tw_number(b, tw_type_of(b, x).dtype, value)

tw_id tw_masked(tw_builder *b, tw_id condition, tw_id value) {
    return tw_select(b, condition, value, tw_number(b, tw_type_of(b, value).dtype, 0));
}

/* offset + sign * x^2 */
static tw_id parabola(tw_builder *b, tw_id x, double offset, tw_fn sign) {
    tw_id square = BINARY(MUL, x, x);
    return tw_binary(b, sign, NUMBER(offset), square);
}

/* The derivative, where it is a product; otherwise TW_NONE. */
static tw_id slope(tw_builder *b, tw_fn fn, tw_id x, tw_id y) {
    switch (fn) {
    case TW_FN_ABS:
        return UNARY(SIGN, x);
    case TW_FN_EXP:
        return y;
    case TW_FN_EXPM1:
        return UNARY(EXP, x);
    case TW_FN_TANH:
        return parabola(b, y, 1, TW_FN_SUB);
    case TW_FN_SIGMOID:
        return BINARY(MUL, y, BINARY(SUB, NUMBER(1), y));
    case TW_FN_ERF:
        return tw_binary_number(b, TW_FN_MUL, UNARY(EXP, UNARY(NEG, BINARY(MUL, x, x))),
                                M_2_SQRTPI);
    case TW_FN_SIN:
        return UNARY(COS, x);
    case TW_FN_COS:
        return UNARY(NEG, UNARY(SIN, x));
    case TW_FN_TAN:
        return parabola(b, y, 1, TW_FN_ADD);
    case TW_FN_SINH:
        return UNARY(COSH, x);
    case TW_FN_COSH:
        return UNARY(SINH, x);
    default:
        return TW_NONE;
    }
}

/* One over the derivative, where that is the simpler; otherwise TW_NONE. */
static tw_id inverse_slope(tw_builder *b, tw_fn fn, tw_id x, tw_id y) {
    switch (fn) {
    case TW_FN_SQRT:
        return BINARY(ADD, y, y);
    case TW_FN_LOG:
        return x;
    case TW_FN_LOG1P:
        return BINARY(ADD, x, NUMBER(1));
    case TW_FN_ASIN:
        return UNARY(SQRT, parabola(b, x, 1, TW_FN_SUB));
    case TW_FN_ACOS:
        return UNARY(NEG, UNARY(SQRT, parabola(b, x, 1, TW_FN_SUB)));
    case TW_FN_ATAN:
        return parabola(b, x, 1, TW_FN_ADD);
    case TW_FN_ASINH:
        return UNARY(SQRT, parabola(b, x, 1, TW_FN_ADD));
    case TW_FN_ACOSH:
        return UNARY(SQRT, parabola(b, x, -1, TW_FN_ADD));
    case TW_FN_ATANH:
        return parabola(b, x, 1, TW_FN_SUB);
    default:
        return TW_NONE;
    }
}

static tw_id unary_gradient(tw_builder *b, const tw_backward *step) {
    tw_id x = step->node.args[0], g = step->gradient;
    if (step->node.fn == TW_FN_CAST)
        return tw_cast(b, g, tw_type_of(b, x).dtype);
    if (step->node.fn == TW_FN_NEG)
        return UNARY(NEG, g);
    tw_id factor = slope(b, step->node.fn, x, step->result);
    if (factor != TW_NONE)
        return BINARY(MUL, g, factor);
    factor = inverse_slope(b, step->node.fn, x, step->result);
    return factor != TW_NONE ? BINARY(DIV, g, factor) : TW_NONE;
}

static tw_id choice_gradient(tw_builder *b, tw_id first_is_chosen, bool of_first, tw_id g) {
    return tw_masked(b, of_first ? first_is_chosen : UNARY(NOT, first_is_chosen), g);
}

/* Both derivatives have a zero where their formulas would multiply it by an infinity. */
static tw_id power_gradient(tw_builder *b, const tw_backward *step) {
    tw_id x = step->node.args[0], y = step->node.args[1];
    tw_id other = step->arg == 0 ? BINARY(POW, x, BINARY(SUB, y, NUMBER(1))) : UNARY(LOG, x);
    tw_id factor = BINARY(MUL, step->arg == 0 ? y : step->result, other);
    tw_id is_flat = BINARY(EQUAL, step->arg == 0 ? y : x, NUMBER(0));
    return tw_masked(b, UNARY(NOT, is_flat), BINARY(MUL, step->gradient, factor));
}

static tw_id binary_gradient(tw_builder *b, const tw_backward *step) {
    tw_id x = step->node.args[0], y = step->node.args[1], g = step->gradient;
    bool first = step->arg == 0;
    switch (step->node.fn) {
    case TW_FN_ADD:
        return g;
    case TW_FN_SUB:
        return first ? g : UNARY(NEG, g);
    case TW_FN_MUL:
        return BINARY(MUL, g, first ? y : x);
    case TW_FN_DIV:
        g = BINARY(DIV, g, y);
        return first ? g : UNARY(NEG, BINARY(MUL, g, step->result));
    case TW_FN_REM:
        return first ? g : BINARY(MUL, g, BINARY(DIV, BINARY(SUB, step->result, x), y));
    case TW_FN_POW:
        return power_gradient(b, step);
    case TW_FN_MAX: /* a tie goes to the second operand, so that ReLU is flat at zero */
        return choice_gradient(b, BINARY(LESS, y, step->result), first, g);
    case TW_FN_MIN:
        return choice_gradient(b, BINARY(LESS, step->result, y), first, g);
    default:
        return TW_NONE;
    }
}

tw_id tw_map_gradient(tw_builder *b, const tw_backward *step) {
    if (step->node.fn == TW_FN_SELECT)
        return choice_gradient(b, step->node.args[0], step->arg == 1, step->gradient);
    return step->node.arg_count == 1 ? unary_gradient(b, step) : binary_gradient(b, step);
}

tw_id tw_logarithm_gradient(tw_builder *b, const tw_backward *step, tw_logarithm form) {
    tw_id g = step->gradient;
    if (form.axes) {
        tw_id total = tw_reduce(b, TW_REDUCE_SUM, g, form.axes);
        return BINARY(SUB, g, BINARY(MUL, step->node.args[0], total));
    }
    tw_id share = BINARY(MUL, g, UNARY(SIGMOID, form.inner > 0 ? UNARY(NEG, form.x) : form.x));
    return form.inner == form.outer ? share : UNARY(NEG, share);
}
