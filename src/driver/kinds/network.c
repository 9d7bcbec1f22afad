/* A spiking network, from its JSON file or from the API. */
#include "driver/steps/spiking.h"
#include "snn/files/network_file.h"

#include <unistd.h>

static tw_claim claims(const tw_request *request) {
    if (request->network)
        return TW_MINE_BY_CONTENT;
    if (!tw_ends_with(request->model, ".json") || access(request->model, F_OK) != 0)
        return TW_NOT_MINE;
    return tw_looks_like_network_file(request->env.arena, request->model) ? TW_MINE_BY_CONTENT
                                                                          : TW_MINE_BY_NAME;
}

TW_SPIKING_WORK(simulate, tw_network_simulate)
TW_SPIKING_WORK(run, tw_network_run)
TW_SPIKING_WORK(check, tw_network_check)
TW_SPIKING_WORK(compile, tw_network_compile)
TW_SPIKING_WORK(inspect, tw_network_inspect)

static const tw_snn_settings defaults;

static const tw_option_row options[] = {TW_PLACEMENT_OPTIONS, {0}};

const tw_kind tw_kind_network = {.name = "a spiking network",
                                 .spelling = "FILE.json",
                                 .options = TW_OPTION_TABLE(options, defaults),
                                 .claims = claims,
                                 .sim = simulate,
                                 .run = run,
                                 .check = check,
                                 .compile = compile,
                                 .inspect = inspect};
