/* How good the mapper's choices are: against an exhaustive search, against bounds counted by hand,
 * and across better chips. */
#include "support/test.h"

#include "base/integer.h"
#include "base/random.h"
#include "graph/optimise.h"
#include "map/pins/mapping.h"
#include "models/builtin.h"
#include "sim/simulate.h"

#include <stdlib.h>
#include <string.h>

static tw_graph *model_named(const char *name) {
    tw_graph *built, *optimised;
    assert_ok(tw_builtin_model(test_arena, name, NULL, &built, &test_error));
    assert_ok(tw_optimise(test_arena, built, &optimised, &test_error));
    return optimised;
}

/* `settings` are separated by semicolons. */
static tw_chip chip_with(const char *settings) {
    tw_strings list = {0};
    char *rest = tw_format(test_arena, "%s", settings);
    for (const char *setting; (setting = strsep(&rest, ";"));)
        TW_PUSH(test_arena, list, setting);
    tw_chip chip;
    assert_ok(tw_chip_read(test_arena, "tpu-v3-core", list.items, list.count, &chip, &test_error));
    return chip;
}

/* Infinite if the pinned blocks do not fit. */
static double cycles_of(const tw_graph *graph, const tw_chip *chip, const tw_mapping *mapping) {
    tw_arena *arena = tw_arena_create(test_arena);
    tw_program *program;
    tw_result result;
    tw_status status =
        tw_map(arena, graph, chip, &(tw_map_options){.mapping = mapping}, &program, &test_error);
    bool fits = !mapping || status != TW_DOES_NOT_FIT;
    if (fits) {
        assert_ok(status);
        assert_ok(tw_simulate(arena, program, chip, &(tw_timing_options){0}, &result, &test_error));
    }
    tw_arena_destroy(arena);
    return fits ? (double)result.total.cycles : INFINITY;
}

/* Every block in steps of 4, both orders, and one to three slots on either side. */
static double exhaustive_cycles(const tw_graph *graph, const tw_chip *chip, const int64_t *sizes) {
    const tw_mapping *mapping;
    const char *path = test_file("all.yaml", "layers: {'*': {order: [m, n, k]}}");
    assert_ok(tw_mapping_read(test_arena, path, &mapping, &test_error));
    tw_pins *pins = mapping->pins.items;
    int64_t *block = pins->block;
    double least = INFINITY;
    for (block[0] = 4; block[0] < sizes[0] + 4; block[0] += 4)
        for (block[1] = 4; block[1] < sizes[1] + 4; block[1] += 4)
            for (block[2] = 4; block[2] < sizes[2] + 4; block[2] += 4)
                for (int variant = 0; variant < 18; variant++) {
                    pins->order[variant % 2] = TW_SIDE_M;
                    pins->order[1 - variant % 2] = TW_SIDE_N;
                    pins->input_slots = 1 + variant / 2 % 3;
                    pins->output_slots = 1 + variant / 6;
                    least = fmin(least, cycles_of(graph, chip, mapping));
                }
    return least;
}

/* `make validate` runs more, through TW_CASES. */
static int case_count(int usual) {
    const char *asked = getenv("TW_CASES");
    return asked ? (int)strtol(asked, NULL, 10) : usual;
}

TEST(small_products_are_near_the_exhaustive_best) {
    static const char *const dataflows[] = {"ws", "os", "is"};
    for (int seed = 0; seed < case_count(3); seed++) {
        tw_random random = {(uint64_t)seed};
        int64_t sizes[TW_SIDE_COUNT];
        for (int side = 0; side < TW_SIDE_COUNT; side++)
            sizes[side] = tw_random_between(&random, 9, 32);
        int64_t room = tw_random_between(&random, 1, 6),
                bandwidth = 1 << tw_random_between(&random, 2, 6);
        const char *name = tw_format(test_arena, "gemm:%" PRId64 "x%" PRId64 "x%" PRId64,
                                     sizes[TW_SIDE_M], sizes[TW_SIDE_K], sizes[TW_SIDE_N]);
        const char *settings = tw_format(
            test_arena,
            "launch_cycles=0;matrix.count=1;matrix.rows=4;matrix.cols=4;matrix.dataflow=%s;"
            "scratchpad.size=%" PRId64 " KiB;dram.bandwidth=%" PRId64 " GB/s",
            dataflows[seed % 3], room, bandwidth);
        tw_graph *graph = model_named(name);
        tw_chip chip = chip_with(settings);
        double chosen = cycles_of(graph, &chip, NULL),
               best = exhaustive_cycles(graph, &chip, sizes);
        if (chosen > 1.05 * best)
            fail_msg("%s with %s: %.0f cycles, and the best has %.0f", name, settings, chosen,
                     best);
    }
}

