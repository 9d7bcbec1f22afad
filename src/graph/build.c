/* The builder's core: checking, dropping and folding a node as it is added. */
#include "graph/build.h"

#include "base/text.h"
#include "graph/ops.h"

#include <stdarg.h>
#include <string.h>

#define MOST_NODE_WORK ((int64_t)1 << 60) /* so that counts of it can be added up */

enum {
    MOST_FOLDED_WORK = 1 << 16, /* of one node, which otherwise stays a recipe */
    MOST_KNOWN_WORK = 1 << 26,  /* for all the values that tw_known_value gives */
    MANY_NODES = 1 << 15
};

static const char *keep(tw_builder *b, const char *text) {
    return text ? tw_string(b->graph->arena, text, strlen(text)) : "";
}

static tw_evaluator *evaluator_of(tw_builder *b) {
    tw_arena *arena = b->graph->arena;
    if (!b->evaluator) {
        b->evaluator = TW_NEW(arena, tw_evaluator, 1);
        *b->evaluator = (tw_evaluator){
            .arena = arena, .cpu = tw_cpu_create(arena, NULL), .most_work = MOST_KNOWN_WORK};
    }
    return b->evaluator;
}

tw_builder tw_builder_create(tw_graph *graph, tw_error *err) {
    return (tw_builder){.graph = graph, .err = err, .layer = graph->layers.count - 1};
}

tw_builder tw_body_builder(tw_builder *outer, tw_graph *body) {
    tw_builder b = tw_builder_create(body, outer->err);
    b.evaluator = evaluator_of(outer);
    return b;
}

void tw_build_vfail(tw_builder *b, tw_status status, const char *format, va_list args) {
    if (b->status == TW_OK)
        b->status = tw_vfail(b->err, status, format, args);
}

tw_id tw_build_fail(tw_builder *b, tw_status status, const char *format, ...) {
    va_list args;
    va_start(args, format);
    tw_build_vfail(b, status, format, args);
    va_end(args);
    return TW_NONE;
}

void tw_begin_layer(tw_builder *b, const char *name, const char *kind) {
    b->layer = b->graph->layers.count;
    TW_PUSH(b->graph->arena, b->graph->layers,
            (tw_layer){.name = keep(b, name), .kind = keep(b, kind)});
}

static bool exists(const tw_builder *b, tw_id id) {
    return id >= 0 && id < b->graph->nodes.count;
}

void tw_name_value(tw_builder *b, tw_id id, const char *name) {
    if (exists(b, id) && name)
        tw_add_name(b->graph, id, keep(b, name));
}

tw_type tw_type_of(const tw_builder *b, tw_id id) {
    return exists(b, id) ? tw_node_at(b->graph, id)->type : (tw_type){.dtype = TW_F32};
}

static tw_status check(const tw_builder *b, tw_node *node) {
    const tw_op_info *op = &tw_ops[node->op];
    if (b->graph->nodes.count >= TW_MAX_NODES)
        return tw_fail(b->err, TW_UNSUPPORTED, "the graph is past the limit of %d nodes",
                       TW_MAX_NODES);
    if (op->arity != TW_ANY_ARITY && node->arg_count != op->arity)
        return tw_fail(b->err, TW_BAD_INPUT, "%s takes %d operands, not %d", op->name, op->arity,
                       node->arg_count);
    for (int i = 0; i < node->arg_count; i++)
        if (!exists(b, node->args[i]))
            return tw_fail(b->err, TW_BAD_INPUT, "operand %d of %s is missing", i + 1, op->name);
    TW_TRY(op->infer(b->graph, node, b->err));
    TW_TRY(tw_check_type(&node->type, b->err));
    for (int i = node->type.rank; i < TW_MAX_RANK; i++)
        node->type.dims[i] = 0;
    if (tw_node_work(b->graph, node) > MOST_NODE_WORK)
        return tw_fail(b->err, TW_UNSUPPORTED, "one %s is past the limit of 2^60 operations",
                       op->name);
    return TW_OK;
}

static bool keeps_order(const tw_node *node) {
    for (int i = 0; i < node->type.rank; i++)
        if (node->op == TW_OP_SLICE ? node->slice.step[i] != 1 : node->order[i] != i)
            return false;
    return true;
}

/* Whether the node only repeats its first operand. */
static bool changes_nothing(const tw_graph *graph, const tw_node *node) {
    if (node->arg_count == 0 || !tw_same_type(&node->type, &tw_node_at(graph, node->args[0])->type))
        return false;
    switch (node->op) {
    case TW_OP_RESHAPE:
    case TW_OP_BROADCAST:
    case TW_OP_PAD:
    case TW_OP_CONCAT:
        return true;
    case TW_OP_TRANSPOSE:
    case TW_OP_SLICE:
        return keeps_order(node);
    case TW_OP_MAP:
        return node->fn == TW_FN_CAST;
    case TW_OP_REDUCE:
        return !tw_reductions[node->reduce.kind].gives_index;
    case TW_OP_SCATTER:
        return tw_elements(&tw_node_at(graph, node->args[1])->type) == 0;
    default:
        return false;
    }
}

