#include "targets/tensix/metalium/project.h"
#include "tile/programs.h"

TEST(a_stage_too_long_to_follow_is_refused) {
    tw_chip chip;
    tw_metalium_project project;
    assert_ok(tw_chip_read(test_arena, "wormhole-n150", NULL, 0, &chip, &test_error));
    const tw_program *program =
        tile_test_parse("tile 1 stage grid 8 8 { for i in 100000000 { load: fence } }");
    assert_refused(tw_metalium_project_of(test_arena, program, &chip, &project, &test_error),
                   "more than 4294967296 steps");
}

int main(void) {
    const struct CMUnitTest tests[] = {CASE(a_stage_too_long_to_follow_is_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
