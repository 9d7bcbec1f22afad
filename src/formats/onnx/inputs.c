/* The main graph's inputs: their declared shapes against what the user binds and gives. */
#include "base/integer.h"
#include "base/text.h"
#include "formats/onnx/scope.h"

#include <string.h>

typedef struct {
    const char *name;
    int64_t size; /* negative until it is bound */
    const char *bound_by;
} open_dim;

typedef struct {
    tw_arena *arena;
    const tw_onnx_values *declared;
    tw_table declared_places;
    const tw_tensor **given; /* for each declared input */
    TW_LIST(open_dim) dims;
    tw_table dim_places;
} binder;

tw_onnx_values tw_onnx_required_inputs(tw_arena *arena, const tw_onnx_model *model) {
    const tw_onnx_graph *graph = &model->graph;
    tw_table stored = {0};
    for (int i = 0; i < graph->initializers.count; i++)
        tw_table_put_name(arena, &stored, graph->initializers.items[i].name, i);
    tw_onnx_values required = {0};
    for (int i = 0; i < graph->inputs.count; i++)
        if (tw_table_get_name(&stored, graph->inputs.items[i].name) < 0)
            TW_PUSH(arena, required, graph->inputs.items[i]);
    return required;
}

const char *tw_onnx_value_text(tw_arena *arena, const tw_onnx_value *value) {
    if (value->container)
        return value->container;
    tw_text text = {.arena = arena};
    tw_dtype dtype;
    tw_error ignored;
    bool is_ours = tw_onnx_dtype(value->element, &dtype, &ignored) == TW_OK;
    tw_print(&text, "%s[", is_ours ? tw_dtypes[dtype].name : tw_onnx_element_name(value->element));
    for (int i = 0; i < value->dims.count; i++) {
        tw_onnx_dim dim = value->dims.items[i];
        if (dim.size >= 0)
            tw_print(&text, "%s%" PRId64, i ? "," : "", dim.size);
        else
            tw_print(&text, "%s%s", i ? "," : "", dim.symbol ? dim.symbol : "?");
    }
    tw_print(&text, "%s]", value->has_shape ? "" : "...");
    return text.bytes;
}

static const char *quoted(tw_arena *arena, const tw_strings *names) {
    tw_text text = {.arena = arena};
    for (int i = 0; i < names->count; i++)
        tw_print(&text, "%s'%s'", i ? ", " : "", names->items[i]);
    return names->count ? text.bytes : "none";
}

/* NULL for a fixed dimension. The pointer lasts until the next call. */
static open_dim *dim_of(binder *bind, const tw_onnx_value *input, int axis) {
    tw_onnx_dim dim = input->dims.items[axis];
    if (dim.size >= 0)
        return NULL;
    bool is_named = dim.symbol && strcmp(dim.symbol, "?") != 0;
    const char *name = is_named ? dim.symbol : tw_format(bind->arena, "%s:%d", input->name, axis);
    int64_t place = tw_table_get_name(&bind->dim_places, name);
    if (place >= 0)
        return &bind->dims.items[place];
    tw_table_put_name(bind->arena, &bind->dim_places, name, bind->dims.count);
    TW_PUSH(bind->arena, bind->dims, (open_dim){.name = name, .size = -1});
    return &TW_LAST(bind->dims);
}

tw_status tw_onnx_check_dims(const tw_importer *importer, tw_error *err) {
    const tw_strings *names = &importer->dim_names;
    for (int i = 0; i < importer->bindings->dim_count; i++) {
        const char *name = importer->bindings->dims[i].name;
        int place = 0;
        while (place < names->count && strcmp(names->items[place], name) != 0)
            place++;
        if (place == names->count)
            return tw_fail(err, TW_BAD_INPUT,
                           "no input has a dimension called '%s'; the symbolic ones are: %s", name,
                           quoted(importer->scratch, names));
    }
    return TW_OK;
}

