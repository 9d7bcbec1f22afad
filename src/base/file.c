#include "base/file.h"

#include "base/table.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static tw_status fail_system(tw_error *err, tw_status status, const char *path, const char *verb) {
    char reason[128];
    return tw_fail(err, status, "%s: cannot %s: %s", path, verb,
                   strerror_r(errno, reason, sizeof reason));
}

static void unmap(void *resource) {
    const tw_bytes *mapping = resource;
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
        return fail_system(err, TW_SYSTEM, path, "read");
    if (!S_ISREG(facts.st_mode))
        return tw_fail(err, TW_BAD_INPUT, "%s: is %s", path,
                       S_ISDIR(facts.st_mode) ? "a folder, not a file" : "not a regular file");
    if (facts.st_size == 0)
        return TW_OK;
    void *data = mmap(NULL, (size_t)facts.st_size, PROT_READ, MAP_PRIVATE, file, 0);
    if (data == MAP_FAILED)
        return fail_system(err, TW_SYSTEM, path, "map");
    *mapping = (tw_bytes){data, (size_t)facts.st_size};
    return refuse_lfs_pointer(path, data, mapping->size, err);
}

tw_status tw_map_file(tw_arena *arena, const char *path, tw_bytes *bytes, tw_error *err) {
    tw_bytes *mapping = TW_NEW(arena, tw_bytes, 1);
    mapping->data = (const uint8_t *)"";
    tw_arena_defer(arena, unmap, mapping);
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return fail_system(err, TW_BAD_INPUT, path, "open");
    tw_status status = map_open_file(file, path, mapping, err);
    close(file);
    *bytes = *mapping;
    return status;
}

static void close_stream(void *stream) {
    fclose(stream);
}

static tw_status read_stream(tw_arena *scratch, const char *path, size_t limit, tw_text *text,
                             tw_error *err) {
    FILE *stream = fopen(path, "rbe");
    if (!stream)
        return fail_system(err, TW_BAD_INPUT, path, "open");
    tw_arena_defer(scratch, close_stream, stream);
    struct stat facts;
    if (fstat(fileno(stream), &facts) == 0 && (uint64_t)facts.st_size <= limit) {
        text->capacity = (size_t)facts.st_size + 1;
        text->bytes = TW_NEW(text->arena, char, facts.st_size + 1);
    }
    char chunk[1 << 14];
    for (size_t got; (got = fread(chunk, 1, sizeof chunk, stream)) > 0;) {
        if (memchr(chunk, '\0', got))
            return tw_fail(err, TW_BAD_INPUT,
                           "%s: is binary or UTF-16, not UTF-8 text; save it as UTF-8", path);
        if (text->length + got > limit)
            return tw_fail(err, TW_BAD_INPUT, "%s: is larger than the limit of %s", path,
                           tw_bytes_text(scratch, (int64_t)limit));
        tw_append(text, chunk, got);
    }
    if (ferror(stream))
        return fail_system(err, TW_BAD_INPUT, path, "read");
    return refuse_lfs_pointer(path, text->bytes, text->length, err);
}

