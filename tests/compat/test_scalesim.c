#include "support/test.h"

#include "base/random.h"
#include "compat/scalesim_oracle.h"

#include <stdlib.h>

static tw_ss_config random_config(tw_random *random) {
    int64_t side = tw_random_between(random, 0, 9) ? 12 : 40;
    tw_ss_config config = {0};
    config.rows = tw_random_between(random, 1, side);
    config.cols = tw_random_between(random, 1, side);
    config.dataflow = (tw_dataflow)tw_random_between(random, 0, 2);
    config.user_bandwidth = tw_random_between(random, 0, 1);
    for (int i = 0; i < TW_SS_OPERANDS; i++) {
        /* Buffers under SCALE-Sim's smallest make small layers miss often. */
        config.buffers[i].words = 128 * tw_random_between(random, 1, 12);
        config.buffers[i].width = i == TW_SS_OFMAP ? config.cols : 10;
        if (config.user_bandwidth)
            config.buffers[i].width =
                tw_random_between(random, 1, tw_random_between(random, 0, 7) ? 12 : 200);
    }
    return config;
}

static tw_ss_shape random_shape(tw_random *random) {
    tw_ss_shape s = {.channels = 1, .stride = 1, .filter_height = 1, .kept = 1, .block = 1};
    s.filters = tw_random_between(random, 1, 40);
    if (tw_random_between(random, 0, 3) == 0) {
        s.height = tw_random_between(random, 1, 50);
        s.width = s.filter_width = tw_random_between(random, 1, 70);
    } else {
        s.filter_height = tw_random_between(random, 1, 4);
        s.filter_width = tw_random_between(random, 1, 4);
        s.height = s.filter_height + tw_random_between(random, 0, 9);
        s.width = s.filter_width + tw_random_between(random, 0, 9);
        s.channels = tw_random_between(random, 1, 9);
        s.stride = tw_random_between(random, 0, 1) ? 1 : tw_random_between(random, 2, 5);
        /* Runs longer than one element of a bitmap, along pixels and along taps. */
        if (tw_random_between(random, 0, 19) == 0) {
            s.height = s.filter_height + 1;
            *(tw_random_between(random, 0, 1) ? &s.width : &s.channels) += 70;
        }
    }
    if (tw_random_between(random, 0, 3) == 0) {
        s.block = tw_random_between(random, 2, 8);
        s.kept = tw_random_between(random, 1, s.block);
    }
    return s;
}

static void expect(int seed, const char *what, int operand, int64_t got, int64_t want) {
    if (got != want)
        fail_msg("seed %d: %s of operand %d is %" PRId64 ", not %" PRId64, seed, what, operand, got,
                 want);
}

TEST(random_layers_equal_a_word_by_word_replay) {
    const char *asked = getenv("TW_TEST_CASES");
    int cases = asked ? (int)strtol(asked, NULL, 10) : 1500, stalled = 0;
    for (int seed = 0; seed < cases; seed++) {
        tw_arena *arena = tw_arena_create(test_arena);
        tw_random random = {(uint64_t)seed};
        tw_ss_config config = random_config(&random);
        tw_ss_shape shape = random_shape(&random);
        tw_ss_folding folding;
        tw_ss_figures got, want = scalesim_oracle(arena, &config, &shape);
        assert_ok(tw_ss_fold(arena, &config, &shape, &folding, &test_error));
        assert_ok(tw_ss_simulate_layer(arena, &folding, &got, &test_error));
        for (int i = 0; i < TW_SS_OPERANDS; i++) {
            expect(seed, "DRAM words", i, got.dram[i].words, want.dram[i].words);
            expect(seed, "DRAM start", i, got.dram[i].start, want.dram[i].start);
            expect(seed, "DRAM stop", i, got.dram[i].stop, want.dram[i].stop);
            expect(seed, "SRAM start", i, got.sram[i].start, want.sram[i].start);
            expect(seed, "SRAM stop", i, got.sram[i].stop, want.sram[i].stop);
        }
        expect(seed, "stalls", 0, got.stalls, want.stalls);
        expect(seed, "cycles", 0, got.cycles, want.cycles);
        stalled += want.stalls > 0;
        tw_arena_destroy(arena);
    }
    assert_true(stalled > cases / 5);
}

int main(void) {
    const struct CMUnitTest tests[] = {CASE(random_layers_equal_a_word_by_word_replay)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
