/* The rules of fusion. Nodes are visited last to first, so all readers of a node are drafts by the
 * time it is reached. It then joins one of them, is repeated in all of them, or starts its own. */
#include "nest/draft.h"
#include "tensor/byte.h"

#include <string.h>

enum { MOST_OUTPUTS = 4, LONGEST_WIDENING = 4, MOST_ATTEMPTS = 4 };

typedef struct {
    tw_ints readers; /* drafts, which run in the reverse of their order */
    bool must_store;
    bool read_opaquely; /* by a nest that may run before any of the readers */
    bool follows_reduction, follows_contraction; /* through elementwise work alone */
    bool follows_exponential;                    /* likewise */
    bool is_outer;      /* a comparison of broadcasts alone, as a causal mask is */
    bool is_normalised; /* made, elementwise, from a value of its own rows */
    bool feeds_reduction;
    bool has_other_users; /* than elementwise work that is computed again in each reader */
    int widenings;  /* unless 0, it is an 8-bit value after so many casts, shifts and scalings */
    tw_id narrowed; /* unless 0, the 8-bit value that it goes into, which has joined a reader */
} node_facts;

typedef struct {
    tw_arena *arena;
    const tw_graph *graph;
    const tw_fusion_rules *rules;
    node_facts *facts;
    tw_drafts drafts;
    tw_ints layers;    /* for each draft, that of the node that joined it last */
    tw_ints last_read; /* for each draft, the latest node whose readers listed it */
    bool *is_cut; /* by node: 8-bit values that join no reader, so that nothing wider is stored */
    bool cuts_more;
} fusion;

typedef struct {
    int steps, inputs, outputs, reductions, index_axes;
    bool stores_only_reduction;
} census;

static census take_census(const tw_draft *draft) {
    census count = {0};
    const tw_term *terms = draft->terms.items;
    for (const tw_term *term = terms; term < terms + draft->terms.count; term++) {
        for (int axis = 0; term->kind == TW_TERM_INDICES && axis < draft->rank; axis++)
            count.index_axes += term->access.strides[axis] != 0;
        if (term->kind > TW_TERM_SEALED && term->kind != TW_TERM_PRODUCT)
            continue;
        count.steps++;
        count.inputs += term->step.kind == TW_STEP_LOAD;
        count.reductions += term->step.kind == TW_STEP_REDUCE || term->step.kind == TW_STEP_SCAN;
        if (term->step.kind == TW_STEP_STORE)
            count.stores_only_reduction = ++count.outputs == 1 &&
                                          terms[term->step.args[0]].step.kind == TW_STEP_REDUCE &&
                                          tw_draft_broadcast_axes(draft, (int)(term - terms)) ==
                                              tw_draft_axes(draft, TW_AXIS_ROW);
    }
    return count;
}

static bool within_limits(const tw_fusion_rules *rules, const tw_draft *draft) {
    census count = take_census(draft);
    if (count.steps > TW_MAX_STEPS || count.inputs > rules->most_inputs ||
        count.outputs > MOST_OUTPUTS || count.index_axes > 1)
        return false;
    if (draft->kind == TW_NEST_INDEXED || !tw_draft_needs_rows(draft) || draft->has_any_rows)
        return true;
    if (!(rules->fuses & TW_FUSES_ROWS) && count.reductions > 1)
        return false;
    int64_t row = tw_draft_volume(draft, tw_draft_axes(draft, TW_AXIS_ROW));
    if (draft->kind == TW_NEST_CONTRACTION)
        return row <= rules->longest_contraction_row && row <= rules->longest_row;
    return row <= rules->longest_row || (count.reductions == 1 && count.stores_only_reduction);
}

/* A value that is broadcast in a draft may be computed there only once per row. */
static bool settle_rows(const fusion *job, tw_draft *draft, int term, tw_id id) {
    unsigned broadcast = tw_draft_broadcast_axes(draft, term);
    unsigned row = tw_draft_axes(draft, TW_AXIS_ROW);
    if (!broadcast || broadcast == row)
        return true;
    if (row || (!(job->rules->fuses & TW_FUSES_ROWS) && !draft->has_any_rows) ||
        !job->facts[id].follows_reduction || draft->kind != TW_NEST_FORMULA ||
        (tw_draft_volume(draft, broadcast) > job->rules->longest_row && !draft->has_any_rows))
        return false;
    for (int axis = 0; axis < draft->rank; axis++)
        if (broadcast >> axis & 1)
            draft->axes[axis].role = TW_AXIS_ROW;
    return true;
}

