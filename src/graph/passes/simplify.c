/* Local rewrites that leave less to do. */
#include "base/integer.h"
#include "graph/passes/match.h"
#include "graph/passes/passes.h"
#include "graph/passes/views.h"

#include <math.h>

/* Work on broadcast operands is done once, on the smaller tensor. */
static tw_id shrink_map(tw_builder *b, const tw_node *node) {
    tw_node small = *node;
    tw_id args[3];
    for (int axis = 0; axis < small.type.rank; axis++) {
        small.type.dims[axis] = 1;
        for (int i = 0; i < node->arg_count; i++)
            small.type.dims[axis] = tw_max(
                small.type.dims[axis], tw_type_of(b, tw_unbroadcast(b, node->args[i])).dims[axis]);
    }
    if (tw_same_shape(&small.type, &node->type))
        return TW_NONE;
    for (int i = 0; i < node->arg_count; i++)
        args[i] = tw_compose_broadcast(b, node->args[i], &small.type);
    small.args = args;
    return tw_compose_broadcast(b, tw_add_node(b, &small), &node->type);
}

/* As a variance is. It looks only a few nodes back. */
static bool is_never_negative(const tw_builder *b, tw_id x, int depth) {
    double number;
    if (tw_is_uniform(b, x, &number))
        return number >= 0;
    const tw_node *node = tw_node_at(b->graph, x);
    if (tw_is_fn(b, x, TW_FN_ABS) || tw_is_fn(b, x, TW_FN_EXP) ||
        (tw_is_fn(b, x, TW_FN_MUL) && node->args[0] == node->args[1]))
        return true;
    bool holds = depth > 0 && (tw_is_view(node->op) || node->op == TW_OP_REDUCE ||
                               node->op == TW_OP_WINDOW || tw_is_fn(b, x, TW_FN_ADD) ||
                               tw_is_fn(b, x, TW_FN_MUL) || tw_is_fn(b, x, TW_FN_DIV));
    for (int i = 0; holds && i < node->arg_count; i++)
        holds = is_never_negative(b, node->args[i], depth - 1);
    return holds;
}

/* A power of a half is the square root, except that it takes -inf to inf. */
static tw_id half_power(tw_builder *b, tw_id x) {
    tw_id root = tw_unary(b, TW_FN_SQRT, x);
    if (b->status != TW_OK || is_never_negative(b, x, 6))
        return root;
    return tw_select(b, tw_binary_number(b, TW_FN_EQUAL, x, -INFINITY),
                     tw_number(b, tw_type_of(b, x).dtype, INFINITY), root);
}

static tw_id simplify_power(tw_builder *b, tw_id x, double exponent) {
    if (exponent == 2 || exponent == 3) {
        tw_id square = tw_binary(b, TW_FN_MUL, x, x);
        return exponent == 2 ? square : tw_binary(b, TW_FN_MUL, square, x);
    }
    return exponent == 0.5 ? half_power(b, x) : TW_NONE;
}

static const struct {
    tw_fn fn;
    double neutral; /* as the right operand */
    bool commutes;
} arithmetic[] = {
    {TW_FN_ADD, 0, true},  {TW_FN_SUB, 0, false}, {TW_FN_MUL, 1, true},
    {TW_FN_DIV, 1, false}, {TW_FN_POW, 1, false},
};

/* Constants go to the right, where later passes look for them. */
static tw_id simplify_arithmetic(tw_builder *b, const tw_node *node) {
    for (int i = 0; i < TW_LENGTH(arithmetic); i++) {
        if (arithmetic[i].fn != node->fn)
            continue;
        tw_id x = node->args[0], y = node->args[1];
        double number;
        if (tw_is_number(b, y, arithmetic[i].neutral))
            return x;
        if (arithmetic[i].commutes && tw_is_number(b, x, arithmetic[i].neutral))
            return y;
        if (arithmetic[i].commutes && tw_is_constant(b, x) && !tw_is_constant(b, y))
            return tw_binary(b, node->fn, y, x);
        if (node->fn == TW_FN_POW && tw_is_uniform(b, y, &number))
            return simplify_power(b, x, number);
    }
    return TW_NONE;
}

static bool holds_every(tw_dtype wide, tw_dtype narrow) {
    const tw_dtype_info *to = &tw_dtypes[wide], *from = &tw_dtypes[narrow];
    return narrow == TW_BOOL || (to->size > from->size && (to->is_float || !from->is_float) &&
                                 (to->is_signed || !from->is_signed));
}

