#include "base/integer.h"
#include "snn/n1/core.h"

#include <math.h>

/* An axon type's format: how weights are packed in its rows, and widened at its synapses. */
enum { PACKED = 1, SIGN_IN_TOP_BIT = 2, NEGATED = 4, EXPONENT_SHIFT = 4, BITS_SHIFT = 8 };

static unsigned format_of(const tw_n1_core *core, int neuron) {
    return core->axon_formats[core->neurons.parameters[TW_N1_ID_AXON_TYPE][neuron]];
}

static int16_t widen(int16_t stored, unsigned format) {
    enum { MOST_MASKED = 9 };
    int bits = (int)(format >> BITS_SHIFT),
        exponent = (int)((format >> EXPONENT_SHIFT & 15) ^ 8) - 8;
    if (bits == 0)
        return stored;
    bool has_sign = format & SIGN_IN_TOP_BIT && bits > 1;
    bool is_negated = has_sign ? stored >> (bits - 1) & 1 : format & NEGATED;
    int size = bits > MOST_MASKED ? stored : stored & ((1 << (bits - has_sign)) - 1);
    size = exponent >= 0 ? size * (1 << exponent) : size >> -exponent;
    return (int16_t)(is_negated ? -size : size);
}

static inline void add(tw_n1_core *core, tw_n1_entry event) {
    core->neurons.sums[event.place >> TW_N1_COMPARTMENT_SHIFT][event.place % TW_N1_MOST_NEURONS] +=
        (uint32_t)event.weight;
}

static void send(tw_n1_core *core, int source, tw_n1_entry event, int delay) {
    int64_t due = (core->clock.steps + delay) % (TW_MOST_DELAY + 1);
    if (delay > 0 && core->delayed_count[due] < TW_N1_DELAY_QUEUE) {
        core->delayed[due][core->delayed_count[due]++] = event;
        return;
    }
    if (delay > 0)
        tw_n1_lose(core, TW_N1_LOST_DELAY, source);
    add(core, event);
}

static void walk_row(tw_n1_core *core, tw_n1_spike spike, unsigned flags) {
    const tw_n1_design *design = core->design;
    const tw_n1_row row = core->rows[spike.neuron];
    unsigned format = core->has_axon_types ? format_of(core, spike.neuron) : 0;
    unsigned bits = format >> BITS_SHIFT;
    bool is_packed = row.format == TW_ROW_DENSE && format & PACKED && __builtin_popcount(bits) == 1;
    /* An entry holds 2^shift weights, or all of them. */
    int shift = row.format == TW_ROW_POP ? 16 : is_packed ? 4 - __builtin_ctz(bits) : 0;
    for (unsigned k = 0; k < row.count; k++) {
        unsigned address = (row.base + (k >> shift)) & design->address_mask;
        tw_n1_entry event = core->pool[address];
        if (row.format != TW_ROW_SPARSE)
            event.place = (uint16_t)((event.place & -TW_N1_MOST_NEURONS) |
                                     ((core->pool[row.base].place + k) & design->neuron_mask));
        int target = event.place % TW_N1_MOST_NEURONS;
        if (is_packed)
            event.weight = (int16_t)((uint16_t)event.weight >> k * bits % 16);
        if (core->has_axon_types)
            event.weight = widen(event.weight, format_of(core, target));
        int32_t amount = tw_n1_amount(event.weight, spike.payload, flags);
        event.weight = (int16_t)amount;
        if (event.weight != amount)
            tw_n1_lose(core, TW_N1_LOST_AMOUNT, target);
        send(core, spike.neuron, event, core->delays[address]);
    }
}

/* What most rows come to. */
static void walk_plain_row(tw_n1_core *core, tw_n1_row row) {
    const tw_n1_entry *entries = core->pool + row.base;
    uint32_t *restrict somas = core->neurons.sums[0];
#pragma GCC unroll 4
    for (int k = 0; k < row.count; k++)
        somas[entries[k].place] += (uint32_t)entries[k].weight;
}

__attribute__((always_inline)) static inline void prefetch_row(const tw_n1_core *core, int source) {
    enum { ENTRIES_PER_LINE = 64 / sizeof(tw_n1_entry), LINES = 3 };
    for (int line = 0; line < LINES; line++)
        __builtin_prefetch(core->pool + (core->rows[source].base + line * ENTRIES_PER_LINE) %
                                            TW_N1_MOST_ENTRIES);
}

void tw_n1_deliver(tw_n1_core *core, unsigned flags) {
    enum { ROWS_AHEAD = 8 };
    int64_t now = core->clock.steps % (TW_MOST_DELAY + 1), synapses = 0, unread = 0;
    int due = core->delayed_count[now], spikes = (int)tw_min(core->fired_count, TW_N1_SPIKE_QUEUE);
    for (int i = 0; i < spikes && i < ROWS_AHEAD; i++)
        prefetch_row(core, core->fired[i].neuron);
    for (int i = 0; i < due; i++)
        add(core, core->delayed[now][i]);
    core->delayed_count[now] = 0;

    bool is_plain = !(flags & TW_N1_GRADED) && !core->has_delays && !core->has_dendrites &&
                    !core->has_axon_types;
    for (int i = 0; i < spikes; i++) {
        if (i + ROWS_AHEAD < spikes)
            prefetch_row(core, core->fired[i + ROWS_AHEAD].neuron);
        tw_n1_row row = core->rows[core->fired[i].neuron];
        if (is_plain && row.format == TW_ROW_SPARSE &&
            row.base + row.count <= (int)core->design->address_mask + 1)
            walk_plain_row(core, row);
        else
            walk_row(core, core->fired[i], flags);
        synapses += row.count;
        unread += row.format == TW_ROW_POP && row.count > 0 ? row.count - 1 : 0;
    }
    for (int i = spikes; i < core->fired_count; i++) {
        const tw_n1_row *row = &core->rows[core->fired[i].neuron];
        if (row->count || row->slots)
            tw_n1_lose(core, TW_N1_LOST_SPIKE, core->fired[i].neuron);
    }
    /* A pop row saves the cycle of waiting for each entry but its first. */
    const tw_n1_cycles *cycles = &core->design->cycles;
    core->latest.synapses = synapses;
    core->latest.deliver_cycles =
        llrint(cycles->delayed * due + cycles->spike * spikes + cycles->synapse * (double)synapses -
               fmin(cycles->synapse, 1) * (double)unread);
}
