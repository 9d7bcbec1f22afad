#include "snn/nir/lower.h"

#include "base/integer.h"
#include "snn/nir/paths.h"
#include "snn/nir/turns.h"

#include <math.h>
#include <stdlib.h>

/* A spike takes one step to arrive, and its current another to reach the potential. */
enum { STEPS_PER_LAYER = 2 };
/* In a step. They share a core's queue with the spikes of the neurons that they feed. */
enum { MOST_INPUT_SPIKES = TW_N1_SPIKE_QUEUE * 3 / 4 };

typedef struct {
    tw_arena *arena, *scratch;
    const tw_nir_task *task;
    const tw_nir_graph *graph;
    tw_nir_lowered *out;
    bool *sends_spikes;
    int *peaks; /* by node: the most spikes in a step */
    bool can_take_turns, depends_on_samples;
    tw_nir_paths paths;
} lowering;

/* The most in one step, or -1 if it holds anything but spikes. */
static int peak_of_input(const tw_tensor *tensor, int size) {
    tw_dtype dtype = tensor->type.dtype;
    int peak = 0, spikes = 0;
    for (int64_t i = 0, count = tw_elements(&tensor->type); i < count; i++) {
        double value = tw_scalar_value(dtype, tw_load_scalar(dtype, tensor->data, i));
        if (value != 0 && value != 1)
            return -1;
        spikes = (i % size ? spikes : 0) + (value == 1);
        peak = (int)tw_max(peak, spikes);
    }
    return peak;
}

static void choose_inputs(lowering *l) {
    for (int k = 0; k < l->graph->inputs.count; k++) {
        int id = l->graph->inputs.items[k];
        const tw_nir_node *node = &l->graph->nodes.items[id];
        int peak = peak_of_input(&l->task->inputs[k], node->size);
        l->sends_spikes[id] = peak >= 0 && (peak <= MOST_INPUT_SPIKES || l->can_take_turns);
        l->peaks[id] = l->sends_spikes[id] ? peak : 0;
        l->depends_on_samples |= !l->sends_spikes[id];
        if (peak >= 0 && !l->sends_spikes[id])
            TW_PUSH(l->arena, l->out->notes,
                    tw_format(l->arena,
                              "'%s' has up to %d spikes in a step, too many for a core's queue, so "
                              "the host weights them",
                              node->name, peak));
    }
}

static tw_status choose_layers(lowering *l, const tw_chip *chip, int *neurons, tw_error *err) {
    const tw_nir_graph *graph = l->graph;
    choose_inputs(l);
    int most = (int)(chip->cores * tw_n1_details_of(chip)->core.neurons), populations = 0;
    for (int rank = 0; rank < graph->order.count; rank++) {
        int id = graph->order.items[rank];
        const tw_nir_node *node = &graph->nodes.items[id];
        l->sends_spikes[id] |= tw_nir_spikes(node);
        l->depends_on_samples |= tw_nir_is_neuron(node) && !l->sends_spikes[id];
        bool is_on_chip = l->sends_spikes[id] || tw_nir_is_neuron(node);
        l->out->layers[id].population = is_on_chip ? populations++ : -1;
        *neurons += is_on_chip ? node->size : 0;
    }
    if (*neurons > most)
        return tw_fail(err, TW_DOES_NOT_FIT,
                       "%s: does not fit %s: it has %d neurons, %d more than the chip's %d; use "
                       "fewer, or a larger chip",
                       graph->path, chip->name, *neurons, *neurons - most, most);
    for (int id = 0; id < graph->nodes.count; id++)
        if (tw_nir_is_neuron(&graph->nodes.items[id]))
            l->out->layers[id].demands =
                TW_NEW(l->arena, tw_nir_demand, graph->nodes.items[id].size);
    return *neurons
               ? TW_OK
               : tw_fail(err, TW_UNSUPPORTED, "%s: it has no neurons to put on N1", graph->path);
}

static bool hears_spikes(const lowering *l, int id) {
    for (int i = 0; i < l->paths.links.count; i++)
        if (l->paths.links.items[i].target == id)
            return true;
    return false;
}

/* From a source's first turn to the first of its target's that has heard them all. */
static int steps_per_layer(const lowering *l) {
    return STEPS_PER_LAYER + l->out->turns - 1;
}

