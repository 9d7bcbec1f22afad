/* Chips, executables and a report's typed values, against what jobs and their JSON give. */
#include "base/json.h"
#include "base/list.h"
#include "base/text.h"
#include "support/test.h"

#include <math.h>
#include <string.h>
#include <tilewright/executable.h>
#include <tilewright/report.h>

static void destroy_job(void *job) {
    tw_job_destroy(job);
}

static void destroy_chip(void *chip) {
    tw_chip_destroy(chip);
}

static void destroy_report(void *report) {
    tw_report_destroy(report);
}

static void destroy_executable(void *executable) {
    tw_executable_destroy(executable);
}

static tw_chip *chip_for(const char *source) {
    tw_chip *chip;
    assert_ok(tw_chip_load(source, &chip, &test_error));
    tw_arena_defer(test_arena, destroy_chip, chip);
    return chip;
}

/* The options are names and values in turn. */
static tw_job *job_for(const char *model, const char *const *options) {
    tw_job *job;
    assert_ok(tw_job_create(model, &job, &test_error));
    tw_arena_defer(test_arena, destroy_job, job);
    for (; *options; options += 2)
        assert_ok(tw_job_set(job, options[0], options[1], &test_error));
    return job;
}

#define JOB(model, ...) job_for(model, (const char *const[]){__VA_ARGS__, NULL})

static tw_report *perform(const tw_job *job, const char *action) {
    tw_report *report;
    assert_ok(tw_perform(job, action, &report, &test_error));
    tw_arena_defer(test_arena, destroy_report, report);
    return report;
}

static tw_executable *compile(const tw_job *job) {
    tw_executable *executable;
    assert_ok(tw_executable_create(job, &executable, &test_error));
    tw_arena_defer(test_arena, destroy_executable, executable);
    return executable;
}

static tw_report *timed(const tw_executable *executable, const tw_chip *chip, unsigned flags) {
    tw_report *report;
    assert_ok(tw_executable_time(executable, chip, flags, &report, &test_error));
    tw_arena_defer(test_arena, destroy_report, report);
    return report;
}

static const char *formatted(tw_report *report, const char *format) {
    const char *text;
    assert_ok(tw_report_format(report, format, &text, &test_error));
    return text;
}

static tw_datum key_of(const tw_chip *chip, const char *key) {
    tw_datum value;
    assert_ok(tw_chip_get(chip, key, &value, &test_error));
    return value;
}

static int64_t cycles_of(const tw_report *report) {
    tw_datum value;
    assert_ok(tw_report_figure(report, "cycles", &value, &test_error));
    return value.integer;
}

static const char timed_in_ns[] = "base: tpu-v3-core\nclock: 1 GHz\ndram.latency: 200 ns\n";

TEST(a_chip_gives_its_keys_in_base_units) {
    tw_chip *chip = chip_for(test_file("own.yaml", timed_in_ns));
    assert_int_equal(key_of(chip, "scratchpad.size").integer, 16 << 20);
    assert_true(key_of(chip, "Clock").number == 1e9);
    assert_string_equal(key_of(chip, "dram.bandwidth").unit, "B/s");
    assert_string_equal(key_of(chip, "name").text, "own");
    assert_string_equal(key_of(chip, "family").text, "systolic");
    assert_string_equal(key_of(chip, "matrix.input").text, "bf16");
    assert_int_equal(key_of(chip, "matrix.double_buffered").kind, TW_DATUM_FLAG);
    tw_datum value;
    assert_refused(tw_chip_get(chip, "dram.latncy", &value, &test_error), "is 'dram.latency'");
}

TEST(setting_a_key_is_the_option_set) {
    const char *path = test_file("own.yaml", timed_in_ns);
    tw_chip *chip = chip_for(path);
    assert_ok(tw_chip_set(chip, "clock", "3 GHz", &test_error));
    assert_ok(tw_chip_set(chip, "clock", "2 GHz", &test_error));
    assert_int_equal(key_of(chip, "dram.latency").integer, 400);
    assert_refused(tw_chip_set(chip, "cores", "many", &test_error), "cores");
    assert_non_null(strstr(formatted(perform(JOB(path, "set", "clock=2 GHz"), "chips"), "text"),
                           tw_chip_yaml(chip)));

    tw_job *job = JOB("gemm:64x64x64", "chip", "tpu-v2", "set", "cores=4");
    assert_ok(tw_job_set_chip(job, chip, &test_error));
    tw_job *plain = JOB("gemm:64x64x64", "chip", path, "set", "clock=2 GHz");
    assert_string_equal(formatted(perform(job, "sim"), "json"),
                        formatted(perform(plain, "sim"), "json"));

    test_file("own.yaml", "base: tpu-v2\n");
    assert_refused(tw_chip_set(chip, "cores", "2", &test_error), "has changed since");
    assert_refused(tw_job_set_chip(job, chip, &test_error), "has changed since");
}

