/* Linear attention over a state. One token updates the state directly. A prompt goes in blocks of
 * tokens: within each, attention is a masked product, and only the state passes from one to the
 * next. */
#include "models/language/parts.h"

#include "base/integer.h"

#include <math.h>

/* Operands are [blocks, batch, key heads, value heads of each, tokens of a block, size]. */
enum { RANK = 6, TOKENS_AXIS = 4, BLOCK_TOKENS = 64 };

typedef struct {
    tw_id queries, keys, values, log_decays, strengths;
    tw_id state; /* f32, with the key size in the tokens' place */
    int64_t blocks, length;
} scan;

static tw_id times(tw_lm_builder *lm, tw_id x, tw_id factor) {
    tw_builder *b = &lm->b;
    return tw_binary(b, TW_FN_MUL, tw_cast(b, x, TW_F32), tw_cast(b, factor, TW_F32));
}

/* In the model's type, as the arrays multiply. */
static tw_id product(tw_lm_builder *lm, tw_id x, tw_id y) {
    tw_builder *b = &lm->b;
    tw_dtype dtype = lm->pass->dtype;
    return tw_cast(b, tw_matmul(b, tw_cast(b, x, dtype), tw_cast(b, y, dtype)), TW_F32);
}

/* Tokens of zeros fill the last block. They neither decay the state nor add to it. */
static tw_id in_blocks(tw_lm_builder *lm, const scan *s, tw_id x, int64_t key_heads) {
    tw_builder *b = &lm->b;
    tw_type type = tw_type_of(b, x);
    int64_t batch = lm->pass->batch, tokens = lm->pass->tokens, heads = type.dims[1];
    int64_t size = type.rank == 3 ? type.dims[2] : 1, padding = s->blocks * s->length - tokens;
    x = tw_reshape(b, x, TW_DIMS(batch, tokens, heads, size));
    if (padding)
        x = tw_pad(b, x, (int64_t[]){0, 0, 0, 0}, (int64_t[]){0, padding, 0, 0}, NULL,
                   (tw_scalar){0});
    x = tw_reshape(b, x, TW_DIMS(batch, s->blocks, s->length, key_heads, heads / key_heads, size));
    return tw_transpose(b, x, (int[]){1, 0, 3, 4, 2, 5});
}

static tw_id read_state(tw_lm_builder *lm, tw_id state, tw_id by) {
    return tw_reduce(&lm->b, TW_REDUCE_SUM, times(lm, state, tw_lm_flip(lm, by)),
                     1U << TOKENS_AXIS);
}

static tw_id scan_token(tw_lm_builder *lm, scan *s) {
    tw_builder *b = &lm->b;
    tw_id values = tw_cast(b, s->values, TW_F32);
    s->state = times(lm, s->state, tw_unary(b, TW_FN_EXP, s->log_decays));
    if (s->strengths != TW_NONE)
        values = times(lm, tw_binary(b, TW_FN_SUB, values, read_state(lm, s->state, s->keys)),
                       s->strengths);
    s->state = tw_binary(b, TW_FN_ADD, s->state, times(lm, tw_lm_flip(lm, s->keys), values));
    return read_state(lm, s->state, s->queries);
}

static tw_id index_along(tw_lm_builder *lm, const scan *s, int axis) {
    return tw_iota(&lm->b, &(tw_type){TW_I32, 2, {s->length, s->length}}, axis);
}

/* The inverse of 1 + the part of `overlaps` below the diagonal. Each round doubles the blocks on
 * the diagonal that are inverted; a power series would be shorter, but loses all its digits. */
static tw_id invert(tw_lm_builder *lm, const scan *s, tw_id overlaps) {
    tw_builder *b = &lm->b;
    tw_id row = index_along(lm, s, 0), column = index_along(lm, s, 1);
    tw_id inverse = tw_cast(b, tw_binary(b, TW_FN_EQUAL, row, column), TW_F32);
    for (int64_t size = 1; size < s->length; size *= 2) {
        tw_id apart =
            tw_binary_number(b, TW_FN_DIV, tw_binary(b, TW_FN_XOR, row, column), (double)size);
        tw_id corners = tw_select(b, tw_binary_number(b, TW_FN_EQUAL, apart, 1), overlaps,
                                  tw_number(b, TW_F32, 0));
        if (size > 1)
            corners = product(lm, product(lm, inverse, corners), inverse);
        inverse = tw_binary(b, TW_FN_SUB, inverse, corners);
    }
    return inverse;
}

static tw_id block_of(tw_lm_builder *lm, tw_id x, int64_t block) {
    return tw_slice_axis(&lm->b, x, 0, block, 1);
}

static tw_id join(tw_lm_builder *lm, const tw_id *pieces, int64_t count) {
    return count == 1 ? pieces[0] : tw_concat(&lm->b, (int)count, pieces, 0);
}

