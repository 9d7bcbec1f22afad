/* The decoder's answer may be anything, as HDF5 may have overwritten its memory. */
#include "base/random.h"
#include "base/text.h"
#include "formats/nir/store.h"
#include "support/test.h"

#include <string.h>

static void put(tw_text *out, tw_h5_record record, const void *bytes) {
    tw_append(out, (const char *)&record, sizeof record);
    tw_append(out, bytes, (size_t)record.size);
}

static tw_text sound_records(void) {
    tw_text out = {.arena = test_arena};
    put(&out, (tw_h5_record){.kind = TW_H5_GROUP}, "");
    put(&out, (tw_h5_record){TW_H5_NAME, .size = 2}, "w");
    put(&out, (tw_h5_record){TW_H5_NUMBERS, .size = 16, 2, {1, 2}}, (const double[]){1.5, -2});
    put(&out, (tw_h5_record){TW_H5_NAME, .size = 2}, "e");
    put(&out, (tw_h5_record){TW_H5_STRINGS, .size = 5}, "a\0bc");
    put(&out, (tw_h5_record){TW_H5_NAME, .size = 2}, "f");
    put(&out, (tw_h5_record){TW_H5_FAULT, TW_BAD_INPUT, .size = 7}, "broken");
    put(&out, (tw_h5_record){.kind = TW_H5_END}, "");
    return out;
}

static bool parse(const void *bytes, size_t size, tw_h5_item *root, const char **place) {
    tw_bytes exact = {tw_clone(test_arena, bytes, (int64_t)size, 1), size};
    return tw_h5_parse(test_arena, exact, root, place);
}

TEST(only_whole_records_are_read) {
    tw_text records = sound_records();
    tw_h5_item root;
    const char *place;
    for (size_t size = 0; size < records.length; size++)
        assert_false(parse(records.bytes, size, &root, &place));
    assert_false(parse(records.bytes, 3 * sizeof(tw_h5_record), &root, &place));
    assert_string_equal(place, "/w");

    assert_true(parse(records.bytes, records.length, &root, &place));
    tw_nir_array array;
    tw_strings strings;
    assert_ok(tw_h5_read_numbers(test_arena, &root, "w", &array, &test_error));
    assert_true(array.count == 2 && array.type.dims[1] == 2 && array.values[1] == -2);
    assert_ok(tw_h5_read_strings(test_arena, &root, "e", &strings, &test_error));
    assert_true(strings.count == 2 && strcmp(strings.items[1], "bc") == 0);
    assert_refused(tw_h5_read_strings(test_arena, &root, "f", &strings, &test_error), "broken");
}

TEST(an_array_that_is_read_has_the_values_of_its_shape) {
    tw_random random = {1};
    int read = 0;
    for (int trial = 0; trial < 2000; trial++) {
        tw_text records = sound_records();
        records.bytes[tw_random_between(&random, 0, (int64_t)records.length - 1)] =
            (char)tw_random_between(&random, 0, trial % 2 ? 5 : 255);
        tw_h5_item root;
        const char *place;
        tw_nir_array array;
        if (!parse(records.bytes, records.length, &root, &place))
            continue;
        (void)tw_h5_read_strings(test_arena, &root, "e", &(tw_strings){0}, &test_error);
        if (tw_h5_read_numbers(test_arena, &root, "w", &array, &test_error) != TW_OK)
            continue;
        assert_int_equal(array.count, tw_elements(&array.type));
        read++;
    }
    assert_in_range(read, 1, 1999);
}

int main(void) {
    const struct CMUnitTest tests[] = {CASE(only_whole_records_are_read),
                                       CASE(an_array_that_is_read_has_the_values_of_its_shape)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