/* Any other name may yet be that of a size that depends on data. */
static tw_status bind_dim(binder *bind, const tw_onnx_bound_dim *bound, tw_error *err) {
    int64_t place = tw_table_get_name(&bind->dim_places, bound->name);
    if (bound->size < 0)
        return tw_fail(err, TW_BAD_INPUT, "dimension '%s' cannot be negative", bound->name);
    if (place >= 0) {
        bind->dims.items[place].size = bound->size;
        bind->dims.items[place].bound_by = "--dim";
    }
    return TW_OK;
}

static tw_status check_given(binder *bind, const tw_onnx_value *input, const tw_type *type,
                             tw_error *err) {
    bool fits = (!input->element || input->element == tw_onnx_element_of(type->dtype)) &&
                (!input->has_shape || input->dims.count == type->rank);
    for (int axis = 0; fits && axis < input->dims.count; axis++) {
        open_dim *dim = dim_of(bind, input, axis);
        if (!dim) {
            fits = input->dims.items[axis].size == type->dims[axis];
        } else if (dim->size < 0) {
            dim->size = type->dims[axis];
            dim->bound_by = tw_format(bind->arena, "input '%s'", input->name);
        } else if (dim->size != type->dims[axis]) {
            return tw_fail(err, TW_BAD_INPUT,
                           "input '%s' is given as %s, but %s makes its dimension '%s' %" PRId64,
                           input->name, tw_type_text(bind->arena, type), dim->bound_by, dim->name,
                           dim->size);
        }
    }
    if (fits)
        return TW_OK;
    return tw_fail(err, TW_BAD_INPUT, "input '%s' must be %s, but is given as %s", input->name,
                   tw_onnx_value_text(bind->arena, input), tw_type_text(bind->arena, type));
}

static tw_status give(binder *bind, const tw_strings *required, const tw_onnx_given *given,
                      tw_error *err) {
    if (!given->name && required->count != 1)
        return tw_fail(err, TW_BAD_INPUT, "give each input as NAME=FILE; the inputs are: %s",
                       quoted(bind->arena, required));
    const char *name = given->name ? given->name : required->items[0];
    int64_t place = tw_table_get_name(&bind->declared_places, name);
    if (place < 0)
        return tw_fail(err, TW_BAD_INPUT, "there is no input '%s'; the inputs are: %s", name,
                       quoted(bind->arena, required));
    if (bind->given[place])
        return tw_fail(err, TW_BAD_INPUT, "input '%s' is given twice", name);
    bind->given[place] = &given->value;
    return check_given(bind, &bind->declared->items[place], &given->value.type, err);
}

static tw_status check_declared(const tw_onnx_value *input, tw_error *err) {
    if (input->container)
        return tw_fail(err, TW_UNSUPPORTED, "input '%s' is of the kind '%s', not a tensor",
                       input->name, input->container);
    if (input->dims.count > TW_MAX_RANK)
        return tw_fail(err, TW_UNSUPPORTED, "input '%s' has %d dimensions; the limit is %d",
                       input->name, input->dims.count, TW_MAX_RANK);
    return TW_OK;
}

static tw_status refuse_unbound(binder *bind, const tw_onnx_value *input, tw_error *err) {
    tw_text flags = {.arena = bind->arena};
    for (int i = 0; i < bind->dims.count; i++)
        if (bind->dims.items[i].size < 0)
            tw_print(&flags, " --dim %s=N", bind->dims.items[i].name);
    return tw_fail(err, TW_BAD_INPUT,
                   "input '%s' is %s, with an unbound dimension; give the inputs or use%s",
                   input->name, tw_onnx_value_text(bind->arena, input), flags.bytes);
}

