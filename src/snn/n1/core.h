/* One core's memories, and the phases of its step. A core touches no other, so that cores may step
 * on any threads. At power-on every memory is 0, unless a comment says otherwise. */
#ifndef TW_SNN_N1_CORE_H
#define TW_SNN_N1_CORE_H

#include "snn/n1/commands.h"
#include "snn/n1/losses.h"
#include "snn/network.h"

enum {
    TW_N1_MOST_PASSES = 15,
    TW_N1_TRACES = 5,
    TW_N1_AXON_TYPES = 32,
    TW_N1_LOG_SIZE = 64,
    TW_N1_COMPARTMENT_SHIFT = 10,
    TW_N1_CORE_HANDOVER = 3 /* cycles: two to find its queues empty, and one to end its step */
};

/* What all the cores of a chip share. Each mask is what the hardware keeps of a field. */
typedef struct {
    int neurons, fan_in;
    unsigned core_mask, neuron_mask, address_mask, count_mask, input_mask;
    tw_n1_cycles cycles;
    const uint16_t *random; /* the generator's sequence; see tw_n1_random_at */
    int random_period;
} tw_n1_design;

typedef struct {
    uint16_t place; /* the compartment and the target */
    int16_t weight;
} tw_n1_entry;

typedef struct {
    uint16_t base, count;
    uint16_t slots; /* a bit for each route that is filled */
    uint8_t format;
} tw_n1_row;

typedef struct {
    uint16_t neuron;
    int16_t weight;
    int32_t core;
} tw_n1_route;

/* An entry that potentiation visits when its target fires. */
typedef struct {
    uint16_t source, address;
} tw_n1_input;

typedef struct {
    uint16_t neuron;
    uint8_t payload, pass;
    int32_t joins; /* the spikes before it, in this step, that went to a parent */
} tw_n1_spike;

/* Traces fade only when they are looked at, as most streams never do. */
typedef struct {
    int64_t passes; /* the core's, when these held */
    uint8_t traces[TW_N1_TRACES];
    uint8_t spike_time; /* within its epoch */
} tw_n1_history;

/* With a spare cache line, or the same neuron of every array would compete for one cache set. */
enum { TW_N1_LANES = TW_N1_MOST_NEURONS + 16 };
typedef int32_t tw_n1_lanes[TW_N1_LANES];

typedef struct {
    tw_n1_lanes parameters[TW_N1_IDS]; /* by NEURON's id; the parent and the root are inverted */
    tw_n1_lanes v, u, refractory;
    tw_n1_lanes outcomes;                        /* of the latest pass */
    uint32_t sums[TW_COMPARTMENTS][TW_N1_LANES]; /* cut to their widths when they are read */
} tw_n1_neurons;

/* All that changes in a core that nothing reaches. */
typedef struct {
    int64_t steps, passes;
    uint32_t active_cycles;
    uint8_t in_epoch;
    int16_t reward;
} tw_n1_clock;

typedef struct {
    int64_t spikes, synapses, learning; /* the last two count visits to entries */
    int64_t deliver_cycles, update_cycles, learn_cycles;
} tw_n1_counts;

