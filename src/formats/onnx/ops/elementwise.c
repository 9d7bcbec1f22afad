#include "formats/onnx/compose.h"

#include <float.h>

static tw_id unary(tw_site *s) {
    return apply(s, (tw_fn)s->variant, s->in[0]);
}

/* Two operands, or any number for Sum, Max and Min. */
static tw_id chain(tw_site *s) {
    tw_id result = s->in[0];
    for (int i = 1; i < s->input_count; i++) {
        tw_require(s, has_input(s, i), "lacks its input %d", i);
        result = combine(s, (tw_fn)s->variant, result, s->in[i]);
    }
    return result;
}

static tw_id swapped(tw_site *s) {
    return combine(s, (tw_fn)s->variant, s->in[1], s->in[0]);
}

static tw_id mean(tw_site *s) {
    return with_number(s, TW_FN_DIV, chain(s), s->input_count);
}

static tw_id reciprocal(tw_site *s) {
    return divide(s, like(s, s->in[0], 1), s->in[0]);
}

static tw_id power(tw_site *s) {
    tw_id x = s->in[0], y = s->in[1];
    tw_dtype dtype = dtype_of(s, x);
    double exponent;
    if (rank_of(s, y) <= rank_of(s, x) && tw_site_constant_number(s, y, &exponent) &&
        (exponent == 2 || exponent == 3))
        return multiply(s, exponent == 2 ? x : multiply(s, x, x), x);
    bool is_float = tw_dtypes[dtype].is_float;
    tw_dtype common = !is_float && tw_dtypes[dtype_of(s, y)].is_float ? TW_F64 : dtype;
    return cast(s, combine(s, TW_FN_POW, cast(s, x, common), cast(s, y, common)), dtype);
}

static tw_id modulo(tw_site *s) {
    tw_id y = s->in[1], rest = combine(s, TW_FN_REM, s->in[0], y);
    if (tw_attr_int(s, "fmod", 0) || !tw_dtypes[dtype_of(s, y)].is_signed)
        return rest;
    tw_id differs = combine(s, TW_FN_XOR, is_negative(s, rest), is_negative(s, y));
    return choose(s, with_number(s, TW_FN_EQUAL, rest, 0), rest,
                  choose(s, differs, add(s, rest, y), rest));
}

static tw_id bit_shift(tw_site *s) {
    tw_attr_required(s, "direction", TW_ONNX_STRING);
    tw_fn fn = tw_attr_choice(s, "direction", "LEFT RIGHT") ? TW_FN_SHIFT_RIGHT : TW_FN_SHIFT_LEFT;
    return combine(s, fn, s->in[0], s->in[1]);
}

static tw_id not_a_number(tw_site *s) {
    return is_nan(s, s->in[0]);
}

static tw_id is_infinite(tw_site *s) {
    bool positive = tw_attr_int(s, "detect_positive", 1);
    bool negative = tw_attr_int(s, "detect_negative", 1);
    tw_id x = positive && negative ? apply(s, TW_FN_ABS, s->in[0]) : s->in[0];
    return with_number(s, TW_FN_EQUAL, x, positive ? INFINITY : negative ? -INFINITY : NAN);
}

static tw_id where(tw_site *s) {
    return choose(s, s->in[0], s->in[1], s->in[2]);
}

/* A bound that is left out is the largest finite number, so no infinity passes. */
static tw_id clip_side(tw_site *s, tw_id x, tw_fn fn, int input, const char *attribute) {
    static const double largest[TW_DTYPE_COUNT] = {
        [TW_F64] = DBL_MAX, [TW_F32] = FLT_MAX, [TW_BF16] = 0x1.fep127, [TW_F16] = 65504};
    if (has_input(s, input))
        return combine(s, fn, x, s->in[input]);
    double usual = largest[dtype_of(s, x)];
    if (usual == 0 && !tw_has_attr(s, attribute))
        return x;
    return with_number(s, fn, x, tw_attr_real(s, attribute, fn == TW_FN_MAX ? -usual : usual));
}

static tw_id clip(tw_site *s) {
    return clip_side(s, clip_side(s, s->in[0], TW_FN_MAX, 1, "min"), TW_FN_MIN, 2, "max");
}

static tw_id convert(tw_site *s, tw_dtype dtype) {
    tw_id x = s->in[0];
    tw_attr_ignore(s, "saturate round_mode"); /* They are for the small floats. */
    /* ONNX leaves a float that is out of range undefined. Its runtimes wrap it, as an integer. */
    const tw_dtype_info *to = &tw_dtypes[dtype];
    if (tw_dtypes[dtype_of(s, x)].is_float && !to->is_float && dtype != TW_BOOL && to->size < 4)
        x = cast(s, x, TW_I32);
    bool saturates = tw_attr_int(s, "saturate", 1);
    if (!is_float8(dtype) || dtype_of(s, x) == dtype || (!saturates && dtype == TW_FP8_E5M2))
        return cast(s, x, dtype);
    if (!saturates)
        tw_refuse(s, "casting to float8 without saturation is not supported");
    return saturated_float8(s, x, dtype);
}

static tw_id cast_to(tw_site *s) {
    tw_require(s, tw_attr_int(s, "to", 0), "lacks the attribute 'to'");
    return convert(s, tw_attr_dtype(s, "to", TW_F32));
}

static tw_id cast_like(tw_site *s) {
    return convert(s, dtype_of(s, s->in[1]));
}

