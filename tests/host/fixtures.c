#include "host/fixtures.h"

tw_id tape_matrix(tw_builder *b, const char *name, int64_t rows, int64_t columns) {
    return tw_input(b, name, &(tw_type){TW_F32, 2, {rows, columns}});
}

static tw_id random_step(tw_builder *b, tw_random *random, tw_id x, tw_id y) {
    tw_type type = tw_type_of(b, x);
    int64_t side = type.dims[0];
    int axis = (int)tw_random_between(random, 0, 1);
    switch (tw_random_between(random, 0, 11)) {
    case 0:
        return tw_unary(b, TW_FN_TANH, tw_matmul(b, x, y));
    case 1:
        return tw_transpose(b, x, (int[]){1, 0});
    case 2:
        return tw_slice(b, x, (int64_t[]){side - 1, 0}, (int64_t[]){-1, 1}, type.dims);
    case 3:
        return tw_binary(b, TW_FN_SUB, x, tw_mean(b, y, (unsigned)tw_random_between(random, 1, 3)));
    case 4:
        return tw_softmax(b, x, 1U << axis);
    case 5:
        return tw_slice_axis(b, tw_concat(b, 2, (tw_id[]){x, y}, axis), axis, side / 2, side);
    case 6: {
        tw_id row = tw_reshape(b, tw_slice_axis(b, tw_unary(b, TW_FN_SIN, 0), 0, 0, 1), 1, &side);
        return tw_gather(b, x, tw_sort(b, row, 0, axis), axis);
    }
    case 7:
        return tw_binary(b, TW_FN_ADD, x, tw_transpose(b, x, (int[]){1, 0}));
    case 8:
        return tw_binary(b, TW_FN_ADD, tw_binary_number(b, TW_FN_MUL, tw_matmul(b, x, y), 0.1), y);
    case 9:
        return tw_unary(b, TW_FN_SIN, x);
    default:
        return tw_binary(b, axis ? TW_FN_MUL : TW_FN_MAX, x, y);
    }
}

const tw_graph *tape_random_graph(tw_random *random) {
    tw_builder b = test_builder();
    int64_t side = tw_random_between(random, 1, 9);
    tw_id values[24] = {tape_matrix(&b, "x", side, side)};
    values[1] = tape_matrix(&b, "y", side, side);
    tw_data weights = {.kind = TW_DATA_SEEDED, .seed = tw_random_bits(random), .deviation = 1};
    values[2] = tw_constant(&b, &(tw_type){TW_F32, 2, {side, side}}, &weights);
    int count = (int)tw_random_between(random, 4, TW_LENGTH(values));
    for (int i = 3; i < count; i++) {
        tw_begin_layer(&b, tw_format(test_arena, "layer%d", i), "Random");
        tw_id recent = values[i - tw_random_between(random, 1, 2)];
        values[i] = random_step(&b, random, recent, values[tw_random_between(random, 0, i - 1)]);
    }
    tw_output(&b, "last", values[count - 1]);
    tw_output(&b, "any", values[tw_random_between(random, 0, count - 1)]);
    assert_ok(b.status);
    return b.graph;
}

tw_tensor *tape_random_inputs(tw_random *random, const tw_graph *graph) {
    tw_tensor *inputs = TW_NEW(test_arena, tw_tensor, graph->inputs.count);
    for (int i = 0; i < graph->inputs.count; i++) {
        const tw_type *type = &tw_node_at(graph, graph->inputs.items[i].node)->type;
        inputs[i] = tw_tensor_create(test_arena, type);
        for (int64_t at = 0; type->dtype == TW_F32 && at < tw_elements(type); at++)
            ((float *)inputs[i].data)[at] = (float)(2 * tw_random_unit(random) - 1);
    }
    return inputs;
}

tw_tape *tape_ready(const tw_graph *graph, const tw_tape_options *options) {
    tw_tape *tape;
    assert_ok(tw_tape_compile(test_arena, graph, options, &tape, &test_error));
    assert_ok(tw_tape_load(tape, tw_cpu_create(test_arena, NULL),
                           &(tw_load_options){.exact_numerics = true, .poisons = true},
                           &test_error));
    return tape;
}

tw_tensor *tape_outputs(tw_tape *tape, const tw_tensor *inputs) {
    int count = tw_tape_summarise(tape)->graph->outputs.count;
    tw_tensor *outputs = TW_NEW(test_arena, tw_tensor, count);
    assert_ok(tw_tape_run(tape, inputs, outputs, &test_error));
    for (int i = 0; i < count; i++)
        outputs[i].data = tw_clone(test_arena, outputs[i].data, tw_type_bytes(&outputs[i].type), 1);
    return outputs;
}

void assert_tensors_close(const tw_tensor *got, const tw_tensor *wanted, double tolerance) {
    assert_true(tw_same_type(&got->type, &wanted->type));
    for (int64_t i = 0; i < tw_elements(&wanted->type); i++) {
        double a = test_element(got, i);
        double b = test_element(wanted, i);
        if (!(fabs(a - b) <= tolerance * (1 + fabs(b))))
            fail_msg("element %d is %.9g, and should be %.9g", (int)i, a, b);
    }
}

void assert_tape_is_right(tw_tape *tape, const tw_tensor *inputs) {
    const tw_graph *graph = tw_tape_summarise(tape)->graph;
    const tw_tensor *got = tape_outputs(tape, inputs), *wanted = test_evaluate(graph, inputs);
    for (int i = 0; i < graph->outputs.count; i++)
        assert_tensors_close(&got[i], &wanted[i], 1e-4);
}
