/* --from and --output, applied to the file's nodes, so that what they cut off may be anything. */
#include "base/text.h"
#include "formats/onnx/scope.h"

#include <string.h>

typedef struct {
    tw_arena *arena;
    const tw_onnx_graph *whole;
    tw_strings names;
    tw_table producers; /* by name: its node's place, or the count of nodes if none makes it */
} cutter;

static void note_value(cutter *c, const char *name, int producer) {
    TW_PUSH(c->arena, c->names, name);
    tw_table_put_name(c->arena, &c->producers, name, producer);
}

static void index_values(cutter *c) {
    const tw_onnx_graph *graph = c->whole;
    for (int i = 0; i < graph->inputs.count; i++)
        note_value(c, graph->inputs.items[i].name, graph->nodes.count);
    for (int i = 0; i < graph->initializers.count; i++)
        note_value(c, graph->initializers.items[i].name, graph->nodes.count);
    for (int i = 0; i < graph->nodes.count; i++)
        for (int j = 0; j < graph->nodes.items[i].outputs.count; j++)
            if (*graph->nodes.items[i].outputs.items[j])
                note_value(c, graph->nodes.items[i].outputs.items[j], i);
}

static tw_status require_values(const cutter *c, const tw_strings *names, tw_error *err) {
    for (int i = 0; i < names->count; i++)
        if (tw_table_get_name(&c->producers, names->items[i]) < 0)
            return tw_refuse_value(names->items[i], &c->names, err);
    return TW_OK;
}

static const tw_onnx_value *find_declared(const tw_onnx_values *values, const char *name) {
    for (int i = 0; i < values->count; i++)
        if (strcmp(values->items[i].name, name) == 0)
            return &values->items[i];
    return NULL;
}

static bool is_given(const tw_onnx_bindings *bindings, const char *name) {
    for (const tw_onnx_given *given = bindings->given;
         given && given < bindings->given + bindings->given_count; given++)
        if (given->name ? strcmp(given->name, name) == 0 : bindings->from.count == 1)
            return true;
    return false;
}

/* A value of `from` becomes an input if its type is known. The others are computed, for their
 * types. */
static tw_table add_inputs(const cutter *c, const tw_onnx_bindings *bindings, bool trusts_declared,
                           tw_onnx_graph *part) {
    tw_table added = {0};
    part->inputs.capacity = part->inputs.count;
    for (int i = 0; i < bindings->from.count; i++) {
        const char *name = bindings->from.items[i];
        const tw_onnx_value *declared = find_declared(&c->whole->inner_values, name);
        bool is_typed = is_given(bindings, name) || (trusts_declared && declared);
        if (!is_typed || find_declared(&part->inputs, name))
            continue;
        TW_PUSH(c->arena, part->inputs, declared ? *declared : (tw_onnx_value){.name = name});
        tw_table_put_name(c->arena, &added, name, 1);
    }
    return added;
}

static void keep_node(const cutter *c, tw_onnx_node node, const tw_table *added,
                      tw_onnx_graph *part) {
    node.name = tw_onnx_node_label(&node);
    node.outputs.items = TW_CLONE(c->arena, node.outputs.items, node.outputs.count);
    for (int i = 0; i < node.outputs.count; i++)
        if (tw_table_get_name(added, node.outputs.items[i]) >= 0)
            node.outputs.items[i] = "";
    TW_PUSH(c->arena, part->nodes, node);
}

static void cut(const cutter *c, tw_importer *importer, bool trusts_declared, tw_onnx_graph *part) {
    const tw_onnx_bindings *bindings = importer->bindings;
    const tw_onnx_graph *whole = c->whole;
    *part = *whole;
    part->nodes.items = NULL;
    part->nodes.count = part->nodes.capacity = 0;
    if (bindings->outputs.count)
        part->outputs = (tw_onnx_values){0};
    for (int i = 0; i < bindings->outputs.count; i++)
        TW_PUSH(c->arena, part->outputs, (tw_onnx_value){.name = bindings->outputs.items[i]});
    tw_table added = add_inputs(c, bindings, trusts_declared, part), needed = {0};

    tw_strings pending = bindings->from;
    pending.capacity = pending.count;
    for (int i = 0; i < part->outputs.count; i++)
        TW_PUSH(c->arena, pending, part->outputs.items[i].name);
    bool *is_kept = TW_NEW(c->arena, bool, whole->nodes.count);
    for (int next = 0; next < pending.count; next++) {
        const char *name = pending.items[next];
        int64_t producer = tw_table_get_name(&c->producers, name);
        tw_table_put_name(c->arena, &needed, name, 1);
        if (producer < 0 || producer == whole->nodes.count || is_kept[producer] ||
            tw_table_get_name(&added, name) >= 0)
            continue;
        is_kept[producer] = true;
        tw_onnx_list_reads(c->arena, &whole->nodes.items[producer], &pending);
    }
    for (int i = 0; i < whole->nodes.count; i++)
        if (is_kept[i])
            keep_node(c, whole->nodes.items[i], &added, part);
    importer->unused_inputs = (tw_table){0};
    for (int i = 0; i < whole->inputs.count; i++)
        if (tw_table_get_name(&needed, whole->inputs.items[i].name) < 0)
            tw_table_put_name(c->arena, &importer->unused_inputs, whole->inputs.items[i].name, 1);
}

tw_status tw_onnx_cut(tw_importer *importer, tw_error *err) {
    const tw_onnx_bindings *bindings = importer->bindings;
    if (!bindings->from.count && !bindings->outputs.count)
        return TW_OK;
    cutter c = {.arena = importer->scratch, .whole = &importer->model->graph};
    index_values(&c);
    TW_TRY(require_values(&c, &bindings->from, err));
    TW_TRY(require_values(&c, &bindings->outputs, err));
    tw_onnx_model *part = TW_CLONE(c.arena, importer->model, 1);
    importer->model = importer->catalogue.model = part;
    cut(&c, importer, false, &part->graph);
    /* Declared types are often stale or symbolic, so they are the last resort. */
    if (tw_onnx_check_supported(&importer->catalogue, &(tw_error){0}) != TW_OK)
        cut(&c, importer, true, &part->graph);
    return TW_OK;
}
