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
    if (!tw_small_value(b, tw_unbroadcast(b, id), &value) || tw_elements(&value.type) == 0)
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
