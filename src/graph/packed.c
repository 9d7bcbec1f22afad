#include "graph/packed.h"

enum { MOST_FACTORS = 8 }; /* that later layers have folded into the scales */

static const tw_node *operand(const tw_graph *graph, const tw_node *node, int index) {
    return tw_node_at(graph, node->args[index]);
}

static bool is_fn(const tw_node *node, tw_fn fn) {
    return node->op == TW_OP_MAP && node->fn == fn;
}

/* What views and casts show. */
static const tw_node *source_of(const tw_graph *graph, const tw_node *node) {
    while (tw_is_view(node->op) || is_fn(node, TW_FN_CAST))
        node = operand(graph, node, 0);
    return node;
}

/* 0 unless it is a small constant in memory. */
static double first_element(const tw_node *node) {
    int64_t count = tw_elements(&node->type);
    if (node->op != TW_OP_CONSTANT || node->data->kind != TW_DATA_BYTES || count < 1 ||
        count > TW_SMALL_ELEMENTS)
        return 0;
    return tw_scalar_value(node->type.dtype,
                           tw_load_scalar(node->type.dtype, node->data->bytes, 0));
}

typedef struct {
    tw_element element;
    int bits; /* 0 if they are no codes */
    bool has_zero;
} codes;

/* Codes are bytes, or fields that a mask takes from bytes. A table may give their values. */
static codes codes_of(const tw_graph *graph, const tw_node *node) {
    codes found = {.bits = 8};
    for (node = source_of(graph, node); node->op != TW_OP_CONSTANT;) {
        const tw_node *other =
            node->arg_count == 2 ? source_of(graph, operand(graph, node, 1)) : NULL;
        if (!other)
            return (codes){0};
        if (node->op == TW_OP_GATHER) {
            bool is_nf4 = first_element(operand(graph, node, 0)) < 0;
            found.element = is_nf4 ? TW_ELEMENT_NF4 : TW_ELEMENT_E2M1;
            node = other;
            continue;
        }
        if (is_fn(node, TW_FN_AND))
            found.bits = first_element(other) == 3 ? 2 : first_element(other) == 15 ? 4 : 8;
        else if (is_fn(node, TW_FN_SUB))
            found.has_zero |= tw_elements(&other->type) > 1;
        else if (!is_fn(node, TW_FN_SHIFT_RIGHT) && !is_fn(node, TW_FN_XOR) &&
                 !(node->op == TW_OP_CONCAT && is_fn(other, TW_FN_SHIFT_RIGHT)))
            return (codes){0};
        node = source_of(graph, operand(graph, node, 0));
    }
    const tw_dtype_info *stored = &tw_dtypes[node->type.dtype];
    found.element = stored->is_float ? TW_ELEMENT_E4M3 : found.element;
    return stored->size == 1 && node->type.dtype != TW_BOOL ? found : (codes){0};
}

/* Signed fields that a product takes as int8. */
static bool is_int4(const tw_graph *graph, const tw_node *node) {
    node = source_of(graph, node);
    return is_fn(node, TW_FN_SUB) && is_fn(operand(graph, node, 0), TW_FN_XOR) &&
           first_element(source_of(graph, operand(graph, node, 1))) == 8 &&
           codes_of(graph, node).bits == 4;
}

/* Bytes that a table turns into powers of two. */
static bool is_e8m0(const tw_graph *graph, const tw_node *node) {
    if (node->op != TW_OP_GATHER)
        return false;
    const tw_node *table = operand(graph, node, 0);
    return table->op == TW_OP_CONSTANT && table->data->kind == TW_DATA_BYTES &&
           table->type.dtype == TW_F32 && tw_elements(&table->type) == UINT8_MAX + 1 &&
           tw_load_scalar(TW_F32, table->data->bytes, 1).real == 0x1p-126;
}

tw_dtype tw_packed_format(const tw_graph *graph, tw_id id) {
    const tw_node *node = tw_node_at(graph, id);
    tw_dtype own = node->type.dtype;
    if (!node->is_constant || !tw_dtypes[own].is_float)
        return node->is_constant && own == TW_I8 && is_int4(graph, node) ? TW_I4 : own;
    for (int i = 0; i < MOST_FACTORS; i++, node = operand(graph, node, 0)) {
        node = source_of(graph, node);
        if (!is_fn(node, TW_FN_MUL))
            break;
        const tw_node *factor = source_of(graph, operand(graph, node, 1));
        const tw_type *scales = &factor->type;
        int64_t block = tw_ceil_div(tw_elements(&node->type), tw_max(tw_elements(scales), 1));
        codes found = codes_of(graph, operand(graph, node, 0));
        if (block < 2)
            break;
        if (!found.bits)
            continue;
        if (found.element == TW_ELEMENT_E2M1 && block == tw_dtypes[TW_NVFP4].block &&
            is_fn(factor, TW_FN_MUL) && codes_of(graph, operand(graph, factor, 0)).bits == 8)
            return TW_NVFP4; /* whose scales are themselves dequantised bytes */
        if (found.element != TW_ELEMENT_INTEGER && found.element != TW_ELEMENT_NF4 &&
            block == tw_dtypes[TW_MXFP4].block && is_e8m0(graph, factor))
            return found.element == TW_ELEMENT_E2M1 ? TW_MXFP4 : TW_MXFP8;
        tw_scale scale = tw_dtypes[scales->dtype].size <= 2 ? TW_SCALE_F16 : TW_SCALE_F32;
        tw_dtype format = tw_grouped_format(
            found.element, found.bits, tw_elements(scales) > 1 ? block : 0, scale, found.has_zero);
        return format == TW_F32 ? own : format;
    }
    return own;
}

bool tw_is_weights(const tw_graph *graph, const tw_node *node, int arg) {
    if ((node->op != TW_OP_MATMUL && node->op != TW_OP_CONV) || node->is_constant)
        return false;
    const tw_node *operand = tw_node_at(graph, node->args[arg]);
    return operand->is_constant && tw_dtypes[operand->type.dtype].is_float;
}
