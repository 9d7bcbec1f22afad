#include "snn/actions/nir_check.h"

#include <math.h>

/* Sums of magnitudes, over a node's elements and the samples. */
typedef struct {
    double host, chip;
    double step_error;  /* of each step's difference */
    double total_error; /* of the differences between totals over time */
} gap;

static void widen_gap(gap *sum, const double *host, const double *chip, int steps, int size) {
    for (int i = 0; i < size; i++) {
        double drift = 0;
        for (int64_t at = i; at < (int64_t)steps * size; at += size) {
            sum->host += fabs(host[at]);
            sum->chip += fabs(chip[at]);
            sum->step_error += fabs(chip[at] - host[at]);
            drift += chip[at] - host[at];
        }
        sum->total_error += fabs(drift);
    }
}

static double share_of(double error, const gap *sum) {
    return error == 0 ? 0 : error / (sum->host > 0 ? sum->host : sum->chip);
}

static void add_row(tw_report *report, tw_result_table *table, const tw_nir_node *node,
                    const gap *sum) {
    tw_figure row[] = {
        tw_figure_text("name", "node", node->name),
        tw_figure_text("kind", "kind", tw_nir_kinds[node->kind].name),
        tw_figure_real("host_activity", "on the host", "", sum->host),
        tw_figure_real("chip_activity", "on the chip", "", sum->chip),
        tw_figure_real("error", "error of totals", "", share_of(sum->total_error, sum)),
        tw_figure_real("step_error", "error by step", "", share_of(sum->step_error, sum))};
    tw_report_add_row(report, table, row, TW_LENGTH(row));
}

static void judge(const tw_nir_graph *graph, const gap *gaps, double tolerance, tw_report *report) {
    tw_result_table *table = tw_report_add_table(report, "layers", NULL);
    double worst = 0;
    for (int rank = 0; rank < graph->order.count; rank++) {
        int id = graph->order.items[rank];
        const tw_nir_node *node = &graph->nodes.items[id];
        if (tw_nir_is_neuron(node) || node->kind == TW_NIR_OUTPUT)
            add_row(report, table, node, &gaps[id]);
        double error = node->kind == TW_NIR_OUTPUT ? share_of(gaps[id].total_error, &gaps[id]) : 0;
        worst = fmax(worst, error);
        if (!(error <= tolerance) && !report->failure)
            report->failure =
                tw_format(report->arena,
                          "the check fails at output '%s': its error of %.3g is above %.3g, with "
                          "an activity of %g on the host and %g on the chip; if that is few "
                          "spikes, give more steps or samples",
                          node->name, error, tolerance, gaps[id].host, gaps[id].chip);
    }
    tw_report_add(report, tw_figure_real("error", "output error", "", worst));
    tw_report_add(report, tw_figure_real("tolerance", "tolerance", "", tolerance));
}

tw_status tw_check_nir(const tw_env *env, const tw_nir_lowered *lowered,
                       const tw_n1_program *program, double tolerance, tw_report *report,
                       tw_error *err) {
    const tw_nir_task *task = lowered->task;

    gap *gaps = TW_NEW(env->arena, gap, task->graph->nodes.count);
    double **host = tw_nir_new_series(env->arena, task, true, true);
    double **chip = tw_nir_new_series(env->arena, task, true, true);
    for (int sample = 0; sample < task->samples; sample++) {
        tw_arena *scratch = tw_arena_create(env->arena);
        double **inputs = tw_nir_sample(scratch, task, sample);
        tw_nir_run(scratch, task, &(tw_nir_taps){inputs, .sent = host});
        TW_TRY(tw_nir_run_on_n1(scratch, lowered, program, env->pool, inputs, chip, err));
        for (int id = 0; id < task->graph->nodes.count; id++)
            if (host[id])
                widen_gap(&gaps[id], host[id], chip[id], task->steps,
                          task->graph->nodes.items[id].size);
        tw_arena_destroy(scratch);
        TW_TRY(tw_tell_progress(env, sample + 1, task->samples, NULL, err));
    }
    judge(task->graph, gaps, tolerance, report);
    return TW_OK;
}
