/* A stream's expressions, compiled so that each distinct part is worked out once, in the outermost
 * loop in which it can be. A running stream has an array with the value of each subexpr. */
#ifndef TW_SIM_STAGE_SUBEXPRS_H
#define TW_SIM_STAGE_SUBEXPRS_H

#include "base/table.h"
#include "tile/walk.h"

typedef struct {
    tw_expr_kind kind;
    int subexpr, left, right;
    int64_t value; /* the number, or the variable */
} tw_subexpr;

/* The subexprs that change with one loop's index, or with none, operands first. */
typedef TW_LIST(tw_subexpr) tw_subexprs;

typedef struct {
    tw_arena *arena;
    tw_subexprs *scopes[TW_MAX_DEPTH + 1]; /* outside all loops, then each loop that is open */
    tw_ints depths;                        /* by subexpr: its place among those */
    tw_table numbers;
} tw_subexpr_builder;

/* Returns the number of the expression's subexpr, which is below `depths.count`. */
int tw_add_subexpr(tw_subexpr_builder *builder, tw_expr expr);

/* `values` are the variables'. */
static inline void tw_evaluate_subexprs(const tw_subexprs *scope, const int64_t *values,
                                        int64_t *subexprs) {
    for (int i = 0; i < scope->count; i++) {
        const tw_subexpr *t = &scope->items[i];
        subexprs[t->subexpr] =
            t->kind == TW_EXPR_NUMBER ? t->value
            : t->kind == TW_EXPR_VARIABLE
                ? values[t->value]
                : tw_apply_operator(t->kind, subexprs[t->left], subexprs[t->right]);
    }
}

#endif
