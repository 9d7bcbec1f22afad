/* Gradients against central differences, in f64. */
#include "graph/gradient.h"
#include "graph/graphs.h"
#include "graph/optimise.h"

static const tw_type vector = {TW_F64, 1, {4}};

static double loss(const tw_graph *graph, const tw_tensor *inputs) {
    tw_tensor *output = test_evaluate(graph, inputs);
    double sum = 0;
    for (int64_t i = 0; i < tw_elements(&output->type); i++)
        sum += test_element(output, i);
    return sum;
}

/* The slope along a random direction, which tests every element at once. */
static double measured_slope(const tw_graph *graph, tw_tensor *inputs, int input,
                             const tw_tensor *direction) {
    const double step = 1e-6;
    tw_tensor original = inputs[input];
    double difference = 0;
    for (int sign = -1; sign <= 1; sign += 2) {
        inputs[input] = tw_tensor_create(test_arena, &original.type);
        for (int64_t i = 0; i < tw_elements(&original.type); i++)
            ((double *)inputs[input].data)[i] =
                test_element(&original, i) + sign * step * test_element(direction, i);
        difference += sign * loss(graph, inputs);
    }
    inputs[input] = original;
    return difference / (2 * step);
}

static tw_status differentiate(const tw_graph *graph, tw_graph **both) {
    tw_strings names = {0};
    for (int i = 0; i < graph->inputs.count; i++)
        TW_PUSH(test_arena, names, graph->inputs.items[i].name);
    return tw_differentiate(test_arena, graph, &names, both, &test_error);
}

static void check_gradients(const tw_graph *graph, tw_tensor *inputs) {
    tw_graph *both;
    assert_ok(differentiate(graph, &both));
    assert_ok(tw_optimise(test_arena, both, &both, &test_error));
    tw_tensor *gradients = test_evaluate(both, inputs) + 1;
    tw_tensor *directions = test_random_inputs(graph, 99);
    for (int i = 0; i < graph->inputs.count; i++) {
        double slope = 0, wanted = measured_slope(graph, inputs, i, &directions[i]);
        assert_true(tw_same_type(&gradients[i].type, &inputs[i].type));
        for (int64_t j = 0; j < tw_elements(&inputs[i].type); j++)
            slope += test_element(&gradients[i], j) * test_element(&directions[i], j);
        if (!(fabs(slope - wanted) <= 1e-4 * fmax(1, fabs(wanted))))
            fail_msg("input %d: slope %g, measured %g, in\n%s", i, slope, wanted,
                     test_graph_text(graph));
    }
}

TEST(random_graphs) {
    for (uint64_t seed = 0; seed < 600; seed++) {
        tw_graph *graph = test_random_graph(seed);
        check_gradients(graph, test_random_inputs(graph, seed));
    }
}

TEST(every_function) {
    for (tw_fn fn = 0; fn < TW_FN_SELECT; fn++) {
        if (tw_fns[fn].integers_only || tw_fns[fn].gives_bool || fn == TW_FN_CAST)
            continue;
        tw_builder b = test_builder();
        tw_id x = tw_input(&b, "x", &vector), y = tw_input(&b, "y", &vector);
        tw_id inside = tw_binary_number(&b, TW_FN_ADD, x, fn == TW_FN_ACOSH);
        tw_id z = tw_fns[fn].arity == 1 ? tw_unary(&b, fn, inside) : tw_binary(&b, fn, x, y);
        tw_output(&b, "z", tw_binary(&b, TW_FN_MUL, z, tw_binary(&b, TW_FN_ADD, x, y)));
        check_gradients(b.graph, (tw_tensor[]){test_tensor(vector, (double[]){.1, .3, .7, .9}),
                                               test_tensor(vector, (double[]){.8, .14, 2, .4})});
    }
}

TEST(products_with_zeros) {
    const tw_type rows = {TW_F64, 2, {3, 4}};
    const double values[] = {2, 3, -1, .5, 2, 0, 3, 4, 5, 0, 2, 0};
    for (int scans = 0; scans < 2; scans++) {
        tw_builder b = test_builder();
        tw_id x = tw_input(&b, "x", &rows);
        tw_output(&b, "y",
                  scans ? tw_scan(&b, TW_REDUCE_PRODUCT, x, 1)
                        : tw_reduce(&b, TW_REDUCE_PRODUCT, x, 2));
        check_gradients(b.graph, (tw_tensor[]){test_tensor(rows, values)});
    }
}

