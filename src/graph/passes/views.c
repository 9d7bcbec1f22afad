#include "graph/passes/views.h"

#include "graph/passes/match.h"

unsigned tw_grown_axes(const tw_type *small, const tw_type *shape) {
    unsigned axes = 0;
    for (int i = 0; i < shape->rank; i++)
        axes |= (unsigned)(small->dims[i] != shape->dims[i]) << i;
    return axes;
}

/* Gives each axis of `to` the tag of the run of equally tagged axes of `from` that it lies in. An
 * axis of size 1 takes its predecessor's, or -1. */
static bool carry_tags(const tw_type *from, const int *tags, const tw_type *to, int *carried) {
    int next = 0, tag = -1;
    int64_t run = 1;
    for (int i = 0; i < to->rank; i++) {
        while (run == 1 && to->dims[i] != 1 && next < from->rank) {
            tag = tags[next];
            run = from->dims[next++];
        }
        while (run > 1 && next < from->rank && (tags[next] == tag || from->dims[next] == 1))
            run *= from->dims[next++];
        if (to->dims[i] == 0 || run % to->dims[i] != 0)
            return false;
        run /= to->dims[i];
        carried[i] = tag;
    }
    return true;
}

bool tw_reshape_axes(const tw_type *from, unsigned axes, const tw_type *to, unsigned *found) {
    int tags[TW_MAX_RANK] = {0}, carried[TW_MAX_RANK];
    for (int i = 0; i < from->rank; i++)
        tags[i] = (int)(axes >> i & 1);
    if (!carry_tags(from, tags, to, carried))
        return false;
    *found = 0;
    for (int i = 0; i < to->rank; i++)
        *found |= (unsigned)(carried[i] == 1 && to->dims[i] != 1) << i;
    return true;
}

static tw_type permuted(tw_type type, const int *order) {
    tw_type result = type;
    for (int i = 0; i < type.rank; i++)
        result.dims[i] = type.dims[order[i]];
    return result;
}

static bool are_neighbours(const tw_type *type, int first, int second) {
    for (int i = first + 1; i < second; i++)
        if (type->dims[i] != 1)
            return false;
    return first < second;
}

/* Restates the reshape of a transposed `inner` as a transpose of a reshape, which is possible when
 * no new axis spans two that lie apart in `inner`. */
static bool exchange(const tw_type *inner, const int *order, const tw_type *shape,
                     tw_type *new_inner, int *new_order) {
    tw_type moved = *inner;
    int tags[TW_MAX_RANK] = {0}, carried[TW_MAX_RANK];
    for (int i = 0, previous = -1; i < inner->rank; i++) {
        moved.dims[i] = inner->dims[order[i]];
        if (moved.dims[i] == 1)
            continue;
        bool continues = previous >= 0 && are_neighbours(inner, order[previous], order[i]);
        tags[i] = continues ? tags[previous] : order[i];
        previous = i;
    }
    if (!carry_tags(&moved, tags, shape, carried))
        return false;
    *new_inner = *shape;
    for (int i = 0; i < shape->rank; i++) {
        new_order[i] = 0;
        for (int j = 0; j < shape->rank; j++)
            new_order[i] += carried[j] < carried[i] || (carried[j] == carried[i] && j < i);
        new_inner->dims[new_order[i]] = shape->dims[i];
    }
    return true;
}

static tw_id plain_reshape(tw_builder *b, tw_id x, const tw_type *shape) {
    return tw_reshape(b, tw_is_op(b, x, TW_OP_RESHAPE) ? tw_arg(b, x, 0) : x, shape->rank,
                      shape->dims);
}

/* The transpose of a broadcast's operand becomes that of the broadcast. */
static tw_id raise_transpose(tw_builder *b, tw_id x) {
    if (!tw_is_op(b, x, TW_OP_BROADCAST) || !tw_is_op(b, tw_arg(b, x, 0), TW_OP_TRANSPOSE))
        return x;
    tw_node transpose = *tw_node_at(b->graph, tw_arg(b, x, 0));
    tw_type outer = tw_type_of(b, x), inner = outer;
    for (int i = 0; i < outer.rank; i++)
        inner.dims[transpose.order[i]] = outer.dims[i];
    return tw_transpose(b, tw_compose_broadcast(b, transpose.args[0], &inner), transpose.order);
}

static int64_t leading_elements(const tw_type *type, int axes) {
    int64_t product = 1;
    for (int i = 0; i < axes; i++)
        product *= type->dims[i];
    return product;
}

/* The order that takes axes `first` to `end` to the back. */
static void rotate_back(int rank, int first, int end, int *order) {
    for (int i = 0; i < rank; i++)
        order[i] = i < first ? i : first + (i - first + end - first) % (rank - first);
}

/* A reshape that has to copy keeps the innermost elements innermost, as in a shuffle of channels:
 * the axis that holds them is stored last, and transposed into its place afterwards. */
