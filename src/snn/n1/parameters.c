#include "snn/n1/parameters.h"

/* A parameter that is as at power-on. */
enum { UNSET = INT32_MIN };

typedef struct {
    const tw_n1_program *program;
    const tw_n1_problem *problem;
    const tw_n1_chip_rule *rule;
    bool has_dendrites;
    int32_t (*values)[TW_N1_MOST_NEURONS]; /* of one core, by id */
    uint32_t ids;                          /* a bit for each that has a value */
    int index;
} table;

static void force(table *t, int id, int32_t value) {
    if (!(t->ids >> id & 1))
        for (int i = 0; i < t->problem->neurons; i++)
            t->values[id][i] = UNSET;
    t->ids |= 1U << id;
    t->values[id][t->index] = value;
}

static void set(table *t, int id, int32_t value) {
    if (value != 0)
        force(t, id, value);
}

static int32_t code_of_bias(int32_t bias) {
    return (bias >> tw_bias_exponent(bias)) * 8 + tw_bias_exponent(bias);
}

/* At power-on both limits of the potential are 0. A plain neuron's stays from 0 to below its
 * threshold, or at rest. */
static void set_limits(table *t, const tw_neuron *first, const tw_neuron *awake) {
    bool is_current = awake->decay_v || awake->decay_u || awake->bias;
    if (is_current || first->resting < 0)
        force(t, TW_N1_ID_LEAST_V, INT16_MIN);
    if (is_current || first->resting > 0 || first->threshold > 1 || tw_noise_mask(first))
        force(t, TW_N1_ID_MOST_V, INT16_MAX);
}

static void set_dynamics(table *t, const tw_neuron *is, const tw_n1_traits *traits) {
    force(t, TW_N1_ID_THRESHOLD, is->threshold);
    if (t->program->network->graded || !(is->decay_v || is->decay_u || is->bias))
        set(t, TW_N1_ID_LEAK, is->leak);
    set(t, TW_N1_ID_RESTING, is->resting);
    set(t, TW_N1_ID_REFRAC, is->refrac);
    set(t, TW_N1_ID_NOISE, tw_noise_mask(is) ? is->noise_config : 0);
    set(t, TW_N1_ID_DECAY_V, is->decay_v);
    set(t, TW_N1_ID_DECAY_U, is->decay_u);
    set(t, TW_N1_ID_BIAS, code_of_bias(is->bias));
    for (int k = 1; t->has_dendrites && k < TW_COMPARTMENTS; k++)
        if (is->dend_threshold < 0 || traits->compartments >> k & 1)
            set(t, TW_N1_ID_DENDRITE1 + k - 1, is->dend_threshold);
}

/* One of no fixed weight is current-based, fires in every step, and offers its input. */
static void set_port(table *t, int weight) {
    enum { OFFERS_INPUT = 3 << 2, SWIFTEST_DECAY = 4095, AMPLE_BIAS = 1 << 16 };
    force(t, TW_N1_ID_ROOT, 0);
    set(t, TW_N1_ID_THRESHOLD, weight);
    if (weight < 0)
        set(t, TW_N1_ID_LEAK, 1 - weight);
    if (weight != 0)
        return;
    set(t, TW_N1_ID_DECAY_U, SWIFTEST_DECAY);
    set(t, TW_N1_ID_BIAS, code_of_bias(AMPLE_BIAS));
    set(t, TW_N1_ID_JOIN, OFFERS_INPUT);
}

static void set_cell(table *t, const tw_n1_cell *cell) {
    const tw_network *network = t->program->network;
    const tw_population *population =
        &network->populations.items[tw_population_of(network, cell->origin)];
    const tw_n1_traits *traits = &t->problem->traits[cell->origin];
    tw_neuron first = tw_neuron_at(population, cell->origin - population->first, 0);
    tw_neuron awake =
        tw_neuron_at(population, cell->origin - population->first, population->wakes_at);
    if (cell->role == TW_N1_PORT) {
        set_port(t, cell->weight);
    } else if (cell->role == TW_N1_RELAY || cell->role == TW_N1_ECHO) {
        force(t, TW_N1_ID_THRESHOLD, 1);
    } else {
        set_dynamics(t, &first, traits);
        set_limits(t, &first, &awake);
    }
    if (cell->parent >= 0)
        force(t, TW_N1_ID_PARENT, t->program->index[cell->parent]);
    set(t, TW_N1_ID_TAU1, traits->has_synapses && t->rule->reads_trace1 ? first.tau1 : 0);
    set(t, TW_N1_ID_TAU2, traits->has_synapses && t->rule->reads_trace2 ? first.tau2 : 0);
}

void tw_n1_put_parameters(tw_arena *arena, tw_n1_program *program, const tw_n1_problem *problem,
                          const tw_n1_chip_rule *rule) {
    table t = {program, problem, rule, tw_network_has_dendrites(program->network),
               .values = tw_alloc(arena, TW_N1_IDS, sizeof *t.values)};
    for (int c = 0; c < problem->cores; c++) {
        int used = c < program->core_count ? program->cores[c].load.neurons : 0;
        t.ids = 0;
        for (t.index = 0; t.index < used; t.index++)
            set_cell(&t, &program->cells[program->cores[c].cells[t.index]]);
        for (int id = 0; id < TW_N1_IDS; id++)
            for (int i = 0; t.ids >> id & 1 && i < used; i++)
                if (t.values[id][i] != UNSET)
                    TW_N1_PUT(&program->setup, NEURON, c, i, id, t.values[id][i]);
        /* A neuron that is left as it was at power-on fires in every step. */
        for (int i = used; i < problem->neurons; i++)
            TW_N1_PUT(&program->setup, NEURON, c, i, TW_N1_ID_THRESHOLD, 1);
    }
}

void tw_n1_put_waking(tw_text *stream, const tw_n1_program *program, int cell,
                      const tw_population *population, int i) {
    int core = program->cells[cell].core, index = program->index[cell];
    tw_neuron asleep = tw_neuron_at(population, i, 0);
    tw_neuron awake = tw_neuron_at(population, i, population->wakes_at);
    if (awake.threshold != asleep.threshold)
        TW_N1_PUT(stream, NEURON, core, index, TW_N1_ID_THRESHOLD, awake.threshold);
    if (awake.bias != asleep.bias)
        TW_N1_PUT(stream, NEURON, core, index, TW_N1_ID_BIAS, code_of_bias(awake.bias));
}
