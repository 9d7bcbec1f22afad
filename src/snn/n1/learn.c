#include "base/integer.h"
#include "snn/n1/core.h"
#include "snn/n1/microcode.h"

#include <stdlib.h>
#include <string.h>

static int target_of(const tw_n1_entry *entry) {
    return (int)(entry->place & TW_N1_TARGET_MASK);
}

static int source_of(const tw_n1_entry *entry) {
    return (int)(entry->place >> TW_N1_SOURCE_SHIFT);
}

void tw_n1_index_inputs(tw_arena *arena, tw_n1_core *core) {
    bool is_input[TW_N1_MOST_ENTRIES] = {0};
    for (int i = 0; i < core->extent; i++) {
        const tw_n1_row *row = &core->rows[i];
        for (int at = row->base; row->format == TW_ROW_SPARSE && at < row->base + row->count; at++)
            is_input[at] = source_of(&core->pool[at]) != target_of(&core->pool[at]);
    }
    if (!core->inputs)
        core->inputs = TW_NEW(arena, uint16_t, TW_N1_MOST_ENTRIES);
    int *first = memset(core->first_input, 0, sizeof core->first_input);
    for (int at = 0; at < core->pool_extent; at++)
        first[target_of(&core->pool[at]) + 2] += is_input[at];
    for (int i = 2; i < TW_LENGTH(core->first_input); i++)
        first[i] += first[i - 1];
    for (int at = 0; at < core->pool_extent; at++)
        if (is_input[at])
            core->inputs[first[target_of(&core->pool[at]) + 1]++] = (uint16_t)at;
    core->inputs_changed = false;
}

typedef struct {
    const tw_n1_core *core;
    bool three_factor;
    int reward;
} lesson;

static inline void teach(const lesson *by, tw_n1_entry *entry, int partner, bool potentiates) {
    const tw_n1_neurons *neurons = by->core->neurons;
    int trace = neurons->x1[partner], change = trace >> 3;
    if (by->core->has_microcode) {
        tw_n1_plastic synapse = {trace, neurons->x2[partner], entry->weight, entry->eligibility,
                                 by->reward};
        tw_n1_run_microcode(by->core->microcode + (potentiates ? TW_RULE_WORDS : 0),
                            by->three_factor, &synapse);
        entry->weight = (int16_t)synapse.weight;
        entry->eligibility = (int16_t)synapse.eligibility;
        return;
    }
    int16_t *value = by->three_factor ? &entry->eligibility : &entry->weight;
    int least = by->three_factor ? -TW_N1_MOST_ELIGIBILITY : 0;
    int most = by->three_factor ? TW_N1_MOST_ELIGIBILITY : TW_N1_MOST_WEIGHT;
    int64_t changed = potentiates ? tw_min(*value + change, most) : tw_max(*value - change, least);
    *value = (int16_t)(trace ? changed : *value);
}

static void apply_reward(tw_n1_core *core, int reward) {
    for (int at = 0; at < core->pool_extent; at++) {
        tw_n1_entry *entry = &core->pool[at];
        int eligibility = entry->eligibility;
        if (reward && eligibility)
            entry->weight = (int16_t)tw_min(tw_max(entry->weight + (eligibility * reward >> 7), 0),
                                            TW_N1_MOST_WEIGHT);
        int sign = (eligibility > 0) - (eligibility < 0);
        entry->eligibility = (int16_t)(eligibility - sign * tw_max(1, abs(eligibility) >> 3));
    }
    core->latest.learning += core->pool_extent;
}

void tw_n1_learn(tw_n1_core *core, unsigned flags, int reward) {
    const lesson by = {core, flags & TW_N1_THREE_FACTOR, reward};
    for (int i = 0; i < core->fired_count; i++) {
        int neuron = core->fired[i];
        const tw_n1_row *row = &core->rows[neuron];
        int outputs = row->format == TW_ROW_SPARSE ? row->count : 0;
        for (int at = row->base; at < row->base + outputs; at++)
            teach(&by, &core->pool[at], target_of(&core->pool[at]), false);
        int first = core->first_input[neuron], end = core->first_input[neuron + 1];
        for (int k = first; k < end; k++) {
            tw_n1_entry *entry = &core->pool[core->inputs[k]];
            teach(&by, entry, source_of(entry), true);
        }
        core->latest.learning += outputs + end - first;
    }
    if (by.three_factor)
        apply_reward(core, reward);
}
