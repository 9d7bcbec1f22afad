/* The graph is cut once for each prime factor of the chips, so that 12 heads on 8 chips are still
 * shared by 4. Collectives of neighbouring factors join into one. */
#include "shard/shard.h"

#include "graph/rewrite.h"
#include "shard/defer.h"

typedef TW_LIST(tw_held_piece) piece_list;

/* A node is wanted, and then built, whole or along any axes: entry 1 + axis. */
typedef struct {
    unsigned wanted;
    int users;
    tw_id built[1 + TW_MAX_RANK];
} node_forms;

typedef struct {
    tw_arena *arena, *scratch;
    const tw_sharded *from;
    const tw_graph *old;
    tw_chip_group group;
    const int *axes;
    const tw_partial_sum *sums;
    node_forms *forms;
    tw_builder b;
    piece_list pieces;
} cutter;

static unsigned form_bit(int axis) {
    return 1U << (1 + axis);
}

static bool is_port_piece(const cutter *job, tw_id id, int axis) {
    return tw_node_at(job->old, id)->op == TW_OP_INPUT && job->forms[id].wanted == form_bit(axis);
}

/* Whether a node that no choice has cut is computed as this piece, and not taken from the whole. */
static bool is_computed_as(const cutter *job, tw_id id, int axis) {
    const tw_node *node = tw_node_at(job->old, id);
    return job->axes[id] == TW_UNCUT && tw_can_cut(job->old, node, axis, job->group.size) &&
           (job->forms[id].wanted == form_bit(axis) || tw_is_view(node->op) || node->is_constant);
}

/* The form from which a node's other forms are taken, or TW_IMPOSSIBLE if none needs one. */
static int first_form(const cutter *job, tw_id id) {
    const tw_node *node = tw_node_at(job->old, id);
    bool needs_one = job->forms[id].wanted & form_bit(TW_UNCUT);
    for (int axis = 0; axis < node->type.rank; axis++) {
        if (is_port_piece(job, id, axis))
            return axis;
        needs_one |= job->forms[id].wanted & form_bit(axis) && !is_computed_as(job, id, axis);
    }
    if (node->op == TW_OP_INPUT)
        return TW_UNCUT;
    return needs_one ? job->axes[id] : TW_IMPOSSIBLE;
}

/* A deferred sum stands in the place of the whole. */
static int operand_form(const cutter *job, tw_id id, int operand, int axis) {
    return job->sums[id].carries ? TW_UNCUT
                                 : tw_operand_axis(job->old, tw_node_at(job->old, id), operand,
                                                   axis, job->group.size);
}

static void want_operands(cutter *job, tw_id id, int axis) {
    const tw_node *node = tw_node_at(job->old, id);
    for (int i = 0; i < node->arg_count; i++) {
        node_forms *operand = &job->forms[node->args[i]];
        operand->wanted |= form_bit(operand_form(job, id, i, axis));
        operand->users++;
    }
}

/* The host joins the pieces of an output. */
static int output_form(const cutter *job, tw_id id) {
    return (int)tw_max(job->axes[id], TW_UNCUT);
}

static void find_wanted(cutter *job) {
    for (int i = 0; i < job->old->outputs.count; i++) {
        tw_id id = job->old->outputs.items[i].node;
        job->forms[id].wanted |= form_bit(output_form(job, id));
        job->forms[id].users++;
    }
    for (tw_id id = job->old->nodes.count - 1; id >= 0; id--) {
        const tw_node *node = tw_node_at(job->old, id);
        if (first_form(job, id) != TW_IMPOSSIBLE)
            want_operands(job, id, first_form(job, id));
        for (int axis = 0; axis < node->type.rank; axis++)
            if (job->forms[id].wanted & form_bit(axis) && is_computed_as(job, id, axis))
                want_operands(job, id, axis);
    }
}

static tw_cuts with_cut(const cutter *job, tw_cuts cuts, int axis) {
    if (axis < 0)
        return cuts;
    cuts.items = TW_CLONE(job->arena, cuts.items, cuts.count);
    cuts.capacity = cuts.count;
    tw_cut *last = cuts.count ? &TW_LAST(cuts) : NULL;
    if (last && last->axis == axis && last->group.stride == job->group.size * job->group.stride)
        last->group = (tw_chip_group){last->group.size * job->group.size, job->group.stride};
    else
        TW_PUSH(job->arena, cuts, (tw_cut){axis, job->group});
    return cuts;
}

