/* The chip has no subtraction, division, minimum, comparison or selection. A bool is the word 0 or
 * 1, and the integer instructions also serve on the bits of floats. */
#include "targets/vtpu/lower/recipe.h"

typedef tw_vtpu_vector vector;

static vector negate_whole(const tw_vtpu_chunk *c, const vector *x) {
    return x->count ? TW_WITH(VSCALE, *x, -1) : (vector){.bits = -x->bits};
}

static vector subtract_real(const tw_vtpu_chunk *c, const vector *x) {
    return TW_TWO(FADD, x[0], tw_vtpu_negate(c, &x[1]));
}

static vector subtract_whole(const tw_vtpu_chunk *c, const vector *x) {
    return TW_TWO(VADD, x[0], negate_whole(c, &x[1]));
}

static vector maximum_whole(const tw_vtpu_chunk *c, const vector *x) {
    return !x[1].count && !x[1].bits ? TW_ONE(VRELU, x[0]) : TW_TWO(VMAX, x[0], x[1]);
}

/* Reverses the order of all integers, which negation does not for the least. */
static vector complement(const tw_vtpu_chunk *c, const vector *x) {
    return x->count ? TW_TWO(VADD, negate_whole(c, x), tw_vtpu_whole(-1))
                    : (vector){.bits = ~x->bits};
}

static vector minimum_whole(const tw_vtpu_chunk *c, const vector *x) {
    vector first = complement(c, &x[0]), largest = TW_TWO(VMAX, first, complement(c, &x[1]));
    return complement(c, &largest);
}

static vector absolute_real(const tw_vtpu_chunk *c, const vector *x) {
    vector kept = tw_vtpu_again(c, *x);
    return TW_TWO(FMAX, kept, tw_vtpu_negate(c, x));
}

static vector absolute_whole(const tw_vtpu_chunk *c, const vector *x) {
    vector kept = tw_vtpu_again(c, *x);
    return TW_TWO(VMAX, kept, negate_whole(c, x));
}

static vector sign_whole(const tw_vtpu_chunk *c, const vector *x) {
    return TW_WITH(VCLAMP, *x, 1);
}

static vector not_bool(const tw_vtpu_chunk *c, const vector *x) {
    return TW_TWO(VADD, negate_whole(c, x), tw_vtpu_whole(1));
}

static vector is_above_zero(const tw_vtpu_chunk *c, vector x) {
    return TW_ONE(VRELU, TW_WITH(VCLAMP, x, 1));
}

static vector differ_whole(const tw_vtpu_chunk *c, const vector *x) {
    vector sign = TW_WITH(VCLAMP, subtract_whole(c, x), 1);
    return TW_TWO(VMUL, tw_vtpu_again(c, sign), sign);
}

static vector equal_whole(const tw_vtpu_chunk *c, const vector *x) {
    vector differ = differ_whole(c, x);
    return not_bool(c, &differ);
}

static vector less_whole(const tw_vtpu_chunk *c, const vector *x) {
    return differ_whole(c, (vector[]){TW_TWO(VMAX, tw_vtpu_again(c, x[0]), x[1]), x[0]});
}

static vector less_equal_whole(const tw_vtpu_chunk *c, const vector *x) {
    return equal_whole(c, (vector[]){TW_TWO(VMAX, x[0], tw_vtpu_again(c, x[1])), x[1]});
}

/* A positive NaN has bits above infinity's. */
static vector is_number(const tw_vtpu_chunk *c, vector x) {
    vector excess = TW_TWO(VADD, TW_ONE(VRELU, x), (vector){.bits = -tw_vtpu_real(INFINITY).bits});
    vector is_nan = is_above_zero(c, excess);
    return not_bool(c, &is_nan);
}

typedef enum { LESS, LESS_EQUAL, EQUAL } relation;

/* By bits, as the difference of two small numbers may be flushed. Adding zero leaves each value
 * one spelling: it takes the sign off a zero and a NaN. */
static vector compare_real(const tw_vtpu_chunk *c, const vector *x, relation wanted) {
    vector a = TW_TWO(FADD, x[0], tw_vtpu_real(0)), b = TW_TWO(FADD, x[1], tw_vtpu_real(0));
    vector larger = TW_TWO(FMAX, tw_vtpu_again(c, a), tw_vtpu_again(c, b));
    vector are_numbers = is_number(c, tw_vtpu_again(c, larger));
    vector holds = wanted == LESS         ? differ_whole(c, (vector[]){larger, a})
                   : wanted == LESS_EQUAL ? equal_whole(c, (vector[]){larger, b})
                                          : equal_whole(c, (vector[]){a, b});
    tw_vtpu_drop(c, wanted == LESS ? b : wanted == LESS_EQUAL ? a : larger);
    return TW_TWO(VMUL, holds, are_numbers);
}

static vector less_real(const tw_vtpu_chunk *c, const vector *x) {
    return compare_real(c, x, LESS);
}

static vector less_equal_real(const tw_vtpu_chunk *c, const vector *x) {
    return compare_real(c, x, LESS_EQUAL);
}

static vector equal_real(const tw_vtpu_chunk *c, const vector *x) {
    return compare_real(c, x, EQUAL);
}

/* Wrapping arithmetic on the bits, so that infinities and NaNs pass through. */
static vector select_bits(const tw_vtpu_chunk *c, const vector *x) {
    vector change = subtract_whole(c, (vector[]){x[1], tw_vtpu_again(c, x[2])});
    return TW_TWO(VADD, x[2], TW_TWO(VMUL, x[0], change));
}

