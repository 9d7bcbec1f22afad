#include "snn/n1/relays.h"

#include "base/integer.h"
#include "snn/n1/commands.h"

#include <stdlib.h>
#include <string.h>

/* One source's delayed synapses to one other core. */
typedef struct {
    int count, delay;
    bool mixes_delays, reaches_dendrite, is_near;
    int relay; /* 0 until it has one */
} bundle;

typedef struct {
    const tw_axons *given;
    tw_axons axons;
    int *core, *origin;
    bundle *bundles; /* by core */
    bundle **in_use;
    int in_use_count;
} rewiring;

tw_neuron tw_n1_relay_neuron(void) {
    tw_neuron neuron = tw_neuron_defaults();
    neuron.threshold = 1;
    neuron.leak = neuron.refrac = 0;
    return neuron;
}

static bool needs_relay(const int *core, int source, const tw_terminal *terminal) {
    return terminal->delay > 0 && core[terminal->target] != core[source];
}

/* Returns the slots that the source's other synapses leave free. */
static int gather_bundles(rewiring *w, int source) {
    const tw_terminal *terminals = tw_terminals_of(w->given, source);
    int free_slots = TW_N1_SLOTS;
    for (int k = 0; k < w->given->of[source].count; k++) {
        int to = w->core[terminals[k].target];
        if (!needs_relay(w->core, source, &terminals[k])) {
            free_slots -= to != w->core[source];
            continue;
        }
        bundle *to_core = &w->bundles[to];
        if (to_core->count++ == 0) {
            *to_core = (bundle){1, terminals[k].delay, .is_near = true};
            w->in_use[w->in_use_count++] = to_core;
        }
        to_core->mixes_delays |= terminals[k].delay != to_core->delay;
        to_core->reaches_dendrite |= terminals[k].compartment > 0;
    }
    return free_slots;
}

static int by_need_of_a_slot(const void *left, const void *right) {
    const bundle *a = *(bundle *const *)left, *b = *(bundle *const *)right;
    if (a->reaches_dendrite != b->reaches_dendrite)
        return b->reaches_dendrite - a->reaches_dendrite;
    return a->count != b->count ? b->count - a->count : (a > b) - (a < b);
}

/* Only a row reaches a dendrite. Small bundles of one delay take fewer neurons by sharing far
 * relays, and whatever finds no slot has no other way. */
static void choose_far_bundles(rewiring *w, int free_slots) {
    qsort(w->in_use, (size_t)w->in_use_count, sizeof *w->in_use, by_need_of_a_slot);
    for (int i = 0; i < w->in_use_count; i++) {
        bundle *chosen = w->in_use[i];
        bool repays_a_neuron = chosen->count >= TW_N1_SLOTS || chosen->mixes_delays;
        chosen->is_near = chosen->reaches_dendrite || (repays_a_neuron && free_slots > 0);
        free_slots -= chosen->is_near;
    }
}

static void attach(rewiring *w, int neuron, tw_terminal terminal) {
    tw_axon *axon = &w->axons.of[neuron];
    w->axons.terminals[axon->first + axon->count++] = terminal;
}

static int add_relay(rewiring *w, int source, int core, int delay, int room) {
    int relay = w->axons.count++;
    w->axons.of[relay].first = w->axons.terminal_count;
    w->axons.terminal_count += room;
    w->core[relay] = core;
    w->origin[relay - w->given->count] = source;
    attach(w, source, (tw_terminal){relay, .weight = 1, .delay = (uint8_t)delay});
    return relay;
}

static void rewire(rewiring *w, int source) {
    const tw_terminal *terminals = tw_terminals_of(w->given, source);
    int count = w->given->of[source].count;
    int far_left[TW_MOST_DELAY + 1] = {0}, far_relay[TW_MOST_DELAY + 1] = {0};
    for (int k = 0; k < count; k++)
        far_left[terminals[k].delay] += needs_relay(w->core, source, &terminals[k]) &&
                                        !w->bundles[w->core[terminals[k].target]].is_near;
    w->axons.of[source].first = w->given->of[source].first;
    for (int k = 0; k < count; k++) {
        tw_terminal terminal = terminals[k];
        int to = w->core[terminal.target], delay = terminal.delay;
        bundle *to_core = &w->bundles[to];
        if (!needs_relay(w->core, source, &terminal)) {
            attach(w, source, terminal);
        } else if (to_core->is_near) {
            if (!to_core->relay)
                to_core->relay = add_relay(w, source, to, 0, to_core->count);
            terminal.delay--;
            attach(w, to_core->relay, terminal);
        } else {
            if (!far_relay[delay] || w->axons.of[far_relay[delay]].count == TW_N1_SLOTS)
                far_relay[delay] = add_relay(w, source, w->core[source], delay - 1,
                                             (int)tw_min(far_left[delay], TW_N1_SLOTS));
            far_left[delay]--;
            terminal.delay = 0;
            attach(w, far_relay[delay], terminal);
        }
    }
}

tw_n1_wiring tw_n1_add_relays(tw_arena *arena, const tw_axons *axons, const int *core,
                              int core_count, bool may_use_far_relays) {
    int relayed = 0;
    for (int source = 0; source < axons->count; source++)
        for (int k = 0; k < axons->of[source].count; k++)
            relayed += needs_relay(core, source, &tw_terminals_of(axons, source)[k]);
    if (relayed == 0)
        return (tw_n1_wiring){*axons, core, NULL};

    rewiring w = {.given = axons, .axons = *axons};
    w.axons.of = TW_NEW(arena, tw_axon, axons->count + relayed);
    w.axons.terminals = TW_NEW(arena, tw_terminal, axons->terminal_count + relayed);
    w.core = TW_NEW(arena, int, axons->count + relayed);
    memcpy(w.core, core, (size_t)axons->count * sizeof *core);
    w.origin = TW_NEW(arena, int, relayed);
    w.bundles = TW_NEW(arena, bundle, core_count);
    w.in_use = TW_NEW(arena, bundle *, core_count);
    for (int source = 0; source < axons->count; source++) {
        int free_slots = gather_bundles(&w, source);
        if (may_use_far_relays)
            choose_far_bundles(&w, free_slots);
        rewire(&w, source);
        while (w.in_use_count > 0)
            w.in_use[--w.in_use_count]->count = 0;
    }
    return (tw_n1_wiring){w.axons, w.core, w.origin};
}
