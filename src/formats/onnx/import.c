#include "formats/onnx/import.h"

#include "base/text.h"
#include "formats/onnx/site.h"

#include <string.h>

/* What inlining is taken to cost in memory, besides the body's footprint. */
enum { LABEL_COPIES = 3, SCOPE_COST = 1024 };

/* A reference becomes the calling node's attribute, or goes if the caller has none. */
static tw_onnx_attributes resolve_attributes(const tw_scope *scope, const tw_onnx_node *node) {
    if (!scope->arguments)
        return node->attributes;
    tw_onnx_attributes resolved = {0};
    for (int i = 0; i < node->attributes.count; i++) {
        const tw_onnx_attribute *own = &node->attributes.items[i];
        const tw_onnx_attribute *meant =
            own->reference ? tw_onnx_find_attribute(scope->arguments, own->reference) : own;
        if (meant) {
            TW_PUSH(scope->frame->importer->scratch, resolved, *meant);
            TW_LAST(resolved).name = own->name;
        }
    }
    return resolved;
}

static void call_function(tw_site *s, const tw_onnx_function *function) {
    const tw_onnx_values *formals = &function->body.inputs;
    tw_require(s, s->input_count <= formals->count, "has %d inputs, but the function takes %d",
               s->input_count, formals->count);
    tw_onnx_attributes arguments = {0};
    for (int i = 0; i < s->attributes.count; i++)
        TW_PUSH(s->scratch, arguments, s->attributes.items[i]);
    for (int i = 0; i < function->defaults.count; i++)
        TW_PUSH(s->scratch, arguments, function->defaults.items[i]);
    tw_scope scope = {.frame = s->scope->frame,
                      .source = &function->body,
                      .opset = tw_onnx_opset_version(&function->opsets, ""),
                      .arguments = &arguments,
                      .prefix = s->label};
    for (int i = 0; i < formals->count; i++)
        tw_scope_define(&scope, formals->items[i].name, has_input(s, i) ? s->in[i] : TW_LEFT_OUT);
    tw_ids outputs;
    tw_site_check(s, tw_lower_scope(&scope, &outputs));
    for (int i = 0; i < outputs.count; i++)
        tw_site_output(s, i, outputs.items[i]);
}

static void refuse_input(tw_site *s, int index) {
    tw_refuse(s, "its input %d, '%s', is not supported", index, s->node->inputs.items[index]);
}

static void check_inputs(tw_site *s, const tw_onnx_operator *row) {
    for (int i = row->inputs.most; i < s->input_count; i++)
        if (s->in[i] != TW_NONE)
            refuse_input(s, i);
    s->input_count = (int)tw_min(s->input_count, row->inputs.most);
    for (int i = 0; i < row->inputs.required; i++)
        tw_require(s, has_input(s, i), "lacks its input %d", i);
    for (int i = 0; i < s->input_count; i++)
        tw_require(s, row->takes_sequences || !tw_is_sequence(s->in[i]),
                   "input %d is a sequence, not a tensor", i);
}

static void check_opset(tw_site *s) {
    if (*s->node->domain)
        return;
    tw_require(s, s->opset > 0, "the file names no ONNX opset, so it may be cut short");
    if (s->opset > TW_ONNX_NEWEST_OPSET)
        tw_refuse(s, "opset %" PRId64 " is newer than %d, the last that is supported", s->opset,
                  TW_ONNX_NEWEST_OPSET);
    if (tw_has_attr(s, "broadcast") && tw_has_attr(s, "axis"))
        tw_refuse(s, "broadcasting as before opset 7 is not supported; convert the model");
    if (s->opset < 7) {
        tw_attr_ignore(s, "broadcast consumed_inputs output_sequence");
        tw_attr_allow_value(s, "is_test", 1);
    }
}

static void refuse_unread(tw_site *s, const tw_onnx_operator *row) {
    for (int i = 0; i < s->attributes.count; i++) {
        const char *name = s->attributes.items[i].name;
        /* ONNX leaves names that begin so to the tools that write a model. */
        if (!s->attribute_is_read[i] && strncmp(name, "__", 2) != 0)
            tw_refuse(s, "the attribute '%s' is not supported", name);
    }
    for (int i = row->inputs.required; row->inputs.most != TW_ONNX_MANY && i < s->input_count; i++)
        if (s->in[i] != TW_NONE && !s->input_is_read[i])
            refuse_input(s, i);
}

