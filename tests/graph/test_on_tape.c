/* Random graphs and their gradients, fused and run by the tape, against the evaluator. */
#include "graph/gradient.h"
#include "graph/graphs.h"
#include "graph/optimise.h"
#include "host/fixtures.h"

TEST(random_graphs_and_their_gradients) {
    for (uint64_t seed = 0; seed < 200; seed++) {
        tw_graph *plain = test_random_graph(seed), *graph;
        tw_strings names = {0};
        for (int i = 0; i < plain->inputs.count; i++)
            TW_PUSH(test_arena, names, plain->inputs.items[i].name);
        assert_ok(tw_differentiate(test_arena, plain, &names, &plain, &test_error));
        assert_ok(tw_optimise(test_arena, plain, &graph, &test_error));
        tw_tape *tape = tape_ready(graph, &(tw_tape_options){.map.fusion = (tw_fusion)(seed % 3)});
        tw_tensor *inputs = test_random_inputs(graph, seed);
        tw_tensor *got = tape_outputs(tape, inputs), *wanted = test_evaluate(plain, inputs);
        for (int i = 0; i < graph->outputs.count; i++)
            if (!test_is_close(&got[i], &wanted[i], 1e-8))
                fail_msg("seed %d: output %d differs in\n%s", (int)seed, i, test_graph_text(graph));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {CASE(random_graphs_and_their_gradients)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
