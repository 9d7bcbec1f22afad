#include "host/fixtures.h"

#include "graph/optimise.h"
#include "train/loss.h"
#include "train/optimiser.h"

/* Three weights start as 1, -2 and 0.5. In step t, from 1, the gradient of weight k, from 1, is
 * half its value plus sin(t * k). These are the weights after ten steps of PyTorch 2.16.0 in f64.
 */
static const struct {
    tw_optimiser optimiser;
    float wanted[3];
} cases[] = {
    {{.kind = TW_OPTIMISER_SGD, .rate = 0.1, .momentum = 0.9},
     {-0.5866177F, 0.5662863F, -0.1346078F}},
    {{.kind = TW_OPTIMISER_SGD, .rate = 0.1, .weight_decay = 0.2, .clip_value = 0.3},
     {0.7120369F, -1.5001500F, 0.3899892F}},
    {{.kind = TW_OPTIMISER_SGD, .rate = 0.1, .momentum = 0.5, .l1 = 0.05, .clip_norm = 1.2},
     {0.2926882F, -0.9830892F, 0.2205385F}},
    {{.kind = TW_OPTIMISER_ADAM, .rate = 0.1, .momentum = 0.9, .smoothing = 0.999, .epsilon = 1e-8},
     {0.3695850F, -1.2203389F, 0.1027909F}},
    {{.kind = TW_OPTIMISER_ADAM,
      .rate = 0.1,
      .smoothing = 0.9,
      .epsilon = 0.1,
      .weight_decay = 0.2},
     {0.4963519F, -1.2588083F, 0.2459374F}},
    {{.kind = TW_OPTIMISER_ADAMW,
      .rate = 0.1,
      .momentum = 0.8,
      .smoothing = 0.9,
      .epsilon = 0.1,
      .weight_decay = 0.2},
     {0.3307766F, -1.0342443F, 0.1356308F}},
    {{.kind = TW_OPTIMISER_RMSPROP,
      .rate = 0.02,
      .smoothing = 0.95,
      .epsilon = 0.01,
      .weight_decay = 0.1},
     {0.7259713F, -1.6042631F, 0.3232510F}},
    {{.kind = TW_OPTIMISER_ADAGRAD, .rate = 0.1, .epsilon = 0.01, .clip_norm = 1},
     {0.7545219F, -1.5837239F, 0.3587332F}},
};

static tw_tape *update_of(const tw_optimiser *optimiser) {
    tw_builder b = test_builder();
    static const char *const names[] = {"a.grad", "b.grad", "a", "b"};
    tw_id inputs[4];
    for (int i = 0; i < 4; i++)
        inputs[i] = tape_matrix(&b, names[i], 1, 2 - i % 2);
    tw_add_update(&b, optimiser, 2, inputs + 2, inputs);
    assert_ok(b.status);
    tw_graph *optimised;
    assert_ok(tw_optimise(test_arena, b.graph, &optimised, &test_error));
    return tape_ready(optimised, &(tw_tape_options){0});
}

/* The first tensor has two elements and the second one. */
static float *element(const tw_tensor *pair, int k) {
    return (float *)pair[k / 2].data + k % 2;
}

TEST(ten_steps_match_pytorch) {
    for (int c = 0; c < TW_LENGTH(cases); c++) {
        tw_tape *tape = update_of(&cases[c].optimiser);
        const tw_graph *graph = tw_tape_summarise(tape)->graph;
        tw_tensor *inputs = TW_NEW(test_arena, tw_tensor, graph->inputs.count), *kept = inputs + 2;
        for (int i = 0; i < graph->inputs.count; i++)
            inputs[i] =
                tw_tensor_create(test_arena, &tw_node_at(graph, graph->inputs.items[i].node)->type);
        for (int k = 0; k < 3; k++)
            *element(kept, k) = (float[]){1, -2, 0.5F}[k];
        for (int step = 1; step <= 10; step++) {
            for (int k = 0; k < 3; k++)
                *element(inputs, k) = *element(kept, k) / 2 + sinf((float)(step * (k + 1)));
            *(float *)kept[graph->outputs.count].data = (float)cases[c].optimiser.rate;
            *(float *)kept[graph->outputs.count + 1].data = (float)step;
            const tw_tensor *next = tape_outputs(tape, inputs);
            for (int i = 0; i < graph->outputs.count; i++)
                kept[i] = next[i];
        }
        for (int k = 0; k < 3; k++)
            assert_float_equal(*element(kept, k), cases[c].wanted[k], 1e-5);
    }
}

TEST(cross_entropy_bears_probabilities_of_0_and_1) {
    tw_builder b = test_builder();
    tw_id logits = tape_matrix(&b, "logits", 3, 2);
    tw_type type = tw_type_of(&b, logits), numbers = tw_class_numbers_type(&type);
    tw_type rows = {TW_F32, 1, {3}};
    tw_id labels = tw_input(&b, "labels", &numbers), shares = tw_input(&b, "shares", &rows);
    tw_score score = tw_add_loss(&b, TW_LOSS_CROSS_ENTROPY, logits, labels, shares);
    tw_output(&b, "loss", score.loss);
    tw_output(&b, "accuracy", score.accuracy);
    const tw_tensor inputs[] = {{type, (float[]){0, -INFINITY, 1000, -1000, 3, 3}},
                                {numbers, (int64_t[]){0, 1, 0}},
                                {rows, (float[]){0.5F, 0.25F, 0.125F}}};
    const tw_tensor *outputs = tape_outputs(tape_ready(b.graph, &(tw_tape_options){0}), inputs);
    assert_float_equal(*(float *)outputs[0].data, 2000 * 0.25F + logf(2) * 0.125F, 1e-3);
    assert_float_equal(*(float *)outputs[1].data, 0.625F, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {CASE(ten_steps_match_pytorch),
                                       CASE(cross_entropy_bears_probabilities_of_0_and_1)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