static bool covers_node(const fusion *job, const tw_draft *draft, int term, tw_id id) {
    unsigned loops = tw_draft_axes(draft, TW_AXIS_KEPT) | tw_draft_axes(draft, TW_AXIS_ROW);
    return tw_draft_volume(draft, loops & ~tw_draft_broadcast_axes(draft, term)) ==
           tw_elements(&tw_node_at(job->graph, id)->type);
}

/* A product of a softmax can take its operand block by block, unless it must first see whole rows
 * along that operand's other axes. */
static bool breaks_chain(const fusion *job, const tw_draft *draft, const tw_node *node) {
    if (node->op != TW_OP_MATMUL || !job->facts[node->args[0]].is_normalised)
        return false;
    unsigned rows = tw_draft_axes(draft, TW_AXIS_ROW);
    for (int term = 0; term < draft->terms.count; term++)
        if (draft->terms.items[term].kind == TW_TERM_A)
            return rows & ~tw_draft_broadcast_axes(draft, term);
    return false;
}

/* Whether each reader makes it again, wherever it is needed. */
static bool is_remade(const node_facts *facts) {
    return facts->is_outer || facts->widenings;
}

static bool absorb_loads(const fusion *job, tw_draft *draft, tw_id id, bool store) {
    tw_op op = tw_node_at(job->graph, id)->op;
    int absorbed = 0;
    /* A reduction of one element has no row axes, and must not be given those of another. */
    bool stays_rowless = take_census(draft).reductions && !tw_draft_axes(draft, TW_AXIS_ROW);
    for (int term = 0, count = draft->terms.count; term < count; term++) {
        if (!tw_term_loads(&draft->terms.items[term], id))
            continue;
        if (!tw_is_view(op) && !(is_remade(&job->facts[id]) && !store)) {
            bool whole = store || op != TW_OP_MAP;
            if (absorbed++ || draft->terms.items[term].kind != TW_TERM_STEP ||
                (whole && !covers_node(job, draft, term, id)) || !settle_rows(job, draft, term, id))
                return false;
        }
        if (store)
            tw_draft_add_store(job->arena, draft, term, draft->terms.items[term].access);
        if (!tw_draft_absorb(job->arena, job->graph, draft, term))
            return false;
    }
    if ((stays_rowless && tw_draft_axes(draft, TW_AXIS_ROW)) ||
        breaks_chain(job, draft, tw_node_at(job->graph, id)))
        return false;
    tw_draft_merge_loads(draft);
    return tw_is_view(op) ? take_census(draft).index_axes <= 1 : within_limits(job->rules, draft);
}

static void note_reader(const fusion *job, int draft, tw_id id) {
    const tw_node *node = tw_node_at(job->graph, id);
    for (int i = 0; i < node->arg_count; i++)
        TW_PUSH(job->arena, job->facts[node->args[i]].readers, draft);
}

/* With `store`, the draft also writes the node for others to read. */
static bool try_join(const fusion *job, int index, tw_id id, bool store) {
    tw_draft *draft = job->drafts.items[index], saved = *draft;
    tw_term saved_terms[4 * TW_MAX_STEPS];
    if (saved.terms.count > TW_LENGTH(saved_terms))
        return false;
    size_t bytes = (size_t)saved.terms.count * sizeof(tw_term);
    memcpy(saved_terms, saved.terms.items, bytes);
    if (absorb_loads(job, draft, id, store)) {
        note_reader(job, index, id);
        return true;
    }
    *draft = saved;
    memcpy(draft->terms.items, saved_terms, bytes);
    return false;
}

static bool join_all(const fusion *job, tw_id id) {
    const tw_ints *readers = &job->facts[id].readers;
    bool joined = true;
    for (int i = 0; i < readers->count; i++)
        joined &= try_join(job, readers->items[i], id, false);
    return joined;
}

