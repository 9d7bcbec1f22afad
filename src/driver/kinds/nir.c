/* A NIR graph: on the host in floating point, or quantised on to N1. */
#include "driver/steps/spiking.h"
#include "snn/nir/host.h"

static tw_claim claims(const tw_request *request) {
    return tw_ends_with(request->model, ".nir") ? TW_MINE_BY_NAME : TW_NOT_MINE;
}

TW_SPIKING_WORK(simulate, tw_nir_graph_simulate)
TW_SPIKING_WORK(run, tw_nir_graph_run)
TW_SPIKING_WORK(check, tw_nir_graph_check)
TW_SPIKING_WORK(compile, tw_nir_graph_compile)
TW_SPIKING_WORK(inspect, tw_nir_graph_inspect)

static const tw_snn_settings defaults;

#define RUNNING "sim run check compile"

static const tw_option_row options[] = {
    {TW_OPTION("dt", "SECONDS", "the step, in the unit of the graph's time constants"),
     TW_AS_REAL(tw_snn_settings, dt, 1e-15, 1e15), .actions = RUNNING},
    {TW_OPTION("steps", "N", "how many (default: as the inputs have, or 100)"),
     TW_AS_INTEGER(tw_snn_settings, steps, 1, TW_NIR_MOST_VALUES), .actions = RUNNING},
    {TW_OPTION("batched", NULL, "inputs and outputs are [samples, steps, ...]"),
     TW_AS_FLAG(tw_snn_settings, is_batched), .actions = "run check"},
    {TW_OPTION("resolution", "N", "N1's units for a threshold (default: from 1024 to 16384)"),
     TW_AS_REAL(tw_snn_settings, resolution, 1, INT16_MAX - 1), .actions = RUNNING},
    {TW_COMMON("input"), .actions = RUNNING},
    {TW_COMMON("seed"), .actions = RUNNING},
    {TW_COMMON("tolerance"), .actions = "check"},
    TW_PLACEMENT_OPTIONS,
    {0}};

const tw_kind tw_kind_nir = {.name = "a NIR graph",
                             .spelling = "FILE.nir",
                             .options = TW_OPTION_TABLE(options, defaults),
                             .claims = claims,
                             .sim = simulate,
                             .run = run,
                             .check = check,
                             .compile = compile,
                             .inspect = inspect};
