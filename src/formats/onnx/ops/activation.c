#include "formats/onnx/ops/activation.h"

#define UNUSED __attribute__((unused))

static tw_id relu(tw_site *s, tw_id x, UNUSED double alpha, UNUSED double beta) {
    return with_number(s, TW_FN_MAX, x, 0);
}

static tw_id hyperbolic(tw_site *s, tw_id x, double alpha, double beta) {
    return times(s, apply(s, TW_FN_TANH, times(s, x, beta)), alpha);
}

static tw_id sigmoid(tw_site *s, tw_id x, UNUSED double alpha, UNUSED double beta) {
    return apply(s, TW_FN_SIGMOID, x);
}

static tw_id affine(tw_site *s, tw_id x, double alpha, double beta) {
    return plus(s, times(s, x, alpha), beta);
}

static tw_id leaky_relu(tw_site *s, tw_id x, double alpha, UNUSED double beta) {
    return choose(s, is_negative(s, x), times(s, x, alpha), x);
}

static tw_id thresholded_relu(tw_site *s, tw_id x, double alpha, UNUSED double beta) {
    return choose(s, less(s, like(s, x, alpha), x), x, like(s, x, 0));
}

static tw_id hard_sigmoid(tw_site *s, tw_id x, double alpha, double beta) {
    return clamp(s, affine(s, x, alpha, beta), 0, 1);
}

/* The exponential sees only the negative side, so that its overflow cannot reach a gradient. */
static tw_id exponential_below_zero(tw_site *s, tw_id x, double height, double rate) {
    tw_id curve = apply(s, TW_FN_EXPM1, times(s, with_number(s, TW_FN_MIN, x, 0), rate));
    return choose(s, is_negative(s, x), times(s, curve, height), x);
}

static tw_id elu(tw_site *s, tw_id x, double alpha, UNUSED double beta) {
    return exponential_below_zero(s, x, alpha, 1);
}

static tw_id softsign(tw_site *s, tw_id x, UNUSED double alpha, UNUSED double beta) {
    return divide(s, x, plus(s, apply(s, TW_FN_ABS, x), 1));
}

/* Both terms take the same side at 0, so that their slopes there add up to a half. */
static tw_id softplus(tw_site *s, tw_id x, UNUSED double alpha, UNUSED double beta) {
    tw_id is_below = is_negative(s, x);
    tw_id small = apply(s, TW_FN_EXP, choose(s, is_below, x, apply(s, TW_FN_NEG, x)));
    return add(s, choose(s, is_below, like(s, x, 0), x), apply(s, TW_FN_LOG1P, small));
}

static tw_id clip(tw_site *s, tw_id x, double alpha, double beta) {
    return clamp(s, x, alpha, beta);
}

tw_activation tw_activation_named(tw_site *s, const char *name) {
    static const tw_activation all[] = {
        {relu, 0, 0, 0},       {hyperbolic, 0, 1, 1},        {sigmoid, 0, 0, 0},
        {affine, 2, 1, 0},     {leaky_relu, 1, 0.01F, 0},    {thresholded_relu, 1, 1, 0},
        {hyperbolic, 2, 1, 1}, {hard_sigmoid, 2, 0.2F, 0.5}, {elu, 1, 1, 0},
        {softsign, 0, 0, 0},   {softplus, 0, 0, 0},          {clip, 2, -INFINITY, INFINITY},
    };
    return all[tw_site_choice(s, "the activation", name,
                              "Relu Tanh Sigmoid Affine LeakyRelu ThresholdedRelu ScaledTanh "
                              "HardSigmoid Elu Softsign Softplus Clip")];
}

tw_id tw_fused_activation(tw_site *s, tw_id x) {
    if (!tw_has_attr(s, "activation"))
        return x;
    tw_activation f =
        tw_activation_named(s, tw_attr_required(s, "activation", TW_ONNX_STRING)->text);
    f.alpha = tw_attr_real(s, "activation_alpha", f.alpha);
    f.beta = tw_attr_real(s, "activation_beta", f.beta);
    if (tw_has_attr(s, "activation_params")) {
        const tw_onnx_attribute *list = tw_attr_required(s, "activation_params", TW_ONNX_FLOATS);
        f.alpha = list->reals.count > 0 ? list->reals.items[0] : f.alpha;
        f.beta = list->reals.count > 1 ? list->reals.items[1] : f.beta;
    }
    return activate(s, &f, x);
}

