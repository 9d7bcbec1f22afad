#include "graph/passes/dequantised.h"

#include "graph/passes/match.h"
#include "graph/passes/views.h"
#include "tensor/byte.h"

#include <math.h>

enum {
    MOST_STEPS_BACK = 10,
    MOST_ZERO_POINTS = 1 << 16 /* that are read, to see whether all are 0 */
};

static const tw_dequantised no_match = {TW_NONE, TW_NONE, TW_NONE};

static tw_dequantised match(tw_builder *b, tw_id id, int steps);

static bool holds_differences(tw_dtype dtype) {
    return tw_dtypes[dtype].size > 1 && (tw_dtypes[dtype].is_float || tw_dtypes[dtype].is_signed);
}

/* The range of a vector of whole numbers in memory, seen through views and casts. */
static bool whole_range(const tw_builder *b, tw_id id, double *low, double *high) {
    for (int i = 0; i < MOST_STEPS_BACK; i++)
        if (tw_is_view(tw_node_at(b->graph, id)->op) ||
            (tw_is_fn(b, id, TW_FN_CAST) && holds_differences(tw_type_of(b, id).dtype)))
            id = tw_arg(b, id, 0);
    const tw_node *node = tw_node_at(b->graph, id);
    if (node->op != TW_OP_CONSTANT || node->data->kind != TW_DATA_BYTES ||
        tw_elements(&node->type) > MOST_ZERO_POINTS)
        return false;
    *low = INFINITY;
    *high = -INFINITY;
    for (int64_t i = 0; i < tw_elements(&node->type); i++) {
        tw_dtype dtype = node->type.dtype;
        double value = tw_scalar_value(dtype, tw_load_scalar(dtype, node->data->bytes, i));
        if (value != floor(value))
            return false;
        *low = fmin(*low, value);
        *high = fmax(*high, value);
    }
    return true;
}

static tw_dequantised match_difference(tw_builder *b, const tw_node *node, int steps) {
    tw_dequantised q = match(b, node->args[0], steps);
    if (q.values == TW_NONE || q.zero != TW_NONE || q.scale != TW_NONE)
        return no_match;
    tw_dtype dtype = tw_type_of(b, q.values).dtype;
    double low, high, least = dtype == TW_I8 ? INT8_MIN : 0;
    if (whole_range(b, node->args[1], &low, &high)) {
        q.zero = low == 0 && high == 0 ? TW_NONE : node->args[1];
        return low >= least && high <= least + UINT8_MAX ? q : no_match;
    }
    tw_dequantised zero = match(b, node->args[1], steps);
    q.zero = zero.values;
    return tw_type_of(b, zero.values).dtype == dtype && zero.zero == TW_NONE &&
                   zero.scale == TW_NONE
               ? q
               : no_match;
}

static tw_dequantised match_scaled(tw_builder *b, const tw_node *node, int steps) {
    for (int side = 0; side < 2; side++) {
        tw_dequantised q = match(b, node->args[side], steps);
        tw_id scale = node->args[1 - side];
        if (q.values == TW_NONE)
            continue;
        if (q.scale != TW_NONE)
            scale = tw_binary(b, TW_FN_MUL, tw_unbroadcast(b, q.scale), tw_unbroadcast(b, scale));
        q.scale = tw_compose_broadcast(b, scale, &node->type);
        return q;
    }
    return no_match;
}

static tw_id viewed(tw_builder *b, const tw_node *view, tw_id part) {
    return part != TW_NONE ? tw_compose_view(b, view, part) : TW_NONE;
}

static tw_dequantised match(tw_builder *b, tw_id id, int steps) {
    tw_node node = *tw_node_at(b->graph, id);
    if (tw_is_byte(node.type.dtype))
        return (tw_dequantised){id, TW_NONE, TW_NONE};
    if (steps-- == 0 || !holds_differences(node.type.dtype))
        return no_match;
    if (tw_is_fn(b, id, TW_FN_SUB))
        return match_difference(b, &node, steps);
    if (tw_is_fn(b, id, TW_FN_MUL) && tw_dtypes[node.type.dtype].is_float)
        return match_scaled(b, &node, steps);
    if (!tw_is_view(node.op) && !tw_is_fn(b, id, TW_FN_CAST))
        return no_match;
    tw_dequantised q = match(b, node.args[0], steps);
    if (node.op == TW_OP_MAP)
        return q.scale == TW_NONE ? q : no_match;
    q.values = viewed(b, &node, q.values);
    q.zero = viewed(b, &node, q.zero);
    q.scale = viewed(b, &node, q.scale);
    return q;
}

tw_dequantised tw_match_dequantised(tw_builder *b, tw_id id) {
    return match(b, id, MOST_STEPS_BACK);
}
