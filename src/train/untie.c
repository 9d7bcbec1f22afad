#include "train/untie.h"

#include "formats/onnx/tensor.h"

static bool is_identity(const tw_onnx_node *node) {
    return tw_onnx_is_op(node, "Identity") && node->inputs.count == 1 && node->outputs.count == 1;
}

tw_status tw_untie_initializers(tw_arena *arena, const tw_onnx_model *model, tw_onnx_edit *edit,
                                tw_onnx_model **untied, tw_error *err) {
    const tw_onnx_graph *graph = &model->graph;
    tw_table places = {0};
    for (int i = 0; i < graph->initializers.count; i++)
        if (graph->initializers.items[i].element == tw_onnx_element_of(TW_F32))
            tw_table_put_name(arena, &places, graph->initializers.items[i].name, i);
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
        tw_onnx_tensor own = graph->initializers.items[place];
        tw_tensor value;
        if (tw_onnx_load(arena, &own, model->path, &value, err) != TW_OK)
            return tw_context(err, "%s: initializer '%s'", model->path, own.name);
        own.name = node->outputs.items[0];
        TW_PUSH(arena, copy->initializers, own);
        tw_onnx_remove_node(edit, n);
        tw_onnx_set_initializer(edit, own.name, &value);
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
