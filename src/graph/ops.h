/* The table of primitives, which the builder, the evaluator, the passes and the text form read. */
#ifndef TW_GRAPH_OPS_H
#define TW_GRAPH_OPS_H

#include "graph/graph.h"
#include "kernels/operand.h"

/* Checks a node against its operands in `graph`, and completes its type. */
typedef tw_status tw_infer(const tw_graph *graph, tw_node *node, tw_error *err);
/* Computes a result that is not empty. */
typedef tw_status tw_compute(tw_cpu *cpu, const tw_node *node, const tw_tensor *args, void *result,
                             tw_error *err);

typedef enum {
    TW_FIELD_INT,
    TW_FIELD_INT64,
    TW_FIELD_BOOL,
    TW_FIELD_AXES,
    TW_FIELD_FN,
    TW_FIELD_REDUCTION,
    TW_FIELD_SCALAR
} tw_field_kind;

/* One attribute of a node: a member of its union. */
typedef struct {
    const char *name;
    tw_field_kind kind;
    size_t offset;
    enum { TW_FIELD_ONCE, TW_FIELD_PER_DIMENSION, TW_FIELD_PER_WINDOW } repeat;
    int64_t usual; /* what the text form leaves out */
} tw_field;

#define TW_ANY_ARITY (-1)

typedef struct {
    const char *name;
    int arity;
    tw_infer *infer;
    tw_compute *compute;    /* NULL for inputs, constants and control */
    const tw_field *fields; /* ended by one without a name; may be NULL */
} tw_op_info;

extern const tw_op_info tw_ops[TW_OP_COUNT];

/* A map's is its function's. */
const char *tw_op_name(const tw_node *node);

int tw_field_count(const tw_field *field, const tw_node *node);
int64_t tw_field_get(const tw_field *field, const tw_node *node, int index);
void tw_field_set(const tw_field *field, tw_node *node, int index, int64_t value);

/* infer.c */
tw_infer tw_infer_given, tw_infer_iota, tw_infer_map, tw_infer_reduce, tw_infer_scan,
    tw_infer_matmul, tw_infer_conv, tw_infer_window, tw_infer_reshape, tw_infer_transpose,
    tw_infer_slice, tw_infer_broadcast, tw_infer_pad, tw_infer_concat, tw_infer_gather,
    tw_infer_scatter, tw_infer_sort, tw_infer_suppress, tw_infer_if, tw_infer_loop, tw_infer_result;

tw_infer tw_infer_collective; /* collective.c */

/* Refuses a type that no graph may hold. */
tw_status tw_check_type(const tw_type *type, tw_error *err);

/* compute.c. A map's operands may have size 1 where its result has more. */
tw_compute tw_compute_iota, tw_compute_map, tw_compute_reduce, tw_compute_sums, tw_compute_view,
    tw_compute_pad, tw_compute_concat, tw_compute_indexed, tw_compute_sort;
/* A MATMUL, a CONV or a WINDOW, with its factors first rounded as tw_contraction's are. */
void tw_compute_rounded(tw_cpu *cpu, const tw_node *node, const tw_tensor *args, tw_dtype round_to,
                        void *result);
/* suppress.c */
tw_compute tw_compute_suppress;

#endif
