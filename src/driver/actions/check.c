#include "chip/mesh.h"
#include "driver/steps.h"
#include "driver/steps/reference.h"
#include "host/compare.h"

#include <math.h>

/* What a deep network loses to each format, as a share of a value's range: about a dozen of the
 * format's rounding steps, and for f32 the effect of adding in another order. A wrong address
 * gives an error near 1. */
static const double format_tolerances[TW_DTYPE_COUNT] = {
    [TW_F32] = 2e-4,      [TW_F64] = 2e-4,   [TW_F16] = 1e-2,   [TW_BF16] = 5e-2,
    [TW_BFP8] = 1e-1,     [TW_FP8] = 3e-1,   [TW_BFP4] = 7e-1,  [TW_TF32] = 1e-2,
    [TW_FP8_E5M2] = 5e-1, [TW_MXFP8] = 3e-1, [TW_MXFP4] = 7e-1, [TW_NVFP4] = 7e-1};

/* A mesh cuts its factors to 5 or 7 bits, and the errors of cutting all have one sign. */
static const double fidelity_tolerances[TW_HIFI4 + 1] = {[TW_LOFI] = 5e-1, [TW_HIFI2] = 1e-1};

static const char *reference_of(const tw_request *request) {
    const tw_reference_settings *settings = request->kind_settings;
    return request->kind == &tw_kind_onnx ? settings->reference : NULL;
}

static double default_tolerance(const tw_request *request, const tw_graph *graph, bool exact) {
    double tolerance = format_tolerances[reference_of(request) ? TW_FP8 : TW_F32];
    for (tw_id id = 0; id < graph->nodes.count; id++)
        tolerance = fmax(tolerance, format_tolerances[tw_node_at(graph, id)->type.dtype]);
    if (exact)
        return tolerance;
    tw_dtype stored = request->common.dtype < 0 ? TW_F32 : (tw_dtype)request->common.dtype;
    const tw_dtype formats[] = {stored, request->chip->matrix.input,
                                request->chip->matrix.accumulate};
    for (int i = 0; i < TW_LENGTH(formats); i++)
        tolerance = fmax(tolerance, format_tolerances[formats[i]]);
    const tw_mesh *mesh = tw_mesh_of(request->chip);
    if (mesh)
        tolerance = fmax(tolerance, fidelity_tolerances[mesh->fidelity]);
    for (const tw_backend *const *backend = tw_backends; *backend; backend++)
        if ((*backend)->tolerance && (*backend)->claims(request->chip))
            tolerance = fmax(tolerance, (*backend)->tolerance(request->chip));
    return tolerance;
}

typedef struct {
    const tw_graph *graph;
    double tolerance;
    tw_report *report;
    bool is_brief;
} judge;

static bool is_allowed(const judge *by, const tw_difference *difference) {
    /* A quantised value may fall on either side of a rounding boundary. */
    tw_dtype dtype = tw_node_at(by->graph, difference->node)->type.dtype;
    bool is_one_step = (dtype == TW_I8 || dtype == TW_U8) && difference->error <= 1;
    return difference->relative <= by->tolerance || is_one_step;
}

static void add_row(const judge *by, tw_result_table *table, const char *what, const char *name,
                    const char *kind, const tw_difference *difference) {
    bool allowed = is_allowed(by, difference);
    const tw_figure row[] = {
        tw_figure_text("name", what, name),
        tw_figure_text("kind", "kind", kind),
        tw_figure_real("largest_difference", "difference", "", difference->error),
        tw_figure_real("range", "range", "", difference->range),
        tw_figure_real("error", "error", "", difference->relative),
        tw_figure_real("rms_error", "rms error", "", difference->rms),
        tw_figure_text("verdict", "verdict", allowed ? "ok" : "too large")};
    if (!allowed || !by->is_brief || !kind)
        tw_report_add_row(by->report, table, row, TW_LENGTH(row));
    if (!allowed && !by->report->failure)
        by->report->failure = tw_format(
            by->report->arena, "the check fails, first at %s '%s': its error of %.3g is above %.3g",
            what, name, difference->relative, by->tolerance);
}

static void judge_comparison(const judge *by, const tw_comparison *comparison) {
    tw_report *report = by->report;
    tw_result_table *table = tw_report_add_table(report, "layers", NULL);
    for (int i = 0; i < comparison->layers.count; i++) {
        const tw_difference *difference = &comparison->layers.items[i];
        const tw_layer *layer = &by->graph->layers.items[difference->layer];
        add_row(by, table, "layer", layer->name, layer->kind, difference);
    }
    table = tw_report_add_table(report, "outputs", NULL);
    double worst = 0;
    for (int i = 0; i < comparison->outputs.count; i++) {
        const tw_difference *difference = &comparison->outputs.items[i];
        add_row(by, table, "output", by->graph->outputs.items[i].name, NULL, difference);
        worst = fmax(worst, difference->relative);
    }
    tw_report_add(report, tw_figure_real("error", "output error", "", worst));
    tw_report_add(report, tw_figure_real("tolerance", "tolerance", "", by->tolerance));
}

static tw_status check_graph(const tw_request *request, tw_report *report, tw_error *err) {
    const tw_common_settings *common = &request->common;
    bool exact = common->numerics == TW_NUMERICS_F32;
    int64_t seed = common->seed < 0 ? 0 : common->seed;
    tw_named_tensors given;
    TW_TRY(tw_read_inputs(request, &given, err));
    const char *reference = reference_of(request);
    tw_paired_graphs pair = {0};
    TW_TRY(reference ? tw_load_paired_graphs(request, reference, &given, &pair, err)
                     : tw_load_graph(request, &given, &pair.model, err));
    const tw_graph *graph = pair.model;
    double tolerance =
        common->tolerance < 0 ? default_tolerance(request, graph, exact) : common->tolerance;
    judge by = {graph, tolerance, report, common->brief};

    tw_tape *tape;
    TW_TRY(tw_compile_tape(request, graph, &tape, err));
    tw_tensor *inputs;
    TW_TRY(tw_bind_inputs(request->env.arena, graph, &given, &(uint64_t){(uint64_t)seed}, &inputs,
                          err));
    tw_cpu *cpu = tw_cpu_create(request->env.arena, request->env.pool);
    tw_comparison comparison = {0};
    tw_status status =
        reference ? tw_tape_compare_with(request->env.arena, cpu, tape, exact, pair.reference,
                                         &pair.layers, inputs, &comparison, err)
                  : tw_tape_compare(request->env.arena, cpu, tape, exact, inputs, &comparison, err);
    if (status != TW_OK)
        return tw_context(err, "%s", request->model);
    judge_comparison(&by, &comparison);
    tw_list_host_layers(tape, report);
    return TW_OK;
}

static tw_status check(const tw_request *request, tw_report *report, tw_error *err) {
    TW_TRY(tw_require_chip(request, err));
    TW_TRY((request->kind->check ? request->kind->check : check_graph)(request, report, err));
    report->result.model = request->model;
    report->result.chip = request->chip->name;
    tw_report_add(report,
                  tw_figure_text("verdict", "check", report->failure ? "failed" : "passed"));
    return TW_OK;
}

static const tw_option_row options[] = {
    {TW_COMMON("chip")}, {TW_COMMON("set")}, {TW_COMMON("csv")}, {0}};

const tw_action tw_action_check = {
    .name = "check", .options.rows = options, .takes_model = true, .perform = check};
