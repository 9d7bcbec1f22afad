#include "kernels/functions.h"

#include <math.h>

#define TRANSCENDENTAL(text) \
    { .name = (text), .arity = 1, .floats_only = true, .effort = TW_EFFORT_TRANSCENDENTAL }

const tw_fn_info tw_fns[TW_FN_COUNT] = {
    [TW_FN_CAST] = {.name = "cast", .arity = 1},
    [TW_FN_NEG] = {.name = "neg", .arity = 1},
    [TW_FN_ABS] = {.name = "abs", .arity = 1},
    [TW_FN_SIGN] = {.name = "sign", .arity = 1},
    [TW_FN_NOT] = {.name = "not", .arity = 1, .integers_only = true},
    [TW_FN_FLOOR] = {.name = "floor", .arity = 1},
    [TW_FN_CEIL] = {.name = "ceil", .arity = 1},
    [TW_FN_ROUND] = {.name = "round", .arity = 1},
    [TW_FN_SQRT] = {.name = "sqrt", .arity = 1, .floats_only = true, .effort = TW_EFFORT_DIVIDE},
    [TW_FN_EXP] = TRANSCENDENTAL("exp"),
    [TW_FN_EXPM1] = TRANSCENDENTAL("expm1"),
    [TW_FN_LOG] = TRANSCENDENTAL("log"),
    [TW_FN_LOG1P] = TRANSCENDENTAL("log1p"),
    [TW_FN_TANH] = TRANSCENDENTAL("tanh"),
    [TW_FN_SIGMOID] = TRANSCENDENTAL("sigmoid"),
    [TW_FN_ERF] = TRANSCENDENTAL("erf"),
    [TW_FN_SIN] = TRANSCENDENTAL("sin"),
    [TW_FN_COS] = TRANSCENDENTAL("cos"),
    [TW_FN_TAN] = TRANSCENDENTAL("tan"),
    [TW_FN_ASIN] = TRANSCENDENTAL("asin"),
    [TW_FN_ACOS] = TRANSCENDENTAL("acos"),
    [TW_FN_ATAN] = TRANSCENDENTAL("atan"),
    [TW_FN_SINH] = TRANSCENDENTAL("sinh"),
    [TW_FN_COSH] = TRANSCENDENTAL("cosh"),
    [TW_FN_ASINH] = TRANSCENDENTAL("asinh"),
    [TW_FN_ACOSH] = TRANSCENDENTAL("acosh"),
    [TW_FN_ATANH] = TRANSCENDENTAL("atanh"),
    [TW_FN_ADD] = {.name = "add", .arity = 2},
    [TW_FN_SUB] = {.name = "sub", .arity = 2},
    [TW_FN_MUL] = {.name = "mul", .arity = 2},
    [TW_FN_DIV] = {.name = "div", .arity = 2, .effort = TW_EFFORT_DIVIDE},
    [TW_FN_REM] = {.name = "rem", .arity = 2, .effort = TW_EFFORT_DIVIDE},
    [TW_FN_POW] = {.name = "pow", .arity = 2, .effort = TW_EFFORT_TRANSCENDENTAL},
    [TW_FN_MAX] = {.name = "max", .arity = 2},
    [TW_FN_MIN] = {.name = "min", .arity = 2},
    [TW_FN_AND] = {.name = "and", .arity = 2, .integers_only = true},
    [TW_FN_OR] = {.name = "or", .arity = 2, .integers_only = true},
    [TW_FN_XOR] = {.name = "xor", .arity = 2, .integers_only = true},
    [TW_FN_SHIFT_LEFT] = {.name = "shift_left", .arity = 2, .integers_only = true},
    [TW_FN_SHIFT_RIGHT] = {.name = "shift_right", .arity = 2, .integers_only = true},
    [TW_FN_EQUAL] = {.name = "equal", .arity = 2, .gives_bool = true},
    [TW_FN_LESS] = {.name = "less", .arity = 2, .gives_bool = true},
    [TW_FN_LESS_EQUAL] = {.name = "less_equal", .arity = 2, .gives_bool = true},
    [TW_FN_SELECT] = {.name = "select", .arity = 3},
};

const tw_reduction_info tw_reductions[TW_REDUCE_COUNT] = {
    [TW_REDUCE_SUM] = {"sum", TW_FN_ADD, false},
    [TW_REDUCE_PRODUCT] = {"product", TW_FN_MUL, false},
    [TW_REDUCE_MAX] = {"max", TW_FN_MAX, false},
    [TW_REDUCE_MIN] = {"min", TW_FN_MIN, false},
    [TW_REDUCE_ARGMAX] = {"argmax", TW_FN_MAX, true},
    [TW_REDUCE_ARGMIN] = {"argmin", TW_FN_MIN, true},
};

static double negate(double x) {
    return -x;
}

static double sign(double x) {
    return isnan(x) ? x : (x > 0) - (x < 0);
}

static double sigmoid(double x) {
    return 1 / (1 + exp(-x));
}

static double (*const real_unary[TW_FN_COUNT])(double) = {
    [TW_FN_NEG] = negate,  [TW_FN_ABS] = fabs,        [TW_FN_SIGN] = sign,   [TW_FN_FLOOR] = floor,
    [TW_FN_CEIL] = ceil,   [TW_FN_ROUND] = nearbyint, [TW_FN_SQRT] = sqrt,   [TW_FN_EXP] = exp,
    [TW_FN_EXPM1] = expm1, [TW_FN_LOG] = log,         [TW_FN_LOG1P] = log1p, [TW_FN_TANH] = tanh,
    [TW_FN_ERF] = erf,     [TW_FN_SIGMOID] = sigmoid, [TW_FN_SIN] = sin,     [TW_FN_COS] = cos,
    [TW_FN_TAN] = tan,     [TW_FN_ASIN] = asin,       [TW_FN_ACOS] = acos,   [TW_FN_ATAN] = atan,
    [TW_FN_SINH] = sinh,   [TW_FN_COSH] = cosh,       [TW_FN_ASINH] = asinh, [TW_FN_ACOSH] = acosh,
    [TW_FN_ATANH] = atanh,
};

