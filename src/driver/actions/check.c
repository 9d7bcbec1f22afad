#include "driver/steps.h"
#include "driver/steps/reference.h"
#include "driver/steps/sizes.h"
#include "host/check/compare.h"

#include <inttypes.h>
#include <math.h>

/* What a deep network may lose to 8 bits, as a share of a value's range. */
#define REFERENCE_TOLERANCE 0.3
#define NOTABLE_DRIFT 0.1

static const char *reference_of(const tw_request *request) {
    const tw_reference_settings *settings = request->kind_settings;
    return request->kind == &tw_kind_onnx ? settings->reference : NULL;
}

typedef struct {
    double tolerance; /* negative if each layer is held to what its rounding explains */
    tw_report *report;
    bool is_brief;
} reporter;

static const char *explain_layer(tw_arena *arena, const tw_verdict *layer) {
    bool by_rms = layer->difference.relative <= layer->allowed;
    return tw_format(arena,
                     "on the chip's own inputs its %serror of %.3g is above the %.3g that rounding "
                     "explains. %s; --fusion none judges the stage's layers apart",
                     by_rms ? "rms " : "",
                     by_rms ? layer->difference.rms : layer->difference.relative,
                     by_rms ? layer->allowed_rms : layer->allowed, layer->fault);
}

/* NULL if it holds. */
static const char *fault_of(const reporter *r, const tw_verdict *verdict) {
    tw_arena *arena = r->report->arena;
    const tw_difference *difference = &verdict->difference;
    if (r->tolerance < 0 && verdict->kind)
        return verdict->fault ? explain_layer(arena, verdict) : NULL;
    if (r->tolerance < 0)
        return isfinite(difference->error)
                   ? NULL
                   : "it has an error of inf, as the chip's types overflow or its rounding gives a "
                     "NaN; try a wider --dtype, and --output on earlier values";
    /* A quantised value may fall on either side of a rounding boundary. */
    bool is_one_step =
        (verdict->dtype == TW_I8 || verdict->dtype == TW_U8) && difference->error <= 1;
    if (difference->relative <= r->tolerance || is_one_step)
        return NULL;
    return tw_format(arena, "its error of %.3g is above %.3g", difference->relative, r->tolerance);
}

/* Returns the largest error. */
static double add_table(const reporter *r, const char *key, const char *what,
                        const tw_verdicts *verdicts) {
    tw_report *report = r->report;
    tw_result_table *table = tw_report_add_table(report, key, NULL);
    double worst = 0;
    for (int i = 0; i < verdicts->count; i++) {
        const tw_verdict *verdict = &verdicts->items[i];
        const tw_difference *difference = &verdict->difference;
        const char *fault = fault_of(r, verdict);
        double allowed = r->tolerance >= 0 ? r->tolerance : verdict->kind ? verdict->allowed : NAN;
        const tw_figure row[] = {
            tw_figure_text("name", what, verdict->name),
            tw_figure_text("kind", "kind", verdict->kind),
            tw_figure_real("largest_difference", "difference", "", difference->error),
            tw_figure_real("range", "range", "", difference->range),
            tw_figure_real("error", verdict->kind ? "error" : "drift", "", difference->relative),
            tw_figure_real("rms_error", verdict->kind ? "rms error" : "rms drift", "",
                           difference->rms),
            isnan(allowed) ? tw_figure_text("allowed", NULL, NULL)
                           : tw_figure_real("allowed", "allowed", "", allowed),
            tw_figure_text("verdict", "verdict", fault ? "too large" : "ok")};
        if (fault || !r->is_brief || !verdict->kind)
            tw_report_add_row(report, table, row, TW_LENGTH(row));
        if (fault && !report->failure)
            report->failure = tw_format(report->arena, "the check fails, first at %s '%s': %s",
                                        what, verdict->name, fault);
        worst = fmax(worst, difference->relative);
    }
    return worst;
}

static void report_comparison(const reporter *r, const tw_comparison *comparison) {
    tw_report *report = r->report;
    double worst = add_table(r, "layers", "layer", &comparison->layers);
    double drift = add_table(r, "outputs", "output", &comparison->outputs);
    tw_report_add(report, tw_figure_real("layer_error", "largest error of a layer", "", worst));
    tw_report_add(report, tw_figure_real("error", "drift at the output", "", drift));
    tw_report_add(report, tw_figure_real("tolerance", r->tolerance < 0 ? NULL : "tolerance", "",
                                         r->tolerance < 0 ? TW_LEAST_TOLERANCE : r->tolerance));
    if (!report->failure && r->tolerance < 0 && drift > NOTABLE_DRIFT)
        TW_PUSH(report->arena, report->result.notes,
                "the program is right, but the model magnifies rounding, so its outputs are far "
                "from the host's; --tolerance sets a limit on that");
}

/* The chip's rounding may change a size that depends on data. */
static void note_changed_size(const tw_tape *tape, tw_report *report) {
    const tw_data_sizes *sizes = &tw_tape_summarise(tape)->graph->sizes;
    for (int i = 0; i < sizes->count; i++)
        if (tw_tape_size(tape, i) != sizes->items[i].size) {
            TW_PUSH(report->arena, report->result.notes,
                    tw_format(report->arena,
                              "the size of '%s' is %" PRId64 " on the chip and %" PRId64
                              " on the host; both ran at the host's sizes",
                              sizes->items[i].name, tw_tape_size(tape, i), sizes->items[i].size));
            return;
        }
}

static tw_status check_graph(const tw_request *request, tw_report *report, tw_error *err) {
    const tw_common_settings *common = &request->common;
    bool exact = common->numerics == TW_NUMERICS_F32;
    uint64_t seed = common->seed < 0 ? 0 : (uint64_t)common->seed;
    tw_named_tensors given;
    TW_TRY(tw_read_inputs(request, &given, err));
    const char *reference = reference_of(request);
    tw_paired_graphs pair = {0};
    tw_tensor *inputs;
    for (bool is_stale = true; is_stale;) {
        TW_TRY(reference ? tw_load_paired_graphs(request, reference, &given, &pair, err)
                         : tw_load_graph(request, &given, &pair.model, err));
        TW_TRY(tw_complete_inputs(request, pair.model, &seed, &given, &inputs, &is_stale, err));
    }
    tw_tape *tape;
    TW_TRY(tw_compile_tape(request, pair.model, &tape, err));
    tw_cpu *cpu = tw_cpu_create(request->env.arena, request->env.pool);
    tw_comparison comparison = {0};
    tw_status status =
        reference ? tw_tape_compare_with(request->env.arena, cpu, tape, exact, pair.reference,
                                         &pair.layers, inputs, &comparison, err)
                  : tw_tape_compare(request->env.arena, cpu, tape, exact, inputs, &comparison, err);
    if (status != TW_OK)
        return tw_context(err, "%s", request->model);
    double tolerance = common->tolerance < 0 && reference ? REFERENCE_TOLERANCE : common->tolerance;
    report_comparison(&(reporter){tolerance, report, common->brief}, &comparison);
    note_changed_size(tape, report);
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
