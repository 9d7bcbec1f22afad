#include "models/language/parts.h"

#include "base/integer.h"
#include "models/language/checkpoint.h"

#include <math.h>
#include <string.h>

void tw_lm_layer(tw_lm_builder *lm, const char *name, const char *kind) {
    tw_begin_layer(&lm->b, tw_format(lm->arena, "%s%s", lm->layers, name), kind);
    if (lm->b.status == TW_OK)
        TW_LAST(lm->b.graph->layers).section = lm->section;
}

int64_t tw_lm_share(const tw_lm_builder *lm, int64_t size) {
    return tw_ceil_div(size, tw_max(lm->pass->tensor_parts, 1));
}

static tw_id seeded_weight(tw_lm_builder *lm, const tw_type *type) {
    tw_data data = {.kind = TW_DATA_SEEDED, .seed = ++lm->seeds, .deviation = 0.02};
    if (type->rank > 1)
        data.deviation = 1 / sqrt((double)lm->config->width);
    else
        data.mean = 0.5;
    return tw_constant(&lm->b, type, &data);
}

/* Of tied weights, a checkpoint may keep either. */
static const tw_safetensor *find_weight(const tw_lm_builder *lm, const char *name) {
    const tw_safetensor *found = tw_lm_find_weight(lm->arena, lm->pass->weights, name);
    if (!found && lm->config->tied && strcmp(name, tw_lm_embedding_name(lm->config->family)) == 0)
        return tw_lm_find_weight(lm->arena, lm->pass->weights, TW_LM_HEAD_NAME);
    return found;
}

tw_id tw_lm_weight(tw_lm_builder *lm, const char *name, int rank, const int64_t *dims) {
    tw_type type = {lm->pass->dtype, rank, {0}};
    memcpy(type.dims, dims, (size_t)rank * sizeof *dims);
    name = tw_format(lm->arena, "%s%s", lm->weights, name);
    if (!lm->pass->weights) {
        tw_id weight = seeded_weight(lm, &type);
        if (!lm->pass->for_timing)
            tw_name_value(&lm->b, weight, name);
        return weight;
    }
    const char *path = lm->pass->weights->path;
    const tw_safetensor *found = find_weight(lm, name);
    if (!found)
        return tw_build_fail(&lm->b, TW_BAD_INPUT, "%s: has no weight '%s'", path, name);
    if (found->foreign_type)
        return tw_build_fail(&lm->b, TW_UNSUPPORTED,
                             "%s: '%s' has the type %.40s, which is not supported", path, name,
                             found->foreign_type);
    const tw_tensor *stored = &found->tensor;
    if (!tw_same_shape(&stored->type, &type) || !tw_dtypes[stored->type.dtype].is_float)
        return tw_build_fail(&lm->b, TW_BAD_INPUT, "%s: '%s' is %s, and the configuration needs %s",
                             path, name, tw_type_text(lm->arena, &stored->type),
                             tw_type_text(lm->arena, &type));
    tw_data data = {.kind = TW_DATA_BYTES, .bytes = stored->data};
    return tw_cast(&lm->b, tw_constant(&lm->b, &stored->type, &data), type.dtype);
}

static int64_t last_size(const tw_lm_builder *lm, tw_id x) {
    tw_type type = tw_type_of(&lm->b, x);
    return type.rank ? type.dims[type.rank - 1] : 1;
}

static tw_id parameter(tw_lm_builder *lm, const char *name, const char *part, int rank,
                       const int64_t *dims) {
    return tw_lm_weight(lm, tw_format(lm->arena, "%s.%s", name, part), rank, dims);
}

