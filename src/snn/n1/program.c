/* The commands that set up the chip. */
#include "base/integer.h"
#include "snn/n1/parameters.h"

typedef struct {
    tw_n1_program *program;
    const tw_n1_problem *problem;
    const tw_n1_layout *layout;
} emitter;

/* Potentiation takes the traces of the neuron that POOL names as the source. On the host a synapse
 * on to its own source has none, so it names a neuron that never fires, if the core has one. */
static int source_to_name(const emitter *e, int source, const tw_terminal *terminal) {
    const tw_n1_cell *cell = &e->program->cells[source];
    int unused = e->program->cores[cell->core].load.neurons;
    bool is_own = e->program->synapses && terminal->target == cell->origin;
    return is_own && unused < e->problem->neurons ? unused : e->program->index[source];
}

static void put_row(const emitter *e, int source, int base) {
    tw_n1_program *program = e->program;
    const tw_n1_outputs row = e->layout->outputs[source];
    int core = program->cells[source].core;
    const tw_terminal *terminals = tw_terminals_of(&e->layout->wiring.axons, source);
    const tw_terminal *sorted[TW_N1_LONGEST_ROW];
    for (int k = 0, found = 0; found < row.count; k++) {
        int target = terminals[k].target;
        if (program->cells[target].core != core)
            continue;
        sorted[row.format == TW_ROW_SPARSE ? found : program->index[target] - row.lowest_target] =
            &terminals[k];
        found++;
    }
    TW_N1_PUT(&program->setup, INDEX, core, program->index[source], base, row.format, row.count);
    for (int k = 0; k < row.entries; k++) {
        TW_N1_PUT(&program->setup, POOL, core, base + k, source_to_name(e, source, sorted[k]),
                  program->index[sorted[k]->target], sorted[k]->compartment, sorted[k]->weight);
        if (program->synapses)
            program->synapses[sorted[k]->synapse] =
                (tw_n1_address){(uint8_t)core, (uint16_t)(base + k)};
    }
    for (int k = 0; row.is_delayed && k < row.entries; k++)
        if (sorted[k]->delay)
            TW_N1_PUT(&program->setup, DELAY, core, base + k, sorted[k]->delay);
}

/* The two tables act alike, so what overflows one takes the free slots of the other. */
static void put_routes(const emitter *e, int source) {
    enum { LOCAL, GLOBAL };
    static const int slots[] = {TW_N1_LOCAL_SLOTS, TW_N1_GLOBAL_SLOTS};
    tw_n1_program *program = e->program;
    int from = program->cells[source].core;
    const tw_terminal *terminals = tw_terminals_of(&e->layout->wiring.axons, source);
    const tw_terminal *tables[2][TW_N1_SLOTS];
    int counts[2] = {0};
    for (int k = 0; k < e->layout->wiring.axons.of[source].count; k++) {
        int core = program->cells[terminals[k].target].core;
        int table = core / TW_N1_CLUSTER_CORES != from / TW_N1_CLUSTER_CORES;
        if (core != from)
            tables[table][counts[table]++] = &terminals[k];
    }
    for (int table = LOCAL; table <= GLOBAL; table++) {
        for (int k = slots[table]; k < counts[table]; k++)
            tables[!table][counts[!table]++] = tables[table][k];
        counts[table] = (int)tw_min(counts[table], slots[table]);
    }
    for (int table = LOCAL; table <= GLOBAL; table++)
        for (int slot = 0; slot < counts[table]; slot++) {
            const tw_terminal *route = tables[table][slot];
            const int64_t fields[] = {from,
                                      program->index[source],
                                      slot,
                                      program->cells[route->target].core,
                                      program->index[route->target],
                                      route->weight};
            if (table == LOCAL)
                tw_n1_encode(&program->setup, TW_N1_ROUTE, fields);
            else
                tw_n1_encode(&program->setup, TW_N1_GLOBAL_ROUTE, fields);
        }
    program->cores[from].global_routes += counts[GLOBAL];
}

