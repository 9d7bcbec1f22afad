/* The constants that a tape reads. Each is stored once for each layout that is wanted of it,
 * however many instructions read it, as the steps of a recurrent layer do. */
#ifndef TW_HOST_CONSTANTS_H
#define TW_HOST_CONSTANTS_H

#include "graph/evaluate.h"

typedef struct {
    tw_arena *arena;
    tw_evaluator evaluator; /* its arena also holds the rest */
    tw_table places;        /* by node and layout, in `stored` */
    TW_LIST(void *) stored;
} tw_host_constants;

/* A node's elements from `offset` on, strided over a box, as the kernel that `reader` stands for
 * wants them. */
typedef struct {
    const tw_graph *graph;
    tw_id node;
    int64_t offset;
    tw_box box;
    tw_operand source, reader; /* without addresses */
    int summed;                /* of the box's axes; 0 unless it is packed for a product */
    tw_dtype sum_type;
    bool has_small_a;
} tw_constant_layout;

/* The values are in `arena`. `scratch` may die once the last one is stored. */
tw_host_constants tw_host_constants_create(tw_arena *arena, tw_arena *scratch, tw_cpu *cpu);

/* A constant node's elements, row-major. */
tw_status tw_host_constant(tw_host_constants *constants, const tw_graph *graph, tw_id node,
                           void **data, tw_error *err);

/* Where the address of that layout is kept, which is NULL until the caller sets it. It moves with
 * the next call of either function. */
void **tw_host_layout(tw_host_constants *constants, const tw_constant_layout *layout);

#endif
