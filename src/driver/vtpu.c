#include "driver/vtpu.h"

tw_status tw_require_vtpu(const tw_request *request, tw_error *err) {
    if (!request->chip)
        return tw_fail(err, TW_BAD_USAGE, "%s needs --chip vtpu", request->action);
    if (!tw_is_vtpu(request->chip))
        return tw_fail(err, TW_UNSUPPORTED, "%s: %s does not run vTPU code; use --chip vtpu",
                       request->model, request->chip->name);
    return TW_OK;
}

tw_status tw_read_vtpu_program(const tw_request *request, tw_vtpu_program *program, tw_error *err) {
    TW_TRY(tw_require_vtpu(request, err));
    tw_vtpu_text_options options = {request->chip, tw_option_list(request, "define"),
                                    request->warnings};
    return tw_vtpu_read(request->arena, request->model, &options, program, err);
}
