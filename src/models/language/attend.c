/* Causal attention over a cache, with grouped queries, windows, chunks and sinks. It is written
 * plainly: the mapper finds the online softmax, and skips what a constant mask hides. */
#include "models/language/parts.h"

#include "base/integer.h"

#include <math.h>

/* Scores are [batch, kv heads, heads of a group, queries, keys]. */
enum { QUERIES_AXIS = 3, KEYS_AXIS = 4 };

/* `queries` count from the pass's first token. */
static tw_lm_range seen_by(const tw_lm_builder *lm, tw_lm_range queries) {
    const tw_lm_config *config = lm->config;
    if (lm->pass->position < 0)
        return (tw_lm_range){0, lm->pass->context};
    int64_t position = lm->pass->position + queries.first, first = 0;
    if (lm->kind->mixer == TW_LM_SLIDING)
        first = tw_max(position - config->window + 1, 0);
    if (lm->kind->mixer == TW_LM_CHUNKED)
        first = position - position % config->span;
    return (tw_lm_range){first, position + queries.count - first};
}

tw_lm_range tw_lm_seen(const tw_lm_builder *lm) {
    return seen_by(lm, (tw_lm_range){0, lm->pass->tokens});
}

tw_id tw_lm_seen_part(tw_lm_builder *lm, tw_id cache) {
    tw_lm_range keys = tw_lm_seen(lm);
    return tw_slice_axis(&lm->b, cache, 2, keys.first, keys.count);
}

tw_id tw_lm_remember(tw_lm_builder *lm, const char *name, tw_id fresh) {
    tw_builder *b = &lm->b;
    const tw_lm_pass *pass = lm->pass;
    int64_t heads = tw_type_of(b, fresh).dims[1], size = tw_lm_last_size(lm, fresh);
    tw_lm_layer(lm, "cache", "Scatter");
    fresh = tw_transpose(b, tw_reshape(b, fresh, TW_DIMS(pass->batch, pass->tokens, heads, size)),
                         (int[]){0, 2, 1, 3});
    if (pass->for_training)
        return fresh;
    tw_id cache = tw_lm_cache_input(
        lm, name, &(tw_type){pass->dtype, 4, {pass->batch, heads, pass->context, size}}, true);
    cache = tw_scatter(b, cache, lm->positions, fresh, 2, NULL);
    tw_lm_cache_output(lm, name, cache);
    return cache;
}

static tw_id count_from(tw_lm_builder *lm, int64_t first, int64_t count) {
    return tw_binary_number(&lm->b, TW_FN_ADD, tw_iota(&lm->b, &(tw_type){TW_I32, 1, {count}}, 0),
                            (double)first);
}

/* Where the position is known the mask is a constant, so a schedule can skip what it hides. */
static tw_id visible_to(tw_lm_builder *lm, tw_lm_range queries) {
    tw_builder *b = &lm->b;
    const tw_lm_pass *pass = lm->pass;
    tw_lm_range keys = seen_by(lm, queries);
    if (pass->position >= 0 && queries.count == 1)
        return TW_NONE;
    tw_id here = pass->position >= 0 ? count_from(lm, pass->position + queries.first, queries.count)
                                     : tw_cast(b, lm->positions, TW_I32);
    here = tw_reshape(b, here, TW_DIMS(queries.count, 1));
    tw_id there = count_from(lm, keys.first, keys.count);
    tw_id visible = tw_binary(b, TW_FN_LESS_EQUAL, there, here);
    if (lm->kind->mixer == TW_LM_SLIDING) {
        tw_id forgotten =
            count_from(lm, keys.first + tw_min(lm->config->window, pass->context), keys.count);
        return tw_binary(b, TW_FN_AND, visible, tw_binary(b, TW_FN_LESS, here, forgotten));
    }
    if (lm->kind->mixer != TW_LM_CHUNKED || keys.count <= lm->config->span)
        return visible;
    tw_id start = tw_binary(b, TW_FN_SUB, here,
                            tw_binary_number(b, TW_FN_REM, here, (double)lm->config->span));
    return tw_binary(b, TW_FN_AND, visible, tw_binary(b, TW_FN_LESS_EQUAL, start, there));
}

tw_id tw_lm_visible(tw_lm_builder *lm) {
    return visible_to(lm, (tw_lm_range){0, lm->pass->tokens});
}

static tw_id hide(tw_lm_builder *lm, tw_id scores, tw_id visible) {
    return visible == TW_NONE
               ? scores
               : tw_select(&lm->b, visible, scores, tw_number(&lm->b, TW_F32, -INFINITY));
}