typedef struct {
    const tw_n1_design *design;
    tw_n1_clock clock;
    tw_n1_counts latest, total;
    tw_n1_losses losses;
    int named;  /* past this, a neuron has no input and no parameter but a threshold */
    int extent; /* past this, that threshold is positive too, so updates change nothing */
    bool is_stale, has_currents, has_delays, has_dendrites, has_axon_types, has_homeostasis;
    bool has_branches; /* neurons that are no roots, and whose spikes only a parent hears */
    bool is_stuck;     /* in microcode that never halts */
    int epoch, passes, reward_shift; /* 1, 1 and 4 at power-on */
    int fired_count, child_count, pool_extent;
    uint32_t counted_spikes, counted_synapses;
    uint64_t spiked[TW_N1_MOST_NEURONS / 64]; /* in this step, roots or not */
    uint8_t delayed_count[TW_MOST_DELAY + 1];

    /* Spikes that probes may read back. */
    bool logs;
    uint32_t log[TW_N1_LOG_SIZE], last_logged;
    unsigned log_start, log_count;

    uint16_t axon_formats[TW_N1_AXON_TYPES];
    uint32_t microcode[TW_N1_MICROCODE_WORDS];
    bool is_programmed[TW_N1_MOST_NEURONS];
    uint8_t spike_counts[TW_N1_MOST_NEURONS]; /* of this epoch */
    uint16_t children[TW_N1_MOST_NEURONS];    /* the neurons that have a parent */
    tw_n1_row rows[TW_N1_MOST_NEURONS];
    uint32_t inputs_written[TW_N1_MOST_NEURONS];
    tw_n1_history histories[TW_N1_MOST_NEURONS];
    tw_n1_spike fired[TW_N1_MOST_PASSES * TW_N1_MOST_NEURONS]; /* in the latest step */
    tw_n1_neurons neurons;
    tw_n1_entry delayed[TW_MOST_DELAY + 1][TW_N1_DELAY_QUEUE];
    tw_n1_entry pool[TW_N1_MOST_ENTRIES];
    uint8_t delays[TW_N1_MOST_ENTRIES];
    int16_t eligibilities[TW_N1_MOST_ENTRIES], tags[TW_N1_MOST_ENTRIES];
    /* These two are by slot, as most neurons use only the first few. */
    tw_n1_route routes[TW_N1_SLOTS][TW_N1_LANES];
    tw_n1_input inputs[TW_N1_MOST_FAN_IN][TW_N1_LANES];
} tw_n1_core;

tw_n1_design tw_n1_design_of(tw_arena *arena, const tw_chip *chip);
tw_n1_core *tw_n1_create_core(tw_arena *arena, const tw_n1_design *design);

/* The core's steps include this neuron from now on. */
static inline void tw_n1_name_neuron(tw_n1_core *core, int neuron) {
    core->is_stale |= neuron >= core->named;
    core->named = neuron >= core->named ? neuron + 1 : core->named;
}

void tw_n1_set_parameter(tw_n1_core *core, int neuron, int id, int16_t value);
int16_t tw_n1_probe(tw_n1_core *core, unsigned index, int what, int last_programmed);

/* -1 if it has none. */
static inline int tw_n1_parent_of(const tw_n1_core *core, int neuron) {
    int inverted = core->neurons.parameters[TW_N1_ID_PARENT][neuron];
    return inverted ? inverted ^ (int)core->design->neuron_mask : -1;
}

/* What an entry or a route adds. A graded amount keeps 16 bits of it. */
static inline int32_t tw_n1_amount(int weight, int payload, unsigned flags) {
    return flags & TW_N1_GRADED ? (weight * payload) >> 7 : weight;
}

static inline void tw_n1_lose(tw_n1_core *core, tw_n1_loss_kind kind, int neuron) {
    if (core->losses.counts[kind]++ == 0 && !core->losses.any)
        core->losses.first = (tw_n1_loss){kind, .neuron = neuron};
    core->losses.any = true;
}

/* A whole step, of the three phases below. Returns its cycles. */
int64_t tw_n1_step_core(tw_n1_core *core, unsigned flags, int reward);

/* Adds up the delayed events that are due, and the rows of the latest step's spikes. */
void tw_n1_deliver(tw_n1_core *core, unsigned flags);
/* Uses up the sums, and finds this step's spikes. */
void tw_n1_update(tw_n1_core *core, unsigned flags);
void tw_n1_learn(tw_n1_core *core, unsigned flags);

void tw_n1_tabulate_random(tw_arena *arena, tw_n1_design *design);
/* The core's generator moves on once for each neuron of each pass. This gives its state as a pass
 * reaches neuron 0, followed by those for the other neurons. */
const uint16_t *tw_n1_random_at(const tw_n1_design *design, int64_t pass);
/* Brings the neuron's traces up to date. */
const tw_n1_history *tw_n1_history_of(tw_n1_core *core, int neuron);

#endif
