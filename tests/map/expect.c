#include "map/expect.h"

#include "base/integer.h"
#include "graph/evaluate.h"
#include "map/random_model.h"
#include "sim/simulate.h"
#include "support/test.h"
#include "tile/execute.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

void for_seeds(uint64_t count, seeded_test *test, const void *context) {
    char *asked = getenv("TW_SEEDS");
    uint64_t seed = asked ? strtoull(asked, &asked, 10) : 0;
    count = asked && *asked ? strtoull(asked + 1, NULL, 10) : count;
    tw_arena *outer = test_arena;
    test_path(""); /* the folder must outlive each seed's arena */
    for (; count--; seed++) {
        test_arena = tw_arena_create(outer);
        test(seed, &(tw_random){~seed}, context);
        tw_arena_destroy(test_arena);
    }
    test_arena = outer;
}

const tw_mapping *pinned(const char *pins) {
    const tw_mapping *mapping;
    const char *path = test_file("pins.yaml", tw_format(test_arena, "layers: {'*': {%s}}", pins));
    assert_ok(tw_mapping_read(test_arena, path, &mapping, &test_error));
    return mapping;
}

static void expect_close(const tw_tensor *got, const tw_tensor *want, uint64_t seed) {
    double largest = 1, worst = 0;
    for (int64_t i = 0; i < tw_elements(&want->type); i++) {
        double wanted = tw_load_scalar(TW_F32, want->data, i).real;
        double error = fabs(tw_load_scalar(TW_F32, got->data, i).real - wanted);
        largest = fmax(largest, fabs(wanted));
        worst = error <= worst ? worst : isnan(error) ? INFINITY : error;
    }
    if (worst > 2e-4 * largest)
        fail_msg("seed %" PRIu64 ": error %g of %g", seed, worst, largest);
}

void expect_ok(tw_status status, uint64_t seed) {
    if (status != TW_OK)
        fail_msg("seed %" PRIu64 ": %s", seed, test_error.message);
}

void expect_values(const tw_graph *graph, const tw_program *program, const tw_chip *chip,
                   uint64_t seed) {
    tw_cpu *cpu = tw_cpu_create(test_arena, NULL);
    tw_tensor *inputs = random_chip_inputs(graph, seed);
    tw_tensor *want = TW_NEW(test_arena, tw_tensor, graph->outputs.count);
    tw_tensor *got = TW_NEW(test_arena, tw_tensor, graph->outputs.count);
    expect_ok(tw_evaluate_graph(test_arena, cpu, graph, inputs, want, &test_error), seed);
    for (int i = 0; i < graph->outputs.count; i++)
        got[i] = tw_tensor_create(test_arena, &want[i].type);
    tw_machine *machine;
    tw_machine_options exact = {.exact_numerics = true};
    expect_ok(tw_machine_create(test_arena, cpu, program, chip, &exact, &machine, &test_error),
              seed);
    expect_ok(tw_machine_run(machine, inputs, got, &test_error), seed);
    for (int i = 0; i < graph->outputs.count; i++)
        expect_close(&got[i], &want[i], seed);
}

void expect_physical(const tw_program *program, const tw_chip *chip, uint64_t seed) {
    tw_result quick, exact;
    expect_ok(tw_simulate(test_arena, program, chip, &(tw_timing_options){0}, &quick, &test_error),
              seed);
    expect_ok(tw_simulate(test_arena, program, chip, &(tw_timing_options){.exact = true}, &exact,
                          &test_error),
              seed);
    if (exact.total.cycles < exact.total.bound_cycles ||
        llabs(quick.total.cycles - exact.total.cycles) > exact.total.cycles / 200)
        fail_msg("seed %" PRIu64 ": %" PRId64 " cycles, exactly %" PRId64 ", roofline %" PRId64,
                 seed, quick.total.cycles, exact.total.cycles, exact.total.bound_cycles);
    if (memcmp(quick.total.traffic, exact.total.traffic, sizeof exact.total.traffic) != 0)
        fail_msg("seed %" PRIu64 ": the shortcuts change the traffic", seed);
}
