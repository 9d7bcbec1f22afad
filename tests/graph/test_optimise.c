#include "base/file.h"
#include "base/text.h"
#include "graph/graphs.h"
#include "graph/optimise.h"
#include "models/builtin.h"

#include <glob.h>
#include <string.h>

static tw_graph *optimised(const tw_graph *graph) {
    tw_graph *result;
    assert_ok(tw_optimise(test_arena, graph, &result, &test_error));
    return result;
}

static void check_same_values(const tw_graph *graph, const tw_graph *other, double tolerance) {
    tw_tensor *inputs = test_random_inputs(graph, 1);
    tw_tensor *wanted = test_evaluate(graph, inputs), *got = test_evaluate(other, inputs);
    for (int i = 0; i < graph->outputs.count; i++)
        if (!test_is_close(&got[i], &wanted[i], tolerance))
            fail_msg("output %d differs between\n%s\nand\n%s", i, test_graph_text(graph),
                     test_graph_text(other));
}

/* Each file holds a graph, the line "# becomes", and what the optimiser makes of it. */
TEST(passes_as_text) {
    static const char divider[] = "# becomes\n";
    glob_t files;
    assert_int_equal(glob("tests/graph/passes/*.graph", 0, NULL, &files), 0);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        char *text;
        assert_ok(tw_read_text(test_arena, files.gl_pathv[i], 1 << 16, &text, &test_error));
        char *wanted = strstr(text, divider);
        *wanted = '\0';
        tw_graph *graph = test_parse_graph(text), *result = optimised(graph);
        check_same_values(graph, result, 1e-5);
        if (strcmp(test_graph_text(result), wanted + strlen(divider)) != 0)
            fail_msg("%s becomes\n%s", files.gl_pathv[i], test_graph_text(result));
    }
    globfree(&files);
}

TEST(random_graphs_keep_their_values) {
    for (uint64_t seed = 0; seed < 1200; seed++) {
        tw_graph *graph = test_random_graph(seed);
        check_same_values(graph, optimised(graph), 1e-9);
    }
}

TEST(text_reads_back) {
    for (uint64_t seed = 0; seed < 100; seed++) {
        const char *text = test_graph_text(test_random_graph(seed));
        assert_string_equal(test_graph_text(test_parse_graph(text)), text);
    }
}

TEST(large_constants_are_never_read) {
    tw_builder b = test_builder();
    tw_id x = tw_input(&b, "x", &(tw_type){TW_F32, 3, {1, 8, 16}});
    /* Reading either would fault. */
    tw_id weights = tw_constant(&b, &(tw_type){TW_F32, 3, {3, 16, 80}}, &(tw_data){.bytes = NULL});
    tw_id scale = tw_constant(&b, &(tw_type){TW_F32, 1, {80}}, &(tw_data){.bytes = NULL});
    x = tw_conv(&b, x, weights, &(tw_window){3, 1, 1, 1, 1, 1}, 1);
    tw_output(&b, "y", tw_binary(&b, TW_FN_MUL, x, tw_unary(&b, TW_FN_SQRT, scale)));
    assert_int_equal(test_count_ops(optimised(b.graph), TW_OP_MAP), 0);
}

TEST(a_long_chain) {
    enum { LENGTH = 100000 };
    tw_builder b = test_builder();
    tw_id x = tw_input(&b, "x", &(tw_type){TW_F32, 2, {2, 3}});
    for (int i = 0; i < LENGTH / 2; i++)
        x = tw_transpose(&b, tw_unary(&b, TW_FN_SIN, x), (int[]){1, 0});
    tw_output(&b, "y", x);
    tw_graph *result = optimised(b.graph);
    assert_int_equal(result->nodes.count, 1 + LENGTH / 2);
    check_same_values(b.graph, result, 1e-6);
}

TEST(built_in_models_keep_few_views) {
    tw_graph *graph;
    assert_ok(tw_builtin_model(test_arena, "resnet50", NULL, &graph, &test_error));
    assert_int_equal(test_count_ops(optimised(graph), TW_OP_TRANSPOSE), 1);
    assert_ok(tw_builtin_model(test_arena, "bert-base", NULL, &graph, &test_error));
    /* Four a block split and join the heads. */
    assert_int_equal(test_count_ops(optimised(graph), TW_OP_RESHAPE), 4 * 12 + 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(passes_as_text),  CASE(random_graphs_keep_their_values),
        CASE(text_reads_back), CASE(large_constants_are_never_read),
        CASE(a_long_chain),    CASE(built_in_models_keep_few_views),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
