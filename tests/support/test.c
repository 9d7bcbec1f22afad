#include "support/test.h"

#include "base/file.h"
#include "base/text.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

tw_arena *test_arena;
tw_error test_error;
static char *folder;

int test_begin(void **state) {
    (void)state;
    test_arena = tw_arena_create(NULL);
    test_error = (tw_error){0};
    folder = NULL;
    return test_arena ? 0 : -1;
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *walk) {
    (void)facts, (void)kind, (void)walk;
    return remove(path);
}

int test_end(void **state) {
    (void)state;
    int status = folder ? nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS) : 0;
    tw_arena_destroy(test_arena);
    return status;
}

void test_expect(tw_status status, const char *cause, const char *file, int line) {
    if (cause ? status != TW_OK && strstr(test_error.message, cause) : status == TW_OK)
        return;
    print_error("expected %s, got: %s\n", cause ? cause : "success",
                status == TW_OK ? "success" : test_error.message);
    _fail(file, line);
}

const char *test_path(const char *name) {
    if (!folder) {
        folder = mkdtemp(tw_format(test_arena, "%s/tilewright-XXXXXX", P_tmpdir));
        assert_non_null(folder);
    }
    return tw_format(test_arena, "%s/%s", folder, name);
}

const char *test_file(const char *name, const char *text) {
    const char *path = test_path(name);
    assert_ok(tw_write_file(test_arena, path, text, strlen(text), &test_error));
    return path;
}
