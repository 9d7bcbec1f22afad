/* Evaluating nodes one at a time, with no fusion and no plan. */
#ifndef TW_GRAPH_EVALUATE_H
#define TW_GRAPH_EVALUATE_H

#include "base/lender.h"
#include "graph/graph.h"
#include "kernels/operand.h"

/* Computes a node that has operands, other than IF, LOOP and RESULT, into `result`. Allocates
 * nothing. Fails on an index out of range, naming the layer. */
tw_status tw_evaluate_node(tw_cpu *cpu, const tw_graph *graph, tw_id id, const tw_tensor *args,
                           void *result, tw_error *err);

/* Element `at` of a list of indices, as a place in a dimension of `size`. A negative one counts
 * from the end. */
tw_status tw_read_index(tw_dtype dtype, const void *indices, int64_t at, int64_t size,
                        int64_t *place, tw_error *err);

/* Counts a trip of a LOOP, which has `remaining` to go at most. Fails past TW_MAX_TRIPS, and at
 * once if nothing but its limit can stop the loop before that. */
tw_status tw_count_trip(const tw_graph *graph, tw_id loop, int64_t remaining, int64_t *trips,
                        tw_error *err);

/* What the evaluations of many constants share. It keeps a value that is needed a second time, so
 * that a long recipe is not worked through again for each of its steps. The caller sets the first
 * four members, and zeroes the rest. */
typedef struct {
    tw_arena *arena; /* for what it keeps; NULL to keep nothing */
    tw_cpu *cpu;
    int64_t most_work; /* in all, as tw_node_work counts it; 0 for no limit */
    tw_lender *lender; /* of the values' memory; may be NULL */
    int64_t work, trips;
    tw_table computed; /* by graph and node: 0, or 1 + its place in `kept` */
    TW_LIST(const tw_tensor *) kept;
} tw_evaluator;

/* The value of a constant node. It lives in `arena`, or in memory that the graph keeps. */
tw_status tw_evaluate_constant(tw_arena *arena, tw_evaluator *evaluator, const tw_graph *graph,
                               tw_id id, tw_tensor *value, tw_error *err);
/* The value of any node, from the graph's `inputs`. It fails at once if it needs one without data.
 * They may not change from one call to the next. */
tw_status tw_evaluate_value(tw_arena *arena, tw_evaluator *evaluator, const tw_graph *graph,
                            const tw_tensor *inputs, tw_id id, tw_tensor *value, tw_error *err);

/* Lets a caller take part in an evaluation. */
typedef struct {
    /* Gives a value that is not to be computed, or returns false. */
    bool (*recall)(void *context, tw_id id, tw_tensor *value);
    /* In place of tw_evaluate_node. `scratch` dies after the call. */
    tw_status (*compute)(void *context, tw_arena *scratch, tw_id id, const tw_tensor *args,
                         void *result, tw_error *err);
    void *context;
} tw_evaluation_hooks;

/* The value of a node, in `arena`, from those that the hooks recall, among them every input. It
 * takes only the processor and the lender of `like`. */
tw_status tw_evaluate_hooked(tw_arena *arena, const tw_evaluator *like, const tw_graph *graph,
                             const tw_evaluation_hooks *hooks, tw_id id, tw_tensor *value,
                             tw_error *err);

/* One constant alone. */
tw_status tw_materialise(tw_arena *arena, tw_cpu *cpu, const tw_graph *graph, tw_id id,
                         tw_tensor *value, tw_error *err);

/* Inputs and outputs are in the graph's order. */
tw_status tw_evaluate_graph(tw_arena *arena, tw_cpu *cpu, const tw_graph *graph,
                            const tw_tensor *inputs, tw_tensor *outputs, tw_error *err);

#endif
