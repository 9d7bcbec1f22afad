/* A product of dequantised operands becomes one of the 8-bit values themselves, summed exactly in
 * int32, with the scales applied afterwards. Zero points are corrected by sums:
 *
 *     sum (a - za)(b - zb) = sum ab - za * sum (b - zb) - zb * sum a */
#include "base/integer.h"
#include "graph/passes/dequantised.h"
#include "graph/passes/match.h"
#include "graph/passes/passes.h"
#include "graph/passes/views.h"

enum { MOST_TERMS = 1 << 15 }; /* of up to 255 * 255 each, so that the sum fits int32 */

/* Strips a part's broadcast, and converts it. False if it varies along one of `axes`. */
static bool factor_out(tw_builder *b, tw_id *part, unsigned axes, tw_dtype dtype) {
    if (*part == TW_NONE)
        return true;
    tw_type type = tw_type_of(b, tw_unbroadcast(b, *part));
    for (int i = 0; i < type.rank; i++)
        if (axes >> i & 1 && type.dims[i] != 1)
            return false;
    *part = tw_cast(b, tw_unbroadcast(b, *part), dtype);
    return true;
}

static tw_id multiply(tw_builder *b, tw_node product, tw_id left, tw_id right) {
    product.args = (tw_id[]){left, right};
    return tw_add_node(b, &product);
}

/* A convolution's padding stands for a real zero. This writes it out as the zero point, if that is
 * known, and says whether every product then meets an element. */
static bool write_out_padding(tw_builder *b, tw_node *conv, tw_dequantised *x) {
    int64_t before[TW_MAX_RANK] = {0}, after[TW_MAX_RANK] = {0};
    tw_node bare = *conv;
    bool is_padded = false;
    for (int i = 0; conv->op == TW_OP_CONV && i < conv->type.rank - 2; i++) {
        tw_window *w = &bare.window.along[i];
        if (w->spread > 1)
            return false;
        before[i + 1] = w->before;
        after[i + 1] = w->after;
        is_padded |= w->before > 0 || w->after > 0;
        w->before = w->after = 0;
    }
    double zero;
    if (!is_padded || !tw_is_uniform(b, x->zero, &zero))
        return !is_padded;
    /* The padding belongs with the layer that writes the values. */
    int layer = b->layer;
    tw_id written = x->values;
    while (tw_is_view(tw_node_at(b->graph, written)->op))
        written = tw_arg(b, written, 0);
    b->layer = tw_node_at(b->graph, written)->layer;
    x->values = tw_pad(b, x->values, before, after, NULL, (tw_scalar){.integer = (int64_t)zero});
    b->layer = layer;
    *conv = bare;
    return true;
}

/* For each result, the sum of (b - zb) over the terms in which `a` has an element. */
static tw_id right_sums(tw_builder *b, const tw_node *product, const tw_dequantised *x,
                        const tw_dequantised *y, unsigned summed, bool is_dense) {
    tw_id centred = tw_cast(b, y->values, TW_I32);
    if (y->zero != TW_NONE)
        centred = tw_binary(b, TW_FN_SUB, centred, y->zero);
    if (is_dense)
        return tw_reduce(b, TW_REDUCE_SUM, centred, summed);
    tw_type image = tw_type_of(b, x->values);
    image.dtype = TW_I32;
    image.dims[0] = 1;
    return multiply(b, *product, tw_full(b, &image, 1), centred);
}

/* For each result, the sum of its terms' `a`. */
static tw_id left_sums(tw_builder *b, const tw_node *product, const tw_dequantised *x,
                       const tw_dequantised *y) {
    int last = product->type.rank - 1;
    if (product->op == TW_OP_MATMUL)
        return tw_reduce(b, TW_REDUCE_SUM, tw_cast(b, x->values, TW_I32), 1U << last);
    tw_type ones = tw_type_of(b, y->values), split = product->type;
    int64_t groups = ones.dims[last] = product->window.groups;
    tw_id sums = multiply(b, *product, x->values, tw_full(b, &ones, 1));
    if (groups == 1)
        return sums;
    split.dims[last] = groups;
    split.dims[split.rank++] = 1;
    sums = tw_compose_reshape(b, sums, &split);
    split.dims[last + 1] = product->type.dims[last] / groups;
    return tw_compose_reshape(b, tw_compose_broadcast(b, sums, &split), &product->type);
}

static tw_id exact_sums(tw_builder *b, tw_node product, tw_dequantised x, tw_dequantised y,
                        unsigned summed) {
    bool is_dense = x.zero != TW_NONE && write_out_padding(b, &product, &x);
    tw_id sums = multiply(b, product, x.values, y.values);
    if (x.zero != TW_NONE) {
        tw_id weights = right_sums(b, &product, &x, &y, summed, is_dense);
        sums = tw_binary(b, TW_FN_SUB, sums, tw_binary(b, TW_FN_MUL, weights, x.zero));
    }
    if (y.zero != TW_NONE) {
        tw_id inputs = left_sums(b, &product, &x, &y);
        sums = tw_binary(b, TW_FN_SUB, sums, tw_binary(b, TW_FN_MUL, inputs, y.zero));
    }
    return sums;
}

tw_id tw_pass_integers(tw_rewriter *r, const tw_node *node) {
    tw_builder *b = &r->b;
    if ((node->op != TW_OP_MATMUL && node->op != TW_OP_CONV) || tw_elements(&node->type) == 0)
        return TW_NONE;
    tw_dequantised x = tw_match_dequantised(b, node->args[0]);
    tw_dequantised y = x.values != TW_NONE ? tw_match_dequantised(b, node->args[1]) : x;
    int last = node->type.rank - 1;
    unsigned left = node->op == TW_OP_CONV ? ~1U : 1U << last;
    unsigned right = node->op == TW_OP_CONV ? (1U << last) - 1 : 1U << (last - 1);
    tw_dtype real = node->type.dtype == TW_F64 ? TW_F64 : TW_F32;
    int64_t terms = tw_node_macs(r->old, r->current) / tw_elements(&node->type);
    for (int i = 0; node->op == TW_OP_CONV && i < last - 1 && terms <= MOST_TERMS; i++)
        terms = tw_mul_sat(terms, node->window.along[i].spread);
    if (y.values == TW_NONE || (terms > MOST_TERMS && node->type.dtype != TW_I32) ||
        !factor_out(b, &x.zero, left, TW_I32) || !factor_out(b, &x.scale, left, real) ||
        !factor_out(b, &y.zero, right, TW_I32) || !factor_out(b, &y.scale, right, real))
        return TW_NONE;

    tw_id result = exact_sums(b, *node, x, y, right);
    tw_id scale = x.scale != TW_NONE ? x.scale : y.scale;
    if (x.scale != TW_NONE && y.scale != TW_NONE)
        scale = tw_binary(b, TW_FN_MUL, x.scale, y.scale);
    if (scale != TW_NONE)
        result = tw_binary(b, TW_FN_MUL, tw_cast(b, result, real), scale);
    return tw_cast(b, result, node->type.dtype);
}
