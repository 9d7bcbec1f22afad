/* Seeded random networks on the simulated chip, against their plain evaluation. */
#include "base/random.h"
#include "snn/n1/compile.h"
#include "snn/n1/evaluate.h"
#include "snn/n1/run.h"
#include "support/test.h"

#include <string.h>

typedef struct {
    const tw_n1_program *program;
    const tw_n1_machine *machine;
    tw_n1_host *host;
    uint8_t *payloads;
    int spikes;
} follower;

static int weight_on_chip(const void *context, int synapse) {
    const follower *f = context;
    const tw_n1_address *at = &f->program->synapses[synapse];
    return f->machine->cores[at->core]->pool[at->address].weight;
}

static tw_status follow(void *context, const tw_step_outcome *got, tw_error *err) {
    follower *f = context;
    const tw_network *network = f->program->network;
    memset(f->payloads, 0, (size_t)f->program->cell_count);
    for (int c = 0; c < f->program->core_count; c++)
        for (int i = 0; f->machine->cores[c] && i < f->machine->cores[c]->fired_count; i++) {
            tw_n1_spike spike = f->machine->cores[c]->fired[i];
            f->payloads[f->program->cores[c].cells[spike.neuron]] = spike.payload;
        }
    tw_step_outcome wanted =
        tw_n1_step_host(f->host, &(tw_n1_witness){f->payloads, weight_on_chip, f});
    f->spikes += got->spike_count;
    if (got->spike_count != wanted.spike_count ||
        memcmp(got->spikes, wanted.spikes, (size_t)got->spike_count * sizeof *got->spikes) != 0 ||
        memcmp(got->potentials, wanted.potentials,
               (size_t)network->probed.count * sizeof *got->potentials) != 0)
        return tw_fail(err, TW_INTERNAL, "%s: the chip differs in step %d", network->name,
                       got->step);
    return TW_OK;
}

static const tw_chip *chip_of(int cores, int neurons, int pool, int row) {
    const char *settings[] = {
        tw_format(test_arena, "cores=%d", cores), tw_format(test_arena, "core.neurons=%d", neurons),
        tw_format(test_arena, "core.pool=%d", pool), tw_format(test_arena, "core.row=%d", row)};
    tw_chip *chip = TW_NEW(test_arena, tw_chip, 1);
    assert_ok(
        tw_chip_read(test_arena, "catalyst-n1", settings, TW_LENGTH(settings), chip, &test_error));
    return chip;
}

static tw_status run(tw_arena *arena, const tw_n1_program *program, const tw_network *network,
                     int threads, int *spikes) {
    tw_n1_machine *machine =
        tw_n1_create_machine(arena, program->chip, tw_pool_create(arena, threads));
    follower f = {program, machine, tw_n1_start_host(arena, network),
                  .payloads = TW_NEW(arena, uint8_t, program->cell_count)};
    TW_TRY(tw_n1_upload(machine, program, &test_error));
    TW_TRY(tw_n1_drive(machine, program, network, &(tw_step_observer){follow, &f}, &test_error));
    assert_int_equal(machine->remarks.count, 0);
    *spikes = f.spikes;
    return TW_OK;
}

/* Returns the spikes. */
static int assert_exact(tw_arena *arena, const tw_n1_program *program, int threads) {
    int spikes = 0;
    assert_ok(run(arena, program, program->network, threads, &spikes));
    return spikes;
}

static tw_status compile(const tw_network *network, const tw_chip *chip, tw_n1_program *program) {
    return tw_n1_compile(&(tw_env){.arena = network->arena}, network, chip, &(tw_n1_options){0},
                         program, &test_error);
}

static int count_cells(const tw_n1_program *program, tw_n1_role role) {
    int count = 0;
    for (int i = 0; i < program->cell_count; i++)
        count += program->cells[i].role == role;
    return count;
}

#define ANY(low, high) ((int)tw_random_between(random, low, high))
#define ONE_IN(n) (ANY(1, n) == 1)

