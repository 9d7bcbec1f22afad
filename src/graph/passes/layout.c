/* Work on a transposed or reshaped value is done on the value itself, and the view is applied to
 * the result. Views thus travel down the graph until they meet their inverses: a network of
 * convolutions stays channels-last, and one of matmuls stays 2-D. */
#include "graph/ops.h"
#include "graph/passes/match.h"
#include "graph/passes/passes.h"
#include "graph/passes/views.h"

#include <string.h>

/* How many operands are laid out alike: the indices of a gather are not. */
static int laid_out_args(const tw_node *node) {
    return node->op == TW_OP_GATHER ? 1 : node->arg_count;
}

/* The first operand that is such a view, unless more of them are stored as they are. Constants and
 * broadcasts have no say, as any layout suits them. */
static tw_id leading_view(const tw_builder *b, const tw_node *node, tw_op view) {
    tw_id leader = TW_NONE;
    int votes = 0;
    for (int i = 0; i < laid_out_args(node); i++) {
        tw_id arg = node->args[i];
        if (tw_is_constant(b, arg) || tw_is_op(b, arg, TW_OP_BROADCAST))
            continue;
        votes += tw_is_op(b, arg, view) ? 1 : -1;
        if (leader == TW_NONE && tw_is_op(b, arg, view))
            leader = arg;
    }
    return votes >= 0 ? leader : TW_NONE;
}

/* Axis i of `node` is axis order[i] of `inner`. */
static void permute_attributes(const tw_node *node, const int *order, tw_node *inner) {
    for (int i = 0; i < node->type.rank; i++)
        inner->type.dims[order[i]] = node->type.dims[i];
    for (const tw_field *field = tw_ops[node->op].fields; field && field->name; field++) {
        int64_t value = tw_field_get(field, node, 0), axes = 0;
        for (int i = 0; i < node->type.rank; i++) {
            if (field->repeat == TW_FIELD_PER_DIMENSION)
                tw_field_set(field, inner, order[i], tw_field_get(field, node, i));
            axes |= (value >> i & 1) << order[i];
        }
        if (field->kind == TW_FIELD_AXES)
            tw_field_set(field, inner, 0, axes);
    }
    if (node->op == TW_OP_CONCAT || node->op == TW_OP_GATHER)
        inner->axis = order[node->axis];
}

static bool commutes_with_transpose(const tw_node *node) {
    /* An index over several axes depends on their order. */
    if (node->op == TW_OP_REDUCE)
        return !tw_reductions[node->reduce.kind].gives_index ||
               __builtin_popcount(node->reduce.axes) == 1;
    return node->op == TW_OP_MAP || node->op == TW_OP_SCAN || node->op == TW_OP_SLICE ||
           node->op == TW_OP_PAD || node->op == TW_OP_CONCAT || node->op == TW_OP_GATHER;
}

/* The operands of `node` in the shape that `leader` is a reshape of, if that costs nothing. */
static bool unreshape_args(tw_builder *b, const tw_node *node, const tw_type *shape, tw_id *args) {
    for (int i = 0; i < node->arg_count; i++) {
        bool was_strided = tw_is_view(tw_node_at(b->graph, node->args[i])->op) &&
                           !tw_is_op(b, node->args[i], TW_OP_RESHAPE);
        args[i] = tw_compose_reshape(b, node->args[i], shape);
        if (was_strided && tw_is_op(b, args[i], TW_OP_RESHAPE) &&
            (!tw_is_constant(b, args[i]) || tw_is_op(b, node->args[i], TW_OP_BROADCAST)))
            return false;
    }
    return true;
}

static tw_id sink_reshape(tw_builder *b, const tw_node *node) {
    bool reduces = node->op == TW_OP_REDUCE;
    tw_id leader =
        reduces || node->op == TW_OP_MAP ? leading_view(b, node, TW_OP_RESHAPE) : TW_NONE;
    /* The reshape of a strided view is where that view is written out. */
    if (leader == TW_NONE || tw_is_view(tw_node_at(b->graph, tw_arg(b, leader, 0))->op))
        return TW_NONE;
    tw_type outer = tw_type_of(b, leader), shape = tw_type_of(b, tw_arg(b, leader, 0));
    tw_id args[3];
    tw_node inner = *node;
    inner.args = args;
    if ((reduces && !tw_reshape_axes(&outer, node->reduce.axes, &shape, &inner.reduce.axes)) ||
        !unreshape_args(b, node, &shape, args))
        return TW_NONE;
    return tw_compose_reshape(b, tw_add_node(b, &inner), &node->type);
}

static tw_id add_below_reshapes(tw_builder *b, const tw_node *node) {
    if (b->status != TW_OK)
        return TW_NONE;
    if (tw_is_view(node->op))
        return tw_compose_view(b, node, node->args[0]);
    tw_id sunk = sink_reshape(b, node);
    return sunk != TW_NONE ? sunk : tw_add_node(b, node);
}

tw_id tw_pass_layout(tw_rewriter *r, const tw_node *node) {
    tw_builder *b = &r->b;
    tw_id leader = commutes_with_transpose(node) ? leading_view(b, node, TW_OP_TRANSPOSE) : TW_NONE;
    if (leader == TW_NONE)
        return add_below_reshapes(b, node);

    int order[TW_MAX_RANK], inverse[TW_MAX_RANK] = {0};
    memcpy(order, tw_node_at(b->graph, leader)->order, sizeof order);
    for (int i = 0; i < node->type.rank; i++)
        inverse[order[i]] = i;
    tw_id *args = TW_CLONE(r->scratch, node->args, node->arg_count);
    for (int i = 0; i < laid_out_args(node); i++)
        args[i] = tw_compose_transpose(b, args[i], inverse);
    tw_node inner = *node;
    inner.args = args;
    permute_attributes(node, order, &inner);
    return tw_compose_transpose(b, add_below_reshapes(b, &inner), order);
}
