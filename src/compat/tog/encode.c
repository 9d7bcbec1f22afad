/* From a graph to an ONNX file. */
#include "compat/tog/fields.h"
#include "compat/tog/graph.h"

#include "base/integer.h"
#include "formats/onnx/encode.h"

#include <string.h>

enum { IR_VERSION = 7, OPSET = 13 };

typedef struct {
    tw_arena *arena;
    const tw_tog_graph *graph;
    tw_onnx_attributes fields;
} encoder;

static tw_tog_size_unit unit_of(const tw_tog_graph *graph) {
    return graph->size_unit == TW_TOG_BYTES ? TW_TOG_BYTES : TW_TOG_BITS;
}

static void put(encoder *e, const char *name, tw_onnx_attribute field) {
    field.name = tw_format(e->arena, TW_TOG_PREFIX "%s", name);
    TW_PUSH(e->arena, e->fields, field);
}

static void put_integer(encoder *e, const char *name, int64_t value) {
    put(e, name, (tw_onnx_attribute){.kind = TW_ONNX_INT, .integer = value});
}

static void put_text(encoder *e, const char *name, const char *value) {
    put(e, name, (tw_onnx_attribute){.kind = TW_ONNX_STRING, .text = value});
}

static void put_integers(encoder *e, const char *name, const int64_t *values, int count) {
    tw_int64s list = {TW_CLONE(e->arena, values, count), count, count};
    put(e, name, (tw_onnx_attribute){.kind = TW_ONNX_INTS, .integers = list});
}

/* Terms as the parallel lists that files have. */
typedef struct {
    tw_strings names;
    tw_int64s strides, dividers;
} columns;

static void add_term(const encoder *e, columns *to, tw_tog_term term, const char *constant_prefix) {
    TW_PUSH(e->arena, to->names,
            term.loop == TW_TOG_NO_LOOP
                ? tw_format(e->arena, "%s%" PRId64, constant_prefix, term.constant)
                : e->graph->nodes.items[term.loop].loop.variable);
    TW_PUSH(e->arena, to->strides, term.stride);
    TW_PUSH(e->arena, to->dividers, term.divider);
}

static void put_tag(encoder *e, const tw_tog_node *node) {
    const tw_tog_access *access = &node->access;
    columns tag = {0};
    for (int i = 0; node->kind == TW_TOG_WAIT && i < access->accumulations.count; i++)
        add_term(e, &tag, (tw_tog_term){access->accumulations.items[i], 0, -1, 1}, "");
    for (int i = 0; i < access->tag.count; i++)
        add_term(e, &tag, access->tag.items[i], "");
    if (!access->tag.count)
        add_term(e, &tag, (tw_tog_term){TW_TOG_NO_LOOP, 0, 1, 1}, "");
    put_text(e, "base_addr", e->graph->tensors.items[access->tensor]);
    put(e, "tag_idx_list", (tw_onnx_attribute){.kind = TW_ONNX_STRINGS, .texts = tag.names});
    put_integers(e, "tag_stride_list", tag.strides.items, tag.strides.count);
    if (node->kind == TW_TOG_WAIT)
        put_integers(e, "tag_divider_list", tag.dividers.items, tag.dividers.count);
}

static void put_transfer(encoder *e, const tw_tog_access *access) {
    columns offset = {0};
    for (int i = 0; i < access->offset.count; i++)
        add_term(e, &offset, access->offset.items[i], "c");
    put(e, "loop_idx_list", (tw_onnx_attribute){.kind = TW_ONNX_STRINGS, .texts = offset.names});
    put_integers(e, "loop_stride_list", offset.strides.items, offset.strides.count);
    put_integers(e, "tile_size", access->sizes, TW_TOG_RANK);
    put_integers(e, "tile_stride", access->strides, TW_TOG_RANK);
    put_integer(e, "element_size",
                access->element_size * (unit_of(e->graph) == TW_TOG_BITS ? 8 : 1));
    put_integer(e, "is_async", access->is_async);
    put_integer(e, "indirect_mode", access->is_indirect);
}

