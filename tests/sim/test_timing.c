/* Small programs whose cycles can be worked out on paper, on the chip of round_chip. */
#include "support/test.h"

#include "base/text.h"
#include "sim/programs.h"

#include <math.h>
#include <string.h>

static tw_result run_with(const char *settings, const char *stages, tw_timing_options options) {
    tw_chip chip = round_chip(settings);
    const char *buffers = "buffer d input dram @0 f32[1000000]\n"
                          "buffer far input dram @1000000000000 f32[1000000]\n"
                          "buffer l2 temporary shared @0 f32[1000000]\n"
                          "buffer s temporary scratchpad @0 f32[1000000]\n"
                          "buffer i temporary scratchpad @4000000 int32[100]\n";
    tw_result result =
        simulate(program_from(tw_format(test_arena, "%s%s", buffers, stages)), &chip, options);
    int64_t by_cause = 0, by_layer = 0;
    for (tw_cause cause = 0; cause < TW_CAUSE_COUNT; cause++)
        by_cause += result.total.cycles_by_cause[cause];
    for (int i = 0; i < result.layers.count; i++)
        by_layer += result.layers.items[i].tally.cycles;
    assert_int_equal(by_cause, result.total.cycles);
    assert_int_equal(by_layer, result.total.cycles);
    return result;
}

static tw_tally run(const char *settings, const char *stages) {
    return run_with(settings, stages, (tw_timing_options){0}).total;
}

static tw_tally copying(const char *settings, int cores, const char *copy) {
    return run(settings, tw_format(test_arena, "stage grid %d 1 { load: copy %s\n load: fence }",
                                   cores, copy));
}

#define LOAD_10K "s[0; 2500:1] = d[0; 2500:1]"
/* 16 vectors through one tile: 16 cycles, and 46 more to fill and drain. */
#define MATMUL(c)       \
    "matrix: matmul " c \
    "[0; 16:16, 16:1] = s[0; 16:16, 16:0, 16:1] * s[0; 16:0, 16:1, 16:16] as f32\n"

TEST(a_copy_takes_its_bytes_and_a_latency) {
    tw_tally t = copying("", 1, LOAD_10K);
    assert_int_equal(t.cycles_by_cause[TW_CAUSE_DRAM], 101); /* whole bursts */
    assert_int_equal(t.cycles_by_cause[TW_CAUSE_WAIT], 100);
    assert_int_equal(t.dram_read_bytes, 10000);
    assert_int_equal(copying("dram.efficiency=0.5", 1, LOAD_10K).cycles, 301);
    assert_int_equal(copying("dma.bandwidth=10 GB/s", 1, LOAD_10K).cycles, 1100);
    assert_int_equal(copying("", 1, "s[0; 2500:1] = l2[0; 2500:1]").cycles, 25 + 10);
}

TEST(cores_share_the_dram) {
    tw_tally t = copying("dram.burst=4", 7, LOAD_10K);
    assert_int_equal(t.cycles, 700 + 100);
    assert_int_equal(t.dram_read_bytes, 70000);
    assert_int_equal(
        copying("dram.burst=4", 2, "s[0; 2500 * (x + 1):1] = d[0; 2500 * (x + 1):1]").cycles,
        300 + 100);
}

TEST(short_and_scattered_rows_cost_more) {
    assert_int_equal(copying("", 1, "s[0; 100:2, 2:1] = d[0; 100:1000, 2:1]").cycles, 64 + 100);
    assert_int_equal(copying("", 1, "s[0; 100:17, 17:1] = d[0; 100:1000, 17:1]").cycles, 96 + 100);
    assert_int_equal(
        copying("dram.type=ddr4,dram.channels=1", 1, "s[0; 100:1] = d[0; 100:1000]").cycles,
        128 + 100);
    /* Every other element: the gaps are read through. A transpose is one run. */
    assert_int_equal(copying("", 1, "s[0; 400:1] = d[0; 400:2]").cycles, 32 + 100);
    assert_int_equal(copying("", 1, "s[0; 20:40, 40:1] = d[0; 20:1, 40:20]").cycles, 32 + 100);
    assert_int_equal(copying("", 1,
                             "s[0; 100:2, 2:1] = d[0; 100:0, 2:1] gather i[0; 100:1] axis 0 "
                             "stride 2 limit 999")
                         .cycles,
                     64 + 100);
}

TEST(padding_costs_no_traffic) {
    tw_tally t = copying("", 1, "s[0; 9000:1] = d[0; 800:1] before (7) padding 0");
    assert_int_equal(t.dram_read_bytes, 3200);
    assert_int_equal(t.cycles, 32 + 100);
}