/* `spare` steps in a forward synapse let relays carry it between cores. A source that hears no
 * spikes has twins for that. */
static void choose_lags(const lowering *l, int spare) {
    tw_nir_layer *layers = l->out->layers;
    l->out->latency = 0;
    for (int rank = 0; rank < l->graph->order.count; rank++) {
        int id = l->graph->order.items[rank];
        layers[id].lag = !layers[id].demands ? 0 : l->out->turns > 1 ? STEPS_PER_LAYER : 1;
        for (int i = 0; i < l->paths.links.count; i++) {
            const tw_nir_link *link = &l->paths.links.items[i];
            if (link->target == id && l->graph->nodes.items[link->source].rank < rank)
                layers[id].lag =
                    (int)tw_max(layers[id].lag, layers[link->source].lag + steps_per_layer(l) +
                                                    (spare && hears_spikes(l, link->source)));
        }
        l->out->latency = (int)tw_max(l->out->latency, layers[id].lag);
    }
}

/* Negative for feedback that the chip cannot make so quick. */
static int64_t delay_of(const lowering *l, const tw_nir_link *link) {
    return (int64_t)link->delay * tw_nir_period(l->out->turns) + l->out->layers[link->target].lag -
           l->out->layers[link->source].lag - steps_per_layer(l);
}

static void find_peaks(const lowering *l, int sample) {
    tw_arena *scratch = tw_arena_create(l->scratch);
    double **sent = tw_nir_new_series(scratch, l->task, true, false);
    tw_nir_run(scratch, l->task,
               &(tw_nir_taps){tw_nir_sample(scratch, l->task, sample), .sent = sent});
    for (int id = 0; id < l->graph->nodes.count; id++) {
        const double *value = sent[id];
        for (int step = 0; value && l->sends_spikes[id] && step < l->task->steps; step++) {
            int spikes = 0;
            for (int i = 0; i < l->graph->nodes.items[id].size; i++)
                spikes += *value++ != 0;
            l->peaks[id] = (int)tw_max(l->peaks[id], spikes);
        }
    }
    tw_arena_destroy(scratch);
}

/* As many turns as the spikes ask for and the delays allow. */
static void choose_timing(const lowering *l, int neurons, int spare) {
    for (int sample = 0;
         l->can_take_turns && neurons > TW_N1_SPIKE_QUEUE && sample < l->task->samples; sample++)
        find_peaks(l, sample);
    l->out->turns = l->can_take_turns ? tw_nir_turns_for(l->peaks, l->graph->nodes.count) : 1;
    for (;; l->out->turns--) {
        choose_lags(l, spare);
        int64_t longest = 0;
        for (int i = 0; i < l->paths.links.count; i++)
            longest = tw_max(longest, delay_of(l, &l->paths.links.items[i]));
        if (longest <= TW_MOST_DELAY || l->out->turns == 1)
            return;
    }
}

static void weigh_synapses(const lowering *l) {
    for (int i = 0; i < l->paths.links.count; i++) {
        const tw_nir_link *link = &l->paths.links.items[i];
        for (int k = 0; k < link->synapses.count; k++) {
            double weight = link->synapses.items[k].weight;
            tw_nir_demand *demand =
                &l->out->layers[link->target].demands[link->synapses.items[k].target];
            demand->largest_weight = fmax(demand->largest_weight, fabs(weight));
            *(weight > 0 ? &demand->excitation : &demand->inhibition) += fabs(weight);
        }
    }
}

/* A bias acts on the potential, so it cannot stand for input that passes a synaptic filter. */
static void find_offsets(const lowering *l) {
    tw_arena *scratch = tw_arena_create(l->scratch);
    double **drive = tw_nir_drive(scratch, l->out, NULL);
    for (int id = 0; id < l->graph->nodes.count; id++) {
        const tw_nir_node *node = &l->graph->nodes.items[id];
        for (int i = 0; drive[id] && !node->fields[TW_NIR_TAU_SYN].values && i < node->size; i++)
            l->out->layers[id].demands[i].offset =
                drive[id][(int64_t)(l->task->steps - 1) * node->size + i];
    }
    tw_arena_destroy(scratch);
}