static bool is_half(tw_dtype dtype) {
    return dtype == TW_F16 || dtype == TW_BF16;
}

static void apply_operator(tw_site *s, const tw_onnx_operator *row) {
    s->attribute_is_read = TW_NEW(s->scratch, bool, s->attributes.count);
    check_opset(s);
    check_inputs(s, row);
    s->variant = row->variant;
    int earlier = s->b->graph->nodes.count;
    tw_dtype narrow = row->in_f32 ? dtype_of(s, s->in[0]) : TW_F32;
    for (int i = 0; is_half(narrow) && i < s->input_count; i++)
        if (s->in[i] != TW_NONE && is_half(dtype_of(s, s->in[i])))
            s->in[i] = cast(s, s->in[i], TW_F32);
    tw_site_output(s, 0, row->lower(s));
    tw_site_check(s, s->b->status);
    refuse_unread(s, row);
    for (int i = 0; is_half(narrow) && i < s->output_count; i++)
        if (s->out[i] != TW_NONE && dtype_of(s, s->out[i]) == TW_F32)
            s->out[i] = cast(s, s->out[i], narrow);
    if (s->scope->prefix && !row->has_bodies)
        tw_site_reserve_nodes(s, s->b->graph->nodes.count - earlier);
}

static void define_output(tw_site *s, int index) {
    const char *name = s->node->outputs.items[index];
    tw_id value = s->out[index];
    if (value == TW_NONE)
        tw_refuse(s, "its output %d, '%s', is not supported", index, name);
    tw_require(s, tw_table_get_name(&s->scope->values, name) == TW_NONE,
               "its output '%s' is already defined", name);
    tw_scope_define(s->scope, name, value);
    if (!s->scope->prefix)
        tw_name_value(s->b, value, name);
}

static void lower_site(tw_site *s) {
    if (s->scope->prefix)
        tw_site_reserve(s, LABEL_COPIES, strlen(s->label));
    for (int i = 0; i < s->input_count; i++) {
        const char *name = s->node->inputs.items[i];
        tw_id value = *name ? tw_scope_find(s->scope, name) : TW_LEFT_OUT;
        s->in[i] = value == TW_LEFT_OUT ? TW_NONE : value;
    }
    tw_site_check(s, s->b->status);
    for (int i = 0; i < s->output_count; i++)
        s->out[i] = TW_NONE;
    const tw_onnx_function *function = tw_onnx_find_function(&s->importer->catalogue, s->node);
    const tw_onnx_operator *row = tw_onnx_find_operator(&s->importer->catalogue, s->node);
    if (function)
        call_function(s, function);
    else if (row)
        apply_operator(s, row);
    else
        tw_refuse(s, "unsupported operator");
    tw_site_check(s, s->b->status);
    for (int i = 0; i < s->output_count; i++)
        if (wants_output(s, i))
            define_output(s, i);
}

static void lower_or_escape(tw_site *s) {
    if (setjmp(s->escape) == 0)
        lower_site(s);
}

static tw_status lower_node(tw_scope *scope, const tw_onnx_node *node) {
    tw_importer *importer = scope->frame->importer;
    tw_builder *b = &scope->frame->builder;
    const char *label = tw_onnx_node_label(node);
    tw_site site = {
        .importer = importer,
        .scope = scope,
        .b = b,
        .scratch = importer->scratch,
        .node = node,
        .label = scope->prefix ? tw_format(b->graph->arena, "%s/%s", scope->prefix, label) : label,
        .attributes = resolve_attributes(scope, node),
        .opset = scope->opset,
        .input_count = node->inputs.count,
        .output_count = node->outputs.count,
        .in = TW_NEW(importer->scratch, tw_id, node->inputs.count),
        .out = TW_NEW(importer->scratch, tw_id, node->outputs.count),
        .input_is_read = TW_NEW(importer->scratch, bool, node->inputs.count),
    };
    tw_begin_layer(b, site.label, node->op);
    lower_or_escape(&site);
    return b->status == TW_OK ? TW_OK : tw_context(b->err, "node '%s' (%s)", label, node->op);
}

