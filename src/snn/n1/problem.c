#include "snn/n1/problem.h"

#include "snn/agenda.h"

#include <stdlib.h>

typedef struct {
    int population, degree;
} ranked;

static int by_falling_degree(const void *left, const void *right) {
    const ranked *a = left, *b = right;
    return a->degree != b->degree ? b->degree - a->degree : a->population - b->population;
}

int *tw_n1_reference_order(tw_arena *arena, const tw_network *network) {
    int count = network->populations.count;
    ranked *ranks = TW_NEW(arena, ranked, count);
    for (int p = 0; p < count; p++)
        ranks[p].population = p;
    for (int i = 0; i < network->projections.count; i++) {
        ranks[network->projections.items[i].source].degree++;
        ranks[network->projections.items[i].target].degree++;
    }
    qsort(ranks, (size_t)count, sizeof *ranks, by_falling_degree);
    int *order = TW_NEW(arena, int, network->neuron_count), *next = order;
    for (int p = 0; p < count; p++) {
        const tw_population *population = &network->populations.items[ranks[p].population];
        for (int i = 0; i < population->size; i++)
            *next++ = population->first + i;
    }
    return order;
}

static void find_inputs(const tw_network *network, tw_n1_traits *traits) {
    for (int p = 0; p < network->projections.count; p++) {
        const tw_projection *projection = &network->projections.items[p];
        tw_n1_traits *sources = traits + network->populations.items[projection->source].first;
        tw_n1_traits *targets = traits + network->populations.items[projection->target].first;
        for (int i = 0; i < projection->synapses.count; i++) {
            const tw_synapse *synapse = &projection->synapses.items[i];
            sources[synapse->source].has_synapses = targets[synapse->target].has_synapses = true;
            targets[synapse->target].compartments |= (uint8_t)(1 << projection->compartment);
        }
    }
    for (int d = 0; d < network->drives.count; d++)
        for (int i = 0; i < network->drives.items[d].neuron_count; i++)
            traits[tw_driven_neuron(network, &network->drives.items[d], i)].is_driven = true;
}

static tw_n1_traits *find_traits(tw_arena *arena, const tw_network *network) {
    tw_n1_traits *traits = TW_NEW(arena, tw_n1_traits, network->neuron_count);
    find_inputs(network, traits);
    for (int p = 0; p < network->populations.count; p++) {
        const tw_population *population = &network->populations.items[p];
        for (int i = 0; i < population->size; i++) {
            const tw_neuron *neuron = &population->neurons[population->varies ? i : 0];
            tw_n1_traits *its = &traits[population->first + i];
            int noise = tw_noise_mask(neuron);
            its->is_driven |= population->may_be_driven;
            its->can_twin = !its->compartments && !noise;
            its->can_echo = !network->graded && neuron->threshold > noise / 2;
        }
    }
    return traits;
}

/* A graded amount has 16 bits, so a larger weight is sent as two. One is a multiple of 128, which
 * leaves all the rounding to the other. */
static tw_axons split_heavy_synapses(tw_arena *arena, tw_axons axons) {
    enum { HEAVIEST = 1 << 14 };
    int heavy = 0;
    for (int i = 0; i < axons.terminal_count; i++)
        heavy += abs(axons.terminals[i].weight) > HEAVIEST;
    if (heavy == 0)
        return axons;
    tw_terminal *terminals = TW_NEW(arena, tw_terminal, axons.terminal_count + heavy);
    int count = 0;
    for (tw_axon *axon = axons.of; axon < axons.of + axons.count; axon++) {
        int first = count;
        for (int k = 0; k < axon->count; k++) {
            tw_terminal terminal = axons.terminals[axon->first + k];
            if (abs(terminal.weight) > HEAVIEST) {
                terminals[count] = terminal;
                terminals[count].weight = terminal.weight > 0 ? HEAVIEST : -HEAVIEST;
                terminal.weight = (int16_t)(terminal.weight - terminals[count++].weight);
            }
            terminals[count++] = terminal;
        }
        *axon = (tw_axon){first, count - first};
    }
    return (tw_axons){axons.count, axons.of, terminals, count};
}

tw_n1_problem tw_n1_state_problem(tw_arena *arena, const tw_network *network, const tw_chip *chip) {
    const tw_n1_details *details = tw_n1_details_of(chip);
    bool learns = network->learning.mode != TW_LEARN_OFF;
    tw_axons axons = tw_gather_axons(arena, network);
    return (tw_n1_problem){network,
                           chip,
                           (int)chip->cores,
                           (int)details->core.neurons,
                           (int)details->core.pool,
                           (int)details->core.row,
                           !network->graded && !learns,
                           network->graded && !learns ? split_heavy_synapses(arena, axons) : axons,
                           find_traits(arena, network),
                           tw_n1_reference_order(arena, network)};
}
