#include "graph/widths.h"

#include <math.h>
#include <string.h>

#define LEAST_MASK 1e3 /* Models mask with -1e4 or less, and ordinary terms are near 1. */

/* What a value is used for. */
typedef struct {
    bool is_term;       /* elementwise work on the model's data reads it */
    bool is_logit;      /* it reaches a softmax */
    bool is_logit_term; /* and does so by way of a sum, as a mask does */
    bool is_position;   /* it reaches a comparison, an integer or a sine */
} uses;

static bool is_float(const tw_node *node) {
    return tw_dtypes[node->type.dtype].is_float;
}

static bool is_fn(const tw_node *node, tw_fn fn) {
    return node->op == TW_OP_MAP && node->fn == fn;
}

static const tw_node *below_views(const tw_graph *graph, tw_id id) {
    while (tw_is_view(tw_node_at(graph, id)->op))
        id = tw_node_at(graph, id)->args[0];
    return tw_node_at(graph, id);
}

/* Whether a huge element of that operand can make one of the result huge. */
static bool carries(const tw_graph *graph, const tw_node *node, int arg) {
    if (!is_float(node) || !is_float(tw_node_at(graph, node->args[arg])))
        return false;
    if (node->op != TW_OP_MAP)
        return node->op != TW_OP_MATMUL && node->op != TW_OP_CONV;
    switch (node->fn) {
    case TW_FN_CAST:
    case TW_FN_NEG:
    case TW_FN_ABS:
    case TW_FN_ADD:
    case TW_FN_SUB:
    case TW_FN_MUL:
    case TW_FN_SELECT:
        return true;
    case TW_FN_DIV:
        return arg == 0;
    case TW_FN_MAX:
    case TW_FN_MIN: /* One number is a bound. */
        return tw_elements(&below_views(graph, node->args[arg])->type) > 1;
    default:
        return false;
    }
}

static bool subtracts_maximum(const tw_graph *graph, const tw_node *node) {
    const tw_node *right = is_fn(node, TW_FN_SUB) ? below_views(graph, node->args[1]) : NULL;
    return right && right->op == TW_OP_REDUCE && right->reduce.kind == TW_REDUCE_MAX;
}

static bool is_periodic(const tw_node *node) {
    return is_fn(node, TW_FN_SIN) || is_fn(node, TW_FN_COS);
}

static uses *find_uses(tw_arena *arena, const tw_graph *graph) {
    uses *all = TW_NEW(arena, uses, graph->nodes.count);
    for (tw_id id = graph->nodes.count - 1; id >= 0; id--) {
        const tw_node *node = tw_node_at(graph, id);
        bool starts_softmax = subtracts_maximum(graph, node);
        bool sums = is_fn(node, TW_FN_ADD) || is_fn(node, TW_FN_SUB);
        bool mixes = node->op == TW_OP_MAP || node->op == TW_OP_CONCAT;
        for (int i = 0; i < node->arg_count; i++) {
            uses *arg = &all[node->args[i]];
            arg->is_position |= all[id].is_position || is_periodic(node) ||
                                (node->op == TW_OP_MAP && !is_float(node));
            if (!carries(graph, node, i))
                continue;
            arg->is_term |= node->is_constant || tw_is_view(node->op) ? all[id].is_term : mixes;
            arg->is_logit |= all[id].is_logit || starts_softmax;
            arg->is_logit_term |= all[id].is_logit_term || (all[id].is_logit && sums);
        }
    }
    return all;
}

static bool has_huge_element(const tw_node *constant) {
    for (int64_t i = 0, count = tw_elements(&constant->type); i < count; i++)
        if (fabs(tw_load_scalar(constant->type.dtype, constant->data->bytes, i).real) >= LEAST_MASK)
            return true;
    return false;
}

/* What cannot be read is taken for a mask if it is used as one. */
static bool starts_mask(const tw_node *node, uses used) {
    if (node->op == TW_OP_PAD)
        return fabs(node->pad.value.real) >= LEAST_MASK;
    if (node->op == TW_OP_CONSTANT && node->data->kind != TW_DATA_FILE &&
        node->data->kind != TW_DATA_ABSENT)
        return node->data->kind == TW_DATA_BYTES && used.is_term && has_huge_element(node);
    return (node->op == TW_OP_INPUT || node->op == TW_OP_CONSTANT) && used.is_logit_term;
}

/* Whether constants and int64 values alone decide it, and it is not yet a sine of them. */
static bool is_counted(const tw_graph *graph, const tw_node *node, const bool *counted) {
    if (!is_float(node))
        return node->type.dtype == TW_I64;
    bool holds = node->op != TW_OP_INPUT && !is_periodic(node);
    for (int i = 0; i < node->arg_count; i++)
        holds &= counted[node->args[i]] || tw_node_at(graph, node->args[i])->is_constant;
    return holds && node->op != TW_OP_CONSTANT && node->op != TW_OP_GATHER;
}

