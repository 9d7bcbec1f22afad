#include "snn/actions/nir_check.h"

#include "base/integer.h"

#include <math.h>

/* Rounding moves a spike by a step, and so may move a neuron's last one out of a sample. A few such
 * spikes are no share of a quiet layer's activity. */
#define LAYER_TOLERANCE 0.02
enum { SPARE_SPIKES = 2 };

/* Sums of magnitudes, over a node's elements and the samples. */
typedef struct {
    double host, chip;
    double step_error;  /* of each step's difference */
    double total_error; /* of the differences between totals over time */
} gap;

static void widen_gap(gap *sum, const double *host, const double *chip, int steps,
                      const tw_nir_node *node) {
    int size = node->size;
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

/* A node on the chip, beside the host's whole run and beside the host given the chip's spikes. */
typedef struct {
    gap drift, own;
} gaps;

static double own_error(const gap *own) {
    return share_of(own->total_error, own);
}

static void add_row(tw_report *report, tw_result_table *table, const tw_nir_node *node,
                    const gaps *sums) {
    const gap *drift = &sums->drift;
    tw_figure row[] = {
        tw_figure_text("name", "node", node->name),
        tw_figure_text("kind", "kind", tw_nir_kinds[node->kind].name),
        tw_figure_real("host_activity", "on the host", "", drift->host),
        tw_figure_real("chip_activity", "on the chip", "", drift->chip),
        tw_figure_real("layer_error", "own error", "", own_error(&sums->own)),
        tw_figure_real("error", "drift of totals", "", share_of(drift->total_error, drift)),
        tw_figure_real("step_error", "drift by step", "", share_of(drift->step_error, drift))};
    tw_report_add_row(report, table, row, TW_LENGTH(row));
}

/* NULL if the node holds. */
static const char *fault_of(tw_arena *arena, const tw_nir_node *node, const gaps *sums,
                            double tolerance) {
    const gap *own = &sums->own, *drift = &sums->drift;
    double allowed =
        LAYER_TOLERANCE + (tw_nir_spikes(node) ? SPARE_SPIKES / fmax(own->host, 1) : 0);
    if (tolerance < 0 && !(own_error(own) <= allowed))
        return tw_format(
            arena,
            "the check fails, first at node '%s': given the chip's own spikes, its "
            "error of %.3g is above %.3g, with an activity of %g on the host and %g on "
            "the chip. Look at its weights, which may span more than N1's integers hold, and try "
            "another --resolution",
            node->name, own_error(own), allowed, own->host, own->chip);
    double error = node->kind == TW_NIR_OUTPUT ? share_of(drift->total_error, drift) : 0;
    if (tolerance >= 0 && !(error <= tolerance))
        return tw_format(arena,
                         "the check fails at output '%s': its error of %.3g is above %.3g, with "
                         "an activity of %g on the host and %g on the chip; if that is few "
                         "spikes, give more steps or samples",
                         node->name, error, tolerance, drift->host, drift->chip);
    return NULL;
}

static void judge(const tw_nir_graph *graph, const gaps *sums, double tolerance,
                  tw_report *report) {
    tw_result_table *table = tw_report_add_table(report, "layers", NULL);
    double worst = 0, drift = 0;
    for (int rank = 0; rank < graph->order.count; rank++) {
        int id = graph->order.items[rank];
        const tw_nir_node *node = &graph->nodes.items[id];
        if (tw_nir_is_neuron(node) || node->kind == TW_NIR_OUTPUT)
            add_row(report, table, node, &sums[id]);
        worst = fmax(worst, own_error(&sums[id].own));
        if (node->kind == TW_NIR_OUTPUT)
            drift = fmax(drift, share_of(sums[id].drift.total_error, &sums[id].drift));
        if (!report->failure)
            report->failure = fault_of(report->arena, node, &sums[id], tolerance);
    }
    tw_report_add(report, tw_figure_real("layer_error", "largest error of a layer", "", worst));
    tw_report_add(report, tw_figure_real("error", "drift at the output", "", drift));
    tw_report_add(report, tw_figure_real("tolerance", "tolerance", "",
                                         tolerance < 0 ? LAYER_TOLERANCE : tolerance));
}

/* The edge that closes a cycle may end at a linear node on the way to the neurons. */
static const int *late_feedback(tw_arena *arena, const tw_nir_lowered *lowered) {
    const tw_nir_graph *graph = lowered->task->graph;
    int *late = TW_NEW(arena, int, graph->nodes.count);
    for (int rank = graph->order.count - 1; rank >= 0; rank--) {
        int id = graph->order.items[rank];
        const tw_nir_node *node = &graph->nodes.items[id];
        late[id] = tw_nir_is_neuron(node) ? lowered->layers[id].late : late[id];
        for (int k = 0; k < node->sources.count; k++)
            if (graph->nodes.items[node->sources.items[k]].rank < rank)
                late[node->sources.items[k]] = (int)tw_max(late[node->sources.items[k]], late[id]);
    }
    return late;
}

tw_status tw_check_nir(const tw_env *env, const tw_nir_lowered *lowered,
                       const tw_n1_program *program, double tolerance, tw_report *report,
                       tw_error *err) {
    const tw_nir_task *task = lowered->task;
    gaps *sums = TW_NEW(env->arena, gaps, task->graph->nodes.count);
    double **host = tw_nir_new_series(env->arena, task, true, true);
    double **chip = tw_nir_new_series(env->arena, task, true, true);
    double **own = tw_nir_new_series(env->arena, task, true, true);
    const int *late = late_feedback(env->arena, lowered);
    for (int sample = 0; sample < task->samples; sample++) {
        tw_arena *scratch = tw_arena_create(env->arena);
        double **inputs = tw_nir_sample(scratch, task, sample);
        tw_nir_run(scratch, task, &(tw_nir_taps){inputs, .sent = host});
        TW_TRY(tw_nir_run_on_n1(scratch, lowered, program, env->pool, inputs, chip, err));
        tw_nir_run(scratch, task, &(tw_nir_taps){inputs, .heard = chip, .late = late, .sent = own});
        for (int id = 0; id < task->graph->nodes.count; id++) {
            if (!host[id])
                continue;
            const tw_nir_node *node = &task->graph->nodes.items[id];
            widen_gap(&sums[id].drift, host[id], chip[id], task->steps, node);
            widen_gap(&sums[id].own, own[id], chip[id], task->steps, node);
        }
        tw_arena_destroy(scratch);
        TW_TRY(tw_tell_progress(env, sample + 1, task->samples, NULL, err));
    }
    judge(task->graph, sums, tolerance, report);
    return TW_OK;
}
