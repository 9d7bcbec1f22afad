/* Causal attention over a cache: grouped queries, rotary embeddings and sliding windows. */
#include "models/language/parts.h"

#include "base/integer.h"

#include <math.h>

/* A dynamic rotation slows frequency i by growth^(2i / (head size - 2)). The growth is 1 until the
 * sequence, with all of this pass's tokens, is longer than the original context. */
static tw_id frequencies_of(tw_lm_builder *lm, const tw_lm_rotation *rotation) {
    tw_builder *b = &lm->b;
    tw_type type = {TW_F32, 1, {lm->config->head_size / 2}};
    tw_id frequencies = tw_constant(b, &type, &(tw_data){.bytes = rotation->frequencies});
    if (rotation->growth == 0 || type.dims[0] == 1)
        return frequencies;
    tw_id last = tw_cast(b, tw_slice_axis(b, lm->positions, 0, lm->pass->tokens - 1, 1), TW_F32);
    tw_id beyond = tw_binary_number(
        b, TW_FN_MAX, tw_binary_number(b, TW_FN_ADD, last, 1 - rotation->original), 0);
    tw_id gain = tw_binary_number(b, TW_FN_MUL, beyond, rotation->growth / rotation->original);
    tw_id rates =
        tw_binary_number(b, TW_FN_MUL, tw_iota(b, &type, 0), -1 / (double)(type.dims[0] - 1));
    tw_id logarithm = tw_unary(b, TW_FN_LOG, tw_binary_number(b, TW_FN_ADD, gain, 1));
    return tw_binary(b, TW_FN_MUL, frequencies,
                     tw_unary(b, TW_FN_EXP, tw_binary(b, TW_FN_MUL, logarithm, rates)));
}

void tw_lm_prepare_rotations(tw_lm_builder *lm) {
    static const float signs[] = {-1, 1};
    tw_builder *b = &lm->b;
    tw_id turns =
        tw_reshape(b, tw_cast(b, lm->positions, TW_F32), TW_DIMS(lm->pass->tokens, 1, 1, 1));
    tw_id sign = tw_constant(b, &(tw_type){TW_F32, 2, {2, 1}}, &(tw_data){.bytes = signs});
    bool differ = lm->config->family->local_theta > 0;
    for (int slides = 0; slides <= differ; slides++) {
        const tw_lm_rotation *rotation = &lm->config->rotations[slides];
        tw_id angles = tw_binary(b, TW_FN_MUL, turns, frequencies_of(lm, rotation));
        tw_id cosines = tw_unary(b, TW_FN_COS, angles);
        tw_id sines = tw_binary(b, TW_FN_MUL, tw_unary(b, TW_FN_SIN, angles), sign);
        lm->cosines[slides] = lm->cosines[1] =
            tw_cast(b, tw_binary_number(b, TW_FN_MUL, cosines, rotation->scale), lm->pass->dtype);
        lm->sines[slides] = lm->sines[1] =
            tw_cast(b, tw_binary_number(b, TW_FN_MUL, sines, rotation->scale), lm->pass->dtype);
    }
}

/* A head is two halves, and each takes its sine's share from the other. */
static tw_id rotate(tw_lm_builder *lm, tw_id x, int64_t heads, const char *name) {
    tw_builder *b = &lm->b;
    int slides = lm->kind & TW_LM_SLIDES;
    int64_t dims[] = {lm->pass->batch, lm->pass->tokens, heads, 2, lm->config->head_size / 2};
    tw_lm_layer(lm, name, "RotaryEmbedding");
    tw_id halves = tw_reshape(b, x, 5, dims);
    tw_id swapped =
        tw_slice(b, halves, (int64_t[]){0, 0, 0, 1, 0}, (int64_t[]){1, 1, 1, -1, 1}, dims);
    return tw_binary(b, TW_FN_ADD, tw_binary(b, TW_FN_MUL, halves, lm->cosines[slides]),
                     tw_binary(b, TW_FN_MUL, swapped, lm->sines[slides]));
}

enum { QUERIES, KEYS, VALUES, PROJECTIONS };

static void project(tw_lm_builder *lm, tw_id x, const int64_t *heads, tw_id *projected) {
    const tw_lm_config *config = lm->config;
    int64_t size = config->head_size;
    if (config->family->is_gpt2) {
        tw_id all = tw_lm_linear(lm, "attn.c_attn", x, 3 * heads[0] * size, true);
        for (int i = 0; i < PROJECTIONS; i++)
            projected[i] = tw_slice_axis(&lm->b, all, 1, i * heads[0] * size, heads[0] * size);
        return;
    }
    for (int i = 0; i < PROJECTIONS; i++) {
        const char *name = tw_format(lm->arena, "self_attn.%c", "qkv"[i]);
        tw_id y = tw_lm_linear(lm, tw_format(lm->arena, "%s_proj", name), x, heads[i] * size,
                               config->qkv_bias);
        if (i != VALUES && config->family->qk_norms)
            y = tw_lm_norm(lm, tw_format(lm->arena, "%s_norm", name),
                           tw_reshape(&lm->b, y, TW_DIMS(lm->rows, heads[i], size)));
        projected[i] =
            i == VALUES ? y : rotate(lm, y, heads[i], tw_format(lm->arena, "%s_rotary", name));
    }
}

