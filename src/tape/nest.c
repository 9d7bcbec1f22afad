#include "tape/nest.h"

#include "base/integer.h"
#include "graph/evaluate.h"
#include "kernels/contract.h"
#include "kernels/copy.h"
#include "tape/nest_access.h"

#include <string.h>

struct tw_host_nest {
    const tw_nest *nest;
    const char *layer;
    tw_box box; /* the axes that are loops */
    tw_dtype sum_type;
    tw_host_access a, b, indices, *inputs, *outputs;
    const void *packed_b;
    int64_t workspace;
};

tw_fusion_rules tw_host_fusion_rules(void) {
    return (tw_fusion_rules){.policy = TW_FUSION_MAX,
                             .longest_row = TW_MAX_ELEMENTS,
                             .longest_contraction_row = 0,
                             .view_constants = true,
                             .most_inputs = TW_MAX_OPERANDS};
}

int tw_host_chain_length(const tw_graph *graph, const tw_nests *nests, int first) {
    (void)graph, (void)nests, (void)first;
    return 1;
}

static tw_status materialise(tw_arena *arena, tw_cpu *cpu, const tw_graph *graph,
                             tw_host_access *access, tw_error *err) {
    if (!tw_node_at(graph, access->node)->is_constant)
        return TW_OK;
    tw_tensor value;
    TW_TRY(tw_materialise(arena, cpu, graph, access->node, &value, err));
    access->constant = value.data;
    return TW_OK;
}

static tw_contraction contraction_of(const tw_host_nest *host) {
    return (tw_contraction){.box = host->box,
                            .summed = host->nest->summed,
                            .a = host->a.operand,
                            .b = host->b.operand,
                            .c.dtype = host->sum_type,
                            .packed_b = host->packed_b};
}

/* Constant weights are kept only in their packed form, if they have one. */
static tw_status prepare_weights(tw_arena *arena, tw_cpu *cpu, const tw_graph *graph,
                                 tw_host_nest *host, tw_error *err) {
    tw_arena *unpacked = tw_arena_create(arena);
    TW_TRY(materialise(unpacked, cpu, graph, &host->b, err));
    if (!host->b.constant)
        return TW_OK;
    tw_contraction job = contraction_of(host);
    job.b = tw_host_operand(cpu, &host->b, NULL, NULL);
    host->packed_b = tw_contract_pack(arena, cpu, &job);
    if (host->packed_b)
        tw_arena_destroy(unpacked);
    return TW_OK;
}

static tw_status prepare_read(tw_arena *arena, tw_cpu *cpu, const tw_graph *graph,
                              tw_host_nest *host, const tw_access *access, tw_host_access *read,
                              tw_error *err) {
    *read = tw_host_access_of(arena, graph, host->nest, access);
    host->workspace += read->workspace; /* a nest has one access with windows at most */
    return materialise(arena, cpu, graph, read, err);
}

tw_status tw_host_nest_prepare(tw_arena *arena, tw_cpu *cpu, const tw_graph *graph,
                               const tw_nest *nests, int count, tw_host_nest **prepared,
                               tw_error *err) {
    (void)count;
    const tw_nest *nest = nests;
    const tw_node *anchor = tw_node_at(graph, nest->anchor);
    bool contracts = nest->kind == TW_NEST_CONTRACTION;
    if (nest->kind == TW_NEST_OPAQUE || (contracts && nest->row))
        return tw_fail(err, TW_INTERNAL, "a nest was not fused by the host's rules");
    tw_host_nest *host = *prepared = TW_NEW(arena, tw_host_nest, 1);
    host->nest = nest;
    bool has_layer = anchor->layer >= 0 && anchor->layer < graph->layers.count;
    host->layer = has_layer ? graph->layers.items[anchor->layer].name : graph->name;
    host->sum_type = anchor->type.dtype;
    host->box.rank = nest->kept + nest->row + nest->summed;
    for (int i = 0; i < host->box.rank; i++)
        host->box.extents[i] = nest->axes[i].extent;
    host->inputs = TW_NEW(arena, tw_host_access, nest->input_count);
    host->outputs = TW_NEW(arena, tw_host_access, nest->output_count);
    for (int i = contracts; i < nest->input_count; i++)
        TW_TRY(prepare_read(arena, cpu, graph, host, &nest->inputs[i], &host->inputs[i], err));
    for (int i = 0; i < nest->output_count; i++)
        host->outputs[i] = tw_host_access_of(arena, graph, nest, &nest->outputs[i]);
    if (nest->kind == TW_NEST_INDEXED)
        return prepare_read(arena, cpu, graph, host, &nest->indices, &host->indices, err);
    if (!contracts)
        return TW_OK;
    TW_TRY(prepare_read(arena, cpu, graph, host, &nest->a, &host->a, err));
    host->b = tw_host_access_of(arena, graph, nest, &nest->b);
    return prepare_weights(arena, cpu, graph, host, err);
}

