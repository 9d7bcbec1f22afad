/* `sim` of a network. */
#include "snn/actions/spike_count.h"
#include "snn/actions/steps.h"
#include "snn/n1/estimate.h"

enum { MOST_DRAWN = 20000 };

typedef struct {
    tw_spike_count count;
    tw_report *report;
    tw_result_table *raster; /* NULL unless it is wanted */
} watcher;

static tw_status watch(void *context, const tw_step_outcome *outcome, tw_error *err) {
    watcher *w = context;
    const tw_network *network = w->count.network;
    for (int i = 0; w->raster && i < outcome->spike_count && w->raster->rows.count < MOST_DRAWN;
         i++) {
        const char *name =
            network->populations.items[tw_population_of(network, outcome->spikes[i])].name;
        const tw_figure row[] = {
            tw_figure_integer("step", NULL, "", outcome->step),
            tw_figure_integer("neuron", NULL, "", outcome->spikes[i]),
            tw_figure_text("population", NULL, tw_format(w->report->arena, "%s", name))};
        tw_report_add_row(w->report, w->raster, row, TW_LENGTH(row));
    }
    return tw_count_spikes(&w->count, outcome, err);
}

tw_status tw_simulate_network(const tw_env *env, const tw_snn_settings *settings,
                              const tw_network *network, tw_report *report, tw_error *err) {
    tw_n1_program program;
    TW_TRY(tw_compile_network(env, settings, network, NULL, &program, err));
    tw_arena *scratch = tw_arena_create(env->arena);
    tw_n1_machine *machine = tw_n1_create_machine(scratch, settings->chip, env->pool);
    TW_TRY(tw_n1_upload(machine, &program, err));
    tw_n1_traffic upload = machine->traffic;

    watcher w = {tw_start_spike_count(env, network), report, NULL};
    if (settings->timeline)
        w.raster = tw_report_add_table(report, "raster", NULL);
    TW_TRY(tw_n1_drive(machine, &program, network, &(tw_step_observer){watch, &w}, err));
    if (w.raster && w.raster->rows.count == MOST_DRAWN)
        TW_PUSH(report->arena, report->result.notes,
                tw_format(report->arena, "the raster has only the first %d spikes", MOST_DRAWN));

    tw_report_placement(&program, report);
    tw_report_spike_count(&w.count, report);
    tw_report_machine(&program, machine, report);
    double upload_seconds = tw_n1_link_seconds(settings->chip, &upload);
    tw_report_add(report, tw_figure_integer("upload_bytes", "upload", "B", upload.bytes));
    tw_report_add(report, tw_figure_real("upload_seconds", "upload time", "s", upload_seconds));
    tw_report_add(report, tw_figure_real("link_seconds", "link time of the steps", "s",
                                         tw_n1_link_seconds(settings->chip, &machine->traffic) -
                                             upload_seconds));
    tw_arena_destroy(scratch);
    return TW_OK;
}
