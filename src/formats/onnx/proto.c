#include "formats/onnx/proto.h"

#include "base/integer.h"
#include "base/reads.h"
#include "base/table.h"
#include "formats/onnx/wire.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* The first fault sticks, and ends every loop over fields. */
typedef struct {
    tw_arena *arena;
    const uint8_t *fault_at;
    const char *fault;
    bool is_past_limit; /* the fault is no damage */
    int depth;
    int64_t footprint;
    tw_strings external_files;
    tw_table is_listed; /* among those */
} parser;

static const char damaged[] = "a field is malformed or runs past the end";

static void reject(parser *p, const uint8_t *place, const char *cause) {
    if (!p->fault) {
        p->fault_at = place;
        p->fault = cause;
    }
}

static void refuse(parser *p, const char *cause) {
    p->is_past_limit |= !p->fault;
    reject(p, NULL, cause);
}

/* Two bytes of a file can ask for hundreds in memory, so memory is what is limited. */
static bool may_allocate(parser *p, size_t size) {
    enum { ALIGNMENT = 16 };
    p->footprint += tw_round_up((int64_t)size, ALIGNMENT);
    if (!p->fault && p->footprint > TW_ONNX_MAX_FOOTPRINT)
        refuse(p, tw_format(p->arena, "its nodes, names and attributes are past the limit of %s",
                            tw_bytes_text(p->arena, TW_ONNX_MAX_FOOTPRINT)));
    return !p->fault;
}

static bool may_push(parser *p, int count, int capacity, size_t size) {
    return count < capacity || may_allocate(p, (size_t)tw_max(2 * (int64_t)count, 4) * size);
}

#define KEEP(p, list, ...)                                            \
    (may_push(p, (list).count, (list).capacity, sizeof *(list).items) \
         ? (void)TW_PUSH((p)->arena, list, __VA_ARGS__)               \
         : (void)0)

static bool next(parser *p, tw_bytes *rest, tw_wire_field *field) {
    if (p->fault || rest->size == 0)
        return false;
    if (!tw_wire_next(rest, field))
        reject(p, rest->data, damaged);
    return !p->fault;
}

static void expect(parser *p, const tw_wire_field *field, tw_wire_kind kind) {
    if (field->kind != kind)
        reject(p, field->encoded.data, "a field has the wrong type");
}

static int64_t integer(parser *p, const tw_wire_field *field) {
    expect(p, field, TW_WIRE_VARINT);
    return (int64_t)field->bits;
}

static tw_bytes message(parser *p, const tw_wire_field *field) {
    expect(p, field, TW_WIRE_BYTES);
    return field->payload;
}

static const char *text(parser *p, const tw_wire_field *field) {
    tw_bytes bytes = message(p, field);
    return may_allocate(p, bytes.size + 1)
               ? tw_string(p->arena, (const char *)bytes.data, bytes.size)
               : "";
}

static const char *domain(parser *p, const tw_wire_field *field) {
    const char *name = text(p, field);
    return strcmp(name, "ai.onnx") == 0 ? "" : name;
}

static float float_from(uint64_t bits) {
    uint32_t narrow = (uint32_t)bits;
    float value;
    memcpy(&value, &narrow, sizeof value);
    return value;
}

/* A repeated number is packed or comes a field at a time, as its writer pleases. */
static void numbers(parser *p, const tw_wire_field *field, tw_wire_kind kind, tw_int64s *list) {
    if (field->kind == kind) {
        KEEP(p, *list, (int64_t)field->bits);
        return;
    }
    tw_bytes rest = message(p, field);
    for (uint64_t bits; !p->fault && tw_wire_next_number(&rest, kind, &bits);)
        KEEP(p, *list, (int64_t)bits);
    if (rest.size)
        reject(p, rest.data, damaged);
}

