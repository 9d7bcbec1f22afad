/* A cut begins at a product, and goes on through every node that can keep it. Where it must end in
 * a collective that costs more than the product gained, it is not begun. */
#include "shard/choose.h"

#include "sim/cost.h"

#include <math.h>

enum { MOST_ROUNDS = 4, MOST_STEADY_ROUNDS = 32 };

typedef struct {
    const tw_cutting *cutting;
    const tw_graph *graph;
    int *axes;
    tw_id *origins;   /* by node that is cut: where its cut began */
    unsigned *wasted; /* by such an origin: a bit for each axis */
    double *balances; /* likewise: the cycles that it gains, less those of its collectives */
    tw_id *partners;  /* likewise: a steady cut that it has met, and stands or falls with */
} chooser;

static double *balance_of(const chooser *job, tw_id id) {
    tw_id origin = job->origins[id];
    while (job->partners[origin] != origin)
        origin = job->partners[origin];
    return &job->balances[origin];
}

static double bytes_of(const chooser *job, tw_id id) {
    return (double)tw_type_bytes(&tw_node_at(job->graph, id)->type);
}

/* A table is cut to gain memory, not time, so its rows are gathered at once. */
static bool is_table_lookup(const chooser *job, tw_id id) {
    const tw_node *node = tw_node_at(job->graph, id);
    return job->cutting->cuts_weights && node->op == TW_OP_GATHER && job->origins[id] == id &&
           tw_node_at(job->graph, node->args[0])->is_constant;
}

/* Whether each piece along the axis has its own piece of the operand, which is no mere repeat. */
static bool cuts_operand(const chooser *job, const tw_node *node, int operand, int axis) {
    int along = tw_operand_axis(job->graph, node, operand, axis, job->cutting->parts);
    const tw_node *source = tw_node_at(job->graph, node->args[operand]);
    return along >= 0 && (source->op != TW_OP_BROADCAST ||
                          tw_node_at(job->graph, source->args[0])->type.dims[along] > 1);
}

static bool is_product(const tw_node *node) {
    return node->op == TW_OP_MATMUL || node->op == TW_OP_CONV;
}

/* In training the weights are inputs. */
static bool is_stored(const tw_graph *graph, tw_id id) {
    const tw_node *node = tw_node_at(graph, id);
    while (!node->is_constant &&
           (tw_is_view(node->op) || node->op == TW_OP_MAP ||
            (node->op == TW_OP_COLLECTIVE && node->collective.kind == TW_SHARD)) &&
           node->arg_count == 1)
        node = tw_node_at(graph, node->args[0]);
    return node->is_constant || node->op == TW_OP_INPUT;
}

static int64_t width_of(const chooser *job, tw_id id) {
    const tw_type *type = &tw_node_at(job->graph, id)->type;
    return type->dims[type->rank - 1];
}

/* With the columns that earlier factors have given to other chips. */
static double elements_of_whole_rows(const chooser *job, tw_id id) {
    const tw_cuts *cuts = &job->cutting->pieces[id].cuts;
    double elements = (double)tw_elements(&tw_node_at(job->graph, id)->type);
    for (int i = 0; i < cuts->count; i++)
        if (cuts->items[i].axis == tw_node_at(job->graph, id)->type.rank - 1)
            elements *= (double)cuts->items[i].group.size;
    return elements;
}

/* Whether a product's result is larger than the operand which could be gathered instead. A steady
 * cut cannot gather, so it may also end at the width from which it began. */
static bool is_dear_to_sum(const chooser *job, tw_id id) {
    tw_id left = tw_node_at(job->graph, id)->args[0];
    const tw_node *origin = tw_node_at(job->graph, job->origins[left]);
    if (job->cutting->is_steady && is_product(origin) &&
        width_of(job, origin->args[0]) == width_of(job, id))
        return false;
    return elements_of_whole_rows(job, id) > elements_of_whole_rows(job, left);
}

/* In a split of the weights: whether this cut of a product would leave them whole, or be dear. */
static bool is_unsuited(const chooser *job, tw_id id, int axis) {
    const tw_node *node = tw_node_at(job->graph, id);
    if (!job->cutting->cuts_weights || !is_product(node))
        return false;
    if (axis == TW_SUMMED && is_dear_to_sum(job, id))
        return true;
    for (int i = 0; i < 2; i++)
        if (tw_node_at(job->graph, node->args[i])->is_constant && !cuts_operand(job, node, i, axis))
            return true;
    return false;
}

/* Whether the operand is already cut as this axis needs. */
static bool matches(const chooser *job, const tw_node *node, int operand, int axis) {
    tw_id arg = node->args[operand];
    return job->axes[arg] >= 0 && !is_table_lookup(job, arg) && !isinf(*balance_of(job, arg)) &&
           job->axes[arg] == tw_operand_axis(job->graph, node, operand, axis, job->cutting->parts);
}

/* What this axis saves: the bytes that need no gathering, or the gain of a steady cut. */
static double saving_of(const chooser *job, const tw_node *node, int axis, tw_id *origin) {
    double saving = 0;
    for (int i = node->arg_count - 1; i >= 0; i--)
        if (matches(job, node, i, axis)) {
            saving += job->cutting->is_steady ? *balance_of(job, node->args[i])
                                              : bytes_of(job, node->args[i]);
            *origin = job->origins[node->args[i]];
        }
    return saving;
}

static void join_cuts(chooser *job, tw_id id) {
    const tw_node *node = tw_node_at(job->graph, id);
    for (int i = 0; i < node->arg_count; i++) {
        double *own = balance_of(job, id), *other = balance_of(job, node->args[i]);
        if (own != other && matches(job, node, i, job->axes[id])) {
            *own += *other;
            job->partners[other - job->balances] = (tw_id)(own - job->balances);
        }
    }
}

