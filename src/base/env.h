/* What a feature is lent by its caller: memory, threads, output files and ways to reach the user.
 */
#ifndef TW_BASE_ENV_H
#define TW_BASE_ENV_H

#include "base/file.h"
#include "base/pool.h"
#include "base/text.h"

typedef struct {
    tw_arena *arena;     /* the report's, so whatever the report points at goes here */
    tw_pool *pool;       /* may be NULL */
    tw_outputs *files;   /* the caller commits them after a success */
    const char *folder;  /* for results; NULL if the caller wants the report alone */
    tw_strings *written; /* the paths that the report names */
    tw_strings *results; /* the names of the files in `folder` */
    tw_strings *warnings;
    tw_progress *progress; /* may be NULL */
    void *progress_context;
} tw_env;

/* With no threads and no folder. From now on the arena logs the files that are read. */
tw_env tw_env_create(tw_arena *arena, tw_progress *progress, void *context);

void tw_warn(const tw_env *env, const char *format, ...) TW_PRINTF(2);

/* Fails if the user asks to stop. */
tw_status tw_tell_progress(const tw_env *env, int64_t done, int64_t total, const char *remark,
                           tw_error *err);

/* Adds a file to those that the caller will commit. */
tw_status tw_write_path(const tw_env *env, const char *path, const void *data, size_t size,
                        tw_error *err);
/* The path of a file in the folder for results, which the caller then adds to `files`. */
const char *tw_result_path(const tw_env *env, const char *name);
/* Adds a file within the folder for results, if there is one. `name` may have subfolders. */
tw_status tw_write_out(const tw_env *env, const char *name, const void *data, size_t size,
                       tw_error *err);

#endif