static double apply_real(tw_fn fn, double x, double y) {
    switch (fn) {
    case TW_FN_ADD:
        return x + y;
    case TW_FN_SUB:
        return x - y;
    case TW_FN_MUL:
        return x * y;
    case TW_FN_DIV:
        return x / y;
    case TW_FN_REM:
        return fmod(x, y);
    case TW_FN_POW:
        return pow(x, y);
    case TW_FN_MAX:
        return x > y || isnan(x) ? x : y;
    case TW_FN_MIN:
        return x < y || isnan(x) ? x : y;
    case TW_FN_EQUAL:
        return x == y;
    case TW_FN_LESS:
        return x < y;
    case TW_FN_LESS_EQUAL:
        return x <= y;
    default:
        return real_unary[fn] ? real_unary[fn](x) : x;
    }
}

static uint64_t power(uint64_t base, uint64_t exponent, bool is_signed) {
    if (is_signed && (int64_t)exponent < 0 && base != 1 && base != UINT64_MAX)
        return 0;
    uint64_t result = 1;
    for (; exponent; exponent >>= 1, base *= base)
        result *= exponent & 1 ? base : 1;
    return result;
}

static uint64_t quotient(uint64_t x, uint64_t y, bool is_signed) {
    if (y == 0)
        return 0;
    if (!is_signed)
        return x / y;
    return y == UINT64_MAX ? -x : (uint64_t)((int64_t)x / (int64_t)y);
}

/* On unsigned bits, so that overflow wraps. */
static uint64_t apply_integer(tw_fn fn, tw_dtype dtype, uint64_t x, uint64_t y) {
    bool is_signed = tw_dtypes[dtype].is_signed, negative = is_signed && (int64_t)x < 0;
    bool less = is_signed ? (int64_t)x < (int64_t)y : x < y;
    uint64_t sign_bits = negative ? UINT64_MAX : 0;
    switch (fn) {
    case TW_FN_NEG:
        return -x;
    case TW_FN_ABS:
        return negative ? -x : x;
    case TW_FN_SIGN:
        return sign_bits | (x != 0);
    case TW_FN_NOT:
        return dtype == TW_BOOL ? !x : ~x;
    case TW_FN_ADD:
        return x + y;
    case TW_FN_SUB:
        return x - y;
    case TW_FN_MUL:
        return x * y;
    case TW_FN_DIV:
        return quotient(x, y, is_signed);
    case TW_FN_REM:
        return y ? x - quotient(x, y, is_signed) * y : 0;
    case TW_FN_POW:
        return power(x, y, is_signed);
    case TW_FN_MAX:
        return less ? y : x;
    case TW_FN_MIN:
        return less ? x : y;
    case TW_FN_AND:
        return x & y;
    case TW_FN_OR:
        return x | y;
    case TW_FN_XOR:
        return x ^ y;
    case TW_FN_SHIFT_LEFT:
        return y < 64 ? x << y : 0;
    case TW_FN_SHIFT_RIGHT:
        return (y < 64 ? (x ^ sign_bits) >> y : 0) ^ sign_bits;
    case TW_FN_EQUAL:
        return x == y;
    case TW_FN_LESS:
        return less;
    case TW_FN_LESS_EQUAL:
        return less || x == y;
    default:
        return x;
    }
}

static tw_scalar cast(tw_dtype from, tw_dtype to, tw_scalar x) {
    if (tw_dtypes[from].is_float || tw_dtypes[to].is_float)
        return tw_scalar_of(to, tw_scalar_value(from, x));
    return tw_scalar_stored(to, x);
}

tw_scalar tw_fn_apply(tw_fn fn, tw_dtype operand, tw_dtype result, const tw_scalar *args) {
    if (fn == TW_FN_CAST)
        return cast(operand, result, args[0]);
    if (fn == TW_FN_SELECT)
        return args[args[0].integer ? 1 : 2];
    tw_scalar x = args[0], y = args[tw_fns[fn].arity - 1];
    if (!tw_dtypes[operand].is_float) {
        uint64_t bits = apply_integer(fn, operand, (uint64_t)x.integer, (uint64_t)y.integer);
        return tw_scalar_stored(result, (tw_scalar){.integer = (int64_t)bits});
    }
    double value = apply_real(fn, x.real, y.real);
    if (tw_fns[fn].gives_bool)
        return (tw_scalar){.integer = value != 0};
    return (tw_scalar){.real = result == TW_F64 ? value : (float)value};
}

tw_scalar tw_reduction_identity(tw_reduction reduction, tw_dtype dtype) {
    tw_fn combine = tw_reductions[reduction].combine;
    if (combine == TW_FN_ADD || combine == TW_FN_MUL)
        return tw_scalar_of(dtype, combine == TW_FN_MUL);
    if (dtype == TW_BOOL)
        return (tw_scalar){.integer = combine == TW_FN_MIN};
    return tw_scalar_of(dtype, combine == TW_FN_MIN ? INFINITY : -INFINITY);
}