/* An idle core, an array that waits or a factor that is read twice would each pass the slack. */
TEST(large_products_come_near_the_peaks_of_all_cores) {
    enum { SIDE = 32, BYTES = 4 };
    for (int seed = 0; seed < case_count(8); seed++) {
        tw_random random = {(uint64_t)seed};
        int64_t cores = tw_random_between(&random, 2, 16), sizes[TW_SIDE_COUNT];
        for (int side = 0; side < TW_SIDE_COUNT; side++) /* cores can share only one of them */
            sizes[side] = side == seed % TW_SIDE_COUNT ? 8192 * cores : 2 * (int64_t)SIDE;
        int64_t m = sizes[TW_SIDE_M] * (seed % TW_SIDE_COUNT == TW_SIDE_M ? 1 : 4),
                k = sizes[TW_SIDE_K], n = sizes[TW_SIDE_N];
        int bytes_a_cycle = seed % 2 ? 4 : 4096;
        const char *name = tw_format(test_arena, "gemm:%" PRId64 "x%" PRId64 "x%" PRId64, m, k, n);
        const char *settings =
            tw_format(test_arena,
                      "clock=1 GHz;cores=%" PRId64 ";matrix.count=1;matrix.rows=%d;matrix.cols=%d;"
                      "dram.efficiency=1;dram.bandwidth=%d GB/s",
                      cores, SIDE, SIDE, bytes_a_cycle);
        tw_chip chip = chip_with(settings);
        double cycles = cycles_of(model_named(name), &chip, NULL);
        double bound = fmax((double)(m * k * n) / (double)(cores * SIDE * SIDE),
                            (double)(BYTES * (m * k + k * n + m * n)) / bytes_a_cycle);
        if (cycles < bound || cycles > 1.15 * bound)
            fail_msg("%s with %s: %.0f cycles, and the bound is %.0f", name, settings, cycles,
                     bound);
    }
}

static void expect_no_slower(const char *model, const char *fixed, const char *key,
                             const char *unit, const int *values) {
    tw_graph *graph = model_named(model);
    double least = INFINITY;
    for (int i = 0; values[i]; i++) {
        if (i % 3 && !case_count(0)) /* a routine run takes longer steps */
            continue;
        const char *settings = tw_format(test_arena, "%s;%s=%d %s", fixed, key, values[i], unit);
        tw_chip chip = chip_with(settings);
        double cycles = cycles_of(graph, &chip, NULL);
        if (cycles > 1.02 * least)
            fail_msg("%s with %s: %.0f cycles, and a lesser chip took %.0f", model, settings,
                     cycles, least);
        least = fmin(least, cycles);
    }
}

TEST(a_better_chip_is_never_slower) {
    static const char *const models[] = {
        "gemm:700x900x1100", "resnet18",         "bert-base", "mobilenet-v2",
        "gemm:1x4096x4096",  "gemm:3000x64x300", "resnet50"};
    static const char *const chips[] = {
        "matrix.rows=128",
        "matrix.rows=32;matrix.cols=32;scratchpad.size=512 KiB;dram.bandwidth=50 GB/s",
        "cores=4;matrix.dataflow=os;scratchpad.size=1 MiB"};
    for (int i = 0; i < case_count(2) && i < TW_LENGTH(models) * TW_LENGTH(chips); i++) {
        const char *model = models[i % TW_LENGTH(models)], *chip = chips[i % TW_LENGTH(chips)];
        expect_no_slower(
            model, chip, "scratchpad.size", "KiB",
            (int[]){64, 100, 200, 256, 700, 1024, 2048, 3000, 4096, 8192, 16384, 65536, 0});
        expect_no_slower(model, chip, "dram.bandwidth", "GB/s",
                         (int[]){10, 25, 100, 110, 450, 900, 4000, 0});
        expect_no_slower(model, chip, "cores", "", (int[]){1, 2, 3, 4, 5, 7, 8, 16, 33, 64, 0});
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(small_products_are_near_the_exhaustive_best),
        CASE(large_products_come_near_the_peaks_of_all_cores),
        CASE(a_better_chip_is_never_slower),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
