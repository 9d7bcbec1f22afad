/* The shortcuts against stepping through every trip of every core. */
#include "support/test.h"

#include "base/random.h"
#include "base/text.h"
#include "sim/programs.h"
#include "sim/trial.h"

#include <stdlib.h>

static void assert_same_as_exact(const tw_program *program, const tw_chip *chip, double tolerance) {
    tw_result quick = simulate(program, chip, (tw_timing_options){0});
    tw_result exact = simulate(program, chip, (tw_timing_options){.exact = true});
    int64_t slack = 1 + (int64_t)(tolerance * (double)exact.total.cycles);
    assert_in_range(llabs(quick.total.cycles - exact.total.cycles), 0, slack);
    assert_in_range(llabs(quick.compute_cycles - exact.compute_cycles), 0, 2 * slack);
    assert_int_equal(quick.total.dram_read_bytes, exact.total.dram_read_bytes);
    assert_int_equal(quick.total.dram_write_bytes, exact.total.dram_write_bytes);
    assert_int_equal(quick.total.scratchpad_bytes, exact.total.scratchpad_bytes);
    assert_int_equal(quick.total.link_bytes, exact.total.link_bytes);
    assert_int_equal(quick.total.array_operations, exact.total.array_operations);
    assert_int_equal(quick.total.vector_operations, exact.total.vector_operations);
}

static int pick(tw_random *random, int64_t low, int64_t high) {
    return (int)tw_random_between(random, low, high);
}

static void check_random_products(int rounds, int trips, int side, double tolerance) {
    tw_random random = {(uint64_t)side};
    for (int round = 0; round < rounds; round++) {
        product_plan p = {.block_m = 8 << pick(&random, 0, 4)};
        p.block_k = 8 << pick(&random, 0, 4);
        p.block_n = 8 << pick(&random, 0, 4);
        p.grid_x = pick(&random, 1, side);
        p.grid_y = pick(&random, 1, side);
        p.slots = pick(&random, 1, 3);
        p.halo = round % 3 == 0;
        p.skewed = round % 4 == 0;
        p.multicast = round % 5 == 0;
        p.m = pick(&random, p.block_m, p.block_m * trips * p.grid_y);
        p.n = pick(&random, p.block_n, p.block_n * trips * p.grid_x);
        p.k = pick(&random, 1, p.block_k * trips);
        int latency = pick(&random, 0, 200), bandwidth = pick(&random, 4, 40) << round % 7;
        tw_chip chip = round_chip(
            tw_format(test_arena, "dram.bandwidth=%d GB/s,dram.latency=%d", bandwidth, latency));
        assert_same_as_exact(product_program(&p), &chip, tolerance);
    }
}

TEST(one_core_agrees_with_exact) {
    check_random_products(100, 16, 1, 0.001);
}

TEST(several_cores_agree_with_exact) {
    check_random_products(80, 12, 3, 0.005);
}

TEST(sixty_four_cores_that_contend_agree_with_exact) {
    tw_chip chip = round_chip("dram.bandwidth=900 GB/s");
    product_plan p = {2531, 700, 2269, 32, 64, 32, 8, 8, .slots = 2};
    assert_same_as_exact(product_program(&p), &chip, 0.001);
    p.multicast = true;
    assert_same_as_exact(product_program(&p), &chip, 0.001);
}

static int64_t product_events(int64_t size, int side, bool multicast) {
    tw_chip chip = round_chip("dram.bandwidth=900 GB/s");
    product_plan p = {size, size, size, 32, 32, 32, side, side, 2, .multicast = multicast};
    return events_to_time(product_program(&p), &chip);
}

TEST(a_thousand_times_the_work_takes_few_more_events) {
    assert_in_range(product_events(20000 + 7, 1, false), 0, 2 * product_events(2000 + 7, 1, false));
    assert_in_range(product_events(50000 + 7, 8, false), 0, 3 * product_events(5000 + 7, 8, false));
    assert_in_range(product_events(50000 + 7, 2, true), 0, 3 * product_events(5000 + 7, 2, true));
}

