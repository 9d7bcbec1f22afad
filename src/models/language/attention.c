/* The usual branch of attention: its projections, norms, rotation and gate. */
#include "models/language/parts.h"

enum { QUERIES, KEYS, VALUES, PROJECTIONS };

static const char *name_of(const tw_lm_builder *lm, int which, const char *part) {
    return tw_format(lm->arena, "%s.%c_%s", tw_lm_module(lm, TW_LM_NAME_ATTENTION), "qkv"[which],
                     part);
}

/* Without rotation, far queries are sharpened. */
static tw_id sharpen(tw_lm_builder *lm, tw_id queries) {
    tw_builder *b = &lm->b;
    const tw_lm_config *config = lm->config;
    tw_type type = tw_type_of(b, queries);
    tw_id count = tw_binary_number(b, TW_FN_ADD, tw_cast(b, lm->positions, TW_F32), 1);
    tw_id periods =
        tw_unary(b, TW_FN_FLOOR, tw_binary_number(b, TW_FN_DIV, count, config->query_period));
    tw_id gain = tw_binary_number(
        b, TW_FN_ADD, tw_lm_scale(lm, tw_unary(b, TW_FN_LOG1P, periods), config->query_gain), 1);
    gain = tw_reshape(b, tw_cast(b, gain, type.dtype), TW_DIMS(lm->pass->tokens, 1, 1));
    queries = tw_reshape(b, queries,
                         TW_DIMS(lm->pass->batch, lm->pass->tokens, type.dims[1], type.dims[2]));
    return tw_reshape(b, tw_binary(b, TW_FN_MUL, queries, gain), type.rank, type.dims);
}

/* From a projection to [tokens, heads, size]. */
static tw_id prepare(tw_lm_builder *lm, int which, tw_id x, int64_t heads) {
    const tw_lm_config *config = lm->config;
    const char *norm = name_of(lm, which, "norm");
    if (which != VALUES && config->qk_norms == TW_LM_NORM_ALL_HEADS)
        x = tw_lm_norm(lm, norm, x);
    x = tw_reshape(&lm->b, x, TW_DIMS(lm->rows, heads, tw_lm_heads_of(lm)->size));
    if (which == VALUES)
        return config->family->norms_values ? tw_lm_bare_norm(lm, norm, x) : x;
    if (config->qk_norms == TW_LM_NORM_EACH_HEAD)
        x = tw_lm_norm(lm, norm, x);
    if (lm->kind->skips_rotation || !tw_lm_heads_of(lm)->rotation.pairs)
        return which == QUERIES && config->query_gain > 0 ? sharpen(lm, x) : x;
    x = tw_lm_rotate(lm, name_of(lm, which, "rotary"), x, 0, config->interleaves);
    return config->qk_norms == TW_LM_NORM_ROTATED ? tw_lm_bare_norm(lm, norm, x) : x;
}

/* A gate comes with the queries: each head has its own after its query. */
static void project(tw_lm_builder *lm, tw_id x, tw_id *prepared, tw_id *gate) {
    const tw_lm_config *config = lm->config;
    const tw_lm_heads *shape = tw_lm_heads_of(lm);
    int64_t size = shape->size, kv_heads = shape->kv_heads;
    int64_t heads[] = {config->heads, kv_heads, kv_heads};
    const char *fused = tw_lm_module(lm, TW_LM_NAME_QKV);
    tw_id parts[PROJECTIONS], y = TW_NONE;
    if (fused)
        tw_lm_linears(lm, tw_lm_path(lm, tw_lm_module(lm, TW_LM_NAME_ATTENTION), fused), x,
                      TW_DIMS(heads[QUERIES] * size, kv_heads * size, kv_heads * size),
                      config->qkv_bias, parts);
    for (int i = 0; i < PROJECTIONS; i++) {
        bool has_gate = i == QUERIES && config->family->gates_attention;
        if (fused)
            y = parts[i];
        else if (i != VALUES || !shape->keys_are_values)
            y = tw_lm_linear(lm, name_of(lm, i, "proj"), x, (has_gate ? 2 : 1) * heads[i] * size,
                             config->qkv_bias);
        if (has_gate) {
            y = tw_reshape(&lm->b, y, TW_DIMS(lm->rows, heads[i], 2 * size));
            *gate = tw_lm_columns(lm, y, size, size);
            y = tw_lm_columns(lm, y, 0, size);
        }
        prepared[i] = prepare(lm, i, y, heads[i]);
    }
}

tw_id tw_lm_attention(tw_lm_builder *lm, tw_id x) {
    tw_builder *b = &lm->b;
    const tw_lm_config *config = lm->config;
    const char *module = tw_lm_module(lm, TW_LM_NAME_ATTENTION);
    int64_t heads = config->heads;
    tw_id prepared[PROJECTIONS], gate = TW_NONE;
    project(lm, x, prepared, &gate);
    tw_lm_attending given = {prepared[QUERIES], .sinks = TW_NONE, .picked = TW_NONE};
    given.keys = tw_lm_seen_part(lm, tw_lm_remember(lm, "keys", prepared[KEYS]));
    given.values = tw_lm_seen_part(lm, tw_lm_remember(lm, "values", prepared[VALUES]));
    if (config->family->has_sinks)
        given.sinks = tw_lm_vector(lm, tw_lm_path(lm, module, "sinks"), heads);
    tw_id mixed = tw_lm_attend(lm, &given);
    if (config->family->gates_attention) {
        tw_lm_layer(lm, tw_lm_path(lm, module, "gate"), "Mul");
        mixed = tw_binary(b, TW_FN_MUL, mixed, tw_unary(b, TW_FN_SIGMOID, gate));
    }
    mixed = tw_reshape(b, mixed, TW_DIMS(lm->rows, heads * tw_lm_heads_of(lm)->size));
    return tw_lm_linear(lm, tw_lm_path(lm, module, tw_lm_module(lm, TW_LM_NAME_OUTPUT)), mixed,
                        config->width, config->output_bias);
}
