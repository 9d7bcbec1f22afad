/* Choosing each token's experts, and their gates. */
#include "models/language/parts.h"

#include <float.h>
#include <math.h>

/* Strikes out the largest of each row, as minus infinity, so many times. `picks` may be NULL. */
static tw_id strike_best(tw_lm_builder *lm, tw_id x, int64_t count, tw_id *picks) {
    tw_builder *b = &lm->b;
    unsigned last = 1U << tw_max(tw_type_of(b, x).rank - 1, 0);
    tw_id index = tw_iota(b, &(tw_type){TW_I64, 1, {tw_lm_last_size(lm, x)}}, 0);
    for (int64_t i = 0; i < count; i++) {
        tw_id best = tw_reduce(b, TW_REDUCE_ARGMAX, x, last);
        tw_id is_best = tw_binary(b, TW_FN_EQUAL, index, best);
        if (picks)
            picks[i] = best;
        x = tw_select(b, is_best, tw_number(b, TW_F32, -INFINITY), x);
    }
    return x;
}

static tw_id is_among_best(tw_lm_builder *lm, tw_id x, int64_t count, tw_id *picks) {
    return tw_binary_number(&lm->b, TW_FN_EQUAL, strike_best(lm, x, count, picks), -INFINITY);
}

/* A group's merit is the sum of its best two. */
static tw_id keep_best_groups(tw_lm_builder *lm, tw_id merits) {
    tw_builder *b = &lm->b;
    const tw_lm_mixture *m = &lm->config->mixture;
    merits = tw_reshape(b, merits, TW_DIMS(lm->rows, m->groups, m->experts / m->groups));
    tw_id pairs = tw_binary(b, TW_FN_ADD, tw_reduce(b, TW_REDUCE_MAX, merits, 4),
                            tw_reduce(b, TW_REDUCE_MAX, strike_best(lm, merits, 1, NULL), 4));
    tw_id is_kept = is_among_best(lm, tw_reshape(b, pairs, TW_DIMS(lm->rows, m->groups)),
                                  m->chosen_groups, NULL);
    merits = tw_select(b, tw_reshape(b, is_kept, TW_DIMS(lm->rows, m->groups, 1)), merits,
                       tw_number(b, TW_F32, -FLT_MAX));
    return tw_reshape(b, merits, TW_DIMS(lm->rows, m->experts));
}

tw_lm_routing tw_lm_route(tw_lm_builder *lm, tw_id x) {
    tw_builder *b = &lm->b;
    const tw_lm_family *family = lm->config->family;
    const tw_lm_mixture *m = &lm->config->mixture;
    const char *correction = tw_lm_module(lm, TW_LM_NAME_CORRECTION);
    tw_id merits = tw_cast(b,
                           tw_lm_linear(lm, tw_lm_module(lm, TW_LM_NAME_ROUTER), x, m->experts,
                                        family->has_expert_biases),
                           TW_F32);
    tw_id gates =
        family->routes_by_sigmoid ? tw_unary(b, TW_FN_SIGMOID, merits) : tw_softmax(b, merits, 2);
    if (correction)
        merits = tw_binary(
            b, TW_FN_ADD, gates,
            tw_cast(b, tw_lm_weight(lm, TW_LM_BUFFER, correction, TW_DIMS(m->experts)), TW_F32));
    if (m->chosen_groups < m->groups)
        merits = keep_best_groups(lm, merits);
    tw_id *picks = TW_NEW(lm->arena, tw_id, m->chosen);
    tw_id is_picked = is_among_best(lm, merits, m->chosen, picks);
    gates = tw_select(b, is_picked, gates, tw_number(b, TW_F32, 0));
    if (m->normalises_gates)
        gates =
            tw_binary(b, TW_FN_DIV, gates,
                      tw_binary_number(b, TW_FN_ADD, tw_reduce(b, TW_REDUCE_SUM, gates, 2), 1e-20));
    gates = tw_cast(b, tw_lm_scale(lm, gates, m->gate_scale), lm->pass->dtype);
    return (tw_lm_routing){gates, is_picked,
                           tw_cast(b, tw_concat(b, (int)m->chosen, picks, 1), TW_I32)};
}
