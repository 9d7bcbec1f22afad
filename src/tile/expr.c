#include "tile/expr.h"

static tw_expr intern(tw_arena *arena, struct tw_expr_node node) {
    return TW_CLONE(arena, &node, 1);
}

tw_expr tw_expr_number(tw_arena *arena, int64_t value) {
    static const struct tw_expr_node small[] = {{.value = 0}, {.value = 1}};
    if (value == 0 || value == 1)
        return &small[value];
    return intern(arena, (struct tw_expr_node){.kind = TW_EXPR_NUMBER, .value = value});
}

tw_expr tw_expr_variable(tw_arena *arena, int variable) {
    return intern(arena, (struct tw_expr_node){.kind = TW_EXPR_VARIABLE,
                                               .variables = 1U << variable,
                                               .value = variable});
}

static bool is_number(tw_expr expr, int64_t value) {
    return expr->kind == TW_EXPR_NUMBER && expr->value == value;
}

tw_expr tw_expr_make(tw_arena *arena, tw_expr_kind kind, tw_expr left, tw_expr right) {
    if (left->kind == TW_EXPR_NUMBER && right->kind == TW_EXPR_NUMBER)
        return tw_expr_number(arena, tw_apply_operator(kind, left->value, right->value));
    bool adds = kind == TW_EXPR_ADD, multiplies = kind == TW_EXPR_MUL;
    if (((adds || kind == TW_EXPR_SUB) && is_number(right, 0)) ||
        ((multiplies || kind == TW_EXPR_DIV) && is_number(right, 1)) ||
        (multiplies && is_number(left, 0)))
        return left;
    if ((adds && is_number(left, 0)) || (multiplies && (is_number(left, 1) || is_number(right, 0))))
        return right;
    if (kind == TW_EXPR_MOD && is_number(right, 1))
        return tw_expr_number(arena, 0);
    return intern(arena, (struct tw_expr_node){.kind = kind,
                                               .variables = left->variables | right->variables,
                                               .left = left,
                                               .right = right});
}

bool tw_same_expr(tw_expr a, tw_expr b) {
    if (a == b || a->kind != b->kind)
        return a == b;
    if (a->kind == TW_EXPR_NUMBER || a->kind == TW_EXPR_VARIABLE)
        return a->value == b->value;
    return tw_same_expr(a->left, b->left) && tw_same_expr(a->right, b->right);
}

int64_t tw_expr_operators(tw_expr expr) {
    return expr->left ? 1 + tw_expr_operators(expr->left) + tw_expr_operators(expr->right) : 0;
}

/* Half the nodes are leaves, which need no call. */
static inline int64_t operand_value(tw_expr expr, const int64_t *values) {
    return expr->kind == TW_EXPR_NUMBER     ? expr->value
           : expr->kind == TW_EXPR_VARIABLE ? values[expr->value]
                                            : tw_expr_value(expr, values);
}

int64_t tw_expr_value(tw_expr expr, const int64_t *values) {
    if (!expr->left)
        return expr->kind == TW_EXPR_NUMBER ? expr->value : values[expr->value];
    return tw_apply_operator(expr->kind, operand_value(expr->left, values),
                             operand_value(expr->right, values));
}

tw_range tw_range_apply(tw_expr_kind kind, tw_range a, tw_range b) {
    if (kind == TW_EXPR_SUB)
        return (tw_range){tw_apply_operator(kind, a.low, b.high),
                          tw_apply_operator(kind, a.high, b.low)};
    if (kind == TW_EXPR_MOD && tw_floor_div(a.low, b.low) != tw_floor_div(a.high, b.low))
        return (tw_range){0, b.low - 1};
    int64_t lows = tw_apply_operator(kind, a.low, b.low),
            highs = tw_apply_operator(kind, a.high, b.high);
    if (kind != TW_EXPR_MUL)
        return (tw_range){lows, highs};
    int64_t across = tw_mul_sat(a.low, b.high), back = tw_mul_sat(a.high, b.low);
    return (tw_range){tw_min(tw_min(lows, highs), tw_min(across, back)),
                      tw_max(tw_max(lows, highs), tw_max(across, back))};
}

tw_range tw_expr_range(tw_expr expr, const tw_range *ranges) {
    if (expr->kind == TW_EXPR_NUMBER)
        return (tw_range){expr->value, expr->value};
    if (expr->kind == TW_EXPR_VARIABLE)
        return ranges[expr->value];
    return tw_range_apply(expr->kind, tw_expr_range(expr->left, ranges),
                          tw_expr_range(expr->right, ranges));
}

tw_expr tw_expr_winner(tw_expr expr, tw_range left, tw_range right) {
    if ((expr->kind != TW_EXPR_MIN && expr->kind != TW_EXPR_MAX) ||
        (left.high > right.low && right.high > left.low))
        return NULL;
    return (left.high <= right.low) == (expr->kind == TW_EXPR_MIN) ? expr->left : expr->right;
}