TEST(every_value_of_a_chip_can_be_set_again) {
    static const char *const presets[] = {"tpu-v3", "wormhole-n150", "vtpu", "catalyst-n1"};
    for (int i = 0; i < TW_LENGTH(presets); i++) {
        tw_chip *chip = chip_for(presets[i]), *same;
        tw_strings settings = {0};
        tw_datum was, is;
        for (int k = 0; tw_chip_get_at(chip, k, &was); k++)
            TW_PUSH(test_arena, settings,
                    was.text ? tw_format(test_arena, "%s=%s", was.key, was.text)
                             : tw_format(test_arena, "%s=%.17g %s", was.key, was.number, was.unit));
        assert_ok(tw_chip_derive(chip, settings.items, settings.count, &same, &test_error));
        tw_arena_defer(test_arena, destroy_chip, same);
        assert_true(settings.count > 10);
        for (int k = 0; tw_chip_get_at(chip, k, &was) && tw_chip_get_at(same, k, &is); k++)
            assert_true(was.text ? strcmp(was.text, is.text) == 0 : was.number == is.number);
    }
}

static const char *const families[] = {"tpu-v3", "wormhole-n150", "vtpu"};

TEST(an_executable_times_as_sim_does) {
    for (int i = 0; i < TW_LENGTH(families); i++) {
        tw_job *job = JOB("gemm:64x96x64", "chip", families[i]);
        tw_executable *executable = compile(job);
        const char *want = formatted(perform(job, "sim"), "json");
        assert_string_equal(formatted(timed(executable, chip_for(families[i]), 0), "json"), want);
        assert_string_equal(formatted(timed(executable, NULL, 0), "json"), want);
        assert_ok(tw_job_set(job, "timeline", NULL, &test_error));
        assert_ok(tw_job_set(job, "exact", NULL, &test_error));
        assert_string_equal(
            formatted(timed(executable, NULL, TW_TIME_EXACT | TW_TIME_TIMELINE), "trace"),
            formatted(perform(job, "sim"), "trace"));
    }
}

TEST(a_changed_chip_times_the_printed_program) {
    for (int i = 0; i < 2; i++) {
        tw_executable *executable = compile(JOB("gemm:256x512x256", "chip", families[i]));
        const char *text;
        assert_ok(tw_executable_print(executable, 0, &text, &test_error));
        tw_chip *chip = chip_for(families[i]);
        assert_ok(tw_chip_set(chip, "dram.bandwidth", "10 GB/s", &test_error));
        tw_job *job =
            JOB(test_file("a.tile", text), "chip", families[i], "set", "dram.bandwidth=10 GB/s");
        int64_t slow = cycles_of(timed(executable, chip, 0));
        assert_int_equal(slow, cycles_of(perform(job, "sim")));
        assert_true(slow > 2 * cycles_of(timed(executable, NULL, 0)));
    }
}

TEST(a_program_must_suit_the_changed_chip) {
    tw_report *report;
    for (int i = 0; i < TW_LENGTH(families); i++) {
        tw_executable *executable = compile(JOB("gemm:64x96x64", "chip", families[i]));
        tw_chip *small = chip_for(families[i]);
        assert_ok(tw_chip_set(small, "scratchpad.size", "4 KiB", &test_error));
        assert_int_equal(tw_executable_time(executable, small, 0, &report, &test_error),
                         TW_DOES_NOT_FIT);
        assert_refused(tw_executable_time(executable, chip_for(families[(i + 1) % 3]), 0, &report,
                                          &test_error),
                       "family");
    }
    tw_executable *on_host = compile(JOB("gemm:8x8x8", "threads", "1"));
    assert_refused(tw_executable_time(on_host, NULL, 0, &report, &test_error), "for no chip");
    const char *text;
    assert_refused(tw_executable_print(on_host, 0, &text, &test_error), "0 launches");
    assert_ok(tw_executable_print_tape(on_host, &text, &test_error));
    assert_non_null(strstr(text, "matmul"));
}

