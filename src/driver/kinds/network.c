/* A spiking network, from its JSON file or from the API. */
#include "base/integer.h"
#include "base/random.h"
#include "driver/spiking/results.h"
#include "driver/spiking/spiking.h"
#include "snn/files/network_file.h"

#include <unistd.h>

static tw_claim claims(const tw_request *request) {
    if (request->network)
        return TW_MINE_BY_CONTENT;
    if (!tw_ends_with(request->model, ".json") || access(request->model, F_OK) != 0)
        return TW_NOT_MINE;
    return tw_looks_like_network_file(request->arena, request->model) ? TW_MINE_BY_CONTENT
                                                                      : TW_MINE_BY_NAME;
}

static tw_status load(const tw_request *request, const tw_network **network, tw_error *err) {
    tw_network *read = NULL;
    if (!request->network)
        TW_TRY(tw_read_network_file(request->arena, request->model, &read, err));
    *network = read ? read : request->network;
    if ((*network)->neuron_count == 0)
        return tw_fail(err, TW_BAD_INPUT, "%s: it has no populations", (*network)->name);
    return TW_OK;
}

static int16_t *room_for_weights(const tw_request *request, const tw_network *network) {
    return network->learning.mode == TW_LEARN_OFF
               ? NULL
               : TW_NEW(request->arena, int16_t, network->synapse_count);
}

static tw_status run_on_chip(const tw_request *request, const tw_network *network,
                             const tw_step_observer *observer, int16_t *weights, tw_report *report,
                             tw_error *err) {
    double start = tw_seconds_now();
    tw_n1_program program;
    TW_TRY(tw_compile_network(request, network, &program, err));
    double compiled = tw_seconds_now();
    tw_n1_machine *machine = tw_n1_create_machine(request->arena, request->chip, request->pool);
    TW_TRY(tw_n1_upload(machine, &program, err));
    TW_TRY(tw_n1_drive(machine, &program, network, observer, err));
    if (weights)
        TW_TRY(tw_n1_read_weights(machine, &program, weights, err));
    tw_report_placement(&program, report);
    tw_report_add(report, tw_figure_real("compile_seconds", "compiled in", "s", compiled - start));
    tw_report_add(report,
                  tw_figure_real("run_seconds", "one run", "s", tw_seconds_now() - compiled));
    return TW_OK;
}

static tw_status run(const tw_request *request, tw_report *report, tw_error *err) {
    const tw_network *network;
    TW_TRY(load(request, &network, err));
    tw_spike_record record;
    TW_TRY(tw_start_spike_record(request, network, &record, err));
    const tw_step_observer observer = {tw_record_spikes, &record};
    int16_t *weights = room_for_weights(request, network);
    if (request->chip) {
        TW_TRY(run_on_chip(request, network, &observer, weights, report, err));
    } else {
        double start = tw_seconds_now();
        TW_TRY(tw_n1_evaluate(request->arena, network, &observer, weights, err));
        tw_report_add(report,
                      tw_figure_real("run_seconds", "one run", "s", tw_seconds_now() - start));
    }
    return tw_finish_spike_record(&record, weights, report, err);
}

enum { MOST_DIGESTS = 1 << 16 };

/* Hashes of a run's spikes, one for each stretch of steps. */
typedef struct {
    const tw_request *request;
    int steps, stretch;
    uint64_t *hashes;
} digest;

static digest start_digest(const tw_request *request, int steps) {
    return (digest){request, steps, steps / MOST_DIGESTS + 1,
                    TW_NEW(request->arena, uint64_t, tw_min(steps, MOST_DIGESTS))};
}

static tw_status digest_step(void *context, const tw_step_outcome *outcome, tw_error *err) {
    const digest *d = context;
    uint64_t *hash = &d->hashes[outcome->step / d->stretch];
    for (int i = 0; i < outcome->spike_count; i++)
        *hash = tw_mix(*hash + ((uint64_t)outcome->step << 32) + (uint64_t)outcome->spikes[i] + 1);
    return tw_tell_steps(d->request, outcome->step + 1, d->steps, err);
}

static tw_status check(const tw_request *request, tw_report *report, tw_error *err) {
    tw_arena *arena = request->arena;
    const tw_network *network;
    TW_TRY(load(request, &network, err));
    digest got = start_digest(request, network->steps),
           wanted = start_digest(request, network->steps);
    int16_t *learned = room_for_weights(request, network),
            *meant = room_for_weights(request, network);
    TW_TRY(run_on_chip(request, network, &(tw_step_observer){digest_step, &got}, learned, report,
                       err));
    TW_TRY(tw_n1_evaluate(arena, network, &(tw_step_observer){digest_step, &wanted}, meant, err));
    for (int step = 0; step < network->steps && !report->failure; step += got.stretch)
        if (got.hashes[step / got.stretch] != wanted.hashes[step / got.stretch])
            report->failure = tw_format(arena, "the chip's spikes differ first in steps %d to %d",
                                        step, step + got.stretch - 1);
    for (int i = 0; learned && i < network->synapse_count && !report->failure; i++)
        if (learned[i] != meant[i])
            report->failure =
                tw_format(arena, "synapse %d ends at weight %d on the chip, and not %d", i,
                          learned[i], meant[i]);
    return TW_OK;
}

static tw_status simulate(const tw_request *request, tw_report *report, tw_error *err) {
    const tw_network *network;
    TW_TRY(load(request, &network, err));
    return tw_simulate_network(request, network, report, err);
}

static tw_status compile(const tw_request *request, tw_report *report, tw_error *err) {
    const tw_network *network;
    TW_TRY(load(request, &network, err));
    return tw_emit_network(request, network, report, err);
}

static tw_status inspect(const tw_request *request, tw_report *report, tw_error *err) {
    const tw_network *network;
    TW_TRY(load(request, &network, err));
    tw_describe_network(network, report);
    return TW_OK;
}

static const tw_option options[] = {TW_PLACEMENT_OPTION, {0}};

const tw_kind tw_kind_network = {.name = "a spiking network",
                                 .spelling = "FILE.json",
                                 .options = options,
                                 .claims = claims,
                                 .sim = simulate,
                                 .run = run,
                                 .check = check,
                                 .compile = compile,
                                 .inspect = inspect};
