/* The reader of the text form, which only tests need. */
#include "base/text.h"
#include "graph/graphs.h"
#include "graph/ops.h"

#include <stdlib.h>
#include <string.h>

static tw_strings split(const char *text, const char *separators) {
    tw_strings words = {0};
    char *rest = tw_string(test_arena, text, strlen(text));
    for (char *word; (word = strtok_r(rest, separators, &rest));)
        TW_PUSH(test_arena, words, word);
    return words;
}

static tw_type parse_type(const char *text) {
    tw_strings words = split(text, "[,]");
    tw_type type = {.rank = words.count - 1};
    assert_true(tw_dtype_from_name(words.items[0], &type.dtype));
    for (int i = 0; i < type.rank; i++)
        type.dims[i] = strtoll(words.items[i + 1], NULL, 10);
    return type;
}

static void parse_op(tw_node *node, const char *name) {
    node->op = TW_OP_COUNT;
    for (int op = 0; op < TW_OP_COUNT; op++)
        if (strcmp(name, tw_ops[op].name) == 0)
            node->op = (tw_op)op;
    for (int fn = 0; fn < TW_FN_COUNT; fn++) {
        if (strcmp(name, tw_fns[fn].name) == 0) {
            node->op = TW_OP_MAP;
            node->fn = (tw_fn)fn;
        }
    }
    assert_int_not_equal(node->op, TW_OP_COUNT);
    for (const tw_field *field = tw_ops[node->op].fields; field && field->name; field++)
        for (int i = 0; field->usual != INT64_MIN && i < tw_field_count(field, node); i++)
            tw_field_set(field, node, i, field->usual);
}

static int64_t parse_field_value(const tw_field *field, const tw_node *node, const char *text) {
    for (int kind = 0; kind < TW_REDUCE_COUNT; kind++)
        if (strcmp(text, tw_reductions[kind].name) == 0)
            return kind;
    if (field->kind == TW_FIELD_SCALAR)
        return tw_scalar_of(node->type.dtype, strtod(text, NULL)).integer;
    return strtoll(text, NULL, 10);
}

static void parse_attribute(tw_node *node, tw_data *data, const char *text) {
    tw_strings words = split(text, "=,");
    if (strcmp(words.items[0], "seed") == 0) {
        *data = (tw_data){TW_DATA_SEEDED, .seed = strtoull(words.items[1], NULL, 10), .mean = 1,
                          .deviation = 0.25};
        return;
    }
    if (strcmp(words.items[0], "values") == 0) {
        double values[TW_SMALL_ELEMENTS] = {0};
        for (int i = 1; i < words.count; i++)
            values[i - 1] = strtod(words.items[i], NULL);
        data->bytes = test_tensor(node->type, values).data;
        return;
    }
    const tw_field *field = tw_ops[node->op].fields;
    while (strcmp(field->name, words.items[0]) != 0)
        field++;
    for (int i = 1; i < words.count; i++) {
        int64_t value = parse_field_value(field, node, words.items[i]);
        if (field->kind == TW_FIELD_AXES)
            node->reduce.axes |= 1U << value;
        else
            tw_field_set(field, node, i - 1, value);
    }
}

static tw_id parse_node(tw_builder *b, const tw_strings *words, const tw_ids *ids) {
    tw_node node = {.type = parse_type(TW_LAST(*words))};
    tw_data data = {0};
    tw_ids args = {0};
    parse_op(&node, words->items[2]);
    for (int i = 3; i < words->count - 2; i++) {
        const char *word = words->items[i];
        if (word[0] == '%')
            TW_PUSH(test_arena, args, ids->items[strtol(word + 1, NULL, 10)]);
        else if (word[0] == '"')
            node.name = split(word, "\"").items[0];
        else
            parse_attribute(&node, &data, word);
    }
    node.args = args.items;
    node.arg_count = args.count;
    if (node.op == TW_OP_CONSTANT)
        node.data = TW_CLONE(test_arena, &data, 1);
    return node.op == TW_OP_INPUT ? tw_input(b, node.name, &node.type) : tw_add_node(b, &node);
}

tw_graph *test_parse_graph(const char *text) {
    tw_builder b = test_builder();
    tw_strings lines = split(text, "\n");
    tw_ids ids = {0};
    for (int i = 0; i < lines.count; i++) {
        tw_strings words = split(lines.items[i], " ");
        if (lines.items[i][0] == '%') {
            tw_id id = parse_node(&b, &words, &ids);
            TW_PUSH(test_arena, ids, id);
        } else if (lines.items[i][0] != '#') {
            tw_output(&b, split(words.items[1], "\"").items[0],
                      ids.items[strtol(words.items[2] + 1, NULL, 10)]);
        }
        assert_ok(b.status);
    }
    return b.graph;
}
