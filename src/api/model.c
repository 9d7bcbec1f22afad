/* Creating a model, and its inputs, constants and outputs. */
#include "api/model.h"

#include "api/job.h"
#include "graph/gradient.h"
#include "graph/ops.h"

#include <string.h>

typedef struct {
    tw_arena *arena;
    const char *name;
    tw_model *model;
} creation;

static tw_status create(void *context, tw_error *err) {
    (void)err;
    creation *call = context;
    tw_model *model = call->model = TW_NEW(call->arena, tw_model, 1);
    model->b = tw_builder_create(tw_graph_create(call->arena, call->name), &model->fault);
    return TW_OK;
}

tw_status tw_model_create(const char *name, tw_model **model, tw_error *err) {
    creation call = {.name = name ? name : "model"};
    tw_status status = tw_start_handle(&call.arena, create, &call, err);
    *model = status == TW_OK ? call.model : NULL;
    return status;
}

void tw_model_destroy(tw_model *model) {
    if (model)
        tw_arena_destroy(model->b.graph->arena);
}

tw_status tw_model_status(const tw_model *model, tw_error *err) {
    if (model->b.status != TW_OK)
        *err = model->fault;
    return model->b.status;
}

tw_status tw_job_create_for_model(const tw_model *model, tw_job **job, tw_error *err) {
    const tw_graph *graph = model->b.graph;
    *job = NULL;
    TW_TRY(tw_model_status(model, err));
    if (graph->outputs.count == 0)
        return tw_fail(err, TW_BAD_INPUT, "%s: it has no outputs", graph->name);
    TW_TRY(tw_job_create(graph->name, job, err));
    (*job)->request.built = graph;
    return TW_OK;
}

typedef struct {
    tw_builder *b;
    tw_model_step *step;
    tw_model_call call;
    tw_id result;
} guarded_step;

static tw_status take_step(void *context, tw_error *err) {
    guarded_step *s = context;
    if (s->call.count < 0 || (s->call.count > 0 && !s->call.list))
        return tw_fail(err, TW_BAD_INPUT, "a list of %d items is missing", s->call.count);
    s->result = s->step(s->b, &s->call);
    return s->b->status;
}

tw_model_value tw_model_build(tw_model *model, tw_model_step *step, tw_model_call call) {
    tw_builder *b = &model->b;
    if (b->status != TW_OK)
        return TW_NO_VALUE;
    guarded_step s = {b, step, call, TW_NONE};
    int layer = b->layer;
    b->status = tw_guard(take_step, &s, b->err);
    if (b->status == TW_OK)
        return s.result;
    /* The first layer is the model's own unless the caller began one. */
    if (layer >= 0 && !call.results &&
        strcmp(b->graph->layers.items[layer].name, b->graph->name) != 0)
        tw_context(b->err, "layer '%s'", b->graph->layers.items[layer].name);
    tw_context(b->err, "%s", b->graph->name);
    return TW_NO_VALUE;
}

static bool exists(const tw_builder *b, tw_model_value value) {
    return value >= 0 && value < b->graph->nodes.count;
}

bool tw_model_describe(const tw_model *model, tw_model_value value, tw_array *array) {
    if (!exists(&model->b, value))
        return false;
    const tw_node *node = tw_node_at(model->b.graph, value);
    *array = tw_array_of(node->name, &(tw_tensor){.type = node->type});
    return true;
}

static tw_id begin_layer(tw_builder *b, const tw_model_call *call) {
    tw_begin_layer(b, call->name, call->kind);
    return TW_NONE;
}

void tw_model_layer(tw_model *model, const char *name, const char *kind) {
    tw_model_build(model, begin_layer, (tw_model_call){.name = name, .kind = kind});
}

/* A name may be given again only to the value that has it. */
static tw_id claim_name(tw_builder *b, const char *name, tw_id id) {
    tw_table *names = &((tw_model *)b)->names;
    if (!name || !*name)
        return tw_build_fail(b, TW_BAD_INPUT, "a name is missing");
    int64_t owner = tw_table_get_name(names, name);
    if (owner >= 0 && owner != id)
        return tw_build_fail(b, TW_BAD_INPUT, "two values are named '%s'", name);
    if (!exists(b, id))
        return tw_build_fail(b, TW_BAD_INPUT, "'%s' has no value", name);
    tw_table_put_name(b->graph->arena, names, name, id);
    tw_name_value(b, id, name);
    return id;
}

static tw_id name_value(tw_builder *b, const tw_model_call *call) {
    return claim_name(b, call->name, call->x);
}

tw_model_value tw_model_name(tw_model *model, tw_model_value value, const char *name) {
    return tw_model_build(model, name_value, (tw_model_call){.name = name, .x = value});
}

static tw_id input(tw_builder *b, const tw_model_call *call) {
    tw_array array = *(const tw_array *)call->list;
    tw_tensor tensor;
    array.data = "";
    b->status = tw_tensor_of(&array, &tensor, b->err);
    return b->status == TW_OK ? claim_name(b, array.name, tw_input(b, array.name, &tensor.type))
                              : TW_NONE;
}

tw_model_value tw_model_input(tw_model *model, const tw_array *array) {
    return tw_model_build(model, input, (tw_model_call){.count = 1, .list = array});
}

static tw_id constant(tw_builder *b, const tw_model_call *call) {
    const tw_array *array = call->list;
    tw_tensor tensor;
    b->status = tw_tensor_of(array, &tensor, b->err);
    if (b->status != TW_OK)
        return TW_NONE;
    tw_data data = {.bytes =
                        tw_clone(b->graph->arena, tensor.data, tw_type_bytes(&tensor.type), 1)};
    tw_id id = tw_constant(b, &tensor.type, &data);
    return array->name ? claim_name(b, array->name, id) : id;
}

tw_model_value tw_model_constant(tw_model *model, const tw_array *array) {
    return tw_model_build(model, constant, (tw_model_call){.count = 1, .list = array});
}

static tw_id scalar(tw_builder *b, const tw_model_call *call) {
    b->status = tw_check_type(&(tw_type){.dtype = call->dtype}, b->err);
    return b->status == TW_OK ? tw_number(b, call->dtype, call->number) : TW_NONE;
}

tw_model_value tw_model_number(tw_model *model, tw_dtype dtype, double number) {
    return tw_model_build(model, scalar, (tw_model_call){.dtype = dtype, .number = number});
}

static tw_id output(tw_builder *b, const tw_model_call *call) {
    tw_output(b, call->name, claim_name(b, call->name, call->x));
    return TW_NONE;
}

void tw_model_output(tw_model *model, const char *name, tw_model_value value) {
    tw_model_build(model, output, (tw_model_call){.name = name, .x = value});
}

static tw_id differentiate(tw_builder *b, const tw_model_call *call) {
    int layer = b->layer;
    b->status = tw_add_gradients(b, call->x, call->count, call->list, call->results);
    b->layer = layer;
    return TW_NONE;
}

void tw_model_gradients(tw_model *model, tw_model_value loss, int count,
                        const tw_model_value *values, tw_model_value *gradients) {
    tw_model_build(
        model, differentiate,
        (tw_model_call){.x = loss, .count = count, .list = values, .results = gradients});
    for (int i = 0; model->b.status != TW_OK && i < count; i++)
        gradients[i] = TW_NO_VALUE;
}
