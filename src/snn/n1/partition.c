/* A part's load depends on its relays, and so on all the other parts. So this measures a real
 * layout, halves each part that is overfull, and repeats; then it packs the parts into cores.
 * Uneven halves let a cut follow the clusters, whatever their sizes. */
#include "snn/n1/partition.h"

#include "snn/bisect.h"

#include <stdlib.h>

enum { MOST_PARTS = 8 * TW_N1_MOST_CORES, MOST_ROUNDS = 64, MEMBERS_PER_STRAY = 10 };

typedef struct {
    tw_arena *arena;
    const tw_n1_problem *problem;
    tw_bisection cut;
    bool *is_tied; /* to another neuron */
    int *part;
    int part_count;
} search;

static int find_leader(int *leader, int neuron) {
    while (leader[neuron] != neuron)
        neuron = leader[neuron] = leader[leader[neuron]];
    return neuron;
}

static void tie_neurons(search *s) {
    const tw_axons *axons = &s->problem->axons;
    int *leader = TW_NEW(s->arena, int, axons->count);
    for (int i = 0; i < axons->count; i++)
        leader[i] = i;
    for (int source = 0; source < axons->count; source++)
        for (int k = 0; k < axons->of[source].count; k++) {
            const tw_terminal *terminal = &tw_terminals_of(axons, source)[k];
            if (!tw_n1_must_stay_on_core(s->problem->network, terminal))
                continue;
            int a = find_leader(leader, source), b = find_leader(leader, terminal->target);
            leader[a > b ? a : b] = a > b ? b : a;
            s->is_tied[source] = s->is_tied[terminal->target] = true;
        }
    for (int i = 0; i < axons->count; i++)
        leader[i] = find_leader(leader, i);
    s->cut.leader = leader;
}

static tw_status halve(search *s, tw_arena *scratch, int part, int most, tw_error *err) {
    int *members = TW_NEW(scratch, int, most), count = 0, moved = 0;
    for (int i = 0; i < s->problem->axons.count; i++)
        if (s->part[i] == part)
            members[count++] = i;
    uint8_t *sides = TW_NEW(scratch, uint8_t, count);
    TW_TRY(tw_bisect(scratch, &s->cut, members, count, sides, err));
    for (int i = 0; i < count; i++) {
        s->part[members[i]] = sides[i] ? s->part_count : part;
        moved += sides[i];
    }
    s->part_count += moved > 0;
    return TW_OK;
}

/* Its own part, unless it is short of slots there and would have enough in another. */
static int better_part(const search *s, int neuron, int *targets_in) {
    const tw_terminal *terminals = tw_terminals_of(&s->problem->axons, neuron);
    int count = s->problem->axons.of[neuron].count, prompt = 0, home = s->part[neuron], best = home;
    for (int k = 0; k < count; k++) {
        int part = s->part[terminals[k].target];
        if (terminals[k].delay > 0 || terminals[k].target == neuron)
            continue;
        prompt++;
        best = ++targets_in[part] > targets_in[best] ? part : best;
    }
    bool moves =
        prompt - targets_in[home] > TW_N1_SLOTS && prompt - targets_in[best] <= TW_N1_SLOTS;
    for (int k = 0; k < count; k++)
        targets_in[s->part[terminals[k].target]] = 0;
    return moves && !s->is_tied[neuron] ? best : home;
}

/* Sends home the few neurons that a cut took from their clusters. Where many of a part would go,
 * there was no cluster to cut along, and their going would only undo the cut. */
static void settle_strays(search *s, tw_arena *scratch) {
    int count = s->problem->axons.count, *wanted = TW_NEW(scratch, int, count);
    int targets_in[MOST_PARTS] = {0}, members[MOST_PARTS] = {0}, leavers[MOST_PARTS] = {0};
    for (int i = 0; i < count; i++) {
        wanted[i] = better_part(s, i, targets_in);
        members[s->part[i]]++;
        leavers[s->part[i]] += wanted[i] != s->part[i];
    }
    for (int i = 0; i < count; i++)
        if (leavers[s->part[i]] * MEMBERS_PER_STRAY <= members[s->part[i]])
            s->part[i] = wanted[i];
}

