#include "support/test.h"

#include "compat/tog/fields.h"
#include "compat/tog/footprint.h"

static const char *printed(const tw_tog_graph *graph) {
    tw_text text = {.arena = test_arena};
    tw_tog_print(&text, graph);
    return tw_text_string(&text);
}

TEST(sparse_nodes_are_written_without_loss) {
    tw_onnx_attribute fields[] = {
        {"torchsim_name", .kind = TW_ONNX_STRING, .text = "product"},
        {"torchsim_stonne_operation", .kind = TW_ONNX_STRING, .text = "csrSpMM"},
        {"torchsim_stonne_GEMM_T_K", .kind = TW_ONNX_INT, .integer = 4}};
    int64_t addresses[] = {64, 1 << 30};
    int after_load = 2;
    tw_tog_node nodes[] = {
        {TW_TOG_LOOP, "open", .loop = {"i", 0, 1, 1, TW_TOG_OUTER, 5}},
        {TW_TOG_STONNE, "product", 1, .stonne = &(tw_onnx_attributes){fields, 3, 3}},
        {TW_TOG_TRACE_LOAD, "load", 1, .addresses = {addresses, 2, 2}},
        {TW_TOG_TRACE_COMPUTE, "work", 1, {&after_load, 1, 1}, .compute.cycles = 7},
        {TW_TOG_TRACE_STORE, "store", 1, .addresses = {addresses, 1, 1}},
        {.kind = TW_TOG_LOOP_END, .name = "close"}};
    tw_tog_graph graph = {
        .name = "g", .systolic_size = 8, .is_stonne = true, .nodes = {nodes, 6, 6}};
    tw_text file = {.arena = test_arena};
    tw_tog_encode(&file, &graph);
    const char *path = test_path("g.onnx");
    assert_ok(tw_write_file(test_arena, path, file.bytes, file.length, &test_error));

    tw_tog_graph again;
    assert_true(tw_tog_is_graph(test_arena, path));
    assert_ok(
        tw_tog_read(test_arena, path, TW_TOG_UNSTATED, &again, &(tw_strings){0}, &test_error));
    assert_string_equal(printed(&again), printed(&graph));
    assert_int_equal(tw_tog_field(again.nodes.items[1].stonne, "stonne_GEMM_T_K")->integer, 4);
    assert_memory_equal(again.nodes.items[2].addresses.items, addresses, sizeof addresses);
}

TEST(a_run_meets_the_channels_of_its_single_requests) {
    static const int counts[] = {1, 6, 16, 32, 64};
    for (int i = 0; i < TW_LENGTH(counts); i++) {
        const int64_t first = 123457, last = first + 1000;
        tw_tog_run run = {first, last};
        tw_tog_runs runs = {.list = {&run, 1, 1}};
        tw_tog_footprint whole, single;
        tw_tog_measure(&runs, counts[i], &whole);
        for (run.first = run.last = first; run.first <= last; run.last = ++run.first) {
            tw_tog_measure(&runs, counts[i], &single);
            for (int channel = 0; channel < counts[i]; channel++)
                whole.by_channel[channel] -= single.by_channel[channel];
        }
        for (int channel = 0; channel < counts[i]; channel++)
            assert_int_equal(whole.by_channel[channel], 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {CASE(sparse_nodes_are_written_without_loss),
                                       CASE(a_run_meets_the_channels_of_its_single_requests)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
