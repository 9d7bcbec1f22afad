#include "base/env.h"

#include "base/path.h"
#include "base/reads.h"

tw_env tw_env_create(tw_arena *arena, tw_progress *progress, void *context) {
    tw_log_reads(arena);
    tw_env env = {.arena = arena,
                  .files = tw_outputs_create(arena),
                  .written = TW_NEW(arena, tw_strings, 1),
                  .results = TW_NEW(arena, tw_strings, 1),
                  .warnings = TW_NEW(arena, tw_strings, 1),
                  .progress = progress,
                  .progress_context = context};
    tw_outputs_watch(env.files, progress, context);
    return env;
}

void tw_warn(const tw_env *env, const char *format, ...) {
    tw_text text = {.arena = env->arena};
    va_list args;
    va_start(args, format);
    tw_vprint(&text, format, args);
    va_end(args);
    TW_PUSH(env->arena, *env->warnings, tw_text_string(&text));
}

tw_status tw_tell_progress(const tw_env *env, int64_t done, int64_t total, const char *remark,
                           tw_error *err) {
    if (env->progress && !env->progress(env->progress_context, done, total, remark ? remark : ""))
        return tw_fail(err, TW_INTERRUPTED, "interrupted");
    return TW_OK;
}

tw_status tw_write_path(const tw_env *env, const char *path, const void *data, size_t size,
                        tw_error *err) {
    TW_PUSH(env->arena, *env->written, path);
    return tw_outputs_add(env->files, path, data, size, err);
}

const char *tw_result_path(const tw_env *env, const char *name) {
    TW_PUSH(env->arena, *env->results, tw_format(env->arena, "%s", name));
    TW_PUSH(env->arena, *env->written, tw_path_in(env->arena, env->folder, name));
    return TW_LAST(*env->written);
}

tw_status tw_write_out(const tw_env *env, const char *name, const void *data, size_t size,
                       tw_error *err) {
    if (!env->folder)
        return TW_OK;
    return tw_outputs_add(env->files, tw_result_path(env, name), data, size, err);
}