static void calibrate(const lowering *l, int sample) {
    tw_arena *scratch = tw_arena_create(l->scratch);
    double **inputs = tw_nir_sample(scratch, l->task, sample),
           **drive = tw_nir_drive(scratch, l->out, inputs);
    double **sent = tw_nir_new_series(scratch, l->task, true, false);
    if (l->depends_on_samples)
        tw_nir_run(scratch, l->task, &(tw_nir_taps){inputs, .sent = sent});
    for (int id = 0; id < l->graph->nodes.count; id++) {
        int size = l->graph->nodes.items[id].size;
        for (int64_t at = 0; drive[id] && at < (int64_t)l->task->steps * size; at++) {
            tw_nir_demand *demand = &l->out->layers[id].demands[at % size];
            demand->largest_drive =
                fmax(demand->largest_drive, fabs(drive[id][at] - demand->offset));
            if (!l->sends_spikes[id])
                demand->largest_reading = fmax(demand->largest_reading, fabs(sent[id][at]));
        }
    }
    tw_arena_destroy(scratch);
}

/* A neuron that waits for its turn must have room for all the input that may come first. */
static tw_status quantise(const lowering *l, int id, int i, double resolution, tw_neuron *neuron,
                          tw_error *err) {
    enum { COARSEST = 1024 };
    const tw_nir_node *node = &l->graph->nodes.items[id];
    const tw_nir_demand *demand = &l->out->layers[id].demands[i];
    tw_nir_units *units = &l->out->layers[id].units[i];
    TW_TRY(tw_nir_quantise(node, i, l->task->dt, resolution, demand, neuron, units, err));
    double span = fmax(abs(neuron->threshold), abs(neuron->resting));
    double highest = span + fabs(units->gain) * (fmax(demand->excitation, demand->inhibition) +
                                                 demand->largest_drive);
    if (l->out->turns == 1 || !l->sends_spikes[id] || resolution > 0 ||
        highest < TW_NIR_HIGHEST_WAITING)
        return TW_OK;
    return tw_nir_quantise(node, i, l->task->dt,
                           fmax(span * TW_NIR_HIGHEST_WAITING / highest, COARSEST), demand, neuron,
                           units, err);
}

/* Sets `*lifts` if its neurons take turns. */
static tw_status add_layer(const lowering *l, int id, double resolution, int **lifts,
                           tw_error *err) {
    const tw_nir_node *node = &l->graph->nodes.items[id];
    tw_nir_layer *layer = &l->out->layers[id];
    tw_network *network = l->out->network;
    if (!layer->demands) {
        TW_TRY(tw_add_population(network, node->name, node->size, &(tw_neuron){.threshold = 1},
                                 false, err));
        TW_LAST(network->populations).may_be_driven = true;
        return TW_OK;
    }
    tw_neuron *neurons = TW_NEW(l->scratch, tw_neuron, node->size);
    layer->units = TW_NEW(l->arena, tw_nir_units, node->size);
    if (l->out->turns > 1 && l->sends_spikes[id])
        *lifts = TW_NEW(l->scratch, int, node->size);
    bool is_driven = false;
    for (int i = 0; i < node->size; i++) {
        TW_TRY(quantise(l, id, i, resolution, &neurons[i], err));
        is_driven |= layer->demands[i].largest_drive > 0;
        if (*lifts)
            (*lifts)[i] = tw_nir_gate(&neurons[i]);
        if (!l->sends_spikes[id])
            TW_PUSH(l->arena, network->probed, network->neuron_count + i);
    }
    TW_TRY(tw_add_population(network, node->name, node->size, neurons, true, err));
    TW_LAST(network->populations).wakes_at = layer->lag;
    TW_LAST(network->populations).may_be_driven = is_driven;
    return TW_OK;
}

