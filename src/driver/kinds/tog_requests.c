/* TOGSim's request file as MODEL. */
#include "driver/steps/tog.h"

static tw_claim claims(const tw_request *request) {
    return tw_tog_is_request_file(request->env.arena, request->model) ? TW_MINE_BY_CONTENT
                                                                      : TW_NOT_MINE;
}

static const tw_tog_model_settings defaults;

static const tw_option_row options[] = {TW_TOG_OPTIONS(tw_tog_model_settings), {0}};

const tw_kind tw_kind_tog_requests = {.name = "a TOGSim request file",
                                      .spelling = "FILE.trace",
                                      .options = TW_OPTION_TABLE(options, defaults),
                                      .claims = claims,
                                      .sim = tw_time_tog};
