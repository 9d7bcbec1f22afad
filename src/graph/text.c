#include "graph/text.h"

#include "base/integer.h"
#include "graph/ops.h"

/* A name cannot leave its quotes or its line. */
static void print_name(tw_text *text, const char *name) {
    tw_print(text, " \"");
    for (const unsigned char *c = (const unsigned char *)name; *c; c++)
        tw_print(text, *c < ' ' || *c == '"' || *c == '\\' ? "\\x%02x" : "%c", *c);
    tw_print(text, "\"");
}

static void print_scalar(tw_text *text, tw_dtype dtype, tw_scalar value) {
    if (tw_dtypes[dtype].is_float)
        tw_print(text, "%.*g", dtype == TW_F64 ? 17 : 9, value.real);
    else
        tw_print(text, dtype == TW_U64 ? "%" PRIu64 : "%" PRId64, value.integer);
}

static void print_field_value(tw_text *text, const tw_field *field, const tw_node *node,
                              int64_t value) {
    if (field->kind == TW_FIELD_REDUCTION)
        tw_print(text, "%s", tw_reductions[value].name);
    else if (field->kind == TW_FIELD_SCALAR)
        print_scalar(text, node->type.dtype, (tw_scalar){.integer = value});
    else if (field->kind != TW_FIELD_AXES)
        tw_print(text, "%" PRId64, value);
    else
        for (int i = 0; i < node->type.rank; i++)
            if (value >> i & 1)
                tw_print(text, value >> i > 1 ? "%d," : "%d", i);
}

static void print_field(tw_text *text, const tw_field *field, const tw_node *node) {
    int count = tw_field_count(field, node);
    bool is_usual = true;
    for (int i = 0; i < count; i++)
        is_usual &= tw_field_get(field, node, i) == field->usual;
    for (int i = 0; !is_usual && field->kind != TW_FIELD_FN && i < count; i++) {
        if (i == 0)
            tw_print(text, " %s", field->name);
        tw_print(text, i == 0 ? "=" : ",");
        print_field_value(text, field, node, tw_field_get(field, node, i));
    }
}

static void print_data(tw_text *text, const tw_node *node) {
    const tw_data *data = node->data;
    int64_t count = tw_elements(&node->type);
    if (data->kind == TW_DATA_SEEDED) {
        tw_print(text, " seed=%" PRIu64, data->seed);
    } else if (data->kind == TW_DATA_ABSENT) {
        tw_print(text, " absent");
    } else if (data->kind == TW_DATA_FILE) {
        tw_print(text, " offset=%" PRId64, data->offset);
    } else {
        for (int64_t i = 0; count <= TW_SMALL_ELEMENTS && i < count; i++) {
            tw_print(text, i == 0 ? " values=" : ",");
            print_scalar(text, node->type.dtype, tw_load_scalar(node->type.dtype, data->bytes, i));
        }
    }
}

static void print_node(tw_text *text, const tw_node *node, tw_id id, int indent) {
    tw_print(text, "%*s%%%d = %s", indent, "", id, tw_op_name(node));
    for (int i = 0; i < node->arg_count; i++)
        tw_print(text, " %%%d", node->args[i]);
    for (const tw_field *field = tw_ops[node->op].fields; field && field->name; field++)
        print_field(text, field, node);
    if (node->op == TW_OP_CONSTANT)
        print_data(text, node);
    if (node->name)
        print_name(text, node->name);
    tw_print(text, " : %s\n", tw_type_text(text->arena, &node->type));
}

static void print_graph(tw_text *text, const tw_graph *graph, int indent) {
    for (tw_id id = 0; id < graph->nodes.count; id++) {
        const tw_node *node = tw_node_at(graph, id);
        print_node(text, node, id, indent);
        for (int i = 0; i < tw_body_count(node); i++)
            print_graph(text, node->control.bodies[i], indent + 4);
    }
    for (int i = 0; i < graph->sizes.count; i++) {
        const tw_data_size *size = &graph->sizes.items[i];
        tw_print(text, "size");
        print_name(text, size->name);
        tw_print(text, " %%%d = %" PRId64 "\n", size->node, size->size);
    }
    for (int i = 0; i < graph->outputs.count; i++) {
        tw_print(text, "%*soutput", indent, "");
        print_name(text, graph->outputs.items[i].name);
        tw_print(text, " %%%d\n", graph->outputs.items[i].node);
    }
}

void tw_print_graph(tw_text *text, const tw_graph *graph) {
    print_graph(text, graph, 0);
}
