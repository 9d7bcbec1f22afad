/* Separate handles from separate threads. `make test-threads` runs this under ThreadSanitizer. */
#include "base/list.h"
#include "formats/npy/npy.h"
#include "support/test.h"

#include <pthread.h>
#include <string.h>
#include <tilewright/model.h>
#include <tilewright/report.h>
#include <tilewright/runner.h>
#include <tilewright/spike.h>
#include <unistd.h>

enum { THREADS = 3, MOST_SETTINGS = 5 };

/* A model or value that starts with '@' is a file of the test's folder. */
typedef struct {
    const char *action, *model;
    const char *settings[MOST_SETTINGS][2];
    const char *figure; /* all that is compared of a report that holds a duration */
} errand;

static const char network[] = "examples/fashion_mnist/cnn.onnx";

static const errand errands[] = {
    {"sim", network, .settings = {{"chip", "tpu-v3-core"}, {"dim", "batch=2"}, {"timeline"}}},
    {"run", network, .settings = {{"seed", "1"}, {"dim", "batch=4"}}},
    {"check", "gemm:70x50x90", .settings = {{"chip", "tpu-v3"}}},
    {"check", "gemm:64x64x96", .settings = {{"chip", "wormhole-n150"}}},
    {"check", "gemm:20x30x40", .settings = {{"chip", "vtpu"}}},
    {"sweep", "gemm:64x64x64", .settings = {{"chip", "tpu-v3"}, {"vary", "matrix.rows=16,32,64"}}},
    {"compare", "gemm:64x64x64", .settings = {{"chip", "tpu-v2"}, {"chip", "tpu-v4"}}},
    {"inspect", network, .settings = {{"dim", "batch=1"}}},
    {"chips", "tpu-v3", .settings = {{0}}},
};

static const char *const texts[][2] = {
    {"config.json", "{\"model_type\": \"llama\", \"hidden_size\": 64, \"intermediate_size\": 128, "
                    "\"num_hidden_layers\": 2, \"num_attention_heads\": 2, \"vocab_size\": 100}"},
    {"cells.json", "{\"format\": \"tilewright-snn-1\", \"steps\": 4, \"populations\": [{\"name\": "
                   "\"a\", \"size\": 9}], \"stimulus\": [{\"step\": 0, \"population\": \"a\", "
                   "\"current\": 1100}]}"},
    {"layers.csv", "Layer,H,W,R,S,C,M,Stride,\na,8,8,3,3,2,5,1,\nb,6,6,1,1,5,3,1,\n"},
    {"scale.cfg", "[general]\nrun_name = run\n[architecture_presets]\nArrayHeight: 4\n"
                  "ArrayWidth: 4\nIfmapSramSzkB: 64\nFilterSramSzkB: 64\nOfmapSramSzkB: 64\n"
                  "IfmapOffset: 0\nFilterOffset: 1000\nOfmapOffset: 2000\nDataflow: ws\n"
                  "[run_presets]\nInterfaceBandwidth: CALC\n"},
    {"requests.csv", "model,partition\ngemm:64x64x64,0\ngemm:32x64x64,1\n"}};

/* The first ones write the models of the later ones. All threads write the same bytes. */
static const errand errands_with_files[] = {
    {"compile", "gemm:9x20x7", .settings = {{"chip", "tpu-v3"}, {"emit", "tile"}, {"out", "@."}}},
    {"compile", "gemm:9x20x7", .settings = {{"chip", "tpu-v3"}, {"emit", "tog"}, {"out", "@tog"}}},
    {"compile", "gemm:9x20x7", .settings = {{"chip", "vtpu"}, {"emit", "vtpu"}, {"out", "@."}}},
    {"compile", "gemm:9x20x7",
     .settings = {{"chip", "wormhole-n150"}, {"emit", "metalium"}, {"out", "@mesh"}}},
    {"compile",
     "@cells.json",
     {{"chip", "catalyst-n1"}, {"emit", "n1"}, {"out", "@."}},
     "stream_bytes"},
    {"sim", "@program.tile", .settings = {{"chip", "tpu-v3"}}},
    {"sim", "@tog/kernel_0.onnx",
     .settings = {{"chip", "@tog/config.json"}, {"attributes", "@tog/kernel_0.attr.json"}}},
    {"sim", "@tog/requests.trace", .settings = {{"chip", "@tog/config.json"}}},
    {"sim", "@program_0.s", {{"chip", "vtpu"}}, "cycles"},
    {"disasm", "@program_0.hex", .settings = {{"chip", "vtpu"}}},
    {"sim", "@commands.bin", {{"chip", "catalyst-n1"}}, "cycles"},
    {"sim", "@cells.json", {{"chip", "catalyst-n1"}}, "cycles"},
    {"sim", "@config.json", .settings = {{"chip", "tpu-v4"}, {"prompt", "8"}, {"generate", "4"}}},
    {"sim", "@layers.csv", .settings = {{"chip", "@scale.cfg"}}},
    {"scalesim", NULL,
     .settings = {{"config", "@scale.cfg"}, {"topology", "@layers.csv"}, {"path", "@."}}},
    {"tenants", "@requests.csv", .settings = {{"chip", "tpu-v3"}, {"partitions", "1,1"}}},
    {"quantize", network, .settings = {{"input", "@x.npy"}, {"out", "@int8.onnx"}}},
    {"train",
     network,
     {{"input", "@x.npy"}, {"labels", "@y.npy"}, {"out", "@trained.onnx"}, {"epochs", "1"}},
     "loss"},
};