static tw_status declared_type(binder *bind, const tw_onnx_value *input, tw_type *type,
                               tw_error *err) {
    *type = (tw_type){.rank = input->dims.count};
    if (tw_onnx_dtype(input->element, &type->dtype, err) != TW_OK)
        return tw_context(err, "input '%s'", input->name);
    if (!input->has_shape)
        return tw_fail(err, TW_BAD_INPUT, "input '%s' declares no shape; give it with --input",
                       input->name);
    for (int axis = 0; axis < type->rank; axis++) {
        const open_dim *dim = dim_of(bind, input, axis);
        type->dims[axis] = dim ? dim->size : input->dims.items[axis].size;
        if (type->dims[axis] < 0)
            return refuse_unbound(bind, input, err);
    }
    return TW_OK;
}

static bool has_default(const tw_scope *scope, const tw_onnx_value *input) {
    return tw_table_get_name(&scope->initializers, input->name) >= 0;
}

/* Whether each bound dimension that no input has is a node's or an operator's. If not, a misspelt
 * name is the likelier cause of an unbound dimension. */
static bool names_only_nodes(const tw_importer *importer) {
    tw_importer guess = *importer;
    guess.dim_names.capacity = guess.dim_names.count;
    for (int i = 0; i < importer->model->graph.nodes.count; i++) {
        const tw_onnx_node *node = &importer->model->graph.nodes.items[i];
        TW_PUSH(guess.scratch, guess.dim_names, tw_onnx_node_label(node));
        TW_PUSH(guess.scratch, guess.dim_names, node->op);
    }
    return tw_onnx_check_dims(&guess, &(tw_error){0}) == TW_OK;
}

static tw_status add_input(binder *bind, tw_scope *scope, int place, tw_error *err) {
    const tw_onnx_value *input = &bind->declared->items[place];
    const tw_tensor *given = bind->given[place];
    tw_builder *b = &scope->frame->builder;
    tw_importer *importer = scope->frame->importer;
    tw_type type;
    if (given)
        type = given->type;
    else if (has_default(scope, input) ||
             tw_table_get_name(&importer->unused_inputs, input->name) >= 0)
        return TW_OK;
    else if (declared_type(bind, input, &type, err) != TW_OK)
        return names_only_nodes(importer) ? err->status : tw_onnx_check_dims(importer, err);
    importer->given[b->graph->inputs.count] = (tw_tensor){type, given ? given->data : NULL};
    tw_scope_define(scope, input->name, tw_input(b, input->name, &type));
    return b->status == TW_OK ? TW_OK : tw_context(err, "input '%s'", input->name);
}

tw_status tw_scope_bind_inputs(tw_scope *scope, tw_error *err) {
    tw_importer *importer = scope->frame->importer;
    const tw_onnx_bindings *bindings = importer->bindings;
    const tw_onnx_values *declared = &scope->source->inputs;
    binder bind = {.arena = importer->scratch, .declared = declared};
    bind.given = TW_NEW(bind.arena, const tw_tensor *, declared->count);
    importer->given = TW_NEW(bind.arena, tw_tensor, declared->count);
    tw_strings required = {0};
    for (int i = 0; i < declared->count; i++) {
        const tw_onnx_value *input = &declared->items[i];
        TW_TRY(check_declared(input, err));
        if (tw_table_get_name(&bind.declared_places, input->name) >= 0)
            return tw_fail(err, TW_BAD_INPUT, "input '%s' is declared twice", input->name);
        tw_table_put_name(bind.arena, &bind.declared_places, input->name, i);
        for (int axis = 0; axis < input->dims.count; axis++)
            dim_of(&bind, input, axis);
        if (!has_default(scope, input))
            TW_PUSH(bind.arena, required, input->name);
    }
    for (int i = 0; i < bind.dims.count; i++)
        TW_PUSH(bind.arena, importer->dim_names, bind.dims.items[i].name);
    if (bindings->from.count)
        required = bindings->from;
    for (int i = 0; i < bindings->dim_count; i++)
        TW_TRY(bind_dim(&bind, &bindings->dims[i], err));
    for (int i = 0; i < bindings->given_count; i++)
        TW_TRY(give(&bind, &required, &bindings->given[i], err));
    for (int i = 0; i < declared->count; i++)
        TW_TRY(add_input(&bind, scope, i, err));
    return TW_OK;
}
