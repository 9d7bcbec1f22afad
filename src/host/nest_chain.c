#include "host/nest_chain.h"

#include "base/integer.h"
#include "host/nest.h"
#include "kernels/axis_set.h"
#include "kernels/cpu.h"
#include "nest/chains.h"

#include <stdlib.h>
#include <string.h>

enum { BLOCK_SCORES = 1 << 16, LEAST_ROWS = 96 };

/* The scores are rows of `length`, and each nest has a group of axes that counts through them. */
typedef struct {
    int64_t length;
    tw_axis_set rows[TW_CHAIN_STEPS];
} chain_shape;

/* False unless the group counts through whole rows in order, and the other axes stay in a row. */
static bool find_rows(const tw_nest *nest, const tw_access *scores, int64_t length,
                      tw_axis_set *rows) {
    tw_box box = {.rank = nest->rank};
    tw_operand operand = {0};
    int64_t reach = 0;
    tw_axis_set_clear(rows);
    for (int i = 0; i < nest->rank; i++) {
        box.extents[i] = nest->axes[i].extent;
        operand.strides[i] = scores->strides[i];
        if (i < nest->kept && scores->strides[i] >= length)
            tw_axis_set_add(rows, &box, i);
        else
            reach += (box.extents[i] - 1) * llabs(scores->strides[i]);
    }
    tw_axis_set_sort(rows, &operand);
    tw_run run = tw_axis_set_run(rows, &operand);
    return nest->rank == nest->kept + nest->row + nest->summed && scores->offset == 0 &&
           reach == length - 1 && rows->rank > 0 && run.length == rows->count && run.step == length;
}

static bool find_shape(const tw_nest *nests, chain_shape *shape) {
    const tw_access *scores[] = {nests[0].outputs, nests[1].outputs, &nests[2].a};
    shape->length = 1;
    for (int i = nests[1].kept; i < nests[1].rank; i++)
        shape->length *= nests[1].axes[i].extent;
    for (int i = 0; i < TW_CHAIN_STEPS; i++)
        if (shape->length < 2 || !find_rows(&nests[i], scores[i], shape->length, &shape->rows[i]) ||
            shape->rows[i].count != shape->rows[0].count)
            return false;
    return true;
}

/* So that the formula can overwrite the scores. */
static bool reads_as_it_writes(const tw_graph *graph, const tw_nest *nest, tw_id node) {
    const tw_access *output = nest->outputs;
    for (int i = 0; i < nest->input_count; i++)
        if (nest->inputs[i].node == node && nest->inputs[i].offset == output->offset &&
            memcmp(nest->inputs[i].strides, output->strides, nest->rank * sizeof(int64_t)) == 0)
            return tw_node_at(graph, node)->type.dtype ==
                   tw_node_at(graph, output->node)->type.dtype;
    return false;
}

/* Constant weights are packed for the whole nest, so they cannot be taken a part at a time. */
static bool multiplies_activations(const tw_graph *graph, const tw_nest *nest) {
    return nest->kind == TW_NEST_CONTRACTION && nest->summed == 1 &&
           !tw_node_at(graph, nest->b.node)->is_constant;
}

static bool is_chain(const tw_graph *graph, const tw_nest *chain, const bool *is_handed) {
    if (!multiplies_activations(graph, &chain[0]) || !multiplies_activations(graph, &chain[2]) ||
        chain[1].kind != TW_NEST_FORMULA || chain[0].output_count != 1 ||
        chain[1].output_count != 1)
        return false;
    tw_id scores = chain[0].outputs->node, weights = chain[1].outputs->node;

    chain_shape shape;
    return is_handed[scores] && is_handed[weights] && chain[2].a.node == weights &&
           reads_as_it_writes(graph, &chain[1], scores) && find_shape(chain, &shape);
}