static tw_status lower_nodes(tw_scope *scope, tw_ids *outputs) {
    tw_arena *scratch = scope->frame->importer->scratch;
    const tw_onnx_graph *source = scope->source;
    const int *order = tw_onnx_node_order(scratch, source);
    for (int i = 0; i < source->nodes.count; i++)
        TW_TRY(lower_node(scope, &source->nodes.items[order[i]]));
    for (int i = 0; i < source->outputs.count; i++) {
        const char *name = source->outputs.items[i].name;
        TW_PUSH(scratch, *outputs, tw_scope_find(scope, name));
        if (TW_LAST(*outputs) == TW_LEFT_OUT)
            tw_build_fail(&scope->frame->builder, TW_BAD_INPUT, "'%s' is left out", name);
    }
    return scope->frame->builder.status;
}

tw_status tw_lower_scope(tw_scope *scope, tw_ids *outputs) {
    tw_importer *importer = scope->frame->importer;
    tw_builder *b = &scope->frame->builder;
    *outputs = (tw_ids){0};
    if (scope->source->has_sparse_initializers)
        tw_build_fail(b, TW_UNSUPPORTED, "sparse initializers are not supported");
    if (importer->depth >= TW_ONNX_MAX_NESTING)
        tw_build_fail(b, TW_UNSUPPORTED, "bodies and functions nest deeper than the limit of %d",
                      TW_ONNX_MAX_NESTING);
    if (scope->prefix)
        tw_frame_expand(scope->frame, 1, (size_t)scope->source->footprint + SCOPE_COST);
    TW_TRY(b->status);
    importer->depth++;
    tw_status status = lower_nodes(scope, outputs);
    importer->depth--;
    return status;
}

static tw_status import(tw_importer *importer, tw_error *err) {
    TW_TRY(tw_onnx_cut(importer, err));
    const tw_onnx_bindings *bindings = importer->bindings;
    const tw_onnx_graph *source = &importer->model->graph;
    enum { ALWAYS_ALLOWED = 512 << 20, ALLOWED_GROWTH = 32 };
    int64_t usual = tw_max(ALWAYS_ALLOWED, ALLOWED_GROWTH * source->footprint);
    importer->most_expansion = bindings->most_expansion ? bindings->most_expansion : usual;
    TW_TRY(tw_onnx_check_supported(&importer->catalogue, err));
    if (!source->outputs.count)
        return tw_fail(err, TW_BAD_INPUT, "the graph has no outputs");
    tw_frame frame = {.builder = tw_builder_create(importer->result->graph, err),
                      .importer = importer};
    tw_scope scope = {.frame = &frame,
                      .source = source,
                      .opset = tw_onnx_opset_version(&importer->model->opsets, "")};
    tw_scope_open(&scope);
    TW_TRY(tw_scope_bind_inputs(&scope, err));
    tw_ids outputs;
    TW_TRY(tw_lower_scope(&scope, &outputs));
    TW_TRY(tw_onnx_check_dims(importer, err));
    for (int i = 0; i < outputs.count; i++) {
        const char *name = source->outputs.items[i].name;
        if (tw_is_sequence(outputs.items[i]))
            return tw_fail(err, TW_UNSUPPORTED, "output '%s' is a sequence, not a tensor", name);
        int64_t element = source->outputs.items[i].element;
        if (tw_onnx_is_widened(element))
            return tw_fail(err, TW_UNSUPPORTED,
                           "output '%s' has %s elements, which only weights may have", name,
                           tw_onnx_element_name(element));
        tw_output(&frame.builder, name, outputs.items[i]);
    }
    return frame.builder.status;
}

tw_status tw_onnx_import(tw_arena *arena, const tw_onnx_model *model,
                         const tw_onnx_bindings *bindings, tw_onnx_imported *imported,
                         tw_error *err) {
    tw_arena *scratch = tw_arena_create(arena);
    *imported = (tw_onnx_imported){.graph = tw_graph_create(arena, model->graph.name)};
    tw_importer importer = {.scratch = scratch,
                            .model = model,
                            .catalogue = tw_onnx_catalogue_create(scratch, model),
                            .result = imported,
                            .bindings = bindings ? bindings : &(tw_onnx_bindings){0},
                            .cpu = tw_cpu_create(scratch, NULL)};
    importer.measurer = (tw_evaluator){.arena = scratch, .cpu = importer.cpu};
    tw_status status = import(&importer, err);
    tw_arena_destroy(scratch);
    return status == TW_OK ? TW_OK : tw_context(err, "%s", model->path);
}
