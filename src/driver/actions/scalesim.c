#include "compat/scalesim/run.h"
#include "driver/plugins.h"

#include <strings.h>

static const tw_option options[] = {
    {"config", "FILE", "the configuration (default: ./configs/scale.cfg)", .letter = 'c'},
    {"topology", "FILE", "the layers (default: the configuration's TopologyCsvLoc)", .letter = 't'},
    {"layout", "FILE", "a layout file, which changes no result", .letter = 'l'},
    {"path", "DIR", "reports go to DIR/<run_name> (default: ./results)", .letter = 'p'},
    {"input-type", "conv|gemm", "what the topology's rows are (default: conv)", .letter = 'i'},
    {"save-traces", "Y|N", "whether to write the traces (default: Y)", .letter = 's'},
    {0}};

static tw_status perform(const tw_request *request, tw_report *report, tw_error *err) {
    static const char *const answers[] = {"Y", "N", NULL};
    int answer = 0;
    TW_TRY(tw_option_choice(request, "save-traces", answers, &answer, err));
    const char *type = tw_option_text(request, "input-type");
    tw_ss_job job = {.config = tw_option_text(request, "config"),
                     .topology = tw_option_text(request, "topology"),
                     .layout = tw_option_text(request, "layout"),
                     .folder = tw_option_text(request, "path"),
                     .kind = type && strcasecmp(type, "gemm") == 0 ? TW_SS_GEMM : TW_SS_CONV,
                     .traces = answer == 0,
                     .outputs = request->files};
    return tw_ss_run(request->arena, request->pool, &job, &report->text, &report->warnings, err);
}

const tw_action tw_action_scalesim = {.name = "scalesim", .options = options, .perform = perform};
