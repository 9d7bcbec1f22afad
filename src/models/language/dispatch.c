/* Giving each token a slot with each of its experts, in the order of the tokens. */
#include "models/language/parts.h"

#include <math.h>

/* Inclusive, down the tokens of [tokens, experts]. In two levels, as a chip scans short rows. */
static tw_id running_counts(tw_lm_builder *lm, tw_id x) {
    enum { LONGEST_RUN = 1024 };
    tw_builder *b = &lm->b;
    int64_t experts = tw_lm_last_size(lm, x), runs = tw_ceil_div(lm->rows, LONGEST_RUN);
    int64_t length = tw_ceil_div(lm->rows, runs);
    if (runs == 1)
        return tw_scan(b, TW_REDUCE_SUM, x, 0);
    x = tw_pad(b, x, (int64_t[]){0, 0}, (int64_t[]){runs * length - lm->rows, 0}, NULL,
               (tw_scalar){0});
    x = tw_scan(b, TW_REDUCE_SUM, tw_reshape(b, x, TW_DIMS(runs, length, experts)), 1);
    tw_id totals = tw_slice_axis(b, x, 1, length - 1, 1);
    x = tw_binary(b, TW_FN_ADD, x,
                  tw_binary(b, TW_FN_SUB, tw_scan(b, TW_REDUCE_SUM, totals, 0), totals));
    return tw_slice_axis(b, tw_reshape(b, x, TW_DIMS(runs * length, experts)), 0, 0, lm->rows);
}

/* From [tokens, experts] to [tokens, chosen, 1]. A gather would move each number by itself. */
static tw_id of_picks(tw_lm_builder *lm, tw_id picks, tw_id x) {
    tw_builder *b = &lm->b;
    int64_t experts = tw_lm_last_size(lm, x);
    tw_id is_picked =
        tw_binary(b, TW_FN_EQUAL, picks, tw_iota(b, &(tw_type){TW_I32, 1, {experts}}, 0));
    x = tw_select(b, is_picked, tw_reshape(b, x, TW_DIMS(lm->rows, 1, experts)),
                  tw_number(b, tw_type_of(b, x).dtype, 0));
    return tw_reduce(b, TW_REDUCE_SUM, x, 4);
}

static void note_need(tw_lm_builder *lm, tw_id counts, int64_t room) {
    tw_builder *b = &lm->b;
    tw_id most = tw_reduce(b, TW_REDUCE_MAX, tw_slice_axis(b, counts, 0, lm->rows - 1, 1), 2);
    lm->needed_room = tw_binary(b, TW_FN_MAX, most,
                                lm->room ? lm->needed_room : tw_number(b, TW_I32, (double)room));
    lm->room = room;
}

tw_lm_dispatch tw_lm_assign_slots(tw_lm_builder *lm, const tw_lm_routing *routing, int64_t room) {
    tw_builder *b = &lm->b;
    const tw_lm_mixture *m = &lm->config->mixture;
    int64_t pairs = lm->rows * m->chosen;
    tw_id picks = tw_reshape(b, routing->picks, TW_DIMS(lm->rows, m->chosen, 1));
    tw_id counts = running_counts(lm, tw_cast(b, routing->is_picked, TW_I32));
    if (room < lm->rows)
        note_need(lm, counts, room);
    tw_id place = tw_binary_number(b, TW_FN_MIN, of_picks(lm, picks, counts), (double)room);
    tw_id first = tw_binary_number(b, TW_FN_MUL, picks, (double)room);
    tw_id slots =
        tw_reshape(b, tw_binary(b, TW_FN_ADD, first, tw_binary_number(b, TW_FN_SUB, place, 1)),
                   TW_DIMS(pairs));
    tw_id owners =
        tw_reshape(b, tw_iota(b, &(tw_type){TW_I32, 2, {lm->rows, m->chosen}}, 0), TW_DIMS(pairs));
    tw_id empty = tw_full(b, &(tw_type){TW_I32, 1, {m->experts * room}}, 0);
    return (tw_lm_dispatch){slots, tw_scatter(b, empty, slots, owners, 0, NULL),
                            tw_reshape(b, of_picks(lm, picks, routing->gates), TW_DIMS(pairs, 1))};
}

tw_id tw_lm_guard_room(tw_lm_builder *lm, tw_id logits) {
    tw_builder *b = &lm->b;
    if (!lm->room)
        return logits;
    tw_lm_layer(lm, TW_LM_EXPERT_TOKENS, "Where");
    tw_id size = tw_reshape(b, tw_cast(b, lm->needed_room, TW_I64), 0, (int64_t[]){0});
    TW_PUSH(b->graph->arena, b->graph->sizes,
            (tw_data_size){TW_LM_EXPERT_TOKENS, "Experts", size, lm->room, INT64_MAX,
                           lm->pass->expert_tokens ? TW_SIZE_MEASURED : TW_SIZE_STATED});
    return tw_select(b, tw_binary_number(b, TW_FN_LESS_EQUAL, lm->needed_room, (double)lm->room),
                     logits, tw_number(b, TW_F32, NAN));
}