static bool may_join(const fusion *job, int index, tw_id id) {
    unsigned allowing = TW_FUSES_ELEMENTWISE;
    if (job->layers.items[index] == tw_node_at(job->graph, id)->layer)
        allowing |= TW_FUSES_OPERATORS;
    if (job->facts[id].follows_contraction && !take_census(job->drafts.items[index]).reductions)
        allowing |= TW_FUSES_EPILOGUES;
    return job->rules->fuses & allowing;
}

/* Only the reader that runs first can also store the node in time for the others. */
static bool join_first(const fusion *job, tw_id id) {
    const node_facts *facts = &job->facts[id];
    bool store = facts->must_store || facts->readers.count > 1;
    if (!facts->readers.count || job->is_cut[id] ||
        (store && job->rules->recomputes && !facts->follows_contraction))
        return false;
    int first = 0;
    for (int i = 0; i < facts->readers.count; i++)
        first = facts->readers.items[i] > first ? facts->readers.items[i] : first;
    if (!may_join(job, first, id) || !try_join(job, first, id, store))
        return false;
    job->layers.items[first] = tw_node_at(job->graph, id)->layer;
    return true;
}

/* Only where that reads no more than storing it would. */
static bool is_recomputed(const fusion *job, tw_id id) {
    const tw_node *node = tw_node_at(job->graph, id);
    const node_facts *facts = &job->facts[id];
    if (!job->rules->recomputes || node->op != TW_OP_MAP || tw_is_byte(node->type.dtype) ||
        (!facts->feeds_reduction && facts->has_other_users))
        return false;
    int full_size = 0;
    for (int i = 0; i < node->arg_count; i++)
        full_size += tw_node_at(job->graph, node->args[i])->op != TW_OP_BROADCAST;
    return full_size <= 1;
}

static void keep_real_readers(fusion *job, tw_id id) {
    tw_ints *readers = &job->facts[id].readers;
    int kept = 0;
    for (int i = 0; i < readers->count; i++) {
        int index = readers->items[i];
        if (job->last_read.items[index] == id)
            continue;
        job->last_read.items[index] = id;
        const tw_draft *draft = job->drafts.items[index];
        bool reads = false;
        for (int term = 0; term < draft->terms.count; term++)
            reads |= tw_term_loads(&draft->terms.items[term], id);
        if (reads)
            readers->items[kept++] = index;
    }
    readers->count = kept;
}

bool tw_is_attention(const tw_layer *layer) {
    return strstr(layer->kind, "Attention");
}

bool tw_fuses_attention(unsigned fuses, const tw_layer *layer) {
    return fuses & TW_FUSES_CHAINS || (fuses & TW_FUSES_ATTENTION && tw_is_attention(layer));
}

static bool may_stream(const fusion *job, const tw_node *node) {
    return job->rules->streams_softmax &&
           tw_fuses_attention(job->rules->fuses, &job->graph->layers.items[node->layer]);
}

static bool only_feeds_product(const fusion *job, tw_id id) {
    const node_facts *facts = &job->facts[id];
    if (facts->must_store || facts->readers.count != 1)
        return false;
    const tw_draft *reader = job->drafts.items[facts->readers.items[0]];
    for (int term = 0; term < reader->terms.count; term++)
        if (tw_term_loads(&reader->terms.items[term], id) &&
            reader->terms.items[term].kind != TW_TERM_A)
            return false;
    return true;
}

static void start_drafts(fusion *job, tw_id id) {
    const tw_node *node = tw_node_at(job->graph, id);
    tw_seed_drafts(job->arena, job->graph, id, &job->drafts);
    for (int index = job->last_read.count; index < job->drafts.count; index++) {
        tw_draft *draft = job->drafts.items[index];
        TW_PUSH(job->arena, job->last_read, TW_NONE);
        TW_PUSH(job->arena, job->layers, node->layer);
        draft->has_any_rows = may_stream(job, node) && job->facts[id].is_normalised &&
                              job->facts[id].follows_exponential && only_feeds_product(job, id);
        tw_draft_merge_loads(draft);
        for (int term = 0; term < draft->terms.count; term++) {
            tw_id read = draft->terms.items[term].access.node;
            if (tw_term_loads(&draft->terms.items[term], read))
                TW_PUSH(job->arena, job->facts[read].readers, index);
        }
        for (int i = 0; draft->kind == TW_NEST_OPAQUE && i < node->arg_count; i++) {
            job->facts[node->args[i]].must_store = true;
            job->facts[node->args[i]].read_opaquely = true;
        }
    }
}