static tw_onnx_property parse_property(parser *p, tw_bytes rest) {
    tw_onnx_property property = {"", ""};
    for (tw_wire_field f; next(p, &rest, &f);) {
        if (f.number == TW_PROPERTY_KEY)
            property.key = text(p, &f);
        else if (f.number == TW_PROPERTY_VALUE)
            property.value = text(p, &f);
    }
    return property;
}

static int64_t byte_count(parser *p, const uint8_t *place, const char *digits) {
    char *end;
    errno = 0;
    int64_t count = strtoll(digits, &end, 10);
    if (errno || end == digits || *end || count < 0)
        reject(p, place, "the offset or length of external data is not a count of bytes");
    return count;
}

static void parse_external(parser *p, tw_bytes rest, tw_onnx_tensor *tensor) {
    tw_onnx_property entry = parse_property(p, rest);
    if (strcmp(entry.key, "location") == 0)
        tensor->location = entry.value;
    else if (strcmp(entry.key, "offset") == 0)
        tensor->offset = byte_count(p, rest.data, entry.value);
    else if (strcmp(entry.key, "length") == 0)
        tensor->length = byte_count(p, rest.data, entry.value);
}

static tw_onnx_tensor parse_tensor(parser *p, tw_bytes rest) {
    tw_onnx_tensor tensor = {.name = "", .location = "", .length = -1, .encoded = rest};
    bool is_external = false;
    for (tw_wire_field f; next(p, &rest, &f);) {
        if (f.number == TW_TENSOR_DIMS)
            numbers(p, &f, TW_WIRE_VARINT, &tensor.dims);
        else if (f.number == TW_TENSOR_ELEMENT)
            tensor.element = integer(p, &f);
        else if (f.number == TW_TENSOR_NAME)
            tensor.name = text(p, &f);
        else if (f.number == TW_TENSOR_RAW)
            tensor.raw = message(p, &f);
        else if (f.number == TW_TENSOR_EXTERNAL)
            parse_external(p, message(p, &f), &tensor);
        else if (f.number == TW_TENSOR_LOCATION)
            is_external = integer(p, &f) != 0;
    }
    if (!is_external) {
        tensor.location = NULL;
    } else if (tw_table_get_name(&p->is_listed, tensor.location) < 0) {
        tw_table_put_name(p->arena, &p->is_listed, tensor.location, true);
        TW_PUSH(p->arena, p->external_files, tensor.location);
    }
    return tensor;
}

static tw_onnx_dim parse_dim(parser *p, tw_bytes rest) {
    tw_onnx_dim dim = {.size = -1};
    for (tw_wire_field f; next(p, &rest, &f);) {
        if (f.number == TW_DIM_SIZE)
            dim.size = integer(p, &f);
        else if (f.number == TW_DIM_SYMBOL && f.payload.size)
            dim.symbol = text(p, &f);
    }
    return dim;
}

static void parse_shape(parser *p, tw_bytes rest, tw_onnx_value *value) {
    value->has_shape = true;
    for (tw_wire_field f; next(p, &rest, &f);)
        if (f.number == TW_SHAPE_DIM)
            KEEP(p, value->dims, parse_dim(p, message(p, &f)));
}

static void parse_tensor_type(parser *p, tw_bytes rest, tw_onnx_value *value) {
    for (tw_wire_field f; next(p, &rest, &f);) {
        if (f.number == TW_TYPE_ELEMENT)
            value->element = integer(p, &f);
        else if (f.number == TW_TYPE_SHAPE)
            parse_shape(p, message(p, &f), value);
    }
}

static void parse_type(parser *p, tw_bytes rest, tw_onnx_value *value) {
    static const char *const containers[] = {[TW_TYPE_SEQUENCE] = "sequence",
                                             [TW_TYPE_MAP] = "map",
                                             [TW_TYPE_SPARSE] = "sparse tensor",
                                             [TW_TYPE_OPTIONAL] = "optional"};
    for (tw_wire_field f; next(p, &rest, &f);) {
        if (f.number == TW_TYPE_TENSOR)
            parse_tensor_type(p, message(p, &f), value);
        else if (f.number < TW_LENGTH(containers) && containers[f.number])
            value->container = containers[f.number];
    }
}

