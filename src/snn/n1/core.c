/* A core from outside: its parameters, its probes and its step. */
#include "snn/n1/core.h"

#include "base/integer.h"

#include <string.h>

/* For the bits that can count to `largest`. */
static unsigned mask_for(int64_t largest) {
    unsigned mask = 0;
    while (mask < largest)
        mask = 2 * mask + 1;
    return mask;
}

tw_n1_design tw_n1_design_of(tw_arena *arena, const tw_chip *chip) {
    const tw_n1_details *is = tw_n1_details_of(chip);
    tw_n1_design design = {.neurons = (int)is->core.neurons,
                           .fan_in = (int)is->core.fan_in,
                           .core_mask = mask_for(chip->cores - 1),
                           .neuron_mask = mask_for(is->core.neurons - 1),
                           .address_mask = mask_for(is->core.pool - 1),
                           .count_mask = mask_for(is->core.row),
                           .input_mask = mask_for(is->core.fan_in - 1),
                           .cycles = is->cycles};
    tw_n1_tabulate_random(arena, &design);
    return design;
}

tw_n1_core *tw_n1_create_core(tw_arena *arena, const tw_n1_design *design) {
    tw_n1_core *core = TW_NEW(arena, tw_n1_core, 1);
    core->design = design;
    core->epoch = core->passes = 1;
    core->reward_shift = 4;
    core->is_stale = true;
    return core;
}

/* Returns false if the id is that of a neuron's own parameter. */
static bool set_for_core(tw_n1_core *core, int neuron, int id, unsigned value) {
    switch (id) {
    case TW_N1_ID_EPOCH:
        core->epoch = (int)(value & 255);
        core->passes = (int)tw_max(value >> 12, 1);
        return true;
    case TW_N1_ID_REWARD_TAU:
        core->reward_shift = (int)(value & 15);
        return true;
    case TW_N1_ID_AXON_FORMAT:
        core->axon_formats[neuron % TW_N1_AXON_TYPES] = (uint16_t)(value & 4095);
        core->has_axon_types = true;
        return true;
    case TW_N1_ID_LOG:
        core->logs = value & 1;
        return true;
    case TW_N1_ID_CLEAR_COUNTERS:
        core->counted_spikes = core->counted_synapses = core->clock.active_cycles = 0;
        return true;
    default:
        return false;
    }
}

void tw_n1_set_parameter(tw_n1_core *core, int neuron, int id, int16_t value) {
    if (set_for_core(core, neuron, id, (uint16_t)value))
        return;
    int width = tw_n1_parameters[id].width;
    int32_t kept = width == 16 ? value : value & ((1 << width) - 1);
    if (id == TW_N1_ID_PARENT) {
        tw_n1_name_neuron(core, value & (int)core->design->neuron_mask);
        kept = ~value & (int)core->design->neuron_mask;
    }
    if (id != TW_N1_ID_THRESHOLD) {
        tw_n1_name_neuron(core, neuron);
        tw_n1_history_of(core, neuron); /* so far its traces faded at the old rates */
    }
    core->neurons.parameters[id][neuron] = id == TW_N1_ID_ROOT ? !kept : kept;
    core->is_programmed[neuron] = true;
    core->is_stale |= id == TW_N1_ID_THRESHOLD || id == TW_N1_ID_PARENT;
    core->has_currents |= id >= TW_N1_ID_DECAY_V && id <= TW_N1_ID_BIAS;
    core->has_branches |= id == TW_N1_ID_ROOT;
    core->has_homeostasis |= id == TW_N1_ID_TARGET_RATE;
}

static uint32_t take_from_log(tw_n1_core *core) {
    if (core->log_count == 0)
        return UINT32_MAX;
    core->log_count--;
    return core->last_logged = core->log[core->log_start++ % TW_N1_LOG_SIZE];
}

