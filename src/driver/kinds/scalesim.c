/* A SCALE-Sim topology as MODEL. */
#include "compat/scalesim/physical.h"
#include "driver/plugins.h"

static tw_claim claims(const tw_request *request) {
    bool is_table = tw_ends_with(request->model, ".csv") || tw_ends_with(request->model, ".tsv");
    return is_table ? TW_MINE_BY_NAME : TW_NOT_MINE;
}

static tw_status read_graph(const tw_request *request, const tw_named_tensors *inputs,
                            tw_graph **graph, tw_error *err) {
    (void)inputs;
    tw_dtype dtype = request->chip ? request->chip->matrix.input : TW_F32;
    if (tw_dtypes[dtype].is_float)
        dtype = TW_F32;
    else if (tw_dtypes[dtype].size == 0) /* graphs hold no packed types */
        dtype = TW_I8;
    tw_ratio sparsest = request->chip ? request->chip->matrix.sparsity : (tw_ratio){0, 1};

    tw_ss_topology topology;
    TW_TRY(tw_ss_read_topology(request->env.arena, request->model, TW_SS_EITHER, &topology,
                               request->env.warnings, err));
    return tw_ss_topology_graph(request->env.arena, &topology, dtype, sparsest, graph,
                                request->env.warnings, err);
}

const tw_kind tw_kind_scalesim = {
    .name = "a SCALE-Sim topology", .spelling = "FILE.csv", .claims = claims, .graph = read_graph};