static tw_onnx_value parse_value(parser *p, tw_bytes rest) {
    tw_onnx_value value = {.name = ""};
    for (tw_wire_field f; next(p, &rest, &f);) {
        if (f.number == TW_VALUE_NAME)
            value.name = text(p, &f);
        else if (f.number == TW_VALUE_TYPE)
            parse_type(p, message(p, &f), &value);
    }
    return value;
}

static tw_onnx_graph parse_graph(parser *p, tw_bytes rest);

static void parse_attribute_value(parser *p, const tw_wire_field *f, tw_onnx_attribute *attribute,
                                  tw_int64s *float_bits) {
    if (f->number == TW_ATTRIBUTE_FLOAT) {
        expect(p, f, TW_WIRE_32BIT);
        attribute->real = float_from(f->bits);
    } else if (f->number == TW_ATTRIBUTE_INT) {
        attribute->integer = integer(p, f);
    } else if (f->number == TW_ATTRIBUTE_STRING) {
        attribute->text = text(p, f);
    } else if (f->number == TW_ATTRIBUTE_TENSOR) {
        tw_onnx_tensor tensor = parse_tensor(p, message(p, f));
        attribute->tensor = may_allocate(p, sizeof tensor) ? TW_CLONE(p->arena, &tensor, 1) : NULL;
    } else if (f->number == TW_ATTRIBUTE_GRAPH) {
        tw_onnx_graph graph = parse_graph(p, message(p, f));
        attribute->graph = may_allocate(p, sizeof graph) ? TW_CLONE(p->arena, &graph, 1) : NULL;
    } else if (f->number == TW_ATTRIBUTE_FLOATS) {
        numbers(p, f, TW_WIRE_32BIT, float_bits);
    } else if (f->number == TW_ATTRIBUTE_INTS) {
        numbers(p, f, TW_WIRE_VARINT, &attribute->integers);
    } else {
        KEEP(p, attribute->texts, text(p, f));
    }
}

static tw_onnx_attribute parse_attribute(parser *p, tw_bytes rest) {
    tw_onnx_attribute attribute = {.name = "", .text = ""};
    tw_int64s float_bits = {0};
    int64_t kind = 0, kind_seen = 0;
    for (tw_wire_field f; next(p, &rest, &f);) {
        if (f.number == TW_ATTRIBUTE_NAME) {
            attribute.name = text(p, &f);
        } else if (f.number == TW_ATTRIBUTE_KIND) {
            kind = integer(p, &f);
        } else if (f.number == TW_ATTRIBUTE_REFERENCE && f.payload.size) {
            attribute.reference = text(p, &f);
        } else if (f.number <= TW_ATTRIBUTE_STRINGS) {
            parse_attribute_value(p, &f, &attribute, &float_bits);
            kind_seen = f.number - TW_ATTRIBUTE_FLOAT + TW_ONNX_FLOAT;
        }
    }
    for (int i = 0; i < float_bits.count; i++)
        KEEP(p, attribute.reals, float_from((uint64_t)float_bits.items[i]));
    kind = kind ? kind : kind_seen; /* The oldest files do not state it. */
    attribute.kind = kind > 0 && kind <= TW_ONNX_STRINGS ? (tw_onnx_attribute_kind)kind : 0;
    return attribute;
}

static void add_attribute(parser *p, const tw_wire_field *field, tw_onnx_attributes *attributes) {
    if (attributes->count == TW_ONNX_MAX_ATTRIBUTES)
        refuse(p, tw_format(p->arena, "a node has more than the limit of %d attributes",
                            TW_ONNX_MAX_ATTRIBUTES));
    KEEP(p, *attributes, parse_attribute(p, message(p, field)));
}

