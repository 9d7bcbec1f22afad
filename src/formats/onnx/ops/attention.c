#include "formats/onnx/ops/attention.h"

tw_id tw_split_heads(tw_site *s, tw_id x, const char *count_attribute) {
    if (rank_of(s, x) == 4) {
        int64_t heads = size_along(s, x, 1), stated = tw_attr_int(s, count_attribute, 0);
        tw_require(s, !stated || stated == heads,
                   "%s is %" PRId64 ", but an input has %" PRId64 " heads", count_attribute, stated,
                   heads);
        return x;
    }
    tw_site_ranked(s, x, 3, "an input that is not split into heads");
    return PERMUTE(s, tw_split_axis(s, x, 2, tw_attr_size(s, count_attribute)), 0, 2, 1, 3);
}

static tw_id shared_between(tw_site *s, tw_id x, tw_id queries) {
    int64_t heads = size_along(s, queries, 1), own = size_along(s, x, 1);
    tw_require(s, own > 0 && heads % own == 0, "%" PRId64 " heads cannot share %" PRId64, heads,
               own);
    return tw_repeat(s, x, 1, heads / own);
}

static double scale_for(tw_site *s, tw_id queries) {
    double scale = tw_attr_real(s, "scale", 0);
    return scale != 0 ? scale : 1 / sqrt((double)size_along(s, queries, 3));
}

tw_id tw_attention_scores(tw_site *s, tw_id queries, tw_id keys) {
    tw_id transposed = PERMUTE(s, shared_between(s, keys, queries), 0, 1, 3, 2);
    return times(s, tw_matmul(s->b, queries, transposed), scale_for(s, queries));
}

tw_id tw_attention_mix(tw_site *s, tw_id weights, tw_id values) {
    return tw_matmul(s->b, weights,
                     cast(s, shared_between(s, values, weights), dtype_of(s, weights)));
}

tw_id tw_soft_cap(tw_site *s, tw_id scores) {
    double cap = tw_attr_real(s, "softcap", 0);
    return cap > 0 ? times(s, apply(s, TW_FN_TANH, times(s, scores, 1 / cap)), cap) : scores;
}

tw_id tw_causal(tw_site *s, tw_id scores, tw_id first) {
    tw_id queries = add(s, tw_count_along(s, size_along(s, scores, 2), 2, 4), first);
    return combine(s, TW_FN_LESS_EQUAL, key_positions(s, scores), queries);
}

tw_id tw_rotate(tw_site *s, tw_id x, tw_id cosines, tw_id sines, bool is_interleaved) {
    int64_t pairs = tw_site_ranked(s, cosines, 3, "the angles").dims[2];
    int64_t depth = size_along(s, x, 3), step = is_interleaved ? 2 : 1;
    tw_id first = tw_strided(s, x, 3, 0, step, pairs);
    tw_id second = tw_strided(s, x, 3, is_interleaved ? 1 : pairs, step, pairs);
    cosines = tw_insert_axis(s, cosines, 1);
    sines = tw_insert_axis(s, sines, 1);
    tw_id turned[2];
    turned[0] = multiply(s, first, cosines);
    turned[0] = subtract(s, turned[0], multiply(s, second, sines));
    turned[1] = multiply(s, first, sines);
    turned[1] = add(s, turned[1], multiply(s, second, cosines));
    tw_id y = is_interleaved ? tw_merge_axes(s, tw_stack(s, (tw_ids){turned, 2, 2}, 4), 3)
                             : tw_concat(s->b, 2, turned, 3);
    return depth > 2 * pairs ? join(s, y, cut(s, x, 3, 2 * pairs, depth - 2 * pairs), 3) : y;
}

enum { QUERIES, KEYS, VALUES, MASK, PAST_KEYS, PAST_VALUES, KEY_COUNTS };

typedef struct {
    tw_id bias, visible; /* TW_NONE if there is none */
} masks;

static tw_id both(tw_site *s, tw_id visible, tw_id also) {
    return visible == TW_NONE ? also : combine(s, TW_FN_AND, visible, also);
}

