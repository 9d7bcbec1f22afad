#include "driver/plugins.h"
#include "driver/vtpu/files.h"
#include "targets/vtpu/target.h"

static tw_status disassemble(const tw_request *request, tw_report *report, tw_error *err) {
    tw_vtpu_program program;
    TW_TRY(tw_read_vtpu_program(request, request->model, &(tw_strings){0}, &program, err));
    tw_vtpu_print_assembly(&report->text, &program, tw_vtpu_is_base(request->chip));
    return TW_OK;
}

const tw_backend tw_backend_vtpu = {
    .claims = tw_is_vtpu, .target = &tw_vtpu_target, .disassemble = disassemble};
