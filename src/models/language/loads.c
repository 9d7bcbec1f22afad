/* The tokens that a seeded, uniform routing gives each expert. */
#include "models/language/parts.h"

#include "base/order.h"
#include "base/random.h"

#include <stdlib.h>

/* One draw stands for every block and step, so it is the
 * mean of several, rank by rank. Past MOST_DRAWN tokens, the rest are shared evenly. */
int64_t *tw_lm_draw_loads(tw_lm_builder *lm) {
    enum { DRAWS = 8, MOST_DRAWN = 4096 };
    int64_t experts = lm->config->mixture.experts, chosen = lm->config->mixture.chosen;
    int64_t *loads = TW_NEW(lm->arena, int64_t, experts);
    int64_t *order = TW_NEW(lm->arena, int64_t, experts);
    int64_t drawn = tw_min(lm->rows, MOST_DRAWN);
    tw_random random = {(uint64_t)lm->rows};
    for (int64_t i = 0; i < experts; i++)
        order[i] = i;
    for (int draw = 0; draw < DRAWS; draw++) {
        int64_t *counts = TW_NEW(lm->arena, int64_t, experts);
        for (int64_t pick = 0; pick < drawn * chosen; pick++) {
            int64_t other = tw_random_between(&random, pick % chosen, experts - 1);
            int64_t expert = order[other];
            order[other] = order[pick % chosen];
            order[pick % chosen] = expert;
            counts[expert]++;
        }
        qsort(counts, (size_t)experts, sizeof *counts, tw_compare_int64s);
        for (int64_t i = 0; i < experts; i++)
            loads[i] += counts[i];
    }
    int64_t left = lm->rows * chosen, even = (lm->rows - drawn) * chosen / experts;
    for (int64_t i = 0; i < experts; i++) {
        loads[i] = tw_min((loads[i] + DRAWS / 2) / DRAWS + even, left);
        left -= loads[i];
    }
    for (int64_t i = experts - 1; left > 0; i = (i + experts - 1) % experts, left--)
        loads[i]++;
    qsort(loads, (size_t)experts, sizeof *loads, tw_compare_int64s);
    return loads;
}

/* Each distinct load is a product to map, so many are levelled within a few bands. The tokens and
 * the experts that get any stay as many. */
void tw_lm_level_loads(int64_t *loads, int64_t experts) {
    enum { BANDS = 2 };
    int64_t idle = 0, distinct = 0;
    for (int64_t i = 0; i < experts; i++) {
        idle += loads[i] == 0;
        distinct += loads[i] != (i ? loads[i - 1] : 0);
    }
    for (int64_t band = 0; distinct > 2 * (int64_t)BANDS && band < BANDS; band++) {
        int64_t first = idle + (experts - idle) * band / BANDS,
                end = idle + (experts - idle) * (band + 1) / BANDS, sum = 0;
        for (int64_t i = first; i < end; i++)
            sum += loads[i];
        for (int64_t i = first; i < end; i++)
            loads[i] = (sum + i - first) / (end - first);
    }
}
