/* A part's load depends on its helpers, and so on all the other parts. So this measures a real
 * layout, halves each part that is too full or too busy, and repeats; then it packs the parts into
 * cores. Uneven halves let a cut follow the clusters, whatever their sizes. */
#include "snn/n1/partition.h"

#include "snn/bisect.h"
#include "snn/n1/grow.h"

#include <stdlib.h>

enum {
    PARTS_PER_CORE = 4,
    MOST_PARTS = 8 * TW_N1_MOST_CORES,
    MOST_ROUNDS = 64,
    MEMBERS_PER_STRAY = 10
};

typedef struct {
    tw_arena *arena;
    const tw_n1_problem *problem;
    tw_n1_tactics tactics;
    const tw_n1_activity *activity;
    int queue; /* 0 once the queues are past help */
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
    bool *has_twins = TW_NEW(s->arena, bool, axons->count);
    for (int i = 0; i < axons->count; i++) {
        leader[i] = i;
        has_twins[i] = s->tactics.twins && s->problem->traits[i].can_twin;
    }
    for (int source = 0; source < axons->count; source++)
        for (int k = 0; k < axons->of[source].count; k++) {
            const tw_terminal *terminal = &tw_terminals_of(axons, source)[k];
            if (has_twins[source] || !tw_n1_must_stay_on_core(s->problem->network, terminal))
                continue;
            int a = find_leader(leader, source), b = find_leader(leader, terminal->target);
            leader[a > b ? a : b] = a > b ? b : a;
            s->is_tied[source] = s->is_tied[terminal->target] = true;
        }
    for (int i = 0; i < axons->count; i++)
        leader[i] = find_leader(leader, i);
    s->cut.leader = leader;
    s->cut.is_cheap = has_twins;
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

static tw_n1_layout measure(tw_arena *arena, const search *s, const int *core, int core_count) {
    tw_n1_layout layout = tw_n1_lay_out(arena, s->problem, core, core_count, s->tactics);
    if (s->activity)
        tw_n1_find_peaks(arena, s->activity, &layout);
    return layout;
}

static bool is_crowded(const search *s, const tw_n1_load *load) {
    return tw_n1_is_overfull(s->problem, load) ||
           (s->queue && (load->converging > 0 || load->peak_spikes > s->queue ||
                         load->peak_delayed > s->queue));
}

static tw_status halve_until_parts_fit(search *s, tw_n1_load **loads, tw_error *err) {
    for (int round = 0;; round++) {
        tw_arena *scratch = tw_arena_create(s->arena);
        tw_n1_layout layout = measure(scratch, s, s->part, s->part_count);
        *loads = TW_CLONE(s->arena, layout.loads, s->part_count);
        int before = s->part_count;
        /* More parts would only mean more routes, or cores that the chip lacks. */
        if (layout.peak_routed > TW_N1_ROUTE_QUEUE || before > PARTS_PER_CORE * s->problem->cores)
            s->queue = 0;
        int64_t needed = 0;
        for (int part = 0; part < before; part++)
            needed += (*loads)[part].neurons - (*loads)[part].ports;
        tw_arena_destroy(scratch);
        if (needed > 2 * (int64_t)s->problem->cores * s->problem->neurons)
            return TW_OK;
        scratch = tw_arena_create(s->arena);
        for (int part = 0; part < before && s->part_count < MOST_PARTS && round < MOST_ROUNDS;
             part++)
            if (is_crowded(s, &(*loads)[part]))
                TW_TRY(halve(s, scratch, part, (*loads)[part].neurons, err));
        if (s->part_count == before)
            return TW_OK;
        settle_strays(s, scratch);
        tw_arena_destroy(scratch);
    }
}

enum { NEURONS, POOL, SPIKES, DELAYED, RESOURCES };

typedef struct {
    int part;
    double shares[RESOURCES]; /* of a core */
} parcel;

static int by_falling_size(const void *left, const void *right) {
    const parcel *a = left, *b = right;
    double difference = 0;
    for (int r = 0; r < RESOURCES; r++)
        difference += b->shares[r] - a->shares[r];
    return difference != 0 ? (difference > 0) - (difference < 0) : a->part - b->part;
}

static bool has_room(const parcel *core, const parcel *next, double fill) {
    for (int r = 0; r < RESOURCES; r++)
        if (next->shares[r] > 0 && core->shares[r] + next->shares[r] > fill)
            return false;
    return true;
}

/* First fit, largest first, up to a share of each core. Ports and queues count for `caution` times
 * their size. Returns the cores that it took. */
static int pack(const search *s, const tw_n1_load *loads, double fill, double caution, int *core) {
    parcel *parcels = TW_NEW(s->arena, parcel, s->part_count);
    parcel *packed = TW_NEW(s->arena, parcel, s->part_count);
    for (int part = 0; part < s->part_count; part++) {
        const tw_n1_load *load = &loads[part];
        parcels[part] = (parcel){part,
                                 {(tw_n1_neurons_needed(load) - load->ports +
                                   caution * (load->ports + load->converging)) /
                                      s->problem->neurons,
                                  (double)load->pool / s->problem->pool,
                                  caution * load->peak_spikes / TW_N1_SPIKE_QUEUE,
                                  caution * load->peak_delayed / TW_N1_DELAY_QUEUE}};
    }
    qsort(parcels, (size_t)s->part_count, sizeof *parcels, by_falling_size);
    int *core_of_part = TW_NEW(s->arena, int, s->part_count), cores = 0;
    for (const parcel *next = parcels; next < parcels + s->part_count && next->shares[NEURONS] > 0;
         next++) {
        int c = 0;
        while (c < cores && !has_room(&packed[c], next, fill))
            c++;
        cores += c == cores;
        for (int r = 0; r < RESOURCES; r++)
            packed[c].shares[r] += next->shares[r];
        core_of_part[next->part] = c;
    }
    for (int i = 0; i < s->problem->axons.count; i++)
        core[i] = core_of_part[s->part[i]];
    return cores;
}

/* The peaks of parts seldom come in one step, so where cores are short it counts on less. */
static int pack_into_chip(const search *s, const tw_n1_load *loads, double fill, int *core) {
    static const double cautions[] = {1, 0.85, 0.7, 0.5, 0.25, 0};
    for (const double *caution = cautions;; caution++) {
        int cores = pack(s, loads, fill, s->activity ? *caution : 0, core);
        if (cores <= s->problem->cores || *caution == 0)
            return cores;
    }
}

static bool has_crowded_core(const search *s, const tw_n1_layout *layout) {
    for (int c = 0; c < layout->core_count; c++)
        if (layout->core_count < s->problem->cores
                ? is_crowded(s, &layout->loads[c])
                : tw_n1_is_overfull(s->problem, &layout->loads[c]))
            return true;
    return false;
}

tw_status tw_n1_partition(tw_arena *arena, const tw_n1_problem *problem,
                          const tw_n1_approach *approach, int seed, const tw_n1_activity *activity,
                          tw_n1_layout *layout, tw_error *err) {
    /* Parts that share a core turn routes into pool entries, so a full packing may overflow. */
    static const double fills[] = {1, 0.97, 0.9, 0.8, 0.6, 0};
    int count = problem->axons.count;
    search s = {arena,
                problem,
                approach->tactics,
                approach->queue ? activity : NULL,
                approach->queue,
                {&problem->axons, NULL, NULL, TW_N1_SLOTS, approach->larger_part, seed},
                TW_NEW(arena, bool, count),
                TW_NEW(arena, int, count),
                1};
    tie_neurons(&s);
    if (approach->grows)
        s.part_count = tw_n1_grow_parts(arena, problem, MOST_PARTS, s.part);
    tw_n1_load *loads;
    TW_TRY(halve_until_parts_fit(&s, &loads, err));
    s.queue = s.queue ? TW_N1_SPIKE_QUEUE : 0;
    int *core = TW_NEW(arena, int, count);
    for (const double *fill = fills;; fill++) {
        tw_arena *trial = tw_arena_create(arena);
        *layout = measure(trial, &s, core, pack_into_chip(&s, loads, *fill, core));
        if (*fill == 0 || !has_crowded_core(&s, layout))
            return TW_OK;
        tw_arena_destroy(trial);
    }
}
