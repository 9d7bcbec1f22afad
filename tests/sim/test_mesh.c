/* A mesh's timing, against cycles worked out by hand. */
#include "support/test.h"

#include "sim/cost.h"
#include "sim/programs.h"

#include <math.h>
#include <string.h>

/* Links of 32 bytes a cycle, 10 cycles a hop, and no other overhead. */
static tw_chip round_mesh(const char *extra) {
    const char *settings[] = {"noc.bandwidth=32 B/cycle",
                              "noc.hop_cycles=10",
                              "noc.latency=0",
                              "noc.multicast_cycles=0",
                              "stage_cycles=0",
                              "dma.issue_cycles=0",
                              "dram.page_cycles=0",
                              "dram.latency=0",
                              "dram.efficiency=1",
                              "matrix.product_overhead=0",
                              "matrix.block_cycles=0",
                              "matrix.unpack_bandwidth=80 B/cycle",
                              "matrix.accumulate=bf16",
                              extra};
    tw_chip chip;
    assert_ok(tw_chip_read(test_arena, "wormhole-n150", settings, TW_LENGTH(settings) - !extra,
                           &chip, &test_error));
    return chip;
}

static tw_result run(const char *body, const char *setting, bool exact) {
    tw_chip chip = round_mesh(setting);
    const char *text = tw_format(
        test_arena,
        "buffer s state scratchpad @0 uint8[32000] buffer a state scratchpad @32000 uint8[32000]"
        " buffer b state scratchpad @64000 uint8[32000] buffer d state dram @0 uint8[48000] bank 1"
        " buffer t state dram @65536 bf16[65536] tiled 256 stage grid 4 4 { %s }",
        body);
    return simulate(program_from(text), &chip, (tw_timing_options){.exact = exact});
}

static int64_t cycles(const char *body) {
    return run(body, NULL, false).total.cycles;
}

/* 1000 cycles of one link. */
#define SEND(from, stream, buffer, to)                                                        \
    "if core == " #from " { " #stream ": copy " #buffer "[0; 32000:1] = s[0; 32000:1] to " to \
    " " #stream ": fence }"

TEST(an_acknowledgement_completes_the_ring) {
    assert_int_equal(cycles(SEND(0, load, a, "(1, 0)")), 1000 + 10 * 10);
    assert_int_equal(cycles(SEND(0, load, a, "(0, 3)")), 1000 + 12 * 10);
    assert_int_equal(cycles(SEND(0, store, a, "(1, 1)")), 1000 + 22 * 10);
}

TEST(only_transfers_that_share_a_link_contend) {
    assert_int_equal(cycles(SEND(0, load, a, "(2, 0)") SEND(1, load, b, "(3, 0)")), 2000 + 100);
    assert_int_equal(cycles(SEND(0, load, a, "(1, 0)") SEND(2, load, b, "(3, 0)")), 1000 + 100);
    assert_int_equal(cycles(SEND(0, load, a, "(2, 0)") SEND(1, store, b, "(3, 0)")), 1000 + 100);
    assert_int_equal(cycles(SEND(4, load, a, "(2, 1)") SEND(1, load, b, "(1, 2)")), 1000 + 120);
}

TEST(a_multicast_takes_one_transfers_time) {
    tw_result result = run(SEND(0, load, a, "(1, 0) .. (3, 0)"), NULL, false);
    assert_int_equal(result.total.cycles, 1000 + 100);
    assert_int_equal(result.total.link_bytes, 3 * 32000);
}

TEST(readers_share_a_bank_and_each_tile_is_a_call) {
    assert_int_equal(cycles("if core < 2 { load: copy a[0; 24000:1] = d[0; 24000:1] load: fence }"),
                     2000 + 100);
    const char *tiles =
        "if core == 0 { load: copy a[0; 33:65, 65:1] = t[0; 33:256, 65:1] load: fence }";
    assert_int_equal(run(tiles, "dma.issue_cycles=500", false).total.cycles, 2 * 3 * 500 + 220);
    assert_int_equal(cycles(tiles), 2 * 3 * 2048 / 32 + 220);
}

static double link_percent(const tw_result *result, int noc, int x, int y, int to_x) {
    const tw_result_table *table = result->tables.items;
    while (strcmp(table->key, "links") != 0)
        table++;
    for (const tw_figures *row = table->rows.items; row < table->rows.items + table->rows.count;
         row++)
        if (row->items[0].integer == noc && row->items[1].integer == x &&
            row->items[2].integer == y && row->items[3].integer == to_x)
            return row->items[5].real;
    return NAN;
}

TEST(link_load_counts_the_trips_that_timing_jumps_over) {
    const char *body = "for i in 500 { " SEND(0, load, a, "(1, 0)") " }" SEND(0, load, b, "(0, 1)");
    for (int exact = 0; exact < 2; exact++) {
        tw_result result = run(body, NULL, exact);
        double total = 500 * 1100 + 1120;
        assert_float_equal(link_percent(&result, 0, 1, 1, 2), 100 * 500 * 1000 / total, 1e-3);
        assert_float_equal(link_percent(&result, 0, 1, 1, 1), 100 * 1000 / total, 1e-3);
        assert_float_equal(link_percent(&result, 1, 1, 1, 0), 0, 1e-9);
    }
}

/* For each of the 8 x 8 x 8 tile products of a block. */
static double product_cycles(const char *fidelity, tw_dtype dtype, int height, int width) {
    tw_chip chip = round_mesh(fidelity);
    tw_matmul_shape shape = {1,
                             256,
                             250,
                             256,
                             1,
                             TW_BF16,
                             .a = dtype,
                             .b = dtype,
                             .subblock_m = height,
                             .subblock_n = width};
    return tw_matmul_cost(&chip, &shape).busy / 512;
}

TEST(a_product_takes_its_phases_or_its_unpacking) {
    assert_float_equal(product_cycles("matrix.fidelity=LoFi", TW_BFP4, 4, 2), 16, 1e-9);
    assert_float_equal(product_cycles("matrix.fidelity=HiFi3", TW_BF16, 4, 2), 48, 1e-9);
    assert_float_equal(product_cycles("matrix.fidelity=LoFi", TW_BF16, 1, 1), 2 * 2048 / 80.0,
                       1e-4);
    assert_float_equal(product_cycles("matrix.fidelity=LoFi", TW_BF16, 0, 0), 6 * 2048 / 80.0 / 8,
                       1e-4);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(an_acknowledgement_completes_the_ring),
        CASE(only_transfers_that_share_a_link_contend),
        CASE(a_multicast_takes_one_transfers_time),
        CASE(readers_share_a_bank_and_each_tile_is_a_call),
        CASE(link_load_counts_the_trips_that_timing_jumps_over),
        CASE(a_product_takes_its_phases_or_its_unpacking),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