static tw_onnx_node parse_node(parser *p, tw_bytes rest) {
    tw_onnx_node node = {.name = "", .op = "", .overload = "", .domain = "", .encoded = rest};
    for (tw_wire_field f; next(p, &rest, &f);) {
        if (f.number == TW_NODE_INPUT)
            KEEP(p, node.inputs, text(p, &f));
        else if (f.number == TW_NODE_OUTPUT)
            KEEP(p, node.outputs, text(p, &f));
        else if (f.number == TW_NODE_NAME)
            node.name = text(p, &f);
        else if (f.number == TW_NODE_OP)
            node.op = text(p, &f);
        else if (f.number == TW_NODE_ATTRIBUTE)
            add_attribute(p, &f, &node.attributes);
        else if (f.number == TW_NODE_DOMAIN)
            node.domain = domain(p, &f);
        else if (f.number == TW_NODE_OVERLOAD)
            node.overload = text(p, &f);
    }
    return node;
}

static tw_onnx_graph parse_graph(parser *p, tw_bytes rest) {
    tw_onnx_graph graph = {.name = "", .encoded = rest};
    int64_t earlier = p->footprint;
    if (++p->depth > TW_ONNX_MAX_NESTING)
        refuse(p,
               tw_format(p->arena, "graphs nest deeper than the limit of %d", TW_ONNX_MAX_NESTING));
    for (tw_wire_field f; next(p, &rest, &f);) {
        if (f.number == TW_GRAPH_NODE)
            KEEP(p, graph.nodes, parse_node(p, message(p, &f)));
        else if (f.number == TW_GRAPH_NAME)
            graph.name = text(p, &f);
        else if (f.number == TW_GRAPH_INITIALIZER)
            KEEP(p, graph.initializers, parse_tensor(p, message(p, &f)));
        else if (f.number == TW_GRAPH_INPUT)
            KEEP(p, graph.inputs, parse_value(p, message(p, &f)));
        else if (f.number == TW_GRAPH_OUTPUT)
            KEEP(p, graph.outputs, parse_value(p, message(p, &f)));
        else if (f.number == TW_GRAPH_VALUE_INFO)
            KEEP(p, graph.inner_values, parse_value(p, message(p, &f)));
        else if (f.number == TW_GRAPH_SPARSE_INITIALIZER)
            graph.has_sparse_initializers = true;
    }
    p->depth--;
    graph.footprint = p->footprint - earlier;
    return graph;
}

static tw_onnx_opset parse_opset(parser *p, tw_bytes rest) {
    tw_onnx_opset opset = {.domain = ""};
    for (tw_wire_field f; next(p, &rest, &f);) {
        if (f.number == TW_OPSET_DOMAIN)
            opset.domain = domain(p, &f);
        else if (f.number == TW_OPSET_VERSION)
            opset.version = integer(p, &f);
    }
    return opset;
}

static tw_onnx_function parse_function(parser *p, tw_bytes rest) {
    tw_onnx_function function = {.name = "", .domain = "", .overload = ""};
    tw_onnx_graph *body = &function.body;
    int64_t earlier = p->footprint;
    for (tw_wire_field f; next(p, &rest, &f);) {
        if (f.number == TW_FUNCTION_NAME)
            function.name = text(p, &f);
        else if (f.number == TW_FUNCTION_INPUT)
            KEEP(p, body->inputs, (tw_onnx_value){.name = text(p, &f)});
        else if (f.number == TW_FUNCTION_OUTPUT)
            KEEP(p, body->outputs, (tw_onnx_value){.name = text(p, &f)});
        else if (f.number == TW_FUNCTION_NODE)
            KEEP(p, body->nodes, parse_node(p, message(p, &f)));
        else if (f.number == TW_FUNCTION_OPSET)
            KEEP(p, function.opsets, parse_opset(p, message(p, &f)));
        else if (f.number == TW_FUNCTION_DOMAIN)
            function.domain = domain(p, &f);
        else if (f.number == TW_FUNCTION_DEFAULT)
            add_attribute(p, &f, &function.defaults);
        else if (f.number == TW_FUNCTION_OVERLOAD)
            function.overload = text(p, &f);
    }
    body->name = function.name;
    body->footprint = p->footprint - earlier;
    return function;
}

