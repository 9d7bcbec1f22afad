#include "models/language/parts.h"

#include "base/integer.h"

const char *tw_lm_path(const tw_lm_builder *lm, const char *module, const char *part) {
    return tw_format(lm->arena, "%s.%s", module, part);
}

const char *tw_lm_module(const tw_lm_builder *lm, tw_lm_name name) {
    return tw_lm_name_in(lm->config->family, name);
}

void tw_lm_layer(tw_lm_builder *lm, const char *name, const char *kind) {
    tw_begin_layer(&lm->b, tw_format(lm->arena, "%s%s", lm->layers, name), kind);
    lm->format = TW_LM_WIDE;
    if (lm->b.status == TW_OK)
        TW_LAST(lm->b.graph->layers).section = lm->section;
}

int64_t tw_lm_padded(const tw_lm_builder *lm, int64_t size) {
    int64_t parts = lm->pass->for_timing ? tw_max(lm->pass->tensor_parts, 1) : 1;
    return tw_ceil_div(size, parts) * parts;
}

static int last_axis(const tw_lm_builder *lm, tw_id x) {
    return (int)tw_max(tw_type_of(&lm->b, x).rank - 1, 0);
}

int64_t tw_lm_last_size(const tw_lm_builder *lm, tw_id x) {
    return tw_max(tw_type_of(&lm->b, x).dims[last_axis(lm, x)], 1);
}

tw_id tw_lm_columns(tw_lm_builder *lm, tw_id x, int64_t first, int64_t count) {
    return tw_slice_axis(&lm->b, x, last_axis(lm, x), first, count);
}

tw_id tw_lm_flip(tw_lm_builder *lm, tw_id x) {
    int order[TW_MAX_RANK], last = last_axis(lm, x);
    for (int i = 0; i < TW_MAX_RANK; i++)
        order[i] = i == last ? last - 1 : i == last - 1 ? last : i;
    return tw_transpose(&lm->b, x, order);
}

tw_id tw_lm_scale(tw_lm_builder *lm, tw_id x, double factor) {
    return factor == 1 ? x : tw_binary_number(&lm->b, TW_FN_MUL, x, factor);
}

static tw_id add_bias(tw_lm_builder *lm, const char *name, tw_id x) {
    return tw_binary(&lm->b, TW_FN_ADD, x,
                     tw_lm_vector(lm, tw_lm_path(lm, name, "bias"), tw_lm_last_size(lm, x)));
}

static tw_id affine(tw_lm_builder *lm, tw_id x, tw_id weights, tw_id bias) {
    tw_id y = tw_matmul(&lm->b, x, weights);
    return bias == TW_NONE ? y : tw_binary(&lm->b, TW_FN_ADD, y, bias);
}

void tw_lm_linears(tw_lm_builder *lm, const char *name, tw_id x, int count, const int64_t *sizes,
                   bool has_bias, tw_id *results) {
    int64_t inputs = tw_lm_last_size(lm, x), outputs = 0;
    for (int i = 0; i < count; i++)
        outputs += sizes[i];
    const char *path = tw_lm_path(lm, name, "weight");
    tw_lm_product_layer(lm, name, "MatMul", name);
    tw_id weights =
        lm->config->family->stores_by_input && *lm->weights
            ? tw_lm_weight(lm, TW_LM_MATRIX, path, TW_DIMS(inputs, outputs))
            : tw_lm_flip(lm, tw_lm_weight(lm, TW_LM_MATRIX, path, TW_DIMS(outputs, inputs)));
    tw_id bias = has_bias ? tw_lm_vector(lm, tw_lm_path(lm, name, "bias"), outputs) : TW_NONE;
    bool is_apart = lm->pass->tensor_parts > 1;
    tw_id all = is_apart ? TW_NONE : affine(lm, x, weights, bias);
    for (int64_t i = 0, first = 0; i < count; first += sizes[i++])
        results[i] = is_apart
                         ? affine(lm, x, tw_lm_columns(lm, weights, first, sizes[i]),
                                  has_bias ? tw_lm_columns(lm, bias, first, sizes[i]) : TW_NONE)
                         : tw_lm_columns(lm, all, first, sizes[i]);
}

tw_id tw_lm_linear(tw_lm_builder *lm, const char *name, tw_id x, int64_t outputs, bool has_bias) {
    tw_id y;
    tw_lm_linears(lm, name, x, 1, &outputs, has_bias, &y);
    return y;
}

tw_lm_norm_form tw_lm_usual_norm(const tw_lm_builder *lm) {
    const tw_lm_family *family = lm->config->family;
    return (tw_lm_norm_form){lm->config->epsilon, family->centres_norms,
                             .adds_one = family->norms_add_one};
}

tw_id tw_lm_norm_as(tw_lm_builder *lm, const char *name, tw_id x, tw_lm_norm_form form) {
    tw_builder *b = &lm->b;
    tw_lm_layer(lm, name, form.centres ? "LayerNormalization" : "RMSNormalization");
    tw_id y = tw_normalise(b, x, 1U << last_axis(lm, x), form.epsilon, form.centres);
    if (form.is_bare)
        return y;
    tw_id scale = tw_lm_vector(lm, tw_lm_path(lm, name, "weight"), tw_lm_last_size(lm, x));
    y = tw_binary(b, TW_FN_MUL, y,
                  form.adds_one ? tw_binary_number(b, TW_FN_ADD, scale, 1) : scale);
    return form.centres ? add_bias(lm, name, y) : y;
}

