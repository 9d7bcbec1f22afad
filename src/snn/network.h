/* A spiking network, with every connection expanded. Neurons are numbered through the populations,
 * in their order. The functions that add to it check what they add. */
#ifndef TW_SNN_NETWORK_H
#define TW_SNN_NETWORK_H

#include "base/list.h"
#include "base/table.h"
#include "snn/neuron.h"

enum {
    TW_MOST_NEURONS = 1 << 20,
    TW_MOST_SYNAPSES = 1 << 25,
    TW_MOST_STEPS = 1000000000,
    TW_LONGEST_NAME = 1000,
    TW_MOST_DELAY = 63,
    TW_COMPARTMENTS = 4,
    TW_RULE_WORDS = 16
};

typedef struct {
    const char *name;
    int first, size;
    const tw_neuron *neurons; /* one for all, unless `varies` */
    bool varies;
    bool may_be_driven; /* by a stimulus that is not yet known */
    int wakes_at;       /* before this step its neurons have no bias and a positive threshold */
} tw_population;

typedef TW_LIST(tw_synapse) tw_synapses;

/* A connection, expanded. */
typedef struct {
    int source, target; /* populations */
    int delay, compartment;
    tw_row_format format;
    tw_synapses synapses;
} tw_projection;

/* A stimulus, checked. */
typedef struct {
    int population;
    int step, until, every, current;
    int neuron_count;
    const int32_t *neurons; /* NULL for all */
} tw_drive;

typedef struct {
    int step, value;
} tw_reward;

typedef struct {
    tw_learning_mode mode;
    bool has_microcode;
    uint32_t microcode[2 * TW_RULE_WORDS]; /* depression, then potentiation */
} tw_learning;

struct tw_network {
    tw_arena *arena;
    const char *name;
    int steps, neuron_count, synapse_count;
    bool graded;
    tw_learning learning;
    TW_LIST(tw_population) populations;
    tw_table population_names;
    TW_LIST(tw_projection) projections;
    TW_LIST(tw_drive) drives;
    TW_LIST(tw_reward) rewards;
    tw_ints probed; /* neurons whose potentials are read after every step */
};

tw_status tw_start_network(tw_arena *arena, const char *name, int64_t steps, tw_network **network,
                           tw_error *err);
/* `neurons` has `size` items if it `varies`, and otherwise one. */
tw_status tw_add_population(tw_network *network, const char *name, int size,
                            const tw_neuron *neurons, bool varies, tw_error *err);
tw_status tw_add_connection(tw_network *network, const tw_connection *connection, tw_error *err);
tw_status tw_add_stimulus(tw_network *network, const tw_stimulus *stimulus, tw_error *err);
tw_status tw_add_reward(tw_network *network, int step, int value, tw_error *err);

tw_status tw_find_population(const tw_network *network, const char *name, int *index,
                             tw_error *err);
int tw_population_of(const tw_network *network, int neuron);
/* "hidden[12]" */
const char *tw_neuron_name(tw_arena *arena, const tw_network *network, int neuron);
/* The parameters that a neuron of the population has at a step. */
tw_neuron tw_neuron_at(const tw_population *population, int index, int step);

bool tw_network_has_noise(const tw_network *network);
bool tw_network_has_dendrites(const tw_network *network);

/* What one step of a run gave. */
typedef struct {
    int step;
    const int32_t *spikes; /* neurons, ascending */
    int spike_count;
    const int16_t *potentials; /* of the probed neurons */
} tw_step_outcome;

typedef struct {
    tw_status (*on_step)(void *context, const tw_step_outcome *outcome, tw_error *err);
    void *context;
} tw_step_observer;

#endif
