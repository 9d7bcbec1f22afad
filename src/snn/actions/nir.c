/* A NIR graph: on the host in floating point, or quantised on to N1. */
#include "snn/actions/nir_check.h"
#include "snn/actions/nir_task.h"
#include "snn/actions/steps.h"
#include "snn/nir/turns.h"

static tw_status lower(const tw_env *env, const tw_snn_settings *settings, tw_nir_task *task,
                       tw_nir_lowered *lowered, tw_report *report, tw_error *err) {

    TW_TRY(tw_expect_n1(settings->chip, err));

    TW_TRY(tw_read_nir_task(env, settings, task, report, err));
    TW_TRY(tw_nir_lower(env->arena, task, settings->chip, settings->resolution, lowered, err));
    report->host_layers = lowered->host_nodes;
    for (int i = 0; i < lowered->notes.count; i++)
        TW_PUSH(report->arena, report->result.notes, lowered->notes.items[i]);
    tw_report_add(report,
                  tw_figure_integer("latency_steps", "steps of latency", "", lowered->latency));
    tw_report_add(report, tw_figure_integer("period_steps", "chip steps for each step", "",
                                            tw_nir_period(lowered->turns)));
    return TW_OK;
}

static tw_status get_sample(tw_arena *arena, const void *context, int sample, tw_network *network,
                            tw_error *err) {
    const tw_nir_lowered *lowered = context;
    return tw_nir_stimulate(arena, lowered, tw_nir_sample(arena, lowered->task, sample), network,
                            err);
}

static tw_status compile(const tw_env *env, const tw_snn_settings *settings,
                         const tw_nir_lowered *lowered, tw_n1_program *program, tw_report *report,
                         tw_error *err) {
    const tw_n1_samples samples = {lowered->task->samples, get_sample, lowered};
    TW_TRY(tw_compile_network(env, settings, lowered->network, &samples, program, err));
    tw_report_placement(program, report);
    tw_report_first_loss(program, report);
    return TW_OK;
}

static void add_outputs(bool is_batched, const tw_nir_task *task, tw_report *report) {
    for (int k = 0; k < task->graph->outputs.count; k++) {
        const tw_nir_node *node = &task->graph->nodes.items[task->graph->outputs.items[k]];
        tw_type type = {.dtype = TW_F32};
        if (is_batched)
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

tw_status tw_nir_graph_run(const tw_env *env, const tw_snn_settings *settings, tw_report *report,
                           tw_error *err) {
    tw_nir_task task;
    tw_nir_lowered lowered;
    tw_n1_program program;
    if (settings->chip) {
        TW_TRY(lower(env, settings, &task, &lowered, report, err));
        TW_TRY(compile(env, settings, &lowered, &program, report, err));
    } else {
        TW_TRY(tw_read_nir_task(env, settings, &task, report, err));
    }
    add_outputs(settings->is_batched, &task, report);
    double **sent = tw_nir_new_series(env->arena, &task, false, true), start = tw_seconds_now();
    for (int sample = 0; sample < task.samples; sample++) {
        tw_arena *scratch = tw_arena_create(env->arena);
        double **inputs = tw_nir_sample(scratch, &task, sample);
        if (settings->chip)
            TW_TRY(tw_nir_run_on_n1(scratch, &lowered, &program, env->pool, inputs, sent, err));
        else
            tw_nir_run(scratch, &task, &(tw_nir_taps){inputs, .sent = sent});
        keep_outputs(&task, sent, sample, report);
        tw_arena_destroy(scratch);
        TW_TRY(tw_tell_progress(env, sample + 1, task.samples, NULL, err));
    }
    tw_report_add(report, tw_figure_real("run_seconds", "one run", "s", tw_seconds_now() - start));
    return TW_OK;
}

tw_status tw_nir_graph_check(const tw_env *env, const tw_snn_settings *settings, tw_report *report,
                             tw_error *err) {
    tw_nir_task task;
    tw_nir_lowered lowered;
    tw_n1_program program;
    TW_TRY(lower(env, settings, &task, &lowered, report, err));
    TW_TRY(compile(env, settings, &lowered, &program, report, err));
    return tw_check_nir(env, &lowered, &program, settings->tolerance, report, err);
}

static tw_status load_network(const tw_env *env, const tw_snn_settings *settings,
                              tw_network *network, tw_report *report, tw_error *err) {
    tw_nir_task task;
    tw_nir_lowered lowered;
    TW_TRY(lower(env, settings, &task, &lowered, report, err));
    return get_sample(env->arena, &lowered, 0, network, err);
}

tw_status tw_nir_graph_simulate(const tw_env *env, const tw_snn_settings *settings,
                                tw_report *report, tw_error *err) {
    tw_network network;
    TW_TRY(load_network(env, settings, &network, report, err));
    return tw_simulate_network(env, settings, &network, report, err);
}

tw_status tw_nir_graph_compile(const tw_env *env, const tw_snn_settings *settings,
                               tw_report *report, tw_error *err) {
    tw_network network;
    TW_TRY(load_network(env, settings, &network, report, err));
    return tw_emit_network(env, settings, &network, report, err);
}

tw_status tw_nir_graph_inspect(const tw_env *env, const tw_snn_settings *settings,
                               tw_report *report, tw_error *err) {
    tw_arena *arena = env->arena;
    tw_nir_graph graph;
    TW_TRY(tw_nir_read(arena, settings->model, &graph, err));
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