/* cmocka's assertions are not for threads, so each thread leaves a digest of all that it saw. */
typedef struct {
    const void *subject;
    tw_error error;
    tw_status status;
    uint64_t digest;
} witness;

static void see(witness *self, const void *bytes, size_t size) {
    for (size_t i = 0; i < size; i++)
        self->digest = self->digest * 1099511628211U + ((const uint8_t *)bytes)[i] + 1;
}

/* Every output here has elements of four bytes. */
static void see_array(witness *self, const tw_array *array) {
    size_t size = 4;
    for (int i = 0; i < array->rank; i++)
        size *= (size_t)array->dims[i];
    see(self, array->data, size);
}

static tw_status see_report(witness *self, tw_report *report) {
    tw_array output;
    int count = 0;
    while (tw_report_output(report, count, &output)) {
        see_array(self, &output);
        count++;
    }
    static const char *const formats[] = {"text", "json", "html"};
    for (int i = 0; i < TW_LENGTH(formats); i++) {
        const char *text;
        TW_TRY(tw_report_format(report, formats[i], &text, &self->error));
        if (count == 0) /* the report of a run holds its duration */
            see(self, text, strlen(text));
    }
    return TW_OK;
}

static tw_status see_figure(witness *self, tw_report *report, const char *key) {
    double value;
    TW_TRY(tw_report_number(report, key, &value, &self->error));
    see(self, &value, sizeof value);
    return TW_OK;
}

static tw_status perform(witness *self, const tw_job *job, const char *action, const char *figure) {
    tw_report *report;
    TW_TRY(tw_perform(job, action, &report, &self->error));
    tw_status status = figure ? see_figure(self, report, figure) : see_report(self, report);
    tw_report_destroy(report);
    return status;
}

static tw_status job_of(const errand *task, tw_job **job, tw_error *err) {
    TW_TRY(tw_job_create(task->model, job, err));
    for (int i = 0; i < MOST_SETTINGS && task->settings[i][0]; i++)
        TW_TRY(tw_job_set(*job, task->settings[i][0], task->settings[i][1], err));
    return tw_job_set(*job, "threads", "2", err);
}

static void *run_errand(void *context) {
    witness *self = context;
    const errand *task = self->subject;
    tw_job *job;
    self->status = job_of(task, &job, &self->error);
    if (self->status == TW_OK)
        self->status = perform(self, job, task->action, task->figure);
    tw_job_destroy(job);
    return NULL;
}

static void *run_shared_job(void *context) {
    witness *self = context;
    self->status = perform(self, self->subject, "run", NULL);
    return NULL;
}

static tw_status differentiate(witness *self, tw_model **model, tw_job **job, tw_runner **runner) {
    static const float elements[] = {1, -2, 3, -4, 5, -6};
    const tw_array array = {"x", TW_F32, 2, {2, 3}, elements};
    TW_TRY(tw_model_create("tanh", model, &self->error));
    tw_model_value x = tw_model_input(*model, &array), slope;
    tw_model_gradients(*model, tw_model_unary(*model, "tanh", x), 1, &x, &slope);
    tw_model_output(*model, "slope", slope);
    TW_TRY(tw_job_create_for_model(*model, job, &self->error));
    TW_TRY(tw_runner_create(*job, runner, &self->error));
    TW_TRY(tw_runner_run(*runner, &array, 1, &self->error));
    tw_array output;
    tw_runner_output(*runner, 0, &output);
    see_array(self, &output);
    return TW_OK;
}

static void *build_and_run_a_model(void *context) {
    witness *self = context;
    tw_model *model = NULL;
    tw_job *job = NULL;
    tw_runner *runner = NULL;
    self->status = differentiate(self, &model, &job, &runner);
    tw_runner_destroy(runner);
    tw_job_destroy(job);
    tw_model_destroy(model);
    return NULL;
}

