#include "snn/n1/grow.h"

#include "base/integer.h"

bool tw_n1_suits_growing(const tw_n1_problem *problem) {
    int carried = 0;
    for (int source = 0; problem->can_relay && source < problem->axons.count; source++)
        for (int k = 0; k < problem->axons.of[source].count; k++) {
            const tw_terminal *terminal = &tw_terminals_of(&problem->axons, source)[k];
            bool can_twin = problem->traits[source].can_twin;
            if (!can_twin && tw_n1_must_stay_on_core(problem->network, terminal))
                return false;
            carried += can_twin || terminal->delay > 0;
        }
    return carried > problem->axons.terminal_count / 2;
}

/* Numbers of neurons and parts count from 1 here, so that 0 is none. */
typedef struct {
    int first_source, sources; /* one for each synapse */
    int missing;               /* of those, the ones that the part in hand does not hear */
    int listed_in, heard_in;   /* parts */
    int previous, next;        /* among the candidates that miss as many */
    bool is_placed;
} member;

typedef struct {
    const tw_axons *axons;
    member *members;
    int *sources;
    int *candidates; /* the first of each list, by what they miss */
    int most_sources, least_missing;
    int part, neurons, pool;
} growth;

static void list_sources(tw_arena *arena, growth *g) {
    const tw_axons *axons = g->axons;
    for (int i = 0; i < axons->terminal_count; i++)
        g->members[axons->terminals[i].target + 1].missing++;
    for (int i = 1, first = 0; i <= axons->count; first += g->members[i++].missing) {
        g->members[i].first_source = first;
        g->most_sources = (int)tw_max(g->most_sources, g->members[i].missing);
    }
    g->sources = TW_NEW(arena, int, axons->terminal_count);
    for (int source = 0; source < axons->count; source++)
        for (int k = 0; k < axons->of[source].count; k++) {
            member *target = &g->members[tw_terminals_of(axons, source)[k].target + 1];
            g->sources[target->first_source + target->sources++] = source + 1;
        }
    g->candidates = TW_NEW(arena, int, g->most_sources + 1);
}

static void strike_off(growth *g, member *m) {
    if (m->listed_in != g->part) {
        m->missing = m->sources;
        return;
    }
    *(m->previous ? &g->members[m->previous].next : &g->candidates[m->missing]) = m->next;
    g->members[m->next].previous = m->previous;
}

static void hear(growth *g, int source) {
    g->members[source].heard_in = g->part;
    g->neurons++;
    g->pool++;
    for (int k = 0; k < g->axons->of[source - 1].count; k++) {
        int id = tw_terminals_of(g->axons, source - 1)[k].target + 1;
        member *m = &g->members[id];
        if (m->is_placed)
            continue;
        strike_off(g, m);
        m->listed_in = g->part;
        m->previous = 0;
        m->next = g->candidates[--m->missing];
        g->candidates[m->missing] = g->members[m->next].previous = id;
        g->least_missing = (int)tw_min(g->least_missing, m->missing);
    }
}

static void place(growth *g, member *m) {
    strike_off(g, m);
    m->is_placed = true;
    g->neurons++;
    g->pool += m->sources;
    for (const int *at = g->sources + m->first_source;
         at < g->sources + m->first_source + m->sources; at++)
        if (g->members[*at].heard_in != g->part)
            hear(g, *at);
}

/* 0 if no neuron shares a source with the part. */
static int best_candidate(growth *g) {
    while (g->least_missing < g->most_sources && !g->candidates[g->least_missing])
        g->least_missing++;
    return g->candidates[g->least_missing];
}

static void start_part(growth *g) {
    for (int i = 0; i <= g->most_sources; i++)
        g->candidates[i] = 0;
    g->part++;
    g->neurons = g->pool = 0;
}

int tw_n1_grow_parts(tw_arena *arena, const tw_n1_problem *problem, int most_parts, int *part) {
    const double room = 0.97; /* the rest is for echoes and ports */
    tw_arena *scratch = tw_arena_create(arena);
    int count = problem->axons.count;
    growth g = {&problem->axons, TW_NEW(scratch, member, count + 1), .part = 1};
    list_sources(scratch, &g);
    for (int placed = 0, oldest = 1; placed < count;) {
        while (g.members[oldest].is_placed)
            oldest++;
        int id = best_candidate(&g);
        member *m = &g.members[id ? id : oldest];
        int missing = id ? m->missing : m->sources;
        if (g.neurons > 0 && g.part < most_parts &&
            (g.neurons + 1 + missing > room * problem->neurons ||
             g.pool + m->sources + missing > room * problem->pool)) {
            start_part(&g);
            continue;
        }
        place(&g, m);
        part[m - g.members - 1] = g.part - 1;
        placed++;
    }
    tw_arena_destroy(scratch);
    return g.part;
}
