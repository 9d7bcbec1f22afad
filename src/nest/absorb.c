/* Replacing the load of a node by its computation, for each primitive that can be fused. */
#include "nest/draft.h"
#include "tensor/byte.h"

#include <string.h>

typedef struct {
    tw_arena *arena;
    const tw_graph *graph;
    tw_draft *draft;
    int term;
    const tw_node *node;
} absorption;

static tw_term *absorbed(const absorption *job) {
    return &job->draft->terms.items[job->term];
}

static const tw_type *operand_type(const absorption *job, int index) {
    return &tw_node_at(job->graph, job->node->args[index])->type;
}

bool tw_term_has_access(const tw_term *term) {
    return term->kind < TW_TERM_PRODUCT &&
           (term->step.kind == TW_STEP_LOAD || term->step.kind == TW_STEP_STORE);
}

bool tw_term_loads(const tw_term *term, tw_id node) {
    return term->kind < TW_TERM_PRODUCT && term->step.kind == TW_STEP_LOAD &&
           term->access.node == node;
}

int tw_draft_add_term(tw_arena *arena, tw_draft *draft, tw_term term) {
    TW_PUSH(arena, draft->terms, term);
    return draft->terms.count - 1;
}

static bool is_uniform(const tw_graph *graph, tw_id id, tw_scalar *value) {
    const tw_node *node = tw_node_at(graph, id);
    while (node->is_constant && tw_is_view(node->op))
        node = tw_node_at(graph, node->args[0]);
    if (node->op != TW_OP_CONSTANT || node->data->kind != TW_DATA_BYTES ||
        tw_elements(&node->type) != 1)
        return false;
    *value = tw_load_scalar(node->type.dtype, node->data->bytes, 0);
    return true;
}

int tw_draft_add_load(tw_arena *arena, const tw_graph *graph, tw_draft *draft, tw_access access) {
    tw_term load = {.step.dtype = tw_node_at(graph, access.node)->type.dtype, .access = access};
    if (is_uniform(graph, access.node, &load.step.value))
        load.step.kind = TW_STEP_CONSTANT;
    return tw_draft_add_term(arena, draft, load);
}

void tw_draft_add_store(tw_arena *arena, tw_draft *draft, int value, tw_access access) {
    tw_dtype dtype = draft->terms.items[value].step.dtype;
    tw_step store = {.kind = TW_STEP_STORE, .dtype = dtype, .args = {value}};
    tw_draft_add_term(arena, draft, (tw_term){.step = store, .access = access});
}

unsigned tw_draft_broadcast_axes(const tw_draft *draft, int term) {
    unsigned axes = tw_draft_axes(draft, TW_AXIS_KEPT) | tw_draft_axes(draft, TW_AXIS_ROW);
    for (int axis = 0; axis < draft->rank; axis++)
        if (draft->terms.items[term].access.strides[axis])
            axes &= ~(1U << axis);
    return axes;
}

static bool same_load(const tw_term *a, const tw_term *b) {
    return a->kind == TW_TERM_STEP && b->kind == TW_TERM_STEP && a->step.kind == TW_STEP_LOAD &&
           tw_term_loads(b, a->access.node) && a->access.offset == b->access.offset &&
           memcmp(a->access.strides, b->access.strides, sizeof a->access.strides) == 0;
}

void tw_draft_merge_loads(tw_draft *draft) {
    tw_term *terms = draft->terms.items;
    for (int first = 0; first < draft->terms.count; first++)
        for (int second = first + 1; second < draft->terms.count; second++) {
            if (!same_load(&terms[first], &terms[second]))
                continue;
            terms[second].kind = TW_TERM_DEAD;
            for (int user = 0; user < draft->terms.count; user++)
                for (int i = 0; i < tw_step_arity(&terms[user].step); i++)
                    if (terms[user].step.args[i] == second)
                        terms[user].step.args[i] = first;
        }
}

static bool absorb_view(const absorption *job) {
    const tw_node *node = job->node;
    tw_embedding operand = tw_embedding_of(operand_type(job, 0));
    tw_embedding view = tw_embedding_of(&node->type);
    for (int dim = 0; dim < view.rank; dim++) {
        if (node->op == TW_OP_TRANSPOSE) {
            view.strides[dim] = operand.strides[node->order[dim]];
        } else if (node->op == TW_OP_BROADCAST) {
            view.strides[dim] = operand.dims[dim] == 1 ? 0 : operand.strides[dim];
        } else if (node->op == TW_OP_SLICE) {
            view.offset += node->slice.start[dim] * operand.strides[dim];
            view.strides[dim] =
                view.dims[dim] > 1 ? node->slice.step[dim] * operand.strides[dim] : 0;
        }
    }
    int depth = __builtin_popcount(tw_draft_axes(job->draft, TW_AXIS_SUMMED));
    if (!tw_draft_look_through(job->draft, job->term, &view, node->args[0]))
        return false;
    /* A sum cut into short runs is slow; better that the operand's maker stores it transposed. */
    unsigned summed = tw_draft_axes(job->draft, TW_AXIS_SUMMED);
    if (__builtin_popcount(summed) > depth && node->op == TW_OP_TRANSPOSE && !node->is_constant &&
        tw_node_at(job->graph, node->args[0])->op != TW_OP_INPUT)
        return false;
    /* Weights that are a broadcast number still have to be stored and moved like any others. */
    const tw_term *term = absorbed(job);
    for (int axis = 0; term->kind == TW_TERM_B && axis < job->draft->rank; axis++)
        if (summed >> axis & 1 && term->access.strides[axis] == 0)
            return false;
    return true;
}

