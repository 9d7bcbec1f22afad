#include "host/fixtures.h"

#include "graph/optimise.h"

#include <malloc.h>
#include <string.h>

static const tw_tape_options plain = {0};

TEST(reuse_changes_no_result) {
    tw_random random = {1};
    for (int trial = 0; trial < 240; trial++) {
        const tw_graph *graph = tape_random_graph(&random);
        const tw_tensor *inputs = tape_random_inputs(&random, graph);
        tw_tape_options options = {.map.fusion = (tw_fusion)(trial % 3)};
        tw_tape *reusing = tape_ready(graph, &options);
        options.no_reuse = true;
        const tw_tensor *wanted = tape_outputs(tape_ready(graph, &options), inputs);
        const tw_tensor *got = tape_outputs(reusing, inputs);
        for (int i = 0; i < graph->outputs.count; i++)
            assert_tensors_close(&got[i], &wanted[i], 0);
        assert_tape_is_right(reusing, inputs);
    }
}

TEST(any_value_can_be_watched_and_read_twice) {
    tw_random random = {2};
    for (int trial = 0; trial < 60; trial++) {
        const tw_graph *graph = tape_random_graph(&random);
        const tw_tensor *inputs = tape_random_inputs(&random, graph);
        tw_id node = (tw_id)tw_random_between(&random, 0, graph->nodes.count - 1);
        tw_tape *tape = tape_ready(
            graph, &(tw_tape_options){.watched = (tw_id[]){node, node}, .watched_count = 2});
        tw_tensor value;
        assert_refused(tw_tape_read(tape, node, &value, &test_error), "until a run");
        assert_tape_is_right(tape, inputs);

        tw_graph only = *graph;
        only.outputs = (tw_ports){&(tw_port){"value", node}, 1, 1};
        tw_tensor *wanted =
            tape_outputs(tape_ready(&only, &(tw_tape_options){.no_reuse = true}), inputs);
        for (int again = 0; again < 2; again++) {
            assert_ok(tw_tape_read(tape, node, &value, &test_error));
            assert_tensors_close(&value, wanted, 1e-4);
        }
    }
}

static const tw_graph *chain_of_sines(int64_t side) {
    tw_builder b = test_builder();
    tw_begin_layer(&b, "=cmd|\"x\";\n", "Sin");
    tw_id value = tape_matrix(&b, "x", side, side);
    for (int i = 0; i < 5; i++)
        value = tw_unary(&b, TW_FN_SIN, value);
    tw_output(&b, "y", value);
    return b.graph;
}

TEST(a_chain_runs_in_place_and_spares_its_input) {
    const tw_graph *graph = chain_of_sines(32);
    tw_tape *tape = tape_ready(graph, &(tw_tape_options){.map.fusion = TW_FUSION_NONE});
    assert_int_equal(tw_tape_summarise(tape)->arena_bytes, 32 * 32 * 4);
    const tw_tensor *input = tape_random_inputs(&(tw_random){3}, graph);
    assert_tape_is_right(tape, input);
    assert_tensors_close(input, tape_random_inputs(&(tw_random){3}, graph), 0);
    tw_tensor value;
    assert_refused(tw_tape_read(tape, 2, &value, &test_error), "not kept");
}

TEST(the_listing_and_the_state_table_show_the_plan) {
    tw_tape *tape = tape_ready(chain_of_sines(4), &(tw_tape_options){.map.fusion = TW_FUSION_NONE});
    tw_text listing = {.arena = test_arena}, table = {.arena = test_arena};
    tw_tape_print(&listing, tape);
    tw_tape_print_state(&table, tape);
    assert_non_null(strstr(listing.bytes, "   1  nest sin %1 -> %2 (overwrites %1)  # =cmd"));
    assert_non_null(strstr(listing.bytes, "arena bytes: 64\n"));
    assert_non_null(
        strstr(table.bytes, "\n2;sin;f32[4,4];arena+0;1 to 2;2;1;1;;\"'=cmd|\"\"x\"\";\n\";\n"));
}

