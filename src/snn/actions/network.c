/* A spiking network, from its JSON file or from the API. */
#include "snn/actions/results.h"
#include "snn/actions/steps.h"
#include "snn/files/network_file.h"
#include "snn/n1/evaluate.h"

static tw_status load(const tw_env *env, const tw_snn_settings *settings,
                      const tw_network **network, tw_error *err) {
    tw_network *read = NULL;
    if (!settings->network)
        TW_TRY(tw_read_network_file(env->arena, settings->model, &read, err));
    *network = read ? read : settings->network;
    if ((*network)->neuron_count == 0)
        return tw_fail(err, TW_BAD_INPUT, "%s: it has no populations", (*network)->name);
    return TW_OK;
}

static int16_t *room_for_weights(const tw_env *env, const tw_network *network) {
    return network->learning.mode == TW_LEARN_OFF
               ? NULL
               : TW_NEW(env->arena, int16_t, network->synapse_count);
}

static tw_status run_on_chip(const tw_env *env, const tw_snn_settings *settings,
                             const tw_network *network, const tw_step_observer *observer,
                             int16_t *weights, tw_report *report, tw_error *err) {
    double start = tw_seconds_now();
    tw_n1_program program;
    TW_TRY(tw_compile_network(env, settings, network, NULL, &program, err));
    double compiled = tw_seconds_now();
    tw_n1_machine *machine = tw_n1_create_machine(env->arena, settings->chip, env->pool);
    TW_TRY(tw_n1_upload(machine, &program, err));
    TW_TRY(tw_n1_drive(machine, &program, network, observer, err));
    if (weights)
        TW_TRY(tw_n1_read_weights(machine, &program, weights, err));
    tw_report_placement(&program, report);
    tw_report_losses(&program, machine, report);
    tw_report_compile_time(&program, compiled - start, report);
    tw_report_add(report,
                  tw_figure_real("run_seconds", "one run", "s", tw_seconds_now() - compiled));
    return TW_OK;
}

tw_status tw_network_run(const tw_env *env, const tw_snn_settings *settings, tw_report *report,
                         tw_error *err) {
    const tw_network *network;
    TW_TRY(load(env, settings, &network, err));
    tw_spike_record record;
    TW_TRY(tw_start_spike_record(env, network, &record, err));
    const tw_step_observer observer = {tw_record_spikes, &record};
    int16_t *weights = room_for_weights(env, network);
    if (settings->chip) {
        TW_TRY(run_on_chip(env, settings, network, &observer, weights, report, err));
    } else {
        double start = tw_seconds_now();
        TW_TRY(tw_n1_evaluate(env->arena, network, &observer, weights, err));
        tw_report_add(report,
                      tw_figure_real("run_seconds", "one run", "s", tw_seconds_now() - start));
    }
    return tw_finish_spike_record(&record, weights, report, err);
}

tw_status tw_network_check(const tw_env *env, const tw_snn_settings *settings, tw_report *report,
                           tw_error *err) {
    const tw_network *network;
    TW_TRY(load(env, settings, &network, err));
    double start = tw_seconds_now();
    tw_n1_program program;
    TW_TRY(tw_compile_network(env, settings, network, NULL, &program, err));
    double compiled = tw_seconds_now();
    TW_TRY(tw_check_network(env, &program, report, err));
    tw_report_placement(&program, report);
    tw_report_compile_time(&program, compiled - start, report);
    tw_report_add(report,
                  tw_figure_real("run_seconds", "one run", "s", tw_seconds_now() - compiled));
    return TW_OK;
}

tw_status tw_network_simulate(const tw_env *env, const tw_snn_settings *settings, tw_report *report,
                              tw_error *err) {
    const tw_network *network;
    TW_TRY(load(env, settings, &network, err));
    return tw_simulate_network(env, settings, network, report, err);
}

tw_status tw_network_compile(const tw_env *env, const tw_snn_settings *settings, tw_report *report,
                             tw_error *err) {
    const tw_network *network;
    TW_TRY(load(env, settings, &network, err));
    return tw_emit_network(env, settings, network, report, err);
}

tw_status tw_network_inspect(const tw_env *env, const tw_snn_settings *settings, tw_report *report,
                             tw_error *err) {
    const tw_network *network;
    TW_TRY(load(env, settings, &network, err));
    tw_describe_network(network, report);
    return TW_OK;
}
