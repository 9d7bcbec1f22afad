/* A concatenation is a place that its producers write into. Fusion does that for a piece with no
 * other reader. Here the other pieces lose their own memory too: all who write or read one go to
 * its place in the whole, which may itself lie in a larger whole. */
#include "nest/draft.h"

typedef struct {
    tw_ints drafts;           /* that load or store it */
    bool is_stored, is_fixed; /* by a draft; where a port, a scatter or an opaque nest needs it */
    const tw_piece *home;     /* once it has moved: the node that holds it, and where */
} value;

typedef struct {
    tw_arena *arena;
    const tw_graph *graph;
    tw_drafts *drafts;
    value *values;
} placing;

static void note_draft(const placing *job, int index) {
    const tw_draft *draft = job->drafts->items[index];
    const tw_node *anchor = tw_node_at(job->graph, draft->anchor);
    for (int i = 0; draft->kind == TW_NEST_OPAQUE && i < anchor->arg_count; i++)
        job->values[anchor->args[i]].is_fixed = true;
    for (int i = 0; i < draft->terms.count; i++) {
        const tw_term *term = &draft->terms.items[i];
        if (!tw_term_has_access(term))
            continue;
        value *used = &job->values[term->access.node];
        used->is_stored |= term->step.kind == TW_STEP_STORE;
        used->is_fixed |= tw_node_at(job->graph, term->access.node)->op == TW_OP_SCATTER;
        if (!used->drafts.count || TW_LAST(used->drafts) != index)
            TW_PUSH(job->arena, used->drafts, index);
    }
}

static bool redirect(tw_draft *draft, tw_id id, const tw_piece *home) {
    int rank = draft->rank;
    for (int i = 0; i < draft->terms.count; i++)
        if (tw_term_has_access(&draft->terms.items[i]) && draft->terms.items[i].access.node == id &&
            !tw_draft_look_through(draft, i, &home->place, home->node))
            return false;
    /* Indices must stay along one axis. */
    return draft->kind != TW_NEST_INDEXED || draft->rank == rank;
}

/* All of its drafts follow it, or it stays. */
static void try_move(const placing *job, tw_id id, const tw_piece *home) {
    value *moving = &job->values[id];
    if (!moving->is_stored || moving->is_fixed || moving->home)
        return;
    tw_draft *changed = TW_NEW(job->arena, tw_draft, moving->drafts.count);
    for (int i = 0; i < moving->drafts.count; i++) {
        changed[i] = tw_draft_clone(job->arena, job->drafts->items[moving->drafts.items[i]]);
        if (!redirect(&changed[i], id, home))
            return;
    }
    for (int i = 0; i < moving->drafts.count; i++)
        job->drafts->items[moving->drafts.items[i]] = &changed[i];
    moving->home = TW_CLONE(job->arena, home, 1);
}

/* What is in memory: a reshape is usually only a way to read its operand. */
static tw_id stored_form(const placing *job, tw_id id) {
    while (!job->values[id].is_stored && tw_node_at(job->graph, id)->op == TW_OP_RESHAPE)
        id = tw_node_at(job->graph, id)->args[0];
    return id;
}

/* Where a piece of a node lies, given where the node does. */
static tw_piece place_within(const tw_node *node, const tw_piece *home, const tw_piece *piece) {
    tw_piece found = *home;
    int64_t rest = piece->place.offset;
    for (int dim = node->type.rank - 1; dim >= 0; rest /= node->type.dims[dim--]) {
        found.place.offset += rest % node->type.dims[dim] * home->place.strides[dim];
        found.place.dims[dim] = piece->place.dims[dim];
    }
    return found;
}

static bool same_place(const tw_piece *a, const tw_piece *b) {
    bool same = a && b && a->node == b->node && a->place.offset == b->place.offset &&
                a->place.rank == b->place.rank;
    for (int dim = 0; same && dim < a->place.rank; dim++)
        same = a->place.dims[dim] == b->place.dims[dim] &&
               a->place.strides[dim] == b->place.strides[dim];
    return same;
}

