/* The attention operators that ONNX Runtime's optimiser and model builder write. */
#include "formats/onnx/ops/attention.h"
#include "formats/onnx/ops/quantised.h"

/* A mask is a length for each sequence, or ends and then starts, or a flag for each key, or a flag
 * for each query and key. */
static tw_id visible_keys(tw_site *s, tw_id mask, tw_id scores) {
    tw_type type = tw_site_type(s, mask);
    int64_t batch = size_along(s, scores, 0);
    mask = cast(s, mask, TW_I64);
    if (type.rank == 2 || type.rank == 3) {
        mask = tw_insert_axis(s, type.rank == 2 ? tw_insert_axis(s, mask, 1) : mask, 1);
        return less(s, like(s, mask, 0), mask);
    }
    if (type.rank != 1 || (type.dims[0] != batch && type.dims[0] != 2 * batch))
        tw_refuse(s, "a mask of %s is not supported", tw_type_text(s->scratch, &type));
    tw_id keys = key_positions(s, scores);
    mask = tw_lay_along(s, mask, 0, 4);
    tw_id visible = less(s, keys, cut(s, mask, 0, 0, batch));
    if (type.dims[0] == batch)
        return visible;
    return combine(s, TW_FN_AND, visible,
                   combine(s, TW_FN_LESS_EQUAL, cut(s, mask, 0, batch, batch), keys));
}

typedef struct {
    tw_id queries, keys, values, mask, bias;
    int64_t past;
} operands;

static tw_id attend(tw_site *s, const operands *o) {
    tw_id scores = biased(s, tw_attention_scores(s, o->queries, o->keys), o->bias);
    double filter = tw_attr_real(s, "mask_filter_value", -10000);
    if (o->mask != TW_NONE) {
        tw_id penalty = like(s, scores, filter);
        tw_id visible = visible_keys(s, o->mask, scores);
        scores = add(s, scores, choose(s, visible, like(s, scores, 0), penalty));
    }
    if (tw_attr_int(s, "unidirectional", 0) && size_along(s, scores, 2) > 1)
        scores =
            keep_only(s, tw_causal(s, scores, tw_number(s->b, TW_I64, (double)o->past)), scores);
    return join_heads(s, tw_attention_mix(s, attention_weights(s, scores), o->values));
}

/* `packed` has queries, keys and values side by side, and `past` keys and values stacked. */
static tw_id attend_packed(tw_site *s, tw_id packed, tw_id mask, tw_id past, tw_id bias) {
    tw_attr_allow_value(s, "do_rotary", 0);
    tw_attr_ignore(s, "rotary_embedding_dim");
    tw_attr_allow_value(s, "past_present_share_buffer", 0);
    const int64_t *stated = tw_attr_sizes(s, "qkv_hidden_sizes", 3, 0);
    tw_id parts[3];
    for (int64_t i = 0, start = 0; i < 3; i++) {
        int64_t width = stated[i] ? stated[i] : size_along(s, packed, 2) / 3;
        parts[i] = tw_split_heads(s, cut(s, packed, 2, start, width), "num_heads");
        if (i > 0 && past != TW_NONE)
            parts[i] = join(s, tw_pick(s, past, 0, i - 1), parts[i], 2);
        start += width;
    }
    if (wants_output(s, 1))
        tw_site_output(s, 1, tw_stack(s, (tw_ids){parts + 1, 2, 2}, 0));
    int64_t earlier = past == TW_NONE ? 0 : size_along(s, past, 3);
    return attend(s, &(operands){parts[0], parts[1], parts[2], mask, bias, earlier});
}

static tw_id projected_attention(tw_site *s) {
    tw_id packed = biased(s, tw_matmul(s->b, s->in[0], s->in[1]), optional_input(s, 2));
    return attend_packed(s, packed, optional_input(s, 3), optional_input(s, 4),
                         optional_input(s, 5));
}

static tw_id quantised_attention(tw_site *s) {
    tw_quantised x = {s->in[0], s->in[3], optional_input(s, 6)};
    tw_quantised weights = {s->in[1], s->in[4], optional_input(s, 7)};
    tw_id packed = add(s, cast(s, tw_real_product(s, x, weights), dtype_of(s, s->in[2])), s->in[2]);
    return attend_packed(s, packed, optional_input(s, 5), optional_input(s, 8), TW_NONE);
}

