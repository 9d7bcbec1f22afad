#include "graph/passes/match.h"

bool tw_small_value(const tw_builder *b, tw_id id, tw_tensor *value) {
    if (!tw_is_op(b, id, TW_OP_CONSTANT))
        return false;
    const tw_node *node = tw_node_at(b->graph, id);
    *value = (tw_tensor){node->type, (void *)node->data->bytes};
    return node->data->kind == TW_DATA_BYTES && tw_elements(&node->type) <= TW_SMALL_ELEMENTS;
}

bool tw_is_uniform(const tw_builder *b, tw_id id, double *number) {
    tw_tensor value;
    id = tw_unbroadcast(b, id);
    if (tw_is_op(b, id, TW_OP_RESHAPE))
        id = tw_arg(b, id, 0);
    if (!tw_small_value(b, id, &value) || tw_elements(&value.type) == 0)
        return false;
    tw_scalar first = tw_load_scalar(value.type.dtype, value.data, 0);
    for (int64_t i = tw_elements(&value.type) - 1; i > 0; i--)
        if (tw_load_scalar(value.type.dtype, value.data, i).integer != first.integer)
            return false;
    *number = tw_scalar_value(value.type.dtype, first);
    return true;
}

bool tw_is_number(const tw_builder *b, tw_id id, double number) {
    double found;
    return tw_is_uniform(b, id, &found) && found == number;
}

/* An operand of a step of softmax. One with a name is passed over: its own gradient may be wanted.
 */
static tw_id inner(const tw_builder *b, tw_id id, tw_fn fn, int index) {
    tw_id arg = tw_is_fn(b, id, fn) ? tw_unbroadcast(b, tw_arg(b, id, index)) : TW_NONE;
    return arg != TW_NONE && !tw_node_at(b->graph, arg)->name ? arg : TW_NONE;
}

static unsigned axes_of(const tw_builder *b, tw_id id, tw_reduction kind, tw_id operand) {
    bool matches = tw_is_op(b, id, TW_OP_REDUCE) && tw_node_at(b->graph, id)->reduce.kind == kind &&
                   tw_arg(b, id, 0) == operand;
    return matches ? tw_node_at(b->graph, id)->reduce.axes : 0;
}

tw_id tw_softmax_input(const tw_builder *b, tw_id y, unsigned *axes) {
    tw_id powers = inner(b, y, TW_FN_MUL, 0), scale = inner(b, y, TW_FN_MUL, 1);
    tw_id shifted = inner(b, powers, TW_FN_EXP, 0), largest = inner(b, shifted, TW_FN_SUB, 1);
    *axes = axes_of(b, inner(b, scale, TW_FN_DIV, 1), TW_REDUCE_SUM, powers);
    if (!*axes || largest == TW_NONE || !tw_is_number(b, inner(b, scale, TW_FN_DIV, 0), 1))
        return TW_NONE;
    tw_id x = tw_arg(b, shifted, 0);
    bool matches = axes_of(b, largest, TW_REDUCE_MAX, x) == *axes && tw_arg(b, y, 0) == powers &&
                   tw_arg(b, powers, 0) == shifted;
    return matches ? x : TW_NONE;
}
