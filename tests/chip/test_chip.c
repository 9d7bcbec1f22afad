#include "support/test.h"

#include "base/file.h"
#include "chip/keys.h"

#include <math.h>
#include <string.h>

static tw_status parse(const char *yaml, const char *setting, tw_chip *chip) {
    return tw_chip_parse(test_arena, "my.yaml", yaml, &setting, setting != NULL, chip, &test_error);
}

static tw_chip preset(const char *name, const char *setting) {
    tw_chip chip;
    assert_ok(tw_chip_read(test_arena, name, &setting, setting != NULL, &chip, &test_error));
    return chip;
}

static const char *printed(const tw_chip *chip) {
    tw_text text = {.arena = test_arena};
    tw_chip_print(&text, chip);
    return text.bytes;
}

static int64_t teraflops(const char *name) {
    tw_chip c = preset(name, NULL);
    return llround((double)(2 * c.cores * c.matrix.count * c.matrix.rows * c.matrix.cols) *
                   c.clock / 1e12);
}

TEST(presets_have_their_published_peaks) {
    assert_int_equal(teraflops("tpu-v1"), 92);
    assert_int_equal(teraflops("tpu-v2"), 46);
    assert_int_equal(teraflops("TPU-v3"), 123);
    assert_int_equal(teraflops("tpu-v4"), 275);
    assert_int_equal(teraflops("tpu-v5e"), 197);
    assert_int_equal(teraflops("tpu-v6e"), 918);
    assert_int_equal(teraflops("a100"), 312);
    assert_int_equal(teraflops("h100"), 989);
}

TEST(every_preset_has_sources_and_prints_back_to_itself) {
    tw_strings names = tw_chip_presets(test_arena);
    for (int i = 0; i < names.count; i++) {
        tw_chip chip = preset(names.items[i], NULL), again;
        assert_string_equal(chip.name, names.items[i]);
        assert_true(*chip.description && *chip.sources);
        assert_ok(parse(printed(&chip), NULL, &again));
        assert_string_equal(printed(&again), printed(&chip));
    }
}

TEST(quantities_take_units) {
    tw_chip chip;
    assert_ok(parse("Clock: 2ghz\nmatrix: {rows: 8, cols: 4, dataflow: OS, input: float16}\n"
                    "scratchpad.size: 1.5 MiB\nname:\ndescription: ~\nshared:\n"
                    "dram: {size: 2 GB, bandwidth: 16 B/cycle, latency: 50 ns, efficiency: 80%}\n",
                    " cores =\u00a03 ", &chip));
    assert_string_equal(chip.name, "my");
    assert_int_equal(chip.cores, 3);
    assert_int_equal(chip.matrix.dataflow, TW_DATAFLOW_OS);
    assert_int_equal(chip.matrix.input, TW_F16);
    assert_int_equal(chip.scratchpad.size, 3 << 19);
    assert_int_equal(chip.dram.size, 2000000000);
    assert_int_equal(chip.dram.latency, 100);
    assert_true(chip.dram.bandwidth == 32e9 && fabs(chip.dram.efficiency - 0.8) < 1e-12);
}

TEST(defaults_follow_overrides) {
    assert_int_equal(llround(preset("tpu-v1", NULL).energy.fixed_power * 10), 347);
    assert_int_equal(llround(preset("tpu-v1", "cores=2").energy.fixed_power * 10), 694);
    assert_true(preset("tpu-v3", "dram.bandwidth=9 TB/s").dma.bandwidth >= 9e12);
    assert_true(preset("edge-npu", NULL).dram.bandwidth == 25.6e9);
    assert_true(preset("edge-npu", "dram.type=hbm3").dram.bandwidth == 102.4e9);
    assert_int_equal(preset("edge-npu", "clock=2 GHz").dram.latency, 240);
}

static int64_t femtojoules(double joules) {
    return llround(joules * 1e15);
}