TEST(an_executable_runs_and_its_reports_outlive_it) {
    static const float left[] = {1, 2, 3, 4, 5, 6}, right[] = {1, 0, 0, 1, 2, 2};
    static const float product[] = {7, 8, 16, 17};
    tw_job *job = JOB("gemm:2x3x2", "chip", "tpu-v3-core");
    tw_executable *executable;
    tw_chip *chip;
    assert_ok(tw_executable_create(job, &executable, &test_error));
    assert_ok(tw_chip_load("tpu-v3-core", &chip, &test_error));
    tw_array inputs[2], output;
    assert_true(tw_executable_input(executable, 0, &inputs[0]) &&
                tw_executable_input(executable, 1, &inputs[1]));
    inputs[0].data = left;
    inputs[1].data = right;
    tw_report *report = NULL;
    for (int run = 0; run < 2; run++) {
        report = timed(executable, chip, 0);
        assert_ok(tw_executable_run(executable, inputs, 2, &test_error));
        assert_true(tw_executable_output(executable, 0, &output));
        assert_memory_equal(output.data, product, sizeof product);
    }
    tw_executable_destroy(executable);
    tw_chip_destroy(chip);
    assert_string_equal(formatted(report, "json"), formatted(perform(job, "sim"), "json"));
}

static void assert_in_json(const json_t *object, tw_datum datum) {
    char *rest = tw_format(test_arena, "%s", datum.key);
    for (const char *level; (level = strsep(&rest, "."));)
        object = json_object_get(object, level);
    assert_non_null(object);
    if (datum.kind == TW_DATUM_INTEGER)
        assert_true(json_is_integer(object) && json_integer_value(object) == datum.integer);
    else if (datum.kind == TW_DATUM_TEXT)
        assert_string_equal(json_string_value(object), datum.text);
    else if (isfinite(datum.number))
        assert_true(fabs(json_real_value(object) - datum.number) <= 1e-14 * fabs(datum.number));
    else
        assert_true(json_is_null(object));
}

/* Returns how many values it compared. */
static int compare_with_json(tw_report *report) {
    json_t *root = tw_json_keep(test_arena, json_loads(formatted(report, "json"), 0, NULL));
    tw_datum datum;
    int count = 0, rows;
    for (; !tw_report_figure_at(report, count, &datum, &test_error) && datum.key; count++)
        if (!json_is_array(json_object_get(root, datum.key)))
            assert_in_json(root, datum);
    const char *table;
    for (int i = 0; tw_report_table(report, i, &table, &rows); i++) {
        assert_int_equal(json_array_size(json_object_get(root, table)), rows);
        for (int row = 0; row < rows; row++)
            for (int k = 0;
                 !tw_report_cell_at(report, table, row, k, &datum, &test_error) && datum.key;
                 k++, count++)
                assert_in_json(json_array_get(json_object_get(root, table), row), datum);
    }
    return count;
}

TEST(typed_values_are_those_of_the_json) {
    const char *cnn = "examples/fashion_mnist/cnn.onnx";
    assert_true(compare_with_json(perform(JOB(cnn, "chip", "tpu-v3", "dim", "batch=2"), "sim")) >
                100);
    assert_true(compare_with_json(perform(JOB(cnn, "dim", "batch=2"), "inspect")) > 10);
    assert_true(compare_with_json(perform(JOB(NULL, "threads", "1"), "chips")) > 10);
    assert_true(compare_with_json(perform(JOB("gemm:8x8x8", "chip", "tpu-v3", "vary", "cores=0..2"),
                                          "sweep")) > 10);
}

TEST(a_cell_is_found_by_names) {
    tw_report *report = perform(JOB("gemm:30x20x10", "chip", "tpu-v3"), "sim");
    int row;
    tw_datum macs;
    assert_ok(tw_report_find_row(report, "layers", "gemm", &row, &test_error));
    assert_ok(tw_report_cell(report, "layers", row, "macs", &macs, &test_error));
    assert_int_equal(macs.integer, 6000);
    assert_refused(tw_report_cell(report, "layers", row, "mac", &macs, &test_error), "is 'macs'");
    assert_refused(tw_report_cell(report, "layers", 9, "macs", &macs, &test_error), "no row 9");
    assert_refused(tw_report_find_row(report, "layers", "fc", &row, &test_error), "no row 'fc'");
    assert_refused(tw_report_rows(report, "points", &row, &test_error), "no table 'points'");
}

int main(void) {
    const struct CMUnitTest tests[] = {CASE(a_chip_gives_its_keys_in_base_units),
                                       CASE(setting_a_key_is_the_option_set),
                                       CASE(every_value_of_a_chip_can_be_set_again),
                                       CASE(an_executable_times_as_sim_does),
                                       CASE(a_changed_chip_times_the_printed_program),
                                       CASE(a_program_must_suit_the_changed_chip),
                                       CASE(an_executable_runs_and_its_reports_outlive_it),
                                       CASE(typed_values_are_those_of_the_json),
                                       CASE(a_cell_is_found_by_names)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
