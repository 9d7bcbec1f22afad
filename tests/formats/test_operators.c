#include "formats/onnx/operators.h"
#include "support/test.h"

#include <stdlib.h>
#include <string.h>

TEST(the_manual_lists_the_table) {
    const char *path = "docs/operators.md", *page = tw_onnx_operators_page(test_arena);
    if (getenv("TW_UPDATE_DOCS"))
        assert_ok(tw_write_file(test_arena, path, page, strlen(page), &test_error));
    char *written;
    assert_ok(tw_read_text(test_arena, path, 1 << 20, &written, &test_error));
    if (strcmp(written, page) != 0)
        fail_msg("%s is out of date; run this test with TW_UPDATE_DOCS=1", path);
}

TEST(no_operator_has_two_rows) {
    tw_onnx_catalogue all = tw_onnx_catalogue_create(test_arena, &(tw_onnx_model){0});
    assert_int_equal(all.operator_places.count, all.operators.count);
}

int main(void) {
    const struct CMUnitTest tests[] = {CASE(the_manual_lists_the_table),
                                       CASE(no_operator_has_two_rows)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
