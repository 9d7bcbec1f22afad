#include "graph/graphs.h"
#include "models/builtin.h"

static tw_graph *builtin(const char *name, const tw_builtin_options *options) {
    tw_graph *graph;
    assert_true(tw_is_builtin(name));
    assert_ok(tw_builtin_model(test_arena, name, options, &graph, &test_error));
    return graph;
}

/* The sizes that the networks are known by. */
TEST(sizes) {
    static const struct {
        const char *name;
        double macs, weights;
    } known[] = {{"resnet18", 1.81e9, 11.69e6},
                 {"ResNet50", 4.09e9, 25.56e6},
                 {"mobilenet-v2", 0.30e9, 3.50e6},
                 {"bert-base", 11.17e9, 108.9e6},
                 {"gemm:3x5x7", 105, 0}};
    for (int i = 0; i < TW_LENGTH(known); i++) {
        tw_graph *graph = builtin(known[i].name, NULL);
        double macs = 0, weights = 0;
        for (tw_id id = 0; id < graph->nodes.count; id++) {
            const tw_node *node = tw_node_at(graph, id);
            macs += (double)tw_node_macs(graph, id);
            weights +=
                node->op == TW_OP_CONSTANT && node->name ? (double)tw_elements(&node->type) : 0;
        }
        assert_true(fabs(macs - known[i].macs) <= 0.005 * known[i].macs);
        assert_true(fabs(weights - known[i].weights) <= 0.005 * known[i].weights);
    }
}

TEST(bad_names_and_sizes) {
    tw_graph *graph;
    assert_false(tw_is_builtin("resnet51"));
    assert_refused(tw_builtin_model(test_arena, "gemm:2x2x2", &(tw_builtin_options){.batch = 2},
                                    &graph, &test_error),
                   "no dimension 'batch'");
    assert_refused(tw_builtin_model(test_arena, "resnet18", &(tw_builtin_options){.sequence = 2},
                                    &graph, &test_error),
                   "no dimension 'sequence'");
    static const char *const malformed[] = {"gemm:", "gemm:4x4", "gemm:4x0x4", "gemm:4x4x4x"};
    for (int i = 0; i < TW_LENGTH(malformed); i++)
        assert_refused(tw_builtin_model(test_arena, malformed[i], NULL, &graph, &test_error),
                       "three positive sizes");
    assert_refused(
        tw_builtin_model(test_arena, "gemm:99999999999999999999x4x4", NULL, &graph, &test_error),
        "2^48");
    assert_refused(tw_builtin_model(test_arena, "bert-base", &(tw_builtin_options){.sequence = 513},
                                    &graph, &test_error),
                   "at most 512 tokens");
    assert_refused(tw_builtin_model(test_arena, "resnet18",
                                    &(tw_builtin_options){.batch = INT64_MAX}, &graph, &test_error),
                   "2^48");
}

int main(void) {
    const struct CMUnitTest tests[] = {CASE(sizes), CASE(bad_names_and_sizes)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
