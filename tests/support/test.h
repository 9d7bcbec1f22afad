/* What every C test includes. */
#ifndef TW_TESTS_SUPPORT_TEST_H
#define TW_TESTS_SUPPORT_TEST_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/arena.h"

/* An arena that lives for one test, and the error that the macros below read. */
extern tw_arena *test_arena;
extern tw_error test_error;

int test_begin(void **state);
int test_end(void **state);

#define TEST(name) static void name(void **state __attribute__((unused)))
#define CASE(name) cmocka_unit_test_setup_teardown(name, test_begin, test_end)

void test_expect(tw_status status, const char *cause, const char *file, int line);
#define assert_ok(call) test_expect(call, NULL, __FILE__, __LINE__)
/* The call fails, with `cause` somewhere in its message. */
#define assert_refused(call, cause) test_expect(call, cause, __FILE__, __LINE__)

/* A path in a folder that is removed after the test, and a file written there. */
const char *test_path(const char *name);
const char *test_file(const char *name, const char *text);

#endif
