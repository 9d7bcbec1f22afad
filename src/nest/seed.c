/* The first form of the drafts that store a node. */
#include "nest/draft.h"

typedef struct {
    tw_arena *arena;
    const tw_graph *graph;
    tw_id id;
    const tw_node *node;
    tw_drafts *drafts;
} seeding;

bool tw_is_opaque(const tw_graph *graph, tw_id id) {
    const tw_node *node = tw_node_at(graph, id);
    if (node->op == TW_OP_SORT || tw_body_count(node) || node->op == TW_OP_RESULT ||
        (node->op == TW_OP_SCATTER && node->scatter.combines))
        return true;
    for (int i = 0; i < node->arg_count && node->op != TW_OP_CONCAT; i++)
        if (tw_elements(&tw_node_at(graph, node->args[i])->type) == 0)
            return true;
    return false;
}

static tw_embedding operand_layout(const seeding *job, int index) {
    return tw_embedding_of(&tw_node_at(job->graph, job->node->args[index])->type);
}

/* A draft with an axis for each dimension of `shape` that is longer than 1. */
static tw_draft *begin(const seeding *job, const tw_embedding *shape, tw_location *at) {
    tw_draft *draft = TW_NEW(job->arena, tw_draft, 1);
    draft->anchor = job->id;
    *at = (tw_location){0};
    for (int dim = 0; dim < shape->rank; dim++)
        if (shape->dims[dim] > 1)
            at->steps[dim][tw_draft_add_axis(draft, TW_AXIS_KEPT, shape->dims[dim])] = 1;
    TW_PUSH(job->arena, *job->drafts, draft);
    return draft;
}

/* Writes operand `index`, or with -1 the padding value, to a part of the node. */
static void seed_piece(const seeding *job, int index, const tw_embedding *place) {
    for (int dim = 0; dim < place->rank; dim++)
        if (place->dims[dim] == 0)
            return;
    tw_location at;
    tw_draft *draft = begin(job, place, &at);
    TW_PUSH(job->arena, draft->nodes, job->id);
    if (index >= 0) {
        tw_embedding source = operand_layout(job, index);
        tw_access access = tw_access_at(&at, &source, job->node->args[index]);
        tw_draft_add_load(job->arena, job->graph, draft, access);
    } else {
        tw_step fill = {.kind = TW_STEP_CONSTANT,
                        .dtype = job->node->type.dtype,
                        .value = job->node->pad.value};
        tw_draft_add_term(job->arena, draft, (tw_term){.step = fill});
    }
    tw_draft_add_store(job->arena, draft, 0, tw_access_at(&at, place, job->id));
}

static void seed_concat(const seeding *job) {
    tw_embedding place = tw_embedding_of(&job->node->type);
    int axis = job->node->axis;
    place.offset = place.dims[axis] * place.strides[axis];
    for (int i = job->node->arg_count - 1; i >= 0; i--) {
        place.dims[axis] = operand_layout(job, i).dims[axis];
        place.offset -= place.dims[axis] * place.strides[axis];
        seed_piece(job, i, &place);
    }
}

static void seed_pad(const seeding *job) {
    const tw_embedding whole = tw_embedding_of(&job->node->type);
    const int64_t *before = job->node->pad.before;
    tw_embedding centre = operand_layout(job, 0);
    bool spread = false;
    for (int dim = 0; dim < whole.rank; dim++) {
        centre.offset += before[dim] * whole.strides[dim];
        centre.strides[dim] = whole.strides[dim] * (job->node->pad.between[dim] + 1);
        spread |= job->node->pad.between[dim] > 0;
    }
    seed_piece(job, 0, &centre);
    if (spread) {
        seed_piece(job, -1, &whole);
        return;
    }
    /* Peel the borders off one dimension at a time, so that nothing is written twice. */
    tw_embedding rest = whole;
    for (int dim = 0; dim < whole.rank; dim++) {
        rest.dims[dim] = before[dim];
        seed_piece(job, -1, &rest);
        rest.offset += before[dim] * whole.strides[dim];
        tw_embedding after = rest;
        after.offset += centre.dims[dim] * whole.strides[dim];
        after.dims[dim] = whole.dims[dim] - before[dim] - centre.dims[dim];
        seed_piece(job, -1, &after);
        rest.dims[dim] = centre.dims[dim];
    }
}

/* A copy between `dense`, which is walked in order, and `table`, which the indices address. */
static void seed_indexed(const seeding *job, int axis, tw_id dense, tw_id table) {
    tw_embedding walked = tw_embedding_of(&tw_node_at(job->graph, dense)->type);
    tw_embedding addressed = tw_embedding_of(&tw_node_at(job->graph, table)->type);
    tw_embedding list = {.rank = walked.rank};
    tw_location at;
    tw_draft *draft = begin(job, &walked, &at);
    draft->kind = TW_NEST_INDEXED;
    TW_PUSH(job->arena, draft->nodes, job->id);

    int64_t entry_stride = addressed.strides[axis];
    addressed.strides[axis] = 0;
    list.strides[axis] = 1;
    tw_access in_order = tw_access_at(&at, &walked, dense);
    tw_access by_index = tw_access_at(&at, &addressed, table);
    by_index.strides[tw_draft_add_axis(draft, TW_AXIS_INDEXED, addressed.dims[axis])] =
        entry_stride;

    bool gathers = dense == job->id;
    tw_term load = {.kind = TW_TERM_SEALED,
                    .step.dtype = job->node->type.dtype,
                    .access = gathers ? by_index : in_order};
    tw_term indices = {.kind = TW_TERM_INDICES,
                       .access = tw_access_at(&at, &list, job->node->args[1])};
    tw_draft_add_term(job->arena, draft, load);
    tw_draft_add_term(job->arena, draft, indices);
    tw_draft_add_store(job->arena, draft, 0, gathers ? in_order : by_index);
}

static void seed_opaque(const seeding *job) {
    tw_draft *draft = TW_NEW(job->arena, tw_draft, 1);
    *draft = (tw_draft){.kind = TW_NEST_OPAQUE, .anchor = job->id};
    TW_PUSH(job->arena, draft->nodes, job->id);
    TW_PUSH(job->arena, *job->drafts, draft);
}

static void seed_computed(const seeding *job, const tw_embedding *whole) {
    tw_location at;
    tw_draft *draft = begin(job, whole, &at);
    tw_access access = tw_access_at(&at, whole, job->id);
    tw_draft_add_store(job->arena, draft, tw_draft_add_load(job->arena, job->graph, draft, access),
                       access);
    if (tw_draft_absorb(job->arena, job->graph, draft, 0))
        return;
    job->drafts->count--; /* it needs more axes than a nest has */
    seed_opaque(job);
}

void tw_seed_drafts(tw_arena *arena, const tw_graph *graph, tw_id id, tw_drafts *drafts) {
    const tw_node *node = tw_node_at(graph, id);
    const seeding job = {arena, graph, id, node, drafts};
    tw_embedding whole = tw_embedding_of(&node->type);
    if (tw_is_opaque(graph, id)) {
        seed_opaque(&job);
    } else if (node->op == TW_OP_CONCAT) {
        seed_concat(&job);
    } else if (node->op == TW_OP_PAD) {
        seed_pad(&job);
    } else if (node->op == TW_OP_GATHER) {
        seed_indexed(&job, node->axis, id, node->args[0]);
    } else if (node->op == TW_OP_SCATTER) {
        seed_indexed(&job, node->scatter.axis, node->args[2], id);
        seed_piece(&job, 0, &whole);
    } else {
        seed_computed(&job, &whole);
    }
}
