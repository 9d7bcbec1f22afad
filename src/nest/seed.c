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
    if (node->op == TW_OP_SORT || node->op == TW_OP_SUPPRESS || tw_body_count(node) ||
        node->op == TW_OP_COLLECTIVE || node->op == TW_OP_RESULT ||
        (node->op == TW_OP_SCATTER && node->scatter.combines))
        return true;
    for (int i = 0; node->op == TW_OP_CONV && i < node->type.rank - 2; i++)
        if (node->window.along[i].spread > TW_MAX_PHASES)
            return true;
    for (int i = 0; i < node->arg_count && node->op != TW_OP_CONCAT; i++)
        if (tw_elements(&tw_node_at(graph, node->args[i])->type) == 0)
            return true;
    return false;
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

/* Writes a value, or with TW_NONE the padding, to a part of the node. */
static void seed_piece(const seeding *job, tw_id source, const tw_embedding *place) {
    for (int dim = 0; dim < place->rank; dim++)
        if (place->dims[dim] == 0)
            return;
    tw_location at;
    tw_draft *draft = begin(job, place, &at);
    TW_PUSH(job->arena, draft->nodes, job->id);
    if (source != TW_NONE) {
        tw_embedding whole = tw_embedding_of(&tw_node_at(job->graph, source)->type);
        tw_draft_add_load(job->arena, job->graph, draft, tw_access_at(&at, &whole, source));
    } else {
        tw_step fill = {.kind = TW_STEP_CONSTANT,
                        .dtype = job->node->type.dtype,
                        .value = job->node->pad.value};
        tw_draft_add_term(job->arena, draft, (tw_term){.step = fill});
    }
    tw_draft_add_store(job->arena, draft, 0, tw_access_at(&at, place, job->id));
}

/* How many operands from `first` on are the consecutive slices of one whole value; 0 if none. */
static int slices_of_whole(const tw_graph *graph, const tw_node *concat, int first) {
    const tw_node *leader = tw_node_at(graph, concat->args[first]);
    int64_t covered = 0;
    for (int i = first; i < concat->arg_count; i++) {
        const tw_node *slice = tw_node_at(graph, concat->args[i]);
        if (slice->op != TW_OP_SLICE || slice->is_constant || slice->args[0] != leader->args[0])
            return 0;
        const tw_type *whole = &tw_node_at(graph, slice->args[0])->type;
        for (int dim = 0; dim < whole->rank; dim++)
            if (slice->slice.step[dim] != 1 ||
                (dim == concat->axis ? slice->slice.start[dim] != covered
                                     : slice->type.dims[dim] != whole->dims[dim]))
                return 0;
        covered += slice->type.dims[concat->axis];
        if (covered == whole->dims[concat->axis])
            return i - first + 1;
    }
    return 0;
}

tw_pieces tw_pieces_of(tw_arena *arena, const tw_graph *graph, tw_id id) {
    const tw_node *node = tw_node_at(graph, id);
    tw_embedding place = tw_embedding_of(&node->type);
    tw_pieces pieces = {0};
    if (node->op == TW_OP_PAD) {
        for (int dim = 0; dim < place.rank; dim++) {
            place.offset += node->pad.before[dim] * place.strides[dim];
            place.strides[dim] *= node->pad.between[dim] + 1;
            place.dims[dim] = tw_node_at(graph, node->args[0])->type.dims[dim];
        }
        TW_PUSH(arena, pieces, (tw_piece){node->args[0], place});
    }
    for (int i = 0; node->op == TW_OP_CONCAT && i < node->arg_count;) {
        int slices = slices_of_whole(graph, node, i);
        tw_id source = slices ? tw_node_at(graph, node->args[i])->args[0] : node->args[i];
        place.dims[node->axis] = tw_node_at(graph, source)->type.dims[node->axis];
        TW_PUSH(arena, pieces, (tw_piece){source, place});
        place.offset += place.dims[node->axis] * place.strides[node->axis];
        i += slices ? slices : 1;
    }
    return pieces;
}

bool tw_pads_between(const tw_node *node) {
    for (int dim = 0; node->op == TW_OP_PAD && dim < node->type.rank; dim++)
        if (node->pad.between[dim] > 0)
            return true;
    return false;
}

static void seed_concat(const seeding *job) {
    tw_pieces pieces = tw_pieces_of(job->arena, job->graph, job->id);
    for (int i = pieces.count - 1; i >= 0; i--)
        seed_piece(job, pieces.items[i].node, &pieces.items[i].place);
}

static void seed_pad(const seeding *job) {
    const tw_embedding whole = tw_embedding_of(&job->node->type);
    const int64_t *before = job->node->pad.before;
    const tw_embedding centre = tw_pieces_of(job->arena, job->graph, job->id).items->place;
    seed_piece(job, job->node->args[0], &centre);
    if (tw_pads_between(job->node)) {
        seed_piece(job, TW_NONE, &whole);
        return;
    }
    /* Peel the borders off one dimension at a time, so that nothing is written twice. */
    tw_embedding rest = whole;
    for (int dim = 0; dim < whole.rank; dim++) {
        rest.dims[dim] = before[dim];
        seed_piece(job, TW_NONE, &rest);
        rest.offset += before[dim] * whole.strides[dim];
        tw_embedding after = rest;
        after.offset += centre.dims[dim] * whole.strides[dim];
        after.dims[dim] = whole.dims[dim] - before[dim] - centre.dims[dim];
        seed_piece(job, TW_NONE, &after);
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
        seed_piece(&job, node->args[0], &whole);
    } else {
        seed_computed(&job, &whole);
    }
}