/* A node that the builder dropped or shared keeps what it stood for first. */
static tw_id note_piece(cutter *job, tw_id built, tw_id id, int axis) {
    const tw_held_piece *earlier = &job->from->pieces[id];
    while (job->pieces.count < built)
        TW_PUSH(job->arena, job->pieces, (tw_held_piece){.node = TW_NONE});
    if (job->pieces.count == built)
        TW_PUSH(job->arena, job->pieces,
                (tw_held_piece){axis == TW_SUMMED ? TW_NONE : earlier->node,
                                with_cut(job, earlier->cuts, axis)});
    if (axis != TW_SUMMED)
        job->forms[id].built[1 + axis] = built;
    return built;
}

/* `may_join` if nothing else needs the operand. */
static tw_id add_collective(cutter *job, tw_collective op, tw_id operand, bool may_join) {
    const tw_node *inner = operand == TW_NONE ? NULL : tw_node_at(job->b.graph, operand);
    if (inner && inner->op == TW_OP_COLLECTIVE && (may_join || inner->is_constant) &&
        op.kind != TW_REDUCE_SCATTER && inner->collective.kind == op.kind &&
        inner->collective.axis == op.axis && inner->collective.reduction == op.reduction) {
        tw_chip_group other = inner->collective.group;
        tw_chip_group high = op.kind == TW_SHARD ? other : op.group;
        tw_chip_group low = op.kind == TW_SHARD ? op.group : other;
        if (high.stride == low.size * low.stride) {
            op.group = (tw_chip_group){high.size * low.size, low.stride};
            operand = inner->args[0];
        }
    }
    return tw_add_node(&job->b, &(tw_node){.op = TW_OP_COLLECTIVE, 1, &operand, .collective = op});
}

/* It has a row of its own in reports. */
static tw_id communicate(cutter *job, tw_collective op, tw_id operand) {
    static const char *const names[][2] = {
        [TW_ALL_GATHER] = {"all_gather", "AllGather"},
        [TW_REDUCE_SCATTER] = {"reduce_scatter", "ReduceScatter"},
        [TW_ALL_REDUCE] = {"all_reduce", "AllReduce"}};
    int layer = job->b.layer;
    const char *after = job->b.graph->layers.items[layer].name;
    tw_begin_layer(&job->b, tw_format(job->scratch, "%s.%s", after, names[op.kind][0]),
                   names[op.kind][1]);
    TW_LAST(job->b.graph->layers).section = job->b.graph->layers.items[layer].section;
    tw_id result = add_collective(job, op, operand, false);
    job->b.layer = layer;
    return result;
}

static void join_partial_results(cutter *job, tw_id id, tw_id partial) {
    const tw_node *node = tw_node_at(job->old, id);
    unsigned *wanted = &job->forms[id].wanted;
    tw_collective op = {TW_ALL_REDUCE, job->group,
                        .reduction = node->op == TW_OP_REDUCE ? node->reduce.kind : TW_REDUCE_SUM};
    int axis = __builtin_ctz(*wanted) - 1;
    if (axis == TW_UNCUT || *wanted != form_bit(axis)) {
        note_piece(job, communicate(job, op, partial), id, TW_UNCUT);
        return;
    }
    op.kind = TW_REDUCE_SCATTER;
    op.axis = axis;
    note_piece(job, communicate(job, op, partial), id, axis);
    *wanted = 0;
}

/* Below its views, so that a bias stays a vector. */
static tw_id share_of_addend(cutter *job, tw_id constant) {
    if (job->b.status != TW_OK)
        return TW_NONE;
    tw_node node = *tw_node_at(job->b.graph, constant);
    if (!tw_is_view(node.op))
        return tw_binary_number(&job->b, TW_FN_DIV, constant, (double)job->group.size);
    tw_id operand = share_of_addend(job, node.args[0]);
    node.args = &operand;
    return tw_add_node(&job->b, &node);
}

static tw_id compute(cutter *job, tw_id id, int axis) {
    const tw_node *old = tw_node_at(job->old, id);
    tw_node node = *old;
    tw_id *args = TW_NEW(job->scratch, tw_id, node.arg_count);
    bool adds_to_sum = job->sums[id].carries && node.op == TW_OP_MAP && node.fn == TW_FN_ADD;
    for (int i = 0; i < node.arg_count; i++) {
        args[i] = job->forms[old->args[i]].built[1 + operand_form(job, id, i, axis)];
        if (adds_to_sum && !job->sums[old->args[i]].is_deferred)
            args[i] = share_of_addend(job, args[i]);
    }
    node.args = args;
    tw_cut_node(&node, axis, job->group.size);
    if (node.op == TW_OP_COLLECTIVE)
        return add_collective(job, node.collective, args[0], job->forms[old->args[0]].users == 1);
    return tw_add_node(&job->b, &node);
}

