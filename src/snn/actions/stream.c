/* N1 commands, as bytes or as a listing, with no network to name their neurons. */
#include "snn/actions/chunked.h"
#include "snn/actions/spike_count.h"
#include "snn/actions/steps.h"
#include "snn/n1/estimate.h"
#include "snn/n1/listing.h"

typedef struct {
    const tw_env *env;
    tw_chunked_file *spikes; /* may be NULL */
} watcher;

static tw_status watch_step(void *context, const tw_n1_machine *machine, tw_error *err) {
    const watcher *w = context;
    for (int i = 0; w->spikes && i < machine->spikes.count; i++) {
        int id = machine->spikes.items[i];
        tw_put_numbers(
            w->spikes,
            (int64_t[]){machine->steps - 1, id / TW_N1_MOST_NEURONS, id % TW_N1_MOST_NEURONS}, 3);
    }
    if (w->spikes)
        TW_TRY(tw_flush_if_full(w->spikes, err));
    return tw_tell_steps(w->env, machine->steps, 0, err);
}

/* `spikes` may be NULL. */
static tw_status execute(const tw_env *env, const tw_snn_settings *settings,
                         tw_chunked_file *spikes, tw_n1_machine **machine, tw_report *report,
                         tw_error *err) {
    TW_TRY(tw_expect_n1(settings->chip, err));
    tw_bytes stream;
    TW_TRY(tw_n1_read_stream(env->arena, settings->model, &stream, err));
    *machine = tw_n1_create_machine(env->arena, settings->chip, env->pool);
    (*machine)->on_step = watch_step;
    (*machine)->context = TW_CLONE(env->arena, (&(watcher){env, spikes}), 1);
    if (tw_n1_execute(*machine, stream, err) != TW_OK)
        return tw_context(err, "%s", settings->model);
    tw_report_add(report,
                  tw_figure_integer("commands", "commands", "", (*machine)->traffic.commands));
    tw_report_add(report, tw_figure_integer("steps", "steps", "", (*machine)->steps));
    return TW_OK;
}

tw_status tw_n1_stream_run(const tw_env *env, const tw_snn_settings *settings, tw_report *report,
                           tw_error *err) {
    tw_chunked_file spikes;
    tw_n1_machine *machine;
    double start = tw_seconds_now();
    TW_TRY(tw_open_chunked(env, "spikes.csv", "step,core,neuron\n", &spikes, err));
    TW_TRY(execute(env, settings, &spikes, &machine, report, err));
    TW_TRY(tw_flush_chunk(&spikes, err));
    tw_report_cores(NULL, machine, report);
    tw_report_losses(NULL, machine, report);
    tw_report_add(report, tw_figure_real("run_seconds", "one run", "s", tw_seconds_now() - start));
    return tw_write_out(env, "replies.bin", machine->replies.bytes, machine->replies.length, err);
}

tw_status tw_n1_stream_simulate(const tw_env *env, const tw_snn_settings *settings,
                                tw_report *report, tw_error *err) {
    tw_n1_machine *machine;
    TW_TRY(execute(env, settings, NULL, &machine, report, err));
    tw_report_machine(NULL, machine, report);
    tw_report_add(report, tw_figure_real("link_seconds", "link time", "s",
                                         tw_n1_link_seconds(settings->chip, &machine->traffic)));
    return TW_OK;
}

tw_status tw_n1_stream_compile(const tw_env *env, const tw_snn_settings *settings,
                               tw_report *report, tw_error *err) {

    tw_bytes stream;
    TW_TRY(tw_n1_read_stream(env->arena, settings->model, &stream, err));
    tw_report_add(report, tw_figure_integer("stream_bytes", "commands", "B", (int64_t)stream.size));
    return tw_emit_stream(env, settings->model, &stream, 1, err);
}
