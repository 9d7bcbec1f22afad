#include "train/problem.h"

#include "base/integer.h"
#include "base/table.h"

#include "formats/onnx/tensor.h"
#include "train/checkpoint.h"
#include "train/digests.h"
#include "train/dropout.h"
#include "train/examples.h"
#include "train/statistics.h"
#include "train/untie.h"
#include "train/weights.h"
#include "train/widen.h"

#include <string.h>

/* A larger batch takes several passes, so that memory does not grow with it, unless batch
 * normalisation needs it whole. */
enum { MOST_ROWS_IN_A_PASS = 128 };

static tw_status choose_variables(const tw_env *env, const tw_train_settings *settings,
                                  const tw_training_problem *problem, int64_t batch,
                                  tw_training_plan *plan, tw_error *err) {
    const tw_onnx_graph *graph = &problem->model->graph;
    tw_weight_choice choice = {0};
    TW_TRY(
        tw_match_initializers(env->arena, graph, "freeze", settings->frozen, &choice.frozen, err));
    TW_TRY(tw_match_initializers(env->arena, graph, "unfreeze", settings->unfrozen,
                                 &choice.unfrozen, err));
    plan->weights =
        tw_choose_weights(env, graph, plan->cut, &choice, !problem->resumes_release_0_1);
    if (plan->weights.count == 0)
        return tw_fail(err, TW_BAD_INPUT, "'%s' depends on no weight that can be trained",
                       plan->cut->outputs.items[0].name);
    plan->batch_norms = tw_find_batch_norms(env, problem->model, plan->cut, &choice.frozen, batch);
    return TW_OK;
}

static bool is_fixed_past_rows(const tw_onnx_value *declared) {
    bool is_fixed = declared->dims.count > 0 && declared->dims.count <= TW_MAX_RANK;
    for (int d = 1; d < declared->dims.count; d++)
        is_fixed &= declared->dims.items[d].size >= 0;
    return is_fixed;
}

/* What one pass feeds to an input: the declared type, with the examples' sizes where it has none.
 */
static tw_status pass_type(const tw_onnx_value *declared, int64_t rows, tw_type *type,
                           tw_error *err) {
    if (is_fixed_past_rows(declared)) {
        *type = (tw_type){.rank = declared->dims.count};
        for (int d = 1; d < type->rank; d++)
            type->dims[d] = declared->dims.items[d].size;
    }
    type->dims[0] = rows;
    return tw_onnx_dtype(declared->element, &type->dtype, err);
}

static tw_status bind_one_pass(tw_arena *arena, const tw_onnx_values *declared,
                               const tw_dataset *dataset, int64_t rows, tw_onnx_bindings *bindings,
                               tw_error *err) {
    for (int i = 0; i < declared->count; i++)
        if (declared->items[i].dims.count > 0 && declared->items[i].dims.items[0].size > 0)
            rows = declared->items[i].dims.items[0].size;
    tw_onnx_given *given = TW_NEW(arena, tw_onnx_given, dataset->inputs.count);
    *bindings = (tw_onnx_bindings){.given = given, .given_count = dataset->inputs.count};
    for (int g = 0; g < dataset->inputs.count; g++) {
        const tw_named_tensor *input = &dataset->inputs.items[g];
        given[g] = (tw_onnx_given){input->name, {.type = input->tensor.type}};
        for (int i = 0; i < declared->count; i++)
            if (strcmp(declared->items[i].name, input->name) == 0)
                TW_TRY(pass_type(&declared->items[i], rows, &given[g].value.type, err));
    }
    return TW_OK;
}

static tw_status check_rows_agree(const tw_graph *cut, tw_error *err) {
    const tw_port *output = &cut->outputs.items[0];
    int64_t rows = tw_node_at(cut, output->node)->type.dims[0];
    for (int i = 0; i < cut->inputs.count; i++) {
        const tw_type *type = &tw_node_at(cut, cut->inputs.items[i].node)->type;
        if (type->rank == 0 || type->dims[0] != rows)
            return tw_fail(err, TW_BAD_INPUT,
                           "input '%s' has %" PRId64 " rows, but '%s' has %" PRId64
                           ": the first axis of each must be the batch",
                           cut->inputs.items[i].name, type->dims[0], output->name, rows);
    }
    return TW_OK;
}

