#include "shard/axes.h"

static int unless(bool is_possible, int axis) {
    return is_possible ? axis : TW_IMPOSSIBLE;
}

/* The operand's axis that begins at the same place in the row-major order. */
static int through_reshape(const tw_type *from, const tw_type *to, int axis, int64_t parts) {
    int64_t before = 1;
    for (int i = 0; i < axis; i++)
        before *= to->dims[i];
    for (int64_t i = 0, passed = 1; i < from->rank && passed <= before; passed *= from->dims[i++])
        if (passed == before && from->dims[i] > 1)
            return unless(from->dims[i] % parts == 0, (int)i);
    return TW_IMPOSSIBLE;
}

static int summed_axis(const tw_graph *graph, const tw_node *node, int operand, int64_t parts) {
    const tw_type *type = &tw_node_at(graph, node->args[operand])->type;
    if (node->op == TW_OP_MATMUL || (node->op == TW_OP_CONV && node->window.groups == 1)) {
        int axis = type->rank - 1 - operand;
        return unless(type->dims[axis] % parts == 0, axis);
    }
    if (node->op != TW_OP_REDUCE || tw_reductions[node->reduce.kind].gives_index ||
        type->dtype == TW_BOOL)
        return TW_IMPOSSIBLE;
    for (int axis = 0; axis < type->rank; axis++)
        if (node->reduce.axes >> axis & 1 && type->dims[axis] % parts == 0)
            return axis;
    return TW_IMPOSSIBLE;
}

static int through_convolution(const tw_node *node, int operand, int axis, int64_t parts) {
    if (axis == 0)
        return operand ? TW_UNCUT : 0;
    if (axis != node->type.rank - 1)
        return TW_IMPOSSIBLE;
    if (node->window.groups == 1)
        return operand ? axis : TW_UNCUT;
    return unless(node->window.groups % parts == 0, axis);
}

int tw_operand_axis(const tw_graph *graph, const tw_node *node, int operand, int axis,
                    int64_t parts) {
    if (axis == TW_UNCUT)
        return TW_UNCUT;
    if (axis == TW_SUMMED)
        return summed_axis(graph, node, operand, parts);
    const tw_type *from = &tw_node_at(graph, node->args[operand])->type;
    int last = node->type.rank - 1;
    switch (node->op) {
    case TW_OP_MAP:
    case TW_OP_REDUCE:
        return axis;
    case TW_OP_SCAN:
        return unless(!(node->reduce.axes >> axis & 1), axis);
    case TW_OP_MATMUL:
        return axis == last - operand ? TW_UNCUT : axis;
    case TW_OP_CONV:
        return through_convolution(node, operand, axis, parts);
    case TW_OP_WINDOW:
        return unless(axis == 0 || axis == last, axis);
    case TW_OP_RESHAPE:
        return through_reshape(from, &node->type, axis, parts);
    case TW_OP_TRANSPOSE:
        return node->order[axis];
    case TW_OP_SLICE:
        return unless(from->dims[axis] == node->type.dims[axis] && node->slice.step[axis] == 1,
                      axis);
    case TW_OP_BROADCAST:
        return from->dims[axis] == 1 ? TW_UNCUT : axis;
    case TW_OP_PAD:
        return unless(from->dims[axis] == node->type.dims[axis], axis);
    case TW_OP_CONCAT:
        return unless(axis != node->axis, axis);
    case TW_OP_GATHER:
        if (axis == node->axis)
            return operand ? 0 : TW_UNCUT;
        return operand ? TW_UNCUT : axis;
    case TW_OP_SCATTER:
        return unless(axis != node->scatter.axis, operand == 1 ? TW_UNCUT : axis);
    case TW_OP_COLLECTIVE:
        return unless(node->collective.kind == TW_ALL_REDUCE || axis != node->collective.axis,
                      axis);
    default:
        return TW_IMPOSSIBLE;
    }
}

bool tw_can_cut(const tw_graph *graph, const tw_node *node, int axis, int64_t parts) {
    if (!tw_elements(&node->type) || (axis >= 0 && node->type.dims[axis] % parts))
        return false;
    for (int i = 0; i < node->arg_count; i++)
        if (tw_operand_axis(graph, node, i, axis, parts) == TW_IMPOSSIBLE ||
            !tw_elements(&tw_node_at(graph, node->args[i])->type))
            return false;
    return node->arg_count > 0 || (node->op == TW_OP_IOTA && axis >= 0 && axis != node->axis);
}

void tw_cut_node(tw_node *node, int axis, int64_t parts) {
    if (axis < 0)
        return;
    node->type.dims[axis] /= parts;
    if (node->op == TW_OP_CONV && axis > 0 && node->window.groups > 1)
        node->window.groups /= parts;
}
