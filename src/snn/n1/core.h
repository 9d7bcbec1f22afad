/* One core's tables and state, and the phases of its step. A core touches no other, so that cores
 * may step on any threads. */
#ifndef TW_SNN_N1_CORE_H
#define TW_SNN_N1_CORE_H

#include "snn/n1/commands.h"
#include "snn/network.h"

/* An entry's `place` is also the offset, from the present step, of the sum that it adds to. */
enum {
    TW_N1_COMPARTMENT_SHIFT = 10,
    TW_N1_DELAY_SHIFT = 12,
    TW_N1_SOURCE_SHIFT = 18,
    TW_N1_TARGET_MASK = TW_N1_MOST_NEURONS - 1,
    TW_N1_DELAY_MASK = TW_MOST_DELAY << TW_N1_DELAY_SHIFT,
    TW_N1_SUMS_PER_STEP = TW_COMPARTMENTS * TW_N1_MOST_NEURONS
};

typedef struct {
    uint32_t place;
    int16_t weight, eligibility;
} tw_n1_entry;

typedef struct {
    uint16_t base, count;
    uint16_t slots; /* a bit for each route that is filled */
    uint8_t format;
} tw_n1_row;

typedef struct {
    uint16_t neuron;
    int16_t weight;
    uint8_t core;
} tw_n1_route;

/* What a route carries in one step. */
typedef struct {
    int32_t amount;
    uint16_t neuron;
    uint8_t core;
} tw_n1_event;

/* With a spare cache line, or the same neuron of every array would compete for one cache set. */
typedef int32_t tw_n1_lanes[TW_N1_MOST_NEURONS + 16];

typedef struct {
    tw_n1_lanes parameters[TW_NEURON_PARAMETERS]; /* the bias as a plain number */
    tw_n1_lanes dendrite_thresholds[TW_COMPARTMENTS - 1];
    tw_n1_lanes v, u, refractory, noise, jitter, external;
    tw_n1_lanes payloads; /* of the latest step; 0 for no spike */
    tw_n1_lanes x1, x2;   /* as they were after the step `traced_until` */
    int64_t spiked_at[TW_N1_MOST_NEURONS];
    int64_t silence[TW_N1_MOST_NEURONS]; /* the sums of a dendrite that nothing reaches */
} tw_n1_neurons;

typedef struct {
    int64_t spikes, synapses, learning; /* the last two count visits to entries */
} tw_n1_counts;

typedef struct {
    tw_n1_neurons *neurons;
    int extent; /* neurons past it were never named, and stay as they were at reset */
    bool has_currents, is_stimulated;
    int64_t steps, traced_until;

    tw_n1_row rows[TW_N1_MOST_NEURONS];
    tw_n1_route (*routes)[TW_N1_SLOTS]; /* NULL, as is the outbox, until it has a route */
    tw_n1_event *outbox;
    int outbox_count;
    tw_n1_entry *pool;
    int pool_extent;
    unsigned compartments; /* a bit for each that an entry has named */
    bool rows_changed;

    int64_t *sums; /* a ring of steps, by compartment and neuron */
    uint32_t now, ring_size;

    bool has_microcode;
    uint32_t microcode[2 * TW_RULE_WORDS];
    uint16_t *inputs; /* the plastic entries by target, once the core learns */
    int first_input[TW_N1_MOST_NEURONS + 2];
    bool inputs_changed;

    uint16_t fired[TW_N1_MOST_NEURONS + 4];
    int fired_count;
    tw_n1_counts latest, total;
} tw_n1_core;

/* `first_id` is the number of its first neuron on the chip, which decides the noise. */
tw_n1_core *tw_n1_create_core(tw_arena *arena, int first_id);

/* These two make room: in the ring for a delay, and for routes. */
void tw_n1_allow_delay(tw_arena *arena, tw_n1_core *core, int delay);
void tw_n1_allow_routes(tw_arena *arena, tw_n1_core *core);

/* Walks the routes of the latest step's spikes, and fills the outbox. */
void tw_n1_post(tw_n1_core *core, unsigned flags);
/* Walks the rows of the latest step's spikes. */
void tw_n1_deliver(tw_n1_core *core, unsigned flags);
/* Uses up this step's sums, and finds its spikes. */
void tw_n1_update(tw_n1_core *core, unsigned flags);

/* Traces are kept up only while the chip learns; this must precede any other use of them. */
void tw_n1_catch_up_traces(tw_n1_core *core);

/* Must follow a change of the rows, before learning. */
void tw_n1_index_inputs(tw_arena *arena, tw_n1_core *core);
void tw_n1_learn(tw_n1_core *core, unsigned flags, int reward);

#endif