/* A sink is one more score, which has no value. */
static tw_id softmax_with_sinks(tw_lm_builder *lm, tw_id scores, tw_id sinks) {
    tw_builder *b = &lm->b;
    tw_type type = tw_type_of(b, scores);
    sinks = tw_reshape(b, tw_cast(b, sinks, TW_F32), TW_DIMS(type.dims[1], type.dims[2], 1, 1));
    tw_id largest = tw_reduce(b, TW_REDUCE_MAX, scores, 1U << KEYS_AXIS);
    tw_id powers = tw_unary(b, TW_FN_EXP, tw_binary(b, TW_FN_SUB, scores, largest));
    tw_id total = tw_binary(b, TW_FN_ADD, tw_reduce(b, TW_REDUCE_SUM, powers, 1U << KEYS_AXIS),
                            tw_unary(b, TW_FN_EXP, tw_binary(b, TW_FN_SUB, sinks, largest)));
    return tw_binary(b, TW_FN_MUL, powers, tw_binary(b, TW_FN_DIV, tw_number(b, TW_F32, 1), total));
}

/* The part of the keys or values that some queries see, for every head of a group. */
static tw_id for_group(tw_lm_builder *lm, tw_id x, tw_lm_range queries) {
    if (queries.count < lm->pass->tokens) {
        tw_lm_range keys = seen_by(lm, queries);
        x = tw_slice_axis(&lm->b, x, 2, keys.first - tw_lm_seen(lm).first, keys.count);
    }
    tw_type type = tw_type_of(&lm->b, x);
    return tw_reshape(&lm->b, x,
                      TW_DIMS(type.dims[0], type.dims[1], 1, type.dims[2], type.dims[3]));
}

/* Gives [batch, queries, kv heads, heads of a group, size]. */
static tw_id attend_range(tw_lm_builder *lm, const tw_lm_attending *given, tw_id grouped,
                          tw_lm_range queries) {
    tw_builder *b = &lm->b;
    tw_id scores =
        tw_matmul(b, tw_slice_axis(b, grouped, QUERIES_AXIS, queries.first, queries.count),
                  tw_lm_flip(lm, for_group(lm, given->keys, queries)));
    scores = tw_lm_scale(lm, tw_cast(b, scores, TW_F32), tw_lm_heads_of(lm)->scale);
    scores = tw_lm_cap(lm, scores, lm->config->attention_cap);
    if (given->picked != TW_NONE)
        scores = hide(
            lm, scores,
            tw_reshape(b, given->picked,
                       TW_DIMS(lm->pass->batch, 1, 1, queries.count, tw_lm_last_size(lm, scores))));
    scores = hide(lm, scores, visible_to(lm, queries));
    tw_id weights = given->sinks == TW_NONE ? tw_softmax(b, scores, 1U << KEYS_AXIS)
                                            : softmax_with_sinks(lm, scores, given->sinks);
    return tw_transpose(
        b,
        tw_matmul(b, tw_cast(b, weights, lm->pass->dtype), for_group(lm, given->values, queries)),
        (int[]){0, 3, 1, 2, 4});
}

/* Chunks see nothing of each other, so each attends alone, unless there are very many. */
static int64_t range_after(const tw_lm_builder *lm, int64_t first) {
    enum { MOST_RANGES = 64 };
    const tw_lm_pass *pass = lm->pass;
    int64_t span = lm->config->span, rest = pass->tokens - first;
    if (lm->kind->mixer != TW_LM_CHUNKED || pass->position < 0)
        return rest;
    return tw_min(rest, span * tw_ceil_div(pass->tokens, span * MOST_RANGES) -
                            (pass->position + first) % span);
}

tw_id tw_lm_attend(tw_lm_builder *lm, const tw_lm_attending *given) {
    tw_builder *b = &lm->b;
    const tw_lm_pass *pass = lm->pass;
    int64_t heads = tw_type_of(b, given->queries).dims[1];
    int64_t kv_heads = tw_max(tw_type_of(b, given->keys).dims[1], 1);
    tw_lm_layer(lm, "attention", "Attention");
    tw_id grouped = tw_reshape(b, given->queries,
                               TW_DIMS(pass->batch, pass->tokens, kv_heads, heads / kv_heads,
                                       tw_lm_last_size(lm, given->queries)));
    grouped = tw_transpose(b, grouped, (int[]){0, 2, 3, 1, 4});
    tw_ids pieces = {0};
    for (tw_lm_range queries = {0}; queries.first < pass->tokens; queries.first += queries.count) {
        queries.count = range_after(lm, queries.first);
        TW_PUSH(lm->arena, pieces, attend_range(lm, given, grouped, queries));
    }
    tw_id mixed = pieces.count == 1 ? pieces.items[0] : tw_concat(b, pieces.count, pieces.items, 1);
    return tw_reshape(b, mixed, TW_DIMS(lm->rows, heads, tw_lm_last_size(lm, given->values)));
}
