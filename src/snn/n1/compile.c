#include "snn/n1/compile.h"

#include "base/integer.h"
#include "snn/n1/microcode.h"

static void put_changes(tw_text *stream, const tw_n1_site *site, const tw_neuron *from,
                        const tw_neuron *to) {
    for (int p = 0; p < TW_NEURON_PARAMETERS; p++) {
        int value = tw_neuron_get(to, p);
        if (value == tw_neuron_get(from, p))
            continue;
        if (p == TW_NEURON_BIAS)
            value = (value >> tw_bias_exponent(value)) * 8 + tw_bias_exponent(value);
        TW_N1_PUT(stream, NEURON, site->core, site->index, tw_n1_parameter_ids[p], value);
        /* The SDK's simulator reads one id for all dendrites, and the RTL one for each. */
        for (int k = 0; p == TW_NEURON_DEND_THRESHOLD && k < TW_COMPARTMENTS - 1; k++)
            TW_N1_PUT(stream, NEURON, site->core, site->index, TW_N1_FIRST_DENDRITE_ID + k, value);
    }
}

static void put_neurons(tw_n1_program *program) {
    const tw_network *network = program->network;
    tw_text *stream = &program->setup[TW_N1_NEURON_PART];
    tw_neuron defaults = tw_neuron_defaults(), relay = tw_n1_relay_neuron();
    for (int p = 0; p < network->populations.count; p++) {
        const tw_population *population = &network->populations.items[p];
        for (int i = 0; i < population->size; i++) {
            tw_neuron neuron = tw_neuron_at(population, i, 0);
            put_changes(stream, &program->sites[population->first + i], &defaults, &neuron);
        }
    }
    for (int i = network->neuron_count; i < program->site_count; i++)
        put_changes(stream, &program->sites[i], &defaults, &relay);
}

typedef struct {
    tw_n1_program *program;
    const tw_n1_problem *problem;
    const tw_n1_layout *layout;
} emitter;

/* Returns the entries that it took. */
static int put_row(const emitter *e, int source, int base) {
    tw_n1_row_plan row = tw_n1_plan_row(e->problem, e->layout, source);
    if (row.count == 0)
        return 0;
    tw_n1_site *sites = e->program->sites, from = sites[source];
    const tw_terminal *terminals = tw_terminals_of(&e->layout->wiring.axons, source);
    const tw_terminal *sorted[TW_N1_LONGEST_ROW];
    for (int k = 0, found = 0; found < row.count; k++) {
        const tw_n1_site *to = &sites[terminals[k].target];
        if (to->core != from.core)
            continue;
        sorted[row.format == TW_ROW_SPARSE ? found : to->index - row.lowest_target] = &terminals[k];
        found++;
    }
    tw_text *setup = e->program->setup;
    sites[source].row_base = (uint16_t)base;
    TW_N1_PUT(&setup[TW_N1_INDEX_PART], INDEX, from.core, from.index, base, row.format, row.count);
    for (int k = 0; k < row.entries; k++) {
        TW_N1_PUT(&setup[TW_N1_POOL_PART], POOL, from.core, base + k, from.index,
                  sites[sorted[k]->target].index, sorted[k]->compartment, sorted[k]->weight);
        if (sorted[k]->delay)
            TW_N1_PUT(&setup[TW_N1_DELAY_PART], DELAY, from.core, base + k, sorted[k]->delay);
    }
    return row.entries;
}

static void put_routes(const emitter *e, int source) {
    enum { LOCAL, GLOBAL };
    static const int slots[] = {TW_N1_LOCAL_SLOTS, TW_N1_GLOBAL_SLOTS};
    const tw_n1_site *sites = e->program->sites, from = sites[source];
    const tw_terminal *terminals = tw_terminals_of(&e->layout->wiring.axons, source);
    const tw_terminal *tables[2][TW_N1_SLOTS];
    int counts[2] = {0};
    for (int k = 0; k < e->layout->wiring.axons.of[source].count; k++) {
        int core = sites[terminals[k].target].core;
        int table = core / TW_N1_CLUSTER_CORES != from.core / TW_N1_CLUSTER_CORES;
        if (core != from.core)
            tables[table][counts[table]++] = &terminals[k];
    }
    for (int table = LOCAL; table <= GLOBAL; table++) {
        for (int k = slots[table]; k < counts[table]; k++)
            tables[!table][counts[!table]++] = tables[table][k];
        counts[table] = (int)tw_min(counts[table], slots[table]);
    }
    for (int table = LOCAL; table <= GLOBAL; table++)
        for (int slot = 0; slot < counts[table]; slot++) {
            const tw_n1_site *to = &sites[tables[table][slot]->target];
            const int64_t fields[] = {from.core, from.index, slot,
                                      to->core,  to->index,  tables[table][slot]->weight};
            if (table == LOCAL)
                tw_n1_encode(&e->program->setup[TW_N1_ROUTE_PART], TW_N1_ROUTE, fields);
            else
                tw_n1_encode(&e->program->setup[TW_N1_GLOBAL_PART], TW_N1_GLOBAL_ROUTE, fields);
        }
    e->program->cores[from.core].global_routes += counts[GLOBAL];
}

