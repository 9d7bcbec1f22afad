#include "support/test.h"

#include "driver/options.h"

#include <string.h>

/* A row that borrows a misspelt name would have neither a help nor a field. */
static void every_row_is_defined(void **state) {
    (void)state;
    for (const tw_action *const *action = tw_actions; *action; action++) {
        const tw_option *option;
        for (int i = 0; (option = tw_option_at(*action, i, NULL)); i++)
            assert_non_null(option->help);
    }
}

/* Otherwise nothing would stop an output from replacing the file before the work is done. */
static void every_row_that_takes_a_file_says_so(void **state) {
    (void)state;
    for (const tw_action *const *action = tw_actions; *action; action++) {
        const tw_option *option;
        for (int i = 0; (option = tw_option_at(*action, i, NULL)); i++) {
            const tw_option_row *row =
                (const void *)((const char *)option - offsetof(tw_option_row, about));
            bool takes_file =
                option->value && (strstr(option->value, "FILE") || strstr(option->value, "CHIP"));
            assert_int_equal(row->file != TW_NO_FILE, takes_file);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {CASE(every_row_is_defined),
                                       CASE(every_row_that_takes_a_file_says_so)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
