#include "snn/n1/place.h"

#include "base/integer.h"
#include "snn/n1/partition.h"
#include "snn/n1/refusal.h"

#include <stdlib.h>

typedef struct {
    int population, degree;
} ranked;

static int by_falling_degree(const void *left, const void *right) {
    const ranked *a = left, *b = right;
    return a->degree != b->degree ? b->degree - a->degree : a->population - b->population;
}

int *tw_n1_reference_order(tw_arena *arena, const tw_network *network) {
    int count = network->populations.count;
    ranked *ranks = TW_NEW(arena, ranked, count);
    for (int p = 0; p < count; p++)
        ranks[p].population = p;
    for (int i = 0; i < network->projections.count; i++) {
        ranks[network->projections.items[i].source].degree++;
        ranks[network->projections.items[i].target].degree++;
    }
    qsort(ranks, (size_t)count, sizeof *ranks, by_falling_degree);
    int *order = TW_NEW(arena, int, network->neuron_count), *next = order;
    for (int p = 0; p < count; p++) {
        const tw_population *population = &network->populations.items[ranks[p].population];
        for (int i = 0; i < population->size; i++)
            *next++ = population->first + i;
    }
    return order;
}

tw_n1_problem tw_n1_state_problem(tw_arena *arena, const tw_network *network, const tw_chip *chip) {
    const tw_n1_details *details = tw_n1_details_of(chip);
    return (tw_n1_problem){network,
                           chip,
                           (int)chip->cores,
                           (int)details->core.neurons,
                           (int)details->core.pool,
                           tw_gather_axons(arena, network),
                           tw_n1_reference_order(arena, network)};
}

/* Attempts below 0 are the reference placement, without and then with far relays. */
enum { PLAIN_REFERENCE = -2 };

static tw_status try_layout(tw_arena *arena, const tw_n1_problem *problem, int attempt,
                            tw_n1_layout *layout, tw_error *err) {
    if (attempt >= 0)
        return tw_n1_partition(arena, problem, attempt, layout, err);
    int count = problem->axons.count, *core = TW_NEW(arena, int, count);
    for (int id = 0; id < count; id++)
        core[problem->order[id]] = id / problem->neurons;
    *layout = tw_n1_lay_out(arena, problem, core, (int)tw_ceil_div(count, problem->neurons),
                            attempt != PLAIN_REFERENCE);
    return TW_OK;
}

tw_status tw_n1_place(tw_arena *arena, const tw_n1_problem *problem, tw_n1_placement *placement,
                      tw_n1_layout *layout, tw_error *err) {
    TW_TRY(tw_n1_check_totals(problem, err));
    const tw_network *network = problem->network;
    bool is_pinned = network->learning.mode != TW_LEARN_OFF || tw_network_has_noise(network);
    if (is_pinned && *placement == TW_N1_PLACE_PARTITION)
        return tw_fail(err, TW_UNSUPPORTED, "noise and learning need the reference placement");
    int first = *placement == TW_N1_PLACE_PARTITION ? 0 : PLAIN_REFERENCE;
    int end = is_pinned || *placement == TW_N1_PLACE_REFERENCE ? 0 : TW_N1_PARTITION_ATTEMPTS;
    const char *where = is_pinned  ? "in the reference placement, which noise and learning need"
                        : end == 0 ? "in the reference placement"
                                   : "in the best placement found";
    int64_t least_excess = INT64_MAX;
    for (int attempt = first; attempt < end; attempt++) {
        tw_arena *trial = tw_arena_create(arena);
        TW_TRY(try_layout(trial, problem, attempt, layout, err));
        if (tw_n1_fits(problem, layout)) {
            *placement = attempt < 0 ? TW_N1_PLACE_REFERENCE : TW_N1_PLACE_PARTITION;
            return TW_OK;
        }
        int64_t excess = layout->short_of_slots + tw_max(layout->core_count - problem->cores, 0);
        if ((attempt >= 0 || end == 0) && excess < least_excess) {
            least_excess = excess;
            tw_n1_refuse_layout(trial, problem, layout, where, err);
        }
        tw_arena_destroy(trial);
    }
    return TW_DOES_NOT_FIT;
}
