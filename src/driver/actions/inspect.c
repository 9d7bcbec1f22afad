#include "driver/steps.h"

static tw_status inspect(const tw_request *request, tw_report *report, tw_error *err) {
    report->result.model = request->model;
    if (request->kind->inspect)
        return request->kind->inspect(request, report, err);
    tw_named_tensors inputs;
    TW_TRY(tw_read_inputs(request, &inputs, err));
    tw_graph *graph;
    TW_TRY(tw_load_plain_graph(request, &inputs, &graph, err));
    tw_describe_graph(graph, report);
    return TW_OK;
}

const tw_action tw_action_inspect = {.name = "inspect", .takes_model = true, .perform = inspect};
