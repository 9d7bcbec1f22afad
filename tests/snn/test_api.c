/* Networks through the public API. */
#include "support/test.h"

#include <tilewright/report.h>
#include <tilewright/spike.h>

TEST(a_network_built_in_code_runs_and_learns) {
    tw_error *err = &test_error;
    tw_network *network;
    tw_neuron keen = tw_neuron_defaults();
    keen.threshold = 900;
    assert_ok(tw_network_create("pair", 8, &network, err));
    assert_ok(tw_network_add_population(network, "in", 2, NULL, err));
    assert_ok(tw_network_add_population(network, "out", 3, &keen, err));
    tw_connection connection = {"in", "ovt", .delay = 2, .synapses = (tw_synapse[]){{0, 2, 950}},
                                .synapse_count = 1};
    assert_refused(tw_network_add_connection(network, &connection, err),
                   "pair: connections[0]: unknown population 'ovt'; the nearest is 'out'");
    connection.target = "out";
    assert_ok(tw_network_add_connection(network, &connection, err));
    assert_ok(tw_network_add_stimulus(
        network, &(tw_stimulus){"in", 0, 1, 1, 1200, (int32_t[]){0}, .neuron_count = 1}, err));
    assert_ok(
        tw_network_set_learning(network, TW_LEARN_STDP, NULL, "ADD R2, R2, R0\nSTORE_W R2", err));

    tw_job *job;
    tw_report *report;
    assert_ok(tw_job_create_for_network(network, &job, err));
    assert_ok(tw_job_set(job, "chip", "catalyst-n1", err));
    assert_ok(tw_perform(job, "run", &report, err));
    tw_job_destroy(job);
    tw_network_destroy(network);
    tw_array spikes, weights;
    assert_true(tw_report_output(report, 0, &spikes) && tw_report_output(report, 1, &weights));
    assert_int_equal(spikes.dims[0], 2);
    assert_memory_equal(spikes.data, ((int32_t[]){0, 0, 0, 3, 1, 2}), 24);
    /* The host's trace is 68. The chip may round it down in each of three steps, and the weight up.
     */
    assert_memory_equal(weights.data, ((int32_t[]){0, 0, 2}), 12);
    assert_in_range(((const int32_t *)weights.data)[3], 950 + 68 - 3, 950 + 68 + 1);
    const char *text;
    assert_ok(tw_report_format(report, "json", &text, err));
    tw_report_destroy(report);
}

TEST(a_file_is_read_listed_and_added_to) {
    tw_error *err = &test_error;
    tw_network *network;
    assert_refused(tw_network_read(test_file("bad.json", "{\"steps\": 1,}"), &network, err),
                   "bad.json:1:13:");
    assert_null(network);
    const char *path = test_file("net.json", "{\"format\": \"tilewright-snn-1\", \"steps\": 3, "
                                             "\"populations\": [{\"name\": \"a\", \"size\": 5}]}");
    assert_ok(tw_network_read(path, &network, err));
    const char *name;
    int32_t size;
    assert_true(tw_network_population(network, 0, &name, &size));
    assert_string_equal(name, "a");
    assert_int_equal(size, 5);
    assert_false(tw_network_population(network, 1, &name, &size));

    tw_stimulus stimulus = {"a", 2, 3, 1, .current = 1100, .reserved = {[3] = 1}};
    assert_refused(tw_network_add_stimulus(network, &stimulus, err),
                   "stimulus[0]: the field 'reserved'");
    stimulus.reserved[3] = 0;
    assert_ok(tw_network_add_stimulus(network, &stimulus, err));
    tw_job *job;
    tw_report *report;
    double spikes;
    assert_ok(tw_job_create_for_network(network, &job, err));
    assert_ok(tw_perform(job, "run", &report, err));
    assert_ok(tw_report_number(report, "spikes", &spikes, err));
    assert_true(spikes == 5);
    tw_report_destroy(report);
    tw_job_destroy(job);
    tw_network_destroy(network);
}

int main(void) {
    const struct CMUnitTest tests[] = {CASE(a_network_built_in_code_runs_and_learns),
                                       CASE(a_file_is_read_listed_and_added_to)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
