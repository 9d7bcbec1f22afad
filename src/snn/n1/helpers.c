#include "snn/n1/helpers.h"

#include "base/integer.h"

#include <stdlib.h>
#include <string.h>

/* Some synapses of one cell, which a helper may take over. */
typedef struct {
    tw_n1_role role; /* TW_N1_OWN if they stay */
    int core, count;
    int spent; /* of their delay */
    int helper;
    int delay;
    bool mixes_delays, reaches_dendrite, must_stay;
} bundle;

typedef struct {
    tw_arena *arena;
    const tw_n1_problem *problem;
    tw_n1_tactics tactics;
    TW_LIST(tw_n1_cell) cells;
    TW_LIST(tw_axon) axons;
    TW_LIST(tw_terminal) terminals; /* the problem's own, until the list first grows */
    bundle *bundles;
    int *bundle_of; /* by terminal of the cell in hand */
} rewiring;

static tw_terminal *terminals_of(const rewiring *w, int cell) {
    return w->terminals.items + w->axons.items[cell].first;
}

static bool is_remote(const rewiring *w, int cell, const tw_terminal *terminal) {
    return w->cells.items[terminal->target].core != w->cells.items[cell].core;
}

/* Returns the cell, whose axon has room for `room` terminals. */
static int add_cell(rewiring *w, tw_n1_cell cell, int room) {
    TW_PUSH(w->arena, w->cells, cell);
    TW_PUSH(w->arena, w->axons, (tw_axon){w->terminals.count, 0});
    for (int i = 0; i < tw_max(room, 1); i++)
        TW_PUSH(w->arena, w->terminals, (tw_terminal){0});
    return w->cells.count - 1;
}

static int add_repeater(rewiring *w, int source, const bundle *taken) {
    tw_n1_cell given = w->cells.items[source];
    int helper =
        add_cell(w,
                 (tw_n1_cell){given.origin, w->cells.items[given.origin].next, -1, taken->core,
                              (uint8_t)taken->role, .lag = (uint8_t)(given.lag + taken->spent)},
                 taken->count);
    return w->cells.items[given.origin].next = helper;
}

static void attach(rewiring *w, int cell, tw_terminal terminal) {
    tw_axon *axon = &w->axons.items[cell];
    w->terminals.items[axon->first + axon->count++] = terminal;
}

/* Gives each bundle that has a role to a new helper, and empties the bundles. */
static void hand_over(rewiring *w, int source) {
    int count = w->axons.items[source].count, last_echo = source;
    bool has_changed = false;
    w->axons.items[source].count = 0;
    for (int k = 0; k < count; k++) {
        bundle *taken = &w->bundles[w->bundle_of[k]];
        tw_terminal terminal = terminals_of(w, source)[k];
        if (taken->role != TW_N1_OWN && !taken->helper) {
            taken->helper = add_repeater(w, source, taken);
            has_changed = true;
            if (taken->role == TW_N1_RELAY)
                attach(w, source,
                       (tw_terminal){taken->helper, .weight = 1,
                                     .delay = (uint8_t)(taken->spent - 1)});
            if (taken->role == TW_N1_ECHO)
                last_echo = w->cells.items[last_echo].parent = taken->helper;
        }
        terminal.delay = (uint8_t)(terminal.delay - (taken->helper ? taken->spent : 0));
        if (has_changed)
            attach(w, taken->helper ? taken->helper : source, terminal);
        else
            w->axons.items[source].count++;
    }
    for (int k = 0; k < count; k++)
        w->bundles[w->bundle_of[k]] = (bundle){0};
}

static tw_n1_role carrier_of(const rewiring *w, int source, const bundle *to_core) {
    bool is_delayed = to_core->delay > 0;
    if (w->problem->traits[source].can_twin &&
        (to_core->must_stay || (w->tactics.twins && (to_core->count > 1 || is_delayed))))
        return TW_N1_TWIN;
    bool repays_a_neuron = to_core->count >= TW_N1_SLOTS || to_core->mixes_delays;
    bool is_near = !w->tactics.far_relays || to_core->reaches_dendrite || repays_a_neuron;
    return is_delayed && is_near && w->problem->can_relay ? TW_N1_RELAY : TW_N1_OWN;
}

