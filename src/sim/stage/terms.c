#include "sim/stage/terms.h"

int tw_add_term(tw_term_builder *builder, tw_expr expr) {
    tw_term term = {.kind = expr->kind, .value = expr->value};
    int depth = 0;
    if (expr->left) {
        term.left = tw_add_term(builder, expr->left);
        term.right = tw_add_term(builder, expr->right);
        term.value = (int64_t)term.left << 32 | term.right;
        depth = (int)tw_max(builder->depths.items[term.left], builder->depths.items[term.right]);
    } else if (expr->kind == TW_EXPR_VARIABLE && expr->value >= TW_VAR_LOOP) {
        depth = (int)expr->value - TW_VAR_LOOP + 1;
    }
    tw_terms *scope = builder->scopes[depth];
    const int64_t key[] = {term.kind, term.value, (int64_t)(intptr_t)scope};
    term.term = (int)tw_table_get(&builder->numbers, key, sizeof key);
    if (term.term >= 0)
        return term.term;
    term.term = builder->depths.count;
    tw_table_put(builder->arena, &builder->numbers, key, sizeof key, term.term);
    TW_PUSH(builder->arena, builder->depths, depth);
    TW_PUSH(builder->arena, *scope, term);
    return term.term;
}
