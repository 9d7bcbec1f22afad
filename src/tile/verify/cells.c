#include "tile/verify/cells.h"

#include "base/divisors.h"

#include <stdlib.h>
#include <string.h>

void tw_cell_add(tw_cell *cell, int variable, int64_t least, int64_t count) {
    cell->least[variable] = least;
    if (count > 1)
        cell->coordinates[cell->rank++] = (tw_coordinate){variable, 1, count};
}

static void drop_if_single(tw_cell *cell, int k) {
    if (cell->coordinates[k].count == 1)
        cell->coordinates[k] = cell->coordinates[--cell->rank];
}

bool tw_cell_cut(tw_cell *cell, tw_cell *rest) {
    int k = cell->cut.coordinate;
    tw_coordinate whole = cell->coordinates[k];
    bool into_digits = cell->cut.kind == TW_CUT_DIGITS;
    int64_t at = cell->cut.at, kept = into_digits ? whole.count / at * at : at;
    if (kept < whole.count) {
        *rest = *cell;
        rest->least[whole.variable] += kept * whole.weight;
        rest->coordinates[k].count -= kept;
        drop_if_single(rest, k);
    }
    cell->coordinates[k].count = at;
    if (into_digits)
        cell->coordinates[cell->rank++] =
            (tw_coordinate){whole.variable, whole.weight * at, kept / at};
    drop_if_single(cell, k);
    return kept < whole.count;
}

void tw_linear_set(const tw_cell *cell, tw_linear *value, int64_t constant) {
    value->constant = constant;
    for (int k = 0; k < cell->rank; k++)
        value->slopes[k] = 0;
}

void tw_linear_add(const tw_cell *cell, tw_linear *sum, const tw_linear *term, int64_t factor) {
    sum->constant = tw_add_sat(sum->constant, tw_mul_sat(term->constant, factor));
    for (int k = 0; k < cell->rank; k++)
        if (term->slopes[k])
            sum->slopes[k] = tw_add_sat(sum->slopes[k], tw_mul_sat(term->slopes[k], factor));
}

static int64_t reach(const tw_cell *cell, const tw_linear *value, int k) {
    return tw_mul_sat(value->slopes[k], cell->coordinates[k].count - 1);
}

tw_range tw_linear_range(const tw_cell *cell, const tw_linear *value) {
    tw_range range = {value->constant, value->constant};
    for (int k = 0; k < cell->rank; k++) {
        int64_t *end = value->slopes[k] < 0 ? &range.low : &range.high;
        if (value->slopes[k])
            *end = tw_add_sat(*end, reach(cell, value, k));
    }
    return range;
}

bool tw_linear_equal(const tw_cell *cell, const tw_linear *a, const tw_linear *b) {
    return a->constant == b->constant &&
           !memcmp(a->slopes, b->slopes, cell->rank * sizeof *a->slopes);
}

void tw_cell_pick(tw_cell *cell, const tw_linear *value, bool greatest) {
    for (int k = 0; k < cell->rank; k++) {
        const tw_coordinate *each = &cell->coordinates[k];
        if (greatest ? value->slopes[k] > 0 : value->slopes[k] < 0)
            cell->least[each->variable] += (each->count - 1) * each->weight;
    }
    cell->rank = 0;
}

/* The coordinate that moves the value furthest, or -1 if none moves it. */
static int strongest(const tw_cell *cell, const tw_linear *value) {
    int best = -1;
    for (int k = 0; k < cell->rank; k++)
        if (value->slopes[k] &&
            (best < 0 || llabs(reach(cell, value, k)) > llabs(reach(cell, value, best))))
            best = k;
    return best;
}

static bool ask_for_cut(tw_cell *cell, int kind, int coordinate, int64_t at) {
    cell->cut.kind = kind;
    cell->cut.coordinate = coordinate;
    cell->cut.at = at;
    return false;
}

bool tw_cell_make_constant(tw_cell *cell, const tw_linear *value) {
    int k = strongest(cell, value);
    return k < 0 || ask_for_cut(cell, TW_CUT_AT, k, cell->coordinates[k].count / 2);
}