/* If the work that ends in an 8-bit value cannot all follow it into its reader, the next attempt
 * stores that value instead. */
static void follow_narrowing(fusion *job, tw_id id, bool has_joined) {
    const tw_node *node = tw_node_at(job->graph, id);
    bool is_byte = tw_is_byte(node->type.dtype);
    tw_id narrowed = is_byte ? id : job->facts[id].narrowed;
    if (!has_joined && !is_byte && narrowed && !job->is_cut[narrowed])
        job->cuts_more = job->is_cut[narrowed] = true;
    bool passes_on = has_joined && narrowed && (node->op == TW_OP_MAP || tw_is_view(node->op));
    for (int i = 0; passes_on && i < node->arg_count; i++)
        job->facts[node->args[i]].narrowed = narrowed;
}

static void place(fusion *job, tw_id id) {
    const tw_node *node = tw_node_at(job->graph, id);
    const node_facts *facts = &job->facts[id];
    keep_real_readers(job, id);
    bool is_control = node->op == TW_OP_IF || node->op == TW_OP_LOOP;
    if ((!facts->readers.count && !facts->must_store) || node->op == TW_OP_INPUT ||
        (tw_elements(&node->type) == 0 && !is_control))
        return;
    if (node->is_constant) {
        if (node->op == TW_OP_RESHAPE || node->op == TW_OP_BROADCAST ||
            (tw_is_view(node->op) && job->rules->view_constants) || facts->is_outer)
            join_all(job, id);
        return;
    }
    bool repeated = tw_is_view(node->op) || is_remade(facts) || is_recomputed(job, id);
    bool placed = !tw_is_opaque(job->graph, id) && !facts->read_opaquely &&
                  (repeated ? !facts->must_store && join_all(job, id) : join_first(job, id));
    if (!placed)
        start_drafts(job, id);
    follow_narrowing(job, id, placed);
    for (int i = 0; i < node->arg_count; i++) {
        job->facts[node->args[i]].feeds_reduction |= node->op == TW_OP_REDUCE;
        job->facts[node->args[i]].has_other_users |= !(repeated && node->op == TW_OP_MAP);
    }
}

/* Such a value is far larger than what it is made from, so to make it again beats reading it. */
static bool is_outer(const fusion *job, const tw_node *node) {
    bool outer =
        job->rules->fuses & TW_FUSES_CHAINS && node->op == TW_OP_MAP && node->type.dtype == TW_BOOL;
    for (int i = 0; outer && i < node->arg_count; i++)
        outer = job->facts[node->args[i]].is_outer ||
                tw_node_at(job->graph, node->args[i])->op == TW_OP_BROADCAST;
    return outer;
}

/* A large constant that comparisons of broadcasts give, perhaps turned into numbers to add. */
static bool is_constant_mask(const fusion *job, const tw_node *node) {
    enum { LEAST_ELEMENTS = 1 << 14 };
    if (!may_stream(job, node) || tw_elements(&node->type) < LEAST_ELEMENTS ||
        (node->op != TW_OP_MAP && !tw_is_view(node->op)))
        return false;
    bool compares = node->op == TW_OP_MAP && tw_fns[node->fn].gives_bool;
    for (int i = 0; i < node->arg_count; i++) {
        const tw_node *operand = tw_node_at(job->graph, node->args[i]);
        bool is_sum = operand->op == TW_OP_MAP && operand->arg_count == 2 &&
                      tw_node_at(job->graph, operand->args[0])->op == TW_OP_BROADCAST &&
                      tw_node_at(job->graph, operand->args[1])->op == TW_OP_BROADCAST;
        if (compares && is_sum) /* the distance from a key to a query */
            job->facts[node->args[i]].is_outer = true;
        if (!job->facts[node->args[i]].is_outer && operand->op != TW_OP_BROADCAST)
            return false;
    }
    for (int i = 0; i < node->arg_count; i++)
        compares |= job->facts[node->args[i]].is_outer;
    return compares;
}

