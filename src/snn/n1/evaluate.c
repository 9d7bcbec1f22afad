/* The meaning of a network, written as plainly as it can be. The compiler and the simulated chip
 * are checked against this, so it shares none of their tables or arithmetic. */
#include "snn/n1/evaluate.h"

#include "base/integer.h"
#include "snn/agenda.h"
#include "snn/n1/microcode.h"
#include "snn/n1/problem.h"

#include <string.h>

typedef struct {
    int source, target, delay, compartment;
    int weight, eligibility;
} synapse;

typedef struct {
    const tw_population *population;
    int64_t v, u, external;
    int refractory, x1, x2, noise;
    int payload; /* 0 if it did not fire in the latest step */
    tw_ints outputs, inputs;
} neuron;

typedef struct tw_n1_host {
    const tw_network *network;
    const int *order;
    neuron *neurons;
    synapse *synapses;
    int64_t (*sums)[TW_COMPARTMENTS]; /* by step, modulo `horizon`, and neuron */
    int horizon, reward;
    bool has_dendrites;
    tw_agenda agenda;
    int step, spike_count;
    int32_t *spikes;
    int16_t *potentials;
} state;

static int64_t clamp(int64_t x, int64_t low, int64_t high) {
    return tw_min(tw_max(x, low), high);
}

static int next_noise(int noise) {
    return noise % 2 ? noise / 2 ^ 0xB400 : noise / 2;
}

static void connect(tw_arena *arena, state *s) {
    const tw_network *network = s->network;
    for (int p = 0, id = 0; p < network->projections.count; p++) {
        const tw_projection *projection = &network->projections.items[p];
        s->horizon = (int)tw_max(s->horizon, projection->delay + 1);
        for (int i = 0; i < projection->synapses.count; i++, id++) {
            const tw_synapse *given = &projection->synapses.items[i];
            int source = network->populations.items[projection->source].first + given->source;
            int target = network->populations.items[projection->target].first + given->target;
            s->synapses[id] = (synapse){
                source, target, projection->delay, projection->compartment, given->weight, 0};
            TW_PUSH(arena, s->neurons[source].outputs, id);
            if (source != target && network->learning.mode != TW_LEARN_OFF)
                TW_PUSH(arena, s->neurons[target].inputs, id);
        }
    }
}

tw_n1_host *tw_n1_start_host(tw_arena *arena, const tw_network *network) {
    state s = {network,
               tw_n1_reference_order(arena, network),
               TW_NEW(arena, neuron, network->neuron_count),
               TW_NEW(arena, synapse, network->synapse_count),
               .horizon = 1,
               .has_dendrites = tw_network_has_dendrites(network)};
    for (int id = 0, noise = 0xACE1; id < network->neuron_count; id++, noise = next_noise(noise)) {
        s.neurons[s.order[id]].noise = noise;
        s.neurons[id].population = &network->populations.items[tw_population_of(network, id)];
    }
    connect(arena, &s);
    s.sums = tw_alloc(arena, (int64_t)s.horizon * network->neuron_count, sizeof *s.sums);
    s.agenda = tw_start_agenda(arena, network);
    s.spikes = TW_NEW(arena, int32_t, network->neuron_count);
    s.potentials = TW_NEW(arena, int16_t, network->probed.count);
    return TW_CLONE(arena, &s, 1);
}

static int64_t *sums_at(const state *s, int step, int target) {
    return s->sums[(int64_t)(step % s->horizon) * s->network->neuron_count + target];
}

static void do_duties(state *s, tw_agenda *agenda, int step) {
    for (tw_duty duty; tw_next_duty(agenda, step, &duty);) {
        if (duty.kind == TW_DUTY_REWARD)
            s->reward = s->network->rewards.items[duty.index].value;
        if (duty.kind != TW_DUTY_STIMULATE)
            continue;
        const tw_drive *drive = &s->network->drives.items[duty.index];
        for (int i = 0; i < drive->neuron_count; i++)
            s->neurons[tw_driven_neuron(s->network, drive, i)].external = drive->current;
    }
}

static void deliver(const state *s, const neuron *source, int step) {
    for (int k = 0; k < source->outputs.count; k++) {
        const synapse *by = &s->synapses[source->outputs.items[k]];
        sums_at(s, step + by->delay, by->target)[by->compartment] +=
            s->network->graded ? tw_floor_div(by->weight * source->payload, 128) : by->weight;
    }
}

static int64_t decay(int64_t z, int share) {
    int64_t product = z * share, quotient = tw_floor_div(product, 4096);
    return product % 4096 == 0 ? quotient : product > 0 ? quotient + 1 : quotient - 1;
}

