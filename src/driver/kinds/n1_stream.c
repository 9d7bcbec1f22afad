/* N1 commands, as bytes or as a listing. */
#include "driver/steps/spiking.h"

static tw_claim claims(const tw_request *request) {
    bool is_mine = tw_ends_with(request->model, ".bin") || tw_ends_with(request->model, ".n1");
    return is_mine ? TW_MINE_BY_NAME : TW_NOT_MINE;
}

static tw_status run(const tw_request *request, tw_report *report, tw_error *err) {
    TW_TRY(tw_require_chip(request, err));
    return tw_perform_spiking(tw_n1_stream_run, request, report, err);
}

TW_SPIKING_WORK(simulate, tw_n1_stream_simulate)
TW_SPIKING_WORK(compile, tw_n1_stream_compile)

static const tw_snn_settings defaults;

const tw_kind tw_kind_n1_stream = {.name = "N1 commands",
                                   .spelling = "FILE.bin, FILE.n1",
                                   .options = TW_OPTION_TABLE(NULL, defaults),
                                   .claims = claims,
                                   .sim = simulate,
                                   .run = run,
                                   .compile = compile};
