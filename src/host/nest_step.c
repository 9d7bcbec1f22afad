#include "host/nest_step.h"

#include "base/integer.h"
#include "kernels/copy.h"

#include <string.h>

static bool is_constant(const tw_graph *graph, const tw_host_access *access) {
    return access->node != TW_NONE && tw_node_at(graph, access->node)->is_constant;
}

static tw_status materialise(tw_host_constants *constants, const tw_graph *graph,
                             tw_host_access *access, tw_error *err) {
    if (!is_constant(graph, access))
        return TW_OK;
    return tw_host_constant(constants, graph, access->node, &access->constant, err);
}

/* Stores a constant again if it is strided along the axis in which the output is contiguous, as a
 * depthwise convolution's weights are. */
static void follow_output(tw_host_constants *constants, const tw_graph *graph,
                          const tw_host_step *step, tw_host_access *input) {
    tw_cpu *cpu = constants->evaluator.cpu;
    const int64_t *output = step->nest->outputs->strides, *strides = input->operand.strides;
    tw_box box = step->box;
    int along = -1;
    for (int i = 0; i < box.rank; i++) {
        box.extents[i] = strides[i] ? box.extents[i] : 1;
        along = output[i] == 1 && box.extents[i] > 1 && strides[i] != 1 ? i : along;
    }
    if (along < 0)
        return;
    tw_operand from = tw_host_operand(cpu, input, NULL, NULL), to = {.dtype = from.dtype};
    int64_t elements = box.extents[along];
    to.strides[along] = 1;
    for (int i = box.rank - 1; i >= 0; i--) {
        if (i != along && strides[i]) {
            to.strides[i] = elements;
            elements *= box.extents[i];
        }
    }
    void **stored = tw_host_layout(constants, &(tw_constant_layout){.graph = graph,
                                                                    .node = input->node,
                                                                    .offset = input->offset,
                                                                    .box = box,
                                                                    .source = from,
                                                                    .reader = to});
    to.data = *stored;
    if (!to.data) {
        to.data = *stored = tw_alloc(constants->arena, elements, tw_dtypes[to.dtype].size);
        tw_copy(cpu, &box, &to, &from);
    }
    *input = (tw_host_access){.node = input->node, .constant = to.data, .operand = to};
}

static tw_status pack_weights(tw_host_constants *constants, const tw_graph *graph,
                              const tw_host_step *step, tw_contraction job, void **packed,
                              tw_error *err) {
    tw_cpu *cpu = constants->evaluator.cpu;
    tw_arena *unpacked = tw_arena_create(constants->arena);
    tw_host_access b = step->accesses[TW_STEP_B];
    tw_tensor value;
    TW_TRY(tw_evaluate_constant(unpacked, &constants->evaluator, graph, b.node, &value, err));
    b.constant = value.data;
    job.b = tw_host_operand(cpu, &b, NULL, NULL);
    if (step->winograd.weights) {
        *packed = tw_alloc(constants->arena, step->winograd.weights, 1);
        tw_winograd_weights(cpu, &job, *packed);
    } else {
        *packed = tw_contract_pack(constants->arena, cpu, &job);
    }
    tw_arena_destroy(unpacked);
    return TW_OK;
}

/* Unsigned values with no zero point to correct for are those of a ReLU, and mostly small. */
static bool has_no_zero_point(const tw_formula *formula) {
    for (const tw_step *step = formula->steps; step < formula->steps + formula->count; step++)
        if (step->kind == TW_STEP_MAP && step->args[0] == 0)
            return step->fn != TW_FN_SUB;
    return false;
}

/* Constant weights are kept only in their packed form, if they have one. */
static tw_status prepare_weights(tw_host_constants *constants, const tw_graph *graph,
                                 tw_host_step *step, tw_error *err) {
    tw_cpu *cpu = constants->evaluator.cpu;
    tw_host_access *b = &step->accesses[TW_STEP_B];
    tw_contraction job = {.box = step->box,
                          .summed = step->nest->summed,
                          .a = step->accesses[TW_STEP_A].operand,
                          .b = b->operand,
                          .c.dtype = step->sum_type};
    bool transforms = tw_winograd_suits(cpu, &job, &step->winograd);
    job.has_small_a = step->has_small_a =
        job.a.dtype == TW_U8 && !transforms && has_no_zero_point(&step->nest->formula);
    bool packs = transforms || tw_packing_pays(cpu, &job);
    if (!packs || !is_constant(graph, b))
        return materialise(constants, graph, b, err);
    void **packed = tw_host_layout(
        constants, &(tw_constant_layout){graph, b->node, b->offset, job.box, job.b, job.a,
                                         job.summed, step->sum_type, job.has_small_a});
    if (!*packed)
        TW_TRY(pack_weights(constants, graph, step, job, packed, err));
    step->packed_b = *packed;
    *b = (tw_host_access){.node = TW_NONE, .operand = b->operand};
    return TW_OK;
}

static const tw_access *access_at(const tw_nest *nest, int index) {
    bool contracts = nest->kind == TW_NEST_CONTRACTION;
    if (index == TW_STEP_A)
        return contracts ? &nest->a : nest->kind == TW_NEST_INDEXED ? &nest->indices : NULL;
    if (index == TW_STEP_B)
        return contracts ? &nest->b : NULL;
    index -= TW_STEP_INPUTS;
    if (index >= nest->input_count)
        return &nest->outputs[index - nest->input_count];
    return contracts && index == 0 ? NULL : &nest->inputs[index];
}