/* The new queries follow the past. In a cache that is kept outside, they are its last keys. */
static tw_id first_query(tw_site *s, tw_id scores) {
    if (has_input(s, PAST_KEYS))
        return tw_number(s->b, TW_I64, (double)size_along(s, s->in[PAST_KEYS], 2));
    if (!has_input(s, KEY_COUNTS))
        return tw_number(s->b, TW_I64, 0);
    return plus(s, tw_lay_along(s, s->in[KEY_COUNTS], 0, 4), -(double)size_along(s, scores, 2));
}

static masks masks_of(tw_site *s, tw_id scores) {
    masks m = {TW_NONE, TW_NONE};
    if (has_input(s, MASK)) {
        bool is_flags = dtype_of(s, s->in[MASK]) == TW_BOOL;
        int64_t short_by = size_along(s, scores, 3) - size_along(s, s->in[MASK], -1);
        tw_id mask = is_flags ? s->in[MASK] : cast(s, s->in[MASK], dtype_of(s, scores));
        /* Before opset 24 a mask that is too short can only broadcast. */
        if (s->opset >= 24 || size_along(s, mask, -1) > 1)
            mask = tw_pad_axis(s, mask, -1, 0, tw_max(short_by, 0), is_flags ? 0 : -INFINITY);
        *(is_flags ? &m.visible : &m.bias) = mask;
    }
    if (tw_attr_int(s, "is_causal", 0))
        m.visible = both(s, m.visible, tw_causal(s, scores, first_query(s, scores)));
    if (has_input(s, KEY_COUNTS)) {
        tw_id counts = tw_lay_along(s, s->in[KEY_COUNTS], 0, 4);
        m.visible = both(s, m.visible, less(s, key_positions(s, scores), counts));
    }
    return m;
}

/* A query that sees no key gives zeros, where the softmax alone would give NaN. */
static tw_id sees_a_key(tw_site *s, masks m) {
    if (!has_input(s, MASK) && !has_input(s, KEY_COUNTS))
        return tw_number(s->b, TW_BOOL, 1);
    if (m.bias != TW_NONE)
        m.visible =
            both(s, m.visible, apply(s, TW_FN_NOT, with_number(s, TW_FN_EQUAL, m.bias, -INFINITY)));
    return tw_reduce(s->b, TW_REDUCE_MAX, m.visible, 1U << (rank_of(s, m.visible) - 1));
}

static tw_id attention(tw_site *s) {
    tw_id queries = tw_split_heads(s, s->in[QUERIES], "q_num_heads");
    tw_id keys = after_past(s, PAST_KEYS, tw_split_heads(s, s->in[KEYS], "kv_num_heads"));
    tw_id values = after_past(s, PAST_VALUES, tw_split_heads(s, s->in[VALUES], "kv_num_heads"));
    tw_id stages[4];
    stages[0] = tw_attention_scores(s, queries, keys);
    stages[1] = tw_soft_cap(s, stages[0]);
    masks hiding = masks_of(s, stages[1]);
    stages[2] = biased(s, stages[1], hiding.bias);
    if (hiding.visible != TW_NONE)
        stages[2] = keep_only(s, hiding.visible, stages[2]);
    tw_id wide = cast(s, stages[2], tw_attr_precision(s, "softmax_precision", stages[2]));
    tw_id weights = cast(s, attention_weights(s, wide), dtype_of(s, stages[2]));
    tw_id sees = sees_a_key(s, hiding);
    stages[3] = choose(s, sees, weights, like(s, weights, 0));
    int64_t shown = tw_attr_int(s, "qk_matmul_output_mode", 0);
    tw_require(s, shown >= 0 && shown < TW_LENGTH(stages), "qk_matmul_output_mode must be 0 to 3");
    tw_site_output(s, 1, keys);
    tw_site_output(s, 2, values);
    tw_site_output(s, 3, stages[shown]);
    tw_id y = tw_attention_mix(s, weights, values);
    y = choose(s, sees, y, like(s, y, 0));
    return rank_of(s, s->in[QUERIES]) == 3 ? join_heads(s, y) : y;
}