static void put_microcode(tw_text *stream, const tw_learning *learning, int core) {
    size_t before = stream->length;
    for (int at = 0; at < TW_LENGTH(learning->microcode); at++)
        if (learning->microcode[at])
            TW_N1_PUT(stream, LEARN, core, at, learning->microcode[at]);
    if (stream->length == before) /* a core that gets no word runs the built-in rule */
        TW_N1_PUT(stream, LEARN, core, 0, TW_N1_HALT);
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
            layout->loads[c], .neurons = TW_NEW(arena, int, layout->loads[c].neurons)};
    program->site_count = layout->wiring.axons.count;
    program->sites = TW_NEW(arena, tw_n1_site, program->site_count);
    for (int i = 0; i < program->site_count; i++) {
        int core = layout->wiring.core[i], relay = i - program->network->neuron_count;
        program->sites[i] = (tw_n1_site){(uint8_t)core, (uint16_t)layout->index[i],
                                         .origin = relay < 0 ? i : layout->wiring.origin[relay]};
        program->cores[core].neurons[layout->index[i]] = i;
    }
}

/* Parts that grew as they went would leave as much again behind in the arena. */
static void reserve_setup(tw_arena *arena, tw_n1_program *program) {
    int64_t commands[TW_N1_SETUP_PARTS] = {0};
    for (int c = 0; c < program->core_count; c++) {
        const tw_n1_load *load = &program->cores[c].load;
        commands[TW_N1_NEURON_PART] += (TW_NEURON_PARAMETERS + TW_COMPARTMENTS) * load->neurons;
        commands[TW_N1_INDEX_PART] += load->neurons;
        commands[TW_N1_POOL_PART] += load->pool;
        commands[TW_N1_DELAY_PART] += load->delays;
        commands[TW_N1_GLOBAL_PART] = commands[TW_N1_ROUTE_PART] += load->routes;
    }
    for (int part = 0; part < TW_N1_SETUP_PARTS; part++) {
        int64_t size = commands[part] * TW_N1_LONGEST_COMMAND + 1;
        program->setup[part] = (tw_text){arena, TW_NEW(arena, char, size), 0, (size_t)size};
    }
}

static void put_setup(const emitter *e) {
    tw_n1_program *program = e->program;
    const tw_learning *learning = &program->network->learning;
    put_neurons(program);
    for (int c = 0; c < program->core_count; c++) {
        const tw_n1_core_plan *core = &program->cores[c];
        for (int i = 0, base = 0; i < core->load.neurons; i++) {
            base += put_row(e, core->neurons[i], base);
            put_routes(e, core->neurons[i]);
        }
        if (learning->has_microcode)
            put_microcode(&program->setup[TW_N1_LEARN_PART], learning, c);
    }
    TW_N1_PUT(&program->setup[TW_N1_CONFIG_PART], CONFIG, flags_of(program->network));
}

tw_status tw_n1_compile(tw_arena *arena, const tw_network *network, const tw_chip *chip,
                        tw_n1_placement placement, tw_n1_program *program, tw_error *err) {
    TW_TRY(tw_expect_n1(chip, err));
    *program = (tw_n1_program){network, chip, .placement = placement};
    tw_arena *scratch = tw_arena_create(arena);
    tw_n1_problem problem = tw_n1_state_problem(scratch, network, chip);
    tw_n1_layout layout;
    if (tw_n1_place(scratch, &problem, &program->placement, &layout, err) != TW_OK)
        return tw_context(err, "%s", network->name);
    keep_placement(arena, &layout, program);
    reserve_setup(arena, program);
    put_setup(&(emitter){program, &problem, &layout});
    tw_arena_destroy(scratch);
    return TW_OK;
}

static void put_duty(tw_text *stream, const tw_n1_program *program, const tw_network *network,
                     const tw_duty *duty) {
    if (duty->kind == TW_DUTY_REWARD) {
        TW_N1_PUT(stream, REWARD, network->rewards.items[duty->index].value);
    } else if (duty->kind == TW_DUTY_STIMULATE) {
        const tw_drive *drive = &network->drives.items[duty->index];
        for (int i = 0; i < drive->neuron_count; i++) {
            const tw_n1_site *site = &program->sites[tw_driven_neuron(network, drive, i)];
            TW_N1_PUT(stream, STIMULUS, site->core, site->index, drive->current);
        }
    } else {
        const tw_population *population = &network->populations.items[duty->index];
        for (int i = 0; i < population->size; i++) {
            tw_neuron asleep = tw_neuron_at(population, i, 0);
            tw_neuron awake = tw_neuron_at(population, i, population->wakes_at);
            put_changes(stream, &program->sites[population->first + i], &asleep, &awake);
        }
    }
}

void tw_n1_put_step(tw_text *stream, const tw_n1_program *program, tw_agenda *agenda, int step) {
    const tw_network *network = agenda->network;
    for (tw_duty duty; tw_next_duty(agenda, step, &duty);)
        put_duty(stream, program, network, &duty);
    TW_N1_PUT(stream, RUN, 1);
    for (int i = 0; i < network->probed.count; i++) {
        const tw_n1_site *site = &program->sites[network->probed.items[i]];
        TW_N1_PUT(stream, PROBE, site->core, site->index, TW_N1_PROBE_V);
    }
}
