#include "graph/collective.h"

#include "graph/ops.h"
#include "kernels/copy.h"

tw_status tw_infer_collective(const tw_graph *graph, tw_node *node, tw_error *err) {
    const tw_collective *op = &node->collective;
    node->type = tw_node_at(graph, node->args[0])->type;
    bool has_axis = op->kind != TW_ALL_REDUCE, grows = op->kind == TW_ALL_GATHER;
    if ((unsigned)op->kind >= TW_COLLECTIVE_COUNT || (unsigned)op->reduction >= TW_REDUCE_COUNT ||
        tw_reductions[op->reduction].gives_index || op->group.size < 2 || op->group.stride < 1 ||
        tw_mul_sat(op->group.size, op->group.stride) > TW_MAX_CHIPS ||
        (has_axis && (op->axis < 0 || op->axis >= node->type.rank)))
        return tw_fail(err, TW_BAD_INPUT, "a collective has a kind, axis or group out of range");
    if (!has_axis)
        return TW_OK;
    int64_t *size = &node->type.dims[op->axis];
    if (!grows && *size % op->group.size)
        return tw_fail(err, TW_BAD_INPUT, "%" PRId64 " chips cannot share an axis of %" PRId64,
                       op->group.size, *size);
    *size = grows ? tw_mul_sat(*size, op->group.size) : *size / op->group.size;
    return TW_OK;
}

tw_type tw_piece_type(const tw_type *whole, const tw_cuts *cuts) {
    tw_type piece = *whole;
    for (int i = 0; i < cuts->count; i++)
        piece.dims[cuts->items[i].axis] /= cuts->items[i].group.size;
    return piece;
}

void tw_copy_piece(tw_cpu *cpu, const tw_tensor *whole, const tw_cuts *cuts, int64_t chip,
                   void *piece, bool joins) {
    tw_type left = whole->type;
    tw_operand part = {whole->data, left.dtype, {0}}, dense = {piece, left.dtype, {0}};
    tw_row_major_strides(&left, part.strides);
    for (int i = 0; i < cuts->count; i++) {
        const tw_cut *cut = &cuts->items[i];
        left.dims[cut->axis] /= cut->group.size;
        part = tw_operand_at(&part, tw_rank_in(cut->group, chip) * left.dims[cut->axis] *
                                        part.strides[cut->axis]);
    }
    tw_row_major_strides(&left, dense.strides);
    tw_box box = {.rank = left.rank};
    for (int axis = 0; axis < left.rank; axis++)
        box.extents[axis] = left.dims[axis];
    tw_copy(cpu, &box, joins ? &part : &dense, joins ? &dense : &part);
}

tw_graph *tw_graph_on_chip(tw_arena *arena, const tw_graph *graph, int64_t chip) {
    tw_graph *own = tw_graph_copy(arena, graph);
    for (tw_node *node = own->nodes.items; node < own->nodes.items + own->nodes.count; node++) {
        if (node->op != TW_OP_COLLECTIVE || !node->is_constant)
            continue;
        tw_collective shard = node->collective;
        node->op = TW_OP_SLICE;
        for (int axis = 0; axis < node->type.rank; axis++) {
            node->slice.start[axis] =
                axis == shard.axis ? tw_rank_in(shard.group, chip) * node->type.dims[axis] : 0;
            node->slice.step[axis] = 1;
        }
    }
    return own;
}
