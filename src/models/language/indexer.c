/* The indexer of sparse attention: a few small heads score every key for each query, and only the
 * best keys are attended to. */
#include "models/language/parts.h"

#include <math.h>

#define INDEXER "self_attn.indexer."

enum { KEYS_AXIS = 2, HALVINGS = 24 }; /* as many as an f32 has bits */

/* Halves the range that holds the last score to be picked, as vector units cannot sort. Keys that
 * tie with that one are all picked. `scores` are [batch, queries, keys]. */
static tw_id best_of(tw_lm_builder *lm, tw_id scores, tw_id visible) {
    tw_builder *b = &lm->b;
    tw_id low = tw_reduce(
        b, TW_REDUCE_MIN,
        visible == TW_NONE ? scores : tw_select(b, visible, scores, tw_number(b, TW_F32, INFINITY)),
        1U << KEYS_AXIS);
    if (visible != TW_NONE)
        scores = tw_select(b, visible, scores, tw_number(b, TW_F32, -INFINITY));
    tw_id step = tw_binary(b, TW_FN_SUB, tw_reduce(b, TW_REDUCE_MAX, scores, 1U << KEYS_AXIS), low);
    for (int i = 1; i <= HALVINGS; i++) {
        tw_id middle = tw_binary(b, TW_FN_ADD, low, tw_lm_scale(lm, step, ldexp(1, -i)));
        tw_id above = tw_cast(b, tw_binary(b, TW_FN_LESS_EQUAL, middle, scores), TW_F32);
        tw_id are_few =
            tw_binary_number(b, TW_FN_LESS, tw_reduce(b, TW_REDUCE_SUM, above, 1U << KEYS_AXIS),
                             (double)lm->config->latent.picked);
        low = tw_select(b, are_few, low, middle);
    }
    return tw_binary(b, TW_FN_LESS_EQUAL, low, scores);
}

/* Positive factors that all scores share change no choice, and are left out. */
tw_id tw_lm_pick_keys(tw_lm_builder *lm, tw_id x, tw_id queries) {
    tw_builder *b = &lm->b;
    const tw_lm_latent *latent = &lm->config->latent;
    int64_t batch = lm->pass->batch, tokens = lm->pass->tokens, seen = tw_lm_seen(lm).count;
    int64_t heads = latent->index_heads, size = latent->index_size;
    tw_id keys = tw_lm_norm_as(lm, INDEXER "k_norm", tw_lm_linear(lm, INDEXER "wk", x, size, false),
                               (tw_lm_norm_form){1e-6, .centres = true});
    keys = tw_lm_rotate(lm, INDEXER "k_rotary", tw_reshape(b, keys, TW_DIMS(lm->rows, 1, size)), 0,
                        latent->index_interleaves);
    keys = tw_lm_seen_part(lm, tw_lm_remember(lm, "index_keys", keys));
    queries = tw_lm_linear(lm, INDEXER "wq_b", queries, heads * size, false);
    queries =
        tw_lm_rotate(lm, INDEXER "q_rotary", tw_reshape(b, queries, TW_DIMS(lm->rows, heads, size)),
                     0, latent->index_interleaves);
    tw_id weights = tw_lm_linear(lm, INDEXER "weights_proj", x, heads, false);
    if (seen <= latent->picked)
        return TW_NONE;
    tw_lm_layer(lm, INDEXER "scores", "Attention");
    tw_id matches = tw_matmul(
        b, keys, tw_lm_flip(lm, tw_reshape(b, queries, TW_DIMS(batch, tokens, heads, size))));
    matches = tw_binary(b, TW_FN_MUL, tw_lm_activate(lm, TW_LM_RELU, matches),
                        tw_reshape(b, weights, TW_DIMS(batch, tokens, 1, heads)));
    tw_id scores = tw_reduce(b, TW_REDUCE_SUM, matches, 1U << (KEYS_AXIS + 1));
    tw_lm_layer(lm, INDEXER "choice", "Attention");
    return best_of(lm, tw_cast(b, tw_reshape(b, scores, TW_DIMS(batch, tokens, seen)), TW_F32),
                   tw_lm_visible(lm));
}