int64_t tw_host_nest_workspace(const tw_host_nest *nest) {
    return nest->workspace;
}

static tw_status run_indexed(tw_cpu *cpu, const tw_host_nest *host, const tw_operand *indices,
                             const tw_operand *from, const tw_operand *to, tw_error *err) {
    const tw_nest *nest = host->nest;
    int indexed = nest->rank - 1, along = indexed;
    for (int i = 0; i < host->box.rank; i++)
        along = indices->strides[i] ? i : along;
    tw_box slice = host->box;
    int64_t count = along == indexed ? 1 : slice.extents[along], elements = 1;
    slice.extents[along] = 1;
    for (int i = 0; i < slice.rank; i++)
        elements *= slice.extents[i];
    int64_t size = nest->axes[indexed].extent;
    tw_operand source = *from, target = *to;
    for (int64_t j = 0; j < count; j++) {
        int64_t index =
            tw_load_scalar(indices->dtype, indices->data, j * indices->strides[along]).integer;
        if (index < -size || index >= size)
            return tw_fail(err, TW_BAD_INPUT,
                           "layer '%s': index %" PRId64 " is out of range for an axis of %" PRId64,
                           host->layer, index, size);
        index += index < 0 ? size : 0;
        source.data = tw_element_at(from->data, from->dtype,
                                    j * from->strides[along] + index * from->strides[indexed]);
        target.data = tw_element_at(to->data, to->dtype,
                                    j * to->strides[along] + index * to->strides[indexed]);
        if (elements == 1 && from->dtype == to->dtype)
            memcpy(target.data, source.data, tw_dtypes[to->dtype].size);
        else
            tw_copy(cpu, &slice, &target, &source);
    }
    return TW_OK;
}

tw_status tw_host_nest_run(tw_cpu *cpu, const tw_host_nest *host, void *const *addresses,
                           void *workspace, tw_error *err) {
    const tw_nest *nest = host->nest;
    tw_operand inputs[TW_MAX_OPERANDS], outputs[TW_MAX_OPERANDS];
    for (int i = nest->kind == TW_NEST_CONTRACTION; i < nest->input_count; i++)
        inputs[i] = tw_host_operand(cpu, &host->inputs[i], addresses, workspace);
    for (int i = 0; i < nest->output_count; i++)
        outputs[i] = tw_host_operand(cpu, &host->outputs[i], addresses, NULL);
    if (nest->kind == TW_NEST_INDEXED) {
        tw_operand indices = tw_host_operand(cpu, &host->indices, addresses, NULL);
        return run_indexed(cpu, host, &indices, inputs, outputs, err);
    }
    if (nest->kind == TW_NEST_FORMULA) {
        tw_formula_run(cpu, &nest->formula, &host->box, nest->row, inputs, outputs);
        return TW_OK;
    }
    tw_contraction job = contraction_of(host);
    job.a = tw_host_operand(cpu, &host->a, addresses, workspace);
    if (!job.packed_b)
        job.b = tw_host_operand(cpu, &host->b, addresses, NULL);
    job.epilogue = &(tw_epilogue){&nest->formula, inputs, outputs};
    tw_contract(cpu, &job);
    return TW_OK;
}