static tw_id multi_head_attention(tw_site *s) {
    enum { BIAS = 3, MASK, SCORE_BIAS, PAST_KEYS, PAST_VALUES };
    tw_id parts[3];
    for (int64_t i = 0, start = 0; i < 3; i++) {
        tw_id x = s->in[i];
        /* Keys and values that come split into heads have had their bias. */
        if (has_input(s, BIAS) && rank_of(s, x) == 3) {
            x = add(s, x, cut(s, s->in[BIAS], 0, start, size_along(s, x, 2)));
            start += size_along(s, x, 2);
        }
        parts[i] = tw_split_heads(s, x, "num_heads");
    }
    operands o = {parts[0], .mask = optional_input(s, MASK), .bias = optional_input(s, SCORE_BIAS)};
    o.keys = after_past(s, PAST_KEYS, parts[1]);
    o.values = after_past(s, PAST_VALUES, parts[2]);
    o.past = size_along(s, o.keys, 2) - size_along(s, parts[1], 2);
    tw_site_output(s, 1, o.keys);
    tw_site_output(s, 2, o.values);
    return attend(s, &o);
}

static tw_id rotate_at(tw_site *s, tw_id x, tw_id positions, int cosines, bool is_interleaved) {
    tw_require(s, has_input(s, cosines) && has_input(s, cosines + 1), "lacks its tables of angles");
    tw_id rows = tw_gather(s->b, s->in[cosines], positions, 0);
    return tw_rotate(s, x, rows, tw_gather(s->b, s->in[cosines + 1], positions, 0), is_interleaved);
}

/* One number stands for the first of consecutive positions. */
static tw_id all_positions(tw_site *s, tw_id given, int64_t count) {
    return count_of(s, given) == 1 ? add(s, RESHAPE(s, given, 1, 1), tw_count_along(s, count, 1, 2))
                                   : given;
}

static tw_id rotary_embedding(tw_site *s) {
    tw_attr_allow_value(s, "is_packed_batching", 0);
    if (tw_attr_real(s, "scale", 1) != 1)
        tw_refuse(s, "the attribute 'scale' is not supported");
    tw_id x = s->in[0];
    bool is_joined = rank_of(s, x) == 3;
    int64_t heads = tw_attr_int(s, "num_heads", 0),
            turned = tw_attr_int(s, "rotary_embedding_dim", 0);
    tw_require(s, heads || !turned || !is_joined, "needs num_heads with rotary_embedding_dim");
    if (is_joined) {
        if (!heads)
            heads = size_along(s, x, 2) / tw_max(2 * size_along(s, s->in[2], 1), 1);
        x = PERMUTE(s, tw_split_axis(s, x, 2, heads), 0, 2, 1, 3);
    }
    /* ONNX Runtime would read a wider table as if its rows were this short. */
    turned = turned ? turned : size_along(s, x, 3);
    if (size_along(s, s->in[2], 1) != turned / 2)
        tw_refuse(s, "its tables must have %" PRId64 " columns, half of %s", turned / 2,
                  tw_attr_int(s, "rotary_embedding_dim", 0) ? "rotary_embedding_dim" : "a head");
    x = rotate_at(s, x, all_positions(s, s->in[1], size_along(s, x, 2)), 2,
                  tw_attr_int(s, "interleaved", 0));
    return is_joined ? join_heads(s, x) : x;
}

/* A cache of `capacity` positions, with `fresh` after each sequence's `earlier` ones, [batch, 1].
 * It is gathered, not scattered, so that a chip can do it. */
static tw_id updated_cache(tw_site *s, tw_id past, tw_id fresh, tw_id earlier, int64_t capacity) {
    tw_type type = tw_site_type(s, fresh);
    double count = (double)type.dims[2];
    tw_id offsets = subtract(s, tw_count_along(s, capacity, 1, 2), earlier);
    tw_id firsts = times(s, tw_count_along(s, type.dims[0], 0, 2), count);
    tw_id rows = tw_merge_axes(s, PERMUTE(s, fresh, 0, 2, 1, 3), 0);
    tw_id moved = tw_gather(s->b, rows, add(s, firsts, clamp(s, offsets, 0, count - 1)), 0);
    offsets = tw_insert_axis(s, tw_insert_axis(s, offsets, 1), 3);
    tw_id cache = choose(s, with_number(s, TW_FN_LESS, offsets, count),
                         PERMUTE(s, moved, 0, 2, 1, 3), like(s, fresh, 0));
    if (past == TW_NONE || size_along(s, past, 2) == 0)
        return cache;
    past = tw_pad_axis(s, past, 2, 0, capacity - size_along(s, past, 2), 0);
    return choose(s, is_negative(s, offsets), past, cache);
}

enum { PAST_KEYS = 3, PAST_VALUES, LAST_KEYS, TOTAL, COSINES, SINES, POSITIONS, SCORE_BIAS };

static void split_grouped(tw_site *s, tw_id *parts) {
    int64_t heads = tw_attr_size(s, "num_heads"), shared = tw_attr_size(s, "kv_num_heads");
    tw_id x = s->in[0];
    if (has_input(s, 1)) {
        for (int i = 0; i < 3; i++)
            parts[i] = tw_split_heads(s, optional_input(s, i), i ? "kv_num_heads" : "num_heads");
        return;
    }
    x = PERMUTE(s, tw_split_axis(s, x, 2, heads + 2 * shared), 0, 2, 1, 3);
    for (int i = 0; i < 3; i++)
        parts[i] = cut(s, x, 1, i ? heads + (i - 1) * shared : 0, i ? shared : heads);
}

