#include "snn/axons.h"

int *tw_count_fan_out(tw_arena *arena, const tw_network *network) {
    int *fan_out = TW_NEW(arena, int, network->neuron_count);
    for (int p = 0; p < network->projections.count; p++) {
        const tw_projection *projection = &network->projections.items[p];
        int *of_source = fan_out + network->populations.items[projection->source].first;
        for (int i = 0; i < projection->synapses.count; i++)
            of_source[projection->synapses.items[i].source]++;
    }
    return fan_out;
}

tw_axons tw_gather_axons(tw_arena *arena, const tw_network *network) {
    tw_axons axons = {network->neuron_count, TW_NEW(arena, tw_axon, network->neuron_count),
                      TW_NEW(arena, tw_terminal, network->synapse_count), network->synapse_count};
    const int *fan_out = tw_count_fan_out(arena, network);
    for (int i = 1; i < axons.count; i++)
        axons.of[i].first = axons.of[i - 1].first + fan_out[i - 1];
    for (int p = 0, id = 0; p < network->projections.count; p++) {
        const tw_projection *projection = &network->projections.items[p];
        tw_axon *of_source = axons.of + network->populations.items[projection->source].first;
        int first_target = network->populations.items[projection->target].first;
        tw_terminal terminal = {.delay = (uint8_t)projection->delay,
                                .compartment = (unsigned)projection->compartment,
                                .format = projection->format};
        for (int i = 0; i < projection->synapses.count; i++) {
            const tw_synapse *synapse = &projection->synapses.items[i];
            tw_axon *axon = &of_source[synapse->source];
            tw_terminal *added = &axons.terminals[axon->first + axon->count++];
            *added = terminal;
            added->target = first_target + synapse->target;
            added->synapse = id++;
            added->weight = (int16_t)synapse->weight;
        }
    }
    return axons;
}
