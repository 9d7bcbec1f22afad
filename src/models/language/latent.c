/* Latent attention. The cache has one short vector for each token, and every chip holds all of it.
 * A prompt expands that to each head's keys and values. A step instead carries its queries into the
 * latent space and its results back, so that all heads read the cache as it is. */
#include "models/language/parts.h"

#define EXPANSION "self_attn.kv_b_proj"

/* These norms do not take the model's epsilon. */
static const tw_lm_norm_form latent_norm = {.epsilon = 1e-6};

/* [tokens, 1, rank + rotated] */
static tw_id compress(tw_lm_builder *lm, tw_id x) {
    const tw_lm_latent *latent = &lm->config->latent;
    int64_t size = latent->rank + latent->rotated;
    x = tw_lm_linear(lm, "self_attn.kv_a_proj_with_mqa", x, size, lm->config->qkv_bias);
    x = tw_reshape(&lm->b, x, TW_DIMS(lm->rows, 1, size));
    tw_id vector = tw_lm_norm_as(lm, "self_attn.kv_a_layernorm",
                                 tw_lm_columns(lm, x, 0, latent->rank), latent_norm);
    tw_id rotated =
        tw_lm_rotate(lm, "self_attn.k_rotary", tw_lm_columns(lm, x, latent->rank, latent->rotated),
                     0, lm->config->interleaves);
    return tw_concat(&lm->b, 2, (tw_id[]){vector, rotated}, 2);
}

/* [heads, still + value size, rank] */
static tw_id expansion_of(tw_lm_builder *lm, int64_t heads) {
    const tw_lm_latent *latent = &lm->config->latent;
    int64_t size = latent->still + latent->value_size;
    tw_lm_product_layer(lm, EXPANSION, "LatentExpansion", EXPANSION);
    tw_id weights =
        tw_lm_weight(lm, TW_LM_MATRIX, EXPANSION ".weight", TW_DIMS(heads * size, latent->rank));
    return tw_reshape(&lm->b, weights, TW_DIMS(heads, size, latent->rank));
}

static tw_id attend_expanded(tw_lm_builder *lm, tw_lm_attending given, tw_id cache, int64_t heads) {
    tw_builder *b = &lm->b;
    const tw_lm_latent *latent = &lm->config->latent;
    tw_id vectors = tw_lm_columns(lm, cache, 0, latent->rank);
    tw_id expanded = tw_matmul(b, vectors, tw_lm_flip(lm, expansion_of(lm, heads)));
    tw_id rotated =
        tw_broadcast(b, tw_lm_columns(lm, cache, latent->rank, latent->rotated),
                     TW_DIMS(lm->pass->batch, heads, tw_lm_seen(lm).count, latent->rotated));
    given.keys =
        tw_concat(b, 2, (tw_id[]){tw_lm_columns(lm, expanded, 0, latent->still), rotated}, 3);
    given.values = tw_lm_columns(lm, expanded, latent->still, latent->value_size);
    return tw_lm_attend(lm, &given);
}

/* Multiplies each head of [tokens, heads, size] by its own matrix. */
static tw_id by_head(tw_lm_builder *lm, tw_id x, tw_id matrices) {
    static const int heads_first[] = {1, 0, 2};
    return tw_transpose(&lm->b, tw_matmul(&lm->b, tw_transpose(&lm->b, x, heads_first), matrices),
                        heads_first);
}

static tw_id attend_latent(tw_lm_builder *lm, tw_lm_attending given, tw_id cache, int64_t heads) {
    tw_builder *b = &lm->b;
    const tw_lm_latent *latent = &lm->config->latent;
    tw_id expansion = expansion_of(lm, heads);
    tw_id carried = by_head(lm, tw_lm_columns(lm, given.queries, 0, latent->still),
                            tw_slice_axis(b, expansion, 1, 0, latent->still));
    given.queries = tw_concat(
        b, 2, (tw_id[]){carried, tw_lm_columns(lm, given.queries, latent->still, latent->rotated)},
        2);
    given.keys = cache;
    given.values = tw_lm_columns(lm, cache, 0, latent->rank);
    tw_id mixed = tw_lm_attend(lm, &given);
    tw_lm_product_layer(lm, EXPANSION, "LatentExpansion", EXPANSION);
    return by_head(
        lm, mixed,
        tw_lm_flip(lm, tw_slice_axis(b, expansion, 1, latent->still, latent->value_size)));
}

/* A timed step reads only the rows that the indexer picked; which they are is an input. */
static tw_id picked_rows(tw_lm_builder *lm, tw_id cache, tw_id picked) {
    tw_builder *b = &lm->b;
    int64_t batch = lm->pass->batch, count = lm->config->latent.picked,
            size = tw_lm_last_size(lm, cache);
    tw_lm_extra_output(lm, tw_format(lm->arena, "picked.%d", lm->block), picked);
    tw_lm_layer(lm, "cache.pick", "Attention");
    tw_id rows =
        tw_gather(b, tw_reshape(b, cache, TW_DIMS(batch * lm->pass->context, size)),
                  tw_lm_extra_input(lm, "picks", &(tw_type){TW_I32, 1, {batch * count}}), 0);
    return tw_reshape(b, rows, TW_DIMS(batch, 1, count, size));
}

tw_id tw_lm_latent_attention(tw_lm_builder *lm, tw_id x) {
    const tw_lm_config *config = lm->config;
    const tw_lm_latent *latent = &config->latent;
    int64_t heads = config->heads, size = latent->still + latent->rotated;
    tw_id narrow = x;
    if (latent->query_rank) {
        narrow = tw_lm_linear(lm, "self_attn.q_a_proj", x, latent->query_rank, config->qkv_bias);
        narrow = tw_lm_norm_as(lm, "self_attn.q_a_layernorm", narrow, latent_norm);
    }
    tw_id queries = tw_lm_linear(lm, latent->query_rank ? "self_attn.q_b_proj" : "self_attn.q_proj",
                                 narrow, heads * size, false);
    queries = tw_lm_rotate(lm, "self_attn.q_rotary",
                           tw_reshape(&lm->b, queries, TW_DIMS(lm->rows, heads, size)),
                           latent->still, config->interleaves);
    tw_id whole = tw_lm_remember(lm, "latents", compress(lm, x)),
          cache = tw_lm_seen_part(lm, whole);
    tw_lm_attending given = {queries, .sinks = TW_NONE,
                             .picked = latent->picked ? tw_lm_pick_keys(lm, x, narrow) : TW_NONE};
    bool is_step = lm->pass->tokens == 1;
    if (is_step && lm->pass->for_timing && given.picked != TW_NONE) {
        cache = picked_rows(lm, whole, given.picked);
        given.picked = TW_NONE;
    }
    tw_id mixed =
        is_step ? attend_latent(lm, given, cache, heads) : attend_expanded(lm, given, cache, heads);
    mixed = tw_reshape(&lm->b, mixed, TW_DIMS(lm->rows, heads * latent->value_size));
    return tw_lm_linear(lm, "self_attn.o_proj", mixed, config->width, config->output_bias);
}
