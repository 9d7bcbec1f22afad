#include "sim/stage/subexprs.h"

int tw_add_subexpr(tw_subexpr_builder *builder, tw_expr expr) {
    tw_subexpr subexpr = {.kind = expr->kind, .value = expr->value};
    int depth = 0;
    if (expr->left) {
        subexpr.left = tw_add_subexpr(builder, expr->left);
        subexpr.right = tw_add_subexpr(builder, expr->right);
        subexpr.value = (int64_t)subexpr.left << 32 | subexpr.right;
        depth =
            (int)tw_max(builder->depths.items[subexpr.left], builder->depths.items[subexpr.right]);
    } else if (expr->kind == TW_EXPR_VARIABLE && expr->value >= TW_VAR_LOOP) {
        depth = (int)expr->value - TW_VAR_LOOP + 1;
    }
    tw_subexprs *scope = builder->scopes[depth];
    const int64_t key[] = {subexpr.kind, subexpr.value, (int64_t)(intptr_t)scope};
    subexpr.subexpr = (int)tw_table_get(&builder->numbers, key, sizeof key);
    if (subexpr.subexpr >= 0)
        return subexpr.subexpr;
    subexpr.subexpr = builder->depths.count;
    tw_table_put(builder->arena, &builder->numbers, key, sizeof key, subexpr.subexpr);
    TW_PUSH(builder->arena, builder->depths, depth);
    TW_PUSH(builder->arena, *scope, subexpr);
    return subexpr.subexpr;
}
