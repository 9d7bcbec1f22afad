/* The files that a command has read, so that it replaces none of them and can tell when one
 * changes. Whatever is read through base/file.h is noted in the log of the arena that it is read
 * into. */
#ifndef TW_BASE_READS_H
#define TW_BASE_READS_H

#include "base/arena.h"

#include <stdbool.h>

/* Any thread may use it. */
typedef struct tw_reads tw_reads;

/* Gives the arena a log, unless it has one. The log dies with the arena. */
void tw_log_reads(tw_arena *arena);
/* The arena's log, or NULL. A child starts with its parent's. */
tw_reads *tw_reads_of(const tw_arena *arena);
/* `reads` may be NULL, for a working file that is meant to be replaced. */
void tw_set_reads(tw_arena *arena, tw_reads *reads);

/* The file need not exist. Without a log it does nothing. */
tw_status tw_note_read(tw_arena *arena, const char *path, tw_error *err);

/* The path by which the regular file at `path` was read, through whatever links, or NULL. */
const char *tw_read_as(const tw_arena *arena, const char *path);

/* Text that differs once the file at a path has been written, replaced, created or removed. */
typedef struct {
    char text[112];
} tw_file_stamp;

tw_file_stamp tw_stamp_of(const char *path);

typedef struct {
    const char *path;
    tw_file_stamp stamp;
    bool has_changed; /* since an earlier entry of this path */
} tw_read;

/* The log's entries in order; false past the last. */
bool tw_read_at(const tw_arena *arena, int index, tw_read *read);

#endif
