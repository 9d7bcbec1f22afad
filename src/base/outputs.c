/* Writing files whole or not at all. */
#include "base/file.h"
#include "base/path.h"
#include "base/reads.h"
#include "base/table.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    const char *path;
    const char *temporary; /* NULL once renamed, and for a file that is written directly */
} staged_file;

typedef struct {
    char *path;
    size_t folder_length;
} stale_file;

struct tw_outputs {
    tw_arena *arena;
    TW_LIST(staged_file) files;
    TW_LIST(stale_file) stale;
    tw_strings new_folders;
    tw_table by_path; /* as given: the index in `files` */
    tw_table places;  /* of the files, however their paths are spelt */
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
        return tw_fail(err, TW_INTERRUPTED, "interrupted");
    return TW_OK;
}

static tw_status close_latest(tw_outputs *outputs, tw_error *err) {
    FILE *stream = outputs->latest;
    outputs->latest = NULL;
    if (stream && fclose(stream) != 0)
        return tw_fail_on_file(err, TW_SYSTEM, TW_LAST(outputs->files).path, "write");
    return TW_OK;
}

tw_status tw_outputs_make_folders(tw_outputs *outputs, const char *path, tw_error *err) {
    TW_TRY(tell_progress(outputs, err));
    for (const char *slash = path; *slash && (slash = strchr(slash + 1, '/'));) {
        const char *folder = tw_string(outputs->arena, path, (size_t)(slash - path));
        if (mkdir(folder, 0777) == 0)
            TW_PUSH(outputs->arena, outputs->new_folders, folder);
        else if (errno != EEXIST)
            return tw_fail_on_file(err, TW_SYSTEM, folder, "create the folder");
    }
    return TW_OK;
}

/* The descriptor of standard output or error if it leads to this file, as /dev/stdout does. */
static int standard_stream_of(const struct stat *file) {
    for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++) {
        struct stat facts;
        if (fstat(stream, &facts) == 0 && facts.st_dev == file->st_dev &&
            facts.st_ino == file->st_ino)
            return stream;
    }
    return -1;
}

/* A symbolic link stays, and the file behind it is replaced or created. */
static const char *behind_links(tw_arena *arena, const char *path) {
    enum { MOST_LINKS = 40 };
    char target[PATH_MAX];
    ssize_t length;
    for (int i = 0; i < MOST_LINKS && (length = readlink(path, target, sizeof target)) > 0; i++)
        path = *target == '/'
                   ? tw_string(arena, target, (size_t)length)
                   : tw_format(arena, "%s/%.*s", tw_folder_of(arena, path), (int)length, target);
    return tw_format(arena, "%s", path);
}

static tw_status claim_place(tw_outputs *outputs, const char *path, tw_error *err) {
    struct stat folder;
    if (stat(tw_folder_of(outputs->arena, path), &folder) != 0)
        return tw_fail_on_file(err, TW_SYSTEM, path, "write");
    const char *place = tw_format(outputs->arena, "%ju %ju %s", (uintmax_t)folder.st_dev,
                                  (uintmax_t)folder.st_ino, basename(path));
    if (tw_table_get_name(&outputs->places, place) >= 0)
        return tw_fail(err, TW_BAD_USAGE, "%s: is named for two different outputs", path);
    tw_table_put_name(outputs->arena, &outputs->places, place, 0);
    return TW_OK;
}

/* Gives a descriptor, or -1 and errno. Another machine, or a crash, may have taken a name. */
static int open_temporary(tw_arena *arena, staged_file *file) {
    static atomic_uint serial;
    for (;;) {
        const char *name = tw_format(arena, "%s/.tilewright-%d-%u.part",
                                     tw_folder_of(arena, file->path), (int)getpid(), serial++);
        int descriptor = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (descriptor >= 0)
            file->temporary = name;
        if (descriptor >= 0 || errno != EEXIST)
            return descriptor;
    }
}

static tw_status start_stream(tw_outputs *outputs, int descriptor, tw_error *err) {
    outputs->latest = descriptor < 0 ? NULL : fdopen(descriptor, "wb");
    if (outputs->latest)
        return TW_OK;
    tw_fail_on_file(err, TW_SYSTEM, TW_LAST(outputs->files).path, "write");
    if (descriptor >= 0)
        close(descriptor);
    return err->status;
}

tw_status tw_check_not_read(const tw_arena *arena, const char *path, tw_error *err) {
    const char *input = tw_read_as(arena, path);
    return input ? tw_fail(err, TW_BAD_USAGE, "%s: this output would overwrite the input %s", path,
                           input)
                 : TW_OK;
}