TEST(cores_that_are_signalled_alike_are_timed_once) {
    assert_in_range(product_events(8192, 8, true), 0, 2 * product_events(2048, 2, true));
}

static const tw_program *with_buffers(const char *stages) {
    return program_from(tw_format(test_arena,
                                  "buffer d input dram @0 f32[1000000]\n"
                                  "buffer s temporary scratchpad @0 f32[1000000]\n%s",
                                  stages));
}

#define LOAD(extent) "load: copy s[0; " extent ":1] = d[0; " extent ":1]\n"
#define MAP(extent) "vector: map { s[0; " extent ":1] = exp(s[0; " extent ":1]) }\n"

TEST(unusual_loops_agree_with_exact_and_are_jumped) {
    static const char *const stages[] = {
        /* no fence until the end */
        "stage { for i in 20000 {" LOAD("100") "}\n load: fence }",
        /* sizes that repeat every third trip */
        "stage { for i in 20000 {" LOAD("100 + i % 3 * 50") "load: fence } }",
        /* a change half way */
        "stage { for i in 20000 { if i > 7777 {" MAP("64") "}\n" MAP("32") "} }",
        /* one long copy behind a loop */
        "stage {" LOAD("1000000") "for i in 20000 {" MAP("16") "}\n load: fence }",
        /* a stream that waits for part of a counter's climb */
        "stage counters c { for i in 20000 {" MAP("16") "vector: signal c by 1 }\n"
                                                        "load: wait c >= 15000\n" LOAD(
                                                            "1000000") "load: fence }",
        /* cores with different trips */
        "stage grid 3 1 { for i in 20000 + 5000 * x {" LOAD("800") "load: fence } }",
    };
    tw_chip chip = round_chip("");
    for (int i = 0; i < TW_LENGTH(stages); i++) {
        assert_same_as_exact(with_buffers(stages[i]), &chip, 0.001);
        assert_in_range(events_to_time(with_buffers(stages[i]), &chip), 0, 100);
    }
}

TEST(a_producer_may_run_away_from_its_consumer) {
    tw_chip chip = round_chip("");
    assert_same_as_exact(with_buffers("stage counters c { for i in 20000 {" MAP(
                             "16") "vector: signal c by 1\n"
                                   "load: wait c >= i + 1\n" LOAD("200") "load: fence } }"),
                         &chip, 0.001);
}

TEST(cores_that_drift_jump_by_their_rates) {
    const tw_program *program =
        with_buffers("stage grid 3 1 { for i in 100000 {" LOAD("801 + 377 * x") "load: fence } }");
    tw_chip chip = round_chip("dram.latency=333");
    assert_same_as_exact(program, &chip, 0.005);
    assert_in_range(events_to_time(program, &chip), 0, 150000);
}

TEST(a_triangle_is_counted_exactly) {
    tw_chip chip = round_chip("");
    assert_same_as_exact(
        with_buffers("stage { for i in 200 { for j in i {" LOAD("64") MAP("i") "load: fence } } }"),
        &chip, 0.001);
}

/* As in causal attention, each core's inner loops have lengths of their own. */
static const tw_program *triangle(int rows, int step, int loaded) {
    return program_from(tw_format(
        test_arena,
        "buffer d input dram @0 bf16[65536] tiled 256\n"
        "buffer s temporary scratchpad @500000 bf16[65536]\n"
        "stage grid 4 3 { buffer r ring load -> vector @0 bf16[65536] slots 2\n"
        "for i in %d { for j in (i * 12 + core + 1) * %d {\n"
        "load: acquire r\n load: copy r[0; %d:1] = d[0; %d:1]\n load: fence\n load: release r\n"
        "vector: acquire r\n vector: map { s[0; 16384 + 1024 * core:1] = exp(r[0; 16384 + 1024 * "
        "core:1]) }\n vector: release "
        "r }\n" MAP("50000") "} }",
        rows, step, loaded, loaded));
}

