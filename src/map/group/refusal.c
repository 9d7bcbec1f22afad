/* What a chip cannot compute. */
#include "map/mapper.h"

static int64_t row_length(const tw_graph *graph, const tw_node *node) {
    const tw_type *operand = &tw_node_at(graph, node->args[0])->type;
    int64_t length = 1;
    for (int dim = 0; dim < operand->rank; dim++)
        length *= node->reduce.axes >> dim & 1 ? operand->dims[dim] : 1;
    return length;
}

const char *tw_map_refusal(const tw_graph *graph, tw_id id, const tw_chip *chip) {
    const tw_node *node = tw_node_at(graph, id);
    if (node->is_constant || node->op == TW_OP_INPUT)
        return NULL;
    if (node->op == TW_OP_SORT)
        return "a chip does not sort";
    if (node->op == TW_OP_SUPPRESS)
        return "a chip does not suppress boxes";
    if (tw_body_count(node) || node->op == TW_OP_RESULT)
        return "its control flow depends on data";
    if (tw_elements(&node->type) == 0)
        return NULL;
    if (node->op == TW_OP_SCATTER && node->scatter.combines)
        return "a chip's scatter cannot combine updates";
    if (tw_is_opaque(graph, id))
        return node->op == TW_OP_CONV && tw_node_macs(graph, id) > 0 &&
                       tw_elements(&tw_node_at(graph, node->args[0])->type)
                   ? "it has too many phases"
                   : "it has an empty operand";
    if (node->op == TW_OP_MATMUL || node->op == TW_OP_CONV) {
        tw_dtype operand = tw_node_at(graph, node->args[0])->type.dtype;
        if (tw_dtypes[operand].size > (tw_dtypes[operand].is_float ? 4 : 2))
            return "its element type is too wide for the arrays";
    }
    bool needs_whole_row = node->op == TW_OP_SCAN || (node->op == TW_OP_REDUCE &&
                                                      tw_reductions[node->reduce.kind].gives_index);
    if (needs_whole_row && row_length(graph, node) > tw_longest_row(chip))
        return "its rows are too long for the scratchpad";
    return NULL;
}