/* With more spikes than a core delivers, so that the network is partitioned. */
static tw_status spike(witness *self, tw_network **cells, tw_job **job) {
    tw_error *err = &self->error;
    const tw_connection connection = {"cells", "cells", TW_TOPOLOGY_FIXED_FAN_OUT, .weight = 400,
                                      .fan = 3};
    TW_TRY(tw_network_create("cells", 8, cells, err));
    TW_TRY(tw_network_add_population(*cells, "cells", 100, NULL, err));
    TW_TRY(tw_network_add_connection(*cells, &connection, err));
    TW_TRY(tw_network_add_stimulus(*cells, &(tw_stimulus){"cells", 0, 8, 3, .current = 1200}, err));
    TW_TRY(tw_job_create_for_network(*cells, job, err));
    TW_TRY(tw_job_set(*job, "chip", "catalyst-n1", err));
    return perform(self, *job, "run", NULL);
}

static void *build_and_run_a_network(void *context) {
    witness *self = context;
    tw_network *cells = NULL;
    tw_job *job = NULL;
    self->status = spike(self, &cells, &job);
    tw_job_destroy(job);
    tw_network_destroy(cells);
    return NULL;
}

/* The threads go first, so that they also race for whatever is set up on first use. */
static void assert_threads_see_what_one_sees(void *(*work)(void *), const void *subject,
                                             tw_status expected) {
    witness seen[THREADS], alone = {.subject = subject};
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        seen[i] = alone;
        assert_int_equal(pthread_create(&threads[i], NULL, work, &seen[i]), 0);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    work(&alone);
    if (alone.status != expected)
        fail_msg("status %d: %s", alone.status, alone.error.message);
    assert_true(expected != TW_OK || alone.digest != 0);
    for (int i = 0; i < THREADS; i++) {
        assert_int_equal(seen[i].status, expected);
        assert_int_equal(seen[i].digest, alone.digest);
        if (expected != TW_OK)
            assert_string_equal(seen[i].error.message, alone.error.message);
    }
}

TEST(each_thread_has_its_own_job) {
    for (int i = 0; i < TW_LENGTH(errands); i++)
        assert_threads_see_what_one_sees(run_errand, &errands[i], TW_OK);
}

static const char *placed(const char *text) {
    return text && *text == '@' ? test_path(text + 1) : text;
}

static void write_zeros(const char *name, const tw_type *type) {
    tw_outputs *outputs = tw_outputs_create(test_arena);
    tw_tensor zeros = tw_tensor_create(test_arena, type);
    assert_ok(tw_npy_write(test_arena, outputs, test_path(name), &zeros, &test_error));
    assert_ok(tw_outputs_commit(outputs, &test_error));
}

TEST(each_thread_reads_and_writes_every_kind_of_file) {
    for (int i = 0; i < TW_LENGTH(texts); i++)
        test_file(texts[i][0], texts[i][1]);
    write_zeros("x.npy", &(tw_type){TW_F32, 4, {2, 1, 28, 28}});
    write_zeros("y.npy", &(tw_type){TW_I64, 1, {2}});
    for (int i = 0; i < TW_LENGTH(errands_with_files); i++) {
        errand task = errands_with_files[i];
        task.model = placed(task.model);
        for (int j = 0; j < MOST_SETTINGS; j++)
            task.settings[j][1] = placed(task.settings[j][1]);
        assert_threads_see_what_one_sees(run_errand, &task, TW_OK);
    }
}

TEST(each_thread_reads_its_own_nir_graph) {
    const errand task = {"sim",
                         "../shared/reference/nir/lif_norse.nir",
                         {{"chip", "catalyst-n1"}, {"dt", "1e-4"}},
                         "cycles"};
    if (access(task.model, R_OK) != 0) {
        print_message("the reference files are not beside the checkout\n");
        skip();
    }
    assert_threads_see_what_one_sees(run_errand, &task, TW_OK);
}

TEST(each_thread_has_its_own_error) {
    const errand wrong = {"sim", "gemm:8x8x8",
                          .settings = {{"chip", "tpu-v3"}, {"set", "cores=many"}}};
    assert_threads_see_what_one_sees(run_errand, &wrong, TW_BAD_INPUT);
}

TEST(threads_may_share_a_job) {
    tw_job *job;
    assert_ok(job_of(&errands[1], &job, &test_error));
    assert_threads_see_what_one_sees(run_shared_job, job, TW_OK);
    tw_job_destroy(job);
}

TEST(each_thread_has_its_own_model_and_runner) {
    assert_threads_see_what_one_sees(build_and_run_a_model, NULL, TW_OK);
}

TEST(each_thread_has_its_own_spiking_network) {
    assert_threads_see_what_one_sees(build_and_run_a_network, NULL, TW_OK);
}

int main(void) {
    const struct CMUnitTest tests[] = {CASE(each_thread_has_its_own_job),
                                       CASE(each_thread_reads_and_writes_every_kind_of_file),
                                       CASE(each_thread_reads_its_own_nir_graph),
                                       CASE(each_thread_has_its_own_error),
                                       CASE(threads_may_share_a_job),
                                       CASE(each_thread_has_its_own_model_and_runner),
                                       CASE(each_thread_has_its_own_spiking_network)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
