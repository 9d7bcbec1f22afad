/* What only moves, picks or pools dequantised values works on their bytes, so that no wide copy
 * of them need be stored. */
#include "graph/passes/dequantised.h"
#include "graph/passes/match.h"
#include "graph/passes/passes.h"
#include "graph/passes/views.h"
#include "tensor/byte.h"

enum {
    LONGEST_CHAIN = 16,
    MOST_BYTES = 4,     /* that are picked in place of one float */
    MOST_TAPS = 1 << 15 /* whose sum is exact in f32 too */
};

/* The one operand of a map whose others are numbers, or TW_NONE. */
static tw_id sole_operand(const tw_builder *b, tw_id id) {
    const tw_node *node = tw_node_at(b->graph, id);
    bool is_sole = node->op == TW_OP_MAP && !node->is_constant;
    for (int i = 1; is_sole && i < node->arg_count; i++)
        is_sole = tw_is_uniform(b, node->args[i], &(double){0});
    return is_sole ? node->args[0] : TW_NONE;
}

/* Maps of one value, the last first. They begin at the latest 8-bit value, if there is one. */
typedef struct {
    tw_id source, maps[LONGEST_CHAIN];
    int count;
} chain;

static chain chain_to(const tw_builder *b, tw_id id) {
    chain found = {.source = id};
    while (found.count < LONGEST_CHAIN && sole_operand(b, found.source) != TW_NONE &&
           !(found.count && tw_is_byte(tw_type_of(b, found.source).dtype))) {
        found.maps[found.count++] = found.source;
        found.source = sole_operand(b, found.source);
    }
    return found;
}

static tw_scalar evaluate(const tw_builder *b, const chain *steps, tw_scalar x) {
    for (int i = steps->count - 1; i >= 0; i--) {
        const tw_node *node = tw_node_at(b->graph, steps->maps[i]);
        tw_dtype operand = tw_type_of(b, node->args[node->arg_count - 1]).dtype;
        tw_scalar args[3] = {x};
        for (int arg = 1; arg < node->arg_count; arg++) {
            double number = 0;
            tw_is_uniform(b, node->args[arg], &number);
            args[arg] = tw_scalar_of(operand, number);
        }
        x = tw_scalar_stored(node->type.dtype,
                             tw_fn_apply(node->fn, operand, node->type.dtype, args));
    }
    return x;
}

static bool is_identity(const tw_builder *b, const chain *steps, tw_dtype dtype) {
    bool holds = tw_type_of(b, steps->source).dtype == dtype;
    for (int code = 0; holds && code <= UINT8_MAX; code++) {
        tw_scalar x = tw_scalar_stored(dtype, (tw_scalar){.integer = code});
        holds = evaluate(b, steps, x).integer == x.integer;
    }
    return holds;
}

static tw_id apply(tw_builder *b, const chain *steps, tw_id x) {
    for (int i = steps->count - 1; i >= 0; i--) {
        tw_node node = *tw_node_at(b->graph, steps->maps[i]);
        tw_type shape = tw_type_of(b, x);
        tw_id args[3] = {x};
        for (int arg = 1; arg < node.arg_count; arg++) {
            double number = 0;
            tw_is_uniform(b, node.args[arg], &number);
            shape.dtype = tw_type_of(b, node.args[arg]).dtype;
            args[arg] = tw_full(b, &shape, number);
        }
        x = tw_add_node(b, &(tw_node){.op = TW_OP_MAP,
                                      .fn = node.fn,
                                      .type = node.type,
                                      .arg_count = node.arg_count,
                                      .args = args});
    }
    return x;
}

/* A conversion that changes no byte goes, and one of a concatenation is done on its pieces. */
static tw_id settle_bytes(tw_rewriter *r, tw_id id, int depth) {
    tw_builder *b = &r->b;
    if (b->status != TW_OK || tw_is_constant(b, id))
        return id;
    chain steps = chain_to(b, id);
    if (is_identity(b, &steps, tw_type_of(b, id).dtype))
        return steps.source;
    tw_node source = *tw_node_at(b->graph, steps.source);
    if (source.op != TW_OP_CONCAT || tw_is_byte(source.type.dtype) || depth == 0)
        return id;
    tw_id *pieces = TW_NEW(r->scratch, tw_id, source.arg_count);
    for (int i = 0; i < source.arg_count; i++)
        pieces[i] = settle_bytes(r, apply(b, &steps, source.args[i]), depth - 1);
    return tw_concat(b, source.arg_count, pieces, source.axis);
}

