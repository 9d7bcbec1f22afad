#include "driver/steps.h"

static tw_status disassemble(const tw_request *request, tw_report *report, tw_error *err) {
    TW_TRY(tw_require_chip(request, err));
    if (!request->model)
        return tw_fail(err, TW_BAD_USAGE, "disasm needs a file");
    for (const tw_backend *const *backend = tw_backends; *backend; backend++)
        if ((*backend)->disassemble && (*backend)->claims(request->chip))
            return (*backend)->disassemble(request, report, err);
    return tw_fail(err, TW_UNSUPPORTED, "%s has no instruction set to disassemble",
                   request->chip->name);
}

static const tw_option_row options[] = {{TW_COMMON("chip")}, {TW_COMMON("set")}, {0}};

const tw_action tw_action_disasm = {
    .name = "disasm", .options.rows = options, .perform = disassemble};
