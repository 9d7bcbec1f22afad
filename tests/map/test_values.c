/* Whatever the graph, the chip and the policy, the mapped program passes the verifier and computes
 * what the plain evaluator does. */
#include "support/test.h"

#include "base/integer.h"
#include "base/random.h"
#include "graph/build.h"
#include "graph/optimise.h"
#include "map/expect.h"
#include "map/map.h"
#include "map/random_model.h"
#include "sim/simulate.h"
#include "tile/text.h"
#include "tile/verify.h"

#include <string.h>

static tw_chip random_chip(tw_random *random, const char *cores) {
    const char *settings[6];
    settings[0] = PICK(random, "cores=1", "cores=1", "cores=3", "cores=8");
    settings[0] = cores ? cores : settings[0];
    settings[1] = PICK(random, "matrix.rows=4", "matrix.rows=24", "matrix.rows=128");
    settings[2] = PICK(random, "matrix.cols=5", "matrix.cols=32");
    settings[3] =
        PICK(random, "scratchpad.size=2 KiB", "scratchpad.size=12 KiB", "scratchpad.size=1 MiB");
    settings[4] = PICK(random, "matrix.dataflow=ws", "matrix.dataflow=os", "matrix.dataflow=is");
    settings[5] = PICK(random, "shared.size=0 B", "shared.size=0 B", "shared.size=32 KiB");
    tw_chip chip;
    assert_ok(
        tw_chip_read(test_arena, "tpu-v3-core", settings, TW_LENGTH(settings), &chip, &test_error));
    return chip;
}

/* Buffers of the array's own, registers, other axes along its sides, and perhaps no DRAM. */
static tw_chip random_hierarchy(tw_random *random, const char *cores) {
    const char *settings[13];
    int count = 0;
    settings[count++] = cores ? cores : PICK(random, "cores=1", "cores=6", "cores=12");
    settings[count++] = PICK(random, "matrix.rows=4", "matrix.rows=6");
    settings[count++] = PICK(random, "matrix.cols=5", "matrix.cols=8");
    settings[count++] = PICK(random, "scratchpad.size=4 KiB", "scratchpad.size=64 KiB");
    settings[count++] = PICK(random, "weights.size=0", "weights.size=256", "weights.size=8 KiB");
    settings[count++] = PICK(random, "weights.operands=b", "weights.operands=a b");
    settings[count++] = PICK(random, "accumulators.size=0", "accumulators.size=512");
    settings[count++] = PICK(random, "registers.size=8", "registers.size=200");
    settings[count++] =
        PICK(random, "matrix.dataflow=ws", "matrix.dataflow=os", "matrix.dataflow=rs");
    settings[count++] = PICK(random, "matrix.count=1", "matrix.along_cols=ox,n,batch");
    settings[count++] = PICK(random, "dram.bandwidth=2 GB/s", "matrix.adder_tree=true");
    const char *home = PICK(random, "", "shared.size=32 KiB", "dram.type=none");
    if (*home)
        settings[count++] = home;
    if (*home == 'd')
        settings[count++] = "shared.size=64 MiB";
    tw_chip chip;
    assert_ok(tw_chip_read(test_arena, "tpu-v3-core", settings, count, &chip, &test_error));
    return chip;
}

/* Either text may be NULL. */
typedef struct {
    const char *pins, *cores;
    bool has_hierarchy;
} constraints;

static void check_seed(uint64_t seed, tw_random *random, const void *context) {
    const constraints *given = context;
    tw_map_options options = {.is_part = true, .mapping = given->pins ? pinned(given->pins) : NULL};
    tw_graph *graph = random_chip_model(seed), *mapped = graph;
    if (tw_random_between(random, 0, 1))
        expect_ok(tw_optimise(test_arena, graph, &mapped, &test_error), seed);
    tw_chip chip = (given->has_hierarchy ? random_hierarchy : random_chip)(random, given->cores);
    options.fusion = (tw_fusion)tw_max(tw_random_between(random, -1, TW_FUSION_NONE), 0);
    tw_program *program;
    expect_ok(tw_map(test_arena, mapped, &chip, &options, &program, &test_error), seed);
    expect_ok(tw_verify(test_arena, program, &chip, &test_error), seed);
    expect_values(graph, program, &chip, seed);
    expect_physical(program, &chip, seed);
}

TEST(chosen_schedules_compute_the_graph) {
    for_seeds(300, check_seed, &(constraints){0});
}

TEST(spilled_sums_compute_the_graph) {
    for_seeds(60, check_seed, &(constraints){.pins = "order: [k, n, m], block: {k: 3}"});
}

TEST(odd_blocks_compute_the_graph) {
    for_seeds(60, check_seed, &(constraints){.pins = "block: {m: 3, k: 5, n: 2}, slots: 3"});
}

TEST(resident_values_reach_every_core_of_a_pinned_grid) {
    for_seeds(40, check_seed,
              &(constraints){"grid: [2, 3], block: {m: 2, n: 3}", "cores=7", false});
}

TEST(hierarchies_compute_the_graph) {
    for_seeds(80, check_seed, &(constraints){.has_hierarchy = true});
}

TEST(cores_that_share_reads_compute_the_graph) {
    for_seeds(40, check_seed,
              &(constraints){"split: shared-reads, block: {m: 3, k: 5, n: 2}", "cores=12", true});
}

