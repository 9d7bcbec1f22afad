#include "train/untie.h"

#include "base/text.h"
#include "formats/onnx/tensor.h"

static bool is_identity(const tw_onnx_node *node) {
    return tw_onnx_is_op(node, "Identity") && node->inputs.count == 1 && node->outputs.count == 1;
}

static tw_table places_of_floats(tw_arena *arena, const tw_onnx_graph *graph) {
    tw_table places = {0};
    for (int i = 0; i < graph->initializers.count; i++)
        if (graph->initializers.items[i].element == tw_onnx_element_of(TW_F32))
            tw_table_put_name(arena, &places, graph->initializers.items[i].name, i);
    return places;
}

static tw_status add_copy(tw_arena *arena, tw_onnx_model *untied, tw_onnx_edit *edit, int64_t place,
                          const char *name, tw_error *err) {
    tw_onnx_tensor own = untied->graph.initializers.items[place];
    tw_tensor value;
    if (tw_onnx_load(arena, &own, untied->path, &value, err) != TW_OK)
        return tw_context(err, "%s: initializer '%s'", untied->path, own.name);
    own.name = name;
    TW_PUSH(arena, untied->graph.initializers, own);
    tw_onnx_set_initializer(edit, name, &value);
    return TW_OK;
}

tw_status tw_untie_initializers(tw_arena *arena, const tw_onnx_model *model, tw_onnx_edit *edit,
                                tw_onnx_model **untied, tw_error *err) {
    const tw_onnx_graph *graph = &model->graph;
    tw_table places = places_of_floats(arena, graph);
    *untied = TW_CLONE(arena, model, 1);
    tw_onnx_graph *copy = &(*untied)->graph;
    copy->nodes.items = NULL;
    copy->nodes.count = copy->nodes.capacity = 0;
    copy->initializers.capacity = copy->initializers.count;
    for (int n = 0; n < graph->nodes.count; n++) {
        const tw_onnx_node *node = &graph->nodes.items[n];
        int64_t place = is_identity(node) ? tw_table_get_name(&places, node->inputs.items[0]) : -1;
        if (place < 0) {
            TW_PUSH(arena, copy->nodes, *node);
            continue;
        }
        TW_TRY(add_copy(arena, *untied, edit, place, node->outputs.items[0], err));
        tw_onnx_remove_node(edit, n);
    }
    return TW_OK;
}

enum { MEAN = 3, VARIANCE, BATCH_NORM_INPUTS };

static bool is_batch_norm(const tw_onnx_node *node) {
    return tw_onnx_is_op(node, "BatchNormalization") && node->inputs.count == BATCH_NORM_INPUTS &&
           node->outputs.count > 0;
}

static tw_table read_otherwise_than_as_statistics(tw_arena *arena, const tw_onnx_graph *graph) {
    tw_table names = {0};
    for (int n = 0; n < graph->nodes.count; n++) {
        const tw_onnx_node *node = &graph->nodes.items[n];
        for (int i = 0; i < (is_batch_norm(node) ? MEAN : node->inputs.count); i++)
            tw_table_put_name(arena, &names, node->inputs.items[i], true);
    }
    return names;
}

tw_status tw_untie_statistics(tw_arena *arena, const tw_onnx_model *model, tw_onnx_edit *edit,
                              tw_onnx_model *untied, tw_error *err) {
    tw_table places = places_of_floats(arena, &model->graph);
    tw_table merged = read_otherwise_than_as_statistics(arena, &untied->graph);
    int n = 0; /* the node's place in `model`, which may have more */
    for (int k = 0; k < untied->graph.nodes.count; k++, n++) {
        tw_onnx_node *node = &untied->graph.nodes.items[k];
        while (model->graph.nodes.items[n].encoded.data != node->encoded.data)
            n++;
        for (int i = MEAN; is_batch_norm(node) && i <= VARIANCE; i++) {
            int64_t place = tw_table_get_name(&places, node->inputs.items[i]);
            if (place < 0 || tw_table_get_name(&merged, node->inputs.items[i]) <= 0)
                continue;
            const char *name = tw_format(arena, "%s.running_%s", node->outputs.items[0],
                                         i == MEAN ? "mean" : "var");
            TW_TRY(add_copy(arena, untied, edit, place, name, err));
            node->inputs.items = TW_CLONE(arena, node->inputs.items, node->inputs.count);
            node->inputs.items[i] = name;
            tw_onnx_rewire_input(edit, n, i, name);
        }
    }
    return TW_OK;
}

tw_table tw_count_initializer_readers(tw_arena *arena, const tw_onnx_graph *graph) {
    tw_table readers = {0};
    for (int i = 0; i < graph->initializers.count; i++)
        tw_table_put_name(arena, &readers, graph->initializers.items[i].name, 0);
    for (int n = 0; n < graph->nodes.count; n++) {
        const tw_strings *inputs = &graph->nodes.items[n].inputs;
        for (int i = 0; i < inputs->count; i++) {
            int64_t count = tw_table_get_name(&readers, inputs->items[i]);
            if (count >= 0)
                tw_table_put_name(arena, &readers, inputs->items[i], count + 1);
        }
    }
    return readers;
}