/* The scale that a model computes to quantise by is far smaller than its data, and may underflow.
 */
static void keep_scale_wide(const tw_graph *graph, const tw_node *node, tw_width_need *needs) {
    const tw_node *quotient = is_fn(node, TW_FN_ROUND) ? tw_node_at(graph, node->args[0]) : NULL;
    if (!quotient || !is_fn(quotient, TW_FN_DIV))
        return;
    tw_id scale = quotient->args[1];
    if (tw_node_at(graph, scale)->is_constant || tw_elements(&below_views(graph, scale)->type) > 1)
        return;
    for (needs[scale] = TW_NEEDS_DIGITS; tw_is_view(tw_node_at(graph, scale)->op);) {
        scale = tw_node_at(graph, scale)->args[0];
        needs[scale] = TW_NEEDS_DIGITS;
    }
}

const tw_width_need *tw_width_needs(tw_arena *arena, const tw_graph *graph) {
    tw_width_need *needs = TW_NEW(arena, tw_width_need, graph->nodes.count);
    tw_arena *scratch = tw_arena_create(arena);
    const uses *used = find_uses(scratch, graph);
    bool *counted = TW_NEW(scratch, bool, graph->nodes.count);
    bool *masked = TW_NEW(scratch, bool, graph->nodes.count);
    for (tw_id id = 0; id < graph->nodes.count; id++) {
        const tw_node *node = tw_node_at(graph, id);
        masked[id] = is_float(node) && starts_mask(node, used[id]);
        for (int i = 0; i < node->arg_count; i++)
            masked[id] |= masked[node->args[i]] && carries(graph, node, i);
        counted[id] = is_counted(graph, node, counted);
        needs[id] = masked[id] ? TW_NEEDS_RANGE : TW_NEEDS_NOTHING;
        if (counted[id] && used[id].is_position && is_float(node) && !node->is_constant)
            needs[id] = TW_NEEDS_DIGITS;
    }
    /* So do the constants that they are made of, such as frequencies. */
    for (tw_id id = graph->nodes.count - 1; id >= 0; id--) {
        const tw_node *node = tw_node_at(graph, id);
        for (int i = 0; needs[id] == TW_NEEDS_DIGITS && i < node->arg_count; i++)
            needs[node->args[i]] = TW_NEEDS_DIGITS;
    }
    for (tw_id id = 0; id < graph->nodes.count; id++)
        keep_scale_wide(graph, tw_node_at(graph, id), needs);
    tw_arena_destroy(scratch);
    return needs;
}

static void hold_to_bf16(tw_arena *arena, tw_node *constant) {
    const double largest = 0x1.FEp127;
    tw_data *held = NULL;
    float *values = NULL;
    for (int64_t i = 0, count = tw_elements(&constant->type); i < count; i++) {
        double value = tw_load_scalar(TW_F32, constant->data->bytes, i).real;
        if (!isfinite(value) || fabs(value) <= largest)
            continue;
        if (!held) {
            held = TW_CLONE(arena, constant->data, 1);
            held->bytes = values = tw_clone(arena, held->bytes, count, sizeof *values);
        }
        values[i] = (float)copysign(largest, value);
    }
    if (held)
        constant->data = held;
}

void tw_keep_masks_finite(tw_graph *graph) {
    tw_arena *scratch = tw_arena_create(graph->arena);
    const tw_width_need *needs = tw_width_needs(scratch, graph);
    for (tw_id id = 0; id < graph->nodes.count; id++) {
        tw_node *node = &graph->nodes.items[id];
        if (needs[id] == TW_NEEDS_RANGE && node->op == TW_OP_CONSTANT &&
            node->type.dtype == TW_F32 && node->data->kind == TW_DATA_BYTES)
            hold_to_bf16(graph->arena, node);
    }
    tw_arena_destroy(scratch);
}

void tw_keep_loaded_finite(const tw_tensor *source, tw_dtype dtype, void *loaded) {
    enum { MAGNITUDE = 0x7fff, BF16_INFINITY = 0x7f80 };
    if (source->type.dtype != TW_F32 || dtype != TW_BF16)
        return;
    uint8_t *at = loaded;
    for (int64_t i = 0, count = tw_elements(&source->type); i < count; i++, at += 2) {
        uint16_t bits;
        memcpy(&bits, at, sizeof bits);
        if ((bits & MAGNITUDE) != BF16_INFINITY ||
            !isfinite(tw_load_scalar(TW_F32, source->data, i).real))
            continue;
        bits--;
        memcpy(at, &bits, sizeof bits);
    }
}