tw_status tw_host_step_prepare(tw_host_constants *constants, const tw_graph *graph,
                               const tw_nest *nest, tw_host_step *step, tw_error *err) {
    tw_arena *arena = constants->arena;
    bool contracts = nest->kind == TW_NEST_CONTRACTION;
    if (nest->kind == TW_NEST_OPAQUE || (contracts && nest->row))
        return tw_fail(err, TW_INTERNAL, "a nest was not fused by the host's rules");
    *step =
        (tw_host_step){.nest = nest,
                       .graph = graph,
                       .box.rank = nest->kept + nest->row + nest->summed,
                       .sum_type = tw_node_at(graph, nest->anchor)->type.dtype,
                       .operand_count = TW_STEP_INPUTS + nest->input_count + nest->output_count};
    for (int i = 0; i < step->box.rank; i++)
        step->box.extents[i] = nest->axes[i].extent;
    step->accesses = TW_NEW(arena, tw_host_access, step->operand_count);
    for (int i = 0; i < step->operand_count; i++) {
        const tw_access *access = access_at(nest, i);
        tw_host_access *host = &step->accesses[i];
        *host = access ? tw_host_access_of(arena, graph, nest, access)
                       : (tw_host_access){.node = TW_NONE};
        step->padded_bytes += host->workspace; /* a nest has one access with windows at most */
        if (i != TW_STEP_B && i < TW_STEP_INPUTS + nest->input_count)
            TW_TRY(materialise(constants, graph, host, err));
        if (host->constant && i >= TW_STEP_INPUTS && !access->windows &&
            nest->kind != TW_NEST_INDEXED)
            follow_output(constants, graph, step, host);
    }
    if (contracts)
        TW_TRY(prepare_weights(constants, graph, step, err));
    step->workspace = step->padded_bytes + step->winograd.workspace +
                      (step->packed_b ? 0 : step->winograd.weights);
    return TW_OK;
}

void tw_host_step_operands(tw_cpu *cpu, const tw_host_step *step, void *const *addresses,
                           void *workspace, tw_operand *operands) {
    for (int i = 0; i < step->operand_count; i++) {
        const tw_host_access *access = &step->accesses[i];
        operands[i] = access->node == TW_NONE ? access->operand
                                              : tw_host_operand(cpu, access, addresses, workspace);
    }
}

static tw_contraction contraction_of(const tw_host_step *step, const tw_box *box,
                                     const tw_operand *operands, tw_epilogue *epilogue) {
    const tw_operand *inputs = operands + TW_STEP_INPUTS;
    *epilogue = (tw_epilogue){&step->nest->formula, inputs, inputs + step->nest->input_count};
    return (tw_contraction){.box = *box,
                            .summed = step->nest->summed,
                            .a = operands[TW_STEP_A],
                            .b = operands[TW_STEP_B],
                            .c.dtype = step->sum_type,
                            .epilogue = epilogue,
                            .packed_b = step->packed_b,
                            .has_small_a = step->has_small_a};
}

void tw_host_step_compute(tw_cpu *cpu, const tw_host_step *step, const tw_box *box,
                          const tw_operand *operands, void *workspace) {
    const tw_nest *nest = step->nest;
    const tw_operand *inputs = operands + TW_STEP_INPUTS, *outputs = inputs + nest->input_count;
    if (nest->kind == TW_NEST_FORMULA) {
        tw_formula_run(cpu, &nest->formula, box, nest->row, inputs, outputs);
        return;
    }
    tw_epilogue epilogue;
    tw_contraction job = contraction_of(step, box, operands, &epilogue);
    if (!step->winograd.workspace) {
        tw_contract(cpu, &job);
        return;
    }
    char *tiles = (char *)workspace + step->padded_bytes,
         *weights = tiles + step->winograd.workspace;
    if (!step->packed_b)
        tw_winograd_weights(cpu, &job, weights);
    tw_winograd_run(cpu, &job, step->packed_b ? step->packed_b : weights, tiles);
}

tw_status tw_host_step_index(tw_cpu *cpu, const tw_host_step *step, const tw_operand *operands,
                             tw_error *err) {
    const tw_operand *indices = &operands[TW_STEP_A], *from = &operands[TW_STEP_INPUTS],
                     *to = from + 1;
    int indexed = step->nest->rank - 1, along = indexed;
    for (int i = 0; i < step->box.rank; i++)
        along = indices->strides[i] ? i : along;
    tw_box slice = step->box;
    int64_t count = along == indexed ? 1 : slice.extents[along];
    slice.extents[along] = 1;
    bool single = tw_box_volume(&slice, 0, slice.rank) == 1 && from->dtype == to->dtype;
    int64_t size = step->nest->axes[indexed].extent;
    tw_operand source = *from, target = *to;
    for (int64_t j = 0; j < count; j++) {
        int64_t index;
        if (tw_read_index(indices->dtype, indices->data, j * indices->strides[along], size, &index,
                          err) != TW_OK)
            return tw_layer_context(step->graph, step->nest->anchor, err);
        source.data = tw_element_at(from->data, from->dtype,
                                    j * from->strides[along] + index * from->strides[indexed]);
        target.data = tw_element_at(to->data, to->dtype,
                                    j * to->strides[along] + index * to->strides[indexed]);
        if (single)
            memcpy(target.data, source.data, tw_dtypes[to->dtype].size);
        else
            tw_copy(cpu, &slice, &target, &source);
    }
    return TW_OK;
}