TEST(a_meshs_unlike_cores_skip_trips_by_their_pace) {
    tw_chip chip;
    assert_ok(tw_chip_read(test_arena, "wormhole-n150", NULL, 0, &chip, &test_error));
    tw_random random = {22};
    for (int round = 0; round < 3; round++) {
        int rows = pick(&random, 2, 5), step = pick(&random, 500, 700) / (rows * rows);
        assert_same_as_exact(triangle(rows, step, 4096 << round % 3), &chip, 0.005);
    }
    /* Of 140 million. */
    assert_in_range(events_to_time(triangle(20, 100, 8192), &chip), 0, 1000000);
}

static const char *loading_stage(const char *grid, int trips, const char *extent) {
    return tw_format(test_arena, "stage %s { for i in %d {" LOAD("%s") "load: fence } }", grid,
                     trips, extent, extent);
}

static const tw_program *loading(int trips, const char *extent) {
    return with_buffers(loading_stage("", trips, extent));
}

TEST(only_identical_stages_share_a_timing) {
    const char *stages[] = {loading_stage("", 9, "800"),     loading_stage("", 9, "800"),
                            loading_stage("", 8, "800"),     loading_stage("", 9, "800 + i"),
                            loading_stage("", 9, "800 - i"), loading_stage("grid 2 1", 9, "800")};
    tw_text text = {.arena = test_arena};
    for (int i = 0; i < TW_LENGTH(stages); i++)
        tw_print(&text, "%s", stages[i]);
    tw_print(&text, "stage { for i in 9 {" LOAD("800") "} load: fence }");
    tw_chip chip = round_chip("");
    assert_same_as_exact(with_buffers(text.bytes), &chip, 0);
}

TEST(a_trial_is_recalled_only_if_it_went_far_enough) {
    tw_chip chip = round_chip("");
    const tw_program *programs[] = {loading(8, "800"), loading(9, "800")};
    tw_trials *trials = tw_trials_create(test_arena);
    const int64_t give_ups[] = {100, 50, 5000, 100};
    for (int i = 0; i < 2 * TW_LENGTH(give_ups); i++) {
        const tw_program *program = programs[i % 2];
        tw_trial_time time;
        int64_t whole = (8 + i % 2) * (32 + 100), give_up = give_ups[i / 2];
        assert_ok(tw_time_trial(trials, program, program->stages.items, &chip, give_up, &time,
                                &test_error));
        assert_in_range(time.cycles, tw_min(give_up + 1, whole), whole);
    }
}

static double busy_cycles(const tw_result *result) {
    double sum = 0;
    int64_t free_at[4] = {0};
    for (int i = 0; i < result->timeline.count; i++) {
        const tw_activity *activity = &result->timeline.items[i];
        assert_in_range(activity->start, free_at[activity->track], result->total.cycles);
        free_at[activity->track] = activity->start + activity->cycles;
        sum += activity->busy * (double)activity->cycles;
    }
    return sum;
}

TEST(a_jumped_timeline_is_as_busy_as_the_exact_one) {
    tw_chip chip = round_chip("");
    const tw_program *program =
        product_program(&(product_plan){999, 999, 999, 64, 64, 64, 1, 1, .slots = 2});
    tw_result quick = simulate(program, &chip, (tw_timing_options){.timeline = true});
    tw_result exact =
        simulate(program, &chip, (tw_timing_options){.exact = true, .timeline = true});
    assert_true(quick.timeline.count < exact.timeline.count / 10);
    assert_true(fabs(busy_cycles(&quick) / busy_cycles(&exact) - 1) < 0.001);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(one_core_agrees_with_exact),
        CASE(several_cores_agree_with_exact),
        CASE(sixty_four_cores_that_contend_agree_with_exact),
        CASE(a_thousand_times_the_work_takes_few_more_events),
        CASE(cores_that_are_signalled_alike_are_timed_once),
        CASE(unusual_loops_agree_with_exact_and_are_jumped),
        CASE(a_producer_may_run_away_from_its_consumer),
        CASE(cores_that_drift_jump_by_their_rates),
        CASE(a_triangle_is_counted_exactly),
        CASE(a_meshs_unlike_cores_skip_trips_by_their_pace),
        CASE(only_identical_stages_share_a_timing),
        CASE(a_trial_is_recalled_only_if_it_went_far_enough),
        CASE(a_jumped_timeline_is_as_busy_as_the_exact_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
