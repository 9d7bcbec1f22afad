#include "fuzz/fuzz.h"
#include "snn/files/network_file.h"

#include <tilewright/report.h>

enum { MOST_NEURONS = 300, MOST_SYNAPSES = 3000, MOST_STEPS = 16 };

static void destroy_job(void *job) {
    tw_job_destroy(job);
}

static tw_status perform(const tw_job *job, const char *action, tw_error *err) {
    tw_report *report;
    TW_TRY(tw_perform(job, action, &report, err));
    const char *failure = tw_report_failure(report);
    tw_status status = failure ? tw_fail(err, TW_INTERNAL, "%s", failure) : TW_OK;
    tw_report_destroy(report);
    return status;
}

/* On cores so small that it needs routes and relays, a network is exact or it is refused. */
static tw_status read_network(tw_arena *arena, const tw_fuzz_input *input, tw_error *err) {
    static const char *const options[][2] = {{"chip", "catalyst-n1"},
                                             {"set", "cores=12"},
                                             {"set", "core.neurons=32"},
                                             {"set", "core.pool=256"},
                                             {"threads", "1"}};
    tw_network *network;
    TW_TRY(tw_read_network_file(arena, input->path, &network, err));
    if (network->neuron_count > MOST_NEURONS || network->synapse_count > MOST_SYNAPSES)
        return TW_OK;
    network->steps = network->steps < MOST_STEPS ? network->steps : MOST_STEPS;
    tw_job *job;
    TW_TRY(tw_job_create_for_network(network, &job, err));
    tw_arena_defer(arena, destroy_job, job);
    TW_TRY(perform(job, "run", err));
    for (int i = 0; i < TW_LENGTH(options); i++)
        TW_TRY(tw_job_set(job, options[i][0], options[i][1], err));
    return perform(job, "check", err);
}

const tw_fuzz_target tw_fuzz_network = {"input.json", read_network};