TEST(a_long_table) {
    tw_builder b = test_builder();
    tw_id table = tw_input(&b, "table", &(tw_type){TW_F64, 2, {300, 2}});
    tw_id rows = tw_gather(&b, table, tw_integers(&b, 4, (int64_t[]){7, -1, 7, 299}), 0);
    tw_output(&b, "y", tw_unary(&b, TW_FN_SIN, rows));
    check_gradients(b.graph, test_random_inputs(b.graph, 1));
}

TEST(a_pooled_tie_goes_to_the_first) {
    const tw_type image = {TW_F64, 3, {1, 4, 1}};
    tw_builder b = test_builder();
    tw_id x = tw_input(&b, "x", &image);
    tw_output(&b, "y", tw_window_reduce(&b, TW_REDUCE_MAX, x, &(tw_window){2, 2, 1, 0, 0, 1}));
    tw_graph *both;
    assert_ok(differentiate(b.graph, &both));
    tw_tensor input = test_tensor(image, (double[]){5, 5, 1, 2});
    tw_tensor wanted = test_tensor(image, (double[]){1, 0, 0, 1});
    assert_true(test_is_close(&test_evaluate(both, &input)[1], &wanted, 0));
}

static const tw_graph *branch(tw_fn fn) {
    tw_builder b = test_builder();
    tw_output(&b, "y", tw_unary(&b, fn, tw_input(&b, "x", &vector)));
    return b.graph;
}

TEST(both_branches) {
    tw_builder b = test_builder();
    tw_id x = tw_input(&b, "x", &vector);
    tw_id is_low = tw_binary_number(&b, TW_FN_LESS, tw_reduce(&b, TW_REDUCE_SUM, x, 1), 0);
    tw_id choice = tw_if(&b, is_low, branch(TW_FN_EXP), branch(TW_FN_SIN), 1, &x);
    tw_output(&b, "y", tw_binary(&b, TW_FN_MUL, tw_result_of(&b, choice, 0), x));
    check_gradients(b.graph, (tw_tensor[]){test_tensor(vector, (double[]){1, 2, 3, 4})});
    check_gradients(b.graph, (tw_tensor[]){test_tensor(vector, (double[]){1, 2, 3, -9})});
}

TEST(steps_are_named) {
    tw_builder b = test_builder();
    tw_id x = tw_input(&b, "x", &vector);
    tw_begin_layer(&b, "best", "ArgMax");
    tw_id place = tw_reduce(&b, TW_REDUCE_ARGMAX, x, 1);
    tw_begin_layer(&b, "as_float", "Cast");
    tw_output(&b, "y", tw_cast(&b, place, TW_F64));
    tw_graph *both;
    assert_refused(differentiate(b.graph, &both), "layer 'best' (ArgMax): it has no gradient");
    b.graph->outputs.items[0].node = place;
    assert_refused(differentiate(b.graph, &both), "the loss is int64");
}

TEST(a_small_weight_keeps_its_gradient) {
    tw_graph *graph = test_parse_graph("%0 = input \"x\" : f64[2]\n"
                                       "%1 = constant values=3,4 \"w\" : f64[2]\n"
                                       "%2 = neg %1 : f64[2]\n"
                                       "%3 = mul %0 %2 : f64[2]\n"
                                       "output \"y\" %3\n");
    tw_strings names = {(const char *[]){"w"}, 1, 1};
    assert_ok(tw_differentiate(test_arena, graph, &names, &graph, &test_error));
    tw_tensor x = test_tensor((tw_type){TW_F64, 1, {2}}, (double[]){5, 6});
    tw_tensor wanted = test_tensor(x.type, (double[]){-5, -6});
    assert_true(test_is_close(&test_evaluate(graph, &x)[1], &wanted, 0));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(random_graphs),       CASE(every_function),
        CASE(products_with_zeros), CASE(a_long_table),
        CASE(both_branches),       CASE(a_pooled_tie_goes_to_the_first),
        CASE(steps_are_named),     CASE(a_small_weight_keeps_its_gradient),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
