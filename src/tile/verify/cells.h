/* A cell is a box of iterations, over cores and loops, in which expressions are linear. An
 * expression that is not says where to cut the cell so that it becomes so. */
#ifndef TW_TILE_VERIFY_CELLS_H
#define TW_TILE_VERIFY_CELLS_H

#include "tile/expr.h"

#define TW_MAX_COORDINATES 40

/* Runs from 0 to count - 1, and adds its value times `weight` to a variable. */
typedef struct {
    int variable;
    int64_t weight, count;
} tw_coordinate;

typedef struct {
    int grid_x; /* x and y follow from the core */
    int rank;
    int64_t least[TW_VAR_COUNT];
    tw_coordinate coordinates[TW_MAX_COORDINATES];
    struct {
        enum { TW_CUT_AT, TW_CUT_DIGITS, TW_CUT_OVERFLOW } kind;
        int coordinate;
        int64_t at; /* where the second part starts, or the radix of the low digit */
    } cut;
} tw_cell;

/* constant + the sum of slope * coordinate. */
typedef struct {
    int64_t constant;
    int64_t slopes[TW_MAX_COORDINATES];
} tw_linear;

/* Gives a variable `count` values from `least`. */
void tw_cell_add(tw_cell *cell, int variable, int64_t least, int64_t count);

/* Makes the cut that was asked for; false if all is left in `cell`, with nothing for `rest`. */
bool tw_cell_cut(tw_cell *cell, tw_cell *rest);

/* Each of these returns false after asking for a cut. */
bool tw_cell_evaluate(tw_cell *cell, tw_expr expr, tw_linear *value);
bool tw_cell_is_positive(tw_cell *cell, const tw_linear *value, bool *positive);
/* Whether the expression is above 0. */
bool tw_cell_decide(tw_cell *cell, tw_expr condition, bool *holds);
bool tw_cell_make_constant(tw_cell *cell, const tw_linear *value);

/* Judged from the range of each subexpression, so it needs no cut. */
bool tw_cell_may_overflow(const tw_cell *cell, tw_expr expr);

void tw_linear_set(const tw_cell *cell, tw_linear *value, int64_t constant);
/* Saturates. */
void tw_linear_add(const tw_cell *cell, tw_linear *sum, const tw_linear *term, int64_t factor);
tw_range tw_linear_range(const tw_cell *cell, const tw_linear *value);
bool tw_linear_equal(const tw_cell *cell, const tw_linear *a, const tw_linear *b);

/* Shrinks the cell to the iteration in which the value is least, or greatest. */
void tw_cell_pick(tw_cell *cell, const tw_linear *value, bool greatest);

#endif