const int *tw_host_chain_lengths(tw_arena *arena, const tw_graph *graph, const tw_nests *nests) {
    const bool *is_handed = tw_find_handovers(arena, graph, nests);
    int *lengths = TW_NEW(arena, int, nests->count);
    for (int i = 0; i < nests->count; i++) {
        bool chains =
            i + TW_CHAIN_STEPS <= nests->count && is_chain(graph, &nests->items[i], is_handed);
        lengths[i] = chains ? TW_CHAIN_STEPS : 1;
    }
    return lengths;
}

/* Blocks are even parts of the innermost axis, since the other operands change along the rest. */
typedef struct {
    const tw_host_step *steps;
    chain_shape shape;
    int64_t sequence, parts, block_bytes;
    tw_operand operands[TW_CHAIN_STEPS][TW_STEP_OPERANDS];
    const tw_cpu *cpu;
    char *workspace;
} chain_run;

static void plan_blocks(const tw_cpu *cpu, const tw_host_step *steps, chain_run *run) {
    run->steps = steps;
    run->cpu = cpu;
    find_shape(steps->nest, &run->shape);
    const tw_axis_set *rows = &run->shape.rows[0];
    run->sequence = rows->extents[rows->rank - 1];
    run->parts = tw_ceil_div(run->sequence, tw_max(LEAST_ROWS, BLOCK_SCORES / run->shape.length));
    int64_t elements = tw_ceil_div(run->sequence, run->parts) * run->shape.length;
    run->block_bytes =
        tw_round_up(tw_dtype_bytes(steps[2].accesses[TW_STEP_A].operand.dtype, elements), 64);
}

int64_t tw_chain_workspace(const tw_cpu *cpu, const tw_host_step *steps) {
    chain_run run;
    plan_blocks(cpu, steps, &run);
    return run.block_bytes * tw_pool_threads(cpu->pool);
}

static void run_step(const chain_run *run, tw_cpu *thread, int index, tw_subrange span,
                     char *scores) {
    const tw_host_step *step = &run->steps[index];
    const tw_axis_set *rows = &run->shape.rows[index];
    tw_id first_node = run->steps[0].nest->outputs->node,
          second_node = run->steps[1].nest->outputs->node;
    tw_operand operands[TW_STEP_OPERANDS];
    tw_box box = step->box;
    for (int64_t done = 0, count; done < span.count; done += count) {
        count = tw_axis_set_box(rows, (tw_subrange){span.first + done, span.count - done}, &box);
        for (int i = 0; i < step->operand_count; i++) {
            tw_id node = step->accesses[i].node;
            tw_operand *operand = &operands[i];
            *operand = run->operands[index][i];
            if (node == first_node || node == second_node)
                operand->data = tw_element_at(scores, operand->dtype, done * run->shape.length);
            else if (node != TW_NONE)
                *operand =
                    tw_operand_at(operand, tw_axis_set_offset(rows, operand, span.first + done));
        }
        tw_host_step_compute(thread, step, &box, operands, NULL);
    }
}

static void run_blocks(const void *context, tw_cpu *thread, int64_t first, int64_t end) {
    const chain_run *run = context;
    char *scores = run->workspace + (thread - run->cpu->threads) * run->block_bytes;
    for (int64_t block = first; block < end; block++) {
        tw_subrange span = tw_even_part(run->sequence, 1, run->parts, block % run->parts);
        span.first += block / run->parts * run->sequence;
        for (int i = 0; i < TW_CHAIN_STEPS; i++)
            run_step(run, thread, i, span, scores);
    }
}

void tw_chain_run(tw_cpu *cpu, const tw_host_step *steps, void *const *addresses, void *workspace) {
    chain_run run;
    plan_blocks(cpu, steps, &run);
    run.workspace = workspace;
    for (int i = 0; i < TW_CHAIN_STEPS; i++)
        tw_host_step_operands(cpu, &steps[i], addresses, NULL, run.operands[i]);
    tw_share_range(cpu, run.shape.rows[0].count / run.sequence * run.parts,
                   tw_box_volume(&steps->box, 0, steps->box.rank), run_blocks, &run);
}
