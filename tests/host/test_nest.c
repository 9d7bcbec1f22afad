/* Nests on the host against the same graphs evaluated a node at a time. */
#include "base/random.h"
#include "graph/build.h"
#include "graph/evaluate.h"
#include "host/nest.h"
#include "kernels/samples.h"
#include "support/test.h"

typedef struct {
    tw_builder b;
    tw_random random;
    tw_tensor inputs[4];
} model;

typedef struct {
    tw_status status;
    int chains;
    int64_t workspace;
    sample output;
} outcome;

static model model_from(int seed) {
    return (model){.b = tw_builder_create(tw_graph_create(test_arena, "test"), &test_error),
                   .random = {seed}};
}

static tw_id add_input(model *m, tw_tensor value) {
    static const char *const names[] = {"a", "b", "c", "d"};
    int index = m->b.graph->inputs.count;
    m->inputs[index] = value;
    return tw_input(&m->b, names[index], &value.type);
}

static tw_id normal(model *m, tw_type type, bool constant) {
    tw_tensor value = tw_tensor_create(test_arena, &type);
    for (int64_t i = 0; i < tw_elements(&type); i++)
        ((float *)value.data)[i] = (float)tw_random_normal(&m->random) / 4;
    return constant ? tw_constant(&m->b, &type, &(tw_data){.bytes = value.data})
                    : add_input(m, value);
}

static sample as_sample(const tw_type *type, void *data) {
    return (sample){{.data = data, .dtype = type->dtype}, data, tw_elements(type)};
}

static outcome run_nests(const model *m, tw_cpu *cpu) {
    const tw_graph *graph = m->b.graph;
    tw_nests nests = {0};
    assert_ok(tw_host_nests(test_arena, graph, TW_FUSION_MAX, &nests, &test_error));
    void **addresses = TW_NEW(test_arena, void *, graph->nodes.count);
    for (int i = 0; i < graph->inputs.count; i++)
        addresses[graph->inputs.items[i].node] = m->inputs[i].data;
    const int *lengths = tw_host_chain_lengths(test_arena, graph, &nests);
    tw_host_constants constants = tw_host_constants_create(test_arena, test_arena, cpu);
    outcome result = {0};
    for (int first = 0, count; first < nests.count && result.status == TW_OK; first += count) {
        count = lengths[first];
        const tw_nest *last = &nests.items[first + count - 1];
        for (int i = 0; i < last->output_count; i++) {
            tw_id node = last->outputs[i].node;
            if (!addresses[node])
                addresses[node] = tw_tensor_create(test_arena, &tw_node_at(graph, node)->type).data;
        }
        tw_host_nest *nest;
        assert_ok(tw_host_nest_prepare(&constants, graph, &nests.items[first], count, &nest,
                                       &test_error));
        result.chains += count > 1;
        result.workspace = tw_host_nest_workspace(nest);
        result.status = tw_host_nest_run(cpu, nest, addresses,
                                         tw_alloc(test_arena, result.workspace, 1), &test_error);
    }
    tw_id output = graph->outputs.items[0].node;
    result.output = as_sample(&tw_node_at(graph, output)->type, addresses[output]);
    return result;
}

static outcome compare(const sample_levels *levels, model *m, tw_id output, int seed) {
    tw_output(&m->b, "y", output);
    assert_ok(m->b.status);
    tw_tensor values[2];
    assert_ok(tw_evaluate_graph(test_arena, levels->alone[0], m->b.graph, m->inputs, values,
                                &test_error));
    sample wanted = as_sample(&values[0].type, values[0].data);
    int level = seed % levels->count;
    outcome alone = run_nests(m, levels->alone[level]),
            shared = run_nests(m, levels->threaded[level]);
    assert_ok(alone.status);
    sample_expect(&alone.output, &wanted, 1e-4, levels->alone[level], seed);
    sample_expect(&shared.output, &alone.output, 0, levels->threaded[level], seed);
    return alone;
}

static tw_window random_window(tw_random *random, bool may_spread) {
    return (tw_window){.taps = SAMPLE_PICK(random, 1, 2, 3, 4),
                       .stride = SAMPLE_PICK(random, 1, 1, 2, 3),
                       .dilation = SAMPLE_PICK(random, 1, 1, 2),
                       .before = SAMPLE_PICK(random, 0, 0, 1, 3),
                       .after = SAMPLE_PICK(random, 0, 0, 1, 2),
                       .spread = may_spread ? SAMPLE_PICK(random, 1, 1, 2, 3, 4) : 1};
}

