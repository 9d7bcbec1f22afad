/* N1 commands, as bytes or as a listing, with no network to name their neurons. */
#include "driver/spiking/sheet.h"
#include "driver/spiking/spike_count.h"
#include "driver/spiking/spiking.h"
#include "snn/n1/estimate.h"
#include "snn/n1/listing.h"

static tw_claim claims(const tw_request *request) {
    bool is_mine = tw_ends_with(request->model, ".bin") || tw_ends_with(request->model, ".n1");
    return is_mine ? TW_MINE_BY_NAME : TW_NOT_MINE;
}

typedef struct {
    const tw_request *request;
    tw_sheet *spikes; /* may be NULL */
} watcher;

static tw_status watch_step(void *context, const tw_n1_machine *machine, tw_error *err) {
    const watcher *w = context;
    for (int c = 0; w->spikes && c < machine->cores_named; c++)
        for (int i = 0; machine->cores[c] && i < machine->cores[c]->fired_count; i++)
            tw_put_numbers(w->spikes,
                           (int64_t[]){machine->steps - 1, c, machine->cores[c]->fired[i]}, 3);
    if (w->spikes)
        TW_TRY(tw_spill_sheet(w->spikes, err));
    return tw_tell_steps(w->request, machine->steps, 0, err);
}

/* `spikes` may be NULL. */
static tw_status execute(const tw_request *request, tw_sheet *spikes, tw_n1_machine **machine,
                         tw_report *report, tw_error *err) {
    TW_TRY(tw_require_n1(request, err));
    tw_bytes stream;
    TW_TRY(tw_n1_read_stream(request->arena, request->model, &stream, err));
    *machine = tw_n1_create_machine(request->arena, request->chip, request->pool);
    (*machine)->on_step = watch_step;
    (*machine)->context = TW_CLONE(request->arena, (&(watcher){request, spikes}), 1);
    if (tw_n1_execute(*machine, stream, err) != TW_OK)
        return tw_context(err, "%s", request->model);
    tw_report_add(report,
                  tw_figure_integer("commands", "commands", "", (*machine)->traffic.commands));
    tw_report_add(report, tw_figure_integer("steps", "steps", "", (*machine)->steps));
    return TW_OK;
}

static tw_status run(const tw_request *request, tw_report *report, tw_error *err) {
    tw_sheet spikes;
    tw_n1_machine *machine;
    double start = tw_seconds_now();
    TW_TRY(tw_open_sheet(request, "spikes.csv", "step,core,neuron\n", &spikes, err));
    TW_TRY(execute(request, &spikes, &machine, report, err));
    TW_TRY(tw_close_sheet(&spikes, err));
    tw_report_cores(NULL, machine, report);
    tw_report_add(report, tw_figure_real("run_seconds", "one run", "s", tw_seconds_now() - start));
    return tw_write_out(request, "replies.bin", machine->replies.bytes, machine->replies.length,
                        err);
}

static tw_status simulate(const tw_request *request, tw_report *report, tw_error *err) {
    tw_n1_machine *machine;
    TW_TRY(execute(request, NULL, &machine, report, err));
    tw_report_machine(NULL, machine, report);
    tw_report_add(report, tw_figure_real("link_seconds", "link time", "s",
                                         tw_n1_link_seconds(request->chip, &machine->traffic)));
    return TW_OK;
}

static tw_status compile(const tw_request *request, tw_report *report, tw_error *err) {
    TW_TRY(tw_require_n1_emit(request, err));
    tw_bytes stream;
    TW_TRY(tw_n1_read_stream(request->arena, request->model, &stream, err));
    tw_report_add(report, tw_figure_integer("stream_bytes", "commands", "B", (int64_t)stream.size));
    return tw_emit_stream(request, &stream, 1, err);
}

const tw_kind tw_kind_n1_stream = {.name = "N1 commands",
                                   .spelling = "FILE.bin, FILE.n1",
                                   .claims = claims,
                                   .sim = simulate,
                                   .run = run,
                                   .compile = compile};