/* With a shift of 0, a core's reward is just the latest, and not a fading sum. */
static void put_rule(tw_n1_program *program, const tw_n1_chip_rule *rule, int core) {
    for (int at = 0; at < TW_LENGTH(rule->words); at++)
        if (rule->words[at])
            TW_N1_PUT(&program->setup, LEARN, core, at, rule->words[at]);
    if (program->is_rewarded)
        TW_N1_PUT(&program->setup, NEURON, core, 0, TW_N1_ID_REWARD_TAU, 0);
}

static unsigned flags_of(const tw_network *network) {
    tw_learning_mode mode = network->learning.mode;
    return (mode != TW_LEARN_OFF ? TW_N1_LEARNS : 0) | (network->graded ? TW_N1_GRADED : 0) |
           (mode == TW_LEARN_THREE_FACTOR ? TW_N1_THREE_FACTOR : 0) |
           (tw_network_has_dendrites(network) ? TW_N1_DENDRITES : 0) |
           (tw_network_has_noise(network) ? TW_N1_NOISE : 0);
}

static void keep_placement(tw_arena *arena, const tw_n1_layout *layout, tw_n1_program *program) {
    program->core_count = layout->core_count;
    program->cores = TW_NEW(arena, tw_n1_core_plan, layout->core_count);
    for (int c = 0; c < layout->core_count; c++)
        program->cores[c] = (tw_n1_core_plan){
            layout->loads[c], .cells = TW_NEW(arena, int, layout->loads[c].neurons)};
    program->cell_count = layout->wiring.axons.count;
    program->cells = TW_CLONE(arena, layout->wiring.cells, program->cell_count);
    program->index = TW_CLONE(arena, layout->index, program->cell_count);
    for (int i = 0; i < program->cell_count; i++)
        program->cores[program->cells[i].core].cells[program->index[i]] = i;
}

/* A stream that grew as it went would leave as much again behind in the arena. */
static size_t most_setup_bytes(const tw_n1_problem *problem, const tw_n1_layout *layout) {
    int64_t commands = (int64_t)problem->cores * problem->neurons;
    for (const tw_n1_load *load = layout->loads; load < layout->loads + layout->core_count; load++)
        commands += TW_N1_IDS / 2 * load->neurons + load->pool + load->delays + load->routes +
                    TW_N1_MICROCODE_WORDS;
    return (size_t)commands * TW_N1_LONGEST_COMMAND;
}

tw_n1_program tw_n1_make_program(tw_arena *arena, const tw_n1_problem *problem,
                                 const tw_n1_layout *layout, const tw_n1_chip_rule *rule) {
    const tw_network *network = problem->network;
    tw_n1_program program = {network, problem->chip, .setup.arena = arena,
                             .is_rewarded = rule->reads_reward && network->rewards.count > 0};
    keep_placement(arena, layout, &program);
    if (network->learning.mode != TW_LEARN_OFF)
        program.synapses = TW_NEW(arena, tw_n1_address, network->synapse_count);
    tw_reserve(&program.setup, most_setup_bytes(problem, layout));
    tw_n1_put_parameters(arena, &program, problem, rule);
    const emitter e = {&program, problem, layout};
    for (int c = 0; c < program.core_count; c++) {
        const tw_n1_core_plan *core = &program.cores[c];
        for (int i = 0, base = 0; i < core->load.neurons; i++) {
            const tw_n1_outputs *outputs = &layout->outputs[core->cells[i]];
            if (outputs->count > 0)
                put_row(&e, core->cells[i], base);
            if (outputs->routes > 0)
                put_routes(&e, core->cells[i]);
            base += outputs->entries;
        }
        if (core->load.pool > 0)
            put_rule(&program, rule, c);
    }
    if (flags_of(network))
        TW_N1_PUT(&program.setup, CONFIG, flags_of(network));
    return program;
}
