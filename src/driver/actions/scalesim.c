#include "compat/scalesim/run.h"
#include "driver/plugins.h"

#include <strings.h>

enum { YES, NO };

typedef struct {
    tw_ss_job job;
    const char *input_type; /* as in SCALE-Sim, anything but gemm is conv */
    int saves_traces;
} settings;

static tw_status perform(const tw_request *request, tw_report *report, tw_error *err) {
    const settings *own = request->action_settings;
    tw_ss_job job = own->job;
    job.kind = strcasecmp(own->input_type, "gemm") == 0 ? TW_SS_GEMM : TW_SS_CONV;
    job.traces = own->saves_traces == YES;
    job.outputs = request->env.files;
    return tw_ss_run(request->env.arena, request->env.pool, &job, &report->text, &report->warnings,
                     err);
}

static const char *const answers[] = {[YES] = "Y", [NO] = "N", NULL};

static const settings defaults = {.input_type = "conv", .saves_traces = YES};

static const tw_option_row options[] = {
    {TW_OPTION("config", "FILE", "the configuration (default: ./configs/scale.cfg)"),
     TW_AS_TEXT(settings, job.config), .about.letter = 'c', .file = TW_READS},
    {TW_OPTION("topology", "FILE", "the layers (default: the configuration's TopologyCsvLoc)"),
     TW_AS_TEXT(settings, job.topology), .about.letter = 't', .file = TW_READS},
    {TW_OPTION("layout", "FILE", "a layout file, which changes no result"),
     TW_AS_TEXT(settings, job.layout), .about.letter = 'l', .file = TW_READS},
    {TW_OPTION("path", "DIR", "reports go to DIR/<run_name> (default: ./results)"),
     TW_AS_TEXT(settings, job.folder), .about.letter = 'p'},
    {TW_OPTION("input-type", "conv|gemm", "what the topology's rows are (default: conv)"),
     TW_AS_TEXT(settings, input_type), .about.letter = 'i'},
    {TW_OPTION("save-traces", "Y|N", "whether to write the traces (default: Y)"),
     TW_AS_CHOICE(settings, saves_traces, answers), .about.letter = 's'},
    {0}};

const tw_action tw_action_scalesim = {
    .name = "scalesim", .options = TW_OPTION_TABLE(options, defaults), .perform = perform};