static int count_widenings(const fusion *job, const tw_node *node) {
    if (node->op != TW_OP_MAP || node->is_constant || tw_dtypes[node->type.dtype].size == 1)
        return 0;
    const tw_node *operand = tw_node_at(job->graph, node->args[0]);
    if (node->fn == TW_FN_CAST && tw_is_byte(operand->type.dtype))
        return 1;
    int before = job->facts[node->args[0]].widenings;
    bool goes_on =
        node->fn == TW_FN_CAST || ((node->fn == TW_FN_SUB || node->fn == TW_FN_MUL) &&
                                   tw_node_at(job->graph, node->args[1])->op == TW_OP_BROADCAST);
    return goes_on && before && before < LONGEST_WIDENING ? before + 1 : 0;
}

static void trace_origins(const fusion *job) {
    for (tw_id id = 0; id < job->graph->nodes.count; id++) {
        const tw_node *node = tw_node_at(job->graph, id);
        node_facts *facts = &job->facts[id];
        facts->follows_reduction = node->op == TW_OP_REDUCE;
        facts->follows_contraction = node->op == TW_OP_MATMUL || node->op == TW_OP_CONV;
        bool passes_on = node->op == TW_OP_MAP || node->op == TW_OP_RESHAPE;
        bool after_row_value = false;
        for (int i = 0; passes_on && i < node->arg_count; i++) {
            const tw_node *operand = tw_node_at(job->graph, node->args[i]);
            facts->follows_reduction |= job->facts[node->args[i]].follows_reduction;
            facts->is_normalised |= (node->arg_count == 1 || node->fn == TW_FN_SELECT) &&
                                    job->facts[node->args[i]].is_normalised;
            facts->follows_exponential |= job->facts[node->args[i]].follows_exponential ||
                                          (node->op == TW_OP_MAP && node->fn == TW_FN_EXP);
            facts->follows_contraction |= job->facts[node->args[i]].follows_contraction;
            after_row_value |= operand->op == TW_OP_BROADCAST && !operand->is_constant &&
                               job->facts[operand->args[0]].follows_reduction;
        }
        facts->follows_contraction &= !after_row_value;
        facts->is_normalised |= after_row_value;
        facts->widenings = count_widenings(job, node);
        facts->is_outer = node->is_constant ? is_constant_mask(job, node) : is_outer(job, node);
    }
}

static void place_all(fusion *job) {
    const tw_graph *graph = job->graph;
    job->facts = TW_NEW(job->arena, node_facts, graph->nodes.count);
    for (int i = 0; i < graph->outputs.count; i++)
        job->facts[graph->outputs.items[i].node].must_store = true;
    trace_origins(job);
    for (tw_id id = graph->nodes.count - 1; id >= 0; id--)
        place(job, id);
}

tw_status tw_fuse(tw_arena *arena, const tw_graph *graph, const tw_fusion_rules *rules,
                  tw_nests *nests, tw_error *err) {
    if (rules->most_inputs < 3 || rules->most_inputs > TW_MAX_OPERANDS)
        return tw_fail(err, TW_INTERNAL, "fusion asked for %d inputs a nest", rules->most_inputs);
    tw_arena *scratch = tw_arena_create(arena);
    bool *is_cut = TW_NEW(scratch, bool, graph->nodes.count);
    fusion job = {.cuts_more = true};
    for (int attempt = 0; attempt < MOST_ATTEMPTS && job.cuts_more; attempt++) {
        tw_arena_destroy(job.arena);
        job = (fusion){tw_arena_create(scratch), graph, rules, .is_cut = is_cut};
        place_all(&job);
    }
    if (rules->fuses & TW_FUSES_CONCATENATIONS)
        tw_store_pieces_in_place(job.arena, graph, &job.drafts);

    int count = job.drafts.count;
    *nests = (tw_nests){TW_NEW(arena, tw_nest, count), count, count};
    for (int i = 0; i < count; i++)
        nests->items[i] = tw_draft_finish(arena, job.arena, job.drafts.items[count - 1 - i]);
    tw_arena_destroy(scratch);
    return TW_OK;
}