static tw_id copy_innermost_last(tw_builder *b, tw_id x, const tw_type *shape) {
    tw_node transpose = *tw_node_at(b->graph, x);
    const tw_type *from = &transpose.type;
    int innermost = 0, axis = 0, first = 0, end = 0;
    while (transpose.order[innermost] != from->rank - 1)
        innermost++;
    while (axis < shape->rank &&
           leading_elements(shape, axis + 1) <= leading_elements(from, innermost))
        axis++;
    int64_t before = leading_elements(shape, axis);
    int64_t through = axis < shape->rank ? before * shape->dims[axis] : before;
    while (leading_elements(from, first) < before)
        first++;
    while (leading_elements(from, end) < through)
        end++;
    if (transpose.is_constant || through == tw_elements(shape) ||
        leading_elements(from, first) != before || leading_elements(from, end) != through)
        return plain_reshape(b, x, shape);
    int order[TW_MAX_RANK] = {0}, back[TW_MAX_RANK] = {0};
    rotate_back(from->rank, first, end, order);
    for (int i = 0; i < from->rank; i++)
        order[i] = transpose.order[order[i]];
    x = tw_transpose(b, transpose.args[0], order);
    rotate_back(shape->rank, axis, axis + 1, order);
    rotate_back(shape->rank, axis, shape->rank - 1, back);
    tw_type stored = permuted(*shape, order);
    return tw_transpose(b, plain_reshape(b, x, &stored), back);
}

static tw_id reshape_transposed(tw_builder *b, tw_id x, const tw_type *shape) {
    tw_id raised = raise_transpose(b, x);
    if (!tw_is_op(b, raised, TW_OP_TRANSPOSE))
        return plain_reshape(b, x, shape);
    tw_type inner = tw_type_of(b, tw_arg(b, raised, 0)), new_inner;
    int order[TW_MAX_RANK];
    if (!exchange(&inner, tw_node_at(b->graph, raised)->order, shape, &new_inner, order))
        return raised == x ? copy_innermost_last(b, x, shape) : plain_reshape(b, x, shape);
    return tw_transpose(b, plain_reshape(b, tw_arg(b, raised, 0), &new_inner), order);
}

tw_id tw_compose_reshape(tw_builder *b, tw_id x, const tw_type *shape) {
    if (tw_is_op(b, x, TW_OP_RESHAPE))
        x = tw_arg(b, x, 0);
    tw_type from = tw_type_of(b, x), small = tw_type_of(b, tw_unbroadcast(b, x));
    unsigned grown;
    if (tw_same_shape(&from, shape))
        return x;
    if (!tw_is_op(b, x, TW_OP_BROADCAST) ||
        !tw_reshape_axes(&from, tw_grown_axes(&small, &from), shape, &grown))
        return reshape_transposed(b, x, shape);
    small = *shape;
    for (int i = 0; i < shape->rank; i++)
        small.dims[i] = grown >> i & 1 ? 1 : shape->dims[i];
    return tw_compose_broadcast(b, reshape_transposed(b, tw_arg(b, x, 0), &small), shape);
}

static bool moves_elements(const tw_type *shape, const int *order) {
    for (int i = 0, previous = -1; i < shape->rank; i++) {
        if (shape->dims[i] != 1 && order[i] < previous)
            return true;
        previous = shape->dims[i] != 1 ? order[i] : previous;
    }
    return false;
}

tw_id tw_compose_transpose(tw_builder *b, tw_id x, const int *order) {
    tw_type shape = permuted(tw_type_of(b, x), order);
    x = tw_unbroadcast(b, x);
    tw_type small = permuted(tw_type_of(b, x), order);
    bool joins = tw_is_op(b, x, TW_OP_TRANSPOSE);
    int joined[TW_MAX_RANK] = {0};
    for (int i = 0; i < shape.rank; i++)
        joined[i] = joins ? tw_node_at(b->graph, x)->order[order[i]] : order[i];
    x = joins ? tw_arg(b, x, 0) : x;
    x = moves_elements(&small, joined) ? tw_transpose(b, x, joined)
                                       : tw_compose_reshape(b, x, &small);
    return tw_compose_broadcast(b, x, &shape);
}

tw_id tw_compose_broadcast(tw_builder *b, tw_id x, const tw_type *shape) {
    return tw_broadcast(b, tw_unbroadcast(b, x), shape->rank, shape->dims);
}

static tw_id compose_slice(tw_builder *b, tw_node slice, tw_id x) {
    tw_type shape = slice.type;
    x = tw_unbroadcast(b, x);
    tw_type small = tw_type_of(b, x);
    const tw_node *inner = tw_is_op(b, x, TW_OP_SLICE) ? tw_node_at(b->graph, x) : NULL;
    for (int i = 0; i < shape.rank; i++) {
        if (small.dims[i] == 1) {
            slice.slice.start[i] = 0;
            slice.type.dims[i] = slice.slice.step[i] = 1;
        }
        if (inner) {
            slice.slice.start[i] =
                inner->slice.start[i] + slice.slice.start[i] * inner->slice.step[i];
            slice.slice.step[i] *= inner->slice.step[i];
        }
    }
    x = tw_slice(b, inner ? inner->args[0] : x, slice.slice.start, slice.slice.step,
                 slice.type.dims);
    return tw_compose_broadcast(b, x, &shape);
}

tw_id tw_compose_view(tw_builder *b, const tw_node *node, tw_id x) {
    switch (node->op) {
    case TW_OP_RESHAPE:
        return tw_compose_reshape(b, x, &node->type);
    case TW_OP_TRANSPOSE:
        return tw_compose_transpose(b, x, node->order);
    case TW_OP_SLICE:
        return compose_slice(b, *node, x);
    default:
        return tw_compose_broadcast(b, x, &node->type);
    }
}
