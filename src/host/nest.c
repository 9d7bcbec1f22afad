#include "host/nest.h"

#include "host/nest_chain.h"
#include "nest/convolution.h"

struct tw_host_nest {
    int count;
    tw_host_step *steps;
    int64_t workspace;
};

tw_status tw_host_nests(tw_arena *arena, const tw_graph *graph, tw_fusion policy, tw_nests *nests,
                        tw_error *err) {
    const tw_fusion_rules rules = {.fuses = policy == TW_FUSION_NONE ? 0 : TW_FUSES_MOST,
                                   .longest_row = TW_MAX_ELEMENTS,
                                   .longest_contraction_row = 0,
                                   .view_constants = true,
                                   .most_inputs = TW_MAX_OPERANDS};
    tw_nests fused;
    TW_TRY(tw_fuse(arena, graph, &rules, &fused, err));
    *nests = (tw_nests){0};
    for (int i = 0; i < fused.count; i++)
        tw_add_phases(arena, &fused.items[i], nests);
    return TW_OK;
}

tw_status tw_host_nest_prepare(tw_host_constants *constants, const tw_graph *graph,
                               const tw_nest *nests, int count, tw_host_nest **prepared,
                               tw_error *err) {
    tw_arena *arena = constants->arena;
    tw_host_nest *host = *prepared = TW_NEW(arena, tw_host_nest, 1);
    host->count = count;
    host->steps = TW_NEW(arena, tw_host_step, count);
    for (int i = 0; i < count; i++)
        TW_TRY(tw_host_step_prepare(constants, graph, &nests[i], &host->steps[i], err));
    host->workspace = count == TW_CHAIN_STEPS
                          ? tw_chain_workspace(constants->evaluator.cpu, host->steps)
                          : host->steps->workspace;
    return TW_OK;
}

int64_t tw_host_nest_workspace(const tw_host_nest *nest) {
    return nest->workspace;
}

tw_status tw_host_nest_run(tw_cpu *cpu, const tw_host_nest *nest, void *const *addresses,
                           void *workspace, tw_error *err) {
    const tw_host_step *step = nest->steps;
    if (nest->count == TW_CHAIN_STEPS) {
        tw_chain_run(cpu, step, addresses, workspace);
        return TW_OK;
    }
    tw_operand operands[TW_STEP_OPERANDS];
    tw_host_step_operands(cpu, step, addresses, workspace, operands);
    if (step->nest->kind == TW_NEST_INDEXED)
        return tw_host_step_index(cpu, step, operands, err);
    tw_host_step_compute(cpu, step, &step->box, operands, workspace);
    return TW_OK;
}
