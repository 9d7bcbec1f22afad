/* A window absorbs the padding before it. A convolution also absorbs the scales and shifts by
 * channel that follow it, as batch normalisation's do: its new weights are a recipe, which is not
 * evaluated here. */
#include "graph/passes/match.h"
#include "graph/passes/passes.h"
#include "graph/passes/views.h"

/* A value that is conv * scale + shift, where nothing else needs the convolution. The scale and
 * the shift are by channel, or TW_NONE. */
typedef struct {
    bool holds;
    tw_id conv, scale, shift;
} affine;

/* The padding of a network's input lies before the transpose that makes it channels-last. */
static tw_id pad_after_transpose(tw_builder *b, tw_id x) {
    if (!tw_is_op(b, x, TW_OP_TRANSPOSE) || !tw_is_op(b, tw_arg(b, x, 0), TW_OP_PAD))
        return x;
    tw_node transpose = *tw_node_at(b->graph, x), pad = *tw_node_at(b->graph, transpose.args[0]);
    tw_id moved = tw_compose_transpose(b, pad.args[0], transpose.order);
    tw_node result = {.op = TW_OP_PAD, .type = transpose.type, .arg_count = 1, .args = &moved};
    result.pad.value = pad.pad.value;
    for (int i = 0; i < pad.type.rank; i++) {
        result.pad.before[i] = pad.pad.before[transpose.order[i]];
        result.pad.between[i] = pad.pad.between[transpose.order[i]];
    }
    return tw_add_node(b, &result);
}

static tw_id absorb_padding(tw_builder *b, tw_node node) {
    tw_id padded = pad_after_transpose(b, node.args[0]);
    if (!tw_is_op(b, padded, TW_OP_PAD))
        return tw_add_node(b, &node);
    const tw_node *pad = tw_node_at(b->graph, padded);
    tw_type bare = tw_type_of(b, pad->args[0]);
    bool is_conv = node.op == TW_OP_CONV;
    tw_scalar seen = tw_reduction_identity(is_conv ? TW_REDUCE_SUM : node.window.kind, bare.dtype);
    bool absorbs = pad->pad.value.integer == seen.integer && tw_elements(&bare) > 0 &&
                   (tw_grown_axes(&bare, &pad->type) & (1U | 1U << (bare.rank - 1))) == 0;
    tw_node wider = node;
    for (int axis = 1; axis < bare.rank - 1; axis++) {
        tw_window *w = &wider.window.along[axis - 1];
        absorbs &= w->spread == 1 && (is_conv || pad->pad.between[axis] == 0);
        w->spread = pad->pad.between[axis] + 1;
        w->before += pad->pad.before[axis];
        w->after +=
            pad->type.dims[axis] - pad->pad.before[axis] - (bare.dims[axis] - 1) * w->spread - 1;
    }
    tw_id args[] = {pad->args[0], node.args[node.arg_count - 1]};
    wider.args = args;
    return tw_add_node(b, absorbs ? &wider : &node);
}

static bool is_by_channel(const tw_builder *b, tw_id id) {
    tw_type type = tw_type_of(b, tw_unbroadcast(b, id));
    return tw_is_constant(b, id) && tw_elements(&type) == type.dims[type.rank - 1];
}

/* Applies `fn` with `by` to a scale or shift, which if absent is `neutral`. */
static tw_id update(tw_builder *b, tw_fn fn, tw_id value, tw_id by, double neutral) {
    if (value != TW_NONE)
        return tw_binary(b, fn, value, by);
    if (fn == TW_FN_ADD || fn == TW_FN_MUL)
        return by;
    return tw_binary(b, fn, tw_number(b, tw_type_of(b, by).dtype, neutral), by);
}

static tw_id build_affine(tw_builder *b, const affine *value) {
    tw_id result = value->conv;
    if (value->scale != TW_NONE) {
        int layer = b->layer;
        tw_node conv = *tw_node_at(b->graph, value->conv);
        b->layer = conv.layer;
        tw_id weights = tw_binary(b, TW_FN_MUL, conv.args[1], value->scale);
        result = tw_conv(b, conv.args[0], weights, conv.window.along, conv.window.groups);
        b->layer = layer;
    }
    return value->shift != TW_NONE ? tw_binary(b, TW_FN_ADD, result, value->shift) : result;
}

static tw_id absorb_affine(tw_rewriter *r, const tw_node *node, affine *notes) {
    tw_builder *b = &r->b;
    bool scales = node->fn == TW_FN_MUL || node->fn == TW_FN_DIV;
    tw_id old_arg = tw_node_at(r->old, r->current)->args[0];
    affine value = notes[old_arg];
    if (!(scales || node->fn == TW_FN_ADD || node->fn == TW_FN_SUB) || !value.holds ||
        r->uses[old_arg] > 1 || !is_by_channel(b, node->args[1]))
        return TW_NONE;
    tw_id by = tw_unbroadcast(b, node->args[1]);
    if (scales)
        value.scale = update(b, node->fn, value.scale, by, 1);
    if (!scales || value.shift != TW_NONE)
        value.shift = update(b, node->fn, value.shift, by, 0);
    notes[r->current] = value;
    return build_affine(b, &value);
}

tw_id tw_pass_windows(tw_rewriter *r, const tw_node *node) {
    if (!r->notes)
        r->notes = TW_NEW(r->scratch, affine, r->old->nodes.count);
    affine *notes = r->notes;
    if (node->op == TW_OP_MAP)
        return absorb_affine(r, node, notes);
    if (node->op != TW_OP_CONV && node->op != TW_OP_WINDOW)
        return TW_NONE;
    tw_id id = absorb_padding(&r->b, *node);
    /* Narrower weights would be rounded a second time. */
    if (tw_is_op(&r->b, id, TW_OP_CONV) && tw_is_constant(&r->b, node->args[1]) &&
        (node->type.dtype == TW_F32 || node->type.dtype == TW_F64))
        notes[r->current] = (affine){true, id, TW_NONE, TW_NONE};
    return id;
}
