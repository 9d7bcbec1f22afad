#include "snn/n1/layout.h"

#include "base/integer.h"

static bool is_local(const tw_n1_layout *layout, int source, const tw_terminal *terminal) {
    return layout->wiring.cells[terminal->target].core == layout->wiring.cells[source].core;
}

static bool are_alike(const tw_terminal *a, const tw_terminal *b) {
    return a->weight == b->weight && a->delay == b->delay && a->compartment == b->compartment;
}

/* Stores the row as its first synapse asks, if that is allowed. */
static void choose_format(const tw_n1_layout *layout, int source, const tw_terminal *first,
                          tw_n1_outputs *row) {
    if (row->count > TW_N1_MOST_NEURONS)
        return;
    const tw_axons *axons = &layout->wiring.axons;
    const tw_terminal *end = tw_terminals_of(axons, source) + axons->of[source].count;
    row->lowest_target = INT32_MAX;
    for (const tw_terminal *at = first; at < end; at++)
        if (is_local(layout, source, at))
            row->lowest_target = (int)tw_min(row->lowest_target, layout->index[at->target]);
    uint64_t seen[TW_N1_MOST_NEURONS / 64] = {0};
    for (const tw_terminal *at = first; at < end; at++) {
        if (!is_local(layout, source, at))
            continue;
        int k = layout->index[at->target] - row->lowest_target;
        if (at->format != first->format || k >= row->count || seen[k / 64] >> k % 64 & 1 ||
            (first->format == TW_ROW_POP && !are_alike(at, first)))
            return;
        seen[k / 64] |= 1ULL << k % 64;
    }
    row->format = first->format;
}

static void measure_cell(const tw_n1_problem *problem, tw_n1_layout *layout, int source) {
    const tw_terminal *at = tw_terminals_of(&layout->wiring.axons, source), *first = NULL;
    tw_n1_outputs outputs = {TW_ROW_SPARSE, .count = 0};
    int delays = 0;
    for (const tw_terminal *end = at + layout->wiring.axons.of[source].count; at < end; at++) {
        if (is_local(layout, source, at)) {
            first = first ? first : at;
            outputs.count++;
            delays += at->delay > 0;
            continue;
        }
        outputs.routes++;
        if (!layout->stranded && tw_n1_must_stay_on_core(problem->network, at)) {
            layout->stranded = at;
            layout->stranded_source = source;
        }
    }
    if (first && first->format != TW_ROW_SPARSE && problem->network->learning.mode == TW_LEARN_OFF)
        choose_format(layout, source, first, &outputs);
    outputs.entries = outputs.format == TW_ROW_POP ? 1 : outputs.count;
    outputs.is_delayed = delays > 0;
    layout->outputs[source] = outputs;

    tw_n1_load *load = &layout->loads[layout->wiring.cells[source].core];
    load->pool += outputs.entries;
    load->delays += (int)tw_min(delays, outputs.entries);
    load->routes += outputs.routes;
    if (outputs.count > load->longest_row) {
        load->longest_row = outputs.count;
        load->longest_row_of = source;
    }
    layout->short_of_slots += outputs.routes > TW_N1_SLOTS;
    if (outputs.routes > layout->most_routes) {
        layout->most_routes = outputs.routes;
        layout->most_routes_of = source;
    }
}

/* A child must come before its parent. Echoes do, as they are made after what they repeat. */
static void number_cells(const tw_n1_problem *problem, tw_n1_layout *layout, bool senders_first) {
    enum { PORTS, SENDERS, THE_REST, RANKS };
    const tw_n1_wiring *wiring = &layout->wiring;
    int own = problem->axons.count;
    for (int rank = PORTS; rank < RANKS; rank++)
        for (int i = 0; i < wiring->axons.count; i++) {
            int id = i < own ? problem->order[i] : i;
            const tw_n1_cell *cell = &wiring->cells[id];
            if (rank != (cell->role == TW_N1_PORT                           ? PORTS
                         : senders_first && wiring->axons.of[id].count == 0 ? THE_REST
                                                                            : SENDERS))
                continue;
            tw_n1_load *load = &layout->loads[cell->core];
            layout->index[id] = load->neurons++;
            load->helpers += i >= own;
            load->ports += rank == PORTS;
            load->has_parents |= cell->parent >= 0;
        }
}

tw_n1_layout tw_n1_lay_out(tw_arena *arena, const tw_n1_problem *problem, const int *core,
                           int core_count, tw_n1_tactics tactics) {
    tw_n1_layout layout = {tw_n1_add_helpers(arena, problem, core, core_count, tactics),
                           .core_count = core_count};
    int count = layout.wiring.axons.count;
    layout.index = TW_NEW(arena, int, count);
    layout.outputs = TW_NEW(arena, tw_n1_outputs, count);
    layout.loads = TW_NEW(arena, tw_n1_load, core_count);
    number_cells(problem, &layout, tactics.senders_first);
    for (int cell = 0; cell < count; cell++)
        measure_cell(problem, &layout, cell);
    for (int c = 0; c < core_count; c++)
        layout.converging += layout.loads[c].converging = layout.wiring.converging[c];
    return layout;
}

bool tw_n1_is_overfull(const tw_n1_problem *problem, const tw_n1_load *load) {
    return tw_n1_neurons_needed(load) > problem->neurons || load->pool > problem->pool ||
           load->longest_row > problem->row;
}

bool tw_n1_fits(const tw_n1_problem *problem, const tw_n1_layout *layout) {
    for (int c = 0; c < layout->core_count; c++)
        if (tw_n1_is_overfull(problem, &layout->loads[c]))
            return false;
    return layout->core_count <= problem->cores && !layout->short_of_slots && !layout->stranded;
}
