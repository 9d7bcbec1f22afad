/* Reading files, and writing them whole or not at all. Every error names the path. */
#ifndef TW_BASE_FILE_H
#define TW_BASE_FILE_H

#include "base/list.h"

#include <tilewright/job.h>

typedef struct {
    const uint8_t *data;
    size_t size;
} tw_bytes;

/* Maps a file read-only until the arena dies. Refuses a Git LFS pointer by name. */
tw_status tw_map_file(tw_arena *arena, const char *path, tw_bytes *bytes, tw_error *err);

/* Refuses a regular file of more than `limit` bytes. Other faults are left to its reader. */
tw_status tw_check_file_size(const char *path, size_t limit, tw_error *err);

/* Reads a text file or a pipe of at most `limit` bytes as a string, less any UTF-8 byte-order
 * mark. Refuses a file that holds a NUL, as UTF-16 and binary files do. */
tw_status tw_read_text(tw_arena *arena, const char *path, size_t limit, char **text, tw_error *err);

/* A pipe can be read only once, so ask this before looking at a file to learn its kind. */
bool tw_is_regular_file(const char *path);

/* Whether both paths lead to one regular file. */
bool tw_same_file(const char *path, const char *other);

/* The folder part of a path: "." if it has none. */
const char *tw_folder_of(tw_arena *arena, const char *path);

/* Where a path that `file` names leads: a relative one starts at that file's folder. */
const char *tw_path_beside(tw_arena *arena, const char *file, const char *path);

/* Sets "PATH: cannot VERB: " and the cause that errno holds. */
tw_status tw_fail_on_file(tw_error *err, tw_status status, const char *path, const char *verb);

/* Files that appear together. Each is written beside its place under a temporary name; committing
 * renames them all, and whatever is uncommitted when the arena dies is removed. A device, a pipe
 * and the file behind standard output or error cannot be replaced, so they are written directly.
 * A file in the arena's log of reads (base/reads.h) is never replaced or removed. */
typedef struct tw_outputs tw_outputs;

tw_outputs *tw_outputs_create(tw_arena *arena);
/* Tells `progress` of the bytes written: before anything is created, now and then, and before the
 * commit. It may stop the writing. */
void tw_outputs_watch(tw_outputs *outputs, tw_progress *progress, void *context);
/* Creates the folders on the way to `path`. Without a commit, those that stay empty are removed. */
tw_status tw_outputs_make_folders(tw_outputs *outputs, const char *path, tw_error *err);
/* Starts a file, creating its folders, and writes its first bytes. */
tw_status tw_outputs_add(tw_outputs *outputs, const char *path, const void *data, size_t size,
                         tw_error *err);
/* Continues the latest file. */
tw_status tw_outputs_append(tw_outputs *outputs, const void *data, size_t size, tw_error *err);
/* Completes the latest file, and gives the temporary path of the one that was added as `path`; NULL
 * if it was written directly. */
tw_status tw_outputs_staged(tw_outputs *outputs, const char *path, const char **temporary,
                            tw_error *err);
/* Has the commit remove an earlier run's file, and the subfolders of `folder` that this leaves
 * empty. Returns whether there is such a regular file. */
bool tw_outputs_remove(tw_outputs *outputs, const char *folder, const char *name);
tw_status tw_outputs_commit(tw_outputs *outputs, tw_error *err);

/* Fails as adding the file would if it is one that was read. It lets long work fail before it
 * starts. */
tw_status tw_check_not_read(const tw_arena *arena, const char *path, tw_error *err);

/* Creates, adds and commits, for one file. */
tw_status tw_write_file(tw_arena *arena, const char *path, const void *data, size_t size,
                        tw_error *err);

#endif