/* How many bytes make each element by a little arithmetic; past MOST_BYTES if it is not so made. */
static int bytes_behind(const tw_builder *b, tw_id id, int depth) {
    const tw_node *node = tw_node_at(b->graph, id);
    if (node->op == TW_OP_BROADCAST && node->is_constant)
        return 0;
    if (tw_is_byte(node->type.dtype))
        return 1;
    bool is_simple = node->op == TW_OP_MAP && tw_fns[node->fn].effort == TW_EFFORT_SIMPLE;
    int bytes = is_simple && depth > 0 ? 0 : MOST_BYTES + 1;
    for (int i = 0; bytes <= MOST_BYTES && i < node->arg_count; i++)
        bytes += bytes_behind(b, node->args[i], depth - 1);
    return bytes;
}

static tw_id gather_bytes(tw_builder *b, const tw_node *gather, tw_id id) {
    tw_node node = *tw_node_at(b->graph, id);
    if (node.op == TW_OP_BROADCAST && !tw_is_byte(node.type.dtype)) {
        tw_id small = node.args[0];
        if (tw_type_of(b, small).dims[gather->axis] > 1)
            small = tw_gather(b, small, gather->args[1], gather->axis);
        return tw_compose_broadcast(b, small, &gather->type);
    }
    if (tw_is_byte(node.type.dtype))
        return tw_gather(b, id, gather->args[1], gather->axis);
    tw_id args[3];
    for (int i = 0; i < node.arg_count; i++)
        args[i] = gather_bytes(b, gather, node.args[i]);
    return tw_add_node(b, &(tw_node){.op = TW_OP_MAP,
                                     .fn = node.fn,
                                     .type = node.type,
                                     .arg_count = node.arg_count,
                                     .args = args});
}

/* For each window, how many of its taps meet an element. */
static tw_id taps_inside(tw_builder *b, const tw_node *window, int64_t taps) {
    tw_type plane = tw_type_of(b, window->args[0]);
    bool is_padded = false;
    for (int i = 0; i < plane.rank - 2; i++)
        is_padded |= window->window.along[i].before > 0 || window->window.along[i].after > 0;
    plane.dtype = TW_I32;
    plane.dims[0] = plane.dims[plane.rank - 1] = 1;
    return is_padded
               ? tw_window_reduce(b, TW_REDUCE_SUM, tw_full(b, &plane, 1), window->window.along)
               : tw_number(b, TW_I32, (double)taps);
}

/* A padding with zeros, or a window's maximum or sum. */
static tw_id on_bytes(tw_builder *b, tw_node node) {
    tw_dequantised x = tw_match_dequantised(b, node.args[0]);
    double zero = 0, scale = 1;
    if (x.values == TW_NONE || (x.zero != TW_NONE && !tw_is_uniform(b, x.zero, &zero)) ||
        (x.scale != TW_NONE && !tw_is_uniform(b, x.scale, &scale)) || !(scale > 0))
        return TW_NONE;
    tw_id offset = tw_number(b, TW_I32, zero);
    if (node.op == TW_OP_PAD) {
        node.pad.value.integer = (int64_t)zero;
    } else if (node.window.kind == TW_REDUCE_SUM) {
        int64_t taps = 1;
        for (int i = 0; i < node.type.rank - 2; i++)
            taps = tw_mul_sat(taps, node.window.along[i].taps);
        if (taps > MOST_TAPS)
            return TW_NONE;
        offset = tw_binary(b, TW_FN_MUL, taps_inside(b, &node, taps), offset);
        x.values = tw_cast(b, x.values, TW_I32);
    } else if (node.window.kind != TW_REDUCE_MAX) {
        return TW_NONE;
    }
    node.args = &x.values;
    tw_id steps = tw_add_node(b, &node);
    if (zero != 0)
        steps = tw_binary(b, TW_FN_SUB, tw_cast(b, steps, TW_I32), offset);
    return tw_binary_number(b, TW_FN_MUL, tw_cast(b, steps, TW_F32), scale);
}

tw_id tw_pass_bytes(tw_rewriter *r, const tw_node *node) {
    tw_builder *b = &r->b;
    if (node->is_constant || tw_elements(&node->type) == 0)
        return TW_NONE;
    if (node->op == TW_OP_MAP && node->fn == TW_FN_CAST && tw_is_byte(node->type.dtype))
        return settle_bytes(r, tw_add_node(b, node), LONGEST_CHAIN);
    if (node->type.dtype != TW_F32)
        return TW_NONE;
    if (node->op == TW_OP_WINDOW || (node->op == TW_OP_PAD && node->pad.value.integer == 0))
        return on_bytes(b, *node);
    int bytes = node->op == TW_OP_GATHER ? bytes_behind(b, node->args[0], LONGEST_CHAIN / 2) : 0;
    return bytes > 0 && bytes <= MOST_BYTES ? gather_bytes(b, node, node->args[0]) : TW_NONE;
}