/* For a value that is above `level` in only part of the cell: cuts off a part that is all on one
 * side, or failing that a half. */
static bool cut_at_crossing(tw_cell *cell, const tw_linear *value, int64_t level) {
    int k = strongest(cell, value);
    int64_t slope = llabs(value->slopes[k]), count = cell->coordinates[k].count;
    tw_range range = tw_linear_range(cell, value);
    /* How far the first step along the coordinate is from crossing, at most and at least. */
    int64_t furthest = value->slopes[k] > 0 ? level - range.low : range.high - level - 1;
    int64_t nearest = furthest - (range.high - range.low - slope * (count - 1));
    int64_t at = tw_floor_div(nearest, slope) + 1;
    if (at < 1)
        at = tw_floor_div(furthest, slope) + 1;
    return ask_for_cut(cell, TW_CUT_AT, k, at >= 1 && at < count ? at : count / 2);
}

bool tw_cell_is_positive(tw_cell *cell, const tw_linear *value, bool *positive) {
    tw_range range = tw_linear_range(cell, value);
    *positive = range.low > 0;
    return range.low > 0 || range.high <= 0 || cut_at_crossing(cell, value, 0);
}

static bool divide(tw_cell *cell, tw_linear *value, int64_t divisor, bool keeps_remainder) {
    tw_linear left;
    left.constant = value->constant;
    for (int k = 0; k < cell->rank; k++)
        left.slopes[k] = value->slopes[k] % divisor;
    tw_range range = tw_linear_range(cell, &left);
    int64_t quotient = tw_floor_div(range.low, divisor);
    if (quotient != tw_floor_div(range.high, divisor)) {
        int k = strongest(cell, &left);
        int64_t period = divisor / tw_greatest_divisor(divisor, llabs(left.slopes[k]));
        /* Keep a coordinate free for each parameter and each loop not yet entered. */
        bool has_room = cell->rank < TW_MAX_COORDINATES - TW_MAX_DEPTH - TW_MAX_PARAMETERS;
        if (has_room && cell->coordinates[k].count / 2 >= period)
            return ask_for_cut(cell, TW_CUT_DIGITS, k, period);
        return cut_at_crossing(cell, &left, (quotient + 1) * divisor - 1);
    }
    value->constant = keeps_remainder ? value->constant - quotient * divisor : quotient;
    for (int k = 0; k < cell->rank; k++)
        value->slopes[k] = keeps_remainder ? left.slopes[k] : value->slopes[k] / divisor;
    return true;
}

static void scale(const tw_cell *cell, tw_linear *value, const tw_linear *from, int64_t factor) {
    value->constant = tw_mul_sat(from->constant, factor);
    for (int k = 0; k < cell->rank; k++)
        value->slopes[k] = tw_mul_sat(from->slopes[k], factor);
}

static bool multiply(tw_cell *cell, tw_linear *value, const tw_linear *other) {
    tw_range a = tw_linear_range(cell, value), b = tw_linear_range(cell, other);
    bool other_is_steadier = b.high - b.low <= a.high - a.low;
    const tw_linear *factor = other_is_steadier ? other : value;
    if (!tw_cell_make_constant(cell, factor))
        return false;
    scale(cell, value, other_is_steadier ? value : other, factor->constant);
    return true;
}

static bool choose(tw_cell *cell, tw_linear *value, const tw_linear *other, bool wants_least) {
    tw_linear lead; /* by how much the other operand is ahead, for min or max */
    scale(cell, &lead, other, wants_least ? -1 : 1);
    tw_linear_add(cell, &lead, value, wants_least ? 1 : -1);
    tw_range range = tw_linear_range(cell, &lead);
    if (range.high <= 0)
        return true;
    if (range.low < 0) /* a tie picks the constant, so that a uniform range is not cut */
        return cut_at_crossing(cell, &lead, strongest(cell, other) < 0 ? -1 : 0);
    scale(cell, value, other, 1);
    return true;
}

