#include "snn/nir/turns.h"

#include "base/integer.h"
#include "base/random.h"
#include "snn/n1/commands.h"

/* A turn's spikes must fit a core's queue, and the chip's at some eight routes each, with room for
 * turns that are busier than the mean. */
enum { SPIKES_PER_TURN = 40, MOST_TURNS = 32 };
/* From a clock's spike to the potential. */
enum { CLOCK_LEAD = 2 };

bool tw_nir_can_take_turns(const tw_nir_graph *graph) {
    int layers = 0;
    for (const tw_nir_node *node = graph->nodes.items;
         node < graph->nodes.items + graph->nodes.count; node++) {
        if (tw_nir_is_neuron(node) && node->kind != TW_NIR_I && node->kind != TW_NIR_IF)
            return false;
        layers += tw_nir_is_neuron(node);
    }
    return layers > 0;
}

int tw_nir_turns_for(const int *peaks, int count) {
    int64_t all = 0, most = 0;
    for (int i = 0; i < count; i++) {
        all += peaks[i];
        most = tw_max(most, peaks[i]);
    }
    return all <= TW_N1_SPIKE_QUEUE ? 1
                                    : (int)tw_min(tw_ceil_div(most, SPIKES_PER_TURN), MOST_TURNS);
}

/* Neighbours fire together, and any regular pattern would line up with some layer's shape. */
int tw_nir_turn_of(int neuron, int turns) {
    return (int)(tw_mix((uint64_t)neuron + 1) % (uint64_t)turns);
}

/* A current cannot decay wholly: it keeps nothing only while it is from 0 to 4095. So one more
 * clock neuron holds it midway, and a bias takes as much away. A lift of whole 4096ths and its
 * removal leave 2 between them. */
enum { WHOLE = 4096, STEADY_CURRENT = WHOLE / 2, LEFT_OVER = 2 };

int tw_nir_gate(tw_neuron *neuron) {
    int highest = (int)tw_max(tw_max(neuron->threshold, neuron->resting), 0);
    int lift = (INT16_MAX - highest) / WHOLE * WHOLE;
    neuron->threshold += lift;
    neuron->resting += lift;
    neuron->bias = -STEADY_CURRENT;
    return lift;
}

static const char *clock_of(const tw_network *network, int population) {
    return tw_format(network->arena, "clock %d of %.80s", population,
                     network->populations.items[population].name);
}

tw_status tw_nir_add_clock(tw_network *network, int population, const int *lifts, int turns,
                           tw_error *err) {
    const tw_population layer = network->populations.items[population];
    const char *name = clock_of(network, population);
    TW_TRY(tw_add_population(network, name, turns + 2, &(tw_neuron){.threshold = 1}, false, err));
    TW_LAST(network->populations).may_be_driven = true;
    network->populations.items[population].wakes_at = CLOCK_LEAD;
    tw_synapses synapses = {0};
    for (int i = 0; i < layer.size; i++) {
        int turn = tw_nir_turn_of(i, turns);
        TW_PUSH(network->arena, synapses, (tw_synapse){turn, i, lifts[i]});
        TW_PUSH(network->arena, synapses, (tw_synapse){turn + 1, i, -lifts[i] - LEFT_OVER});
        TW_PUSH(network->arena, synapses, (tw_synapse){turns + 1, i, STEADY_CURRENT});
    }
    return tw_add_connection(network,
                             &(tw_connection){name, layer.name, .synapses = synapses.items,
                                              .synapse_count = synapses.count},
                             err);
}

tw_status tw_nir_drive_clock(tw_network *network, int population, int lag, int turns,
                             tw_error *err) {
    for (int32_t k = 0; k <= turns + 1; k++) {
        tw_stimulus beat = {
            clock_of(network, population), 0, INT32_MAX, 1, 1, &k, .neuron_count = 1};
        if (k <= turns) {
            beat.step = lag - CLOCK_LEAD + k;
            beat.every = tw_nir_period(turns);
        }
        TW_TRY(tw_add_stimulus(network, &beat, err));
    }
    return TW_OK;
}
