#include "explore/explain/explain.h"
#include "driver/steps.h"
#include "driver/steps/trials.h"
#include "explore/what_if.h"

typedef struct {
    const char *layers;
} settings;

static tw_status explain(const tw_request *request, tw_report *report, tw_error *err) {
    tw_arena *arena = request->env.arena;
    TW_TRY(tw_require_chip(request, err));
    if (!request->kind->graph)
        return tw_refuse_action(request, err);
    tw_named_tensors inputs;
    tw_graph *graph;
    tw_tape *tape;
    tw_report *timed = tw_report_create(arena);
    TW_TRY(tw_read_inputs(request, &inputs, err));
    TW_TRY(tw_load_graph(request, &inputs, &graph, err));
    TW_TRY(tw_compile_tape(request, graph, &tape, err));
    TW_TRY(tw_time_tape(request, tape, timed, err));

    tw_explained subject = {tape, &timed->result,
                            .layers = ((const settings *)request->action_settings)->layers};
    tw_result_table table;
    if (tw_explain(arena, &subject, &table, err) != TW_OK) /* before the trials, which take long */
        return tw_context(err, "%s", request->model);
    tw_model_timer timer = tw_timer_of(request);
    TW_TRY(tw_try_doubling(&request->env, &timer, request->chip, graph, &timed->result.total,
                           &subject.trials, &subject.trial_count, err));
    TW_TRY(tw_explain(arena, &subject, &table, err));
    report->result.model = request->model;
    report->result.chip = request->chip->name;
    for (int i = 0; i < table.rows.count; i++)
        tw_print(&report->text, "%s%s", i ? "\n" : "",
                 tw_find_figure(&table.rows.items[i], "text")->text);
    TW_PUSH(arena, report->result.tables, table);
    tw_report_add(report, tw_figure_integer("cycles", "the whole model", "cycles",
                                            timed->result.total.cycles));
    report->result.notes = timed->result.notes;
    return TW_OK;
}

static const settings defaults;

static const tw_option_row options[] = {
    {TW_COMMON("chip")},
    {TW_COMMON("set")},
    {TW_OPTION("layer", "PATTERN",
               "a layer's name, or a pattern with * and ? (default: the costliest)"),
     TW_AS_TEXT(settings, layers), .affects = TW_AFFECTS_NO_FIGURE},
    {0}};

const tw_action tw_action_explain = {.name = "explain",
                                     .options = TW_OPTION_TABLE(options, defaults),
                                     .takes_model = true,
                                     .also_takes = "compile",
                                     .perform = explain};
