#include "graph/passes/masks.h"

#include <string.h>

/* A smaller mask is read faster than it is computed. */
enum { LEAST_ELEMENTS = 1 << 14, MOST_VIEWS = 8 };

/* A matrix with one value where low <= column - row <= high, and another elsewhere. */
typedef struct {
    const char *bytes;
    int64_t rows, columns, size;
    int64_t low, high;
} band;

static const char *on_diagonal(const band *mask, int64_t diagonal) {
    return mask->bytes + (diagonal < 0 ? -diagonal * mask->columns : diagonal) * mask->size;
}

static bool are_equal(const band *mask, int64_t first, int64_t second) {
    return !memcmp(on_diagonal(mask, first), on_diagonal(mask, second), (size_t)mask->size);
}

/* The band is that of the last row's last key. Anything else fails within a few elements. */
static bool find_band(band *mask) {
    int64_t first = 1 - mask->rows, last = mask->columns - 1;
    mask->low = mask->high = mask->columns - mask->rows;
    while (mask->low > first && are_equal(mask, mask->low - 1, mask->high))
        mask->low--;
    while (mask->high < last && are_equal(mask, mask->high + 1, mask->low))
        mask->high++;
    int64_t outside = mask->high < last ? last : first;
    for (int64_t diagonal = first; diagonal <= last; diagonal++)
        if ((diagonal < mask->low || diagonal > mask->high) && !are_equal(mask, diagonal, outside))
            return false;
    int64_t row_bytes = mask->columns * mask->size;
    for (int64_t row = 1; row < mask->rows; row++)
        if (memcmp(mask->bytes + row * row_bytes + mask->size, mask->bytes + (row - 1) * row_bytes,
                   (size_t)(row_bytes - mask->size)) != 0)
            return false;
    return mask->low > first || mask->high < last;
}

static tw_id row_numbers(tw_builder *b, const band *mask, int64_t first) {
    tw_id rows = tw_iota(b, &(tw_type){TW_I32, 2, {mask->rows, 1}}, 0);
    return tw_binary_number(b, TW_FN_ADD, rows, (double)first);
}

static tw_id from_indices(tw_builder *b, const band *mask, tw_dtype dtype) {
    bool has_high = mask->high<mask->columns - 1, has_low = mask->low> 1 - mask->rows;
    tw_id columns = tw_iota(b, &(tw_type){TW_I32, 2, {1, mask->columns}}, 1);
    tw_id below = tw_binary(b, TW_FN_LESS_EQUAL, columns, row_numbers(b, mask, mask->high));
    tw_id above = tw_binary(b, TW_FN_LESS_EQUAL, row_numbers(b, mask, mask->low), columns);
    tw_id inside = !has_low ? below : !has_high ? above : tw_binary(b, TW_FN_AND, below, above);
    tw_scalar within = tw_load_scalar(dtype, on_diagonal(mask, mask->low), 0);
    tw_scalar beyond =
        tw_load_scalar(dtype, on_diagonal(mask, has_high ? mask->high + 1 : mask->low - 1), 0);
    if (dtype == TW_BOOL && !within.integer != !beyond.integer)
        return within.integer ? inside : tw_unary(b, TW_FN_NOT, inside);
    return tw_select(b, inside, tw_scalar_constant(b, dtype, within),
                     tw_scalar_constant(b, dtype, beyond));
}

static tw_id respell_constant(tw_builder *b, const tw_node *node) {
    const tw_type *type = &node->type;
    if (node->data->kind != TW_DATA_BYTES || type->rank < 2 || tw_elements(type) < LEAST_ELEMENTS)
        return TW_NONE;
    band mask = {node->data->bytes, type->dims[type->rank - 2], type->dims[type->rank - 1],
                 .size = tw_dtypes[type->dtype].size};
    if (mask.rows * mask.columns != tw_elements(type) || tw_min(mask.rows, mask.columns) < 2 ||
        mask.rows + mask.columns > INT32_MAX || !mask.size || !find_band(&mask))
        return TW_NONE;
    return tw_reshape(b, from_indices(b, &mask, type->dtype), type->rank, type->dims);
}

/* Through views and casts. */
static tw_id respell_operand(tw_builder *b, tw_id id, int depth) {
    tw_node node = *tw_node_at(b->graph, id);
    if (node.op == TW_OP_CONSTANT)
        return respell_constant(b, &node);
    if (!node.is_constant || depth == MOST_VIEWS ||
        !(tw_is_view(node.op) || (node.op == TW_OP_MAP && node.fn == TW_FN_CAST)))
        return TW_NONE;
    tw_id operand = respell_operand(b, node.args[0], depth + 1);
    node.args = &operand;
    node.name = NULL;
    return operand == TW_NONE ? TW_NONE : tw_add_node(b, &node);
}

tw_id tw_respell_mask(tw_builder *b, const tw_node *node) {
    int candidates = node->fn == TW_FN_ADD ? 2 : node->fn == TW_FN_SELECT;
    for (int i = 0; i < candidates; i++) {
        tw_id args[3], mask = respell_operand(b, node->args[i], 0);
        if (mask == TW_NONE)
            continue;
        memcpy(args, node->args, (size_t)node->arg_count * sizeof *args);
        args[i] = mask;
        tw_node masked = *node;
        masked.args = args;
        return tw_add_node(b, &masked);
    }
    return TW_NONE;
}
