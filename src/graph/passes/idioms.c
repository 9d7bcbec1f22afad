/* Exporters write softmax, normalisation and GELU out in many ways. These become the spellings of
 * composites.c, which divide once a row and not once an element. */
#include "graph/passes/logarithms.h"
#include "graph/passes/masks.h"
#include "graph/passes/match.h"
#include "graph/passes/passes.h"

#include <math.h>

/* Exporters print these constants with as few as five digits. */
static bool is_near(double value, double wanted) {
    return fabs(value - wanted) <= 1e-5 * wanted;
}

static bool is_sum_of(const tw_builder *b, tw_id sum, tw_id x) {
    return tw_is_op(b, sum, TW_OP_REDUCE) &&
           tw_node_at(b->graph, sum)->reduce.kind == TW_REDUCE_SUM && tw_arg(b, sum, 0) == x;
}

/* Both divisors are far from zero, so that their reciprocals are safe. */
static tw_id multiply_by_reciprocal(tw_builder *b, tw_id x, tw_id divisor) {
    tw_id row = tw_unbroadcast(b, divisor);
    bool is_softmax = tw_is_fn(b, x, TW_FN_EXP) && tw_is_fn(b, tw_arg(b, x, 0), TW_FN_SUB) &&
                      is_sum_of(b, row, x);
    double epsilon;
    bool is_deviation = tw_is_fn(b, row, TW_FN_SQRT) && tw_is_fn(b, tw_arg(b, row, 0), TW_FN_ADD) &&
                        tw_is_uniform(b, tw_arg(b, tw_arg(b, row, 0), 1), &epsilon) && epsilon > 0;
    if (row == divisor || !(is_softmax || is_deviation))
        return TW_NONE;
    tw_id one = tw_number(b, tw_type_of(b, x).dtype, 1);
    return tw_binary(b, TW_FN_MUL, x, tw_binary(b, TW_FN_DIV, one, row));
}

/* A product as coefficient * x ^ power * other. */
typedef struct {
    tw_id x, other;
    int power, others;
    double coefficient;
} monomial;

static void collect(const tw_builder *b, tw_id id, int depth, monomial *m) {
    double number;
    if (id == m->x) {
        m->power++;
    } else if (tw_is_uniform(b, id, &number)) {
        m->coefficient *= number;
    } else if (depth > 0 && tw_is_fn(b, id, TW_FN_MUL)) {
        collect(b, tw_arg(b, id, 0), depth - 1, m);
        collect(b, tw_arg(b, id, 1), depth - 1, m);
    } else if (depth > 0 && tw_is_fn(b, id, TW_FN_DIV) &&
               tw_is_uniform(b, tw_arg(b, id, 1), &number)) {
        m->coefficient /= number;
        collect(b, tw_arg(b, id, 0), depth - 1, m);
    } else {
        m->other = id;
        m->others++;
    }
}

static monomial factorise(const tw_builder *b, tw_id id, tw_id x, int depth) {
    monomial m = {.x = x, .other = TW_NONE, .coefficient = 1};
    collect(b, id, depth, &m);
    return m;
}

/* The x of erf(x / sqrt 2) or tanh(sqrt(2 / pi) * (x + 0.044715 x^3)). */
static tw_id gelu_argument(const tw_builder *b, tw_id curve) {
    if (!tw_is_fn(b, curve, TW_FN_ERF) && !tw_is_fn(b, curve, TW_FN_TANH))
        return TW_NONE;
    monomial scaled = factorise(b, tw_arg(b, curve, 0), TW_NONE, 1);
    if (scaled.others != 1)
        return TW_NONE;
    if (tw_is_fn(b, curve, TW_FN_ERF))
        return is_near(scaled.coefficient, M_SQRT1_2) ? scaled.other : TW_NONE;
    if (!is_near(scaled.coefficient, sqrt(2 / M_PI)) || !tw_is_fn(b, scaled.other, TW_FN_ADD))
        return TW_NONE;
    for (int side = 0; side < 2; side++) {
        tw_id x = tw_arg(b, scaled.other, side);
        monomial cube = factorise(b, tw_arg(b, scaled.other, 1 - side), x, 3);
        if (cube.power == 3 && cube.others == 0 && is_near(cube.coefficient, 0.044715))
            return x;
    }
    return TW_NONE;
}

static bool is_gate(const tw_builder *b, tw_id id) {
    return tw_is_fn(b, id, TW_FN_ADD) && tw_is_number(b, tw_arg(b, id, 1), 1) &&
           gelu_argument(b, tw_arg(b, id, 0)) != TW_NONE;
}

/* GELU is 0.5 * x * (curve + 1), multiplied in any order. */
static tw_id respell_gelu(tw_builder *b, tw_id product) {
    if (!tw_is_fn(b, product, TW_FN_MUL))
        return product;
    for (int i = 0; i < 6; i++) {
        tw_id gate = tw_arg(b, product, i % 2);
        if (i >= 2)
            gate = tw_is_fn(b, gate, TW_FN_MUL) ? tw_arg(b, gate, i / 2 - 1) : TW_NONE;
        if (!is_gate(b, gate))
            continue;
        tw_id curve = tw_arg(b, gate, 0), x = gelu_argument(b, curve);
        monomial m = factorise(b, product, x, 2);
        if (m.power == 1 && m.others == 1 && m.other == gate && m.coefficient == 0.5)
            return tw_gelu(b, x, tw_is_fn(b, curve, TW_FN_TANH));
    }
    return product;
}

tw_id tw_pass_idioms(tw_rewriter *r, const tw_node *node) {
    if (node->op != TW_OP_MAP || !tw_dtypes[node->type.dtype].is_float)
        return TW_NONE;
    if (node->fn == TW_FN_DIV)
        return multiply_by_reciprocal(&r->b, node->args[0], node->args[1]);
    if (node->fn == TW_FN_LOG) {
        tw_logarithm form = tw_match_logarithm(&r->b, node->args[0]);
        return form.x != TW_NONE ? tw_stable_logarithm(&r->b, form) : TW_NONE;
    }
    tw_id masked = tw_respell_mask(&r->b, node);
    return masked != TW_NONE ? masked : respell_gelu(&r->b, tw_add_node(&r->b, node));
}
