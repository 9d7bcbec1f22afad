#include "graph/graphs.h"

#include "graph/evaluate.h"
#include "graph/text.h"

tw_builder test_builder(void) {
    return tw_builder_create(tw_graph_create(test_arena, "test"), &test_error);
}

const char *test_graph_text(const tw_graph *graph) {
    tw_text text = {.arena = test_arena};
    tw_print_graph(&text, graph);
    return tw_text_string(&text);
}

tw_tensor test_tensor(tw_type type, const double *values) {
    tw_tensor tensor = tw_tensor_create(test_arena, &type);
    for (int64_t i = 0; i < tw_elements(&type); i++)
        tw_store_scalar(type.dtype, tensor.data, i, tw_scalar_of(type.dtype, values[i]));
    return tensor;
}

double test_element(const tw_tensor *tensor, int64_t index) {
    tw_dtype dtype = tensor->type.dtype;
    return tw_scalar_value(dtype, tw_load_scalar(dtype, tensor->data, index));
}

tw_tensor *test_random_inputs(const tw_graph *graph, uint64_t seed) {
    tw_random random = {tw_mix(seed)};
    tw_tensor *inputs = TW_NEW(test_arena, tw_tensor, graph->inputs.count);
    for (int i = 0; i < graph->inputs.count; i++) {
        tw_type type = tw_node_at(graph, graph->inputs.items[i].node)->type;
        double *values = TW_NEW(test_arena, double, tw_elements(&type));
        for (int64_t j = 0; j < tw_elements(&type); j++)
            values[j] = tw_dtypes[type.dtype].is_float ? tw_random_normal(&random)
                                                       : (double)tw_random_between(&random, 0, 99);
        inputs[i] = test_tensor(type, values);
    }
    return inputs;
}

tw_tensor *test_evaluate(const tw_graph *graph, const tw_tensor *inputs) {
    tw_tensor *outputs = TW_NEW(test_arena, tw_tensor, graph->outputs.count);
    tw_arena *scratch = tw_arena_create(test_arena);
    assert_ok(tw_evaluate_graph(test_arena, tw_cpu_create(scratch, NULL), graph, inputs, outputs,
                                &test_error));
    tw_arena_destroy(scratch);
    return outputs;
}

int test_count_ops(const tw_graph *graph, tw_op op) {
    int count = 0;
    for (tw_id id = 0; id < graph->nodes.count; id++)
        count += tw_node_at(graph, id)->op == op && !tw_node_at(graph, id)->is_constant;
    return count;
}

bool test_is_close(const tw_tensor *got, const tw_tensor *wanted, double tolerance) {
    double range = 1;
    bool is_close = tw_same_type(&got->type, &wanted->type);
    for (int64_t i = 0; i < tw_elements(&wanted->type); i++)
        range = fmax(range, fabs(test_element(wanted, i)));
    for (int64_t i = 0; is_close && i < tw_elements(&wanted->type); i++)
        is_close = fabs(test_element(got, i) - test_element(wanted, i)) <= tolerance * range;
    return is_close;
}
