/* Reading files. */
#include "base/file.h"

#include "base/pages.h"
#include "base/poison.h"
#include "base/reads.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

tw_status tw_fail_on_file(tw_error *err, tw_status status, const char *path, const char *verb) {
    char reason[128];
    return tw_fail(err, status, "%s: cannot %s: %s", path, verb,
                   strerror_r(errno, reason, sizeof reason));
}

static void unmap(void *resource) {
    const tw_bytes *mapping = resource;
    ASAN_UNPOISON_MEMORY_REGION(mapping->data + mapping->size, -mapping->size % 4096);
    if (mapping->size)
        munmap((void *)mapping->data, mapping->size);
}

static tw_status refuse_lfs_pointer(const char *path, const void *data, size_t size,
                                    tw_error *err) {
    static const char mark[] = "version https://git-lfs.github.com/spec/";
    if (size < sizeof mark || memcmp(data, mark, sizeof mark - 1) != 0)
        return TW_OK;
    return tw_fail(err, TW_BAD_INPUT,
                   "%s: is a Git LFS pointer, not the file itself; fetch it with 'git lfs pull'",
                   path);
}

static tw_status map_open_file(int file, const char *path, tw_bytes *mapping, tw_error *err) {
    struct stat facts;
    if (fstat(file, &facts) != 0)
        return tw_fail_on_file(err, TW_SYSTEM, path, "read");
    if (!S_ISREG(facts.st_mode))
        return tw_fail(err, TW_BAD_INPUT, "%s: is %s", path,
                       S_ISDIR(facts.st_mode) ? "a folder, not a file" : "not a regular file");
    if (facts.st_size == 0)
        return TW_OK;
    void *data = mmap(NULL, (size_t)facts.st_size, PROT_READ, MAP_PRIVATE, file, 0);
    if (data == MAP_FAILED)
        return tw_fail_on_file(err, TW_SYSTEM, path, "map");
    *mapping = (tw_bytes){data, (size_t)facts.st_size};
    ASAN_POISON_MEMORY_REGION(mapping->data + mapping->size, -mapping->size % 4096);
    return refuse_lfs_pointer(path, data, mapping->size, err);
}

tw_status tw_map_file(tw_arena *arena, const char *path, tw_bytes *bytes, tw_error *err) {
    TW_TRY(tw_note_read(arena, path, err));
    tw_bytes *mapping = TW_NEW(arena, tw_bytes, 1);
    mapping->data = (const uint8_t *)"";
    tw_arena_defer(arena, unmap, mapping);
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return tw_fail_on_file(err, TW_BAD_INPUT, path, "open");
    tw_status status = map_open_file(file, path, mapping, err);
    close(file);
    *bytes = *mapping;
    return status;
}

static size_t regular_size(const char *path) {
    struct stat facts;
    return stat(path, &facts) == 0 && S_ISREG(facts.st_mode) ? (size_t)facts.st_size : 0;
}

static tw_status check_size(const char *path, size_t size, size_t limit, tw_error *err) {
    if (size <= limit)
        return TW_OK;
    char room[TW_BYTES_TEXT_ROOM];
    return tw_fail(err, TW_BAD_INPUT, "%s: is larger than the limit of %s", path,
                   tw_put_bytes_text(room, (int64_t)limit));
}

tw_status tw_check_file_size(const char *path, size_t limit, tw_error *err) {
    return check_size(path, regular_size(path), limit, err);
}

static void close_descriptor(void *descriptor) {
    close(*(const int *)descriptor);
}

/* A regular file fits the first buffer; a pipe's size is known only at its end. */
static tw_status read_whole(int file, const char *path, size_t limit, tw_text *text,
                            tw_error *err) {
    enum { PIECE = 1 << 20, SPARE = 4096 };
    size_t expected = regular_size(path);
    TW_TRY(check_size(path, expected, limit, err));
    tw_reserve(text, expected ? expected + 1 : SPARE);
    tw_prefault(text->bytes, expected);
    for (;; tw_reserve(text, 1)) {
        size_t room = text->capacity - text->length - 1;
        ssize_t got =
            TEMP_FAILURE_RETRY(read(file, text->bytes + text->length, room < PIECE ? room : PIECE));
        if (got < 0)
            return tw_fail_on_file(err, TW_BAD_INPUT, path, "read");
        if (got == 0)
            return refuse_lfs_pointer(path, text->bytes, text->length, err);
        if (memchr(text->bytes + text->length, '\0', (size_t)got))
            return tw_fail(err, TW_BAD_INPUT,
                           "%s: is binary or UTF-16, not UTF-8 text; save it as UTF-8", path);
        text->length += (size_t)got;
        TW_TRY(check_size(path, text->length, limit, err));
    }
}

tw_status tw_read_text(tw_arena *arena, const char *path, size_t limit, char **text,
                       tw_error *err) {
    TW_TRY(tw_note_read(arena, path, err));
    tw_arena *scratch = tw_arena_create(arena);
    int *file = TW_NEW(scratch, int, 1);
    tw_text whole = {.arena = arena};
    *file = TEMP_FAILURE_RETRY(open(path, O_RDONLY | O_CLOEXEC));
    tw_status status = *file < 0 ? tw_fail_on_file(err, TW_BAD_INPUT, path, "open") : TW_OK;
    if (*file >= 0) {
        tw_arena_defer(scratch, close_descriptor, file);
        status = read_whole(*file, path, limit, &whole, err);
    }
    if (whole.bytes)
        *text = whole.bytes + (strncmp(whole.bytes, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0);
    tw_arena_destroy(scratch);
    return status;
}

bool tw_is_regular_file(const char *path) {
    struct stat facts;
    return stat(path, &facts) == 0 && S_ISREG(facts.st_mode);
}

bool tw_same_file(const char *path, const char *other) {
    struct stat a, b;
    return stat(path, &a) == 0 && stat(other, &b) == 0 && S_ISREG(a.st_mode) &&
           a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

const char *tw_folder_of(tw_arena *arena, const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? tw_string(arena, path, slash == path ? 1 : (size_t)(slash - path)) : ".";
}

const char *tw_path_beside(tw_arena *arena, const char *file, const char *path) {
    const char *slash = strrchr(file, '/');
    int length = slash && *path != '/' ? (int)(slash - file) + 1 : 0;
    return tw_format(arena, "%.*s%s", length, file, path);
}