static tw_id bit_cast(tw_site *s) {
    tw_dtype from = dtype_of(s, s->in[0]), to = tw_attr_dtype(s, "to", from);
    if (from != to && (tw_dtypes[from].is_float || tw_dtypes[to].is_float || to == TW_BOOL ||
                       tw_dtypes[from].size != tw_dtypes[to].size))
        tw_refuse(s, "reading %s as %s is not supported", tw_dtypes[from].name, tw_dtypes[to].name);
    return cast(s, s->in[0], to);
}

static tw_id identity(tw_site *s) {
    return s->in[0];
}

static tw_id dropout(tw_site *s) {
    if (has_input(s, 2) && tw_site_needed_int(s, s->in[2], "training_mode") &&
        (!has_input(s, 1) || tw_site_needed_real(s, s->in[1], "ratio") != 0))
        tw_refuse(s, "random dropout is not supported; export the model in inference mode");
    tw_attr_ignore(s, "ratio seed");
    ignore_input(s, 1);
    tw_type mask = tw_site_type(s, s->in[0]);
    mask.dtype = s->opset < 10 ? mask.dtype : TW_BOOL;
    if (wants_output(s, 1))
        tw_site_output(s, 1, filled(s, mask, 1));
    return s->in[0];
}

#define UNARY(name, fn) \
    { name, unary, .inputs = {1, 1}, .variant = (fn) }
#define BINARY(name, lowering, fn) \
    { name, lowering, .inputs = {2, 2}, .variant = (fn) }

static const tw_onnx_operator rows[] = {
    UNARY("Abs", TW_FN_ABS),
    UNARY("Acos", TW_FN_ACOS),
    UNARY("Acosh", TW_FN_ACOSH),
    BINARY("Add", chain, TW_FN_ADD),
    BINARY("And", chain, TW_FN_AND),
    UNARY("Asin", TW_FN_ASIN),
    UNARY("Asinh", TW_FN_ASINH),
    UNARY("Atan", TW_FN_ATAN),
    UNARY("Atanh", TW_FN_ATANH),
    {"BitCast", bit_cast, .inputs = {1, 1}, .note = "Only between integer types."},
    {"BitShift", bit_shift, .inputs = {2, 2}},
    BINARY("BitwiseAnd", chain, TW_FN_AND),
    UNARY("BitwiseNot", TW_FN_NOT),
    BINARY("BitwiseOr", chain, TW_FN_OR),
    BINARY("BitwiseXor", chain, TW_FN_XOR),
    {"Cast", cast_to, .inputs = {1, 1}},
    {"CastLike", cast_like, .inputs = {2, 2}},
    UNARY("Ceil", TW_FN_CEIL),
    {"Clip", clip, .inputs = {1, 3}},
    UNARY("Cos", TW_FN_COS),
    UNARY("Cosh", TW_FN_COSH),
    BINARY("Div", chain, TW_FN_DIV),
    {"Dropout", dropout, .inputs = {1, 3}, .note = "Inference mode, or a ratio of 0."},
    BINARY("Equal", chain, TW_FN_EQUAL),
    UNARY("Erf", TW_FN_ERF),
    UNARY("Exp", TW_FN_EXP),
    UNARY("Floor", TW_FN_FLOOR),
    BINARY("Greater", swapped, TW_FN_LESS),
    BINARY("GreaterOrEqual", swapped, TW_FN_LESS_EQUAL),
    {"Identity", identity, .inputs = {1, 1}, .takes_sequences = true},
    {"IsInf", is_infinite, .inputs = {1, 1}},
    {"IsNaN", not_a_number, .inputs = {1, 1}},
    BINARY("Less", chain, TW_FN_LESS),
    BINARY("LessOrEqual", chain, TW_FN_LESS_EQUAL),
    UNARY("Log", TW_FN_LOG),
    {"Max", chain, .inputs = {1, TW_ONNX_MANY}, .variant = TW_FN_MAX},
    {"Mean", mean, .inputs = {1, TW_ONNX_MANY}, .variant = TW_FN_ADD, .in_f32 = true},
    {"Min", chain, .inputs = {1, TW_ONNX_MANY}, .variant = TW_FN_MIN},
    {"Mod", modulo, .inputs = {2, 2}},
    BINARY("Mul", chain, TW_FN_MUL),
    UNARY("Neg", TW_FN_NEG),
    UNARY("Not", TW_FN_NOT),
    BINARY("Or", chain, TW_FN_OR),
    {"Pow", power, .inputs = {2, 2}, .in_f32 = true},
    {"Reciprocal", reciprocal, .inputs = {1, 1}},
    UNARY("Round", TW_FN_ROUND),
    UNARY("Sigmoid", TW_FN_SIGMOID),
    UNARY("Sign", TW_FN_SIGN),
    UNARY("Sin", TW_FN_SIN),
    UNARY("Sinh", TW_FN_SINH),
    UNARY("Sqrt", TW_FN_SQRT),
    BINARY("Sub", chain, TW_FN_SUB),
    {"Sum", chain, .inputs = {1, TW_ONNX_MANY}, .variant = TW_FN_ADD},
    UNARY("Tan", TW_FN_TAN),
    UNARY("Tanh", TW_FN_TANH),
    {"Where", where, .inputs = {3, 3}},
    BINARY("Xor", chain, TW_FN_XOR),
};
TW_ONNX_FAMILY(elementwise, "Elementwise", rows);
