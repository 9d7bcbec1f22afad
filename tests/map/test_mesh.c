/* Every split, on meshes of odd sizes and products with ragged edges, verifies, computes the graph
 * and keeps the rules of a Tensix core. */
#include "support/test.h"

#include "base/integer.h"
#include "chip/mesh.h"
#include "graph/build.h"
#include "graph/optimise.h"
#include "map/expect.h"
#include "map/map.h"
#include "map/random_model.h"
#include "sim/simulate.h"
#include "tile/verify.h"

static tw_chip random_mesh(tw_random *random, bool is_roomy) {
    const char *settings[5];
    settings[0] = PICK(random, "mesh.columns=2", "mesh.columns=1 2", "mesh.columns=1 4 6",
                       "mesh.columns=1-4 7");
    settings[1] = PICK(random, "mesh.rows=1 2 11", "mesh.rows=1-3 11", "mesh.rows=2-5 7 11");
    settings[2] = PICK(random, "matrix.accumulate=f32", "matrix.accumulate=bf16");
    settings[3] = is_roomy ? "scratchpad.size=1 MiB"
                           : PICK(random, "scratchpad.size=192 KiB", "scratchpad.size=1 MiB");
    settings[4] = PICK(random, "architecture=wormhole", "architecture=blackhole");
    tw_chip chip;
    assert_ok(tw_chip_read(test_arena, "wormhole-n150", settings, TW_LENGTH(settings), &chip,
                           &test_error));
    return chip;
}

static tw_id random_convolution(tw_builder *b, tw_random *random) {
    int64_t side = tw_random_between(random, 5, 14), channels = tw_random_between(random, 3, 40);
    int64_t taps = tw_random_between(random, 1, 3);
    tw_window along = {.taps = taps,
                       .stride = tw_random_between(random, 1, 2),
                       .dilation = 1,
                       .before = taps / 2,
                       .after = taps / 2,
                       .spread = tw_random_between(random, 0, 3) ? 1 : 2};
    tw_id x = tw_input(b, "x", &(tw_type){TW_F32, 4, {2, side, side, channels}});
    tw_id w = tw_input(
        b, "w", &(tw_type){TW_F32, 4, {taps, taps, channels, tw_random_between(random, 20, 170)}});
    return tw_conv(b, x, w, (tw_window[]){along, along}, 1);
}

static tw_id random_matmul(tw_builder *b, tw_random *random) {
    int64_t batch = tw_random_between(random, 0, 2) ? 1 : 3,
            k = tw_random_between(random, 0, 2) ? tw_random_between(random, 1, 130) : 192;
    tw_id x = tw_input(
        b, "x", &(tw_type){TW_F32, 3, {batch, tw_random_between(random, 1, 330 / batch), k}});
    return tw_matmul(
        b, x,
        tw_input(b, "w", &(tw_type){TW_F32, 3, {batch, k, tw_random_between(random, 1, 330)}}));
}

static tw_graph *random_product(tw_random *random) {
    tw_builder b = tw_builder_create(tw_graph_create(test_arena, "product"), &test_error);
    tw_begin_layer(&b, "product", "MatMul");
    tw_id y = tw_random_between(random, 0, 3) ? random_matmul(&b, random)
                                              : random_convolution(&b, random);
    tw_type type = tw_type_of(&b, y);
    int64_t epilogue = tw_random_between(random, 0, 3);
    if (epilogue > 1)
        y = tw_binary(&b, TW_FN_ADD, y,
                      tw_input(&b, "bias", &(tw_type){TW_F32, 1, {type.dims[type.rank - 1]}}));
    if (epilogue > 2)
        y = tw_softmax(&b, y, 1U << (type.rank - 1));
    tw_output(&b, "y", y);
    assert_ok(b.status);
    return b.graph;
}

static tw_program *check(const tw_graph *graph, const tw_chip *chip, const tw_map_options *options,
                         uint64_t seed) {
    tw_program *program;
    expect_ok(tw_map(test_arena, graph, chip, options, &program, &test_error), seed);
    expect_ok(tw_verify(test_arena, program, chip, &test_error), seed);
    expect_values(graph, program, chip, seed);
    expect_physical(program, chip, seed);
    return program;
}