/* On a first prompt, ONNX Runtime counts every sequence on from the first of the position_ids. */
static void rotate_grouped(tw_site *s, tw_id *parts, tw_id positions, bool is_first_prompt) {
    if (has_input(s, POSITIONS)) {
        tw_id given = s->in[POSITIONS];
        given = is_first_prompt ? cut(s, tw_lay_along(s, given, 0, 1), 0, 0, 1) : given;
        positions = all_positions(s, given, size_along(s, parts[0], 2));
    }
    bool is_interleaved = tw_attr_int(s, "rotary_interleaved", 0);
    ignore_input(s, COSINES); /* without do_rotary */
    ignore_input(s, SINES);
    for (int i = 0; tw_attr_int(s, "do_rotary", 0) && i < 2; i++)
        parts[i] = rotate_at(s, parts[i], positions, COSINES, is_interleaved);
}

static tw_id grouped_query_attention(tw_site *s) {
    /* These go with inputs and outputs that are refused. */
    tw_attr_ignore(s, "qk_output qk_norm_epsilon q_norm_epsilon k_norm_epsilon");
    tw_attr_choice(s, "k_quant_type", "NONE");
    tw_attr_choice(s, "v_quant_type", "NONE");
    tw_attr_allow_value(s, "kv_cache_bit_width", 0);
    tw_attr_allow_value(s, "causal", 1);
    tw_attr_allow_value(s, "sliding_window_cache", 0);
    if (tw_attr_int(s, "smooth_softmax", 0) > 0)
        tw_refuse(s, "the attribute 'smooth_softmax' is not supported");
    tw_require(s, has_input(s, LAST_KEYS) && has_input(s, TOTAL), "lacks its sequence lengths");
    tw_id parts[3];
    split_grouped(s, parts);
    int64_t count = size_along(s, parts[0], 2);
    int64_t capacity = tw_site_needed_int(s, s->in[TOTAL], "total_sequence_length");
    tw_require(s, capacity >= count, "total_sequence_length is less than the new positions");
    tw_id last = tw_lay_along(s, cast(s, s->in[LAST_KEYS], TW_I64), 0, 2);
    tw_id earlier = capacity == count ? like(s, last, 0) : plus(s, last, 1 - (double)count);
    tw_id positions = add(s, earlier, tw_count_along(s, count, 1, 2));
    rotate_grouped(s, parts, positions, capacity == count);
    if (has_input(s, PAST_KEYS))
        capacity = tw_max(capacity, size_along(s, s->in[PAST_KEYS], 2));
    for (int i = 1; i < 3; i++) {
        tw_id past = optional_input(s, PAST_KEYS + i - 1);
        if (capacity > count)
            parts[i] = updated_cache(s, past, parts[i], earlier, capacity);
        tw_site_output(s, i, parts[i]);
    }
    tw_id scores = tw_soft_cap(s, tw_attention_scores(s, parts[0], parts[1]));
    if (has_input(s, SCORE_BIAS)) {
        tw_id bias = s->in[SCORE_BIAS];
        scores = add(s, scores, tw_pad_axis(s, bias, 3, 0, capacity - size_along(s, bias, 3), 0));
    }
    /* The padding after a short prompt sees what its last token does. */
    positions = combine(s, TW_FN_MIN, positions, last);
    tw_id age = subtract(s, tw_insert_axis(s, tw_insert_axis(s, positions, 1), 3),
                         key_positions(s, scores));
    int64_t window = tw_attr_int(s, "local_window_size", -1);
    tw_id allowed = clamp(s, age, 0, (double)(window > 0 ? window - 1 : capacity));
    scores = keep_only(s, combine(s, TW_FN_EQUAL, age, allowed), scores);
    return join_heads(s, tw_attention_mix(s, attention_weights(s, scores), parts[2]));
}

static const tw_onnx_operator rows[] = {
    {"com.microsoft.Attention", projected_attention, .inputs = {2, 6}, .in_f32 = true,
     .note = "No rotary embedding, shared cache buffer or four-dimensional mask."},
    {"com.microsoft.GroupQueryAttention", grouped_query_attention, .inputs = {1, 11},
     .in_f32 = true,
     .note = "`total_sequence_length` decides a shape. No smooth softmax or quantised cache."},
    {"com.microsoft.MultiHeadAttention", multi_head_attention, .inputs = {3, 8}, .in_f32 = true,
     .note = "Separate queries, keys and values."},
    {"com.microsoft.QAttention", quantised_attention, .inputs = {5, 9}},
    {"com.microsoft.RotaryEmbedding", rotary_embedding, .inputs = {4, 4}, .in_f32 = true},
};
TW_ONNX_FAMILY(fused_attention, "Fused attention", rows);