static tw_neuron random_neuron(tw_random *random, bool is_noisy) {
    tw_neuron neuron = {ANY(-20, 1500), ANY(-30, 40),     ANY(-50, 50),
                        ANY(0, 3),      ANY(-20, 200),    is_noisy ? ANY(0, 255) : 0,
                        ANY(0, 15),     .tau2 = ANY(0, 6)};
    if (ONE_IN(3)) {
        neuron.decay_v = ONE_IN(3) ? 0 : ANY(1, 4095);
        neuron.decay_u = ONE_IN(3) ? 0 : ANY(1, 4095);
        neuron.bias = ONE_IN(8) ? ANY(-4096, 4095) * (1 << ANY(0, 7)) : ANY(-40, 90);
    }
    return neuron;
}

static void add_random_connection(tw_random *random, tw_network *network, bool is_delayed) {
    const tw_population *source =
        &network->populations.items[ANY(0, network->populations.count - 1)];
    const tw_population *target =
        &network->populations.items[ANY(0, network->populations.count - 1)];
    tw_connection connection = {source->name, target->name,
                                .topology =
                                    (tw_topology)ANY(TW_TOPOLOGY_LIST, TW_TOPOLOGY_FIXED_FAN_OUT)};
    connection.delay = ONE_IN(8) ? ANY(1, TW_MOST_DELAY) : ANY(is_delayed, 3);
    connection.compartment = ONE_IN(4) ? ANY(1, 3) : 0;
    connection.format = (tw_row_format)ANY(TW_ROW_SPARSE, TW_ROW_POP);
    connection.weight = ONE_IN(10) ? ANY(INT16_MIN, INT16_MAX) : ANY(-200, 500);
    connection.p = tw_random_unit(random) / 2;
    connection.fan = ANY(0, 20);
    connection.seed = tw_random_bits(random);
    if (connection.topology == TW_TOPOLOGY_ONE_TO_ONE)
        connection.target = source->name;
    tw_synapse listed[30];
    int32_t *matrix = TW_NEW(network->arena, int32_t, source->size * target->size);
    for (int i = 0; i < TW_LENGTH(listed); i++) {
        listed[i] =
            (tw_synapse){ANY(0, source->size - 1), ANY(0, target->size - 1), ANY(-900, 2500)};
        matrix[listed[i].source * target->size + listed[i].target] = listed[i].weight;
    }
    connection.synapses = listed;
    connection.synapse_count = ANY(0, TW_LENGTH(listed));
    connection.matrix = matrix;
    assert_ok(tw_add_connection(network, &connection, &test_error));
}

static void add_random_learning(tw_random *random, tw_network *network) {
    tw_learning *learning = &network->learning;
    *learning = (tw_learning){(tw_learning_mode)ANY(TW_LEARN_STDP, TW_LEARN_THREE_FACTOR),
                              .has_microcode = ONE_IN(2)};
    for (int i = 0; learning->has_microcode && i < TW_LENGTH(learning->microcode); i++)
        learning->microcode[i] = (uint32_t)tw_random_bits(random);
    for (int i = 0; i < 8; i++)
        assert_ok(tw_add_reward(network, ANY(0, network->steps), ANY(-300, 300), &test_error));
}