/* Twins and relays on the targets' cores. Bundle 0 stays, and each other core has two: one for
 * synapses with a delay, and one for the rest. A twin takes both. */
static void cross_cores(rewiring *w, int source) {
    const tw_terminal *terminals = terminals_of(w, source);
    int count = w->axons.items[source].count;
    bool is_joint =
        w->problem->traits[source].can_twin && (w->tactics.twins || !w->problem->can_relay);
    for (int k = 0; k < count; k++) {
        int core = w->cells.items[terminals[k].target].core, delay = terminals[k].delay;
        w->bundle_of[k] =
            is_remote(w, source, &terminals[k]) ? 1 + 2 * core + (delay && !is_joint) : 0;
        bundle *to_core = &w->bundles[w->bundle_of[k]];
        to_core->core = core;
        to_core->mixes_delays |= to_core->count++ > 0 && delay != to_core->delay;
        to_core->delay = (int)tw_max(to_core->delay, delay);
        to_core->reaches_dendrite |= terminals[k].compartment > 0;
        to_core->must_stay |= tw_n1_must_stay_on_core(w->problem->network, &terminals[k]);
    }
    for (int k = 0; k < count; k++) {
        bundle *to_core = &w->bundles[w->bundle_of[k]];
        to_core->role = w->bundle_of[k] ? carrier_of(w, source, to_core) : TW_N1_OWN;
        to_core->spent = to_core->role == TW_N1_RELAY;
    }
    hand_over(w, source);
}

/* Relays on the cell's own core, one for each delay. */
static void delay_first(rewiring *w, int source, bool takes_local) {
    const tw_terminal *terminals = terminals_of(w, source);
    for (int k = 0; k < w->axons.items[source].count; k++) {
        bool is_far = is_remote(w, source, &terminals[k]);
        int delay = w->bundle_of[k] = is_far || takes_local ? terminals[k].delay : 0;
        bundle *alike = &w->bundles[delay];
        alike->core = w->cells.items[source].core;
        alike->spent = delay;
        if ((++alike->count > 1 || is_far) && delay > 0)
            alike->role = TW_N1_RELAY;
    }
    hand_over(w, source);
}

/* TW_N1_OWN if nothing can fire in the same step as the cell. */
static tw_n1_role double_of(const rewiring *w, int cell) {
    const tw_n1_cell *is = &w->cells.items[cell];
    const tw_n1_traits *traits = &w->problem->traits[is->origin];
    return is->role == TW_N1_RELAY || traits->can_echo ? TW_N1_ECHO
           : traits->can_twin                          ? TW_N1_TWIN
                                                       : TW_N1_OWN;
}

/* Gives what overflows the cell's row or slots to echoes or twins. */
static void split(rewiring *w, int source) {
    const tw_terminal *terminals = terminals_of(w, source);
    for (int k = 0, entries = 0, routes = 0; k < w->axons.items[source].count; k++) {
        w->bundle_of[k] = is_remote(w, source, &terminals[k]) ? routes++ / TW_N1_SLOTS
                                                              : entries++ / w->problem->row;
        bundle *part = &w->bundles[w->bundle_of[k]];
        part->role = w->bundle_of[k] ? double_of(w, source) : TW_N1_OWN;
        part->core = w->cells.items[source].core;
        part->count++;
    }
    hand_over(w, source);
}

typedef struct {
    int entries, routes, delays;
} census;

static census census_of(const rewiring *w, int cell) {
    const tw_terminal *terminals = terminals_of(w, cell);
    int count = w->axons.items[cell].count, routes = 0, delays = 0;
    for (int k = 0; k < count; k++) {
        routes += is_remote(w, cell, &terminals[k]);
        delays += terminals[k].delay > 0;
    }
    return (census){count - routes, routes, delays};
}

