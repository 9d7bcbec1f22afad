/* Whatever the graph, its words compute what the plain evaluator does, with no spare barrier. */
#include "support/test.h"

#include "base/integer.h"
#include "graph/evaluate.h"
#include "graph/optimise.h"
#include "host/tape.h"
#include "map/random_model.h"
#include "targets/vtpu/code.h"
#include "targets/vtpu/target.h"
#include "targets/vtpu/verify.h"

#include <math.h>
#include <stdlib.h>

static void expect_ok(tw_status status, uint64_t seed) {
    if (status != TW_OK)
        fail_msg("seed %" PRIu64 ": %s", seed, test_error.message);
}

static tw_tape *compiled(const tw_graph *graph, uint64_t seed, tw_trials *trials) {
    static const char *const settings[] = {"cores=2", "cores=1", "scratchpad.size=4 KiB",
                                           "program.words=16", "shared.size=0"};
    tw_chip *chip = TW_NEW(test_arena, tw_chip, 1);
    assert_ok(tw_chip_read(test_arena, "vtpu", &settings[seed % TW_LENGTH(settings)], 1, chip,
                           &test_error));
    tw_graph *optimised;
    expect_ok(tw_optimise(test_arena, graph, &optimised, &test_error), seed);
    tw_tape_options options = {chip, &tw_vtpu_target, .map.fusion = (tw_fusion)(seed % 3),
                               .map.trials = trials};
    tw_tape *tape;
    expect_ok(tw_tape_compile(test_arena, optimised, &options, &tape, &test_error), seed);
    return tape;
}

static bool has_product(const tw_graph *graph) {
    for (tw_id id = 0; id < graph->nodes.count; id++)
        if (tw_node_macs(graph, id) > 0)
            return true;
    return false;
}

static void expect_close(const tw_tensor *got, const tw_tensor *want, double share, uint64_t seed) {
    double signal = 1, noise = 0;
    for (int64_t i = 0; i < tw_elements(&want->type); i++) {
        double wanted = tw_load_scalar(TW_F32, want->data, i).real;
        signal += wanted * wanted;
        noise += pow(tw_load_scalar(TW_F32, got->data, i).real - wanted, 2);
    }
    if (!(sqrt(noise / signal) <= share))
        fail_msg("seed %" PRIu64 ": error %g", seed, sqrt(noise / signal));
}

static void check_values(uint64_t seed) {
    const tw_graph *graph = random_chip_model(seed);
    tw_tape *tape = compiled(graph, seed, NULL);
    tw_cpu *cpu = tw_cpu_create(test_arena, NULL);
    tw_tensor *inputs = random_chip_inputs(graph, seed);
    tw_tensor *want = TW_NEW(test_arena, tw_tensor, graph->outputs.count);
    tw_tensor *got = TW_NEW(test_arena, tw_tensor, graph->outputs.count);
    expect_ok(tw_evaluate_graph(test_arena, cpu, graph, inputs, want, &test_error), seed);
    expect_ok(tw_tape_load(tape, cpu, &(tw_load_options){0}, &test_error), seed);
    for (int run = 0; run < 2; run++) { /* the second finds the memories dirty */
        expect_ok(tw_tape_run(tape, inputs, got, &test_error), seed);
        for (int i = 0; i < graph->outputs.count; i++)
            expect_close(&got[i], &want[i], has_product(graph) ? 0.05 : 2e-4, seed);
    }
    tw_result result;
    expect_ok(tw_tape_time(test_arena, tape, &(tw_timing_options){0}, &result, &test_error), seed);
    assert_true(result.total.cycles >= result.total.bound_cycles);
}

TEST(random_models_give_the_evaluators_values) {
    const char *more = getenv("TW_SEEDS");
    for (uint64_t seed = 0; seed < (more ? strtoull(more, NULL, 10) : 60); seed++) {
        tw_arena *outer = test_arena;
        test_arena = tw_arena_create(outer);
        check_values(seed);
        tw_arena_destroy(test_arena);
        test_arena = outer;
    }
}

/* Returns how many of the barriers' waits it tried without. */
static int expect_waits_needed(const tw_launch *launch, int most) {
    tw_vtpu_program program = ((const tw_vtpu_code *)launch->lowered)->program;
    tw_word *words = TW_CLONE(test_arena, program.words, program.count);
    program.words = words;
    int tried = 0;
    for (int pc = 0; pc < program.count && tried < most; pc++) {
        tw_word word = words[pc];
        tw_vtpu_instruction in;
        tw_vtpu_decode(word, &in);
        for (uint32_t waits = in.mask; waits; waits &= waits - 1, tried++) {
            tw_vtpu_instruction weaker = {TW_VTPU_BARRIER, .mask = in.mask ^ (waits & -waits)};
            words[pc] = tw_vtpu_encode(&weaker);
            tw_vtpu_verdict verdict;
            assert_ok(
                tw_vtpu_verify(test_arena, launch->chip, &program, true, &verdict, &test_error));
            assert_true(verdict.breach_count > 0);
        }
        words[pc] = word;
    }
    return tried;
}

TEST(every_wait_of_every_barrier_is_needed) {
    int tried = 0;
    for (uint64_t seed = 0; seed < 10; seed++) {
        const tw_tape_summary *summary =
            tw_tape_summarise(compiled(random_chip_model(seed), seed, NULL));
        for (int i = 0; i < summary->launches.count; i++)
            tried += expect_waits_needed(&summary->launches.items[i], 20);
    }
    assert_true(tried > 100);
}

static int64_t cycles_of(uint64_t seed, tw_trials *trials) {
    tw_tape *tape = compiled(random_chip_model(seed), seed, trials);
    tw_result result;
    expect_ok(tw_tape_time(test_arena, tape, &(tw_timing_options){0}, &result, &test_error), seed);
    return result.total.cycles;
}

TEST(remembered_trials_change_no_schedule) {
    for (uint64_t seed = 0; seed < 10; seed++)
        assert_int_equal(cycles_of(seed, tw_trials_create(test_arena)), cycles_of(seed, NULL));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(random_models_give_the_evaluators_values),
        CASE(every_wait_of_every_barrier_is_needed),
        CASE(remembered_trials_change_no_schedule),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