TEST(a_copy_for_no_core_reads_nothing) {
    assert_int_equal(copying("", 1, LOAD_10K " to (1, 0) .. (0, 999999999999)").dram_read_bytes, 0);
}

TEST(partitions_make_far_memory_slower) {
    const char *near = "s[0; 800:1] = d[0; 800:1]", *far = "s[0; 800:1] = far[0; 800:1]";
    const char *two = "dram.partitions=2,dram.remote_bandwidth=10 GB/s,dram.remote_latency=7";
    const char *by_address = tw_format(test_arena, "%s,dram.placement=address", two);
    assert_int_equal(copying(by_address, 1, near).cycles, 64 + 100);
    assert_int_equal(copying(by_address, 1, far).cycles, 320 + 107);
    assert_int_equal(copying(two, 1, near).cycles, 160 + 107);
    assert_int_equal(copying(two, 1, near).link_bytes, 1600);
    const char *local = tw_format(test_arena, "%s,dram.placement=local,cores=2", two);
    assert_int_equal(copying(local, 2, far).cycles, 64 + 100);
}

TEST(a_multicast_reads_once_and_a_signal_travels) {
    const char *stage = "stage grid 4 1 counters here {\n"
                        "if x < 1 { load: copy s[0; 800:1] = d[0; 800:1] to (0, 0) .. (3, 0)\n"
                        "load: fence\n load: signal here by 1 to (0, 0) .. (3, 0) }\n"
                        "matrix: wait here >= 1\n" MATMUL("s") "}";
    tw_tally t = run("noc.latency=20,dma.shared_reads=multicast", stage);
    assert_int_equal(t.cycles, 32 + 100 + 20 + 20 + 16 + 46);
    assert_int_equal(t.dram_read_bytes, 3200);
    assert_int_equal(t.link_bytes, 4 * 3200);
    /* The shared memory takes one write and four reads, at 400 bytes a cycle. */
    t = run("noc.latency=20", stage);
    assert_int_equal(t.cycles, 40 + 100 + 10 + 20 + 16 + 46);
    assert_int_equal(t.dram_read_bytes, 3200);
    assert_int_equal(t.traffic[TW_SHARED][TW_OPERAND_A][0], 4 * 3200);
    assert_int_equal(t.traffic[TW_SHARED][TW_OPERAND_A][1], 3200);
}

/* Each map moves 12,800 bytes in 100 cycles, and each copy 6,400 in 64. */
TEST(units_contend_for_a_memory) {
    const char *stage = "stage { for i in 1000 {\n"
                        "vector: map { s[0; 1600:1] = -s[0; 1600:1] }\n"
                        "load: copy s[2000; 1600:1] = d[0; 1600:1] }\n load: fence }";
    assert_in_range(run("scratchpad.bandwidth=256 B/cycle", stage).cycles, 100000, 100200);
    assert_in_range(run("scratchpad.bandwidth=128 B/cycle", stage).cycles, 150000, 150200);
}

TEST(traffic_is_counted_by_memory_and_operand) {
    tw_tally t = run("weights.size=4 KiB,accumulators.size=8 KiB,registers.size=12",
                     "buffer w temporary weights @0 f32[512]\n"
                     "buffer sums temporary accumulators @0 f32[256]\n"
                     "stage { matrix: copy w[0; 512:1] = d[0; 512:1]\n matrix: fence\n"
                     "matrix: matmul sums[0; 10:16, 16:1] = s[0; 10:32, 16:0, 32:1] * "
                     "w[0; 10:0, 16:1, 32:16] as f32\n"
                     "matrix: copy l2[0; 160:1] = sums[0; 160:1]\n matrix: fence }");
    /* Two passes along k, of which the first finds no sums to read. */
    const int64_t expected[TW_MEMORY_COUNT][TW_OPERAND_COUNT][2] = {
        [TW_DRAM][TW_OPERAND_B] = {2048, 0},
        [TW_SHARED][TW_OPERAND_C] = {0, 640},
        [TW_SCRATCHPAD][TW_OPERAND_A] = {1280, 0},
        [TW_WEIGHTS][TW_OPERAND_B] = {2048, 2048},
        [TW_ACCUMULATORS][TW_OPERAND_C] = {640 + 640, 1280},
        [TW_REGISTERS] = {{20480, 20480}, {20480, 2048}, {20480, 20480}}};
    assert_memory_equal(t.traffic, expected, sizeof expected);
}