TEST(runs_leave_nothing_behind) {
    tw_random random = {4};
    for (int trial = 0; trial < 30; trial++) {
        const tw_graph *graph = tape_random_graph(&random);
        const tw_tensor *a = tape_random_inputs(&random, graph);
        const tw_tensor *b = tape_random_inputs(&random, graph);
        tw_tape *tape = tape_ready(graph, &plain);
        const tw_tensor *first = tape_outputs(tape, a);
        assert_tape_is_right(tape, b);
        assert_tensors_close(tape_outputs(tape, a), first, 0);
    }
}

/* Arenas take their memory from the C library. */
static size_t bytes_in_use(void) {
    struct mallinfo2 now = mallinfo2();
    return now.uordblks + now.hblkhd;
}

TEST(a_run_allocates_nothing) {
    tw_random random = {8};
    for (int trial = 0; trial < 5; trial++) {
        const tw_graph *graph = tape_random_graph(&random);
        tw_tensor *inputs = tape_random_inputs(&random, graph), outputs[2];
        tw_tape *tape = tape_ready(graph, &plain);
        size_t before = bytes_in_use();
        for (int run = 0; run < 1000; run++)
            assert_ok(tw_tape_run(tape, inputs, outputs, &test_error));
        assert_int_equal(bytes_in_use(), before);
    }
}

TEST(weights_are_packed_once_for_all_their_readers) {
    enum { SIDE = 256, STEPS = 40 };
    tw_builder b = test_builder();
    tw_data seeded = {TW_DATA_SEEDED, .deviation = 0.05};
    tw_id weights = tw_constant(&b, &(tw_type){TW_F32, 2, {SIDE, SIDE}}, &seeded);
    tw_id turned = tw_transpose(&b, weights, (int[]){1, 0}), hidden = tape_matrix(&b, "x", 1, SIDE);
    for (int i = 0; i < STEPS; i++)
        hidden = tw_unary(&b, TW_FN_SIGMOID, tw_matmul(&b, hidden, i % 2 ? turned : weights));
    tw_output(&b, "y", hidden);
    tw_tape *tape;
    assert_ok(tw_tape_compile(test_arena, b.graph, &plain, &tape, &test_error));
    tw_cpu *cpu = tw_cpu_create(test_arena, NULL);
    size_t before = bytes_in_use();
    assert_ok(tw_tape_load(tape, cpu, &(tw_load_options){0}, &test_error));
    assert_true(bytes_in_use() <= before + 4 * sizeof(float[SIDE][SIDE]));
    assert_tape_is_right(tape, tape_random_inputs(&(tw_random){10}, b.graph));
}

TEST(an_unsigned_index_never_counts_from_the_end) {
    tw_builder b = test_builder();
    tw_id table = tape_matrix(&b, "table", 2, 1);
    const tw_type one = {TW_U64, 1, {1}};
    tw_output(&b, "row", tw_gather(&b, table, tw_input(&b, "index", &one), 0));
    tw_tensor inputs[] = {{tw_type_of(&b, table), (float[]){1, 2}}, {one, &(uint64_t){UINT64_MAX}}},
              row;
    assert_refused(tw_tape_run(tape_ready(b.graph, &plain), inputs, &row, &test_error),
                   "index 18446744073709551615 is out of range for an axis of 2");
}

TEST(inputs_are_checked_and_never_merged) {
    tw_builder b = test_builder();
    tw_id x = tape_matrix(&b, "x", 2, 2), y = tape_matrix(&b, "y", 2, 2);
    tw_output(&b, "difference", tw_binary(&b, TW_FN_SUB, x, y));
    tw_graph *optimised;
    assert_ok(tw_optimise(test_arena, b.graph, &optimised, &test_error));
    tw_tape *tape = tape_ready(optimised, &plain);
    tw_type type = tw_type_of(&b, x);
    tw_tensor inputs[] = {{type, (float[]){5, 6, 7, 8}}, {type, (float[]){1, 1, 2, 2}}}, output;
    assert_ok(tw_tape_run(tape, inputs, &output, &test_error));
    assert_tensors_close(&output, &(tw_tensor){type, (float[]){4, 5, 5, 6}}, 0);

    inputs[0] = output;
    assert_refused(tw_tape_run(tape, inputs, &output, &test_error), "pass a copy");
    inputs[0].type.dims[1] = 1;
    assert_refused(tw_tape_run(tape, inputs, &output, &test_error),
                   "input 'x' is f32[2,1], but the model takes f32[2,2]");
}

