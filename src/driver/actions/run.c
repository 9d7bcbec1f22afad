#include "base/order.h"
#include "base/path.h"
#include "driver/steps.h"
#include "driver/steps/sizes.h"
#include "formats/npy/npy.h"

#include <stdlib.h>

static tw_status run_timed(const tw_request *request, tw_sized_tape *sized, const tw_tensor *inputs,
                           tw_tensor *outputs, double *median, tw_error *err) {
    int64_t repeats = request->common.repeats;
    double *seconds = TW_NEW(request->env.arena, double, repeats + 1);
    for (int64_t i = 0; i <= repeats; i++) {
        double start = tw_seconds_now();
        if (tw_run_at_true_sizes(request, sized, inputs, outputs, err) != TW_OK)
            return tw_context(err, "%s", request->model);
        seconds[i] = tw_seconds_now() - start;
    }
    qsort(seconds + 1, (size_t)repeats, sizeof *seconds, tw_compare_doubles);
    *median = repeats ? (seconds[(repeats + 1) / 2] + seconds[repeats / 2 + 1]) / 2 : seconds[0];
    return TW_OK;
}

static tw_status run_graph(const tw_request *request, tw_report *report, tw_error *err) {
    tw_arena *arena = request->env.arena;
    int64_t seed = request->common.seed;
    tw_named_tensors given;
    TW_TRY(tw_read_inputs(request, &given, err));
    tw_graph *graph;
    tw_tensor *inputs;
    for (bool is_stale = true; is_stale;) {
        TW_TRY(tw_load_graph(request, &given, &graph, err));
        TW_TRY(tw_complete_inputs(request, graph, seed < 0 ? NULL : &(uint64_t){(uint64_t)seed},
                                  &given, &inputs, &is_stale, err));
    }
    tw_tensor *outputs = TW_NEW(arena, tw_tensor, graph->outputs.count);
    tw_sized_tape sized = {0};
    TW_TRY(tw_compile_tape(request, graph, &sized.tape, err));
    TW_TRY(tw_load_tape(request, sized.tape, err));
    double seconds = 0;
    TW_TRY(run_timed(request, &sized, inputs, outputs, &seconds, err));

    for (int i = 0; i < graph->outputs.count; i++)
        TW_PUSH(arena, report->outputs,
                (tw_named_tensor){graph->outputs.items[i].name, .tensor = outputs[i]});
    tw_report_add(report, tw_figure_real("run_seconds", "one run, on this machine", "s", seconds));
    tw_list_host_layers(sized.tape, report);
    return TW_OK;
}

/* An output may be an input, and the caller's arrays need not outlive the report. */
static void detach(const tw_request *request, tw_tensor *output) {
    for (int i = 0; i < request->given.count; i++) {
        const tw_tensor *input = &request->given.items[i].tensor;
        if ((uintptr_t)output->data - (uintptr_t)input->data <
            (uint64_t)tw_type_bytes(&input->type))
            output->data =
                tw_clone(request->env.arena, output->data, tw_type_bytes(&output->type), 1);
    }
}

static const char *output_name(tw_arena *arena, int index) {
    return tw_format(arena, "output_%d.npy", index);
}

static tw_status deliver_outputs(const tw_request *request, tw_report *report, tw_error *err) {
    if (report->outputs.count == 0)
        return TW_OK;
    const char *folder = request->env.folder;
    tw_result_table *table = tw_report_add_table(report, "outputs", NULL);
    for (int i = 0; i < report->outputs.count; i++) {
        tw_named_tensor *output = &report->outputs.items[i];
        detach(request, &output->tensor);
        const char *name = output_name(request->env.arena, i);
        const char *path = folder ? tw_path_in(request->env.arena, folder, name) : NULL;
        if (path)
            TW_TRY(
                tw_npy_write(request->env.arena, request->env.files, path, &output->tensor, err));
        const tw_figure row[] = {
            tw_figure_text("name", "output", output->name),
            tw_figure_text("type", "type", tw_type_text(request->env.arena, &output->tensor.type)),
            tw_figure_text("file", "file", path)};
        tw_report_add_row(report, table, row, TW_LENGTH(row));
    }
    /* An earlier run's further outputs follow these with no gap. */
    int stale = report->outputs.count;
    while (folder &&
           tw_outputs_remove(request->env.files, folder, output_name(request->env.arena, stale)))
        stale++;
    return TW_OK;
}

static tw_status run(const tw_request *request, tw_report *report, tw_error *err) {
    TW_TRY((request->kind->run ? request->kind->run : run_graph)(request, report, err));
    report->result.model = request->model;
    report->result.chip = request->chip ? request->chip->name : NULL;
    report->lists_host_layers = true;
    return deliver_outputs(request, report, err);
}

static const tw_option_row options[] = {
    {TW_COMMON("chip")}, {TW_COMMON("set")}, {TW_COMMON("out")}, {0}};

const tw_action tw_action_run = {
    .name = "run", .options.rows = options, .takes_model = true, .perform = run};