TEST(fill_and_drain_overlap_the_next_matmul_but_not_a_reader) {
    tw_tally t = run("", "stage { for k in 10 {" MATMUL("s") "} }");
    assert_int_equal(t.cycles_by_cause[TW_CAUSE_MATRIX], 160);
    assert_int_equal(t.cycles_by_cause[TW_CAUSE_FILL], 46);
    t = run("", "stage { buffer c ring matrix -> vector @0 f32[256] slots 1\n for k in 10 {\n"
                "matrix: acquire c\n" MATMUL(
                    "c") "matrix: release c\n vector: acquire c\n"
                         "vector: map { s[0; 256:1] = c[0; 256:1] + 1 }\n vector: release c } }");
    assert_int_equal(t.cycles, 10 * (16 + 46 + 16));
}

TEST(each_result_is_seen_as_soon_as_it_has_drained) {
    tw_tally t =
        run("", "stage { buffer c ring matrix -> vector @0 f32[256] slots 6\n for k in 50 {\n"
                "matrix: acquire c\n" MATMUL(
                    "c") "matrix: release c\n vector: acquire c\n"
                         "vector: map { s[0; 256:1] = c[0; 256:1] + 1 }\n vector: release c } }");
    assert_int_equal(t.cycles, 50 * 16 + 46 + 16);
}

static tw_tally pipeline(int slots, int matmuls) {
    return run("",
               tw_format(test_arena,
                         "stage { buffer a ring load -> matrix @0 f32[8000] slots %d\n"
                         "for k in 100 { load: acquire a\n load: copy a[0; 8000:1] = d[0; 8000:1]\n"
                         "load: fence\n load: release a\n matrix: acquire a\n"
                         "for j in %d {" MATMUL("s") "}\n matrix: release a } }",
                         slots, matmuls));
}

TEST(a_second_slot_hides_the_shorter_of_load_and_compute) {
    assert_int_equal(pipeline(1, 10).cycles, 100 * (420 + 160) + 46);
    tw_tally starved = pipeline(2, 10), fed = pipeline(2, 50);
    assert_int_equal(starved.cycles, 100 * 420 + 160 + 46);
    assert_int_equal(starved.cycles_by_cause[TW_CAUSE_DRAM], 100 * 320);
    assert_int_equal(fed.cycles, 420 + 100 * 800 + 46);
    assert_int_equal(fed.cycles_by_cause[TW_CAUSE_MATRIX], 100 * 800);
}

static int64_t vector_cycles(const char *settings, const char *formula) {
    return run(settings, tw_format(test_arena,
                                   "stage { vector: map rows 1 { v = s[0; 32:64, 64:1]\n"
                                   "s[0; 32:64, 64:1] = %s } }",
                                   formula))
        .cycles;
}

TEST(vector_time_follows_lanes_alus_and_effort) {
    assert_int_equal(vector_cycles("", "v * v + v"), 2 * 128);
    assert_int_equal(vector_cycles("vector.alus=2", "v * v + v"), 128);
    assert_int_equal(vector_cycles("vector.transcendental_cost=7", "exp(v)"), 7 * 128);
    assert_int_equal(vector_cycles("", "v / reduce_sum(v)"), 2 * (2 * 64 + 4));
    /* With 2048 lanes a row is spread over 64, and six halvings reduce it. */
    assert_int_equal(vector_cycles("vector.lanes=2048", "v - reduce_max(v)"), 2 + 6 * 2);
}

/* Of a window of 3 taps that slides along 64 lines of 32 results, by weights for each line. */
static int64_t sliding_bytes(const char *settings) {
    return run(settings, "stage { vector: map rows 1 { s[9000; 64:32, 32:1, 3:0] = reduce_sum("
                         "s[0; 64:34, 32:1, 3:1] * s[5000; 64:3, 32:0, 3:1]) } }")
        .scratchpad_bytes;
}

TEST(registers_keep_what_neighbouring_rows_share) {
    assert_int_equal(sliding_bytes("vector.registers=1"), 4 * 2048 * (3 + 3 + 1));
    /* A strip of 8 results reads 10 elements and 3 weights. */
    assert_int_equal(sliding_bytes("vector.registers=16"), 4 * 2048 / 8 * (10 + 3 + 8));
    /* With a lane for every row there are no strips. */
    assert_int_equal(sliding_bytes("vector.lanes=2048"), sliding_bytes("vector.registers=1"));
}