/* Broadcasts are never folded, so that a repeated scalar stays recognisable. */
static bool is_small_and_final(const tw_builder *b, tw_id id) {
    const tw_node *node = tw_node_at(b->graph, id);
    if (tw_elements(&node->type) > TW_SMALL_ELEMENTS)
        return false;
    if (node->op == TW_OP_BROADCAST)
        node = tw_node_at(b->graph, node->args[0]);
    return node->op == TW_OP_CONSTANT && node->data->kind == TW_DATA_BYTES &&
           (b->folds_weights || !node->name || !tw_dtypes[node->type.dtype].is_float);
}

static void become_constant(tw_graph *graph, tw_node *node, const void *bytes) {
    tw_data data = {.kind = TW_DATA_BYTES, .bytes = bytes};
    *node = (tw_node){.op = TW_OP_CONSTANT,
                      .type = node->type,
                      .layer = node->layer,
                      .name = node->name,
                      .is_constant = true,
                      .data = TW_CLONE(graph->arena, &data, 1)};
}

static void fold(tw_builder *b, tw_id id) {
    tw_node *node = &b->graph->nodes.items[id];
    int64_t elements = tw_elements(&node->type);
    if (elements == 0 && node->op != TW_OP_INPUT) {
        become_constant(b->graph, node, "");
        return;
    }
    if (!node->is_constant || elements > TW_SMALL_ELEMENTS || !tw_ops[node->op].compute ||
        node->op == TW_OP_BROADCAST || tw_node_work(b->graph, node) > MOST_FOLDED_WORK)
        return;
    for (int i = 0; i < node->arg_count; i++)
        if (!is_small_and_final(b, node->args[i]))
            return;
    /* A bad index stays in the graph: it is an error only if it is ever reached. */
    tw_tensor value;
    tw_error ignored;
    if (tw_materialise(b->graph->arena, evaluator_of(b)->cpu, b->graph, id, &value, &ignored) ==
        TW_OK)
        become_constant(b->graph, node, value.data);
}

/* The arena keeps every list that is outgrown, so a long one grows in larger steps. */
static void make_room(tw_graph *graph) {
    int count = graph->nodes.count;
    if (count < MANY_NODES || count < graph->nodes.capacity)
        return;
    graph->nodes.capacity = (int)tw_min(4 * (int64_t)count, TW_MAX_NODES);
    tw_node *nodes = TW_NEW(graph->arena, tw_node, graph->nodes.capacity);
    graph->nodes.items = memcpy(nodes, graph->nodes.items, (size_t)count * sizeof *nodes);
}

static tw_id append(tw_builder *b, tw_node *node) {
    tw_graph *graph = b->graph;
    if (b->layer < 0)
        tw_begin_layer(b, graph->name, "Graph");
    node->layer = b->layer;
    node->args = node->arg_count ? TW_CLONE(graph->arena, node->args, node->arg_count) : NULL;
    node->is_constant = node->op != TW_OP_INPUT;
    for (int i = 0; i < node->arg_count; i++)
        node->is_constant &= tw_node_at(graph, node->args[i])->is_constant;
    for (int i = 0; i < tw_body_count(node); i++)
        graph->nesting = (int)tw_max(graph->nesting, node->control.bodies[i]->nesting + 1);
    make_room(graph);
    TW_PUSH(graph->arena, graph->nodes, *node);
    return graph->nodes.count - 1;
}

tw_id tw_add_node(tw_builder *b, const tw_node *node) {
    if (b->status != TW_OK)
        return TW_NONE;
    tw_node checked = *node;
    b->status = check(b, &checked);
    if (b->status != TW_OK)
        return TW_NONE;
    if (changes_nothing(b->graph, &checked)) {
        tw_name_value(b, checked.args[0], checked.name);
        return checked.args[0];
    }
    tw_id id = append(b, &checked);
    fold(b, id);
    tw_id first = b->numbering ? tw_first_equal(b->numbering, b->graph, id) : id;
    if (first != id) {
        b->graph->nodes.count--;
        tw_name_value(b, first, checked.name);
    }
    return first;
}

bool tw_known_value(tw_builder *b, tw_id id, tw_tensor *value) {
    if (b->status != TW_OK || !exists(b, id) || !tw_node_at(b->graph, id)->is_constant)
        return false;
    b->status = tw_evaluate_constant(b->graph->arena, evaluator_of(b), b->graph, id, value, b->err);
    return b->status == TW_OK;
}

tw_id tw_input(tw_builder *b, const char *name, const tw_type *type) {
    name = keep(b, name);
    tw_id id = tw_add_node(b, &(tw_node){.op = TW_OP_INPUT, .type = *type, .name = name});
    if (id != TW_NONE)
        TW_PUSH(b->graph->arena, b->graph->inputs, (tw_port){name, id});
    return id;
}

void tw_output(tw_builder *b, const char *name, tw_id value) {
    if (!exists(b, value))
        tw_build_fail(b, TW_BAD_INPUT, "output '%s' has no value", name);
    if (b->status == TW_OK)
        TW_PUSH(b->graph->arena, b->graph->outputs, (tw_port){keep(b, name), value});
}