static tw_n1_load *measure(const search *s) {
    tw_arena *scratch = tw_arena_create(s->arena);
    tw_n1_layout layout = tw_n1_lay_out(scratch, s->problem, s->part, s->part_count, true);
    tw_n1_load *loads = TW_CLONE(s->arena, layout.loads, s->part_count);
    tw_arena_destroy(scratch);
    return loads;
}

static tw_status halve_until_parts_fit(search *s, tw_n1_load **loads, tw_error *err) {
    for (int round = 0;; round++) {
        *loads = measure(s);
        int before = s->part_count;
        tw_arena *scratch = tw_arena_create(s->arena);
        for (int part = 0; part < before && s->part_count < MOST_PARTS && round < MOST_ROUNDS;
             part++)
            if (tw_n1_is_overfull(s->problem, &(*loads)[part]))
                TW_TRY(halve(s, scratch, part, (*loads)[part].neurons, err));
        if (s->part_count == before)
            return TW_OK;
        settle_strays(s, scratch);
        tw_arena_destroy(scratch);
    }
}

typedef struct {
    int part;
    double neurons, pool; /* shares of a core */
} parcel;

static int by_falling_size(const void *left, const void *right) {
    const parcel *a = left, *b = right;
    double difference = b->neurons + b->pool - (a->neurons + a->pool);
    return difference != 0 ? (difference > 0) - (difference < 0) : a->part - b->part;
}

/* First fit, largest first, up to a share of each core. Returns the cores that it took. */
static int pack(const search *s, const tw_n1_load *loads, double fill, int *core) {
    parcel *parcels = TW_NEW(s->arena, parcel, s->part_count);
    parcel *packed = TW_NEW(s->arena, parcel, s->part_count);
    for (int part = 0; part < s->part_count; part++)
        parcels[part] = (parcel){part, (double)loads[part].neurons / s->problem->neurons,
                                 (double)loads[part].pool / s->problem->pool};
    qsort(parcels, (size_t)s->part_count, sizeof *parcels, by_falling_size);
    int *core_of_part = TW_NEW(s->arena, int, s->part_count), cores = 0;
    for (const parcel *next = parcels; next < parcels + s->part_count && next->neurons > 0;
         next++) {
        int c = 0;
        while (c < cores &&
               (packed[c].neurons + next->neurons > fill || packed[c].pool + next->pool > fill))
            c++;
        cores += c == cores;
        packed[c].neurons += next->neurons;
        packed[c].pool += next->pool;
        core_of_part[next->part] = c;
    }
    for (int i = 0; i < s->problem->axons.count; i++)
        core[i] = core_of_part[s->part[i]];
    return cores;
}

tw_status tw_n1_partition(tw_arena *arena, const tw_n1_problem *problem, int attempt,
                          tw_n1_layout *layout, tw_error *err) {
    static const double larger_parts[TW_N1_PARTITION_ATTEMPTS] = {0.7, 0.92, 0.52};
    /* Parts that share a core turn routes into pool entries, so a full packing may overflow. */
    static const double fills[] = {1, 0.97, 0.9, 0.8, 0.6, 0};
    int count = problem->axons.count;
    search s = {arena,
                problem,
                {&problem->axons, NULL, TW_N1_SLOTS, larger_parts[attempt], attempt},
                TW_NEW(arena, bool, count),
                TW_NEW(arena, int, count),
                1};
    tie_neurons(&s);
    tw_n1_load *loads;
    TW_TRY(halve_until_parts_fit(&s, &loads, err));
    int *core = TW_NEW(arena, int, count);
    for (const double *fill = fills;; fill++) {
        tw_arena *trial = tw_arena_create(arena);
        *layout = tw_n1_lay_out(trial, problem, core, pack(&s, loads, *fill, core), true);
        if (*fill == 0 || !tw_n1_has_overfull_core(problem, layout))
            return TW_OK;
        tw_arena_destroy(trial);
    }
}
