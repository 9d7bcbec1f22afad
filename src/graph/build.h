/* Building graphs. The first fault sticks: from then on every call returns TW_NONE, so that a
 * lowering is one expression with one check after it. The builder infers and checks types, drops
 * views that change nothing, and evaluates small nodes whose operands are all known. It leaves
 * alone the users of a named floating-point constant, which may yet be trained. */
#ifndef TW_GRAPH_BUILD_H
#define TW_GRAPH_BUILD_H

#include "graph/evaluate.h"
#include "graph/numbering.h"

typedef struct {
    tw_graph *graph;
    tw_error *err;
    tw_status status;
    int layer;
    bool folds_weights;      /* named constants are final */
    tw_numbering *numbering; /* if set, a node equal to an earlier one is that one */
    tw_evaluator *evaluator; /* created on first use */
} tw_builder;

tw_builder tw_builder_create(tw_graph *graph, tw_error *err);
/* For the body of an IF or a LOOP, which shares the outer builder's limit on folding. */
tw_builder tw_body_builder(tw_builder *outer, tw_graph *body);

/* Records the first fault, and returns TW_NONE. */
tw_id tw_build_fail(tw_builder *b, tw_status status, const char *format, ...) TW_PRINTF(3);
void tw_build_vfail(tw_builder *b, tw_status status, const char *format, va_list args)
    TW_VPRINTF(3);

/* Later nodes belong to this layer. */
void tw_begin_layer(tw_builder *b, const char *name, const char *kind);

/* Names a value. One that has a name keeps it, and gains this one as an alias. */
void tw_name_value(tw_builder *b, tw_id id, const char *name);

/* An f32 scalar for TW_NONE, so that a lowering may go on after a fault. */
tw_type tw_type_of(const tw_builder *b, tw_id id);

/* Any primitive. The type is inferred, except what only the caller can say (a reshape's dims,
 * a cast's element type). The node joins the builder's layer. */
tw_id tw_add_node(tw_builder *b, const tw_node *node);

/* The value of a constant node. Returns false, with no fault, for any other. It is a fault if all
 * such values together take too much work. */
bool tw_known_value(tw_builder *b, tw_id id, tw_tensor *value);

tw_id tw_input(tw_builder *b, const char *name, const tw_type *type);
void tw_output(tw_builder *b, const char *name, tw_id value);

/* `data` is copied, but not the bytes that it points at, which must outlive the graph. */
tw_id tw_constant(tw_builder *b, const tw_type *type, const tw_data *data);
tw_id tw_number(tw_builder *b, tw_dtype dtype, double value); /* rank 0 */
tw_id tw_scalar_constant(tw_builder *b, tw_dtype dtype, tw_scalar value);
tw_id tw_full(tw_builder *b, const tw_type *type, double value);
tw_id tw_integers(tw_builder *b, int64_t count, const int64_t *values); /* int64[count], copied */
tw_id tw_iota(tw_builder *b, const tw_type *type, int axis);

/* Operands broadcast as in NumPy; their element types must agree. */
tw_id tw_unary(tw_builder *b, tw_fn fn, tw_id x);
tw_id tw_binary(tw_builder *b, tw_fn fn, tw_id x, tw_id y);
tw_id tw_binary_number(tw_builder *b, tw_fn fn, tw_id x, double y);
tw_id tw_select(tw_builder *b, tw_id condition, tw_id x, tw_id y);
tw_id tw_cast(tw_builder *b, tw_id x, tw_dtype dtype);

tw_id tw_reduce(tw_builder *b, tw_reduction kind, tw_id x, unsigned axes);
tw_id tw_scan(tw_builder *b, tw_reduction kind, tw_id x, int axis);

/* As NumPy's matmul. In this and tw_conv, 8- and 16-bit integers of either sign give int32. */
tw_id tw_matmul(tw_builder *b, tw_id x, tw_id y);
/* One window per spatial dimension; a convolution's taps come from its weights. */
tw_id tw_conv(tw_builder *b, tw_id x, tw_id weights, const tw_window *along, int64_t groups);
tw_id tw_window_reduce(tw_builder *b, tw_reduction kind, tw_id x, const tw_window *along);

tw_id tw_reshape(tw_builder *b, tw_id x, int rank, const int64_t *dims);
tw_id tw_transpose(tw_builder *b, tw_id x, const int *order);
tw_id tw_slice(tw_builder *b, tw_id x, const int64_t *start, const int64_t *step,
               const int64_t *dims);
tw_id tw_slice_axis(tw_builder *b, tw_id x, int axis, int64_t start, int64_t count);
/* As NumPy's broadcast_to. */
tw_id tw_broadcast(tw_builder *b, tw_id x, int rank, const int64_t *dims);
/* Negative padding crops. `between` may be NULL. */
tw_id tw_pad(tw_builder *b, tw_id x, const int64_t *before, const int64_t *after,
             const int64_t *between, tw_scalar value);
tw_id tw_concat(tw_builder *b, int count, const tw_id *pieces, int axis);

/* As NumPy's take: indices of any rank. One out of range is an error when the graph runs. */
tw_id tw_gather(tw_builder *b, tw_id data, tw_id indices, int axis);
/* The inverse of that gather. With `combine` NULL, updates replace. */
tw_id tw_scatter(tw_builder *b, tw_id data, tw_id indices, tw_id updates, int axis,
                 const tw_reduction *combine);
tw_id tw_sort(tw_builder *b, tw_id x, int axis, bool descending);
/* Goes through each list of f32 boxes [lists, n, 4], given as their low and then their high corner.
 * A box stays if `may_stay` [lists, n] allows, and its intersection over union with each that
 * stayed before is at most `overlap`. Gives their places, int64 [lists, room], filled up with -1.
 */
tw_id tw_suppress(tw_builder *b, tw_id boxes, tw_id may_stay, tw_id overlap, int64_t room);

/* Both bodies take `args` as their inputs and give equal types. Read outputs with tw_result_of. */
tw_id tw_if(tw_builder *b, tw_id condition, const tw_graph *then_body, const tw_graph *else_body,
            int count, const tw_id *args);
/* Runs `body` while its condition holds, at most `limit` (int64) times. Of `args`, the first
 * `carried` are replaced on each trip and the rest stay fixed. The body takes the trip number and
 * all of `args`, and gives the next condition and the carried values, which are the results. */
tw_id tw_loop(tw_builder *b, tw_id limit, tw_id condition, const tw_graph *body, int carried,
              int count, const tw_id *args);
tw_id tw_result_of(tw_builder *b, tw_id control, int index);

/* Canonical spellings of what every front end needs. */
tw_id tw_mean(tw_builder *b, tw_id x, unsigned axes);
tw_id tw_softmax(tw_builder *b, tw_id x, unsigned axes);
tw_id tw_log_softmax(tw_builder *b, tw_id x, unsigned axes);
/* (x - mean) / sqrt(variance + epsilon); with `centre` false, x / sqrt(mean square + epsilon). */
tw_id tw_normalise(tw_builder *b, tw_id x, unsigned axes, double epsilon, bool centre);
tw_id tw_gelu(tw_builder *b, tw_id x, bool by_tanh);
/* Multiplies one axis of `x` by a matrix of any type, [new rows, old rows]. */
tw_id tw_mix_rows(tw_builder *b, tw_id mixture, tw_id x, int axis);

#endif
