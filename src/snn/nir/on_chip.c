/* One sample through a lowered graph: its stimulus on the way in, and its series on the way out. */
#include "base/integer.h"
#include "snn/nir/lower.h"
#include "snn/nir/turns.h"

#include <math.h>

double **tw_nir_drive(tw_arena *arena, const tw_nir_lowered *lowered, double *const *inputs) {
    const tw_nir_task *task = lowered->task;
    double **values = TW_NEW(arena, double *, task->graph->nodes.count);
    for (int id = 0; inputs && id < task->graph->nodes.count; id++)
        values[id] = lowered->layers[id].population < 0 ? inputs[id] : NULL;
    double **drive = tw_nir_new_series(arena, task, true, false);
    tw_nir_run(arena, task, &(tw_nir_taps){values, .mutes_neurons = true, .received = drive});
    return drive;
}

static tw_status send_spikes(tw_network *network, const tw_nir_node *node, const double *series,
                             int steps, int turns, tw_error *err) {
    int32_t *neurons = TW_NEW(network->arena, int32_t, node->size);
    for (int step = 0; step < steps; step++, series += node->size)
        for (int turn = 0; turn < turns; turn++) {
            int at = step * tw_nir_period(turns) + turn;
            tw_stimulus stimulus = {node->name, at, at + 1, 1, .current = 1, .neurons = neurons};
            for (int i = 0; i < node->size; i++)
                if (series[i] != 0 && tw_nir_turn_of(i, turns) == turn)
                    neurons[stimulus.neuron_count++] = i;
            TW_TRY(tw_add_stimulus(network, &stimulus, err));
        }
    return TW_OK;
}

/* One entry for each stretch of equal values. It comes a step early, as it enters the current. */
static tw_status send_drive(tw_network *network, const tw_nir_node *node, const tw_nir_layer *layer,
                            const double *series, int steps, int period, tw_error *err) {
    for (int32_t i = 0; i < node->size; i++) {
        tw_stimulus stretch = {node->name, .every = period, .neurons = &i, .neuron_count = 1};
        for (int step = 0; step <= steps; step++) {
            double value = step < steps
                               ? series[(int64_t)step * node->size + i] - layer->demands[i].offset
                               : 0;
            int32_t current = (int32_t)lround(value * layer->units[i].gain);
            if (current == stretch.current)
                continue;
            stretch.until = step * period + layer->lag - 1;
            if (stretch.current != 0)
                TW_TRY(tw_add_stimulus(network, &stretch, err));
            stretch.step = stretch.until;
            stretch.current = current;
        }
    }
    return TW_OK;
}

tw_status tw_nir_stimulate(tw_arena *arena, const tw_nir_lowered *lowered, double *const *inputs,
                           tw_network *network, tw_error *err) {
    const tw_nir_task *task = lowered->task;
    *network = *lowered->network;
    network->arena = arena;
    tw_arena *scratch = tw_arena_create(arena);
    double **drive = tw_nir_drive(scratch, lowered, inputs);
    for (int id = 0; id < task->graph->nodes.count; id++) {
        const tw_nir_node *node = &task->graph->nodes.items[id];
        const tw_nir_layer *layer = &lowered->layers[id];
        int turns = lowered->turns;
        if (drive[id])
            TW_TRY(send_drive(network, node, layer, drive[id], task->steps, tw_nir_period(turns),
                              err));
        else if (layer->population >= 0)
            TW_TRY(send_spikes(network, node, inputs[id], task->steps, turns, err));
        if (turns > 1 && tw_nir_spikes(node))
            TW_TRY(tw_nir_drive_clock(network, layer->population, layer->lag, turns, err));
    }
    tw_arena_destroy(scratch);
    return TW_OK;
}

typedef struct {
    const tw_nir_lowered *lowered;
    int *node_of; /* by population; -1 for a clock */
    double **series;
} listener;

/* Where the neuron's value for this step of the chip goes, or NULL if it is outside the run. */
static double *place_of(const listener *l, int neuron, int step, int *id, int *index) {
    const tw_network *network = l->lowered->network;
    int p = tw_population_of(network, neuron);
    *id = l->node_of[p];
    *index = neuron - network->populations.items[p].first;
    if (*id < 0 || !l->lowered->layers[*id].units)
        return NULL;
    /* A layer's period ends with its last turn, or with the one reading that has heard all. */
    int turns = l->lowered->turns, period = tw_nir_period(turns);
    int last = tw_nir_spikes(&l->lowered->task->graph->nodes.items[*id]) ? turns - 1 : 0;
    step = (int)tw_ceil_div(step - l->lowered->layers[*id].lag - last, period);
    if (step < 0 || step >= l->lowered->task->steps)
        return NULL;
    return &l->series[*id][(int64_t)step * network->populations.items[p].size + *index];
}

static tw_status take_step(void *context, const tw_step_outcome *outcome, tw_error *err) {
    const listener *l = context;
    const tw_nir_graph *graph = l->lowered->task->graph;
    const tw_ints *probed = &l->lowered->network->probed;
    int id, index;
    for (int i = 0; i < probed->count; i++) {
        double *value = place_of(l, probed->items[i], outcome->step, &id, &index);
        if (value)
            *value = outcome->potentials[i] / l->lowered->layers[id].units[index].scale;
    }
    for (int i = 0; i < outcome->spike_count; i++) {
        double *value = place_of(l, outcome->spikes[i], outcome->step, &id, &index);
        if (value && !tw_nir_spikes(&graph->nodes.items[id])) {
            tw_fail(err, TW_UNSUPPORTED,
                    "the potential of element %d overflows on N1, at over twice its range in "
                    "floating point",
                    index);
            return tw_nir_blame(graph, &graph->nodes.items[id], err);
        }
        if (value)
            *value = 1;
    }
    return TW_OK;
}

tw_status tw_nir_run_on_n1(tw_arena *arena, const tw_nir_lowered *lowered,
                           const tw_n1_program *program, tw_pool *threads, double *const *inputs,
                           double *const *sent, tw_error *err) {
    const tw_nir_task *task = lowered->task;
    tw_arena *scratch = tw_arena_create(arena);
    listener l = {lowered, TW_NEW(scratch, int, lowered->network->populations.count),
                  tw_nir_new_series(scratch, task, true, false)};
    for (int p = 0; p < lowered->network->populations.count; p++)
        l.node_of[p] = -1;
    for (int id = 0; id < task->graph->nodes.count; id++) {
        if (lowered->layers[id].population >= 0)
            l.node_of[lowered->layers[id].population] = id;
        if (inputs[id])
            l.series[id] = inputs[id];
    }
    tw_network network;
    TW_TRY(tw_nir_stimulate(scratch, lowered, inputs, &network, err));
    tw_n1_machine *machine = tw_n1_create_machine(scratch, program->chip, threads);
    TW_TRY(tw_n1_upload(machine, program, err));
    TW_TRY(tw_n1_drive(machine, program, &network, &(tw_step_observer){take_step, &l}, err));
    tw_nir_run(scratch, task, &(tw_nir_taps){l.series, .sent = sent});
    tw_arena_destroy(scratch);
    return TW_OK;
}