/* Cross-entropy does its own softmax, so it takes the input of a final one. */
static const char *logits_of(const tw_onnx_model *model, const char *output, int rank) {
    for (int i = 0; i < model->graph.nodes.count; i++) {
        const tw_onnx_node *node = &model->graph.nodes.items[i];
        if (!tw_onnx_is_op(node, "Softmax") || node->outputs.count != 1 ||
            strcmp(node->outputs.items[0], output) != 0)
            continue;
        const tw_onnx_attribute *axis = tw_onnx_find_attribute(&node->attributes, "axis");
        int64_t usual = tw_onnx_opset_version(&model->opsets, "") < 13 ? 1 : -1;
        if (((axis ? axis->integer : usual) + rank) % rank == rank - 1)
            return node->inputs.items[0];
    }
    return output;
}

static tw_type prediction_type(const tw_graph *cut) {
    return tw_node_at(cut, cut->outputs.items[0].node)->type;
}

static tw_status cut_for_loss(const tw_env *env, const tw_train_settings *settings,
                              const tw_training_problem *problem, const tw_graph *graph,
                              tw_graph **cut, tw_error *err) {
    TW_TRY(tw_cut_prediction(env->arena, graph, settings->output, cut, err));
    if (problem->loss != TW_LOSS_CROSS_ENTROPY)
        return TW_OK;
    tw_type type = prediction_type(*cut);
    const char *output = (*cut)->outputs.items[0].name;
    if (type.rank < 2 || type.dims[type.rank - 1] < 2)
        return tw_fail(err, TW_BAD_INPUT,
                       "'%s' is %s, but cross-entropy needs a last axis of two classes or more: "
                       "try --loss squared-error",
                       output, tw_type_text(env->arena, &type));
    return tw_cut_prediction(env->arena, graph, logits_of(problem->model, output, type.rank), cut,
                             err);
}

static tw_status read_datasets(const tw_env *env, const tw_train_settings *settings,
                               const tw_onnx_values *declared, tw_dataset *training,
                               tw_dataset *test, tw_loss *loss, tw_error *err) {
    tw_strings names = {0};
    for (int i = 0; i < declared->count; i++)
        TW_PUSH(env->arena, names, declared->items[i].name);
    TW_TRY(tw_read_dataset(env->arena, &settings->training, false, &names, training, err));
    TW_TRY(tw_read_dataset(env->arena, &settings->test, true, &names, test, err));
    bool regresses = tw_dtypes[training->labels.tensor.type.dtype].is_float;
    *loss = settings->loss >= 0 ? (tw_loss)settings->loss
            : regresses         ? TW_LOSS_SQUARED_ERROR
                                : TW_LOSS_CROSS_ENTROPY;
    return TW_OK;
}

static tw_status arrange(tw_arena *arena, const tw_dataset *dataset, const tw_training_plan *plan,
                         tw_examples *examples, tw_error *err) {
    examples->rows = dataset->rows;
    if (dataset->rows == 0)
        return TW_OK;
    tw_graph unmasked = *plan->cut;
    unmasked.inputs.count -= plan->masks.count;
    tw_type prediction = prediction_type(plan->cut);
    TW_TRY(check_rows_agree(&unmasked, err));
    return tw_dataset_columns(arena, dataset, &unmasked, &plan->labels,
                              prediction.dims[prediction.rank - 1], &examples->columns, err);
}

static bool has_batch_norm(const tw_onnx_model *model) {
    for (int i = 0; i < model->graph.nodes.count; i++)
        if (tw_onnx_is_op(&model->graph.nodes.items[i], "BatchNormalization"))
            return true;
    return false;
}