static int load_operand(const absorption *job, int index) {
    tw_access access = absorbed(job)->access;
    access.node = job->node->args[index];
    return tw_draft_add_load(job->arena, job->graph, job->draft, access);
}

static bool absorb_map(const absorption *job) {
    tw_step step = {.kind = TW_STEP_MAP, .dtype = job->node->type.dtype, .fn = job->node->fn};
    for (int i = 0; i < job->node->arg_count; i++)
        step.args[i] = load_operand(job, i);
    absorbed(job)->step = step;
    return true;
}

static void become_reduction(const absorption *job, tw_step_kind kind, tw_reduction reduction,
                             int operand) {
    absorbed(job)->step = (tw_step){
        .kind = kind, .dtype = job->node->type.dtype, .reduction = reduction, .args = {operand}};
}

/* The operand is seen as [the result's dimensions..., the reduced ones...], and the row axes walk
 * the second part. They are either the axes along which the result is broadcast, or new. */
static bool absorb_reduce(const absorption *job) {
    tw_draft *draft = job->draft;
    tw_embedding whole = tw_embedding_of(operand_type(job, 0)), parts = whole;
    int64_t length = 1;
    for (int dim = 0; dim < whole.rank; dim++)
        if (job->node->reduce.axes >> dim & 1) {
            parts.dims[dim] = 1;
            parts.dims[parts.rank] = whole.dims[dim];
            parts.strides[parts.rank++] = whole.strides[dim];
            length *= whole.dims[dim];
        }
    unsigned row = tw_draft_axes(draft, TW_AXIS_ROW);
    if (row != tw_draft_broadcast_axes(draft, job->term))
        return false;
    if (!row && tw_draft_add_axis(draft, TW_AXIS_ROW, length) < 0)
        return false;
    row = tw_draft_axes(draft, TW_AXIS_ROW);
    if (tw_draft_volume(draft, row) != length)
        return false;

    int operand = load_operand(job, 0);
    tw_access *access = &draft->terms.items[operand].access;
    access->offset *= length;
    for (int axis = 0; axis < draft->rank; axis++)
        access->strides[axis] = row >> axis & 1 ? tw_draft_volume(draft, row & ~((2U << axis) - 1))
                                                : access->strides[axis] * length;
    become_reduction(job, TW_STEP_REDUCE, job->node->reduce.kind, operand);
    return tw_draft_look_through(draft, operand, &parts, job->node->args[0]);
}

/* Only as the draft's first node, when its axes are still the scan's own dimensions. */
static bool absorb_scan(const absorption *job) {
    tw_embedding shape = tw_embedding_of(&job->node->type);
    tw_location at;
    if (job->draft->nodes.count || !tw_draft_locate(job->draft, job->term, &shape, &at))
        return false;
    for (int axis = 0; axis < job->draft->rank; axis++)
        if (at.steps[__builtin_ctz(job->node->reduce.axes)][axis])
            job->draft->axes[axis].role = TW_AXIS_ROW;
    become_reduction(job, TW_STEP_SCAN, job->node->reduce.kind, load_operand(job, 0));
    return true;
}

static int add_sealed(const absorption *job, tw_term_kind kind, tw_access access) {
    tw_term term = {kind, {.dtype = job->node->type.dtype}, access};
    return tw_draft_add_term(job->arena, job->draft, term);
}

static void become_product(const absorption *job, tw_access a, tw_access b) {
    add_sealed(job, TW_TERM_A, a);
    add_sealed(job, TW_TERM_B, b);
    absorbed(job)->kind = TW_TERM_PRODUCT;
    absorbed(job)->access = (tw_access){.node = TW_NONE};
    job->draft->kind = TW_NEST_CONTRACTION;
}