static void check_pinned_product(uint64_t seed, tw_random *random, const void *context) {
    (void)context;
    tw_chip chip = random_mesh(random, true);
    const char *pins[3];
    pins[0] = PICK(random, "reuse", "multicast-a", "multicast-b", "multicast-2d-direct",
                   "multicast-2d-relay", "multicast-2d", "multicast-1d");
    pins[1] = PICK(random, "block: {m: 32, k: 32, n: 32}", "block: {m: 64, k: 64, n: 32}, slots: 1",
                   "block: {n: 64}, order: [n, m, k]", "block: {m: 32, k: 64}, order: [k, m, n]",
                   "subblock: {n: 64}");
    pins[2] = PICK(random, "[]", "[]", "[a]", "[a, b]");
    tw_map_options options = {.mapping = pinned(tw_format(test_arena, "split: %s, %s, resident: %s",
                                                          pins[0], pins[1], pins[2]))};
    check(random_product(random), &chip, &options, seed);
}

TEST(every_split_computes_the_product) {
    for_seeds(120, check_pinned_product, NULL);
}

static void check_model(uint64_t seed, tw_random *random, const void *context) {
    (void)context;
    tw_chip chip = random_mesh(random, false);
    tw_graph *graph;
    expect_ok(tw_optimise(test_arena, random_chip_model(seed), &graph, &test_error), seed);
    tw_map_options options = {
        .fusion = (tw_fusion)tw_max(tw_random_between(random, -2, TW_FUSION_NONE), 0)};
    check(graph, &chip, &options, seed);
}

TEST(whole_models_run_on_a_mesh) {
    for_seeds(120, check_model, NULL);
}

static tw_graph *gemm(int64_t m, int64_t k, int64_t n) {
    tw_builder b = tw_builder_create(tw_graph_create(test_arena, "gemm"), &test_error);
    tw_begin_layer(&b, "gemm", "MatMul");
    tw_id a = tw_input(&b, "a", &(tw_type){TW_F32, 2, {m, k}});
    tw_output(&b, "c", tw_matmul(&b, a, tw_input(&b, "b", &(tw_type){TW_F32, 2, {k, n}})));
    return b.graph;
}

static tw_chip wormhole(void) {
    tw_chip chip;
    assert_ok(tw_chip_read(test_arena, "wormhole-n150", NULL, 0, &chip, &test_error));
    return chip;
}

/* Long enough for jumps, which the products above are not. */
static void check_long_product(uint64_t seed, tw_random *random, const void *context) {
    (void)context;
    tw_chip chip = random_mesh(random, true);
    const char *split = PICK(random, "reuse", "multicast-a", "multicast-b", "multicast-2d-direct",
                             "multicast-2d-relay");
    tw_map_options options = {
        .mapping = pinned(
            tw_format(test_arena, "split: %s, block: {m: 64, k: 64, n: 64}, slots: 2", split))};
    int64_t sides[3];
    for (int i = 0; i < 3; i++)
        sides[i] = tw_random_between(random, 700, 1900);
    tw_program *program;
    expect_ok(tw_map(test_arena, gemm(sides[0], sides[1], sides[2]), &chip, &options, &program,
                     &test_error),
              seed);
    expect_physical(program, &chip, seed);
}

TEST(jumps_agree_with_exact_for_every_split) {
    for_seeds(16, check_long_product, NULL);
}

static int64_t tiles_read(int64_t m, int64_t n, const char *pins) {
    tw_chip chip = wormhole();
    tw_program *program =
        check(gemm(32 * m, 64, 32 * n), &chip, &(tw_map_options){.mapping = pinned(pins)}, 0);
    tw_result result;
    assert_ok(
        tw_simulate(test_arena, program, &chip, &(tw_timing_options){0}, &result, &test_error));
    return result.total.dram_read_bytes / tw_dtype_bytes(TW_F32, TW_TILE * TW_TILE);
}

