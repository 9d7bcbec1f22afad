/* Integer expressions over loop indices, core coordinates and parameters. */
#ifndef TW_TILE_EXPR_H
#define TW_TILE_EXPR_H

#include "base/arena.h"
#include "base/integer.h"

#include <stdbool.h>

#define TW_MAX_DEPTH 24 /* of nested loops */
#define TW_MAX_PARAMETERS 4
#define TW_EXPR_BOUND ((int64_t)1 << 60) /* the magnitude of every value is below it */

/* Variables are numbered: core = y * grid width + x, the parameters, then loops by their depth. */
enum {
    TW_VAR_CORE,
    TW_VAR_X,
    TW_VAR_Y,
    TW_VAR_PARAMETER,
    TW_VAR_LOOP = TW_VAR_PARAMETER + TW_MAX_PARAMETERS,
    TW_VAR_COUNT = TW_VAR_LOOP + TW_MAX_DEPTH
};

#define TW_CORE_VARIABLES (1U << TW_VAR_CORE | 1U << TW_VAR_X | 1U << TW_VAR_Y)

typedef enum {
    TW_EXPR_NUMBER,
    TW_EXPR_VARIABLE,
    TW_EXPR_ADD,
    TW_EXPR_SUB,
    TW_EXPR_MUL,
    TW_EXPR_DIV, /* by a positive number, rounding down; MOD is never negative */
    TW_EXPR_MOD,
    TW_EXPR_MIN,
    TW_EXPR_MAX
} tw_expr_kind;

/* Immutable, and shared freely. */
typedef const struct tw_expr_node {
    tw_expr_kind kind;
    uint32_t variables; /* a bit for each that it reads */
    int64_t value;      /* the number, or the variable */
    const struct tw_expr_node *left, *right;
} * tw_expr;

tw_expr tw_expr_number(tw_arena *arena, int64_t value);
tw_expr tw_expr_variable(tw_arena *arena, int variable);
/* Folds numbers, and drops what changes nothing (x + 0, x * 1, x * 0). */
tw_expr tw_expr_make(tw_arena *arena, tw_expr_kind kind, tw_expr left, tw_expr right);

static inline int64_t tw_apply_operator(tw_expr_kind kind, int64_t left, int64_t right) {
    switch (kind) {
    case TW_EXPR_ADD:
        return tw_add_sat(left, right);
    case TW_EXPR_SUB:
        return tw_add_sat(left, -right);
    case TW_EXPR_MUL:
        return tw_mul_sat(left, right);
    case TW_EXPR_DIV:
        return tw_floor_div(left, right);
    case TW_EXPR_MOD:
        return left % right + (left % right < 0 ? right : 0);
    case TW_EXPR_MIN:
        return tw_min(left, right);
    default:
        return tw_max(left, right);
    }
}

/* Whether two expressions are written alike. */
bool tw_same_expr(tw_expr a, tw_expr b);
int64_t tw_expr_operators(tw_expr expr);

/* `values` has an entry for each variable. Arithmetic saturates. */
int64_t tw_expr_value(tw_expr expr, const int64_t *values);

typedef struct {
    int64_t low, high; /* both included */
} tw_range;

/* Bounds on an operator's result. A divisor's range is one positive number. */
tw_range tw_range_apply(tw_expr_kind kind, tw_range a, tw_range b);

/* Bounds on the value while each variable keeps to its range; exact where all are single points. */
tw_range tw_expr_range(tw_expr expr, const tw_range *ranges);

/* The side of a min or max that always wins, given the ranges of both; otherwise NULL. */
tw_expr tw_expr_winner(tw_expr expr, tw_range left, tw_range right);

#endif