static tw_network *random_network(tw_arena *arena, int seed) {
    tw_random *random = &(tw_random){(uint64_t)seed};
    tw_network *network;
    assert_ok(
        tw_start_network(arena, tw_format(arena, "seed %d", seed), 70, &network, &test_error));
    bool is_noisy = ONE_IN(5), is_delayed = ONE_IN(2);
    for (int p = ANY(1, 4); p > 0; p--) {
        tw_neuron neuron = random_neuron(random, is_noisy);
        const char *name = tw_format(arena, "p%d", p);
        assert_ok(tw_add_population(network, name, ANY(1, 30), &neuron, false, &test_error));
        TW_LAST(network->populations).wakes_at = ONE_IN(5) ? ANY(1, 9) : 0;
        tw_stimulus stimulus = {name, ANY(0, 5), ANY(5, 90), ANY(1, 7), .current = ANY(-100, 1500)};
        assert_ok(tw_add_stimulus(network, &stimulus, &test_error));
        for (int32_t i = 0; i < TW_LAST(network->populations).size; i += 2) {
            stimulus =
                (tw_stimulus){name, ANY(0, 20), 90, ANY(2, 9), ANY(0, 2000), &i, .neuron_count = 1};
            assert_ok(tw_add_stimulus(network, &stimulus, &test_error));
        }
    }
    for (int i = ANY(1, 6); i > 0; i--)
        add_random_connection(random, network, is_delayed);
    network->graded = ONE_IN(4);
    if (ONE_IN(4))
        add_random_learning(random, network);
    for (int i = 0; i < network->neuron_count; i += 3)
        TW_PUSH(arena, network->probed, i);
    return network;
}

TEST(random_networks_are_exact_or_refused) {
    const tw_chip *chips[] = {chip_of(8, 1024, 32768, 4095), chip_of(32, 64, 1000, 7),
                              chip_of(64, 24, 150, 63)};
    int exact = 0, partitioned = 0, learning = 0, spikes = 0;
    for (int seed = 0; seed < 90; seed++) {
        tw_arena *arena = tw_arena_create(test_arena);
        tw_network *network = random_network(arena, seed);
        tw_n1_program program;
        tw_status status = compile(network, chips[seed % 3], &program);
        if (status == TW_OK) {
            spikes += assert_exact(arena, &program, 1);
            exact++;
            partitioned += program.placement == TW_N1_PLACE_PARTITION;
            learning += network->learning.mode != TW_LEARN_OFF;
        } else {
            assert_int_equal(status, TW_DOES_NOT_FIT);
        }
        tw_arena_destroy(arena);
    }
    assert_true(exact > 45 && partitioned > 10 && learning > 5 && spikes > 20000);
}

/* A placer would keep most synapses within a core, and few helpers would be tried. */
TEST(helpers_change_nothing_wherever_neurons_are) {
    enum { CORES = 3 };
    const tw_chip *chip = chip_of(CORES, 1024, 8192, 7);
    int with[TW_N1_PORT + 1] = {0}, graded_ports = 0;
    for (int seed = 1000; seed < 1400; seed++) {
        tw_arena *arena = tw_arena_create(test_arena);
        tw_random *random = &(tw_random){(uint64_t)-seed};
        tw_network *network = random_network(arena, seed);
        tw_n1_problem problem = tw_n1_state_problem(arena, network, chip);
        int *core = TW_NEW(arena, int, network->neuron_count);
        for (int i = 0; i < network->neuron_count; i++)
            core[i] = ANY(0, CORES - 1);
        tw_n1_layout layout =
            tw_n1_lay_out(arena, &problem, core, CORES,
                          (tw_n1_tactics){ONE_IN(2), ONE_IN(2), ONE_IN(2), ONE_IN(2)});
        tw_n1_chip_rule rule;
        if (tw_n1_fits(&problem, &layout) &&
            tw_n1_translate_rule(&network->learning, &rule, &test_error) == TW_OK) {
            tw_n1_program program = tw_n1_make_program(arena, &problem, &layout, &rule);
            tw_status status = run(arena, &program, network, 1, &(int){0});
            assert_ok(status == TW_DOES_NOT_FIT ? TW_OK : status);
            for (int role = 0; status == TW_OK && role < TW_LENGTH(with); role++)
                with[role] += count_cells(&program, (tw_n1_role)role) > 0;
            graded_ports += status == TW_OK && network->graded && count_cells(&program, TW_N1_PORT);
        }
        tw_arena_destroy(arena);
    }
    for (int role = 0; role < TW_LENGTH(with); role++)
        assert_in_range(with[role], 20, 400);
    assert_true(graded_ports > 0);
}