static void update(const state *s, int id, int step, const tw_n1_witness *witness) {
    neuron *n = &s->neurons[id];
    tw_neuron is = tw_neuron_at(n->population, id - n->population->first, step);
    int64_t *sums = sums_at(s, step, id), input = sums[0] + n->external, threshold = is.threshold;
    for (int k = 1; s->has_dendrites && k < TW_COMPARTMENTS; k++)
        input += tw_max(0, sums[k] - is.dend_threshold);
    memset(sums, 0, sizeof *s->sums);
    n->external = 0;
    int mask = tw_noise_mask(&is), witnessed = witness ? witness->payloads[id] : 0;
    if (mask) {
        n->noise = next_noise(n->noise);
        threshold += (!witness ? n->noise & mask : witnessed ? 0 : mask) - mask / 2;
    }
    int64_t sum = n->v + input - is.leak, tested = sum, kept = sum > 0 ? sum : is.resting;
    if (is.decay_v || is.decay_u || is.bias) {
        tested = n->v - decay(n->v, is.decay_v) + n->u + is.bias;
        kept = clamp(tested, INT16_MIN, INT16_MAX);
        n->u = ((n->u - decay(n->u, is.decay_u) + input + 0x800000) & 0xFFFFFF) - 0x800000;
    }
    bool fires = n->refractory == 0 && tested >= threshold;
    n->payload = fires ? (int)clamp(sum - threshold, 1, 255) : 0;
    if (mask && witness) {
        n->payload = fires && witnessed ? witnessed : n->payload;
        kept = tw_min(kept, INT16_MAX);
    }
    n->v = fires || n->refractory > 0 ? is.resting : kept;
    n->refractory = fires ? is.refrac : (int)tw_max(0, n->refractory - 1);
    n->x1 = fires ? TW_N1_FULL_TRACE : (int)tw_max(0, n->x1 - tw_max(1, n->x1 >> is.tau1));
    n->x2 = fires ? TW_N1_FULL_TRACE : (int)tw_max(0, n->x2 - tw_max(1, n->x2 >> is.tau2));
}

static void teach(const state *s, synapse *taught, bool potentiates) {
    const tw_learning *learning = &s->network->learning;
    const neuron *partner = &s->neurons[potentiates ? taught->source : taught->target];
    bool three_factor = learning->mode == TW_LEARN_THREE_FACTOR;
    tw_n1_plastic is = {partner->x1, partner->x2, taught->weight, taught->eligibility, s->reward};
    int change = partner->x1 / 8;
    if (learning->has_microcode)
        tw_n1_run_microcode(learning->microcode + (potentiates ? TW_RULE_WORDS : 0), three_factor,
                            &is);
    else if (partner->x1 == 0)
        return;
    else if (three_factor)
        is.eligibility = (int)clamp(is.eligibility + (potentiates ? change : -change),
                                    -TW_N1_MOST_ELIGIBILITY, TW_N1_MOST_ELIGIBILITY);
    else
        is.weight = (int)(potentiates ? tw_min(is.weight + change, TW_N1_MOST_WEIGHT)
                                      : tw_max(is.weight - change, 0));
    taught->weight = is.weight;
    taught->eligibility = is.eligibility;
}

static void learn(state *s) {
    for (int id = 0; id < s->network->neuron_count; id++) {
        const neuron *n = &s->neurons[s->order[id]];
        for (int k = 0; n->payload && k < n->outputs.count; k++)
            teach(s, &s->synapses[n->outputs.items[k]], false);
        for (int k = 0; n->payload && k < n->inputs.count; k++)
            teach(s, &s->synapses[n->inputs.items[k]], true);
    }
    if (s->network->learning.mode != TW_LEARN_THREE_FACTOR)
        return;
    for (synapse *at = s->synapses; at < s->synapses + s->network->synapse_count; at++) {
        if (at->eligibility && s->reward)
            at->weight = (int)clamp(at->weight + tw_floor_div(at->eligibility * s->reward, 128), 0,
                                    TW_N1_MOST_WEIGHT);
        if (at->eligibility > 0)
            at->eligibility -= (int)tw_max(1, at->eligibility / 8);
        else if (at->eligibility < 0)
            at->eligibility += (int)tw_max(1, -at->eligibility / 8);
    }
    s->reward = 0;
}

/* Those that the next step will use. */
static void take_weights(const state *s, const tw_n1_witness *witness) {
    for (int i = 0; i < s->spike_count; i++) {
        const tw_ints *outputs = &s->neurons[s->spikes[i]].outputs;
        for (int k = 0; k < outputs->count; k++)
            s->synapses[outputs->items[k]].weight =
                witness->weight_of(witness->context, outputs->items[k]);
    }
}

tw_step_outcome tw_n1_step_host(tw_n1_host *s, const tw_n1_witness *witness) {
    const tw_network *network = s->network;
    do_duties(s, &s->agenda, s->step);
    for (; s->spike_count > 0; s->spike_count--)
        deliver(s, &s->neurons[s->spikes[s->spike_count - 1]], s->step);
    for (int id = 0; id < network->neuron_count; id++) {
        update(s, id, s->step, witness);
        if (s->neurons[id].payload)
            s->spikes[s->spike_count++] = id;
    }
    if (network->learning.mode != TW_LEARN_OFF && witness)
        take_weights(s, witness);
    else if (network->learning.mode != TW_LEARN_OFF)
        learn(s);
    for (int i = 0; i < network->probed.count; i++)
        s->potentials[i] = (int16_t)s->neurons[network->probed.items[i]].v;
    return (tw_step_outcome){s->step++, s->spikes, s->spike_count, s->potentials};
}

tw_status tw_n1_evaluate(tw_arena *arena, const tw_network *network,
                         const tw_step_observer *observer, int16_t *weights, tw_error *err) {
    tw_arena *scratch = tw_arena_create(arena);
    tw_n1_host *host = tw_n1_start_host(scratch, network);
    while (host->step < network->steps) {
        tw_step_outcome outcome = tw_n1_step_host(host, NULL);
        TW_TRY(observer->on_step(observer->context, &outcome, err));
    }
    for (int i = 0; weights && i < network->synapse_count; i++)
        weights[i] = (int16_t)host->synapses[i].weight;
    tw_arena_destroy(scratch);
    return TW_OK;
}
