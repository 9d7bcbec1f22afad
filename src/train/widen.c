#include "train/widen.h"

#include "graph/rewrite.h"

static int copies_of(const tw_rewriter *r) {
    return *(const int *)r->notes;
}

static tw_type widened(const tw_rewriter *r, tw_type type) {
    type.dims[0] = (type.rank ? type.dims[0] : 1) * copies_of(r);
    type.rank += type.rank == 0;
    return type;
}

/* These take a node of the old graph. */
static bool is_shared(const tw_rewriter *r, tw_id id) {
    return tw_node_at(r->old, id)->is_constant;
}

static tw_id of_all_runs(tw_rewriter *r, tw_id id) {
    if (!is_shared(r, id))
        return r->new_ids[id];
    tw_type type = tw_node_at(r->old, id)->type, wide = widened(r, type);
    if (type.rank == 0 || type.dims[0] == 1)
        return tw_broadcast(&r->b, r->new_ids[id], wide.rank, wide.dims);
    int64_t count = tw_elements(&type);
    tw_id row = tw_reshape(&r->b, r->new_ids[id], 1, &count);
    tw_id rows = tw_broadcast(&r->b, row, 2, (int64_t[]){copies_of(r), count});
    return tw_reshape(&r->b, rows, wide.rank, wide.dims);
}

static tw_id repeat_node(tw_rewriter *r, tw_id id, int run);

static tw_id of_one_run(tw_rewriter *r, tw_id id, int run) {
    const tw_node *node = tw_node_at(r->old, id);
    if (node->is_constant)
        return r->new_ids[id];
    if (tw_body_count(node))
        return repeat_node(r, id, run);
    int64_t rows = node->type.rank ? node->type.dims[0] : 1;
    tw_id piece = tw_slice_axis(&r->b, r->new_ids[id], 0, run * rows, rows);
    return tw_reshape(&r->b, piece, node->type.rank, node->type.dims);
}

static tw_id repeat_node(tw_rewriter *r, tw_id id, int run) {
    tw_node node = *tw_node_at(r->old, id);
    tw_id *args = TW_NEW(r->scratch, tw_id, node.arg_count);
    for (int i = 0; i < node.arg_count; i++)
        args[i] = of_one_run(r, node.args[i], run);
    node.args = args;
    node.name = NULL;
    return tw_add_node(&r->b, &node);
}

/* The operand that every row reads whole, or -1. */
static int weights_of(const tw_node *node) {
    if (node->op == TW_OP_CONV || (node->op == TW_OP_MATMUL && node->type.rank == 2))
        return 1;
    return node->op == TW_OP_GATHER && node->axis == 0 ? 0 : -1;
}

/* Whether the same primitive, on all the runs' rows, keeps the runs apart. */
static bool takes_more_rows(const tw_rewriter *r, const tw_node *node) {
    if (node->arg_count == 0)
        return false;
    const tw_type *first = &tw_node_at(r->old, node->args[0])->type;
    bool keeps_rows = first->rank > 0 && first->dims[0] == node->type.dims[0];
    if (weights_of(node) >= 0)
        return is_shared(r, node->args[weights_of(node)]);
    switch (node->op) {
    case TW_OP_MAP:
    case TW_OP_RESHAPE:
    case TW_OP_MATMUL:
    case TW_OP_WINDOW:
        return true;
    case TW_OP_REDUCE:
    case TW_OP_SCAN:
        return keeps_rows && !(node->reduce.axes & 1);
    case TW_OP_TRANSPOSE:
        return keeps_rows && node->order[0] == 0;
    case TW_OP_SLICE:
        return keeps_rows && node->slice.step[0] == 1;
    case TW_OP_PAD:
        return keeps_rows && node->pad.between[0] == 0;
    case TW_OP_CONCAT:
        return node->axis > 0;
    case TW_OP_BROADCAST:
        return keeps_rows;
    default:
        return false;
    }
}

static tw_id widen(tw_rewriter *r, const tw_node *node) {
    const tw_node *old = tw_node_at(r->old, r->current);
    if (old->is_constant)
        return TW_NONE;
    if (tw_body_count(old)) /* its results repeat it for each run */
        return repeat_node(r, r->current, 0);
    if (takes_more_rows(r, old)) {
        tw_id *args = TW_NEW(r->scratch, tw_id, old->arg_count);
        for (int i = 0; i < old->arg_count; i++)
            args[i] = i == weights_of(old) ? node->args[i] : of_all_runs(r, old->args[i]);
        tw_node wide = *node;
        wide.args = args;
        wide.type = widened(r, old->type);
        return tw_add_node(&r->b, &wide);
    }
    tw_id *pieces = TW_NEW(r->scratch, tw_id, copies_of(r));
    for (int run = 0; run < copies_of(r); run++) {
        pieces[run] = repeat_node(r, r->current, run);
        if (old->type.rank == 0)
            pieces[run] = tw_reshape(&r->b, pieces[run], 1, (int64_t[]){1});
    }
    return tw_concat(&r->b, copies_of(r), pieces, 0);
}

tw_status tw_widen_batch(tw_arena *arena, const tw_graph *graph, int copies, tw_graph **wide,
                         tw_error *err) {
    tw_rewriter r = tw_rewriter_create(arena, arena, graph, err);
    r.notes = &copies;
    for (const tw_port *port = graph->inputs.items;
         port < graph->inputs.items + graph->inputs.count; port++) {
        const tw_node *input = tw_node_at(graph, port->node);
        tw_type type = widened(&r, input->type);
        r.b.layer = input->layer;
        r.new_ids[port->node] = tw_input(&r.b, port->name, &type);
    }
    *wide = r.b.graph;
    return tw_rewrite(&r, &graph->outputs, widen);
}