TEST(energy_meets_the_published_figures_at_their_nodes) {
    assert_int_equal(femtojoules(preset("tpu-v1", "technology=45 nm").energy.mac), 300);
    assert_int_equal(femtojoules(preset("tpu-v1", "technology=7").energy.mac), 100);
    assert_int_equal(femtojoules(preset("tpu-v4", NULL).energy.mac), 590);
    assert_int_equal(
        femtojoules(preset("tpu-v4", "scratchpad.size=32 KiB").scratchpad.byte_energy * 8), 8500);
    assert_int_equal(femtojoules(preset("tpu-v4", "technology=45").dram.byte_energy), 8 * 3900);
}

TEST(buffers_take_their_operands_from_the_scratchpad) {
    tw_chip chip = preset("edge-npu", "weights.size=64 KiB");
    assert_int_equal(tw_feeding_memory(&chip, TW_OPERAND_B), TW_WEIGHTS);
    assert_int_equal(tw_feeding_memory(&chip, TW_OPERAND_C), TW_SCRATCHPAD);
    assert_false(tw_may_hold(&chip, TW_SCRATCHPAD, TW_OPERAND_B));
    /* An edge of each factor, two of sums, and 8 bytes a lane; but four banks give only 64. */
    assert_true(preset("edge-npu", NULL).scratchpad.bandwidth == (64 + 64 + 256 + 512) * 1e9);
    assert_true(preset("edge-npu", "scratchpad.size=8 KiB").scratchpad.bandwidth == 64e9);
}

TEST(each_type_has_a_rate) {
    tw_chip chip = preset("edge-npu", "rates.f32=0.5");
    assert_true(tw_cell_rate(&chip, TW_F32) == 0.5 && tw_cell_rate(&chip, TW_F64) == 1.0 / 16);
    assert_true(tw_cell_rate(&chip, TW_F16) == 1 && tw_cell_rate(&chip, TW_I4) == 2);
    assert_refused(parse("base: edge-npu\nrates: {int9: 2}", NULL, &chip),
                   "my.yaml:2: unknown chip key 'rates.int9'; the nearest is 'rates.int");
}

TEST(a_base_may_be_a_file_beside_the_chip) {
    test_file("parent.yaml", "base: tpu-v3\nname: parent\ncores: 5\nmatrix: {rows: 7}\n");
    tw_chip chip = preset(test_file("child.yaml", "base: parent.yaml\ncores: 6\n"), NULL);
    assert_string_equal(chip.name, "child");
    assert_int_equal(chip.cores * 10000 + chip.matrix.rows * 1000 + chip.matrix.cols, 67128);
    const char *circle = test_file("circle.yaml", "base: circle.yaml\n");
    assert_refused(tw_chip_read(test_arena, circle, NULL, 0, &chip, &test_error), "circle");
}