static tw_status add_link(const lowering *l, const tw_nir_link *link, tw_error *err) {
    const tw_nir_node *nodes = l->graph->nodes.items;
    tw_nir_layer *target = &l->out->layers[link->target];
    int delay = (int)delay_of(l, link),
        late = (int)tw_ceil_div(-delay, tw_nir_period(l->out->turns));
    target->late = (int)tw_max(target->late, late);
    if (delay > TW_MOST_DELAY)
        return tw_nir_refuse(
            l->graph, &nodes[link->delayed_by >= 0 ? link->delayed_by : link->target], err,
            "the synapses from '%s' to '%s' need a delay of %d steps, and the most is %d",
            nodes[link->source].name, nodes[link->target].name, delay, TW_MOST_DELAY);
    if (delay < 0)
        TW_PUSH(l->arena, l->out->notes,
                tw_format(l->arena,
                          "approximate: the feedback from '%s' to '%s' takes %d steps on N1, and "
                          "%d in the graph",
                          nodes[link->source].name, nodes[link->target].name, link->delay + late,
                          link->delay));
    tw_synapse *synapses = TW_NEW(l->scratch, tw_synapse, link->synapses.count);
    tw_connection connection = {nodes[link->source].name, nodes[link->target].name,
                                TW_TOPOLOGY_LIST, (int)tw_max(delay, 0), .synapses = synapses};
    for (int k = 0; k < link->synapses.count; k++) {
        const tw_nir_synapse *given = &link->synapses.items[k];
        int weight = (int)lround(given->weight * target->units[given->target].gain);
        if (weight != 0)
            synapses[connection.synapse_count++] =
                (tw_synapse){given->source, given->target, weight};
    }
    return tw_add_connection(l->out->network, &connection, err);
}

static tw_status build_network(const lowering *l, double resolution, tw_error *err) {
    const tw_nir_graph *graph = l->graph;
    int turns = l->out->turns, **lifts = TW_NEW(l->scratch, int *, graph->nodes.count);
    int64_t steps = (int64_t)(l->task->steps - 1) * tw_nir_period(turns) + l->out->latency + turns;
    TW_TRY(tw_start_network(l->arena, graph->path, steps, &l->out->network, err));
    for (int rank = 0; rank < graph->order.count; rank++) {
        int id = graph->order.items[rank];
        if (l->out->layers[id].population >= 0 &&
            add_layer(l, id, resolution, &lifts[id], err) != TW_OK)
            return tw_nir_blame(graph, &graph->nodes.items[id], err);
    }
    for (int id = 0; id < graph->nodes.count; id++)
        if (lifts[id])
            TW_TRY(tw_nir_add_clock(l->out->network, l->out->layers[id].population, lifts[id],
                                    turns, err));
    for (int i = 0; i < l->paths.links.count; i++)
        TW_TRY(add_link(l, &l->paths.links.items[i], err));
    return TW_OK;
}

tw_status tw_nir_lower(tw_arena *arena, const tw_nir_task *task, const tw_chip *chip,
                       double resolution, tw_nir_lowered *lowered, tw_error *err) {
    int nodes = task->graph->nodes.count, neurons = 0;
    *lowered = (tw_nir_lowered){task, .layers = TW_NEW(arena, tw_nir_layer, nodes)};
    lowering l = {arena,
                  tw_arena_create(arena),
                  task,
                  task->graph,
                  lowered,
                  .sends_spikes = TW_NEW(arena, bool, nodes),
                  .peaks = TW_NEW(arena, int, nodes),
                  .can_take_turns = tw_nir_can_take_turns(task->graph)};
    TW_TRY(choose_layers(&l, chip, &neurons, err));
    TW_TRY(tw_nir_trace_paths(l.scratch, l.graph, task->dt, l.sends_spikes, &l.paths, err));
    for (int i = 0; i < l.paths.host_nodes.count; i++)
        TW_PUSH(arena, lowered->host_nodes, l.paths.host_nodes.items[i]);
    const tw_n1_details *details = tw_n1_details_of(chip);
    choose_timing(&l, neurons,
                  neurons > details->core.neurons || l.paths.synapse_count > details->core.pool);
    weigh_synapses(&l);
    if (lowered->turns == 1) /* a bias acts in every step of the chip */
        find_offsets(&l);
    for (int sample = 0; sample < (l.depends_on_samples ? task->samples : 1); sample++)
        calibrate(&l, sample);
    TW_TRY(build_network(&l, resolution, err));
    tw_arena_destroy(l.scratch);
    TW_PUSH(arena, lowered->notes,
            "approximate: weights, decays and potentials are rounded to N1's integers");
    return TW_OK;
}