/* Each concatenation of a dense block is the start of the next: its pieces are side by side
 * already. */
static void try_sharing(const placing *job, tw_id id, const tw_pieces *pieces) {
    const tw_node *node = tw_node_at(job->graph, id);
    const tw_piece *first = job->values[stored_form(job, pieces->items->node)].home;
    if (node->op != TW_OP_CONCAT || !first || first->place.rank != node->type.rank)
        return;
    tw_piece home = *first;
    for (int dim = 0; dim < node->type.rank; dim++)
        home.place.dims[dim] = node->type.dims[dim];
    for (const tw_piece *piece = pieces->items; piece < pieces->items + pieces->count; piece++) {
        tw_piece wanted = place_within(node, &home, piece);
        if (!same_place(job->values[stored_form(job, piece->node)].home, &wanted))
            return;
    }
    try_move(job, id, &home);
}

static void gather_pieces(const placing *job, tw_id id) {
    const tw_node *node = tw_node_at(job->graph, id);
    tw_pieces pieces = tw_pieces_of(job->arena, job->graph, id);
    if (!pieces.count || tw_pads_between(node))
        return;
    try_sharing(job, id, &pieces);
    const tw_piece whole = {id, tw_embedding_of(&node->type)}, *home = job->values[id].home;
    home = home ? home : &whole;
    if (home->place.rank != node->type.rank)
        return;
    for (int dim = 0; dim < node->type.rank; dim++)
        if (home->place.dims[dim] != node->type.dims[dim])
            return; /* it moved in another shape, which its pieces need not tile */
    for (const tw_piece *piece = pieces.items; piece < pieces.items + pieces.count; piece++) {
        tw_piece place = place_within(node, home, piece);
        try_move(job, stored_form(job, piece->node), &place);
    }
}

static bool same_elements(const tw_draft *draft, const tw_access *a, const tw_access *b) {
    bool same = a->node == b->node && a->offset == b->offset;
    for (int axis = 0; same && axis < draft->rank; axis++)
        same = draft->axes[axis].extent == 1 || a->strides[axis] == b->strides[axis];
    return same;
}

/* Drops the stores of what is there already, and says whether any are left. */
static bool keep_needed_stores(tw_draft *draft) {
    tw_term *terms = draft->terms.items;
    bool stores = draft->kind == TW_NEST_OPAQUE;
    for (tw_term *store = terms; store && store < terms + draft->terms.count; store++) {
        if (store->step.kind != TW_STEP_STORE)
            continue;
        const tw_term *source = &terms[store->step.args[0]];
        bool is_there = tw_term_loads(source, store->access.node) &&
                        same_elements(draft, &source->access, &store->access);
        for (const tw_term *other = terms; other < store; other++)
            is_there |= other->step.kind == TW_STEP_STORE &&
                        same_elements(draft, &other->access, &store->access);
        if (is_there)
            *store = (tw_term){.kind = TW_TERM_DEAD};
        stores |= !is_there;
    }
    return stores;
}

void tw_store_pieces_in_place(tw_arena *arena, const tw_graph *graph, tw_drafts *drafts) {
    const placing job = {arena, graph, drafts, TW_NEW(arena, value, graph->nodes.count)};
    for (int i = 0; i < graph->outputs.count; i++)
        job.values[graph->outputs.items[i].node].is_fixed = true;
    for (int i = 0; i < drafts->count; i++)
        note_draft(&job, i);
    /* Last to first, so that a whole has its own place before its pieces follow it. */
    for (tw_id id = graph->nodes.count - 1; id >= 0; id--)
        if (job.values[id].is_stored)
            gather_pieces(&job, id);
    int kept = 0;
    for (int i = 0; i < drafts->count; i++)
        if (keep_needed_stores(drafts->items[i]))
            drafts->items[kept++] = drafts->items[i];
    drafts->count = kept;
}