static int64_t rows_in_a_pass(const tw_onnx_model *model, int64_t batch) {
    return has_batch_norm(model) ? batch
                                 : tw_ceil_div(batch, tw_ceil_div(batch, MOST_ROWS_IN_A_PASS));
}

static tw_status widen_for_batch_norm(tw_arena *arena, const tw_training_problem *problem,
                                      int64_t batch, tw_graph **cut, tw_error *err) {
    int64_t rows = prediction_type(*cut).dims[0];
    if (rows >= batch || !has_batch_norm(problem->model) || (*cut)->sizes.count > 0 ||
        problem->resumes_release_0_1)
        return TW_OK;
    return tw_widen_batch(arena, *cut, (int)tw_ceil_div(batch, rows), cut, err);
}

static tw_status complete_plan(const tw_env *env, const tw_train_settings *settings,
                               const tw_training_problem *problem, const tw_graph *graph,
                               const tw_type *given_labels, int64_t batch, tw_training_plan *plan,
                               tw_error *err) {
    if (cut_for_loss(env, settings, problem, graph, &plan->cut, err) != TW_OK ||
        widen_for_batch_norm(env->arena, problem, batch, &plan->cut, err) != TW_OK ||
        choose_variables(env, settings, problem, batch, plan, err) != TW_OK)
        return tw_context(err, "%s", settings->model);
    plan->masks = tw_masks_in(env->arena, &plan->masks, plan->cut);
    plan->loss = problem->loss;
    plan->labels = prediction_type(plan->cut);
    plan->labels.dtype = TW_F32;
    if (plan->loss == TW_LOSS_CROSS_ENTROPY && !tw_same_rows(&plan->labels, given_labels))
        plan->labels = tw_class_numbers_type(&plan->labels);
    return TW_OK;
}

tw_status tw_set_up_training(const tw_env *env, const tw_train_settings *settings,
                             tw_training_problem *problem, tw_error *err) {
    tw_arena *arena = env->arena;

    tw_onnx_model *stored;
    TW_TRY(tw_onnx_read(arena, settings->model, &stored, err));
    TW_TRY(tw_check_not_read(arena, settings->out, err));
    problem->edit = tw_onnx_edit_create(arena, stored);
    TW_TRY(tw_untie_initializers(arena, stored, problem->edit, &problem->model, err));
    problem->resumes_release_0_1 =
        settings->resumes && tw_checkpoint_is_of_release_0_1(arena, settings->checkpoint);
    if (!problem->resumes_release_0_1)
        TW_TRY(tw_untie_statistics(arena, stored, problem->edit, problem->model, err));
    tw_onnx_values declared = tw_onnx_required_inputs(arena, problem->model);
    tw_dataset training, test;
    TW_TRY(read_datasets(env, settings, &declared, &training, &test, &problem->loss, err));
    tw_onnx_bindings bindings;
    int64_t batch = tw_min(settings->batch, training.rows);
    TW_TRY(bind_one_pass(arena, &declared, &training, rows_in_a_pass(problem->model, batch),
                         &bindings, err));

    tw_graph *graph;
    tw_training_plan plan = {.seed = (uint64_t)settings->seed, .optimiser = settings->optimiser};
    TW_TRY(tw_import_with_masks(arena, problem->model, &bindings, &graph, &plan.masks, err));
    TW_TRY(complete_plan(env, settings, problem, graph, &training.labels.tensor.type, batch, &plan,
                         err));
    TW_TRY(arrange(arena, &training, &plan, &problem->examples, err));
    TW_TRY(arrange(arena, &test, &plan, &problem->test, err));
    problem->digests = tw_training_digests(arena, stored, plan.cut, &training);
    if (tw_trainer_create(arena, tw_cpu_create(arena, env->pool), &plan, &problem->trainer, err) !=
        TW_OK)
        return tw_context(err, "%s", settings->model);
    return TW_OK;
}
