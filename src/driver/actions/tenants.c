#include "serve/tenants/tenants.h"
#include "driver/perform.h"
#include "driver/steps/tog.h"

typedef struct {
    tw_tenants_settings tenants;
    tw_tog_options options;
} settings;

/* The request that `sim` would have for the tenant's model, with this action's common options. */
static tw_status start_model(const tw_request *request, const tw_tenant_model *wanted,
                             tw_request *model, tw_error *err) {
    tw_arena *arena = request->env.arena;
    tw_request job = {.model = wanted->tenant->model};
    TW_PUSH(arena, job.settings, (tw_setting){"threads", "1"});
    if (wanted->tenant->attributes)
        TW_PUSH(arena, job.settings, (tw_setting){"attributes", wanted->tenant->attributes});
    for (int i = 0; i < wanted->dims.count; i++)
        TW_PUSH(arena, job.settings, (tw_setting){"dim", wanted->dims.items[i]});
    if (tw_start_request(arena, arena, &job, "sim", model, err) != TW_OK)
        return err->status = TW_BAD_INPUT;
    tw_bound_dims dims = model->common.dims;
    model->common = request->common;
    model->common.dims = dims;
    if (wanted->takes_turns && model->common.fusion == TW_FUSION_MAX)
        model->common.fusion = TW_FUSION_VENDOR;
    model->env = request->env;
    model->chip = wanted->chip;
    return TW_OK;
}

static tw_status load_model(const void *context, const tw_tenant_model *wanted, tw_tape **tape,
                            tw_tog_steps *steps, tw_error *err) {
    const tw_request *request = context;
    const settings *own = request->action_settings;
    tw_request model;
    TW_TRY(start_model(request, wanted, &model, err));
    if (model.kind == &tw_kind_tog || model.kind == &tw_kind_tog_requests) {
        tw_tog_model_settings tog = {own->options, .attributes = wanted->tenant->attributes};
        return tw_read_tog_steps(&model, &tog, wanted->config, steps, err);
    }
    if (wanted->chip->cores == 0)
        return tw_fail(err, TW_BAD_INPUT, "partition %d has no dense core", wanted->partition);
    if (!model.kind->graph)
        return tw_fail(err, TW_UNSUPPORTED, "%s cannot be a tenant", model.kind->name);
    tw_graph *graph;
    TW_TRY(tw_load_graph(&model, &(tw_named_tensors){0}, &graph, err));
    return tw_compile_tape(&model, graph, tape, err);
}

static tw_status perform(const tw_request *request, tw_report *report, tw_error *err) {
    if (!request->model)
        return tw_fail(err, TW_BAD_USAGE, "tenants needs a file of requests");
    TW_TRY(tw_require_chip(request, err));
    tw_tenants_settings tenants = ((const settings *)request->action_settings)->tenants;
    tenants.path = request->model;
    tenants.chip = request->chip;
    tenants.timeline = tw_read_timing_options(request).timeline;
    tenants.load = load_model;
    tenants.load_context = request;
    TW_TRY(tw_simulate_tenants(&request->env, &tenants, report, err));
    for (int i = 0; i < request->chip_notes.count; i++)
        TW_PUSH(report->arena, report->result.notes, request->chip_notes.items[i]);
    return TW_OK;
}

static const char *const policies[] = {
    [TW_POLICY_FIFO] = "fifo", [TW_POLICY_ROUND_ROBIN] = "round-robin", NULL};

static const settings defaults = {.tenants.max_batch = 1};

static const tw_option_row options[] = {
    {TW_COMMON("chip")},
    {TW_COMMON("set")},
    {TW_OPTION("partitions", "N,N,...",
               "the cores in each partition (default: as the chip has them)"),
     TW_AS_TEXT(settings, tenants.partitions)},
    {TW_OPTION("policy", "fifo|round-robin",
               "whose kernel a partition launches next (default: fifo)"),
     TW_AS_CHOICE(settings, tenants.policy, policies)},
    {TW_OPTION("max-batch", "N", "the most requests that an idle partition takes (default: 1)"),
     TW_AS_INTEGER(settings, tenants.max_batch, 1, 4096)},
    {TW_OPTION("seed", "N", "of the Poisson arrivals (default: 0)"),
     TW_AS_INTEGER(settings, tenants.seed, 0, INT64_MAX)},
    {TW_COMMON("dtype")},
    {TW_COMMON("fusion")},
    {TW_COMMON("csv")},
    {TW_COMMON("trace")},
    {TW_COMMON("report")},
    {TW_COMMON("timeline")},
    TW_TOG_OPTIONS(settings),
    {0}};

const tw_action tw_action_tenants = {
    .name = "tenants", .options = TW_OPTION_TABLE(options, defaults), .perform = perform};
