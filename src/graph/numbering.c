#include "graph/numbering.h"

#include "base/table.h"
#include "base/text.h"
#include "graph/ops.h"

#include <string.h>

struct tw_numbering {
    tw_table firsts;
    tw_text key;
};

tw_numbering *tw_numbering_create(tw_arena *arena) {
    tw_numbering *numbering = TW_NEW(arena, tw_numbering, 1);
    numbering->key.arena = arena;
    return numbering;
}

#define APPEND(key, value) tw_append(key, &(value), sizeof(value))

static void describe_data(tw_text *key, const tw_node *node) {
    const tw_data *data = node->data;
    APPEND(key, data->kind);
    if (data->kind == TW_DATA_SEEDED || data->kind == TW_DATA_ABSENT) {
        APPEND(key, data->seed);
        APPEND(key, data->mean);
        APPEND(key, data->deviation);
    } else if (data->kind == TW_DATA_FILE) {
        APPEND(key, data->offset);
        tw_append(key, data->path, strlen(data->path));
    } else if (tw_elements(&node->type) > TW_SMALL_ELEMENTS) {
        APPEND(key, data->bytes);
    } else {
        tw_append(key, data->bytes, (size_t)tw_type_bytes(&node->type));
    }
}

static void describe(tw_text *key, const tw_node *node) {
    uint8_t head[] = {(uint8_t)node->op, (uint8_t)node->type.dtype, (uint8_t)node->type.rank};
    APPEND(key, head);
    tw_append(key, node->type.dims, (size_t)node->type.rank * sizeof *node->type.dims);
    if (node->arg_count > 0)
        tw_append(key, node->args, (size_t)node->arg_count * sizeof *node->args);
    for (const tw_field *field = tw_ops[node->op].fields; field && field->name; field++) {
        for (int i = 0; i < tw_field_count(field, node); i++) {
            int64_t value = tw_field_get(field, node, i);
            APPEND(key, value);
        }
    }
    if (node->op == TW_OP_CONSTANT)
        describe_data(key, node);
}

tw_id tw_first_equal(tw_numbering *numbering, const tw_graph *graph, tw_id id) {
    const tw_node *node = tw_node_at(graph, id);
    if (node->op == TW_OP_INPUT || tw_body_count(node))
        return id;
    tw_text *key = &numbering->key;
    key->length = 0;
    describe(key, node);
    int64_t first = tw_table_get(&numbering->firsts, key->bytes, key->length);
    if (first >= 0)
        return (tw_id)first;
    tw_table_put(key->arena, &numbering->firsts, key->bytes, key->length, id);
    return id;
}
