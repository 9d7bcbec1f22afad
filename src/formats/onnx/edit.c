#include "formats/onnx/edit.h"

#include "base/table.h"
#include "formats/onnx/encode.h"
#include "formats/onnx/tensor.h"

#include <string.h>

/* Before this IR version, every initializer is also listed as an input. */
enum { FREE_INITIALIZERS_IR = 4 };

typedef struct {
    tw_text inserted; /* ahead of this node */
    tw_strings inputs, outputs;
    bool is_removed;
} node_edit;

typedef struct {
    const char *name;
    const tw_onnx_tensor *original; /* NULL for a new one */
    tw_tensor value;
    bool is_set, is_removed;
} initializer_edit;

struct tw_onnx_edit {
    tw_arena *arena;
    const tw_onnx_model *model;
    node_edit *nodes;
    TW_LIST(initializer_edit) initializers;
    tw_table initializer_places;
    TW_LIST(tw_onnx_property) metadata;
};

static initializer_edit *initializer_named(tw_onnx_edit *edit, const char *name) {
    int64_t place = tw_table_get_name(&edit->initializer_places, name);
    if (place >= 0)
        return &edit->initializers.items[place];
    tw_table_put_name(edit->arena, &edit->initializer_places, name, edit->initializers.count);
    TW_PUSH(edit->arena, edit->initializers, (initializer_edit){.name = name});
    return &TW_LAST(edit->initializers);
}

static tw_strings copy_names(tw_arena *arena, const tw_strings *names) {
    return (tw_strings){TW_CLONE(arena, names->items, names->count), names->count, names->count};
}

tw_onnx_edit *tw_onnx_edit_create(tw_arena *arena, const tw_onnx_model *model) {
    const tw_onnx_graph *graph = &model->graph;
    tw_onnx_edit *edit = TW_NEW(arena, tw_onnx_edit, 1);
    edit->arena = arena;
    edit->model = model;
    edit->nodes = TW_NEW(arena, node_edit, graph->nodes.count + 1);
    for (int i = 0; i <= graph->nodes.count; i++)
        edit->nodes[i].inserted.arena = arena;
    for (int i = 0; i < graph->nodes.count; i++) {
        edit->nodes[i].inputs = copy_names(arena, &graph->nodes.items[i].inputs);
        edit->nodes[i].outputs = copy_names(arena, &graph->nodes.items[i].outputs);
    }
    for (int i = 0; i < graph->initializers.count; i++) {
        const tw_onnx_tensor *tensor = &graph->initializers.items[i];
        initializer_named(edit, tensor->name)->original = tensor;
    }
    for (int i = 0; i < model->metadata.count; i++)
        TW_PUSH(arena, edit->metadata, model->metadata.items[i]);
    return edit;
}

void tw_onnx_set_initializer(tw_onnx_edit *edit, const char *name, const tw_tensor *value) {
    initializer_edit *entry = initializer_named(edit, name);
    entry->value = *value;
    entry->is_set = true;
    entry->is_removed = false;
}

void tw_onnx_remove_initializer(tw_onnx_edit *edit, const char *name) {
    initializer_named(edit, name)->is_removed = true;
}

void tw_onnx_insert_node(tw_onnx_edit *edit, int before, const tw_onnx_node *node) {
    tw_onnx_put_node(&edit->nodes[before].inserted, node);
}

void tw_onnx_remove_node(tw_onnx_edit *edit, int node) {
    edit->nodes[node].is_removed = true;
}

void tw_onnx_rewire_input(tw_onnx_edit *edit, int node, int input, const char *name) {
    edit->nodes[node].inputs.items[input] = name;
}

void tw_onnx_rename_output(tw_onnx_edit *edit, int node, int output, const char *name) {
    edit->nodes[node].outputs.items[output] = name;
}

void tw_onnx_set_metadata(tw_onnx_edit *edit, const char *key, const char *value) {
    for (int i = 0; i < edit->metadata.count; i++) {
        if (strcmp(edit->metadata.items[i].key, key) == 0) {
            edit->metadata.items[i].value = value;
            return;
        }
    }
    TW_PUSH(edit->arena, edit->metadata, (tw_onnx_property){key, value});
}

/* A message as a list of pieces, so that weights are written from where they are. */
typedef struct {
    tw_arena *arena;
    TW_LIST(tw_bytes) pieces;
    size_t size;
} rope;

static void add_bytes(rope *out, tw_bytes bytes) {
    TW_PUSH(out->arena, out->pieces, bytes);
    out->size += bytes.size;
}

static void add_text(rope *out, const tw_text *text) {
    add_bytes(out, (tw_bytes){(const uint8_t *)text->bytes, text->length});
}

static void add_header(rope *out, int number, size_t size) {
    tw_text header = {.arena = out->arena};
    tw_wire_put_header(&header, number, size);
    add_text(out, &header);
}

static void add_node(rope *graph, const tw_onnx_node *node, const node_edit *edit) {
    tw_text names = {.arena = graph->arena};
    for (int i = 0; i < edit->inputs.count; i++)
        tw_wire_put_string(&names, TW_NODE_INPUT, edit->inputs.items[i]);
    for (int i = 0; i < edit->outputs.count; i++)
        tw_wire_put_string(&names, TW_NODE_OUTPUT, edit->outputs.items[i]);
    tw_bytes rest = node->encoded;
    for (tw_wire_field f; tw_wire_next(&rest, &f);)
        if (f.number != TW_NODE_INPUT && f.number != TW_NODE_OUTPUT)
            tw_append(&names, f.encoded.data, f.encoded.size);
    add_header(graph, TW_GRAPH_NODE, names.length);
    add_text(graph, &names);
}