static void parse_model(parser *p, tw_bytes rest, tw_onnx_model *model) {
    for (tw_wire_field f; next(p, &rest, &f);) {
        if (f.number == TW_MODEL_IR_VERSION)
            model->ir_version = integer(p, &f);
        else if (f.number == TW_MODEL_PRODUCER)
            model->producer = text(p, &f);
        else if (f.number == TW_MODEL_GRAPH && model->graph.name)
            reject(p, f.encoded.data, "a second graph begins");
        else if (f.number == TW_MODEL_GRAPH)
            model->graph = parse_graph(p, message(p, &f));
        else if (f.number == TW_MODEL_OPSET)
            KEEP(p, model->opsets, parse_opset(p, message(p, &f)));
        else if (f.number == TW_MODEL_METADATA)
            KEEP(p, model->metadata, parse_property(p, message(p, &f)));
        else if (f.number == TW_MODEL_FUNCTION)
            KEEP(p, model->functions, parse_function(p, message(p, &f)));
    }
}

static tw_status report(const parser *p, tw_bytes whole, const char *what, tw_error *err) {
    if (!p->fault)
        return TW_OK;
    if (p->is_past_limit)
        return tw_fail(err, TW_UNSUPPORTED, "%s", p->fault);
    return tw_fail(err, TW_BAD_INPUT, "is cut short, damaged or not an ONNX %s: byte %td: %s", what,
                   p->fault_at - whole.data, p->fault);
}

tw_status tw_onnx_read(tw_arena *arena, const char *path, tw_onnx_model **model, tw_error *err) {
    tw_onnx_model *read = TW_NEW(arena, tw_onnx_model, 1);
    *read = (tw_onnx_model){.path = tw_format(arena, "%s", path), .producer = ""};
    TW_TRY(tw_map_file(arena, path, &read->encoded, err));
    if (read->encoded.size == 0)
        return tw_fail(err, TW_BAD_INPUT, "%s: is empty", path);
    parser p = {.arena = arena};
    parse_model(&p, read->encoded, read);
    if (report(&p, read->encoded, "model", err) != TW_OK)
        return tw_context(err, "%s", path);
    if (!read->graph.name)
        return tw_fail(err, TW_BAD_INPUT, "%s: is cut short or not an ONNX model: it has no graph",
                       path);
    /* They are part of the model, also for a command that needs no weights. */
    read->external_files = p.external_files;
    for (int i = 0; i < p.external_files.count; i++)
        TW_TRY(tw_note_read(arena, tw_path_beside(arena, path, p.external_files.items[i]), err));
    *model = read;
    return TW_OK;
}

tw_status tw_onnx_parse_tensor(tw_arena *arena, tw_bytes encoded, tw_onnx_tensor *tensor,
                               tw_error *err) {
    parser p = {.arena = arena};
    *tensor = parse_tensor(&p, encoded);
    return report(&p, encoded, "tensor", err);
}

bool tw_onnx_is_op(const tw_onnx_node *node, const char *op) {
    return !*node->domain && strcmp(node->op, op) == 0;
}

const tw_onnx_attribute *tw_onnx_find_attribute(const tw_onnx_attributes *attributes,
                                                const char *name) {
    for (int i = 0; i < attributes->count; i++)
        if (strcmp(attributes->items[i].name, name) == 0)
            return &attributes->items[i];
    return NULL;
}

int64_t tw_onnx_opset_version(const tw_onnx_opsets *opsets, const char *domain) {
    int64_t highest = 0;
    for (int i = 0; i < opsets->count; i++)
        if (strcmp(opsets->items[i].domain, domain) == 0)
            highest = tw_max(highest, opsets->items[i].version);
    return highest;
}