static bool overflows(const rewiring *w, census has) {
    return has.entries > w->problem->row || has.routes > TW_N1_SLOTS;
}

/* Returns its routes. */
static int rewire(rewiring *w, int cell) {
    census has = census_of(w, cell);
    if (cell < w->problem->axons.count && has.routes > 0 &&
        (has.delays > 0 || w->problem->traits[cell].can_twin)) {
        cross_cores(w, cell);
        has = census_of(w, cell);
    }
    if (has.delays > 0 && w->problem->can_relay) {
        delay_first(w, cell,
                    w->tactics.late_relays ||
                        (overflows(w, has) && double_of(w, cell) == TW_N1_OWN));
        has = census_of(w, cell);
    }
    if (overflows(w, has))
        split(w, cell);
    return has.routes;
}

/* A port of a fixed weight has it as its threshold, and a leak that lets an input of 1 reach that.
 */
static void add_port(rewiring *w, int at) {
    tw_terminal route = w->terminals.items[at];
    bool is_fixed = !w->problem->network->graded && route.weight > INT16_MIN + 1;
    tw_n1_cell port = {route.target, .parent = route.target, .role = TW_N1_PORT,
                       .core = w->cells.items[route.target].core,
                       .weight = (int16_t)(is_fixed ? route.weight : 0)};
    route.target = add_cell(w, port, 0);
    route.weight = (int16_t)(port.weight < 0 ? 1 : route.weight);
    w->terminals.items[at] = route;
}

/* The first route into a neuron with no stimulus needs none. */
static int *add_ports(rewiring *w, const tw_ints *routers, int core_count) {
    int own = w->problem->axons.count;
    int *neurons = TW_NEW(w->arena, int, core_count),
        *converging = TW_NEW(w->arena, int, core_count);
    bool *is_taken = TW_NEW(w->arena, bool, own);
    for (int i = 0; i < w->cells.count; i++)
        neurons[w->cells.items[i].core]++;
    for (int i = 0; i < routers->count; i++) {
        int source = routers->items[i];
        for (int k = 0; k < w->axons.items[source].count; k++) {
            const tw_terminal *terminal = &terminals_of(w, source)[k];
            int target = terminal->target, core = w->cells.items[target].core;
            if (target >= own || !is_remote(w, source, terminal))
                continue;
            bool needs_port = is_taken[target] || w->problem->traits[target].is_driven;
            bool has_room = neurons[core] + 1 < w->problem->neurons; /* the last is no parent */
            is_taken[target] = true;
            converging[core] += needs_port && !has_room;
            neurons[core] += needs_port && has_room;
            if (needs_port && has_room)
                add_port(w, w->axons.items[source].first + k);
        }
    }
    return converging;
}

tw_n1_wiring tw_n1_add_helpers(tw_arena *arena, const tw_n1_problem *problem, const int *core,
                               int core_count, tw_n1_tactics tactics) {
    const tw_axons *given = &problem->axons;
    int count = given->count, longest = 0;
    rewiring w = {arena,
                  problem,
                  tactics,
                  {TW_NEW(arena, tw_n1_cell, count), count, count},
                  {TW_CLONE(arena, given->of, count), count, count},
                  .terminals = {given->terminals, given->terminal_count, given->terminal_count}};
    for (int i = 0; i < count; i++) {
        w.cells.items[i] = (tw_n1_cell){i, .parent = -1, .core = core[i]};
        longest = (int)tw_max(longest, given->of[i].count);
    }
    w.bundles = TW_NEW(arena, bundle, tw_max(longest, tw_max(2 * core_count, TW_MOST_DELAY)) + 1);
    w.bundle_of = TW_NEW(arena, int, longest);
    tw_ints routers = {0};
    for (int cell = 0; cell < w.cells.count; cell++)
        if (rewire(&w, cell) > 0)
            TW_PUSH(arena, routers, cell);
    int *converging = add_ports(&w, &routers, core_count);
    return (tw_n1_wiring){w.cells.items,
                          {w.cells.count, w.axons.items, w.terminals.items, w.terminals.count},
                          converging};
}