/* All of `from` fire together in every fourth step, through synapses and not by their stimulus. */
static tw_network *volley(int from, int to, tw_connection connection) {
    tw_network *network;
    tw_neuron eager = {.threshold = 100}, slow = {.threshold = 900, .leak = 1};
    assert_ok(tw_start_network(test_arena, "volley", 24, &network, &test_error));
    assert_ok(tw_add_population(network, "trigger", 1, &eager, false, &test_error));
    assert_ok(tw_add_population(network, "from", from, &eager, false, &test_error));
    assert_ok(tw_add_population(network, "to", to, &slow, false, &test_error));
    assert_ok(
        tw_add_stimulus(network, &(tw_stimulus){"trigger", 0, 24, 4, .current = 100}, &test_error));
    assert_ok(tw_add_connection(
        network, &(tw_connection){"trigger", "from", TW_TOPOLOGY_ALL_TO_ALL, .weight = 100},
        &test_error));
    connection.source = "from";
    connection.target = "to";
    assert_ok(tw_add_connection(network, &connection, &test_error));
    TW_PUSH(test_arena, network->probed, network->neuron_count - 1);
    return network;
}

TEST(the_placer_works_round_each_limit) {
    const struct {
        int from, to;
        tw_connection connection;
        tw_n1_role helper;
        int cores;
    } cases[] = {/* A row of 100. */
                 {1, 100, {.topology = TW_TOPOLOGY_ALL_TO_ALL, .weight = 500}, TW_N1_ECHO, 1},
                 /* 100 spikes at once. */
                 {100, 100, {.topology = TW_TOPOLOGY_ONE_TO_ONE, .weight = 500}, TW_N1_TWIN, 2},
                 /* 1024 delayed events for one step. */
                 {32, 32, {.topology = TW_TOPOLOGY_ALL_TO_ALL, 5, .weight = 20}, TW_N1_RELAY, 1},
                 /* 90 spikes into each neuron. */
                 {90, 2, {.topology = TW_TOPOLOGY_ALL_TO_ALL, .weight = 7}, TW_N1_PORT, 2},
                 {90, 2, {.topology = TW_TOPOLOGY_ALL_TO_ALL, .weight = -7}, TW_N1_PORT, 2}};
    for (int i = 0; i < TW_LENGTH(cases); i++) {
        tw_n1_program program;
        tw_network *network = volley(cases[i].from, cases[i].to, cases[i].connection);
        assert_ok(compile(network, chip_of(4, 256, 8192, 63), &program));
        assert_true(assert_exact(test_arena, &program, 1) > 6 * cases[i].from);
        assert_true(count_cells(&program, cases[i].helper) > 0);
        assert_true(program.core_count >= cases[i].cores);
    }
}

TEST(other_input_fails_as_a_trial_would) {
    tw_network *network = volley(80, 80, (tw_connection){.topology = TW_TOPOLOGY_ONE_TO_ONE});
    tw_network quiet = *network;
    quiet.drives.count = 0;
    tw_n1_program program;
    assert_ok(compile(&quiet, chip_of(4, 256, 8192, 255), &program));
    assert_refused(run(test_arena, &program, network, 1, &(int){0}),
                   "in step 2, the spike of from[64] is lost, as a core delivers at most 64");
}

static tw_network *restless_network(int size, int steps) {
    tw_network *network;
    tw_neuron neuron = tw_neuron_defaults();
    assert_ok(tw_start_network(test_arena, "net", steps, &network, &test_error));
    assert_ok(tw_add_population(network, "all", size, &neuron, false, &test_error));
    for (int32_t i = 0; i < size; i += 3)
        assert_ok(tw_add_stimulus(
            network, &(tw_stimulus){"all", i % 17, steps, 17, 1100, &i, .neuron_count = 1},
            &test_error));
    return network;
}

static tw_network *uniform_network(int size, double p, int delay) {
    tw_network *network = restless_network(size, 20);
    tw_connection connection = {"all", "all",        TW_TOPOLOGY_RANDOM_SPARSE,
                                delay, .weight = 15, .p = p};
    assert_ok(tw_add_connection(network, &connection, &test_error));
    return network;
}

