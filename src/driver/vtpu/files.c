#include "driver/vtpu/files.h"

tw_status tw_require_vtpu(const tw_request *request, tw_error *err) {
    if (!request->chip)
        return tw_fail(err, TW_BAD_USAGE, "%s needs --chip vtpu", request->action);
    if (!tw_is_vtpu(request->chip))
        return tw_fail(err, TW_UNSUPPORTED, "%s: %s does not run vTPU code; use --chip vtpu",
                       request->model, request->chip->name);
    return TW_OK;
}

tw_status tw_read_vtpu_program(const tw_request *request, const char *path,
                               const tw_strings *symbols, tw_vtpu_program *program, tw_error *err) {
    TW_TRY(tw_require_vtpu(request, err));
    tw_vtpu_text_options options = {request->chip, *symbols, request->env.warnings};
    return tw_vtpu_read(request->env.arena, path, &options, program, err);
}

tw_status tw_append_vtpu_words(const tw_request *request, const tw_vtpu_program *program,
                               tw_vtpu_printer *print, tw_error *err) {
    enum { CHUNK = 64 << 10, LONG_LINE = 1 << 10 }; /* one small buffer saves page faults */
    tw_arena *scratch = tw_arena_create(request->env.arena);
    tw_text text = {.arena = scratch};
    tw_reserve(&text, CHUNK + LONG_LINE);
    for (int pc = 0; pc < program->count; text.length = 0) {
        while (pc < program->count && text.length < CHUNK)
            print(&text, program, pc++);
        TW_TRY(tw_outputs_append(request->env.files, text.bytes, text.length, err));
    }
    tw_arena_destroy(scratch);
    return TW_OK;
}