static void put_fields(encoder *e, const tw_tog_node *node, const tw_tog_loop *innermost) {
    if (node->kind == TW_TOG_STONNE) {
        e->fields = *node->stonne;
        return;
    }
    put_text(e, "name", node->name);
    if (tw_tog_is_transfer(node))
        put_transfer(e, &node->access);
    if (tw_tog_is_transfer(node) || node->kind == TW_TOG_WAIT)
        put_tag(e, node);
    if (node->kind == TW_TOG_LOOP || node->kind == TW_TOG_LOOP_END)
        put_text(e, "loop_idx", innermost->variable);
    if (node->kind == TW_TOG_LOOP) {
        put_integer(e, "start", node->loop.start);
        put_integer(e, "end", node->loop.end);
        put_integer(e, "stride", node->loop.stride);
        put_text(e, "loop_type", tw_tog_loop_names[node->loop.type]);
    } else if (node->kind == TW_TOG_COMPUTE) {
        put_integer(e, "cycle", node->compute.cycles);
        put_integer(e, "overlapping_cycle", node->compute.overlap);
        put_integer(e, "compute_type", node->compute.type);
    } else if (node->kind == TW_TOG_TRACE_COMPUTE) {
        put_integer(e, "trace_compute_cycle", node->compute.cycles);
    } else if (node->kind == TW_TOG_TRACE_LOAD || node->kind == TW_TOG_TRACE_STORE) {
        put_integers(e, "trace_address", node->addresses.items, node->addresses.count);
    }
}

static void put_node(tw_text *body, const tw_tog_graph *graph, const tw_tog_node *node,
                     const tw_tog_loop *innermost) {
    encoder e = {tw_arena_create(body->arena), graph, {0}};
    put_fields(&e, node, innermost);
    tw_onnx_node out = {.op = tw_tog_op_names[node->kind], .attributes = e.fields};
    for (int i = 0; i < node->inputs.count; i++)
        TW_PUSH(e.arena, out.inputs,
                tw_format(e.arena, "%s_output", graph->nodes.items[node->inputs.items[i]].name));
    TW_PUSH(e.arena, out.outputs, tw_format(e.arena, "%s_output", node->name));
    tw_text encoded = {.arena = e.arena};
    tw_onnx_put_node(&encoded, &out);
    tw_append(body, encoded.bytes, encoded.length);
    tw_arena_destroy(e.arena);
}

void tw_tog_encode(tw_text *file, const tw_tog_graph *graph) {
    tw_text body = {.arena = tw_arena_create(file->arena)};
    tw_tog_loop loops[TW_TOG_MAX_DEPTH + 1] = {0};
    for (int i = 0; i < graph->nodes.count; i++) {
        const tw_tog_node *node = &graph->nodes.items[i];
        if (node->kind == TW_TOG_LOOP)
            loops[node->depth] = node->loop;
        put_node(&body, graph, node, &loops[node->depth]);
    }
    tw_wire_put_string(&body, TW_GRAPH_NAME, graph->name);
    tw_wire_put_integer(file, TW_MODEL_IR_VERSION, IR_VERSION);
    tw_wire_put_string(file, TW_MODEL_PRODUCER, "PyTorchSim");
    tw_wire_put_message(file, TW_MODEL_GRAPH, &body);
    tw_onnx_put_opset(file, &(tw_onnx_opset){"", OPSET});
    const char *size = tw_format(body.arena, "%" PRId64, graph->systolic_size);
    tw_onnx_put_metadata(file, &(tw_onnx_property){"systolic_size", size});
    tw_onnx_put_metadata(file, &(tw_onnx_property){"stonneGraph", graph->is_stonne ? "1" : "0"});
    tw_onnx_put_metadata(
        file, &(tw_onnx_property){TW_TOG_SIZE_UNIT_KEY, tw_tog_size_unit_names[unit_of(graph)]});
    tw_arena_destroy(body.arena);
}
