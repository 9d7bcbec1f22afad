/* A graph that the caller built through the API. */
#include "driver/plugins.h"

static tw_claim claims(const tw_request *request) {
    return request->built ? TW_MINE_BY_CONTENT : TW_NOT_MINE;
}

static tw_status graph_of(const tw_request *request, const tw_named_tensors *inputs,
                          tw_graph **graph, tw_error *err) {
    (void)inputs, (void)err;
    *graph = tw_graph_copy(request->env.arena, request->built);
    return TW_OK;
}

const tw_kind tw_kind_built = {.name = "a built graph", .claims = claims, .graph = graph_of};