TEST(mistakes_name_the_place_the_key_and_the_cause) {
    static const char *const cases[][2] = {
        {"matrix:\n  colums: 64",
         "my.yaml:3: unknown chip key 'matrix.colums'; the nearest is 'matrix.cols'"},
        {"rows: 64", "the nearest is 'matrix.rows'"},
        {"matrix: {rows: 0}", "my.yaml:2: matrix.rows: '0' is outside the range 1 to 65536"},
        {"matrix: {rows: 1.5}", "not a whole number"},
        {"matrix: {rows: 12abc}", "not a number"},
        {"matrix: {dataflow: xs}", "'xs' is not one of ws, os, is, rs"},
        {"matrix: {dataflow: rs}", "my.yaml:2: matrix.dataflow: row-stationary cells keep"},
        {"matrix:\n  along_rows: [k, z]",
         "my.yaml:3: matrix.along_rows: 'z' is not one of fy, fx, k,"},
        {"matrix: {along_cols: []}", "my.yaml:2: matrix.along_cols: '' is not one of"},
        {"scratchpad: {operands: [a, c, other]}",
         "my.yaml:2: scratchpad.operands: operand 'b' has no way between the dram and the array"},
        {"scratchpad: {operands: a b c}",
         "operand 'other' has no way between the dram and the vector"},
        {"weights: {size: 1 KiB}",
         "my.yaml:2: weights.size: 1024 B is too small for one block, which takes 32768 B"},
        {"accumulators: {size: 511}", "my.yaml:2: accumulators.size: 511 B is too small"},
        {"registers: {size: 7}", "my.yaml:2: registers.size: 7 B is too small"},
        {"registers: {size: 64, operands: c}", "my.yaml:2: registers.operands: it lacks 'b'"},
        {"dram: {type: none}", "my.yaml:2: dram.type: a chip with no DRAM keeps its model in"},
        {"dma: {shared_reads: shared}", "my.yaml:2: dma.shared_reads: the chip has no shared"},
        {"matrix: {sparsity: '5:4'}", "is not N:M"},
        {"matrix: {accumulate: int32}", "my.yaml:2: matrix.accumulate: int32 cannot hold"},
        {"matrix: 128", "matrix is a section"},
        {"clock: 940", "with a unit: Hz"},
        {"clock: nan GHz", "outside the range"},
        {"cores:", "cores has no value"},
        {"cores: [1]", "must be a single value"},
        {"dram.size: 1 GiB\ndram: {size: 2 GiB}", "my.yaml:3: duplicate key 'dram.size'"},
        {"dram: {bandwidth: 100 Gb/s}", "may mean bits"},
        {"energy: {fixed_power: 1 MW}", "may mean megawatts"},
        {"energy: {fixed_power_density: 0.1}", "with a unit: W/mm2"},
        {"dram: {channels: 3, partitions: 2}", "dram.channels: 3 channels do not divide"},
        {"family: quantum", "systolic"},
        {"version: 2", "of version 1"},
    };
    tw_chip chip;
    for (int i = 0; i < TW_LENGTH(cases); i++)
        assert_refused(parse(tw_format(test_arena, "base: tpu-v3\n%s\n", cases[i][0]), NULL, &chip),
                       cases[i][1]);
    assert_refused(parse("", NULL, &chip), "my.yaml: clock is missing");
    assert_refused(parse("base: tpuv3x", NULL, &chip), "my.yaml:1: base: no chip preset");
    assert_refused(parse("base: tpu-v3", "scratchpad.size=4 B", &chip), "--set: scratchpad.size");
    assert_refused(parse("base: tpu-v3", "cores", &chip), "not KEY=VALUE");
}

TEST(a_family_replaces_adds_and_drops_keys) {
    static const tw_chip_key own[] = {{.name = "cores"}, {.name = "grid.width"}};
    const tw_chip_family family = {
        .keys = own, .key_count = 2, .lacks = (const char *const[]){"matrix", NULL}};
    tw_chip_keys keys = tw_keys_of(test_arena, &family);
    assert_ptr_equal(TW_LAST(keys), &own[1]);
    for (int i = 0; i < keys.count; i++) {
        assert_null(strstr(keys.items[i]->name, "matrix."));
        assert_true(strcmp(keys.items[i]->name, "cores") != 0 || keys.items[i] == &own[0]);
    }
}

TEST(the_manual_has_every_common_key) {
    char *manual;
    assert_ok(tw_read_text(test_arena, "docs/chips.md", 1 << 20, &manual, &test_error));
    tw_chip_keys keys = tw_keys_of(test_arena, preset("tpu-v3", NULL).family);
    for (int i = 0; i < keys.count; i++)
        if (strncmp(keys.items[i]->name, "rates.", 6) != 0 &&
            !strstr(manual, tw_format(test_arena, "`%s`", keys.items[i]->name)))
            fail_msg("docs/chips.md lacks %s", keys.items[i]->name);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(presets_have_their_published_peaks),
        CASE(every_preset_has_sources_and_prints_back_to_itself),
        CASE(quantities_take_units),
        CASE(defaults_follow_overrides),
        CASE(energy_meets_the_published_figures_at_their_nodes),
        CASE(buffers_take_their_operands_from_the_scratchpad),
        CASE(each_type_has_a_rate),
        CASE(a_base_may_be_a_file_beside_the_chip),
        CASE(mistakes_name_the_place_the_key_and_the_cause),
        CASE(a_family_replaces_adds_and_drops_keys),
        CASE(the_manual_has_every_common_key),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
