#include "snn/n1/estimate.h"

typedef struct {
    const char *name;
    tw_cause cause;
    int64_t cycles, operations;
    double joules; /* of one */
} phase;

void tw_n1_estimate(const tw_n1_machine *machine, tw_result *result) {
    const tw_chip *chip = machine->chip;
    const tw_n1_details *is = tw_n1_details_of(chip);
    int64_t synapses = 0, learning = 0, routed = 0, updates = 0;
    for (int c = 0; c < machine->core_count; c++) {
        const tw_n1_core *core = machine->cores[c] ? machine->cores[c] : machine->spare;
        synapses += core->total.synapses;
        learning += core->total.learning;
        updates += core->clock.passes * is->core.neurons;
        for (int to = 0; to < machine->cores_named; to++)
            routed += machine->routed[c][to];
    }
    const tw_n1_phases *cycles = &machine->cycles;
    const phase phases[] = {
        {"route", TW_CAUSE_LINK, cycles->route, routed, is->energy.route},
        {"deliver", TW_CAUSE_VECTOR, cycles->deliver, synapses, is->energy.synapse},
        {"update", TW_CAUSE_VECTOR, cycles->update, updates, is->energy.neuron},
        {"learn", TW_CAUSE_VECTOR, cycles->learn, learning, is->energy.learning},
        {"barrier", TW_CAUSE_WAIT, cycles->barrier, 0, 0}};
    result->clock = chip->clock;
    for (const phase *at = phases; at < phases + TW_LENGTH(phases); at++) {
        tw_layer_result layer = {at->name, "phase", .cores = machine->core_count};
        tw_tally *tally = &layer.tally;
        tally->cycles = tally->cycles_by_cause[at->cause] = at->cycles;
        tally->energy_joules = (double)at->operations * at->joules +
                               chip->energy.fixed_power * (double)tally->cycles / chip->clock;
        TW_PUSH(result->arena, result->layers, layer);
        tw_tally_add(&result->total, tally);
    }
    result->compute_cycles = result->total.cycles;
    TW_PUSH(
        result->arena, result->notes,
        "energies are estimates, from counted events and the chip's keys energy.*; they and the "
        "cycles leave out the host's link");
}

double tw_n1_link_seconds(const tw_chip *chip, const tw_n1_traffic *traffic) {
    return (double)(traffic->bytes + traffic->reply_bytes) / chip->host.bandwidth +
           (double)traffic->commands * (double)chip->host.latency / chip->clock;
}