tw_id tw_lm_norm(tw_lm_builder *lm, const char *name, tw_id x) {
    return name ? tw_lm_norm_as(lm, name, x, tw_lm_usual_norm(lm)) : x;
}

tw_id tw_lm_bare_norm(tw_lm_builder *lm, const char *name, tw_id x) {
    return tw_lm_norm_as(lm, name, x, (tw_lm_norm_form){lm->config->epsilon, .is_bare = true});
}

tw_id tw_lm_activate(tw_lm_builder *lm, tw_lm_activation kind, tw_id x) {
    tw_builder *b = &lm->b;
    if (kind == TW_LM_SILU)
        return tw_binary(b, TW_FN_MUL, x, tw_unary(b, TW_FN_SIGMOID, x));
    if (kind == TW_LM_GELU || kind == TW_LM_GELU_TANH)
        return tw_gelu(b, x, kind == TW_LM_GELU_TANH);
    x = tw_binary_number(b, TW_FN_MAX, x, 0);
    return kind == TW_LM_RELU ? x : tw_binary(b, TW_FN_MUL, x, x);
}

tw_id tw_lm_cap(tw_lm_builder *lm, tw_id x, double limit) {
    if (limit == 0)
        return x;
    return tw_lm_scale(lm, tw_unary(&lm->b, TW_FN_TANH, tw_lm_scale(lm, x, 1 / limit)), limit);
}

static tw_id mlp_part(tw_lm_builder *lm, const char *module, tw_lm_name name, tw_id x,
                      int64_t outputs) {
    return tw_lm_linear(lm, tw_lm_path(lm, module, tw_lm_module(lm, name)), x, outputs,
                        lm->config->mlp_bias);
}

static tw_id hidden_units(tw_lm_builder *lm, const char *module, tw_id x, int64_t inner) {
    tw_lm_activation activation = lm->config->activation;
    if (lm->config->family->has_plain_mlp)
        return tw_lm_activate(lm, activation, mlp_part(lm, module, TW_LM_NAME_UP, x, inner));
    if (tw_lm_module(lm, TW_LM_NAME_GATE_UP)) {
        tw_id both[2];
        tw_lm_linears(lm, tw_lm_path(lm, module, tw_lm_module(lm, TW_LM_NAME_GATE_UP)), x,
                      TW_DIMS(inner, inner), lm->config->mlp_bias, both);
        return tw_binary(&lm->b, TW_FN_MUL, tw_lm_activate(lm, activation, both[0]), both[1]);
    }
    tw_id gate = tw_lm_activate(lm, activation, mlp_part(lm, module, TW_LM_NAME_GATE, x, inner));
    return tw_binary(&lm->b, TW_FN_MUL, gate, mlp_part(lm, module, TW_LM_NAME_UP, x, inner));
}

tw_id tw_lm_mlp(tw_lm_builder *lm, const char *module, tw_id x, int64_t inner) {
    return mlp_part(lm, module, TW_LM_NAME_DOWN,
                    hidden_units(lm, module, x, tw_lm_padded(lm, inner)), lm->config->width);
}

tw_id tw_lm_extra_input(tw_lm_builder *lm, const char *name, const tw_type *type) {
    return tw_input(&lm->b, tw_format(lm->arena, "%s.%d", name, lm->b.graph->inputs.count), type);
}

void tw_lm_extra_output(tw_lm_builder *lm, const char *name, tw_id value) {
    TW_PUSH(lm->arena, lm->later_outputs, (tw_port){name, value});
}

static void count_cache(tw_lm_builder *lm, const tw_type *type, bool grows) {
    tw_lm_holdings *holdings = lm->pass->holdings;
    tw_dtype format = type->dtype == lm->pass->dtype ? holdings->activations : type->dtype;
    tw_lm_held_cache cache = {lm->b.graph->inputs.count,
                              grows ? tw_elements(type) / type->dims[2]
                                    : tw_dtype_bytes(format, tw_elements(type)),
                              grows ? &lm->holding->token_elements : &lm->holding->state_bytes};
    *cache.total += cache.size;
    TW_PUSH(lm->arena, holdings->each_cache, cache);
}

tw_id tw_lm_cache_input(tw_lm_builder *lm, const char *name, const tw_type *type, bool grows) {
    if (lm->holding)
        count_cache(lm, type, grows);
    return tw_input(&lm->b, tw_format(lm->arena, "%s.%d", name, lm->block), type);
}

void tw_lm_cache_output(tw_lm_builder *lm, const char *name, tw_id value) {
    tw_lm_extra_output(lm, tw_format(lm->arena, "next_%s.%d", name, lm->block), value);
}

tw_id tw_lm_route_rows(tw_lm_builder *lm, tw_id x, int64_t count) {
    return tw_gather(&lm->b, x, tw_lm_extra_input(lm, "routing", &(tw_type){TW_I32, 1, {count}}),
                     0);
}
