#include "snn/bisect.h"

#include "base/integer.h"
#include "base/random.h"

#include <math.h>
#include <metis.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* A sample of this many synapses shows the clusters, and bounds METIS's time and memory. */
enum { MOST_SAMPLED = 1 << 20 };

typedef struct {
    idx_t ends[2], cost;
} edge;

/* In compressed rows, each edge from both its ends. */
typedef struct {
    idx_t count, *weights, *first, *neighbours, *costs;
} graph;

/* `vertex_of` counts from 1, and is 0 for neurons outside the set. */
static int sample_edges(const tw_bisection *how, const int *neurons, int count,
                        const int *vertex_of, edge *edges) {
    int64_t total = 0;
    for (int i = 0; i < count; i++)
        total += how->axons->of[neurons[i]].count;
    tw_random random = {(uint64_t)how->seed};
    int found = 0;
    for (int i = 0; i < count; i++) {
        const tw_terminal *terminals = tw_terminals_of(how->axons, neurons[i]);
        for (int k = 0; k < how->axons->of[neurons[i]].count; k++) {
            int from = vertex_of[neurons[i]], to = vertex_of[terminals[k].target];
            if (!to || to == from || found == 2 * MOST_SAMPLED ||
                (total > MOST_SAMPLED && tw_random_unit(&random) * (double)total > MOST_SAMPLED))
                continue;
            edges[found++] =
                (edge){{from - 1, to - 1},
                       terminals[k].delay || how->is_cheap[neurons[i]] ? 1 : how->prompt_cost};
        }
    }
    return found;
}

static void link_edges(tw_arena *arena, graph *g, const edge *edges, int count) {
    g->first = TW_NEW(arena, idx_t, g->count + 2);
    g->neighbours = TW_NEW(arena, idx_t, 2 * count);
    g->costs = TW_NEW(arena, idx_t, 2 * count);
    for (int i = 0; i < 2 * count; i++)
        g->first[edges[i / 2].ends[i % 2] + 2]++;
    for (int v = 2; v < g->count + 2; v++)
        g->first[v] += g->first[v - 1];
    for (int i = 0; i < 2 * count; i++) {
        idx_t at = g->first[edges[i / 2].ends[i % 2] + 1]++;
        g->neighbours[at] = edges[i / 2].ends[1 - i % 2];
        g->costs[at] = edges[i / 2].cost;
    }
}

/* METIS takes each neighbour once. */
static void merge_repeats(tw_arena *arena, graph *g) {
    idx_t *end_of = TW_NEW(arena, idx_t, g->count), kept = 0;
    for (idx_t v = 0, at = 0; v < g->count; v++) {
        for (g->first[v] = kept; at < g->first[v + 1]; at++) {
            idx_t neighbour = g->neighbours[at];
            if (end_of[neighbour] > g->first[v]) {
                g->costs[end_of[neighbour] - 1] += g->costs[at];
                continue;
            }
            g->neighbours[kept] = neighbour;
            g->costs[kept++] = g->costs[at];
            end_of[neighbour] = kept;
        }
    }
    g->first[g->count] = kept;
}

/* METIS draws from rand(), so it runs alone and on a state of its own. */
static int call_metis(const tw_bisection *how, graph *g, real_t share, idx_t *sides, idx_t *cut) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    idx_t options[METIS_NOPTIONS], constraints = 1, parts = 2;
    real_t shares[] = {share, 1 - share};
    METIS_SetDefaultOptions(options);
    options[METIS_OPTION_SEED] = how->seed;
    options[METIS_OPTION_UFACTOR] = (idx_t)(2000 * (how->larger_part - 0.5));
    int32_t state[32] = {0};
    pthread_mutex_lock(&lock);
    char *callers_state = initstate(1, (char *)state, sizeof state);
    int outcome =
        METIS_PartGraphRecursive(&g->count, &constraints, g->first, g->neighbours, g->weights, NULL,
                                 g->costs, &parts, shares, NULL, options, cut, sides);
    setstate(callers_state);
    pthread_mutex_unlock(&lock);
    return outcome;
}

/* METIS starts from even halves, and may never leave a cluster that they split. So after a heavy
 * cut this tries uneven ones, and takes one that cuts clearly less for each pair that it separates.
 */
static bool find_cut(tw_arena *arena, const tw_bisection *how, graph *g, idx_t *sides) {
    static const real_t shares[] = {0.5F, 0.34F, 0.2F};
    const double light = 0.08, clearly_less = 0.75;
    double total = 0, best = INFINITY;
    for (idx_t at = 0; at < g->first[g->count]; at++)
        total += g->costs[at] / 2.0;
    idx_t *tried = TW_NEW(arena, idx_t, g->count), cut = 0;
    for (int i = 0; i < TW_LENGTH(shares) && (i == 0 || cut > light * total); i++) {
        if (call_metis(how, g, shares[i], tried, &cut) != METIS_OK)
            return false;
        double sizes[2] = {0};
        for (idx_t v = 0; v < g->count; v++)
            sizes[tried[v]] += g->weights[v];
        if (sizes[0] * sizes[1] > 0 && cut / (sizes[0] * sizes[1]) < clearly_less * best) {
            best = cut / (sizes[0] * sizes[1]);
            memcpy(sides, tried, (size_t)g->count * sizeof *sides);
        }
    }
    return true;
}

tw_status tw_bisect(tw_arena *arena, const tw_bisection *how, const int *neurons, int count,
                    uint8_t *sides, tw_error *err) {
    tw_arena *scratch = tw_arena_create(arena);
    int *vertex_of = TW_NEW(scratch, int, how->axons->count);
    graph g = {.weights = TW_NEW(scratch, idx_t, count)};
    for (int i = 0; i < count; i++) {
        int leader = how->leader[neurons[i]];
        vertex_of[neurons[i]] = leader == neurons[i] ? ++g.count : vertex_of[leader];
        g.weights[vertex_of[leader] - 1]++;
    }
    edge *edges = TW_NEW(scratch, edge, tw_min(how->axons->terminal_count, 2 * MOST_SAMPLED));
    link_edges(scratch, &g, edges, sample_edges(how, neurons, count, vertex_of, edges));
    merge_repeats(scratch, &g);

    idx_t *vertex_sides = TW_NEW(scratch, idx_t, g.count), second = 0;
    if (g.count > 2 && !find_cut(scratch, how, &g, vertex_sides))
        return tw_fail(err, TW_SYSTEM, "METIS could not partition %d neurons", count);
    for (int v = 0; v < g.count; v++)
        second += vertex_sides[v];
    bool is_uncut = second == 0 || second == g.count;
    for (int i = 0; i < count; i++) {
        int v = vertex_of[neurons[i]] - 1;
        sides[i] = (uint8_t)(is_uncut ? 2 * v >= g.count : vertex_sides[v]);
    }
    tw_arena_destroy(scratch);
    return TW_OK;
}
