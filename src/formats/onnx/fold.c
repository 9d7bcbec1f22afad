/* Working out, during import, the values that decide shapes and attributes. */
#include "base/text.h"
#include "formats/onnx/scope.h"
#include "graph/evaluate.h"

#include <stdlib.h>

enum { MAX_FOLDED_WORK = 1 << 20 };

static bool is_data(const tw_graph *graph, const tw_node *node) {
    return !node->is_constant &&
           (node->op == TW_OP_RESULT || tw_elements(&node->type) > TW_MOST_FOLDED_ELEMENTS ||
            tw_node_work(graph, node) > MAX_FOLDED_WORK);
}

static const tw_tensor *recall(const tw_frame *frame, tw_id id) {
    int64_t place = tw_table_get(&frame->folded_places, &id, sizeof id);
    return place < 0 ? NULL : &frame->folded_values.items[place];
}

static int compare_with_port(const void *id, const void *port) {
    return *(const tw_id *)id - ((const tw_port *)port)->node;
}

static bool read_input(tw_frame *frame, tw_id id, int64_t most_read, tw_tensor *value,
                       const char **obstacle) {
    tw_importer *importer = frame->importer;
    const tw_ports *inputs = &frame->builder.graph->inputs;
    const tw_port *port =
        bsearch(&id, inputs->items, (size_t)inputs->count, sizeof *port, compare_with_port);
    int place = (int)(port - inputs->items);
    if (frame->outer && place >= frame->first_captured) {
        bool known =
            tw_frame_fold(frame->outer, frame->captured.items[place - frame->first_captured],
                          most_read, value, obstacle);
        frame->builder.status = frame->outer->builder.status;
        return known;
    }
    const char *name = port->name;
    const tw_tensor *given = &importer->given[frame->outer ? 0 : place];
    if (frame->outer || !given->data || tw_elements(&given->type) > most_read || !most_read ||
        importer->bindings->values == TW_GIVEN_ARE_SAMPLES) {
        *obstacle = frame->outer ? "a value that changes as a loop runs"
                                 : tw_format(importer->scratch,
                                             "the value of input '%s', which is not given", name);
        return false;
    }
    *value = *given;
    TW_PUSH(frame->builder.graph->arena, importer->result->folded, name);
    return true;
}

static bool evaluate(tw_frame *frame, tw_id id, tw_tensor *value) {
    tw_importer *importer = frame->importer;
    tw_builder *b = &frame->builder;
    const tw_node *node = tw_node_at(b->graph, id);
    if (tw_frame_expand(frame, 1, (size_t)tw_type_bytes(&node->type)) != TW_OK)
        return false;
    tw_tensor *args = TW_NEW(importer->scratch, tw_tensor, node->arg_count);
    for (int i = 0; i < node->arg_count; i++)
        args[i] = *recall(frame, node->args[i]);
    *value = tw_tensor_create(importer->scratch, &node->type);
    b->status = tw_evaluate_node(importer->cpu, b->graph, id, args, value->data, b->err);
    return b->status == TW_OK;
}

/* Either gives the node a value or pushes the operands that it waits for. */
static bool advance(tw_frame *frame, tw_ids *stack, int64_t most_read, const char **obstacle) {
    tw_arena *scratch = frame->importer->scratch;
    tw_id id = TW_LAST(*stack);
    tw_node node = *tw_node_at(frame->builder.graph, id);
    tw_tensor value;
    if (is_data(frame->builder.graph, &node) ||
        (!most_read && tw_table_get(&frame->varying, &id, sizeof id) >= 0)) {
        *obstacle = "the model's data";
        return false;
    }
    int depth = stack->count;
    for (int i = 0; !node.is_constant && i < node.arg_count; i++)
        if (!recall(frame, node.args[i]))
            TW_PUSH(scratch, *stack, node.args[i]);
    if (stack->count > depth)
        return true;
    if (!(node.is_constant         ? tw_known_value(&frame->builder, id, &value)
          : node.op == TW_OP_INPUT ? read_input(frame, id, most_read, &value, obstacle)
                                   : evaluate(frame, id, &value)))
        return false;
    tw_table_put(scratch, &frame->folded_places, &id, sizeof id, frame->folded_values.count);
    TW_PUSH(scratch, frame->folded_values, value);
    return true;
}

bool tw_frame_fold(tw_frame *frame, tw_id id, int64_t most_read, tw_tensor *value,
                   const char **obstacle) {
    *obstacle = "the model's data";
    if (tw_known_value(&frame->builder, id, value))
        return true;
    if (frame->builder.status != TW_OK || (!frame->outer && !most_read))
        return false;
    tw_ids stack = {0};
    TW_PUSH(frame->importer->scratch, stack, id);
    while (stack.count) {
        if (recall(frame, TW_LAST(stack)))
            stack.count--;
        else if (!advance(frame, &stack, most_read, obstacle))
            break;
    }
    if (stack.count) {
        tw_table_put(frame->importer->scratch, &frame->varying, &id, sizeof id, 1);
        return false;
    }
    *value = *recall(frame, id);
    return true;
}
