#include "explore/sweep/sweep.h"
#include "base/table.h"
#include "driver/options.h"
#include "driver/steps/trials.h"

static void stamp_array(tw_text *facts, const tw_named_tensor *array) {
    const tw_tensor *tensor = &array->tensor;
    tw_print(facts, "%s %s %ju\n", array->name ? array->name : "",
             tw_type_text(facts->arena, &tensor->type),
             (uintmax_t)tw_hash(tensor->data, (size_t)tw_type_bytes(&tensor->type)));
}

/* The journal itself watches the files. */
static uint64_t identity_of(const tw_request *request, const tw_option_rows *rows) {
    tw_text facts = {.arena = request->env.arena};
    tw_print(&facts, "%s\n", request->model);
    if (request->chip)
        tw_chip_print(&facts, request->chip);
    for (int i = 0; i < request->given.count; i++)
        stamp_array(&facts, &request->given.items[i]);
    for (int i = 0; i < request->settings.count; i++) {
        const tw_setting *setting = &request->settings.items[i];
        if (tw_find_option(rows, setting->name)->affects == TW_AFFECTS_NO_FIGURE)
            continue;
        tw_print(&facts, "%s %s\n", setting->name, setting->value);
    }
    return tw_hash(facts.bytes, facts.length);
}

static tw_status sweep(const tw_request *request, tw_report *report, tw_error *err) {
    tw_sweep_settings settings = *(const tw_sweep_settings *)request->action_settings;
    settings.chip = request->chip;
    settings.csv = request->common.csv;
    settings.page = request->common.page;
    settings.cluster = request->cluster;
    tw_option_rows rows = tw_options_of(request);
    for (int i = 0; i < rows.count; i++) {
        const tw_option_row *row = rows.items[i];
        bool changes_work = row->affects == TW_AFFECTS_WORK;
        if (row->about.value && !row->about.repeats &&
            (changes_work || row->affects == TW_AFFECTS_MACHINE))
            TW_PUSH(request->env.arena, settings.options,
                    (tw_variable_option){row->about.name, changes_work});
    }
    /* Nothing tells whether a model in memory is the same as last time. */
    settings.is_resumable = !request->built && !request->network;
    settings.identity = identity_of(request, &rows);
    report->result.model = request->model;
    tw_model_timer timer = tw_timer_of(request);
    return tw_sweep(&request->env, &timer, &settings, report, err);
}

static const tw_sweep_settings defaults = {.seed = -1};

static const tw_option_row options[] = {
    {TW_COMMON("chip")},
    {TW_COMMON("set")},
    {TW_OPTION("vary", "KEY=A,B,C",
               "values of a chip key, of a dimension (dim.NAME) or of an option (chip, fusion, "
               "...); a value may be a range: 1..8, 0..64+16, '1..16*2 MiB'"),
     TW_AS_LIST(tw_sweep_settings, vary), .affects = TW_AFFECTS_SAMPLE},
    {TW_OPTION(
         "follow", "KEY=FACTORS",
         "a key that follows varied ones: matrix.cols=matrix.rows, 'dram.bandwidth=25*cores GB/s'"),
     TW_AS_LIST(tw_sweep_settings, follow), .affects = TW_AFFECTS_SAMPLE},
    {TW_OPTION("also", "[N*]MODEL",
               "a further model of the suite, which runs N times for each run of the first"),
     TW_AS_LIST(tw_sweep_settings, suite), .affects = TW_AFFECTS_SAMPLE},
    {TW_OPTION("limit", "'TOTAL<=X'",
               "keep the best point and the Pareto front within this: 'area_mm2<=2'"),
     TW_AS_LIST(tw_sweep_settings, limits), .affects = TW_AFFECTS_NO_FIGURE},
    {TW_OPTION("best", "TOTAL",
               "what the best point is best in: seconds (default), energy_joules, edp, ..."),
     TW_AS_TEXT(tw_sweep_settings, goal), .affects = TW_AFFECTS_NO_FIGURE},
    {TW_OPTION("sample", "N", "simulate N random points and not the whole grid"),
     TW_AS_INTEGER(tw_sweep_settings, sample, 1, TW_MAX_SWEEP_POINTS),
     .affects = TW_AFFECTS_SAMPLE},
    {TW_OPTION("seed", "N", "of the sample (default: 0)"),
     TW_AS_INTEGER(tw_sweep_settings, seed, 0, INT64_MAX), .affects = TW_AFFECTS_SAMPLE},
    {TW_COMMON("csv")},
    {TW_COMMON("report")},
    {TW_OPTION("journal", "FILE",
               "where finished points are kept (default: beside the CSV or the page)"),
     TW_AS_TEXT(tw_sweep_settings, journal), .file = TW_WRITES, .affects = TW_AFFECTS_NO_FIGURE},
    {0}};

const tw_action tw_action_sweep = {.name = "sweep",
                                   .options = TW_OPTION_TABLE(options, defaults),
                                   .takes_model = true,
                                   .varies_chip = true,
                                   .also_takes = "sim",
                                   .perform = sweep};