TEST(graphs_with_nothing_to_compute_run) {
    tw_builder b = test_builder();
    assert_tape_is_right(tape_ready(b.graph, &plain), NULL);
    tw_output(&b, "constant", tw_number(&b, TW_F32, 7));
    assert_tape_is_right(tape_ready(b.graph, &plain), NULL);
    tw_output(&b, "input", tape_matrix(&b, "x", 2, 3));
    tw_id empty = tape_matrix(&b, "empty", 0, 3);
    tw_output(&b, "empty sine", tw_unary(&b, TW_FN_SIN, empty));
    tw_output(&b, "empty sum", tw_reduce(&b, TW_REDUCE_SUM, empty, 1));
    assert_tape_is_right(tape_ready(b.graph, &plain), tape_random_inputs(&(tw_random){5}, b.graph));
}

TEST(compiling_reads_no_weights) {
    tw_builder b = test_builder();
    tw_data absent = {.kind = TW_DATA_FILE, .path = test_path("absent.bin")};
    tw_id weights = tw_constant(&b, &(tw_type){TW_F32, 2, {1 << 20, 1 << 20}}, &absent);
    tw_output(&b, "y", tw_matmul(&b, tape_matrix(&b, "x", 1, 1 << 20), weights));
    tw_tape *tape;
    assert_ok(tw_tape_compile(test_arena, b.graph, &plain, &tape, &test_error));
    assert_refused(
        tw_tape_load(tape, tw_cpu_create(test_arena, NULL), &(tw_load_options){0}, &test_error),
        "absent.bin");
}

/* The leak checker judges this one. */
TEST(tapes_and_their_threads_end_with_their_arena) {
    const tw_graph *graph = chain_of_sines(256);
    const tw_tensor *inputs = tape_random_inputs(&(tw_random){6}, graph);
    for (int i = 0; i < 20; i++) {
        tw_arena *arena = tw_arena_create(NULL);
        tw_tape *tape;
        assert_ok(tw_tape_compile(arena, graph, &plain, &tape, &test_error));
        assert_ok(tw_tape_load(tape, tw_cpu_create(arena, tw_pool_create(arena, 3)),
                               &(tw_load_options){0}, &test_error));
        assert_tape_is_right(tape, inputs);
        tw_arena_destroy(arena);
    }
}

static const tw_graph *branch(tw_fn fn) {
    tw_builder b = test_builder();
    tw_id x = tape_matrix(&b, "x", 3, 3);
    tw_output(&b, "changed", tw_unary(&b, fn, tw_matmul(&b, x, x)));
    tw_output(&b, "same", x);
    return b.graph;
}

/* Swaps its first two values, passing one through an IF, until the trip number reaches 3. */
static const tw_graph *swapping_body(void) {
    tw_builder b = test_builder();
    tw_id trip = tw_input(&b, "trip", &(tw_type){.dtype = TW_I64});
    tw_id p = tape_matrix(&b, "p", 3, 3), q = tape_matrix(&b, "q", 3, 3);
    tw_id fixed = tape_matrix(&b, "fixed", 3, 3);
    tw_id choice = tw_if(&b, tw_binary_number(&b, TW_FN_EQUAL, trip, 1), branch(TW_FN_SIN),
                         branch(TW_FN_COS), 1, &q);
    tw_id both = tw_binary(&b, TW_FN_ADD, tw_result_of(&b, choice, 0), tw_result_of(&b, choice, 1));
    tw_output(&b, "more", tw_binary_number(&b, TW_FN_LESS, trip, 3));
    tw_output(&b, "next p", tw_binary(&b, TW_FN_MUL, both, fixed));
    tw_output(&b, "next q", p);
    assert_ok(b.status);
    return b.graph;
}