static bool evaluate_variable(tw_cell *cell, int variable, tw_linear *value) {
    bool is_x_or_y = variable == TW_VAR_X || variable == TW_VAR_Y;
    int source = is_x_or_y ? TW_VAR_CORE : variable;
    value->constant = cell->least[source];
    for (int k = 0; k < cell->rank; k++)
        value->slopes[k] =
            cell->coordinates[k].variable == source ? cell->coordinates[k].weight : 0;
    return !is_x_or_y || divide(cell, value, cell->grid_x, variable == TW_VAR_X);
}

static bool apply(tw_cell *cell, tw_expr_kind kind, tw_linear *value, const tw_linear *right) {
    switch (kind) {
    case TW_EXPR_ADD:
    case TW_EXPR_SUB:
        tw_linear_add(cell, value, right, kind == TW_EXPR_ADD ? 1 : -1);
        return true;
    case TW_EXPR_MUL:
        return multiply(cell, value, right);
    case TW_EXPR_DIV:
    case TW_EXPR_MOD:
        return divide(cell, value, right->constant, kind == TW_EXPR_MOD);
    default:
        return choose(cell, value, right, kind == TW_EXPR_MIN);
    }
}

bool tw_cell_evaluate(tw_cell *cell, tw_expr expr, tw_linear *value) {
    if (expr->kind == TW_EXPR_VARIABLE)
        return evaluate_variable(cell, (int)expr->value, value);
    if (expr->kind == TW_EXPR_NUMBER) {
        tw_linear_set(cell, value, expr->value);
        return llabs(expr->value) < TW_EXPR_BOUND || ask_for_cut(cell, TW_CUT_OVERFLOW, 0, 0);
    }
    tw_linear right;
    if (!tw_cell_evaluate(cell, expr->left, value) ||
        !tw_cell_evaluate(cell, expr->right, &right) || !apply(cell, expr->kind, value, &right))
        return false;
    if (expr->kind > TW_EXPR_MUL) /* only +, - and * can overflow */
        return true;
    tw_range range = tw_linear_range(cell, value);
    return (range.low > -TW_EXPR_BOUND && range.high < TW_EXPR_BOUND) ||
           ask_for_cut(cell, TW_CUT_OVERFLOW, 0, 0);
}

bool tw_cell_decide(tw_cell *cell, tw_expr condition, bool *holds) {
    tw_linear value;
    if (condition->kind != TW_EXPR_MIN && condition->kind != TW_EXPR_MAX)
        return tw_cell_evaluate(cell, condition, &value) &&
               tw_cell_is_positive(cell, &value, holds);
    /* A min is `and` and a max is `or`, so neither needs to know the smaller operand. */
    return tw_cell_decide(cell, condition->left, holds) &&
           (*holds == (condition->kind == TW_EXPR_MAX) ||
            tw_cell_decide(cell, condition->right, holds));
}

static bool stays_bounded(tw_expr expr, const tw_range *ranges, tw_range *range) {
    tw_range left, right;
    if (!expr->left)
        *range = tw_expr_range(expr, ranges);
    else if (stays_bounded(expr->left, ranges, &left) && stays_bounded(expr->right, ranges, &right))
        *range = tw_range_apply(expr->kind, left, right);
    else
        return false;
    return range->low > -TW_EXPR_BOUND && range->high < TW_EXPR_BOUND;
}

bool tw_cell_may_overflow(const tw_cell *cell, tw_expr expr) {
    tw_range ranges[TW_VAR_COUNT], range;
    for (int i = 0; i < TW_VAR_COUNT; i++)
        ranges[i] = (tw_range){cell->least[i], cell->least[i]};
    for (const tw_coordinate *c = cell->coordinates; c < cell->coordinates + cell->rank; c++)
        ranges[c->variable].high += (c->count - 1) * c->weight;
    tw_range width = {cell->grid_x, cell->grid_x};
    ranges[TW_VAR_X] = tw_range_apply(TW_EXPR_MOD, ranges[TW_VAR_CORE], width);
    ranges[TW_VAR_Y] = tw_range_apply(TW_EXPR_DIV, ranges[TW_VAR_CORE], width);
    return !stays_bounded(expr, ranges, &range);
}
