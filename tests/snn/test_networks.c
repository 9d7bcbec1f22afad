/* Seeded random networks on the simulated chip, against their plain evaluation. */
#include "base/random.h"
#include "snn/n1/microcode.h"
#include "snn/n1/run.h"
#include "support/test.h"

#include <string.h>

typedef struct {
    tw_text steps; /* each one's spikes and potentials, as bytes */
    int probes, spikes;
} history;

static tw_status remember(void *context, const tw_step_outcome *outcome, tw_error *err) {
    (void)err;
    history *h = context;
    tw_append(&h->steps, &outcome->spike_count, sizeof outcome->spike_count);
    tw_append(&h->steps, outcome->spikes, (size_t)outcome->spike_count * sizeof *outcome->spikes);
    tw_append(&h->steps, outcome->potentials, (size_t)h->probes * sizeof *outcome->potentials);
    h->spikes += outcome->spike_count;
    return TW_OK;
}

static const tw_chip *chip_of(int cores, int neurons, int pool) {
    const char *settings[] = {tw_format(test_arena, "cores=%d", cores),
                              tw_format(test_arena, "core.neurons=%d", neurons),
                              tw_format(test_arena, "core.pool=%d", pool)};
    tw_chip *chip = TW_NEW(test_arena, tw_chip, 1);
    assert_ok(
        tw_chip_read(test_arena, "catalyst-n1", settings, TW_LENGTH(settings), chip, &test_error));
    return chip;
}

/* Returns the spikes. */
static int assert_exact(tw_arena *arena, const tw_n1_program *program, int threads) {
    const tw_network *network = program->network;
    history got = {{.arena = arena}, network->probed.count, 0}, wanted = got;
    int16_t *learned = TW_NEW(arena, int16_t, network->synapse_count),
            *meant = TW_NEW(arena, int16_t, network->synapse_count);
    tw_n1_machine *machine =
        tw_n1_create_machine(arena, program->chip, tw_pool_create(arena, threads));
    assert_ok(tw_n1_upload(machine, program, &test_error));
    assert_ok(
        tw_n1_drive(machine, program, network, &(tw_step_observer){remember, &got}, &test_error));
    assert_ok(
        tw_n1_evaluate(arena, network, &(tw_step_observer){remember, &wanted}, meant, &test_error));
    if (got.steps.length != wanted.steps.length ||
        memcmp(got.steps.bytes, wanted.steps.bytes, got.steps.length) != 0)
        fail_msg("%s: the chip's spikes or potentials differ", network->name);
    if (network->learning.mode != TW_LEARN_OFF) {
        assert_ok(tw_n1_read_weights(machine, program, learned, &test_error));
        assert_memory_equal(learned, meant, (size_t)network->synapse_count * sizeof *meant);
    }
    return got.spikes;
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
        tw_start_network(arena, tw_format(arena, "seed %d", seed), 80, &network, &test_error));
    bool is_noisy = ONE_IN(5), is_delayed = ONE_IN(2);
    for (int p = ANY(1, 4); p > 0; p--) {
        tw_neuron neuron = random_neuron(random, is_noisy);
        const char *name = tw_format(arena, "p%d", p);
        assert_ok(tw_add_population(network, name, ANY(1, 40), &neuron, false, &test_error));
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
    const tw_chip *chips[] = {chip_of(128, 1024, 32768), chip_of(32, 48, 1000),
                              chip_of(64, 24, 150)};
    int relayed = 0, partitioned = 0, refused = 0, learning = 0, spikes = 0;
    for (int seed = 0; seed < 300; seed++) {
        tw_arena *arena = tw_arena_create(test_arena);
        tw_network *network = random_network(arena, seed);
        tw_n1_program program;
        tw_status status =
            tw_n1_compile(arena, network, chips[seed % 3], TW_N1_PLACE_AUTO, &program, &test_error);
        if (status == TW_OK) {
            spikes += assert_exact(arena, &program, 1);
            relayed += program.site_count > network->neuron_count;
            partitioned += program.placement == TW_N1_PLACE_PARTITION;
            learning += network->learning.mode != TW_LEARN_OFF;
        } else {
            assert_true(status == TW_DOES_NOT_FIT && seed % 3 != 0);
            refused++;
        }
        tw_arena_destroy(arena);
    }
    assert_true(relayed > 20 && partitioned > 20 && learning > 20 && refused > 0 &&
                spikes > 100000);
}