TEST(a_uniform_network_fits_with_delays_and_not_without) {
    tw_n1_program program;
    tw_network *network = uniform_network(600, 0.1, 1);
    assert_in_range(network->synapse_count, 36000 - 720, 36000 + 720); /* four deviations */
    assert_ok(compile(network, chip_of(16, 1024, 8192, 4095), &program));
    assert_true(assert_exact(test_arena, &program, 2) > 200);
    assert_refused(compile(network, chip_of(4, 1024, 8192, 4095), &program), "is not exact");
    network = uniform_network(256, 0.15, 0);
    network->graded = true;
    assert_refused(compile(network, chip_of(16, 64, 4096, 4095), &program),
                   "more than its 12 slots");
}

TEST(shuffled_clusters_of_any_size_are_found) {
    static const int sizes[] = {200, 40, 200, 140, 100, 180, 200};
    enum { SIZE = 1060, STRIDE = 601, FAN = 25 };
    tw_random *random = &(tw_random){1};
    tw_synapses synapses = {0};
    for (int c = 0, first = 0; c < TW_LENGTH(sizes); first += sizes[c++])
        for (int i = first; i < first + sizes[c]; i++)
            for (int k = 0; k <= FAN; k++) {
                int target = k < FAN ? first + ANY(0, sizes[c] - 1) : ANY(0, SIZE - 1);
                TW_PUSH(test_arena, synapses,
                        (tw_synapse){i * STRIDE % SIZE, target * STRIDE % SIZE, k - 5});
            }
    tw_network *network = restless_network(SIZE, 20);
    tw_connection connection = {"all", "all", .synapses = synapses.items,
                                .synapse_count = synapses.count};
    assert_ok(tw_add_connection(network, &connection, &test_error));
    tw_n1_program program;
    const tw_chip *chip = chip_of(8, 512, 6000, 4095);
    assert_refused(tw_n1_compile(&(tw_env){.arena = test_arena}, network, chip,
                                 &(tw_n1_options){.placement = TW_N1_PLACE_REFERENCE}, &program,
                                 &test_error),
                   "in the reference placement");
    assert_ok(compile(network, chip, &program));
    assert_true(assert_exact(test_arena, &program, 1) > SIZE / 3);
}

TEST(threads_change_nothing) {
    tw_network *network = restless_network(40000, 20);
    tw_connection connection = {"all", "all", TW_TOPOLOGY_ONE_TO_ONE, 2, .weight = 700};
    assert_ok(tw_add_connection(network, &connection, &test_error));
    tw_n1_program program;
    assert_ok(compile(network, chip_of(40, 1024, 32768, 4095), &program));
    assert_true(assert_exact(test_arena, &program, 4) > 13333);
}

TEST(a_sum_that_would_wrap_is_refused) {
    tw_synapse heavy[300];
    for (int i = 0; i < TW_LENGTH(heavy); i++)
        heavy[i] = (tw_synapse){0, 1, INT16_MAX};
    const tw_chip *chip = chip_of(1, 256, 8192, 4095);
    tw_n1_program program;
    tw_connection connection = {.synapses = heavy, .synapse_count = TW_LENGTH(heavy)};
    assert_refused(compile(volley(1, 2, connection), chip, &program),
                   "in step 2, the sum of to[1]");
    connection = (tw_connection){.compartment = 2, .synapses = heavy, .synapse_count = 2};
    assert_refused(compile(volley(1, 2, connection), chip, &program), "an input of to[1] wraps");
}

int main(void) {
    const struct CMUnitTest tests[] = {CASE(random_networks_are_exact_or_refused),
                                       CASE(helpers_change_nothing_wherever_neurons_are),
                                       CASE(the_placer_works_round_each_limit),
                                       CASE(other_input_fails_as_a_trial_would),
                                       CASE(a_uniform_network_fits_with_delays_and_not_without),
                                       CASE(shuffled_clusters_of_any_size_are_found),
                                       CASE(threads_change_nothing),
                                       CASE(a_sum_that_would_wrap_is_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
