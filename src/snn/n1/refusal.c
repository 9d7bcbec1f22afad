#include "snn/n1/refusal.h"

#include <inttypes.h>

static bool asks_for_pop_rows(const tw_network *network) {
    for (int i = 0; i < network->projections.count; i++)
        if (network->projections.items[i].format == TW_ROW_POP)
            return true;
    return false;
}

tw_status tw_n1_check_totals(const tw_n1_problem *problem, tw_error *err) {
    const tw_network *network = problem->network;
    int neurons = problem->cores * problem->neurons;
    int synapses = problem->cores * problem->pool + neurons * TW_N1_SLOTS;
    if (network->neuron_count > neurons)
        return tw_fail(err, TW_DOES_NOT_FIT,
                       "does not fit %s: it has %d neurons, %d more than the chip's %d; use fewer, "
                       "or a larger chip",
                       problem->chip->name, network->neuron_count, network->neuron_count - neurons,
                       neurons);
    if (network->synapse_count > synapses && !asks_for_pop_rows(network))
        return tw_fail(err, TW_DOES_NOT_FIT,
                       "does not fit %s: it has %d synapses, %d more than all the pools and routes "
                       "hold; use fewer, or the format 'pop' for rows of one weight",
                       problem->chip->name, network->synapse_count,
                       network->synapse_count - synapses);
    return TW_OK;
}

typedef struct {
    tw_text text;
    const tw_n1_problem *problem;
    const tw_n1_layout *layout;
} account;

static const char *name_of(const account *a, int neuron) {
    return tw_neuron_name(a->text.arena, a->problem->network,
                          a->layout->wiring.cells[neuron].origin);
}

static void explain_stranded(account *a) {
    const tw_terminal *terminal = a->layout->stranded;
    const char *cause =
        a->problem->network->learning.mode != TW_LEARN_OFF
            ? "only synapses within a core can learn; keep connected populations on one core"
        : terminal->delay > 0
            ? "a relay cannot carry a graded spike; drop its delay, or 'graded'"
            : "a route cannot reach a dendrite; give it a delay of 1 or more, or use the soma";
    tw_print(&a->text, "\n  the synapse from %s to %s joins two cores, and %s",
             name_of(a, a->layout->stranded_source), name_of(a, terminal->target), cause);
}

static const char *why_no_echo(const account *a) {
    return a->problem->network->graded ? "no echo can repeat a graded spike"
                                       : "an echo needs a threshold above 0";
}

static void explain_slots(account *a) {
    const tw_n1_layout *layout = a->layout;
    tw_print(
        &a->text,
        "\n  %s needs %d routes, %d more than its %d slots (neurons that are short: %d), and %s; "
        "cluster the network so that most of a neuron's targets can share its core",
        name_of(a, layout->most_routes_of), layout->most_routes, layout->most_routes - TW_N1_SLOTS,
        TW_N1_SLOTS, layout->short_of_slots, why_no_echo(a));
}

static int resident_of(const tw_n1_layout *layout, int core) {
    int neuron = 0;
    while (layout->wiring.cells[neuron].core != core)
        neuron++;
    return neuron;
}

static bool has_tied_neurons(const tw_n1_problem *problem) {
    for (int i = 0; i < problem->axons.terminal_count; i++)
        if (tw_n1_must_stay_on_core(problem->network, &problem->axons.terminals[i]))
            return true;
    return false;
}

static void explain_core(account *a, int core) {
    const tw_n1_problem *problem = a->problem;
    const tw_n1_load *load = &a->layout->loads[core];
    const char *resident = name_of(a, resident_of(a->layout, core));
    int neurons = tw_n1_neurons_needed(load);
    if (neurons > problem->neurons)
        tw_print(
            &a->text,
            "\n  the core of %s needs %d neurons (%d of them helpers), %d more than its %d; use "
            "fewer neurons, or fewer synapses between cores",
            resident, neurons, load->helpers + load->has_parents, neurons - problem->neurons,
            problem->neurons);
    if (load->pool > problem->pool)
        tw_print(
            &a->text,
            "\n  the core of %s needs %d pool entries, %d more than its %d; use fewer synapses, "
            "or the format 'pop' for rows of one weight",
            resident, load->pool, load->pool - problem->pool, problem->pool);
    if (load->longest_row > problem->row)
        tw_print(&a->text,
                 "\n  the row of %s has %d synapses, %d more than the limit of %d, and %s",
                 name_of(a, load->longest_row_of), load->longest_row,
                 load->longest_row - problem->row, problem->row, why_no_echo(a));
    if (problem->network->learning.mode == TW_LEARN_OFF && has_tied_neurons(problem))
        tw_print(&a->text, "\n  neurons must share a core if a synapse between them reaches a "
                           "dendrite with no delay, or delays a graded spike");
}

tw_status tw_n1_refuse_layout(tw_arena *arena, const tw_n1_problem *problem,
                              const tw_n1_layout *layout, const char *where, tw_error *err) {
    account a = {{.arena = arena}, problem, layout};
    if (layout->stranded)
        explain_stranded(&a);
    else if (layout->short_of_slots)
        explain_slots(&a);
    int core = 0;
    while (core < layout->core_count && !tw_n1_is_overfull(problem, &layout->loads[core]))
        core++;
    if (core < layout->core_count)
        explain_core(&a, core);
    if (layout->core_count > problem->cores)
        tw_print(
            &a.text,
            "\n  it needs %d cores, %d more than the chip's %d, for %d synapses and %d neurons, "
            "%d of them helpers; use fewer synapses, or a larger chip",
            layout->core_count, layout->core_count - problem->cores, problem->cores,
            problem->network->synapse_count, layout->wiring.axons.count,
            layout->wiring.axons.count - problem->axons.count);
    return tw_fail(err, TW_DOES_NOT_FIT, "does not fit %s: %s,%s", problem->chip->name, where,
                   tw_text_string(&a.text));
}

tw_status tw_n1_refuse_loss(const tw_network *network, const tw_chip *chip, const char *loss,
                            tw_error *err) {
    return tw_fail(err, TW_DOES_NOT_FIT,
                   "%s: is not exact on %s: %s; --inexact accepts what the chip does",
                   network->name, chip->name, loss);
}