tw_status tw_read_text(tw_arena *arena, const char *path, size_t limit, char **text,
                       tw_error *err) {
    tw_arena *scratch = tw_arena_create(arena);
    tw_text whole = {.arena = arena};
    tw_status status = read_stream(scratch, path, limit, &whole, err);
    if (status == TW_OK) {
        tw_append(&whole, "", 0);
        *text = whole.bytes + (strncmp(whole.bytes, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0);
    }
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

typedef struct {
    const char *path;
    const char *temporary; /* NULL once renamed, and for a device or pipe, written in place */
} staged_file;

struct tw_outputs {
    tw_arena *arena;
    TW_LIST(staged_file) files;
    tw_strings new_folders;
    tw_table paths;
    FILE *latest;
    tw_progress *progress;
    void *progress_context;
    int64_t written, written_when_told;
};

static void discard(void *resource) {
    tw_outputs *outputs = resource;
    if (outputs->latest)
        fclose(outputs->latest);
    for (int i = 0; i < outputs->files.count; i++)
        if (outputs->files.items[i].temporary)
            unlink(outputs->files.items[i].temporary);
    for (int i = outputs->new_folders.count - 1; i >= 0; i--)
        rmdir(outputs->new_folders.items[i]);
}

tw_outputs *tw_outputs_create(tw_arena *arena) {
    tw_outputs *outputs = TW_NEW(arena, tw_outputs, 1);
    outputs->arena = arena;
    tw_arena_defer(arena, discard, outputs);
    return outputs;
}

void tw_outputs_watch(tw_outputs *outputs, tw_progress *progress, void *context) {
    outputs->progress = progress;
    outputs->progress_context = context;
}

static tw_status tell_progress(tw_outputs *outputs, tw_error *err) {
    outputs->written_when_told = outputs->written;
    if (outputs->progress &&
        !outputs->progress(outputs->progress_context, outputs->written, 0, "bytes written"))
        return tw_fail(err, TW_SYSTEM, "interrupted");
    return TW_OK;
}

static tw_status close_latest(tw_outputs *outputs, tw_error *err) {
    FILE *stream = outputs->latest;
    outputs->latest = NULL;
    if (stream && fclose(stream) != 0)
        return fail_system(err, TW_SYSTEM, TW_LAST(outputs->files).path, "write");
    return TW_OK;
}

static tw_status make_folders(tw_outputs *outputs, const char *path, tw_error *err) {
    for (const char *slash = path; *slash && (slash = strchr(slash + 1, '/'));) {
        const char *folder = tw_string(outputs->arena, path, (size_t)(slash - path));
        if (mkdir(folder, 0777) == 0)
            TW_PUSH(outputs->arena, outputs->new_folders, folder);
        else if (errno != EEXIST)
            return fail_system(err, TW_SYSTEM, folder, "create the folder");
    }
    return TW_OK;
}

/* A symbolic link stays, and the file behind it is replaced. */
static staged_file stage(tw_arena *arena, const char *path) {
    static atomic_uint serial;
    struct stat facts;
    bool exists = stat(path, &facts) == 0;
    if (exists && !S_ISREG(facts.st_mode))
        return (staged_file){.path = tw_format(arena, "%s", path)};
    char behind[PATH_MAX];
    if (exists && lstat(path, &facts) == 0 && S_ISLNK(facts.st_mode) && realpath(path, behind))
        path = behind;
    return (staged_file){tw_format(arena, "%s", path),
                         tw_format(arena, "%s/.tilewright-%d-%u.part", tw_folder_of(arena, path),
                                   (int)getpid(), serial++)};
}

tw_status tw_outputs_add(tw_outputs *outputs, const char *path, const void *data, size_t size,
                         tw_error *err) {
    TW_TRY(close_latest(outputs, err));
    TW_TRY(tell_progress(outputs, err));
    TW_TRY(make_folders(outputs, path, err));
    staged_file file = stage(outputs->arena, path);
    if (file.temporary && tw_table_get_name(&outputs->paths, file.path) >= 0)
        return tw_fail(err, TW_BAD_USAGE, "%s: is named for two different outputs", path);
    tw_table_put_name(outputs->arena, &outputs->paths, file.path, 0);
    TW_PUSH(outputs->arena, outputs->files, file);
    outputs->latest = fopen(file.temporary ? file.temporary : path, "wbe");
    if (!outputs->latest)
        return fail_system(err, TW_SYSTEM, path, "write");
    return tw_outputs_append(outputs, data, size, err);
}

tw_status tw_outputs_append(tw_outputs *outputs, const void *data, size_t size, tw_error *err) {
    enum { TOLD_EVERY = 1 << 20 };
    if (size && fwrite(data, 1, size, outputs->latest) != size)
        return fail_system(err, TW_SYSTEM, TW_LAST(outputs->files).path, "write");
    outputs->written += (int64_t)size;
    return outputs->written - outputs->written_when_told < TOLD_EVERY ? TW_OK
                                                                      : tell_progress(outputs, err);
}

tw_status tw_outputs_commit(tw_outputs *outputs, tw_error *err) {
    TW_TRY(close_latest(outputs, err));
    for (int i = 0; i < outputs->files.count; i++) {
        staged_file *file = &outputs->files.items[i];
        if (file->temporary && rename(file->temporary, file->path) != 0)
            return fail_system(err, TW_SYSTEM, file->path, "write");
        file->temporary = NULL;
    }
    outputs->new_folders.count = 0;
    return TW_OK;
}

tw_status tw_write_file(tw_arena *arena, const char *path, const void *data, size_t size,
                        tw_error *err) {
    tw_arena *scratch = tw_arena_create(arena);
    tw_outputs *outputs = tw_outputs_create(scratch);
    tw_status status = tw_outputs_add(outputs, path, data, size, err);
    if (status == TW_OK)
        status = tw_outputs_commit(outputs, err);
    tw_arena_destroy(scratch);
    return status;
}