static tw_status start_file(tw_outputs *outputs, const char *path, tw_error *err) {
    TW_TRY(tw_check_not_read(outputs->arena, path, err));
    struct stat old;
    bool exists = stat(path, &old) == 0;
    /* Such as a name that is too long, which would otherwise fail halfway through the commit. */
    if (!exists && errno != ENOENT)
        return tw_fail_on_file(err, TW_SYSTEM, path, "write");
    tw_table_put_name(outputs->arena, &outputs->by_path, path, outputs->files.count);
    TW_PUSH(outputs->arena, outputs->files,
            (staged_file){.path = tw_format(outputs->arena, "%s", path)});
    int stream = exists ? standard_stream_of(&old) : -1;
    if (stream >= 0)
        return start_stream(outputs, fcntl(stream, F_DUPFD_CLOEXEC, 0), err);
    if (exists && !S_ISREG(old.st_mode))
        return start_stream(outputs, open(path, O_WRONLY | O_CLOEXEC), err);
    if (exists && access(path, W_OK) != 0)
        return tw_fail_on_file(err, TW_SYSTEM, path, "write");

    staged_file *file = &TW_LAST(outputs->files);
    file->path = behind_links(outputs->arena, path);
    TW_TRY(claim_place(outputs, file->path, err));
    TW_TRY(start_stream(outputs, open_temporary(outputs->arena, file), err));
    if (exists) /* a file system without permissions may refuse, which does no harm */
        fchmod(fileno(outputs->latest), old.st_mode & 0777);
    return TW_OK;
}

tw_status tw_outputs_add(tw_outputs *outputs, const char *path, const void *data, size_t size,
                         tw_error *err) {
    TW_TRY(close_latest(outputs, err));
    TW_TRY(tw_outputs_make_folders(outputs, path, err));
    TW_TRY(start_file(outputs, path, err));
    return tw_outputs_append(outputs, data, size, err);
}

tw_status tw_outputs_append(tw_outputs *outputs, const void *data, size_t size, tw_error *err) {
    enum { TOLD_EVERY = 1 << 20 };
    if (size && fwrite(data, 1, size, outputs->latest) != size)
        return tw_fail_on_file(err, TW_SYSTEM, TW_LAST(outputs->files).path, "write");
    outputs->written += (int64_t)size;
    return outputs->written - outputs->written_when_told < TOLD_EVERY ? TW_OK
                                                                      : tell_progress(outputs, err);
}

tw_status tw_outputs_staged(tw_outputs *outputs, const char *path, const char **temporary,
                            tw_error *err) {
    int64_t index = tw_table_get_name(&outputs->by_path, path);
    *temporary = index < 0 ? NULL : outputs->files.items[index].temporary;
    return close_latest(outputs, err);
}

bool tw_outputs_remove(tw_outputs *outputs, const char *folder, const char *name) {
    char *path = tw_format(outputs->arena, "%s", tw_path_in(outputs->arena, folder, name));
    struct stat facts;
    if (lstat(path, &facts) != 0 || !S_ISREG(facts.st_mode))
        return false;
    TW_PUSH(outputs->arena, outputs->stale, (stale_file){path, strlen(folder)});
    return true;
}

static void remove_stale(const tw_outputs *outputs, const stale_file *file) {
    if (tw_read_as(outputs->arena, file->path) || unlink(file->path) != 0)
        return;
    for (char *slash; (slash = strrchr(file->path + file->folder_length + 1, '/'));) {
        *slash = '\0';
        if (rmdir(file->path) != 0)
            break;
    }
}

tw_status tw_outputs_commit(tw_outputs *outputs, tw_error *err) {
    TW_TRY(close_latest(outputs, err));
    /* A file may have been read after its replacement was started. */
    for (int i = 0; i < outputs->files.count; i++)
        TW_TRY(tw_check_not_read(outputs->arena, outputs->files.items[i].path, err));
    if (outputs->files.count > 0)
        TW_TRY(tell_progress(outputs, err));
    /* First, as a new file may take the place of a stale one under another path. */
    for (int i = 0; i < outputs->stale.count; i++)
        remove_stale(outputs, &outputs->stale.items[i]);
    for (int i = 0; i < outputs->files.count; i++) {
        staged_file *file = &outputs->files.items[i];
        if (file->temporary && rename(file->temporary, file->path) != 0)
            return tw_fail_on_file(err, TW_SYSTEM, file->path, "write");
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