typedef enum { REAL, WHOLE, TRUTH, CLASSES } number_class;

/* One instruction, or a function that adds several. */
typedef struct {
    bool is_native;
    tw_vtpu_vector_op op;
    tw_vtpu_recipe *build;
} recipe;

/* clang-format off */
#define IS(code) {.is_native = true, .op = TW_VTPU_##code}
#define BY(name) {.build = (name)}
/* clang-format on */

static const recipe recipes[TW_FN_COUNT][CLASSES] = {
    [TW_FN_NEG] = {BY(tw_vtpu_negate), BY(negate_whole)},
    [TW_FN_ABS] = {BY(absolute_real), BY(absolute_whole)},
    [TW_FN_SIGN] = {[WHOLE] = BY(sign_whole)},
    [TW_FN_NOT] = {[WHOLE] = BY(complement), BY(not_bool)},
    [TW_FN_SQRT] = {BY(tw_vtpu_sqrt)},
    [TW_FN_EXP] = {BY(tw_vtpu_exp)},
    [TW_FN_EXPM1] = {BY(tw_vtpu_expm1)},
    [TW_FN_TANH] = {BY(tw_vtpu_tanh)},
    [TW_FN_SIGMOID] = {BY(tw_vtpu_sigmoid)},
    [TW_FN_ERF] = {BY(tw_vtpu_erf)},
    [TW_FN_ADD] = {IS(FADD), IS(VADD)},
    [TW_FN_SUB] = {BY(subtract_real), BY(subtract_whole)},
    [TW_FN_MUL] = {IS(FMUL), IS(VMUL)},
    [TW_FN_DIV] = {BY(tw_vtpu_divide)},
    [TW_FN_MAX] = {BY(tw_vtpu_maximum), BY(maximum_whole), IS(VMAX)},
    [TW_FN_MIN] = {BY(tw_vtpu_minimum), BY(minimum_whole), IS(VMUL)},
    [TW_FN_AND] = {[TRUTH] = IS(VMUL)},
    [TW_FN_OR] = {[TRUTH] = IS(VMAX)},
    [TW_FN_XOR] = {[TRUTH] = BY(differ_whole)},
    [TW_FN_EQUAL] = {BY(equal_real), BY(equal_whole), BY(equal_whole)},
    [TW_FN_LESS] = {BY(less_real), BY(less_whole), BY(less_whole)},
    [TW_FN_LESS_EQUAL] = {BY(less_equal_real), BY(less_equal_whole), BY(less_equal_whole)},
    [TW_FN_SELECT] = {BY(select_bits), BY(select_bits), BY(select_bits)},
};

static number_class class_of(tw_dtype dtype) {
    return tw_dtypes[dtype].is_float ? REAL : dtype == TW_BOOL ? TRUTH : WHOLE;
}

bool tw_vtpu_has_function(tw_fn fn, tw_dtype operand, tw_dtype result) {
    if (fn != TW_FN_CAST) {
        const recipe *found = &recipes[fn][class_of(operand)];
        return operand != TW_I8 && (found->is_native || found->build);
    }
    return operand == result || result == TW_BOOL ||
           (result != TW_I8 && (operand == TW_BOOL || class_of(operand) == class_of(result)));
}

static vector cast(const tw_vtpu_chunk *c, number_class from, number_class to, vector x) {
    if (from == TRUTH && to == REAL)
        return TW_TWO(VMUL, x, tw_vtpu_real(1));
    if (from == TRUTH || to != TRUTH)
        return x;
    vector is_zero = (from == REAL ? equal_real : equal_whole)(c, (vector[]){x, tw_vtpu_whole(0)});
    return not_bool(c, &is_zero);
}

tw_vtpu_vector tw_vtpu_apply(const tw_vtpu_chunk *c, tw_fn fn, tw_dtype operand, tw_dtype result,
                             const tw_vtpu_vector *args) {
    if (!tw_vtpu_has_function(fn, operand, result)) {
        tw_vtpu_give_up(c->l, TW_INTERNAL, "a function that the chip lacks was not refused");
        return args[0];
    }
    if (fn == TW_FN_CAST)
        return cast(c, class_of(operand), class_of(result), args[0]);
    const recipe *found = &recipes[fn][class_of(operand)];
    return found->build ? found->build(c, args) : tw_vtpu_binary(c, found->op, args[0], args[1]);
}

bool tw_vtpu_has_reduction(tw_reduction reduction, tw_dtype dtype) {
    return dtype != TW_I8 && (reduction == TW_REDUCE_MAX || reduction == TW_REDUCE_MIN ||
                              (reduction == TW_REDUCE_SUM && dtype != TW_BOOL));
}

tw_vtpu_vector tw_vtpu_reduce_rows(const tw_vtpu_chunk *c, tw_reduction reduction, tw_dtype dtype,
                                   tw_vtpu_vector x) {
    bool is_real = class_of(dtype) == REAL;
    if (reduction == TW_REDUCE_SUM)
        return tw_vtpu_fold(c, is_real ? TW_VTPU_FADD : TW_VTPU_VADD, x);
    if (reduction == TW_REDUCE_MAX)
        return is_real ? tw_vtpu_fold(c, TW_VTPU_FMAX, tw_vtpu_with_positive_nan(c, &x))
                       : tw_vtpu_fold(c, TW_VTPU_VMAX, x);
    tw_vtpu_recipe *reverse = is_real ? tw_vtpu_negate : complement;
    vector largest = tw_vtpu_reduce_rows(c, TW_REDUCE_MAX, dtype, reverse(c, &x));
    return reverse(c, &largest);
}
