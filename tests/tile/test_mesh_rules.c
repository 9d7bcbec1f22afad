/* What the verifier asks of a Tensix stage, besides what it asks of any. */
#include "base/text.h"
#include "tile/programs.h"
#include "tile/verify.h"

static tw_status verify_on(const char *preset, const char *text) {
    tw_chip chip;
    assert_ok(tw_chip_read(test_arena, preset, NULL, 0, &chip, &test_error));
    return tw_verify(test_arena, tile_test_parse(tw_format(test_arena, "tile 1\n%s", text)), &chip,
                     &test_error);
}

static tw_status verify(const char *text) {
    return verify_on("wormhole-n150", text);
}

/* `line` with each # as 0, then as 1, and so on. */
static const char *repeated(const char *line, int count) {
    tw_text text = {.arena = test_arena};
    for (int i = 0; i < count; i++)
        for (const char *at = line; *at; at++) {
            if (*at == '#')
                tw_print(&text, "%d", i);
            else
                tw_append(&text, at, 1);
        }
    return text.bytes;
}

static const char *with_rings(int count) {
    return tw_format(test_arena, "stage { %s }",
                     repeated("buffer r# ring load -> store @#0000 f32[8] load: acquire r# load: "
                              "release r# store: acquire r# store: release r#\n",
                              count));
}

static const char *with_counters(int count) {
    return tw_format(test_arena, "stage counters %s last { }", repeated("c#, ", count - 1));
}

static const char *with_arguments(int count, const char *guard) {
    return tw_format(
        test_arena, "stage grid 2 1 counters c { %s }",
        repeated(tw_format(test_arena, "if %s { load: signal c by x + 1# }\n", guard), count));
}

TEST(a_core_has_so_many_buffers_semaphores_and_arguments) {
    assert_ok(verify(with_rings(32)));
    assert_refused(verify(with_rings(33)),
                   "needs 33 circular buffers, and a core of wormhole-n150 has 32");
    assert_ok(verify(with_counters(16)));
    assert_refused(verify(with_counters(17)),
                   "needs 17 semaphores, and a core of wormhole-n150 has 16");
    assert_ok(verify(with_arguments(237, "x > 0")));
    assert_refused(
        verify(with_arguments(238, "x > 0")),
        "dm1 of core (1, 0) needs at least 256 words of arguments, and a kernel has 255");
    assert_ok(verify(with_arguments(300, "x == #")));
}

static tw_status read_at(const char *preset, int source, int ring) {
    return verify_on(preset, tw_format(test_arena,
                                       "buffer d state dram @%d f32[8]\n"
                                       "stage { buffer r ring load -> store @%d f32[8]\n"
                                       "load: acquire r load: copy r[0; 8:1] = d[0; 8:1] load: "
                                       "fence load: release r store: acquire r store: release r }",
                                       source, ring));
}

TEST(addresses_are_aligned_as_the_chip_needs) {
    assert_ok(read_at("tpu-v2", 4, 12));
    assert_refused(read_at("tpu-v2", 0, 2), "'r' is at address 2, which must be a multiple of 4");
    assert_refused(read_at("tpu-v2", 1, 0), "'d' is at address 1, which must be a multiple of 4");
    assert_ok(read_at("wormhole-n150", 32, 96));
    assert_refused(read_at("wormhole-n150", 0, 1), "multiple of 16");
    assert_refused(read_at("wormhole-n150", 0, 16),
                   "'r' is at address 16, which must be a multiple of 32");
    assert_refused(read_at("wormhole-n150", 16, 0), "'d' is at address 16");
    assert_ok(read_at("blackhole-p150", 64, 192));
    assert_refused(read_at("blackhole-p150", 0, 96), "multiple of 64");
    const char *shard = "buffer s state shared @%d bf16[1024] tiled 32 shards 32 32 across 1";
    assert_ok(verify(tw_format(test_arena, shard, 16)));
    assert_refused(verify(tw_format(test_arena, shard, 8)), "multiple of 16");
}

TEST(a_semaphore_has_32_bits) {
    assert_ok(verify("stage counters c { for i in 3 { load: signal c by 1431655765 } }"));
    assert_refused(verify("stage counters c { for i in 4 { load: signal c by 1073741824 } }"),
                   "at i = 3: the count reaches 4294967296");
    assert_ok(verify("stage counters c { for i in 65535 { for j in 65537 { load: signal c } } }"));
    assert_refused(
        verify("stage grid 2 1 counters c { for i in 1000000 { for j in 1000000 { if x == 0 {"
               "load: signal c to (1, 0) } } } }"),
        "at i = 4294, j = 967295: the count reaches 4294967296");
}

TEST(only_movement_engines_have_a_noc) {
    assert_refused(verify("stage counters c { vector: signal c }"), "compute engine has no NoC");
    assert_refused(
        verify("buffer t temporary scratchpad @0 f32[8] stage { load: map { t[0; 8:1] = 1.0 } }"),
        "a movement engine cannot compute");
}

TEST(corners_go_from_low_to_high) {
    assert_refused(verify("stage grid 2 1 counters c { if x == 0 { load: signal c to (1, 0) .. (0, "
                          "0) } load: wait c >= 1 }"),
                   "are swapped");
    assert_refused(verify("stage grid 4 1 counters c { for i in 3 { if x == 0 { load: signal c to "
                          "(i + 1, 0) .. (2, 0) } } }"),
                   "at i = 2: its corners (3, 0) and (2, 0) are swapped");
}

TEST(multicasts_may_not_cross_on_blackhole) {
    const char *crossing = "stage grid 3 3 counters c {\n"
                           "  if core == 3 { load: signal c to (1, 1) .. (2, 1) }\n"
                           "  if core == 1 { load: signal c to (1, 1) .. (1, 2) }\n"
                           "}";
    assert_ok(verify(crossing));
    assert_refused(verify_on("blackhole-p150", crossing),
                   "that of core (1, 0) both pass router (2, 3) of NoC 0");
    assert_ok(verify_on("blackhole-p150", tile_test_edit(crossing, "load", "store")));
    assert_ok(verify_on(
        "blackhole-p150",
        "stage grid 3 3 counters c { if x == 0 { load: signal c to (1, y) .. (2, y) } }"));
}

TEST(one_engine_runs_both_compute_streams) {
    const char *format = "stage { buffer r ring matrix -> vector @0 f32[8] slots 2\n"
                         "  for i in %d { matrix: acquire r matrix: release r }\n"
                         "  for i in %d { vector: acquire r vector: release r } }";
    assert_ok(verify(tw_format(test_arena, format, 2, 2)));
    assert_ok(verify_on("tpu-v2", tw_format(test_arena, format, 3, 3)));
    assert_refused(
        verify(tw_format(test_arena, format, 3, 3)),
        "matrix: acquire r at i = 2 (line 3) needs an empty slot from vector, but one engine");
    assert_ok(
        verify("stage { buffer r ring matrix -> vector @0 f32[8] for i in 1000000000000 {"
               "matrix: acquire r matrix: release r vector: acquire r vector: release r } }"));
}

int main(void) {
    const struct CMUnitTest tests[] = {CASE(a_core_has_so_many_buffers_semaphores_and_arguments),
                                       CASE(addresses_are_aligned_as_the_chip_needs),
                                       CASE(a_semaphore_has_32_bits),
                                       CASE(only_movement_engines_have_a_noc),
                                       CASE(corners_go_from_low_to_high),
                                       CASE(multicasts_may_not_cross_on_blackhole),
                                       CASE(one_engine_runs_both_compute_streams)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
