/* A Tile Operation Graph as MODEL. */
#include "driver/steps/tog.h"

static tw_claim claims(const tw_request *request) {
    bool is_mine = tw_ends_with(request->model, ".onnx") &&
                   tw_tog_is_graph(request->env.arena, request->model);
    return is_mine ? TW_MINE_BY_CONTENT : TW_NOT_MINE;
}

static tw_status inspect(const tw_request *request, tw_report *report, tw_error *err) {
    const tw_tog_model_settings *settings = request->kind_settings;
    tw_tog_graph graph;
    tw_tog_attributes attributes;
    TW_TRY(tw_tog_read(request->env.arena, request->model, tw_tog_given_unit(&settings->options),
                       &graph, request->env.warnings, err));
    TW_TRY(
        tw_tog_read_attributes(request->env.arena, settings->attributes, &graph, &attributes, err));
    tw_tog_print(&report->text, &graph);
    tw_report_add(report, tw_figure_text("kernel", "kernel", graph.name));
    tw_report_add(report, tw_figure_integer("nodes", "nodes", "", graph.nodes.count));
    tw_report_add(report,
                  tw_figure_integer("systolic_size", "array edge", "", graph.systolic_size));
    return TW_OK;
}

static const tw_tog_model_settings defaults;

static const tw_option_row options[] = {
    {TW_OPTION("attributes", "FILE", "the TOG's attribute file"),
     TW_AS_TEXT(tw_tog_model_settings, attributes), .actions = TW_TOG_TIMING " inspect",
     .file = TW_READS},
    {TW_OPTION("partition", "N", "the partition of cores that runs the TOG (default: 0)"),
     TW_AS_TEXT(tw_tog_model_settings, partition), .actions = TW_TOG_TIMING},
    TW_TOG_OPTIONS(tw_tog_model_settings),
    {0}};

const tw_kind tw_kind_tog = {.name = "a Tile Operation Graph",
                             .spelling = "FILE.onnx",
                             .options = TW_OPTION_TABLE(options, defaults),
                             .claims = claims,
                             .sim = tw_time_tog,
                             .inspect = inspect};