TEST(loops_and_branches_run_as_sub_tapes) {
    tw_builder b = test_builder();
    tw_id limit = tw_input(&b, "limit", &(tw_type){.dtype = TW_I64});
    tw_id x = tape_matrix(&b, "x", 3, 3), sine = tw_unary(&b, TW_FN_SIN, x);
    tw_id loop = tw_loop(&b, limit, tw_number(&b, TW_BOOL, 1), swapping_body(), 2, 3,
                         (tw_id[]){sine, x, sine});
    tw_output(&b, "q", tw_result_of(&b, loop, 1));
    tw_output(&b, "sum", tw_binary(&b, TW_FN_ADD, tw_result_of(&b, loop, 0), sine));
    assert_ok(b.status);
    tw_tape *tape = tape_ready(b.graph, &plain);
    tw_tensor *inputs = tape_random_inputs(&(tw_random){7}, b.graph);
    for (int64_t trips = -1; trips < 7; trips++) {
        *(int64_t *)inputs[0].data = trips;
        assert_tape_is_right(tape, inputs);
    }
}

/* Writes a new row of `table` on each trip, and hands the table on a second time as `copy`. */
static const tw_graph *filling_body(int64_t rows, bool reads_old_table) {
    tw_builder b = test_builder();
    tw_id trip = tw_input(&b, "trip", &(tw_type){.dtype = TW_I64});
    tw_id table = tape_matrix(&b, "table", rows, 4), row = tape_matrix(&b, "row", 1, 4);
    tape_matrix(&b, "copy", rows, 4);
    row = tw_unary(
        &b, TW_FN_COS,
        tw_matmul(&b, tw_softmax(&b, row, 2), tw_broadcast(&b, row, 2, (int64_t[]){4, 4})));
    tw_id filled = tw_scatter(&b, table, tw_reshape(&b, trip, 1, (int64_t[]){1}), row, 0, NULL);
    tw_id mean = tw_mean(&b, reads_old_table ? tw_binary(&b, TW_FN_SUB, filled, table) : filled, 1);
    tw_output(&b, "more", tw_number(&b, TW_BOOL, 1));
    tw_output(&b, "next table", filled);
    tw_output(&b, "next row", tw_binary(&b, TW_FN_ADD, row, mean));
    tw_output(&b, "next copy", filled);
    assert_ok(b.status);
    return b.graph;
}

TEST(a_loop_fills_a_table_without_copying_it) {
    int64_t bytes[2];
    for (int reads_old_table = 0; reads_old_table < 2; reads_old_table++) {
        tw_builder b = test_builder();
        tw_id limit = tw_input(&b, "limit", &(tw_type){.dtype = TW_I64});
        tw_id table = tape_matrix(&b, "table", 64, 4), row = tape_matrix(&b, "row", 1, 4);
        tw_id loop = tw_loop(&b, limit, tw_number(&b, TW_BOOL, 1),
                             filling_body(64, reads_old_table), 3, 3, (tw_id[]){table, row, table});
        for (int i = 0; i < 3; i++)
            tw_output(&b, tw_format(test_arena, "result %d", i), tw_result_of(&b, loop, i));
        tw_tape *tape = tape_ready(b.graph, &plain);
        tw_tensor *inputs = tape_random_inputs(&(tw_random){9}, b.graph);
        for (int64_t trips = 0; trips < 6; trips++) {
            *(int64_t *)inputs[0].data = trips;
            assert_tape_is_right(tape, inputs);
        }
        bytes[reads_old_table] = tw_tape_summarise(tape)->arena_bytes;
    }
    assert_true(bytes[0] + 1024 < bytes[1]);
}

int main(void) {
    const struct CMUnitTest tests[] = {CASE(reuse_changes_no_result),
                                       CASE(any_value_can_be_watched_and_read_twice),
                                       CASE(a_chain_runs_in_place_and_spares_its_input),
                                       CASE(the_listing_and_the_state_table_show_the_plan),
                                       CASE(runs_leave_nothing_behind),
                                       CASE(a_run_allocates_nothing),
                                       CASE(weights_are_packed_once_for_all_their_readers),
                                       CASE(an_unsigned_index_never_counts_from_the_end),
                                       CASE(inputs_are_checked_and_never_merged),
                                       CASE(graphs_with_nothing_to_compute_run),
                                       CASE(compiling_reads_no_weights),
                                       CASE(tapes_and_their_threads_end_with_their_arena),
                                       CASE(loops_and_branches_run_as_sub_tapes),
                                       CASE(a_loop_fills_a_table_without_copying_it)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
