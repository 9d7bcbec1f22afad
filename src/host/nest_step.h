/* One nest, prepared for the kernels. */
#ifndef TW_HOST_NEST_STEP_H
#define TW_HOST_NEST_STEP_H

#include "host/constants.h"
#include "host/nest_access.h"
#include "kernels/winograd.h"

/* A step's operands: a, b, the formula's inputs, then its outputs. `indices` take a's place. */
enum {
    TW_STEP_A,
    TW_STEP_B,
    TW_STEP_INPUTS,
    TW_STEP_OPERANDS = TW_STEP_INPUTS + 2 * TW_MAX_OPERANDS
};

typedef struct {
    const tw_nest *nest;
    const tw_graph *graph;
    tw_box box; /* the axes that are loops */
    tw_dtype sum_type;
    int operand_count;
    tw_host_access *accesses; /* the node is TW_NONE where the nest has no such operand */
    const void *packed_b;
    bool has_small_a;
    tw_winograd_needs winograd; /* zero if it is not used */
    int64_t padded_bytes, workspace;
} tw_host_step;

tw_status tw_host_step_prepare(tw_host_constants *constants, const tw_graph *graph,
                               const tw_nest *nest, tw_host_step *step, tw_error *err);

void tw_host_step_operands(tw_cpu *cpu, const tw_host_step *step, void *const *addresses,
                           void *workspace, tw_operand *operands);

/* A formula or a contraction, over the step's box or a part of it. */
void tw_host_step_compute(tw_cpu *cpu, const tw_host_step *step, const tw_box *box,
                          const tw_operand *operands, void *workspace);

tw_status tw_host_step_index(tw_cpu *cpu, const tw_host_step *step, const tw_operand *operands,
                             tw_error *err);

#endif