static void add_tensor(rope *graph, const char *name, int64_t element, const tw_type *type,
                       tw_bytes data) {
    tw_text head = {.arena = graph->arena};
    for (int i = 0; i < type->rank; i++)
        tw_wire_put_integer(&head, TW_TENSOR_DIMS, type->dims[i]);
    tw_wire_put_integer(&head, TW_TENSOR_ELEMENT, element);
    tw_wire_put_string(&head, TW_TENSOR_NAME, name);
    tw_wire_put_header(&head, TW_TENSOR_RAW, data.size);
    add_header(graph, TW_GRAPH_INITIALIZER, head.length + data.size);
    add_text(graph, &head);
    add_bytes(graph, data);
}

static tw_status add_initializer(rope *graph, const tw_onnx_model *model,
                                 const initializer_edit *entry, tw_error *err) {
    tw_type type = entry->value.type;
    tw_bytes data = {entry->value.data, (size_t)tw_type_bytes(&type)};
    if (entry->is_set) {
        add_tensor(graph, entry->name, tw_onnx_element_of(type.dtype), &type, data);
    } else if (entry->original->location) {
        TW_TRY(tw_onnx_stored_bytes(graph->arena, entry->original, model->path, &type, &data, err));
        add_tensor(graph, entry->name, entry->original->element, &type, data);
    } else {
        add_header(graph, TW_GRAPH_INITIALIZER, entry->original->encoded.size);
        add_bytes(graph, entry->original->encoded);
    }
    if (!entry->original && model->ir_version < FREE_INITIALIZERS_IR) {
        tw_text input = {.arena = graph->arena};
        tw_onnx_put_value(&input, TW_GRAPH_INPUT, entry->name, &type);
        add_text(graph, &input);
    }
    return TW_OK;
}

static bool declares_removed_initializer(const tw_onnx_edit *edit, tw_bytes value) {
    for (tw_wire_field f; tw_wire_next(&value, &f);) {
        if (f.number != TW_VALUE_NAME)
            continue;
        int64_t place = tw_table_get(&edit->initializer_places, f.payload.data, f.payload.size);
        return place >= 0 && edit->initializers.items[place].is_removed;
    }
    return false;
}

static tw_status encode_graph(const tw_onnx_edit *edit, rope *out, tw_error *err) {
    const tw_onnx_graph *graph = &edit->model->graph;
    for (int i = 0; i <= graph->nodes.count; i++) {
        add_text(out, &edit->nodes[i].inserted);
        if (i < graph->nodes.count && !edit->nodes[i].is_removed)
            add_node(out, &graph->nodes.items[i], &edit->nodes[i]);
    }
    tw_bytes rest = graph->encoded;
    for (tw_wire_field f; tw_wire_next(&rest, &f);) {
        bool declares = f.number == TW_GRAPH_INPUT || f.number == TW_GRAPH_VALUE_INFO;
        if (f.number != TW_GRAPH_NODE && f.number != TW_GRAPH_INITIALIZER &&
            !(declares && declares_removed_initializer(edit, f.payload)))
            add_bytes(out, f.encoded);
    }
    for (int i = 0; i < edit->initializers.count; i++)
        if (!edit->initializers.items[i].is_removed)
            TW_TRY(add_initializer(out, edit->model, &edit->initializers.items[i], err));
    return TW_OK;
}

static tw_status save(tw_arena *scratch, const tw_onnx_edit *edit, tw_outputs *outputs,
                      const char *path, tw_error *err) {
    rope graph = {.arena = scratch};
    TW_TRY(encode_graph(edit, &graph, err));
    tw_text head = {.arena = scratch};
    tw_bytes rest = edit->model->encoded;
    for (tw_wire_field f; tw_wire_next(&rest, &f);)
        if (f.number != TW_MODEL_GRAPH && f.number != TW_MODEL_METADATA)
            tw_append(&head, f.encoded.data, f.encoded.size);
    for (int i = 0; i < edit->metadata.count; i++)
        tw_onnx_put_metadata(&head, &edit->metadata.items[i]);
    tw_wire_put_header(&head, TW_MODEL_GRAPH, graph.size);
    if (head.length + graph.size > INT32_MAX)
        return tw_fail(err, TW_UNSUPPORTED, "%s: would be %s, past the 2 GiB limit of an ONNX file",
                       path, tw_bytes_text(scratch, (int64_t)(head.length + graph.size)));
    TW_TRY(tw_outputs_add(outputs, path, head.bytes, head.length, err));
    for (int i = 0; i < graph.pieces.count; i++)
        TW_TRY(tw_outputs_append(outputs, graph.pieces.items[i].data, graph.pieces.items[i].size,
                                 err));
    return TW_OK;
}

tw_status tw_onnx_save(const tw_onnx_edit *edit, tw_outputs *outputs, const char *path,
                       tw_error *err) {
    tw_arena *scratch = tw_arena_create(edit->arena);
    tw_status status = save(scratch, edit, outputs, path, err);
    tw_arena_destroy(scratch);
    return status;
}