/* With Kt = 2: Kt (Mt gx + Nt gy) for reuse, and Kt (Mt + Nt) for any multicast. */
TEST(a_multicast_reads_each_tile_once) {
    assert_int_equal(tiles_read(2, 2, "split: reuse, grid: [2, 2]"), 2 * (2 * 2 + 2 * 2));
    assert_int_equal(tiles_read(1, 11, "split: multicast-a, grid: [4, 3]"), 2 * (1 + 11));
    assert_int_equal(tiles_read(11, 1, "split: multicast-b, grid: [4, 3]"), 2 * (11 + 1));
    assert_int_equal(
        tiles_read(6, 7, "split: multicast-2d-direct, grid: [4, 3], block: {m: 64, n: 64}"),
        2 * (6 + 7));
    assert_int_equal(
        tiles_read(6, 7, "split: multicast-2d-relay, grid: [4, 3], block: {m: 64, n: 64}"),
        2 * (6 + 7));
}

/* Only the multicasts of a and b cross the network, each to a whole row or the rest of a column. */
TEST(the_core_that_holds_a_block_sends_it) {
    tw_chip chip = wormhole();
    tw_map_options options = {
        .mapping = pinned(
            "split: multicast-2d, grid: [4, 2], resident: [a, c], block: {m: 32, k: 32, n: 32}")};
    tw_program *program = check(gemm(128, 256, 128), &chip, &options, 0);
    tw_result result;
    assert_ok(
        tw_simulate(test_arena, program, &chip, &(tw_timing_options){0}, &result, &test_error));
    assert_int_equal(result.total.link_bytes, sizeof(float) * 128 * 256 * (4 + 2 * 1));
    check(gemm(100, 512, 250), &chip, &options, 0);
}

typedef struct {
    const tw_program *program;
    int reads, writes, row_multicasts, column_multicasts;
} networks; /* a bit for each NoC */

static void note_network(void *context, const tw_statement *statement) {
    networks *used = context;
    if (statement->kind != TW_DO_COPY)
        return;
    const tw_copy_op *copy = statement->copy;
    int noc = 1 << tw_stream_noc(statement->stream);
    used->reads |= used->program->buffers.items[copy->from.buffer].memory == TW_DRAM ? noc : 0;
    used->writes |= used->program->buffers.items[copy->to.buffer].memory == TW_DRAM ? noc : 0;
    if (copy->receivers)
        *(copy->receivers->y0->variables ? &used->row_multicasts : &used->column_multicasts) |= noc;
}

TEST(a_relay_keeps_dram_and_multicasts_on_their_networks) {
    tw_chip chip = wormhole();
    networks used = {
        .program = check(
            gemm(256, 128, 256), &chip,
            &(tw_map_options){.mapping = pinned("split: multicast-2d-relay, grid: [4, 4]")}, 0)};
    tw_visit(&used.program->stages.items->body, note_network, &used);
    assert_int_equal(used.reads, 1 << 0);
    assert_int_equal(used.writes, 1 << 1);
    assert_int_equal(used.column_multicasts, 1 << 0);
    assert_int_equal(used.row_multicasts, 1 << 1);
}

TEST(a_core_gets_whole_tiles_of_rows) {
    tw_builder b = tw_builder_create(tw_graph_create(test_arena, "rows"), &test_error);
    tw_begin_layer(&b, "softmax", "Softmax");
    tw_output(&b, "y", tw_softmax(&b, tw_input(&b, "x", &(tw_type){TW_F32, 2, {100, 200}}), 2));
    tw_chip chip = wormhole();
    const tw_stage *stage = check(b.graph, &chip, &(tw_map_options){0}, 0)->stages.items;
    assert_int_equal(stage->grid_x * stage->grid_y, 4);
}

TEST(a_row_too_long_for_whole_tiles_still_runs) {
    tw_builder b = tw_builder_create(tw_graph_create(test_arena, "wide"), &test_error);
    tw_begin_layer(&b, "softmax", "Softmax");
    tw_output(&b, "y", tw_softmax(&b, tw_input(&b, "x", &(tw_type){TW_F32, 2, {3, 20000}}), 2));
    tw_chip chip = wormhole();
    check(b.graph, &chip, &(tw_map_options){0}, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(every_split_computes_the_product),
        CASE(whole_models_run_on_a_mesh),
        CASE(jumps_agree_with_exact_for_every_split),
        CASE(a_multicast_reads_each_tile_once),
        CASE(the_core_that_holds_a_block_sends_it),
        CASE(a_relay_keeps_dram_and_multicasts_on_their_networks),
        CASE(a_core_gets_whole_tiles_of_rows),
        CASE(a_row_too_long_for_whole_tiles_still_runs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
