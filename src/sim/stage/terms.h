/* A stream's expressions, compiled so that each distinct part is worked out once, in the outermost
 * loop in which it can be. A running stream has an array with the value of each term. */
#ifndef TW_SIM_STAGE_TERMS_H
#define TW_SIM_STAGE_TERMS_H

#include "base/table.h"
#include "tile/walk.h"

typedef struct {
    tw_expr_kind kind;
    int term, left, right;
    int64_t value; /* the number, or the variable */
} tw_term;

/* The terms that change with one loop's index, or with none, operands first. */
typedef TW_LIST(tw_term) tw_terms;

typedef struct {
    tw_arena *arena;
    tw_terms *scopes[TW_MAX_DEPTH + 1]; /* outside all loops, then each loop that is open */
    tw_ints depths;                     /* by term: its place among those */
    tw_table numbers;
} tw_term_builder;

/* Returns the number of the expression's term, which is below `depths.count`. */
int tw_add_term(tw_term_builder *builder, tw_expr expr);

/* `values` are the variables'. */
static inline void tw_evaluate_terms(const tw_terms *scope, const int64_t *values, int64_t *terms) {
    for (int i = 0; i < scope->count; i++) {
        const tw_term *t = &scope->items[i];
        terms[t->term] = t->kind == TW_EXPR_NUMBER ? t->value
                         : t->kind == TW_EXPR_VARIABLE
                             ? values[t->value]
                             : tw_apply_operator(t->kind, terms[t->left], terms[t->right]);
    }
}

#endif
