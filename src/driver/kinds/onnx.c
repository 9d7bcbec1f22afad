#include "driver/steps.h"
#include "driver/steps/reference.h"
#include "formats/onnx/import.h"
#include "formats/onnx/operators.h"
#include "train/statistics.h"

static tw_claim claims(const tw_request *request) {
    return tw_ends_with(request->model, ".onnx") ? TW_MINE_BY_NAME : TW_NOT_MINE;
}

static tw_onnx_bindings bindings_of(const tw_request *request, const tw_named_tensors *inputs) {
    tw_bound_dims bound = request->common.dims;
    tw_onnx_bound_dim *dims = TW_NEW(request->env.arena, tw_onnx_bound_dim, bound.count);
    for (int i = 0; i < bound.count; i++)
        dims[i] = (tw_onnx_bound_dim){bound.items[i].name, bound.items[i].size};
    tw_onnx_given *given = TW_NEW(request->env.arena, tw_onnx_given, inputs->count);
    for (int i = 0; i < inputs->count; i++)
        given[i] = (tw_onnx_given){inputs->items[i].name, inputs->items[i].tensor};
    return (tw_onnx_bindings){.dims = dims,
                              .dim_count = bound.count,
                              .given = given,
                              .given_count = inputs->count,
                              .values =
                                  request->runs_again ? TW_GIVEN_ARE_SAMPLES : TW_GIVEN_ARE_FINAL,
                              .measured = request->measured,
                              .from = request->common.from,
                              .outputs = request->common.outputs};
}

static tw_status import(const tw_request *request, const tw_named_tensors *inputs, tw_graph **graph,
                        tw_error *err) {
    tw_onnx_bindings bindings = bindings_of(request, inputs);
    tw_onnx_model *model;
    TW_TRY(tw_onnx_read(request->env.arena, request->model, &model, err));
    if (request->common.trains)
        tw_enter_training_mode(request->env.arena, model);
    tw_onnx_imported imported;
    TW_TRY(tw_onnx_import(request->env.arena, model, &bindings, &imported, err));
    *graph = imported.graph;
    return TW_OK;
}

static bool has_open_dimension(const tw_onnx_values *inputs) {
    for (int i = 0; i < inputs->count; i++)
        for (int d = 0; d < inputs->items[i].dims.count; d++)
            if (inputs->items[i].dims.items[d].size < 0)
                return true;
    return false;
}

static void describe_declared(const tw_onnx_values *values, tw_result_table *table,
                              tw_report *report) {
    for (int i = 0; i < values->count; i++) {
        const tw_figure row[] = {
            tw_figure_text("name", "name", values->items[i].name),
            tw_figure_text("type", "type", tw_onnx_value_text(report->arena, &values->items[i]))};
        tw_report_add_row(report, table, row, TW_LENGTH(row));
    }
}

/* People inspect a model to learn what to bind, so open dimensions are no error here. */
static tw_status inspect(const tw_request *request, tw_report *report, tw_error *err) {
    tw_onnx_model *model;
    TW_TRY(tw_onnx_read(request->env.arena, request->model, &model, err));
    tw_report_add(
        report, tw_figure_text("producer", *model->producer ? "producer" : NULL, model->producer));
    tw_report_add(
        report, tw_figure_integer("opset", "opset", "", tw_onnx_opset_version(&model->opsets, "")));
    tw_named_tensors inputs;
    TW_TRY(tw_read_inputs(request, &inputs, err));
    tw_onnx_values declared = tw_onnx_required_inputs(request->env.arena, model);
    const tw_common_settings *common = &request->common;
    bool needs_graph = inputs.count > 0 || common->dims.count > 0 || common->outputs.count > 0 ||
                       common->gradients.count > 0;
    if (needs_graph || !has_open_dimension(&declared)) {
        tw_graph *graph;
        TW_TRY(tw_load_plain_graph(request, &inputs, &graph, err));
        tw_describe_graph(graph, report);
        return TW_OK;
    }
    tw_onnx_catalogue catalogue = tw_onnx_catalogue_create(request->env.arena, model);
    tw_error lacking;
    if (tw_onnx_check_supported(&catalogue, &lacking) != TW_OK)
        TW_PUSH(report->arena, report->result.notes,
                tw_format(report->arena, "%s", lacking.message));
    describe_declared(&declared, tw_report_add_table(report, "inputs", "Inputs"), report);
    describe_declared(&model->graph.outputs, tw_report_add_table(report, "outputs", "Outputs"),
                      report);
    TW_PUSH(report->arena, report->result.notes,
            "bind the inputs' open dimensions with --dim NAME=N to see operators and MACs");
    return TW_OK;
}

static const tw_reference_settings defaults;

static const tw_option_row options[] = {
    {TW_COMMON("dim")},
    {TW_COMMON("input")},
    {TW_COMMON("output"), .actions = "inspect"},
    {TW_COMMON("grad"), .actions = "inspect"},
    {TW_OPTION("reference", "FILE.onnx",
               "compare with this model on the host, such as the one before quantize"),
     TW_AS_TEXT(tw_reference_settings, reference), .actions = "check", .file = TW_READS},
    {0}};

const tw_kind tw_kind_onnx = {.name = "an ONNX model",
                              .spelling = "FILE.onnx",
                              .options = TW_OPTION_TABLE(options, defaults),
                              .claims = claims,
                              .graph = import,
                              .inspect = inspect};
