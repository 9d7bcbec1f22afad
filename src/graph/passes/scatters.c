/* A chip's scatter cannot add. So updates of one place are summed first, by a product with the
 * matrix that says which indices are equal, and then each of them writes the whole sum. */
#include "graph/passes/match.h"
#include "graph/passes/passes.h"

enum { MOST_INDICES = 1 << 13 }; /* the matrix has the square of this */

static tw_id equal_places(tw_builder *b, tw_id indices, int64_t rows) {
    int64_t count = tw_type_of(b, indices).dims[0];
    indices = tw_cast(b, indices, TW_I64);
    tw_id places = tw_select(b, tw_binary_number(b, TW_FN_LESS, indices, 0),
                             tw_binary_number(b, TW_FN_ADD, indices, (double)rows), indices);
    return tw_binary(b, TW_FN_EQUAL, tw_reshape(b, places, 2, (int64_t[]){count, 1}), places);
}

tw_id tw_pass_scatters(tw_rewriter *r, const tw_node *node) {
    tw_builder *b = &r->b;
    if (node->op != TW_OP_SCATTER || !node->scatter.combines ||
        node->scatter.kind != TW_REDUCE_SUM || !tw_dtypes[node->type.dtype].is_float ||
        !tw_is_number(b, node->args[0], 0))
        return TW_NONE;
    int axis = node->scatter.axis;
    if (tw_type_of(b, node->args[2]).dims[axis] > MOST_INDICES)
        return TW_NONE;
    tw_id equal = equal_places(b, node->args[1], node->type.dims[axis]);
    tw_id sums = tw_mix_rows(b, equal, node->args[2], axis);
    return tw_scatter(b, node->args[0], node->args[1], sums, axis, NULL);
}