/* A cast that loses nothing can be skipped on the way back, or on the way to a float. */
static tw_id simplify_cast(tw_builder *b, const tw_node *node) {
    if (!tw_is_fn(b, node->args[0], TW_FN_CAST))
        return TW_NONE;
    tw_id source = tw_arg(b, node->args[0], 0);
    tw_dtype first = tw_type_of(b, source).dtype, last = node->type.dtype;
    bool skips = holds_every(tw_type_of(b, node->args[0]).dtype, first) &&
                 (first == last || tw_dtypes[last].is_float);
    return skips ? tw_cast(b, source, last) : TW_NONE;
}

static tw_id simplify_map(tw_builder *b, const tw_node *node) {
    tw_id x = node->args[0], simpler = TW_NONE;
    double condition;
    if (node->fn == TW_FN_CAST)
        simpler = simplify_cast(b, node);
    else if (node->fn == TW_FN_SELECT && tw_is_uniform(b, x, &condition))
        simpler = node->args[condition != 0 ? 1 : 2];
    else if ((node->fn == TW_FN_NEG || node->fn == TW_FN_NOT) && tw_is_fn(b, x, node->fn))
        simpler = tw_arg(b, x, 0);
    if (simpler == TW_NONE && !tw_is_op(b, x, TW_OP_BROADCAST))
        return simplify_arithmetic(b, node);
    if (simpler == TW_NONE)
        simpler = shrink_map(b, node);
    return simpler != TW_NONE ? simpler : simplify_arithmetic(b, node);
}

/* The builder makes a product with one right-hand matrix plain 2-D. */
static tw_id simplify_matmul(tw_builder *b, const tw_node *node) {
    tw_type weights = tw_type_of(b, node->args[1]);
    tw_type small = tw_type_of(b, tw_unbroadcast(b, node->args[1]));
    for (int i = 0; i < weights.rank - 2; i++) {
        if (small.dims[i] != 1)
            return TW_NONE;
        weights.dims[i] = 1;
    }
    return tw_matmul(b, node->args[0], tw_compose_broadcast(b, node->args[1], &weights));
}

/* Evenly spaced indices are a slice, which needs no indirect addressing. */
static tw_id simplify_gather(tw_builder *b, const tw_node *node) {
    int64_t size = tw_type_of(b, node->args[0]).dims[node->axis];
    tw_node slice = {.op = TW_OP_SLICE, .type = node->type};
    int64_t *start = &slice.slice.start[node->axis], *step = &slice.slice.step[node->axis];
    for (int i = 0; i < node->type.rank; i++)
        slice.slice.step[i] = 1;
    tw_tensor indices;
    if (!tw_small_value(b, node->args[1], &indices))
        return TW_NONE;
    for (int64_t i = 0; i < indices.type.dims[0]; i++) {
        int64_t index = tw_load_scalar(indices.type.dtype, indices.data, i).integer;
        index += index < 0 && tw_dtypes[indices.type.dtype].is_signed ? size : 0;
        if (index < 0 || index >= size)
            return TW_NONE;
        if (i == 0)
            *start = index;
        if (i == 1)
            *step = index - *start;
        if (*step == 0 || index != *start + i * *step)
            return TW_NONE;
    }
    return tw_compose_view(b, &slice, node->args[0]);
}

static tw_id drop_empty_pieces(tw_rewriter *r, const tw_node *node) {
    tw_ids pieces = {0};
    for (int i = 0; i < node->arg_count; i++)
        if (tw_type_of(&r->b, node->args[i]).dims[node->axis] > 0)
            TW_PUSH(r->scratch, pieces, node->args[i]);
    return tw_concat(&r->b, pieces.count, pieces.items, node->axis);
}

static tw_id optimise_bodies(tw_builder *b, tw_node node) {
    for (int i = 0; i < tw_body_count(&node); i++)
        node.control.bodies[i] = tw_optimise_body(b, node.control.bodies[i]);
    return tw_add_node(b, &node);
}

tw_id tw_pass_simplify(tw_rewriter *r, const tw_node *node) {
    tw_builder *b = &r->b;
    switch (node->op) {
    case TW_OP_MAP:
        return simplify_map(b, node);
    case TW_OP_MATMUL:
        return simplify_matmul(b, node);
    case TW_OP_GATHER:
        return simplify_gather(b, node);
    case TW_OP_CONCAT:
        return drop_empty_pieces(r, node);
    case TW_OP_IF:
    case TW_OP_LOOP:
        return optimise_bodies(b, *node);
    default:
        return tw_is_view(node->op) ? tw_compose_view(b, node, node->args[0]) : TW_NONE;
    }
}
