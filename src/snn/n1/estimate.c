#include "snn/n1/estimate.h"

#include <math.h>

typedef struct {
    const char *name;
    tw_cause cause;
    int64_t in_turn, in_all; /* operations: those that the step waits for, and all */
    double cycles, joules;   /* of one */
} phase;

void tw_n1_estimate(const tw_n1_machine *machine, tw_result *result) {
    const tw_chip *chip = machine->chip;
    const tw_n1_details *is = tw_n1_details_of(chip);
    int64_t synapses = 0, learning = 0, routed = 0, scanned = machine->steps * is->core.neurons;
    int cores = 0;
    for (int c = 0; c < machine->cores_named; c++) {
        if (!machine->cores[c])
            continue;
        cores++;
        synapses += machine->cores[c]->total.synapses;
        learning += machine->cores[c]->total.learning;
        for (int to = 0; to < machine->cores_named; to++)
            routed += machine->routed[c][to];
    }
    const phase phases[] = {
        {"route", TW_CAUSE_LINK, routed, routed, is->cycles.route, is->energy.route},
        {"deliver", TW_CAUSE_VECTOR, machine->busiest.synapses, synapses, is->cycles.synapse,
         is->energy.synapse},
        {"update", TW_CAUSE_VECTOR, scanned, scanned * cores, is->cycles.neuron, is->energy.neuron},
        {"learn", TW_CAUSE_VECTOR, machine->busiest.learning, learning, is->cycles.learning,
         is->energy.learning},
        {"barrier", TW_CAUSE_WAIT, machine->steps, 0, (double)is->step_cycles, 0}};
    result->clock = chip->clock;
    for (const phase *at = phases; at < phases + TW_LENGTH(phases); at++) {
        tw_layer_result layer = {at->name, "phase", .cores = cores};
        tw_tally *tally = &layer.tally;
        tally->cycles = tally->cycles_by_cause[at->cause] =
            llround((double)at->in_turn * at->cycles);
        tally->energy_joules = (double)at->in_all * at->joules +
                               chip->energy.fixed_power * (double)tally->cycles / chip->clock;
        TW_PUSH(result->arena, result->layers, layer);
        tw_tally_add(&result->total, tally);
    }
    result->compute_cycles = result->total.cycles;
    TW_PUSH(result->arena, result->notes,
            "cycles and energy are estimates, from counted events and the chip's keys cycles.* and "
            "energy.*; they leave out the host's link");
}

double tw_n1_link_seconds(const tw_chip *chip, const tw_n1_traffic *traffic) {
    return (double)(traffic->bytes + traffic->reply_bytes) / chip->host.bandwidth +
           (double)traffic->commands * (double)chip->host.latency / chip->clock;
}
