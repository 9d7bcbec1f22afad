/* The parts of attention, on tensors of [batch, heads, positions, depth]. */
#ifndef TW_FORMATS_ONNX_OPS_ATTENTION_H
#define TW_FORMATS_ONNX_OPS_ATTENTION_H

#include "formats/onnx/compose.h"

/* From [batch, positions, heads * depth]; a tensor that has heads already is left as it is. */
tw_id tw_split_heads(tw_site *s, tw_id x, const char *count_attribute);

static inline tw_id join_heads(tw_site *s, tw_id x) {
    return tw_merge_axes(s, PERMUTE(s, x, 0, 2, 1, 3), 2);
}

/* Puts an input of earlier positions, if it is there, in front. */
static inline tw_id after_past(tw_site *s, int input, tw_id x) {
    return has_input(s, input) ? join(s, s->in[input], x, 2) : x;
}

/* In these two, several heads of queries may share one of keys or values. The scores are scaled by
 * the attribute `scale`. */
tw_id tw_attention_scores(tw_site *s, tw_id queries, tw_id keys);
tw_id tw_attention_mix(tw_site *s, tw_id weights, tw_id values);
/* Applies the attribute `softcap`. */
tw_id tw_soft_cap(tw_site *s, tw_id scores);

static inline tw_id keep_only(tw_site *s, tw_id visible, tw_id scores) {
    return choose(s, visible, scores, like(s, scores, -INFINITY));
}

static inline tw_id key_positions(tw_site *s, tw_id scores) {
    return tw_count_along(s, size_along(s, scores, 3), 3, 4);
}

static inline tw_id attention_weights(tw_site *s, tw_id scores) {
    return tw_softmax(s->b, scores, 1U << 3);
}

/* Whether a key does not come after a query. The first query is at the int64 position `first`. */
tw_id tw_causal(tw_site *s, tw_id scores, tw_id first);

/* Turns pairs among the first elements of each head. The angles are [batch, positions, pairs]. */
tw_id tw_rotate(tw_site *s, tw_id x, tw_id cosines, tw_id sines, bool is_interleaved);

#endif
