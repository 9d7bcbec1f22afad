/* What the instruction set cannot compute. */
#include "targets/vtpu/lower/vectors.h"
#include "targets/vtpu/target.h"

static const char *type_refusal(tw_dtype dtype, const tw_chip *chip) {
    if (tw_dtypes[dtype].is_float && tw_vtpu_is_base(chip))
        return "the base revision has no floating-point vector instructions";
    bool fits = tw_dtypes[dtype].is_float ? dtype == TW_F32 || tw_dtypes[dtype].size == 2
                                          : dtype == TW_I32 || dtype == TW_I8 || dtype == TW_BOOL;
    return fits ? NULL : "the chip has only int8, int32, bf16 and fp32";
}

static const char *map_refusal(const tw_node *node, tw_dtype operand) {
    if (tw_vtpu_has_function(node->fn, operand, node->type.dtype))
        return NULL;
    return node->fn == TW_FN_CAST ? "the chip cannot convert between these types"
           : operand == TW_I8     ? "the chip cannot compute an int8 result"
                                  : "the vector unit has no such function";
}

static const char *operation_refusal(const tw_graph *graph, const tw_node *node) {
    if (node->op == TW_OP_GATHER || node->op == TW_OP_SCATTER)
        return "the chip has no address that depends on data";
    if (node->op == TW_OP_SCAN)
        return "the chip has no running sum";
    tw_dtype operand = tw_node_at(graph, node->args[node->arg_count - 1])->type.dtype;
    if (node->op == TW_OP_MAP)
        return map_refusal(node, operand);
    if (node->op != TW_OP_REDUCE && node->op != TW_OP_WINDOW)
        return NULL;
    tw_reduction kind = node->op == TW_OP_REDUCE ? node->reduce.kind : node->window.kind;
    return tw_vtpu_has_reduction(kind, operand)
               ? NULL
               : "the chip reduces only int32 and floats, by sum, maximum or minimum";
}

const char *tw_vtpu_refusal(const tw_graph *graph, tw_id id, const tw_chip *chip) {
    const tw_node *node = tw_node_at(graph, id);
    if (node->is_constant || node->op == TW_OP_INPUT)
        return NULL;
    const char *reason = operation_refusal(graph, node);
    for (int i = -1; !reason && i < node->arg_count; i++)
        reason = type_refusal(tw_node_at(graph, i < 0 ? id : node->args[i])->type.dtype, chip);
    return reason ? reason : tw_map_refusal(graph, id, chip);
}
