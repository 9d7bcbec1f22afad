/* Rotary embeddings. */
#include "models/language/parts.h"

/* A dynamic rotation slows frequency i by growth^(2i / (head size - 2)). The growth is 1 until the
 * sequence, with all of this pass's tokens, is longer than the original context. */
static tw_id frequencies_of(tw_lm_builder *lm, const tw_lm_rotation *rotation) {
    tw_builder *b = &lm->b;
    tw_type type = {TW_F32, 1, {rotation->pairs}};
    tw_id frequencies = tw_constant(b, &type, &(tw_data){.bytes = rotation->frequencies});
    if (!rotation->far_frequencies && (rotation->growth == 0 || rotation->pairs == 1))
        return frequencies;
    tw_id last = tw_cast(b, tw_slice_axis(b, lm->positions, 0, lm->pass->tokens - 1, 1), TW_F32);
    tw_id beyond = tw_binary_number(
        b, TW_FN_MAX, tw_binary_number(b, TW_FN_ADD, last, 1 - rotation->original), 0);
    if (rotation->far_frequencies)
        return tw_select(b, tw_binary_number(b, TW_FN_LESS_EQUAL, beyond, 0), frequencies,
                         tw_constant(b, &type, &(tw_data){.bytes = rotation->far_frequencies}));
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
    for (int slides = 0; slides <= lm->config->family->rotates_by_kind; slides++) {
        const tw_lm_rotation *rotation = &lm->config->attention[slides].rotation;
        tw_id angles = tw_binary(b, TW_FN_MUL, turns, frequencies_of(lm, rotation));
        tw_id cosines = tw_unary(b, TW_FN_COS, angles);
        tw_id sines = tw_binary(b, TW_FN_MUL, tw_unary(b, TW_FN_SIN, angles), sign);
        lm->cosines[slides] = lm->cosines[1] =
            tw_cast(b, tw_lm_scale(lm, cosines, rotation->scale), lm->pass->dtype);
        lm->sines[slides] = lm->sines[1] =
            tw_cast(b, tw_lm_scale(lm, sines, rotation->scale), lm->pass->dtype);
    }
}

/* What turns is two halves, and each takes its sine's share from the other. Interleaved pairs come
 * out as halves too: queries and keys are reordered alike, so their products stay the same. */
tw_id tw_lm_rotate(tw_lm_builder *lm, const char *name, tw_id x, int64_t first, bool interleaves) {
    tw_builder *b = &lm->b;
    int slides = lm->kind->mixer == TW_LM_SLIDING;
    int64_t heads = tw_type_of(b, x).dims[1], size = tw_lm_last_size(lm, x);
    int64_t pairs = tw_lm_heads_of(lm)->rotation.pairs, end = first + 2 * pairs;
    int64_t dims[] = {lm->pass->batch, lm->pass->tokens, heads, 2, pairs};
    tw_lm_layer(lm, name, "RotaryEmbedding");
    tw_id halves = tw_lm_columns(lm, x, first, 2 * pairs);
    halves = interleaves
                 ? tw_lm_flip(lm, tw_reshape(b, halves, TW_DIMS(dims[0], dims[1], heads, pairs, 2)))
                 : tw_reshape(b, halves, 5, dims);
    tw_id swapped =
        tw_slice(b, halves, (int64_t[]){0, 0, 0, 1, 0}, (int64_t[]){1, 1, 1, -1, 1}, dims);
    tw_id turned = tw_binary(b, TW_FN_ADD, tw_binary(b, TW_FN_MUL, halves, lm->cosines[slides]),
                             tw_binary(b, TW_FN_MUL, swapped, lm->sines[slides]));
    tw_id pieces[3];
    int count = 0;
    if (first)
        pieces[count++] = tw_lm_columns(lm, x, 0, first);
    pieces[count++] = tw_reshape(b, turned, TW_DIMS(lm->rows, heads, 2 * pairs));
    if (end < size)
        pieces[count++] = tw_lm_columns(lm, x, end, size - end);
    return count == 1 ? pieces[0] : tw_concat(b, count, pieces, 2);
}