static tw_id scan_blocks(tw_lm_builder *lm, scan *s) {
    tw_builder *b = &lm->b;
    tw_dtype dtype = lm->pass->dtype;
    tw_id summed = tw_scan(b, TW_REDUCE_SUM, s->log_decays, TOKENS_AXIS);
    tw_id whole = tw_slice_axis(b, summed, TOKENS_AXIS, s->length - 1, 1);
    tw_id since_start = tw_unary(b, TW_FN_EXP, summed), of_block = tw_unary(b, TW_FN_EXP, whole);
    tw_id is_earlier = tw_binary(b, TW_FN_LESS_EQUAL, index_along(lm, s, 1), index_along(lm, s, 0));
    tw_id between =
        tw_unary(b, TW_FN_EXP,
                 tw_select(b, is_earlier, tw_binary(b, TW_FN_SUB, summed, tw_lm_flip(lm, summed)),
                           tw_number(b, TW_F32, -INFINITY)));
    tw_id lasting = tw_cast(
        b,
        tw_lm_flip(
            lm, times(lm, s->keys, tw_unary(b, TW_FN_EXP, tw_binary(b, TW_FN_SUB, whole, summed)))),
        dtype);

    /* Under the delta rule, what a block writes is `values` less `erasers` times its first state.
     */
    tw_id values = s->values, erasers = TW_NONE, gains = TW_NONE;
    if (s->strengths != TW_NONE) {
        tw_id overlaps = times(lm, product(lm, s->keys, tw_lm_flip(lm, s->keys)), between);
        tw_id inverse = invert(lm, s, times(lm, overlaps, s->strengths));
        values = product(lm, inverse, times(lm, values, s->strengths));
        erasers = tw_cast(
            b, product(lm, inverse, times(lm, s->keys, times(lm, s->strengths, since_start))),
            dtype);
    } else {
        gains = product(lm, lasting, values);
    }
    tw_id *states = TW_NEW(lm->arena, tw_id, s->blocks),
          *written = TW_NEW(lm->arena, tw_id, s->blocks);
    for (int64_t i = 0; i < s->blocks && b->status == TW_OK; i++) {
        states[i] = tw_cast(b, s->state, dtype);
        if (erasers != TW_NONE)
            written[i] = tw_cast(b,
                                 tw_binary(b, TW_FN_SUB, block_of(lm, values, i),
                                           product(lm, block_of(lm, erasers, i), states[i])),
                                 dtype);
        tw_id gain = erasers != TW_NONE ? product(lm, block_of(lm, lasting, i), written[i])
                                        : block_of(lm, gains, i);
        s->state = tw_binary(b, TW_FN_ADD, times(lm, s->state, block_of(lm, of_block, i)), gain);
    }
    tw_id scores = times(lm, product(lm, s->queries, tw_lm_flip(lm, s->keys)), between);
    tw_id within = product(lm, scores, erasers != TW_NONE ? join(lm, written, s->blocks) : values);
    tw_id before = product(lm, s->queries, join(lm, states, s->blocks));
    return tw_binary(b, TW_FN_ADD, within, times(lm, before, since_start));
}

tw_id tw_lm_scan(tw_lm_builder *lm, const tw_lm_scanning *given) {
    tw_builder *b = &lm->b;
    int64_t batch = lm->pass->batch, tokens = lm->pass->tokens;
    tw_type keys = tw_type_of(b, given->keys), values = tw_type_of(b, given->values);
    if (b->status != TW_OK)
        return TW_NONE;
    int64_t groups = keys.dims[1], heads = values.dims[1], size = values.dims[2];
    tw_type state = {TW_F32, 4, {batch, heads, keys.dims[2], size}};
    tw_lm_layer(lm, "recurrence", "LinearAttention");
    scan s = {.blocks = tw_ceil_div(tokens, BLOCK_TOKENS), .length = tw_min(tokens, BLOCK_TOKENS)};
    s.queries = in_blocks(lm, &s, given->queries, groups);
    s.keys = in_blocks(lm, &s, given->keys, groups);
    s.values = in_blocks(lm, &s, given->values, groups);
    s.log_decays = in_blocks(lm, &s, given->log_decays, groups);
    s.strengths =
        given->strengths == TW_NONE ? TW_NONE : in_blocks(lm, &s, given->strengths, groups);
    s.state = tw_reshape(b, tw_lm_cache_input(lm, "state", &state, false), RANK,
                         (int64_t[]){1, batch, groups, heads / groups, keys.dims[2], size});
    tw_id read = tw_cast(b, tokens == 1 ? scan_token(lm, &s) : scan_blocks(lm, &s), values.dtype);
    tw_lm_cache_output(lm, "state", tw_reshape(b, s.state, state.rank, state.dims));
    read = tw_reshape(b, tw_transpose(b, read, (int[]){1, 0, 4, 2, 3, 5}),
                      TW_DIMS(batch, s.blocks * s.length, heads, size));
    return tw_reshape(b, tw_slice_axis(b, read, 1, 0, tokens), values.rank, values.dims);
}
