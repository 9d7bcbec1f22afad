/* A model's weights: seeded or stored, and counted. */
#include "models/language/parts.h"

#include "models/language/checkpoint.h"

#include <math.h>
#include <string.h>

static tw_id seeded_weight(tw_lm_builder *lm, const tw_type *type) {
    tw_data data = {.kind = TW_DATA_SEEDED, .seed = ++lm->seeds, .deviation = 0.02};
    if (type->rank > 1)
        data.deviation = 1 / sqrt((double)lm->config->width);
    else
        data.mean = 0.5;
    return tw_constant(&lm->b, type, &data);
}

/* Of tied weights, a checkpoint may keep either. */
const tw_safetensor *tw_lm_stored(const tw_lm_builder *lm, const char *name) {
    const tw_safetensors *weights = lm->pass->weights;
    if (!weights)
        return NULL;
    const tw_safetensor *found =
        tw_lm_find_weight(lm->arena, weights, tw_format(lm->arena, "%s%s", lm->weights, name));
    if (!found && lm->config->tied && strcmp(name, tw_lm_module(lm, TW_LM_NAME_EMBEDDING)) == 0)
        return tw_lm_find_weight(lm->arena, weights, TW_LM_HEAD_NAME);
    return found;
}

static tw_id stored_weight(tw_lm_builder *lm, const char *name, const tw_type *type) {
    const char *path = lm->pass->weights->path;
    const tw_safetensor *found = tw_lm_stored(lm, name);
    name = tw_format(lm->arena, "%s%s", lm->weights, name);
    if (lm->config->quantisation.method)
        return tw_build_fail(
            &lm->b, TW_UNSUPPORTED,
            "%s: a checkpoint that is quantised (%s) can be timed, but its weights cannot be read",
            path, lm->config->quantisation.method);
    if (!found)
        return tw_build_fail(&lm->b, TW_BAD_INPUT, "%s: has no weight '%s'", path, name);
    if (found->foreign_type)
        return tw_build_fail(&lm->b, TW_UNSUPPORTED,
                             "%s: '%s' has the type %.40s, which is not supported", path, name,
                             found->foreign_type);
    const tw_tensor *stored = &found->tensor;
    if (!tw_same_shape(&stored->type, type) || !tw_dtypes[stored->type.dtype].is_float)
        return tw_build_fail(&lm->b, TW_BAD_INPUT, "%s: '%s' is %s, and the configuration needs %s",
                             path, name, tw_type_text(lm->arena, &stored->type),
                             tw_type_text(lm->arena, type));
    tw_data data = {.kind = TW_DATA_BYTES, .bytes = stored->data};
    return tw_cast(&lm->b, tw_constant(&lm->b, &stored->type, &data), type->dtype);
}

/* A router chooses, so it is kept wide whatever the file excludes. */
void tw_lm_product_layer(tw_lm_builder *lm, const char *name, const char *kind,
                         const char *module) {
    tw_lm_layer(lm, name, kind);
    if (!lm->config->quantisation.method || !lm->pass->for_timing || lm->b.status != TW_OK ||
        strcmp(module, tw_lm_module(lm, TW_LM_NAME_ROUTER)) == 0)
        return;
    if (lm->holding)
        TW_PUSH(lm->arena, lm->holding->products, module);
    lm->format = tw_lm_format_of(lm->arena, &lm->config->quantisation,
                                 tw_format(lm->arena, "%s%s", lm->weights, module));
    if (lm->pass->weight_formats && lm->format != TW_LM_WIDE)
        tw_table_put_name(lm->arena, lm->pass->weight_formats, TW_LAST(lm->b.graph->layers).name,
                          lm->format);
}

static void count_weight(tw_lm_builder *lm, tw_lm_role role, const tw_type *type) {
    tw_lm_holdings *holdings = lm->pass->holdings;
    tw_lm_holding *holding = lm->holding;
    int64_t elements = 1;
    for (int i = 0; i < type->rank; i++)
        elements = tw_mul_sat(elements, type->dims[i]);
    tw_dtype format = holdings->activations;
    if (role == TW_LM_MATRIX && lm->format != TW_LM_WIDE)
        format = lm->format;
    if (role == TW_LM_MATRIX && lm->b.status == TW_OK)
        tw_weight_rule_for(&holdings->weights, TW_LAST(lm->b.graph->layers).name, &format);
    TW_PUSH(lm->arena, holdings->each_weight, (tw_lm_held_weight){holding, format});
    holding->parameters = tw_add_sat(holding->parameters, role == TW_LM_BUFFER ? 0 : elements);
    holding->weight_bytes = tw_add_sat(holding->weight_bytes, tw_dtype_bytes(format, elements));
}

tw_id tw_lm_weight(tw_lm_builder *lm, tw_lm_role role, const char *name, int rank,
                   const int64_t *dims) {
    tw_type type = {lm->pass->dtype, rank, {0}};
    memcpy(type.dims, dims, (size_t)rank * sizeof *dims);
    if (lm->holding)
        count_weight(lm, role, &type);
    if (lm->pass->weights)
        return stored_weight(lm, name, &type);
    tw_id weight = seeded_weight(lm, &type);
    if (!lm->pass->for_timing && role != TW_LM_BUFFER) /* what has a name is trained */
        tw_name_value(&lm->b, weight, tw_format(lm->arena, "%s%s", lm->weights, name));
    return weight;
}

tw_id tw_lm_vector(tw_lm_builder *lm, const char *name, int64_t size) {
    return tw_lm_weight(lm, TW_LM_PARAMETER, name, TW_DIMS(size));
}