/* Adds the axis, and gives false if there is no room for it. */
static bool add_loop(tw_draft *draft, tw_axis_role role, int64_t extent, tw_access *a,
                     int64_t a_stride, tw_access *b, int64_t b_stride) {
    int axis = tw_draft_add_axis(draft, role, extent);
    if (axis >= 0 && extent > 1) {
        a->strides[axis] = a_stride;
        b->strides[axis] = b_stride;
    }
    return axis >= 0;
}

static bool absorb_matmul(const absorption *job) {
    tw_embedding shape = tw_embedding_of(&job->node->type);
    tw_embedding left = tw_embedding_of(operand_type(job, 0));
    tw_embedding right = tw_embedding_of(operand_type(job, 1));
    tw_location at;
    if (!tw_draft_locate(job->draft, job->term, &shape, &at))
        return false;
    int last = shape.rank - 1;
    left.strides[last] = right.strides[last - 1] = 0;
    tw_access a = tw_access_at(&at, &left, job->node->args[0]);
    tw_access b = tw_access_at(&at, &right, job->node->args[1]);
    if (!add_loop(job->draft, TW_AXIS_SUMMED, left.dims[last], &a, 1, &b, shape.dims[last]))
        return false;
    become_product(job, a, b);
    return true;
}

/* The axis that alone walks a dimension, one step at a time from its start. */
static int position_axis(tw_draft *draft, const tw_location *at, int dim) {
    int found = -1;
    for (int axis = 0; axis < draft->rank; axis++) {
        if (at->steps[dim][axis] && (found >= 0 || at->steps[dim][axis] != 1))
            return -1;
        found = at->steps[dim][axis] ? axis : found;
    }
    return at->base[dim] ? -1 : found >= 0 ? found : tw_draft_add_axis(draft, TW_AXIS_KEPT, 1);
}

static bool is_plain_stride(const tw_window *window) {
    return window->taps == 1 && window->spread <= 1 && window->before == 0 && window->after <= 0;
}

/* What convolution and pooling share. A location is over [n, spatial..., groups, outputs]. */
typedef struct {
    tw_access image, weights;
} sliding;

static bool slide(const absorption *job, int64_t groups, tw_axis_role tap_role, sliding *slid) {
    tw_draft *draft = job->draft;
    const tw_window *along = job->node->window.along;
    tw_embedding shape = tw_embedding_of(&job->node->type);
    const tw_embedding image = tw_embedding_of(operand_type(job, 0));
    int channel = shape.rank++ - 1;
    int64_t outputs = shape.dims[channel], depth = image.dims[channel] / groups;
    shape.dims[channel] = groups;
    shape.dims[channel + 1] = outputs / groups;
    tw_location at;
    if (!tw_draft_locate(draft, job->term, &shape, &at))
        return false;

    tw_embedding reads = {.rank = shape.rank, .strides = {image.strides[0]}};
    tw_embedding filters = {.rank = shape.rank};
    reads.strides[channel] = depth;
    filters.strides[channel] = outputs / groups;
    filters.strides[channel + 1] = 1;
    int64_t tap_stride = depth * outputs;
    for (int dim = 1; dim < channel; dim++) {
        tap_stride *= along[dim - 1].taps;
        if (is_plain_stride(&along[dim - 1]))
            reads.strides[dim] = along[dim - 1].stride * image.strides[dim];
    }
    slid->image = tw_access_at(&at, &reads, job->node->args[0]);
    slid->weights = tw_access_at(&at, &filters, job->node->args[job->node->arg_count - 1]);

    for (int dim = 1; dim < channel; dim++) {
        const tw_window *window = &along[dim - 1];
        tap_stride /= window->taps;
        if (is_plain_stride(window))
            continue;
        int position = position_axis(draft, &at, dim), tap = window->taps > 1 ? draft->rank : -1;
        /* Phases part the positions, so no row may run along them. */
        if (position >= 0 && window->spread > 1 && draft->axes[position].role != TW_AXIS_KEPT)
            return false;
        if (position < 0 || (tap >= 0 && !add_loop(draft, tap_role, window->taps, &slid->image, 0,
                                                   &slid->weights, tap_stride)))
            return false;
        if (!add_loop(draft, TW_AXIS_WINDOW, image.dims[dim], &slid->image, image.strides[dim],
                      &slid->weights, 0))
            return false;
        tw_axis *axis = &draft->axes[draft->rank - 1];
        *axis = (tw_axis){TW_AXIS_WINDOW, image.dims[dim], position, tap, *window};
        axis->window.spread = window->spread > 1 ? window->spread : 1;
        slid->image.windows |= 1U << (draft->rank - 1);
    }
    return tap_role == TW_AXIS_ROW ||
           add_loop(draft, TW_AXIS_SUMMED, depth, &slid->image, 1, &slid->weights, outputs);
}