int16_t tw_n1_probe(tw_n1_core *core, unsigned index, int what, int last_programmed) {
    const tw_n1_neurons *n = &core->neurons;
    int neuron = (int)(index & core->design->neuron_mask);
    unsigned address = index & core->design->address_mask;
    if (what >= TW_N1_PROBE_COUNTERS && what < TW_N1_PROBE_LOG) {
        const uint32_t counters[] = {
            core->counted_spikes, core->clock.active_cycles, core->counted_synapses,
            8 * core->counted_spikes + 2 * core->counted_synapses + core->clock.active_cycles};
        int half = what - TW_N1_PROBE_COUNTERS;
        return (int16_t)(counters[half / 2] >> half % 2 * 16);
    }
    /* A parameter's memory has one port, which still points where NEURON last wrote. */
    switch (what) {
    case TW_N1_PROBE_V:
        return (int16_t)n->v[neuron];
    case TW_N1_PROBE_THRESHOLD:
        return (int16_t)n->parameters[TW_N1_ID_THRESHOLD][last_programmed];
    case TW_N1_PROBE_LEAK:
        return (int16_t)n->parameters[TW_N1_ID_LEAK][last_programmed];
    case TW_N1_PROBE_RESTING:
        return (int16_t)n->parameters[TW_N1_ID_RESTING][last_programmed];
    case TW_N1_PROBE_X1:
    case TW_N1_PROBE_X2:
        return tw_n1_history_of(core, neuron)->traces[what == TW_N1_PROBE_X1 ? 0 : 2];
    case TW_N1_PROBE_REFRACTORY:
        return (int16_t)n->refractory[neuron];
    case TW_N1_PROBE_SUMS:
    case TW_N1_PROBE_SUMS + 1:
    case TW_N1_PROBE_SUMS + 2:
    case TW_N1_PROBE_SUMS + 3:
        return (int16_t)n->sums[what - TW_N1_PROBE_SUMS][neuron];
    case TW_N1_PROBE_WEIGHT:
        return core->pool[address].weight;
    case TW_N1_PROBE_ELIGIBILITY:
        return core->eligibilities[address];
    case TW_N1_PROBE_U:
        return (int16_t)n->u[neuron];
    case TW_N1_PROBE_LOG:
        return (int16_t)take_from_log(core);
    case TW_N1_PROBE_LOG_STEP:
        return (int16_t)(core->last_logged >> 16);
    case TW_N1_PROBE_LOG_COUNT:
        return (int16_t)core->log_count;
    default:
        return 0;
    }
}

/* Finds the neurons that a step can change, and those with parents. */
static void survey(tw_n1_core *core) {
    int neurons = core->design->neurons;
    for (int i = 0; i < core->named; i++) {
        const tw_n1_row *row = &core->rows[i];
        int first = core->pool[row->base].place % TW_N1_MOST_NEURONS;
        if (row->format != TW_ROW_SPARSE)
            core->named = (int)tw_max(core->named, tw_min(first + row->count, neurons));
    }
    core->extent = neurons;
    while (core->extent > core->named &&
           core->neurons.parameters[TW_N1_ID_THRESHOLD][core->extent - 1] > 0)
        core->extent--;
    core->child_count = 0;
    for (int i = 0; i < core->extent; i++)
        if (tw_n1_parent_of(core, i) >= 0)
            core->children[core->child_count++] = (uint16_t)i;
    memset(core->neurons.outcomes, 0, sizeof core->neurons.outcomes);
    core->is_stale = false;
}

/* The reward is added in every step to a trace, which loses at least 1 if it is positive. */
static void end_step(tw_n1_core *core, int reward) {
    tw_n1_clock *clock = &core->clock;
    int loss = clock->reward >> core->reward_shift;
    clock->reward = (int16_t)(clock->reward - (loss ? loss : clock->reward > 0) + reward);
    clock->in_epoch =
        core->epoch > 0 && clock->in_epoch + 1 >= core->epoch ? 0 : (uint8_t)(clock->in_epoch + 1);
    clock->steps++;
}

int64_t tw_n1_step_core(tw_n1_core *core, unsigned flags, int reward) {
    if (core->is_stale)
        survey(core);
    tw_n1_counts *latest = &core->latest;
    *latest = (tw_n1_counts){0};
    tw_n1_deliver(core, flags);
    tw_n1_update(core, flags);
    if (flags & TW_N1_ANY_LEARNING)
        tw_n1_learn(core, flags);
    end_step(core, reward);
    int64_t cycles =
        latest->deliver_cycles + latest->update_cycles + latest->learn_cycles + TW_N1_CORE_HANDOVER;
    core->clock.active_cycles += (uint32_t)cycles;
    core->counted_spikes += (uint32_t)latest->spikes;
    core->counted_synapses += (uint32_t)latest->synapses;
    core->total.spikes += latest->spikes;
    core->total.synapses += latest->synapses;
    core->total.learning += latest->learning;
    return cycles;
}