static void build_forms(cutter *job, tw_id id) {
    const tw_node *node = tw_node_at(job->old, id);
    node_forms *forms = &job->forms[id];
    int first = first_form(job, id);
    job->b.layer = node->layer;
    tw_id computed =
        first == TW_IMPOSSIBLE ? TW_NONE : note_piece(job, compute(job, id, first), id, first);
    tw_collective gather = {TW_ALL_GATHER, job->group, .axis = first};
    if (job->sums[id].is_deferred)
        forms->built[0] = computed;
    else if (first == TW_SUMMED)
        join_partial_results(job, id, computed);
    else if (first >= 0 && forms->wanted != form_bit(first))
        note_piece(job, communicate(job, gather, computed), id, TW_UNCUT);
    for (int axis = 0; axis < node->type.rank; axis++) {
        if (axis == first || !(forms->wanted & form_bit(axis)))
            continue;
        tw_collective shard = {TW_SHARD, job->group, .axis = axis};
        note_piece(job,
                   is_computed_as(job, id, axis) ? compute(job, id, axis)
                                                 : add_collective(job, shard, forms->built[0],
                                                                  forms->wanted == form_bit(axis)),
                   id, axis);
    }
}

static const tw_cuts *add_ports(cutter *job, const tw_ports *old, const tw_cuts *old_cuts,
                                int (*form_of)(const cutter *, tw_id), tw_ports *ports) {
    tw_cuts *cuts = TW_NEW(job->arena, tw_cuts, old->count);
    for (int i = 0; i < old->count; i++) {
        int axis = form_of(job, old->items[i].node);
        cuts[i] = with_cut(job, old_cuts[i], axis);
        TW_PUSH(job->arena, *ports,
                (tw_port){old->items[i].name, job->forms[old->items[i].node].built[1 + axis]});
    }
    return cuts;
}

static tw_status cut_once(tw_arena *arena, const tw_cutting *cutting, int64_t stride,
                          tw_sharded *sharded, tw_error *err) {
    tw_arena *scratch = tw_arena_create(arena);
    const tw_graph *old = sharded->graph;
    int *axes = tw_choose_axes(scratch, cutting);
    cutter job = {arena,
                  scratch,
                  sharded,
                  old,
                  {cutting->parts, stride},
                  axes,
                  tw_defer_sums(scratch, cutting, axes),
                  TW_NEW(scratch, node_forms, old->nodes.count),
                  .b = tw_rewriter_create(arena, scratch, old, err).b};
    find_wanted(&job);
    for (tw_id id = 0; id < old->nodes.count; id++) {
        build_forms(&job, id);
        if (job.b.status != TW_OK)
            return tw_layer_context(old, id, err);
    }
    tw_graph *graph = job.b.graph;
    while (job.pieces.count < graph->nodes.count)
        TW_PUSH(arena, job.pieces, (tw_held_piece){.node = TW_NONE});
    *sharded = (tw_sharded){
        graph, job.pieces.items,
        add_ports(&job, &old->inputs, sharded->inputs, first_form, &graph->inputs),
        add_ports(&job, &old->outputs, sharded->outputs, output_form, &graph->outputs)};
    tw_arena_destroy(scratch);
    return TW_OK;
}

static int64_t least_factor(int64_t number) {
    int64_t factor = 2;
    while (number % factor)
        factor++;
    return factor;
}

tw_status tw_shard(tw_arena *arena, const tw_graph *graph, const tw_chip *chip, tw_chip_split split,
                   tw_sharded *sharded, tw_error *err) {
    tw_held_piece *wholes = TW_NEW(arena, tw_held_piece, graph->nodes.count);
    for (tw_id id = 0; id < graph->nodes.count; id++)
        wholes[id].node = id;
    *sharded = (tw_sharded){graph, wholes, TW_NEW(arena, tw_cuts, graph->inputs.count),
                            TW_NEW(arena, tw_cuts, graph->outputs.count)};
    for (int64_t left = split.batch_parts * split.tensor_parts; left > 1;) {
        bool cuts_weights = left <= split.tensor_parts;
        int64_t parts = least_factor(cuts_weights ? left : left / split.tensor_parts);
        left /= parts;
        TW_TRY(cut_once(arena,
                        &(tw_cutting){sharded->graph, sharded->pieces, chip, parts, cuts_weights,
                                      cuts_weights && split.is_steady},
                        left, sharded, err));
    }
    return TW_OK;
}
