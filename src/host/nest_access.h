/* A nest's accesses as operands of the kernels. Windows become overlapping strides, over a padded
 * copy if they reach outside their node. */
#ifndef TW_HOST_NEST_ACCESS_H
#define TW_HOST_NEST_ACCESS_H

#include "nest/nest.h"

typedef struct {
    tw_id node;
    void *constant; /* the node's value, if it is one */
    int64_t offset;
    tw_operand operand;            /* without its address */
    struct tw_padded_copy *padded; /* or NULL */
    int64_t workspace;             /* bytes of the padded copy */
} tw_host_access;

/* Leaves `constant` to the caller. */
tw_host_access tw_host_access_of(tw_arena *arena, const tw_graph *graph, const tw_nest *nest,
                                 const tw_access *access);

/* Makes the padded copy, if there is one, in `workspace`. */
tw_operand tw_host_operand(tw_cpu *cpu, const tw_host_access *access, void *const *addresses,
                           void *workspace);

#endif
