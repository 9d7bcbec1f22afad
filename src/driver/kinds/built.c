/* A graph that the caller built through the API. */
#include "driver/plugins.h"

static tw_claim claims(const tw_request *request) {
    return request->built ? TW_MINE_BY_CONTENT : TW_NOT_MINE;
}

static tw_status graph_of(const tw_request *request, const tw_named_tensors *inputs,
                          tw_graph **graph, tw_error *err) {
    (void)inputs, (void)err;
    /* With no spare capacity, whatever is added to the copy leaves the caller's lists alone. */
    tw_graph *copy = *graph = TW_CLONE(request->arena, request->built, 1);
    copy->arena = request->arena;
    copy->nodes.capacity = copy->nodes.count;
    copy->layers.capacity = copy->layers.count;
    copy->inputs.capacity = copy->inputs.count;
    copy->outputs.capacity = copy->outputs.count;
    return TW_OK;
}

const tw_kind tw_kind_built = {.name = "a built graph", .claims = claims, .graph = graph_of};
