#include "train/trainer.h"

#include "base/integer.h"
#include "base/random.h"
#include "graph/evaluate.h"
#include "graph/gradient.h"
#include "graph/optimise.h"
#include "host/tape.h"
#include "kernels/copy.h"

#include <math.h>
#include <string.h>

/* The outputs of a pass. The gradients follow the statistics. */
enum { LOSS, ACCURACY, FIRST_STATISTIC };

typedef struct {
    tw_tape *tape;
    tw_tensor *inputs, *outputs;
} runnable;

struct tw_trainer {
    tw_cpu *cpu;
    tw_training_state state;
    int data_count;
    tw_masks masks;
    uint64_t seed;
    /* The first two share their inputs: the data, the masks, the weights, the statistics, the
     * labels and the shares. */
    runnable backward, forward;
    runnable
        update; /* takes the gradients, the weights, the moments, the rate and the step's number */
    tw_tensor *labels, *shares;
};

static tw_status prepare(tw_arena *arena, tw_cpu *cpu, const tw_graph *graph, runnable *r,
                         tw_error *err) {
    tw_graph *optimised;
    TW_TRY(tw_optimise(arena, graph, &optimised, err));
    TW_TRY(tw_tape_compile(arena, optimised, &(tw_tape_options){0}, &r->tape, err));
    r->outputs = TW_NEW(arena, tw_tensor, graph->outputs.count);
    return tw_tape_load(r->tape, cpu, &(tw_load_options){0}, err);
}

static tw_tensor *create_inputs(tw_arena *arena, const tw_graph *graph) {
    tw_tensor *inputs = TW_NEW(arena, tw_tensor, graph->inputs.count);
    for (int i = 0; i < graph->inputs.count; i++)
        inputs[i] = tw_tensor_create(arena, &tw_node_at(graph, graph->inputs.items[i].node)->type);
    return inputs;
}

static tw_status prepare_update(tw_arena *arena, tw_trainer *t, const tw_graph *model,
                                const tw_ids *weights, int statistics,
                                const tw_optimiser *optimiser, tw_error *err) {
    tw_builder b = tw_builder_create(tw_graph_create(arena, "update"), err);
    int count = weights->count;
    tw_id *inputs = TW_NEW(arena, tw_id, 2 * count);
    for (int i = 0; i < 2 * count; i++) {
        const tw_node *weight = tw_node_at(model, weights->items[i % count]);
        const char *name = tw_format(arena, "%s%s", weight->name, i < count ? ".grad" : "");
        inputs[i] = tw_input(&b, name, &weight->type);
    }
    tw_add_update(&b, optimiser, count, inputs + count, inputs);
    TW_TRY(b.status);
    t->update.inputs = create_inputs(arena, b.graph);
    t->state.count = b.graph->outputs.count;
    t->state.tensors = TW_NEW(arena, tw_tensor, t->state.count + statistics);
    memcpy(t->state.tensors, t->update.inputs + count, t->state.count * sizeof(tw_tensor));
    return prepare(arena, t->cpu, b.graph, &t->update, err);
}

static tw_status read_variable(tw_arena *arena, tw_cpu *cpu, const tw_graph *model, tw_id id,
                               const tw_tensor *to, tw_strings *names, tw_error *err) {
    tw_arena *scratch = tw_arena_create(arena);
    tw_tensor value;
    TW_TRY(tw_materialise(scratch, cpu, model, id, &value, err));
    if (value.type.dtype != TW_F32)
        return tw_fail(err, TW_UNSUPPORTED, "weight '%s' is %s, and only f32 can be trained",
                       tw_node_at(model, id)->name, tw_dtypes[value.type.dtype].name);
    memcpy(to->data, value.data, (size_t)tw_type_bytes(&value.type));
    tw_arena_destroy(scratch);
    TW_PUSH(arena, *names, tw_node_at(model, id)->name);
    return TW_OK;
}

/* `variables` receives the weights, then the statistics. */
static tw_status read_state(tw_arena *arena, tw_trainer *t, const tw_training_plan *plan,
                            tw_ids *variables, tw_error *err) {
    tw_training_state *state = &t->state;
    for (int i = 0; i < plan->weights.count; i++) {
        tw_id id = plan->weights.items[i];
        TW_TRY(
            read_variable(arena, t->cpu, plan->cut, id, &state->tensors[i], &state->weights, err));
        TW_PUSH(arena, *variables, id);
    }
    for (int i = 0; i < 2 * plan->batch_norms.count; i++) {
        const tw_batch_norm *layer = &plan->batch_norms.items[i / 2];
        tw_id id = i % 2 ? layer->variance : layer->mean;
        tw_tensor *tensor = &state->tensors[state->count++];
        *tensor = tw_tensor_create(arena, &tw_node_at(plan->cut, id)->type);
        TW_TRY(read_variable(arena, t->cpu, plan->cut, id, tensor, &state->statistics, err));
        TW_PUSH(arena, *variables, id);
    }
    return TW_OK;
}

