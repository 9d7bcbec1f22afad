#include "snn/n1/layout.h"

#include "base/integer.h"

bool tw_n1_must_stay_on_core(const tw_network *network, const tw_terminal *terminal) {
    return network->learning.mode != TW_LEARN_OFF ||
           (terminal->delay > 0 ? network->graded : terminal->compartment > 0);
}

static bool is_local(const tw_n1_layout *layout, int source, const tw_terminal *terminal) {
    return layout->wiring.core[terminal->target] == layout->wiring.core[source];
}

static bool are_alike(const tw_terminal *a, const tw_terminal *b) {
    return a->weight == b->weight && a->delay == b->delay && a->compartment == b->compartment;
}

/* Whether the row may be stored as its first synapse asks. */
static bool allows_format(const tw_n1_layout *layout, int source, const tw_terminal *first,
                          const tw_n1_row_plan *row) {
    if (row->count > TW_N1_MOST_NEURONS)
        return false;
    uint64_t seen[TW_N1_MOST_NEURONS / 64] = {0};
    const tw_axons *axons = &layout->wiring.axons;
    for (const tw_terminal *at = first;
         at < tw_terminals_of(axons, source) + axons->of[source].count; at++) {
        if (!is_local(layout, source, at))
            continue;
        int k = layout->index[at->target] - row->lowest_target;
        if (at->format != first->format || k >= row->count || seen[k / 64] >> k % 64 & 1 ||
            (first->format == TW_ROW_POP && !are_alike(at, first)))
            return false;
        seen[k / 64] |= 1ULL << k % 64;
    }
    return true;
}

tw_n1_row_plan tw_n1_plan_row(const tw_n1_problem *problem, const tw_n1_layout *layout,
                              int source) {
    const tw_terminal *at = tw_terminals_of(&layout->wiring.axons, source), *first = NULL;
    tw_n1_row_plan row = {TW_ROW_SPARSE, .lowest_target = INT32_MAX};
    for (const tw_terminal *end = at + layout->wiring.axons.of[source].count; at < end; at++) {
        if (!is_local(layout, source, at))
            continue;
        first = first ? first : at;
        row.count++;
        row.lowest_target = (int)tw_min(row.lowest_target, layout->index[at->target]);
    }
    if (first && first->format != TW_ROW_SPARSE &&
        problem->network->learning.mode == TW_LEARN_OFF &&
        allows_format(layout, source, first, &row))
        row.format = first->format;
    row.entries = row.format == TW_ROW_POP ? 1 : row.count;
    return row;
}

static void measure_neuron(const tw_n1_problem *problem, tw_n1_layout *layout, int source) {
    tw_n1_load *load = &layout->loads[layout->wiring.core[source]];
    tw_n1_row_plan row = tw_n1_plan_row(problem, layout, source);
    load->pool += row.entries;
    if (row.count > load->longest_row) {
        load->longest_row = row.count;
        load->longest_row_of = source;
    }
    const tw_terminal *terminals = tw_terminals_of(&layout->wiring.axons, source);
    int count = layout->wiring.axons.of[source].count, routes = count - row.count, delays = 0;
    for (int k = 0; k < count; k++) {
        delays += terminals[k].delay > 0;
        if (routes > 0 && tw_n1_must_stay_on_core(problem->network, &terminals[k]) &&
            !layout->stranded && !is_local(layout, source, &terminals[k])) {
            layout->stranded = &terminals[k];
            layout->stranded_source = source;
        }
    }
    load->delays += (int)tw_min(delays, row.entries);
    load->routes += routes;
    layout->short_of_slots += routes > TW_N1_SLOTS;
    if (routes > layout->most_routes) {
        layout->most_routes = routes;
        layout->most_routes_of = source;
    }
}

tw_n1_layout tw_n1_lay_out(tw_arena *arena, const tw_n1_problem *problem, const int *core,
                           int core_count, bool may_use_far_relays) {
    tw_n1_layout layout = {{problem->axons, core, NULL}, .core_count = core_count};
    if (!problem->network->graded && problem->network->learning.mode == TW_LEARN_OFF)
        layout.wiring =
            tw_n1_add_relays(arena, &problem->axons, core, core_count, may_use_far_relays);
    int count = layout.wiring.axons.count, own = problem->axons.count;
    layout.index = TW_NEW(arena, int, count);
    layout.loads = TW_NEW(arena, tw_n1_load, core_count);
    for (int i = 0; i < count; i++) {
        int neuron = i < own ? problem->order[i] : i;
        tw_n1_load *load = &layout.loads[layout.wiring.core[neuron]];
        layout.index[neuron] = load->neurons++;
        load->relays += i >= own;
    }
    for (int neuron = 0; neuron < count; neuron++)
        measure_neuron(problem, &layout, neuron);
    return layout;
}

bool tw_n1_is_overfull(const tw_n1_problem *problem, const tw_n1_load *load) {
    return load->neurons > problem->neurons || load->pool > problem->pool ||
           load->longest_row > TW_N1_LONGEST_ROW;
}

bool tw_n1_has_overfull_core(const tw_n1_problem *problem, const tw_n1_layout *layout) {
    for (int c = 0; c < layout->core_count; c++)
        if (tw_n1_is_overfull(problem, &layout->loads[c]))
            return true;
    return false;
}

bool tw_n1_fits(const tw_n1_problem *problem, const tw_n1_layout *layout) {
    return layout->core_count <= problem->cores && !layout->short_of_slots && !layout->stranded &&
           !tw_n1_has_overfull_core(problem, layout);
}