TEST(windows_read_padding_and_spread_inputs) {
    sample_levels levels = sample_all_levels(test_arena);
    for (int seed = 0; seed < 300; seed++) {
        model m = model_from(seed);
        tw_random *random = &m.random;
        bool pools = seed % 4 == 0;
        const tw_window along[] = {random_window(random, !pools), random_window(random, !pools)};
        int64_t groups = SAMPLE_PICK(random, 1, 1, 2, 9), channels = SAMPLE_PICK(random, 1, 3, 8);
        int64_t outputs = groups * SAMPLE_PICK(random, 1, 5, 16);
        tw_id x = normal(&m, (tw_type){TW_F32, 4, {2, groups * channels, 7, 9}}, false);
        x = seed % 3 ? tw_reshape(&m.b, x, 4, (int64_t[]){2, 7, 9, groups * channels})
                     : tw_transpose(&m.b, x, (int[]){0, 2, 3, 1});
        tw_type taps = {TW_F32, 4, {along[0].taps, along[1].taps, channels, outputs}};
        tw_id y = pools ? tw_window_reduce(&m.b, SAMPLE_PICK(random, TW_REDUCE_SUM, TW_REDUCE_MAX),
                                           x, along)
                        : tw_conv(&m.b, x, normal(&m, taps, seed % 2), along, groups);
        compare(&levels, &m, y, seed);
    }
}

TEST(winograd_convolutions_equal_the_direct_sum) {
    sample_levels levels = sample_all_levels(test_arena);
    const tw_window same = {
        .taps = 3, .stride = 1, .dilation = 1, .before = 1, .after = 1, .spread = 1};
    for (int seed = 0; seed < 12; seed++) {
        model m = model_from(seed);
        tw_random *random = &m.random;
        tw_type type = {TW_F32,
                        4,
                        {SAMPLE_PICK(random, 1, 3), tw_random_between(random, 14, 30),
                         tw_random_between(random, 14, 30), SAMPLE_PICK(random, 16, 32)}};
        int64_t outputs = SAMPLE_PICK(random, 16, 48);
        tw_id x = normal(&m, type, false);
        tw_id weights = normal(&m, (tw_type){TW_F32, 4, {3, 3, type.dims[3], outputs}}, seed % 2);
        tw_id y = tw_conv(&m.b, x, weights, (tw_window[]){same, same}, 1);
        y = tw_binary(&m.b, TW_FN_ADD, y, normal(&m, (tw_type){TW_F32, 1, {outputs}}, true));
        outcome result = compare(&levels, &m, tw_binary_number(&m.b, TW_FN_MAX, y, 0), seed);
        /* More than the padded input, so the tiles were transformed. */
        assert_true(result.workspace >
                    4 * type.dims[0] * (type.dims[1] + 2) * (type.dims[2] + 2) * type.dims[3] + 64);
    }
}

static tw_id heads_of(model *m, int64_t length, const int *order) {
    return tw_transpose(&m->b, normal(m, (tw_type){TW_F32, 4, {2, length, 3, 16}}, false), order);
}

TEST(attention_runs_as_a_chain_unless_its_weights_are_wanted) {
    sample_levels levels = sample_all_levels(test_arena);
    for (int seed = 0; seed < 8; seed++) {
        model m = model_from(seed);
        int64_t queries = (int64_t[]){1, 20, 131, 200}[seed % 4], keys = seed % 4 == 2 ? 1100 : 37;
        tw_id q = heads_of(&m, queries, (int[]){0, 2, 1, 3}),
              k = heads_of(&m, keys, (int[]){0, 2, 3, 1});
        tw_id v = heads_of(&m, keys, (int[]){0, 2, 1, 3});
        tw_id mask = normal(&m, (tw_type){TW_F32, 4, {2, 1, queries, keys}}, false);
        tw_id weights =
            tw_softmax(&m.b, tw_binary(&m.b, TW_FN_ADD, tw_matmul(&m.b, q, k), mask), 1 << 3);
        if (seed == 7)
            tw_output(&m.b, "weights", weights);
        assert_int_equal(compare(&levels, &m, tw_matmul(&m.b, weights, v), seed).chains, seed != 7);
    }
}

TEST(an_index_out_of_range_names_its_layer) {
    sample_levels levels = sample_all_levels(test_arena);
    int64_t indices[] = {4, -5, 0};
    model m = model_from(0);
    tw_begin_layer(&m.b, "embed", "Gather");
    tw_id table = normal(&m, (tw_type){TW_F32, 2, {5, 6}}, true);
    compare(&levels, &m,
            tw_gather(&m.b, table, add_input(&m, (tw_tensor){{TW_I64, 1, {3}}, indices}), 0), 0);
    indices[2] = 5;
    assert_refused(run_nests(&m, levels.alone[0]).status,
                   "'embed' (Gather): index 5 is out of range");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(windows_read_padding_and_spread_inputs),
        CASE(winograd_convolutions_equal_the_direct_sum),
        CASE(attention_runs_as_a_chain_unless_its_weights_are_wanted),
        CASE(an_index_out_of_range_names_its_layer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