static tw_status prepare_backward(tw_arena *arena, tw_trainer *t, const tw_training_plan *plan,
                                  tw_error *err) {
    tw_graph *graph;
    TW_TRY(tw_use_batch_statistics(arena, plan->cut, &plan->batch_norms, &graph, err));
    int count = plan->weights.count;
    tw_id *weights = TW_NEW(arena, tw_id, count), *gradients = TW_NEW(arena, tw_id, count);
    for (int i = 0; i < count; i++)
        weights[i] = graph->inputs.items[t->data_count + t->masks.count + i].node;
    tw_builder b = tw_builder_create(graph, err);
    TW_TRY(tw_add_gradients(&b, graph->outputs.items[LOSS].node, count, weights, gradients));
    for (int i = 0; i < count; i++)
        tw_output(&b, tw_format(arena, "%s.grad", t->state.weights.items[i]), gradients[i]);
    TW_TRY(b.status);
    return prepare(arena, t->cpu, graph, &t->backward, err);
}

tw_status tw_trainer_create(tw_arena *arena, tw_cpu *cpu, const tw_training_plan *plan,
                            tw_trainer **trainer, tw_error *err) {
    tw_graph *cut = plan->cut;
    int first_weight = cut->inputs.count, statistics = 2 * plan->batch_norms.count;
    tw_trainer *t = *trainer = TW_NEW(arena, tw_trainer, 1);
    *t = (tw_trainer){.cpu = cpu,
                      .masks = plan->masks,
                      .seed = plan->seed,
                      .data_count = first_weight - plan->masks.count};
    tw_ids variables = {0};
    TW_TRY(prepare_update(arena, t, cut, &plan->weights, statistics, &plan->optimiser, err));
    TW_TRY(read_state(arena, t, plan, &variables, err));

    tw_builder b = tw_builder_create(cut, err);
    TW_TRY(tw_add_objective(&b, &variables, plan->loss, &plan->labels));
    TW_TRY(prepare(arena, cpu, cut, &t->forward, err));
    TW_TRY(prepare_backward(arena, t, plan, err));

    t->forward.inputs = t->backward.inputs = create_inputs(arena, cut);
    tw_tensor *next = t->forward.inputs + first_weight;
    for (int i = 0; i < plan->weights.count; i++)
        *next++ = t->state.tensors[i];
    for (int i = 0; i < statistics; i++)
        *next++ = tw_running_statistics(&t->state)[i];
    t->labels = next;
    t->shares = next + 1;
    return TW_OK;
}

tw_training_state *tw_trainer_state(tw_trainer *trainer) {
    return &trainer->state;
}

static void copy_row(tw_cpu *cpu, const tw_tensor *to, int64_t to_row, const tw_tensor *from,
                     int64_t from_row) {
    int64_t length = tw_elements(&to->type) / to->type.dims[0];
    tw_dtype to_type = to->type.dtype, from_type = from->type.dtype;
    tw_operand target = {(char *)to->data + tw_dtype_bytes(to_type, to_row * length), to_type, {1}};
    tw_operand source = {
        (char *)from->data + tw_dtype_bytes(from_type, from_row * length), from_type, {1}};
    tw_copy(cpu, &(tw_box){1, {length}}, &target, &source);
}

/* The masks depend only on the seed, the step and the pass, so a resumed run draws them again. */
static void draw_masks(const tw_trainer *t, int64_t first_row, bool drops) {
    tw_random random = {tw_mix(tw_mix(t->seed) + (uint64_t)t->state.steps) + (uint64_t)first_row};
    random.state = tw_mix(random.state);
    for (int m = 0; m < t->masks.count; m++) {
        const tw_tensor *mask = &t->backward.inputs[t->data_count + m];
        double ratio = drops ? t->masks.items[m].ratio : 0;
        for (int64_t i = 0, count = tw_elements(&mask->type); i < count; i++) {
            double factor = tw_random_unit(&random) < ratio ? 0 : 1 / (1 - ratio);
            tw_store_scalar(mask->type.dtype, mask->data, i, (tw_scalar){.real = factor});
        }
    }
}

