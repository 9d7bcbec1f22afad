#include "snn/network.h"

#include "base/text.h"
#include "snn/topology.h"

#include <string.h>

tw_status tw_start_network(tw_arena *arena, const char *name, int64_t steps, tw_network **network,
                           tw_error *err) {
    TW_TRY(tw_check_within("steps", steps, 0, TW_MOST_STEPS, err));
    *network = TW_NEW(arena, tw_network, 1);
    **network = (tw_network){arena, tw_format(arena, "%s", name), .steps = (int)steps};
    return TW_OK;
}

tw_status tw_add_population(tw_network *network, const char *name, int size,
                            const tw_neuron *neurons, bool varies, tw_error *err) {
    tw_arena *arena = network->arena;
    TW_TRY(tw_check_within("the length of its name", name ? (int64_t)strlen(name) : 0, 1,
                           TW_LONGEST_NAME, err));
    if (tw_table_get_name(&network->population_names, name) >= 0)
        return tw_fail(err, TW_BAD_INPUT, "there is already a population '%s'", name);
    TW_TRY(tw_check_within("size", size, 1, TW_MOST_NEURONS, err));
    if (size > TW_MOST_NEURONS - network->neuron_count)
        return tw_fail(err, TW_UNSUPPORTED, "a network may have at most %d neurons",
                       TW_MOST_NEURONS);
    int kinds = varies ? size : 1;
    for (int i = 0; i < kinds; i++)
        TW_TRY(tw_check_neuron(&neurons[i], err));
    tw_population population = {tw_format(arena, "%s", name), network->neuron_count, size,
                                TW_CLONE(arena, neurons, kinds), .varies = varies};
    tw_table_put_name(arena, &network->population_names, name, network->populations.count);
    TW_PUSH(arena, network->populations, population);
    network->neuron_count += size;
    return TW_OK;
}

tw_status tw_find_population(const tw_network *network, const char *name, int *index,
                             tw_error *err) {
    name = name ? name : "";
    *index = (int)tw_table_get_name(&network->population_names, name);
    if (*index >= 0)
        return TW_OK;
    int count = network->populations.count;
    const char **names = TW_NEW(network->arena, const char *, count);
    for (int i = 0; i < count; i++)
        names[i] = network->populations.items[i].name;
    if (count == 0)
        return tw_fail(err, TW_BAD_INPUT, "unknown population '%.80s': there are none", name);
    return tw_fail(err, TW_BAD_INPUT, "unknown population '%.80s'; the nearest is '%s'", name,
                   tw_nearest(name, names, count));
}

tw_status tw_add_connection(tw_network *network, const tw_connection *connection, tw_error *err) {
    tw_projection added = {.delay = connection->delay,
                           .compartment = connection->compartment,
                           .format = connection->format};
    TW_TRY(tw_find_population(network, connection->source, &added.source, err));
    TW_TRY(tw_find_population(network, connection->target, &added.target, err));
    TW_TRY(tw_check_within("delay", added.delay, 0, TW_MOST_DELAY, err));
    TW_TRY(tw_check_within("compartment", added.compartment, 0, TW_COMPARTMENTS - 1, err));
    TW_TRY(tw_check_within("format", added.format, TW_ROW_SPARSE, TW_ROW_POP, err));
    tw_expansion expansion = {network->arena, network->populations.items[added.source].size,
                              network->populations.items[added.target].size,
                              .room = TW_MOST_SYNAPSES - network->synapse_count};
    TW_TRY(tw_expand_connection(connection, &expansion, err));
    added.synapses = expansion.synapses;
    TW_PUSH(network->arena, network->projections, added);
    network->synapse_count += added.synapses.count;
    return TW_OK;
}

tw_status tw_add_stimulus(tw_network *network, const tw_stimulus *stimulus, tw_error *err) {
    tw_drive drive = {.step = stimulus->step,
                      .until = stimulus->until,
                      .every = stimulus->every,
                      .current = stimulus->current};
    TW_TRY(tw_find_population(network, stimulus->population, &drive.population, err));
    const tw_population *population = &network->populations.items[drive.population];
    TW_TRY(tw_check_within("step", stimulus->step, 0, TW_MOST_STEPS, err));
    TW_TRY(tw_check_within("until", stimulus->until, stimulus->step, INT32_MAX, err));
    TW_TRY(tw_check_within("every", stimulus->every, 1, INT32_MAX, err));
    TW_TRY(tw_check_within("current", stimulus->current, INT16_MIN, INT16_MAX, err));
    drive.neuron_count = stimulus->neurons ? stimulus->neuron_count : population->size;
    if (stimulus->neurons) {
        TW_TRY(tw_check_within("neuron_count", stimulus->neuron_count, 0, INT32_MAX, err));
        for (int i = 0; i < stimulus->neuron_count; i++)
            TW_TRY(tw_check_within("a neuron", stimulus->neurons[i], 0, population->size - 1, err));
        drive.neurons = TW_CLONE(network->arena, stimulus->neurons, stimulus->neuron_count);
    }
    TW_PUSH(network->arena, network->drives, drive);
    return TW_OK;
}

tw_status tw_add_reward(tw_network *network, int step, int value, tw_error *err) {
    TW_TRY(tw_check_within("step", step, 0, TW_MOST_STEPS, err));
    TW_TRY(tw_check_within("value", value, INT16_MIN, INT16_MAX, err));
    TW_PUSH(network->arena, network->rewards, (tw_reward){step, value});
    return TW_OK;
}

int tw_population_of(const tw_network *network, int neuron) {
    int low = 0;
    for (int end = network->populations.count; end - low > 1;) {
        int middle = (low + end) / 2;
        *(network->populations.items[middle].first <= neuron ? &low : &end) = middle;
    }
    return low;
}

const char *tw_neuron_name(tw_arena *arena, const tw_network *network, int neuron) {
    const tw_population *population =
        &network->populations.items[tw_population_of(network, neuron)];
    return tw_format(arena, "%.80s[%d]", population->name, neuron - population->first);
}

tw_neuron tw_neuron_at(const tw_population *population, int index, int step) {
    tw_neuron neuron = population->neurons[population->varies ? index : 0];
    if (step < population->wakes_at) {
        neuron.bias = 0;
        neuron.threshold = neuron.threshold > 0 ? neuron.threshold : INT16_MAX;
    }
    return neuron;
}

bool tw_network_has_noise(const tw_network *network) {
    for (int p = 0; p < network->populations.count; p++) {
        const tw_population *population = &network->populations.items[p];
        for (int i = 0; i < (population->varies ? population->size : 1); i++)
            if (tw_noise_mask(&population->neurons[i]))
                return true;
    }
    return false;
}

bool tw_network_has_dendrites(const tw_network *network) {
    for (int i = 0; i < network->projections.count; i++)
        if (network->projections.items[i].compartment > 0)
            return true;
    return false;
}