/* Gives the whole cache as [batch, kv heads, context, head size]. */
static tw_id remember(tw_lm_builder *lm, tw_id fresh, int64_t heads, const char *name) {
    tw_builder *b = &lm->b;
    const tw_lm_pass *pass = lm->pass;
    int64_t size = lm->config->head_size;
    tw_lm_layer(lm, "cache", "Scatter");
    name = tw_format(lm->arena, "%s.%d", name, lm->block);
    tw_id cache =
        tw_input(b, name, &(tw_type){pass->dtype, 4, {pass->batch, heads, pass->context, size}});
    fresh = tw_transpose(b, tw_reshape(b, fresh, TW_DIMS(pass->batch, pass->tokens, heads, size)),
                         (int[]){0, 2, 1, 3});
    cache = tw_scatter(b, cache, lm->positions, fresh, 2, NULL);
    tw_lm_extra_output(lm, tw_format(lm->arena, "next_%s", name), cache);
    return cache;
}

typedef struct {
    int64_t first, count;
} run;

/* Scores are [batch, kv heads, heads of a group, queries, keys]. */
enum { KEYS_AXIS = 4 };

static tw_id count_from(tw_lm_builder *lm, int64_t first, int64_t count) {
    return tw_binary_number(&lm->b, TW_FN_ADD, tw_iota(&lm->b, &(tw_type){TW_I32, 1, {count}}, 0),
                            (double)first);
}

/* Where the position is known the mask is a constant, so a schedule can skip what it hides. */
static tw_id mask(tw_lm_builder *lm, tw_id scores, run keys) {
    tw_builder *b = &lm->b;
    const tw_lm_pass *pass = lm->pass;
    if (pass->position >= 0 && pass->tokens == 1)
        return scores;
    tw_id here = pass->position >= 0 ? count_from(lm, pass->position, pass->tokens)
                                     : tw_cast(b, lm->positions, TW_I32);
    here = tw_reshape(b, here, TW_DIMS(pass->tokens, 1));
    tw_id there = count_from(lm, keys.first, keys.count);
    tw_id visible = tw_binary(b, TW_FN_LESS_EQUAL, there, here);
    if (lm->kind & TW_LM_SLIDES) {
        tw_id forgotten =
            count_from(lm, keys.first + tw_min(lm->config->window, pass->context), keys.count);
        visible = tw_binary(b, TW_FN_AND, visible, tw_binary(b, TW_FN_LESS, here, forgotten));
    }
    return tw_select(b, visible, scores, tw_number(b, TW_F32, -INFINITY));
}

static tw_id seen_part(tw_lm_builder *lm, tw_id cache, run keys) {
    tw_type type = tw_type_of(&lm->b, cache);
    return tw_reshape(&lm->b, tw_slice_axis(&lm->b, cache, 2, keys.first, keys.count),
                      TW_DIMS(type.dims[0], type.dims[1], 1, keys.count, type.dims[3]));
}

static tw_id attend(tw_lm_builder *lm, const tw_id *all) {
    tw_builder *b = &lm->b;
    const tw_lm_pass *pass = lm->pass;
    run keys = {0, pass->context};
    if (pass->position >= 0) {
        keys.first =
            lm->kind & TW_LM_SLIDES ? tw_max(pass->position - lm->config->window + 1, 0) : 0;
        keys.count = pass->position + pass->tokens - keys.first;
    }
    tw_id scores = tw_matmul(
        b, all[QUERIES], tw_transpose(b, seen_part(lm, all[KEYS], keys), (int[]){0, 1, 2, 4, 3}));
    scores =
        tw_binary_number(b, TW_FN_MUL, tw_cast(b, scores, TW_F32), lm->config->attention_scale);
    scores = mask(lm, tw_lm_cap(lm, scores, lm->config->attention_cap), keys);
    tw_id weights = tw_cast(b, tw_softmax(b, scores, 1U << KEYS_AXIS), pass->dtype);
    return tw_transpose(b, tw_matmul(b, weights, seen_part(lm, all[VALUES], keys)),
                        (int[]){0, 3, 1, 2, 4});
}

tw_id tw_lm_attention(tw_lm_builder *lm, tw_id x) {
    tw_builder *b = &lm->b;
    const tw_lm_config *config = lm->config;
    const tw_lm_pass *pass = lm->pass;
    int64_t heads = tw_lm_share(lm, config->heads), kv_heads = tw_lm_share(lm, config->kv_heads);
    tw_id all[PROJECTIONS];
    project(lm, x, (int64_t[]){heads, kv_heads, kv_heads}, all);
    all[KEYS] = remember(lm, all[KEYS], kv_heads, "keys");
    all[VALUES] = remember(lm, all[VALUES], kv_heads, "values");

    tw_lm_layer(lm, "attention", "Attention");
    all[QUERIES] = tw_reshape(
        b, all[QUERIES],
        TW_DIMS(pass->batch, pass->tokens, kv_heads, heads / kv_heads, config->head_size));
    all[QUERIES] = tw_transpose(b, all[QUERIES], (int[]){0, 2, 3, 1, 4});
    tw_id mixed = tw_reshape(b, attend(lm, all), TW_DIMS(lm->rows, heads * config->head_size));
    return tw_lm_linear(lm, config->family->is_gpt2 ? "attn.c_proj" : "self_attn.o_proj", mixed,
                        config->width, config->output_bias);
}