/* Rows past the end repeat the pass's own, with no share of the loss. NULL `rows` are 0, 1, 2... */
static tw_status run_pass(const tw_trainer *t, const runnable *r, const tw_examples *examples,
                          const int64_t *rows, int64_t first, int64_t count, tw_metrics *sums,
                          tw_error *err) {
    for (int64_t i = 0; i < t->shares->type.dims[0]; i++) {
        int64_t row = first + i % (count - first);
        for (int column = 0; column <= t->data_count; column++)
            copy_row(t->cpu, column < t->data_count ? &r->inputs[column] : t->labels, i,
                     &examples->columns[column], rows ? rows[row] : row);
        ((float *)t->shares->data)[i] = first + i < count ? 1.0F / (float)count : 0;
    }
    TW_TRY(tw_tape_run(r->tape, r->inputs, r->outputs, err));
    sums->loss += tw_load_scalar(TW_F32, r->outputs[LOSS].data, 0).real;
    sums->accuracy += tw_load_scalar(TW_F32, r->outputs[ACCURACY].data, 0).real;
    return TW_OK;
}

static void accumulate(const tw_tensor *sum, const tw_tensor *part, bool is_first) {
    float *sums = sum->data;
    const float *parts = part->data;
    if (is_first)
        memcpy(sums, parts, (size_t)tw_type_bytes(&sum->type));
    for (int64_t i = 0, count = is_first ? 0 : tw_elements(&sum->type); i < count; i++)
        sums[i] += parts[i];
}

static bool is_finite(const tw_tensor *tensor) {
    const float *values = tensor->data;
    int faults = 0;
    for (int64_t i = 0, count = tw_elements(&tensor->type); i < count; i++)
        faults |= !isfinite(values[i]);
    return !faults;
}

static tw_status check_finite(const runnable *r, int first, int count, tw_error *err) {
    const tw_ports *results = &tw_tape_summarise(r->tape)->graph->outputs;
    for (int i = first; i < first + count; i++)
        if (!is_finite(&r->outputs[i]))
            return tw_fail(err, TW_BAD_INPUT, "the update makes '%s' NaN or infinite",
                           results->items[i].name);
    return TW_OK;
}

static tw_status update(tw_trainer *t, double rate, tw_error *err) {
    tw_training_state *state = &t->state;
    int statistics = state->statistics.count, optimised = state->count - statistics;
    const tw_tensor *scalars = t->update.inputs + state->weights.count + optimised;
    *(float *)scalars[0].data = (float)rate;
    *(float *)scalars[1].data = (float)(state->steps + 1);
    TW_TRY(tw_tape_run(t->update.tape, t->update.inputs, t->update.outputs, err));
    TW_TRY(check_finite(&t->update, 0, optimised, err));
    TW_TRY(check_finite(&t->backward, FIRST_STATISTIC, statistics, err));
    for (int i = 0; i < optimised; i++)
        accumulate(&state->tensors[i], &t->update.outputs[i], true);
    for (int i = 0; i < statistics; i++)
        accumulate(&state->tensors[optimised + i], &t->backward.outputs[FIRST_STATISTIC + i], true);
    state->steps++;
    return TW_OK;
}

tw_status tw_trainer_step(tw_trainer *t, const tw_examples *examples, const int64_t *rows,
                          int64_t count, double rate, tw_metrics *metrics, tw_error *err) {
    *metrics = (tw_metrics){0};
    const tw_tensor *gradients = t->backward.outputs + FIRST_STATISTIC + t->state.statistics.count;
    for (int64_t first = 0; first < count; first += t->shares->type.dims[0]) {
        draw_masks(t, first, true);
        TW_TRY(run_pass(t, &t->backward, examples, rows, first, count, metrics, err));
        for (int i = 0; i < t->state.weights.count; i++)
            accumulate(&t->update.inputs[i], &gradients[i], first == 0);
    }
    if (!isfinite(metrics->loss))
        return tw_fail(err, TW_BAD_INPUT, "the loss is %s",
                       isnan(metrics->loss) ? "NaN" : "infinite");
    return update(t, rate, err);
}

tw_status tw_trainer_evaluate(tw_trainer *t, const tw_examples *examples, tw_metrics *metrics,
                              tw_error *err) {
    *metrics = (tw_metrics){0};
    draw_masks(t, 0, false);
    for (int64_t first = 0; first < examples->rows; first += t->shares->type.dims[0])
        TW_TRY(run_pass(t, &t->forward, examples, NULL, first, examples->rows, metrics, err));
    return TW_OK;
}
