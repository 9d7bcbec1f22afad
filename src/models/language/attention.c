/* Causal attention over a cache: grouped queries, rotary embeddings and sliding windows. */
#include "models/language/parts.h"

#include "base/integer.h"

#include <math.h>

/* A prompt's queries go in chunks, each against only the keys that it can see. */
enum { MOST_CHUNKS = 8, SHORTEST_CHUNK = 256 };

void tw_lm_prepare_rotations(tw_lm_builder *lm) {
    static const float signs[] = {-1, 1};
    tw_builder *b = &lm->b;
    tw_id turns =
        tw_reshape(b, tw_cast(b, lm->positions, TW_F32), TW_DIMS(lm->pass->tokens, 1, 1, 1));
    tw_id sign = tw_constant(b, &(tw_type){TW_F32, 2, {2, 1}}, &(tw_data){.bytes = signs});
    bool differ = lm->config->family->is_gemma && lm->config->family->qk_norms;
    for (int slides = 0; slides <= differ; slides++) {
        const tw_lm_rotation *rotation = &lm->config->rotations[slides];
        tw_type type = {TW_F32, 1, {lm->config->head_size / 2}};
        tw_id angles = tw_binary(b, TW_FN_MUL, turns,
                                 tw_constant(b, &type, &(tw_data){.bytes = rotation->frequencies}));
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

/* Gives the whole cache as [batch, kv heads, 1, context, head size]. */
static tw_id remember(tw_lm_builder *lm, tw_id fresh, int64_t heads, const char *name) {
    tw_builder *b = &lm->b;
    const tw_lm_pass *pass = lm->pass;
    int64_t size = lm->config->head_size;
    tw_lm_layer(lm, "cache", "Scatter");
    tw_id cache = tw_lm_extra_input(
        lm, name, &(tw_type){pass->dtype, 4, {pass->batch, heads, pass->context, size}});
    fresh = tw_transpose(b, tw_reshape(b, fresh, TW_DIMS(pass->batch, pass->tokens, heads, size)),
                         (int[]){0, 2, 1, 3});
    cache = tw_scatter(b, cache, lm->positions, fresh, 2, NULL);
    tw_lm_extra_output(lm, tw_format(lm->arena, "next_%s", name), cache);
    return tw_reshape(b, cache, TW_DIMS(pass->batch, heads, 1, pass->context, size));
}

typedef struct {
    int64_t first, count;
} run;

static tw_id mask(tw_lm_builder *lm, tw_id scores, run queries, run keys) {
    tw_builder *b = &lm->b;
    tw_id here =
        tw_slice_axis(b, tw_cast(b, lm->positions, TW_F32), 0, queries.first, queries.count);
    here = tw_reshape(b, here, TW_DIMS(queries.count, 1));
    tw_id there = tw_binary_number(b, TW_FN_ADD, tw_iota(b, &(tw_type){TW_F32, 1, {keys.count}}, 0),
                                   (double)keys.first);
    tw_id visible = tw_binary(b, TW_FN_LESS_EQUAL, there, here);
    if (lm->kind & TW_LM_SLIDES) {
        tw_id forgotten = tw_binary_number(b, TW_FN_ADD, there, (double)lm->config->window);
        visible = tw_binary(b, TW_FN_AND, visible, tw_binary(b, TW_FN_LESS, here, forgotten));
    }
    return tw_select(b, visible, scores, tw_number(b, lm->pass->dtype, -INFINITY));
}

static tw_id attend(tw_lm_builder *lm, const tw_id *all, run queries) {
    tw_builder *b = &lm->b;
    run keys = {0, lm->pass->context};
    if (lm->pass->position >= 0) {
        int64_t first = lm->pass->position + queries.first;
        keys.first = lm->kind & TW_LM_SLIDES ? tw_max(first - lm->config->window + 1, 0) : 0;
        keys.count = first + queries.count - keys.first;
    }
    tw_id seen = tw_slice_axis(b, all[KEYS], 3, keys.first, keys.count);
    tw_id scores = tw_matmul(b, tw_slice_axis(b, all[QUERIES], 3, queries.first, queries.count),
                             tw_transpose(b, seen, (int[]){0, 1, 2, 4, 3}));
    scores = tw_binary_number(b, TW_FN_MUL, scores, lm->config->attention_scale);
    scores = mask(lm, tw_lm_cap(lm, scores, lm->config->attention_cap), queries, keys);
    tw_id mixed = tw_matmul(b, tw_softmax(b, scores, 1U << 4),
                            tw_slice_axis(b, all[VALUES], 3, keys.first, keys.count));
    int64_t width = tw_lm_share(lm, lm->config->heads) * lm->config->head_size;
    return tw_reshape(b, tw_transpose(b, mixed, (int[]){0, 3, 1, 2, 4}),
                      TW_DIMS(lm->pass->batch, queries.count, width));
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
    int64_t chunk = tw_round_up(tw_ceil_div(pass->tokens, MOST_CHUNKS), SHORTEST_CHUNK);
    tw_id pieces[MOST_CHUNKS];
    int count = 0;
    for (int64_t first = 0; first < pass->tokens; first += chunk)
        pieces[count++] = attend(lm, all, (run){first, tw_min(chunk, pass->tokens - first)});
    tw_id mixed =
        tw_reshape(b, tw_concat(b, count, pieces, 1), TW_DIMS(lm->rows, heads * config->head_size));
    return tw_lm_linear(lm, config->family->is_gpt2 ? "attn.c_proj" : "self_attn.o_proj", mixed,
                        config->width, config->output_bias);
}