tw_id tw_lm_linear(tw_lm_builder *lm, const char *name, tw_id x, int64_t outputs, bool has_bias) {
    int64_t inputs = last_size(lm, x);
    tw_lm_layer(lm, name, "MatMul");
    bool stored_by_input = lm->config->family->is_gpt2 && *lm->weights;
    tw_id weights =
        stored_by_input
            ? parameter(lm, name, "weight", TW_DIMS(inputs, outputs))
            : tw_transpose(&lm->b, parameter(lm, name, "weight", TW_DIMS(outputs, inputs)),
                           (int[]){1, 0});
    tw_id y = tw_matmul(&lm->b, x, weights);
    return has_bias ? tw_binary(&lm->b, TW_FN_ADD, y, parameter(lm, name, "bias", TW_DIMS(outputs)))
                    : y;
}

tw_id tw_lm_norm(tw_lm_builder *lm, const char *name, tw_id x) {
    const tw_lm_family *family = lm->config->family;
    tw_builder *b = &lm->b;
    int64_t size = last_size(lm, x);
    tw_lm_layer(lm, name, family->is_gpt2 ? "LayerNormalization" : "RMSNormalization");
    unsigned last = 1U << tw_max(tw_type_of(b, x).rank - 1, 0);
    tw_id scale = parameter(lm, name, "weight", TW_DIMS(size));
    tw_id y =
        tw_binary(b, TW_FN_MUL, tw_normalise(b, x, last, lm->config->epsilon, family->is_gpt2),
                  family->is_gemma ? tw_binary_number(b, TW_FN_ADD, scale, 1) : scale);
    return family->is_gpt2 ? tw_binary(b, TW_FN_ADD, y, parameter(lm, name, "bias", TW_DIMS(size)))
                           : y;
}

tw_id tw_lm_activate(tw_lm_builder *lm, tw_id x) {
    tw_lm_activation kind = lm->config->activation;
    if (kind == TW_LM_SILU)
        return tw_binary(&lm->b, TW_FN_MUL, x, tw_unary(&lm->b, TW_FN_SIGMOID, x));
    return kind == TW_LM_RELU ? tw_binary_number(&lm->b, TW_FN_MAX, x, 0)
                              : tw_gelu(&lm->b, x, kind == TW_LM_GELU_TANH);
}

tw_id tw_lm_cap(tw_lm_builder *lm, tw_id x, double limit) {
    if (limit == 0)
        return x;
    tw_id squashed =
        tw_unary(&lm->b, TW_FN_TANH, tw_binary_number(&lm->b, TW_FN_MUL, x, 1 / limit));
    return tw_binary_number(&lm->b, TW_FN_MUL, squashed, limit);
}

tw_id tw_lm_extra_input(tw_lm_builder *lm, const char *name, const tw_type *type) {
    return tw_input(&lm->b, tw_format(lm->arena, "%s.%d", name, lm->b.graph->inputs.count), type);
}

void tw_lm_extra_output(tw_lm_builder *lm, const char *name, tw_id value) {
    TW_PUSH(lm->arena, lm->later_outputs, (tw_port){name, value});
}

tw_id tw_lm_sum_chips(tw_lm_builder *lm, tw_id x) {
    if (lm->pass->tensor_parts <= 1)
        return x;
    tw_type type = tw_type_of(&lm->b, x);
    tw_lm_extra_output(lm, tw_format(lm->arena, "partial.%d", lm->b.graph->inputs.count), x);
    return tw_lm_extra_input(lm, "summed", &type);
}

tw_id tw_lm_gated_mlp(tw_lm_builder *lm, const char *prefix, const char *const *names, tw_id x,
                      int64_t inner) {
    const tw_lm_config *config = lm->config;
    tw_id rising[2];
    for (int i = 0; i < 2; i++) {
        rising[i] = tw_lm_linear(lm, tw_format(lm->arena, "%s.%s", prefix, names[i]), x,
                                 tw_lm_share(lm, inner), config->mlp_bias);
        rising[i] = i ? rising[i] : tw_lm_activate(lm, rising[i]);
    }
    return tw_lm_linear(lm, tw_format(lm->arena, "%s.%s", prefix, names[2]),
                        tw_binary(&lm->b, TW_FN_MUL, rising[0], rising[1]), config->width,
                        config->mlp_bias);
}