/* 100 pixels of 3 channels, by 5 taps: 15 terms for an array of 16 rows. */
static int64_t streaming_cycles(const char *joined) {
    return run("",
               tw_format(test_arena,
                         "stage { matrix: matmul s[9000; 100:16, 16:1] = "
                         "s[0; 100:3, 16:0, 5:30, 3:1] * s[0; 100:0, 16:1, 5:48, 3:16] as f32 %s }",
                         joined))
        .cycles_by_cause[TW_CAUSE_MATRIX];
}

TEST(joined_axes_share_the_rows_of_an_array) {
    assert_int_equal(streaming_cycles(""), 5 * 100);
    assert_int_equal(streaming_cycles("joined"), 100);
}

#define ONE_MATMUL MATMUL("s")

static const char two_layers[] = "layer a kind Gemm macs 4096 least_bytes 0\n"
                                 "layer b kind Copy macs 0 least_bytes 3200\n"
                                 "stage a {" ONE_MATMUL "}\n"
                                 "stage b { load: copy s[0; 800:1] = d[0; 800:1] load: fence }";

TEST(layers_get_the_launch_their_barriers_and_a_roofline) {
    tw_result r = run_with("cores=1,launch_cycles=1000,stage_cycles=5", two_layers,
                           (tw_timing_options){.timeline = true});
    assert_int_equal(r.layers.items[0].tally.cycles, 1000 + 5 + 62);
    assert_int_equal(r.layers.items[1].tally.cycles, 5 + 132);
    assert_int_equal(r.total.bound_cycles, 16 + 32);
    assert_int_equal(r.compute_cycles, 1067);
    assert_int_equal(r.timeline.count, 2);
    assert_string_equal(r.tracks.items[r.timeline.items[1].track], "core 0 load");
    assert_int_equal(r.timeline.items[1].start, 1072);
    assert_int_equal(r.timeline.items[1].cycles, 32);
}

TEST(energy_is_counts_times_costs_and_fixed_power) {
    tw_tally t = run("energy.mac=2 pJ,energy.dram_byte=10 pJ,energy.scratchpad_byte=1 pJ,"
                     "energy.fixed_power=1 W",
                     two_layers);
    int picojoules = 4096 * 2 + 3200 * 10 + (3200 + 3 * 256 * 4) + (62 + 132) * 1000;
    assert_int_equal(llround(t.energy_joules * 1e12), picojoules);
}

TEST(hopeless_programs_are_refused) {
    tw_chip chip = round_chip("");
    tw_result result;
    const tw_timing_options options = {0};
    assert_refused(tw_simulate(test_arena, program_from("stage counters c { load: wait c >= 1 }"),
                               &chip, &options, &result, &test_error),
                   "deadlock");
    const tw_program *endless =
        program_from("buffer s temporary scratchpad @0 f32[256]\n"
                     "stage { for i in 1000000000 { for j in 1000000000 {" MATMUL("s") "} } }");
    assert_refused(tw_simulate(test_arena, endless, &chip, &options, &result, &test_error),
                   "would take more than");
    const tw_program *restless =
        program_from("buffer s temporary scratchpad @0 f32[256]\n"
                     "stage { for i in 1000000000000 { if i * i % 7 {" ONE_MATMUL "} } }");
    assert_refused(tw_simulate(test_arena, restless, &chip, &(tw_timing_options){.most_steps = 999},
                               &result, &test_error),
                   "p.tile:3: layer 'stage 0': the stage is too long to time");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(a_copy_takes_its_bytes_and_a_latency),
        CASE(cores_share_the_dram),
        CASE(short_and_scattered_rows_cost_more),
        CASE(padding_costs_no_traffic),
        CASE(a_copy_for_no_core_reads_nothing),
        CASE(partitions_make_far_memory_slower),
        CASE(a_multicast_reads_once_and_a_signal_travels),
        CASE(units_contend_for_a_memory),
        CASE(traffic_is_counted_by_memory_and_operand),
        CASE(fill_and_drain_overlap_the_next_matmul_but_not_a_reader),
        CASE(each_result_is_seen_as_soon_as_it_has_drained),
        CASE(a_second_slot_hides_the_shorter_of_load_and_compute),
        CASE(vector_time_follows_lanes_alus_and_effort),
        CASE(registers_keep_what_neighbouring_rows_share),
        CASE(joined_axes_share_the_rows_of_an_array),
        CASE(layers_get_the_launch_their_barriers_and_a_roofline),
        CASE(energy_is_counts_times_costs_and_fixed_power),
        CASE(hopeless_programs_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