static tw_id rotary_embedding(tw_site *s) {
    tw_id x = tw_split_heads(s, s->in[0], "num_heads"), angles[2];
    int64_t turned = tw_attr_int(s, "rotary_embedding_dim", 0);
    for (int i = 0; i < 2; i++) {
        angles[i] = has_input(s, 3) ? tw_gather(s->b, s->in[1 + i], s->in[3], 0) : s->in[1 + i];
        angles[i] = tw_strided(s, angles[i], -1, 0, 1, (turned ? turned : size_along(s, x, 3)) / 2);
    }
    tw_id y = tw_rotate(s, x, angles[0], angles[1], tw_attr_int(s, "interleaved", 0));
    return rank_of(s, s->in[0]) == 3 ? join_heads(s, y) : y;
}

/* A state of [batch, heads, key depth, value depth] decays, and learns each key's value. */
static tw_id linear_attention(tw_site *s) {
    enum { PAST_STATE = 3, DECAY, RATE };
    enum { NODES_A_STEP = 20 };
    tw_attr_ignore(s, "chunk_size"); /* It is a hint for speed. */
    enum { GATED_DELTA, GATED, DELTA, LINEAR };
    int rule = tw_attr_choice(s, "update_rule", "gated_delta gated delta linear");
    bool decays = rule == GATED_DELTA || rule == GATED,
         learns = rule == GATED_DELTA || rule == DELTA;
    tw_require(s, has_input(s, DECAY) == decays && has_input(s, RATE) == learns,
               "its decay and beta inputs do not suit its update_rule");
    tw_id queries = tw_split_heads(s, s->in[QUERIES], "q_num_heads");
    tw_id keys = PERMUTE(s, tw_split_heads(s, s->in[KEYS], "kv_num_heads"), 0, 1, 3, 2);
    tw_id values = tw_split_heads(s, s->in[VALUES], "kv_num_heads");
    tw_id decay = TW_NONE, rate = TW_NONE;
    if (has_input(s, DECAY))
        decay = apply(s, TW_FN_EXP,
                      PERMUTE(s, tw_split_heads(s, s->in[DECAY], "kv_num_heads"), 0, 1, 3, 2));
    if (has_input(s, RATE))
        rate = tw_insert_axis(s, PERMUTE(s, s->in[RATE], 0, 2, 1), 3);
    tw_type type = tw_site_type(s, keys);
    int64_t steps = type.dims[3];
    tw_site_reserve_nodes(s, steps * NODES_A_STEP);
    type.dims[3] = size_along(s, values, 3);
    tw_id state =
        has_input(s, PAST_STATE) ? cast(s, s->in[PAST_STATE], type.dtype) : filled(s, type, 0);
    tw_ids outputs = {0};
    for (int64_t t = 0; t < steps; t++) {
        tw_id key = cut(s, keys, 3, t, 1), value = cut(s, values, 2, t, 1);
        if (decay != TW_NONE)
            state = multiply(s, state, cut(s, decay, 3, t, 1));
        if (rate != TW_NONE) {
            tw_id surprise = subtract(s, value, sum_over(s, multiply(s, state, key), 1U << 2));
            value = multiply(s, surprise, cut(s, rate, 2, t, 1));
        }
        state = add(s, state, multiply(s, key, value));
        TW_PUSH(s->scratch, outputs, tw_attention_mix(s, cut(s, queries, 2, t, 1), state));
    }
    tw_site_output(s, 1, state);
    tw_id y = tw_concat(s->b, outputs.count, outputs.items, 2);
    return join_heads(s, times(s, y, scale_for(s, queries)));
}

static const tw_onnx_operator rows[] = {
    {"Attention", attention, .inputs = {3, 7}, .in_f32 = true},
    {"LinearAttention", linear_attention, .inputs = {3, 6}, .in_f32 = true, .note = "Unrolled."},
    {"RotaryEmbedding", rotary_embedding, .inputs = {3, 4}, .in_f32 = true},
};
TW_ONNX_FAMILY(attention, "Attention", rows);
