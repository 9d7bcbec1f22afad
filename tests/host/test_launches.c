#include "host/fixtures.h"

#include "graph/optimise.h"
#include "host/check/compare.h"
#include "tile/text.h"

#include <math.h>
#include <string.h>

static const char *refuse_tanh_too(const tw_graph *graph, tw_id id, const tw_chip *chip) {
    const tw_node *node = tw_node_at(graph, id);
    if (node->op == TW_OP_MAP && node->fn == TW_FN_TANH)
        return "it has no tanh";
    return tw_map_refusal(graph, id, chip);
}

static tw_tape_options on_chip(void) {
    static const tw_target without_tanh = {.refusal = refuse_tanh_too};
    const char *settings[] = {"clock=1 GHz", "host.bandwidth=4 GB/s", "host.latency=500"};
    tw_chip *chip = TW_NEW(test_arena, tw_chip, 1);
    assert_ok(tw_chip_read(test_arena, "tpu-v3-core", settings, 3, chip, &test_error));
    return (tw_tape_options){.chip = chip, .target = &without_tanh};
}

static tw_result timed(const tw_tape *tape) {
    tw_result result;
    assert_ok(tw_tape_time(test_arena, tape, &(tw_timing_options){.timeline = true}, &result,
                           &test_error));
    int64_t cycles = 0;
    for (int i = 0; i < result.layers.count; i++)
        cycles += result.layers.items[i].tally.cycles;
    assert_int_equal(cycles, result.total.cycles);
    return result;
}

TEST(random_graphs_split_and_stay_right) {
    tw_random random = {1};
    tw_tape_options options = on_chip();
    int most_launches = 0;
    for (int trial = 0; trial < 60; trial++) {
        tw_graph *graph;
        assert_ok(tw_optimise(test_arena, tape_random_graph(&random), &graph, &test_error));
        tw_tape *tape = tape_ready(graph, &options);
        assert_tape_is_right(tape, tape_random_inputs(&random, graph));
        timed(tape);
        if (tw_tape_summarise(tape)->launches.count > most_launches)
            most_launches = tw_tape_summarise(tape)->launches.count;
    }
    assert_true(most_launches > 1);
}

/* Each is a product, a tanh and a product. */
static const tw_graph *two_branches(void) {
    tw_builder b = test_builder();
    tw_id x = tape_matrix(&b, "x", 32, 32), y = tape_matrix(&b, "y", 32, 32);
    for (int i = 0; i < 2; i++) {
        tw_begin_layer(&b, tw_format(test_arena, "first%d", i), "MatMul");
        tw_id value = tw_matmul(&b, x, i ? x : y);
        tw_begin_layer(&b, tw_format(test_arena, "tanh%d", i), "Tanh");
        value = tw_unary(&b, TW_FN_TANH, value);
        tw_begin_layer(&b, tw_format(test_arena, "second%d", i), "MatMul");
        tw_output(&b, tw_format(test_arena, "out%d", i), tw_matmul(&b, value, value));
    }
    return b.graph;
}

static int occurrences(const char *text, const char *word) {
    int count = 0;
    for (; (text = strstr(text, word)); text++)
        count++;
    return count;
}

TEST(branches_share_launches_and_flushes) {
    tw_tape_options options = on_chip();
    tw_tape *tape = tape_ready(two_branches(), &options);
    const tw_tape_summary *summary = tw_tape_summarise(tape);
    assert_int_equal(summary->launches.count, 2);
    assert_int_equal(summary->host_layers.count, 2);
    tw_text listing = {.arena = test_arena};
    tw_tape_print(&listing, tape);
    assert_int_equal(occurrences(listing.bytes, "  flush"), 2);
    assert_int_equal(occurrences(listing.bytes, "  send"), 4);
    assert_int_equal(occurrences(listing.bytes, "  receive"), 4);
}

TEST(a_host_layer_is_charged_for_its_transfers_and_its_work) {
    tw_tape_options options = on_chip();
    tw_result result = timed(tape_ready(two_branches(), &options));
    assert_int_equal(result.total.macs, 4 * 32 * 32 * 32);
    int on_host = 0, explained = 0;
    for (const tw_layer_result *layer = result.layers.items;
         layer < result.layers.items + result.layers.count; layer++) {
        assert_int_equal(layer->on_host, strcmp(layer->kind, "Tanh") == 0);
        if (layer->on_host) /* 4096 bytes each way, at 4 bytes a cycle; and both through its memory
                             */
            assert_int_equal(layer->tally.cycles,
                             2 * (500 + 1024) + ceil(8192 / options.chip->host.memory_bandwidth *
                                                     options.chip->clock));
        on_host += layer->on_host;
    }
    for (int i = 0; i < result.notes.count; i++)
        explained += strstr(result.notes.items[i], "runs on the host: it has no tanh") != NULL;
    assert_int_equal(on_host, 2);
    assert_int_equal(explained, 2);
}