static void follow_operands(chooser *job, tw_id id) {
    const tw_node *node = tw_node_at(job->graph, id);
    double most = 0;
    for (int i = 0; i <= node->type.rank; i++) {
        int axis = i < node->type.rank ? i : TW_SUMMED;
        tw_id origin = TW_NONE;
        if (!tw_can_cut(job->graph, node, axis, job->cutting->parts) || is_unsuited(job, id, axis))
            continue;
        double saving = saving_of(job, node, axis, &origin);
        if (saving > most) {
            most = saving;
            job->axes[id] = axis;
            job->origins[id] = origin;
        }
    }
    if (job->cutting->is_steady)
        join_cuts(job, id);
}

static double gain_of(const chooser *job, tw_id id, tw_id cut_operand) {
    const tw_chip *chip = job->cutting->chip;
    double peak = tw_macs_per_cycle(chip, chip->matrix.input) * (double)chip->cores;
    double cycles = fmax((double)tw_node_macs(job->graph, id) / peak,
                         bytes_of(job, cut_operand) / tw_bytes_per_cycle(chip, TW_DRAM));
    return cycles * (1 - 1 / (double)job->cutting->parts);
}

/* The outermost axis that will do is that of the batch, or of the experts. */
static void begin_cut(chooser *job, tw_id id) {
    const tw_node *node = tw_node_at(job->graph, id);
    const tw_cutting *cutting = job->cutting;
    if (node->is_constant || !(is_product(node) || is_table_lookup(job, id)))
        return;
    int weights = !tw_node_at(job->graph, node->args[0])->is_constant;
    int operand = cutting->cuts_weights ? weights : !weights;
    if (cutting->cuts_weights && !is_stored(job->graph, node->args[weights]))
        return;
    for (int axis = 0; axis < node->type.rank && job->axes[id] == TW_UNCUT; axis++)
        if (!(job->wasted[id] >> axis & 1) && tw_can_cut(job->graph, node, axis, cutting->parts) &&
            cuts_operand(job, node, operand, axis)) {
            job->axes[id] = axis;
            job->origins[id] = id;
            job->balances[id] = is_product(node) ? 0 : gain_of(job, id, node->args[0]);
        }
}

double tw_collective_cycles(const tw_cutting *cutting, tw_id id, double laps) {
    const tw_chip *chip = cutting->chip;
    double parts = (double)cutting->parts;
    double bytes = (double)tw_type_bytes(&tw_node_at(cutting->graph, id)->type);
    return laps * (parts - 1) *
           ((double)chip->link.latency + bytes / parts * chip->clock / chip->link.bandwidth);
}

/* An all-reduce after a product is the price of any split by tensor, and so not counted. */
static void settle_accounts(chooser *job, tw_id id, bool *is_gathered) {
    const tw_node *node = tw_node_at(job->graph, id);
    bool is_steady = job->cutting->is_steady;
    if (job->axes[id] != TW_UNCUT && tw_node_macs(job->graph, id))
        *balance_of(job, id) += gain_of(job, id, node->args[1]);
    else if (job->axes[id] == TW_SUMMED && !is_steady)
        *balance_of(job, id) -= tw_collective_cycles(job->cutting, id, 2);
    for (int i = 0; i < node->arg_count; i++) {
        tw_id arg = node->args[i];
        if (job->axes[arg] < 0 || is_gathered[arg] ||
            job->axes[arg] ==
                tw_operand_axis(job->graph, node, i, job->axes[id], job->cutting->parts))
            continue;
        is_gathered[arg] = true;
        if (!is_steady)
            *balance_of(job, arg) -= tw_collective_cycles(job->cutting, arg, 1);
        else if (!is_table_lookup(job, arg))
            *balance_of(job, arg) = -INFINITY;
    }
}

/* Returns whether another cut has turned out wasted. */
static bool sweep(tw_arena *arena, chooser *job) {
    const tw_graph *graph = job->graph;
    bool *is_gathered = TW_NEW(arena, bool, graph->nodes.count), has_waste = false;
    job->balances = TW_NEW(arena, double, graph->nodes.count);
    tw_id batch = graph->inputs.count ? graph->inputs.items[0].node : TW_NONE;
    for (tw_id id = 0; id < graph->nodes.count; id++) {
        const tw_type *type = &tw_node_at(graph, id)->type;
        job->axes[id] = TW_UNCUT;
        job->origins[id] = job->partners[id] = id;
        follow_operands(job, id);
        if (id == batch && !job->cutting->cuts_weights && type->rank && tw_elements(type) &&
            type->dims[0] % job->cutting->parts == 0)
            job->axes[id] = 0;
        begin_cut(job, id);
        settle_accounts(job, id, is_gathered);
    }
    for (tw_id id = 0; id < graph->nodes.count; id++)
        if (job->origins[id] == id && job->axes[id] >= 0 && *balance_of(job, id) < 0 &&
            id != batch) {
            job->wasted[id] |= job->cutting->is_steady ? 1U << job->axes[id] : ~0U;
            has_waste = true;
        }
    return has_waste;
}

int *tw_choose_axes(tw_arena *arena, const tw_cutting *cutting) {
    int count = cutting->graph->nodes.count;
    chooser job = {cutting,
                   cutting->graph,
                   TW_NEW(arena, int, count),
                   TW_NEW(arena, tw_id, count),
                   TW_NEW(arena, unsigned, count),
                   .partners = TW_NEW(arena, tw_id, count)};
    int rounds = cutting->is_steady ? MOST_STEADY_ROUNDS : MOST_ROUNDS;
    for (int round = 1; sweep(arena, &job) && round < rounds; round++)
        continue;
    return job.axes;
}