static void check_panels(uint64_t seed, tw_random *random, const void *context) {
    const char *settings[] = {PICK(random, "cores=1", "cores=3"),
                              "matrix.rows=4",
                              "matrix.cols=4",
                              "scratchpad.size=2 KiB",
                              "dram.bandwidth=1 GB/s",
                              PICK(random, "shared.size=4 KiB", "shared.size=1 MiB"),
                              "shared.bandwidth=100 GB/s",
                              "dma.shared_reads=none"};
    tw_chip chip;
    assert_ok(
        tw_chip_read(test_arena, "tpu-v3-core", settings, TW_LENGTH(settings), &chip, &test_error));
    tw_graph *graph = random_chip_model(seed);
    tw_map_options options = {
        .is_part = true, .fusion = TW_FUSION_NONE, .mapping = pinned("block: {m: 3, k: 5, n: 2}")};
    tw_program *program;
    expect_ok(tw_map(test_arena, graph, &chip, &options, &program, &test_error), seed);
    expect_ok(tw_verify(test_arena, program, &chip, &test_error), seed);
    expect_values(graph, program, &chip, seed);
    expect_physical(program, &chip, seed);
    for (int i = 0; i < program->buffers.count; i++)
        **(int *const *)context += strstr(program->buffers.items[i].name, "_panel_") != NULL;
}

TEST(panels_in_the_shared_memory_compute_the_graph) {
    int panels = 0, *count = &panels;
    for_seeds(40, check_panels, (const void *)&count);
    assert_true(panels > 0);
}

static const char *mapped_text(uint64_t seed, const tw_chip *chip, tw_trials *trials) {
    tw_program *program;
    expect_ok(tw_map(test_arena, random_chip_model(seed), chip, &(tw_map_options){.trials = trials},
                     &program, &test_error),
              seed);
    tw_text text = {.arena = test_arena};
    tw_program_print(&text, program);
    return text.bytes;
}

TEST(trials_of_other_models_change_no_schedule) {
    tw_random random = {1};
    for (int round = 0; round < 3; round++) {
        tw_chip chip = random_chip(&random, round ? "cores=3" : "cores=1");
        tw_trials *trials = tw_trials_create(test_arena);
        for (uint64_t seed = 0; seed < 10; seed++) {
            const char *alone = mapped_text(seed, &chip, NULL);
            assert_string_equal(mapped_text(seed, &chip, trials), alone);
            assert_string_equal(mapped_text(seed, &chip, trials), alone); /* all are recalled */
        }
    }
}

TEST(layers_that_differ_in_one_byte_of_a_size_have_their_own_schedules) {
    tw_builder b = tw_builder_create(tw_graph_create(test_arena, "sizes"), &test_error);
    tw_begin_layer(&b, "negate", "Neg");
    for (int i = 0; i < 3; i++) {
        tw_type type = {TW_F32, 1, {32 + (i ? 1 << 8 * i : 0)}};
        tw_id x = tw_input(&b, tw_format(test_arena, "x%d", i), &type);
        tw_output(&b, tw_format(test_arena, "y%d", i), tw_unary(&b, TW_FN_NEG, x));
    }
    tw_chip chip;
    tw_program *program;
    assert_ok(tw_chip_read(test_arena, "tpu-v3-core", NULL, 0, &chip, &test_error));
    assert_ok(tw_map(test_arena, b.graph, &chip, &(tw_map_options){0}, &program, &test_error));
    assert_ok(tw_verify(test_arena, program, &chip, &test_error));
    expect_values(b.graph, program, &chip, 0);
}

TEST(a_cache_is_updated_in_place) {
    tw_builder b = tw_builder_create(tw_graph_create(test_arena, "cache"), &test_error);
    tw_begin_layer(&b, "update", "Scatter");
    tw_id cache = tw_input(&b, "cache", &(tw_type){TW_F32, 2, {500, 16}});
    tw_id row = tw_input(&b, "row", &(tw_type){TW_F32, 2, {1, 16}});
    tw_output(&b, "next", tw_scatter(&b, cache, tw_integers(&b, 1, (int64_t[]){7}), row, 0, NULL));
    tw_chip chip;
    tw_program *program;
    tw_result result;
    assert_ok(tw_chip_read(test_arena, "tpu-v3-core", NULL, 0, &chip, &test_error));
    assert_ok(tw_map(test_arena, b.graph, &chip, &(tw_map_options){.keeps_state = true}, &program,
                     &test_error));
    assert_ok(tw_verify(test_arena, program, &chip, &test_error));
    assert_ok(
        tw_simulate(test_arena, program, &chip, &(tw_timing_options){0}, &result, &test_error));
    assert_int_equal(result.total.dram_write_bytes, 16 * sizeof(float));
    expect_values(b.graph, program, &chip, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(chosen_schedules_compute_the_graph),
        CASE(spilled_sums_compute_the_graph),
        CASE(odd_blocks_compute_the_graph),
        CASE(resident_values_reach_every_core_of_a_pinned_grid),
        CASE(hierarchies_compute_the_graph),
        CASE(cores_that_share_reads_compute_the_graph),
        CASE(panels_in_the_shared_memory_compute_the_graph),
        CASE(trials_of_other_models_change_no_schedule),
        CASE(layers_that_differ_in_one_byte_of_a_size_have_their_own_schedules),
        CASE(a_cache_is_updated_in_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