static tw_id named(tw_site *s) {
    tw_activation f = tw_activation_named(s, s->node->op);
    f.alpha = f.parameters > 0 ? tw_attr_real(s, "alpha", f.alpha) : f.alpha;
    f.beta = f.parameters > 1 ? tw_attr_real(s, "beta", f.beta) : f.beta;
    return activate(s, &f, s->in[0]);
}

static tw_id parametric_relu(tw_site *s) {
    tw_id x = s->in[0];
    if (s->opset < 7 && count_of(s, s->in[1]) > 1)
        tw_refuse(s, "broadcasting as before opset 7 is not supported; convert the model");
    return choose(s, is_negative(s, x), multiply(s, x, s->in[1]), x);
}

static tw_id selu(tw_site *s) {
    tw_id curve = elu(s, s->in[0], tw_attr_real(s, "alpha", 1.6732632423543772), 0);
    return times(s, curve, tw_attr_real(s, "gamma", 1.0507009873554805));
}

static tw_id celu(tw_site *s) {
    double alpha = tw_attr_real(s, "alpha", 1);
    return exponential_below_zero(s, s->in[0], alpha, 1 / alpha);
}

static tw_id hard_swish(tw_site *s) {
    return multiply(s, s->in[0], hard_sigmoid(s, s->in[0], 1.0 / 6, 0.5));
}

static tw_id mish(tw_site *s) {
    return multiply(s, s->in[0], apply(s, TW_FN_TANH, softplus(s, s->in[0], 0, 0)));
}

enum { SWISH, QUICK_GELU };

static tw_id swish(tw_site *s) {
    double alpha = tw_attr_real(s, "alpha", s->variant == QUICK_GELU ? 1.702 : 1);
    return multiply(s, s->in[0], apply(s, TW_FN_SIGMOID, times(s, s->in[0], alpha)));
}

enum { BY_ERF, BY_TANH };

static tw_id gelu(tw_site *s) {
    bool by_tanh = s->variant == BY_TANH || tw_attr_choice(s, "approximate", "none tanh");
    return tw_gelu(s->b, biased(s, s->in[0], optional_input(s, 1)), by_tanh);
}

static tw_id shrink(tw_site *s) {
    tw_dtype dtype = dtype_of(s, s->in[0]);
    tw_id x = cast(s, s->in[0], tw_dtypes[dtype].is_float ? dtype : TW_F64);
    double bias = tw_attr_real(s, "bias", 0), edge = tw_attr_real(s, "lambd", 0.5);
    tw_id above = choose(s, less(s, like(s, x, edge), x), plus(s, x, -bias), like(s, x, 0));
    return cast(s, choose(s, with_number(s, TW_FN_LESS, x, -edge), plus(s, x, bias), above), dtype);
}

static const tw_onnx_operator rows[] = {
    {"Celu", celu, .inputs = {1, 1}, .in_f32 = true},
    {"Elu", named, .inputs = {1, 1}, .in_f32 = true},
    {"Gelu", gelu, .inputs = {1, 1}, .in_f32 = true},
    {"HardSigmoid", named, .inputs = {1, 1}, .in_f32 = true},
    {"HardSwish", hard_swish, .inputs = {1, 1}, .in_f32 = true},
    {"LeakyRelu", named, .inputs = {1, 1}},
    {"Mish", mish, .inputs = {1, 1}, .in_f32 = true},
    {"PRelu", parametric_relu, .inputs = {2, 2}},
    {"Relu", named, .inputs = {1, 1}},
    {"Selu", selu, .inputs = {1, 1}, .in_f32 = true},
    {"Shrink", shrink, .inputs = {1, 1}},
    {"Softplus", named, .inputs = {1, 1}, .in_f32 = true},
    {"Softsign", named, .inputs = {1, 1}, .in_f32 = true},
    {"Swish", swish, .inputs = {1, 1}, .in_f32 = true},
    {"ThresholdedRelu", named, .inputs = {1, 1}},
    {"com.microsoft.BiasGelu", gelu, .inputs = {2, 2}, .in_f32 = true},
    {"com.microsoft.FastGelu", gelu, .inputs = {1, 2}, .variant = BY_TANH, .in_f32 = true},
    {"com.microsoft.Gelu", gelu, .inputs = {1, 1}, .in_f32 = true},
    {"com.microsoft.QuickGelu", swish, .inputs = {1, 1}, .variant = QUICK_GELU, .in_f32 = true},
};
TW_ONNX_FAMILY(activation, "Activations", rows);
