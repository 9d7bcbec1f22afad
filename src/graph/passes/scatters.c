/* A chip's scatter cannot add. So updates of one place are summed first, by a product with the
 * matrix that says which indices are equal, and then each of them writes the whole sum. Many
 * indices go in runs, and each run adds to what the earlier ones wrote. */
#include "graph/passes/match.h"
#include "graph/passes/passes.h"

enum { LONGEST_RUN = 1 << 13, MOST_RUNS = 1 << 9 }; /* the matrix has the square of a run */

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
    int64_t count = tw_type_of(b, node->args[2]).dims[axis];
    if (!count || tw_ceil_div(count, LONGEST_RUN) > MOST_RUNS)
        return TW_NONE;
    tw_id result = node->args[0];
    for (int64_t first = 0; first < count; first += LONGEST_RUN) {
        int64_t length = tw_min(count - first, LONGEST_RUN);
        tw_id indices = tw_slice_axis(b, node->args[1], 0, first, length);
        tw_id sums = tw_mix_rows(b, equal_places(b, indices, node->type.dims[axis]),
                                 tw_slice_axis(b, node->args[2], axis, first, length), axis);
        if (first)
            sums = tw_binary(b, TW_FN_ADD, sums, tw_gather(b, result, indices, axis));
        result = tw_scatter(b, result, indices, sums, axis, NULL);
    }
    return result;
}