static tw_network *restless_network(int size, int steps) {
    tw_network *network;
    tw_neuron neuron = tw_neuron_defaults();
    neuron.leak = -90;
    assert_ok(tw_start_network(test_arena, "net", steps, &network, &test_error));
    assert_ok(tw_add_population(network, "all", size, &neuron, false, &test_error));
    for (int32_t i = 0; i < size; i += 3)
        assert_ok(tw_add_stimulus(
            network, &(tw_stimulus){"all", i % 7, i % 7 + 1, 1, 1000, &i, .neuron_count = 1},
            &test_error));
    return network;
}

static tw_status compile(const tw_network *network, const tw_chip *chip, tw_n1_program *program) {
    return tw_n1_compile(test_arena, network, chip, TW_N1_PLACE_AUTO, program, &test_error);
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
    tw_network *network = uniform_network(4096, 0.01, 1);
    assert_in_range(network->synapse_count, 167772 - 1600, 167772 + 1600); /* four deviations */
    assert_ok(compile(network, chip_of(128, 1024, 32768), &program));
    assert_true(assert_exact(test_arena, &program, 2) > 4096);
    assert_refused(compile(network, chip_of(16, 1024, 4096), &program), "more than the chip's 16");
    assert_refused(compile(uniform_network(512, 0.08, 0), chip_of(128, 128, 4096), &program),
                   "more than its 12 slots");
}

TEST(shuffled_clusters_of_any_size_are_found) {
    static const int sizes[] = {256, 40, 256, 180, 100, 230, 256};
    enum { SIZE = 1318, STRIDE = 601, FAN = 25 };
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
    const tw_chip *chip = chip_of(6, 256, 8192);
    assert_refused(
        tw_n1_compile(test_arena, network, chip, TW_N1_PLACE_REFERENCE, &program, &test_error),
        "slots");
    assert_ok(compile(network, chip, &program));
    assert_true(assert_exact(test_arena, &program, 1) > SIZE);
}

TEST(threads_change_nothing) {
    tw_network *network = restless_network(40000, 25);
    tw_connection connection = {"all", "all", TW_TOPOLOGY_FIXED_FAN_OUT, .weight = 70, .fan = 3};
    assert_ok(tw_add_connection(network, &connection, &test_error));
    tw_n1_program program;
    assert_ok(compile(network, chip_of(128, 1024, 32768), &program));
    assert_true(assert_exact(test_arena, &program, 4) > 40000);
}

TEST(sums_beyond_32_bits_do_not_wrap) {
    tw_network *network;
    tw_neuron eager = {.threshold = -300}, plain = tw_neuron_defaults(),
              current = {.threshold = 30000, .decay_u = 7};
    assert_ok(tw_start_network(test_arena, "wide", 6, &network, &test_error));
    assert_ok(tw_add_population(network, "many", 10 * 1024, &eager, false, &test_error));
    assert_ok(tw_add_population(network, "plain", 1, &plain, false, &test_error));
    assert_ok(tw_add_population(network, "current", 1, &current, false, &test_error));
    for (int i = 0; i < 10; i++) {
        tw_connection connection = {"many", i % 2 ? "plain" : "current", TW_TOPOLOGY_ALL_TO_ALL,
                                    .weight = 32767};
        assert_ok(tw_add_connection(network, &connection, &test_error));
    }
    network->graded = true;
    TW_PUSH(test_arena, network->probed, network->neuron_count - 1);
    tw_n1_program program;
    assert_ok(compile(network, chip_of(128, 1024, 32768), &program));
    assert_exact(test_arena, &program, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {CASE(random_networks_are_exact_or_refused),
                                       CASE(a_uniform_network_fits_with_delays_and_not_without),
                                       CASE(shuffled_clusters_of_any_size_are_found),
                                       CASE(threads_change_nothing),
                                       CASE(sums_beyond_32_bits_do_not_wrap)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
