/* A NIR graph: on the host in floating point, or quantised on to N1. */
#include "driver/spiking/nir_check.h"
#include "driver/spiking/nir_task.h"
#include "driver/spiking/spiking.h"

static tw_claim claims(const tw_request *request) {
    return tw_ends_with(request->model, ".nir") ? TW_MINE_BY_NAME : TW_NOT_MINE;
}

static tw_status lower(const tw_request *request, tw_nir_task *task, tw_nir_lowered *lowered,
                       tw_report *report, tw_error *err) {
    double resolution = 0;
    TW_TRY(tw_require_n1(request, err));
    TW_TRY(tw_option_real(request, "resolution", 1, INT16_MAX - 1, &resolution, err));
    TW_TRY(tw_read_nir_task(request, task, report, err));
    TW_TRY(tw_nir_lower(request->arena, task, request->chip, resolution, lowered, err));
    report->host_layers = lowered->host_nodes;
    for (int i = 0; i < lowered->notes.count; i++)
        TW_PUSH(report->arena, report->result.notes, lowered->notes.items[i]);
    tw_report_add(report,
                  tw_figure_integer("latency_steps", "steps of latency", "", lowered->latency));
    return TW_OK;
}

static void add_outputs(const tw_request *request, const tw_nir_task *task, tw_report *report) {
    for (int k = 0; k < task->graph->outputs.count; k++) {
        const tw_nir_node *node = &task->graph->nodes.items[task->graph->outputs.items[k]];
        tw_type type = {.dtype = TW_F32};
        if (tw_option_flag(request, "batched"))
            type.dims[type.rank++] = task->samples;
        type.dims[type.rank++] = task->steps;
        for (int i = 0; i < node->shape.rank; i++)
            type.dims[type.rank++] = node->shape.dims[i];
        TW_PUSH(report->arena, report->outputs,
                (tw_named_tensor){node->name, .tensor = tw_tensor_create(report->arena, &type)});
    }
}

static void keep_outputs(const tw_nir_task *task, double *const *sent, int sample,
                         tw_report *report) {
    for (int k = 0; k < task->graph->outputs.count; k++) {
        int id = task->graph->outputs.items[k];
        int64_t count = (int64_t)task->steps * task->graph->nodes.items[id].size;
        float *kept = (float *)report->outputs.items[k].tensor.data + sample * count;
        for (int64_t i = 0; i < count; i++)
            kept[i] = (float)sent[id][i];
    }
}

static tw_status run(const tw_request *request, tw_report *report, tw_error *err) {
    tw_nir_task task;
    tw_nir_lowered lowered;
    tw_n1_program program;
    if (request->chip) {
        TW_TRY(lower(request, &task, &lowered, report, err));
        TW_TRY(tw_compile_network(request, lowered.network, &program, err));
        tw_report_placement(&program, report);
    } else {
        TW_TRY(tw_read_nir_task(request, &task, report, err));
    }
    add_outputs(request, &task, report);
    double **sent = tw_nir_new_series(request->arena, &task, false, true), start = tw_seconds_now();
    for (int sample = 0; sample < task.samples; sample++) {
        tw_arena *scratch = tw_arena_create(request->arena);
        double **inputs = tw_nir_sample(scratch, &task, sample);
        if (request->chip)
            TW_TRY(tw_nir_run_on_n1(scratch, &lowered, &program, request->pool, inputs, sent, err));
        else
            tw_nir_run(scratch, &task, &(tw_nir_taps){inputs, .sent = sent});
        keep_outputs(&task, sent, sample, report);
        tw_arena_destroy(scratch);
        TW_TRY(tw_tell_progress(request, sample + 1, task.samples, NULL, err));
    }
    tw_report_add(report, tw_figure_real("run_seconds", "one run", "s", tw_seconds_now() - start));
    return TW_OK;
}

static tw_status check(const tw_request *request, tw_report *report, tw_error *err) {
    tw_nir_task task;
    tw_nir_lowered lowered;
    tw_n1_program program;
    TW_TRY(lower(request, &task, &lowered, report, err));
    TW_TRY(tw_compile_network(request, lowered.network, &program, err));
    tw_report_placement(&program, report);
    return tw_check_nir(request, &lowered, &program, report, err);
}

static tw_status load_network(const tw_request *request, tw_network *network, tw_report *report,
                              tw_error *err) {
    tw_nir_task task;
    tw_nir_lowered lowered;
    TW_TRY(lower(request, &task, &lowered, report, err));
    return tw_nir_stimulate(request->arena, &lowered, tw_nir_sample(request->arena, &task, 0),
                            network, err);
}

static tw_status simulate(const tw_request *request, tw_report *report, tw_error *err) {
    tw_network network;
    TW_TRY(load_network(request, &network, report, err));
    return tw_simulate_network(request, &network, report, err);
}

static tw_status compile(const tw_request *request, tw_report *report, tw_error *err) {
    tw_network network;
    TW_TRY(load_network(request, &network, report, err));
    return tw_emit_network(request, &network, report, err);
}

static tw_status inspect(const tw_request *request, tw_report *report, tw_error *err) {
    tw_arena *arena = request->arena;
    tw_nir_graph graph;
    TW_TRY(tw_nir_read(arena, request->model, &graph, err));
    tw_result_table *table = tw_report_add_table(report, "nodes", NULL);
    int64_t neurons = 0, weights = 0;
    for (int rank = 0; rank < graph.order.count; rank++) {
        const tw_nir_node *node = &graph.nodes.items[graph.order.items[rank]];
        tw_text sources = {.arena = arena};
        for (int i = 0; i < node->sources.count; i++) {
            const tw_nir_node *source = &graph.nodes.items[node->sources.items[i]];
            tw_print(&sources, "%s%s%s", i ? ", " : "", source->name,
                     source->rank < rank ? "" : " (previous step)");
        }
        const tw_figure row[] = {
            tw_figure_text("name", "node", node->name),
            tw_figure_text("kind", "kind", tw_nir_kinds[node->kind].name),
            tw_figure_text("type", "output", tw_type_text(arena, &node->shape)),
            tw_figure_text("sources", "fed by", tw_text_string(&sources))};
        tw_report_add_row(report, table, row, TW_LENGTH(row));
        neurons += tw_nir_is_neuron(node) ? node->size : 0;
        weights += node->fields[TW_NIR_WEIGHT].count;
    }
    tw_report_add(report, tw_figure_integer("neurons", "neurons", "", neurons));
    tw_report_add(report, tw_figure_integer("weights", "weights", "", weights));
    return TW_OK;
}

#define RUNNING "sim run check compile"

static const tw_option options[] = {
    {"dt", "SECONDS", "the step, in the unit of the graph's time constants", .actions = RUNNING},
    {"steps", "N", "how many (default: as the inputs have, or 100)", .actions = RUNNING},
    {"batched", NULL, "inputs and outputs are [samples, steps, ...]", .actions = "run check"},
    {"resolution", "N", "N1's units for a threshold (default: from 1024 to 16384)",
     .actions = RUNNING},
    {.name = "input", .actions = RUNNING},
    {.name = "seed", .actions = RUNNING},
    {.name = "tolerance", .actions = "check"},
    TW_PLACEMENT_OPTION,
    {0}};

const tw_kind tw_kind_nir = {.name = "a NIR graph",
                             .spelling = "FILE.nir",
                             .options = options,
                             .claims = claims,
                             .sim = simulate,
                             .run = run,
                             .check = check,
                             .compile = compile,
                             .inspect = inspect};