/* The host copies its own piece of the concatenation while the launch is still queued. */
TEST(a_queued_launch_keeps_its_inputs) {
    for (int chip_piece = 0; chip_piece < 2; chip_piece++) {
        tw_builder b = test_builder();
        tw_id x = tape_matrix(&b, "x", 16, 16), pieces[] = {x, x};
        tw_begin_layer(&b, "before", "Tanh");
        tw_id sent = tw_unary(&b, TW_FN_TANH, x);
        tw_begin_layer(&b, "product", "MatMul");
        pieces[chip_piece] = tw_matmul(&b, sent, sent);
        tw_begin_layer(&b, "after", "Tanh");
        tw_output(&b, "y", tw_unary(&b, TW_FN_TANH, tw_concat(&b, 2, pieces, 0)));
        tw_tape_options options = on_chip();
        options.map.fusion = TW_FUSION_NONE;
        assert_tape_is_right(tape_ready(b.graph, &options),
                             tape_random_inputs(&(tw_random){3}, b.graph));
    }
}

static tw_comparison compared(const tw_graph *graph, const tw_tape_options *options, bool exact) {
    tw_tape *tape;
    tw_comparison comparison;
    assert_ok(tw_tape_compile(test_arena, graph, options, &tape, &test_error));
    assert_ok(tw_tape_compare(test_arena, tw_cpu_create(test_arena, NULL), tape, exact,
                              tape_random_inputs(&(tw_random){2}, graph), &comparison,
                              &test_error));
    return comparison;
}

TEST(rounding_shows_in_the_outputs_and_not_in_the_layers) {
    tw_tape_options options = on_chip();
    tw_comparison exact = compared(two_branches(), &options, true);
    tw_comparison rounded = compared(two_branches(), &options, false);
    assert_int_equal(rounded.layers.count, 4);
    assert_int_equal(rounded.outputs.count, 2);
    for (int i = 0; i < 4; i++) {
        assert_true(exact.layers.items[i].difference.relative < 1e-5);
        assert_true(rounded.layers.items[i].difference.relative < 1e-5);
    }
    for (int i = 0; i < 2; i++) {
        assert_true(exact.outputs.items[i].difference.relative < 1e-5);
        assert_true(rounded.outputs.items[i].difference.relative > 1e-4);
    }
}

static const tw_graph *product_then(tw_fn fn, int64_t rows) {
    tw_builder b = test_builder();
    tw_id x = tape_matrix(&b, "x", rows, 64);
    tw_id weights = tw_constant(&b, &(tw_type){TW_F32, 2, {64, 64}},
                                &(tw_data){.kind = TW_DATA_SEEDED, .deviation = 1});
    tw_output(&b, "y", tw_unary(&b, fn, tw_matmul(&b, x, weights)));
    return b.graph;
}

TEST(a_program_from_text_replaces_the_mappers) {
    tw_tape_options options = on_chip();
    tw_tape *tape = tape_ready(product_then(TW_FN_SIN, 8), &options);
    tw_text text = {.arena = test_arena};
    tw_program_print(&text, tw_tape_summarise(tape)->launches.items[0].program);
    tw_program *programs[2];
    assert_ok(tw_program_parse(test_arena, "edited.tile", text.bytes, programs, &test_error));
    options.substitutes = programs;
    options.substitute_count = 1;
    assert_true(
        compared(product_then(TW_FN_SIN, 8), &options, true).outputs.items->difference.error <
        1e-4);
    assert_true(compared(product_then(TW_FN_COS, 8), &options, true).layers.items->fault);

    assert_refused(
        tw_tape_compile(test_arena, product_then(TW_FN_SIN, 9), &options, &tape, &test_error),
        "edited.tile: input 'x' is f32[8,64] in the program, but f32[9,64] in the model");
    options.substitute_count = 2;
    assert_refused(
        tw_tape_compile(test_arena, product_then(TW_FN_SIN, 8), &options, &tape, &test_error),
        "launches 1 tile programs, but 2 were given");
}

int main(void) {
    const struct CMUnitTest tests[] = {CASE(random_graphs_split_and_stay_right),
                                       CASE(branches_share_launches_and_flushes),
                                       CASE(a_queued_launch_keeps_its_inputs),
                                       CASE(a_host_layer_is_charged_for_its_transfers_and_its_work),
                                       CASE(rounding_shows_in_the_outputs_and_not_in_the_layers),
                                       CASE(a_program_from_text_replaces_the_mappers)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