/* Pooling and depthwise convolution leave an array no work to share, so they are formulas. */
static bool absorb_per_channel(const absorption *job) {
    const tw_type *image = operand_type(job, 0);
    sliding slid = {0};
    if (tw_draft_axes(job->draft, TW_AXIS_ROW) ||
        !slide(job, image->dims[image->rank - 1], TW_AXIS_ROW, &slid))
        return false;
    int value = add_sealed(job, TW_TERM_SEALED, slid.image);
    tw_reduction reduction = job->node->op == TW_OP_CONV ? TW_REDUCE_SUM : job->node->window.kind;
    if (job->node->op == TW_OP_CONV) {
        tw_step product = {.kind = TW_STEP_MAP, .dtype = job->node->type.dtype, .fn = TW_FN_MUL};
        product.args[0] = value;
        product.args[1] = add_sealed(job, TW_TERM_SEALED, slid.weights);
        value = tw_draft_add_term(job->arena, job->draft, (tw_term){.step = product});
    }
    job->draft->padding = tw_reduction_identity(reduction, image->dtype);
    become_reduction(job, TW_STEP_REDUCE, reduction, value);
    return true;
}

tw_factors tw_draft_factors(const tw_draft *draft) {
    const tw_term *terms = draft->terms.items;
    tw_factors found = {0};
    for (int i = 0; i < draft->terms.count; i++) {
        if (draft->kind == TW_NEST_FORMULA && terms[i].step.kind == TW_STEP_REDUCE) {
            const int *factors = terms[terms[i].step.args[0]].step.args;
            return (tw_factors){factors[0], factors[1], i};
        }
        found.a = terms[i].kind == TW_TERM_A ? i : found.a;
        found.b = terms[i].kind == TW_TERM_B ? i : found.b;
        found.sum = terms[i].kind == TW_TERM_PRODUCT ? i : found.sum;
    }
    return found;
}

static bool absorb_conv(const absorption *job) {
    const tw_type *image = operand_type(job, 0);
    int64_t groups = job->node->window.groups;
    if (groups > 1 && groups == image->dims[image->rank - 1])
        return absorb_per_channel(job);
    sliding slid = {0};
    if (!slide(job, groups, TW_AXIS_SUMMED, &slid))
        return false;
    become_product(job, slid.image, slid.weights);
    return true;
}

static const struct {
    bool (*absorb)(const absorption *job);
    int prominence; /* the most prominent node names the nest */
    bool is_anchor; /* a nest has one at most, and computes each of its elements once */
} rules[TW_OP_COUNT] = {
    [TW_OP_RESHAPE] = {absorb_view, 0, false}, [TW_OP_TRANSPOSE] = {absorb_view, 0, false},
    [TW_OP_SLICE] = {absorb_view, 0, false},   [TW_OP_BROADCAST] = {absorb_view, 0, false},
    [TW_OP_MAP] = {absorb_map, 1, false},      [TW_OP_REDUCE] = {absorb_reduce, 2, false},
    [TW_OP_SCAN] = {absorb_scan, 2, false},    [TW_OP_WINDOW] = {absorb_per_channel, 3, true},
    [TW_OP_MATMUL] = {absorb_matmul, 3, true}, [TW_OP_CONV] = {absorb_conv, 3, true},
};

/* A load casts, so a window's sum can read the bytes that its integers are made of. */
static bool widens_in_load(const absorption *job) {
    return absorbed(job)->kind == TW_TERM_SEALED && job->draft->kind == TW_NEST_FORMULA &&
           job->draft->padding.integer == 0 && job->node->op == TW_OP_MAP &&
           job->node->fn == TW_FN_CAST && job->node->type.dtype == TW_I32 &&
           tw_is_byte(operand_type(job, 0)->dtype);
}

bool tw_draft_absorb(tw_arena *arena, const tw_graph *graph, tw_draft *draft, int term) {
    tw_id id = draft->terms.items[term].access.node;
    const absorption job = {arena, graph, draft, term, tw_node_at(graph, id)};
    tw_op op = job.node->op, anchor = tw_node_at(graph, draft->anchor)->op;
    if (widens_in_load(&job)) {
        absorbed(&job)->access.node = job.node->args[0];
        TW_PUSH(arena, draft->nodes, id);
        return true;
    }
    if (!rules[op].absorb || (absorbed(&job)->kind != TW_TERM_STEP && !tw_is_view(op)))
        return false;
    bool anchored = rules[anchor].is_anchor && draft->anchor != id;
    if (rules[op].is_anchor && (anchored || tw_draft_broadcast_axes(draft, term)))
        return false;
    if ((anchored && op == TW_OP_REDUCE) || !rules[op].absorb(&job))
        return false;
    if (rules[op].prominence > rules[anchor].prominence)
        draft->anchor = id;
    if (!draft->nodes.count || TW_LAST(draft->nodes) != id)
        TW_PUSH(arena, draft->nodes, id);
    return true;
}
