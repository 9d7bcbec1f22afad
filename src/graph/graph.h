/* The graph: a list of primitives in which operands come before their users. */
#ifndef TW_GRAPH_GRAPH_H
#define TW_GRAPH_GRAPH_H

#include "base/integer.h"
#include "base/list.h"
#include "base/table.h"
#include "kernels/functions.h"
#include "tensor/tensor.h"

typedef int32_t tw_id;
#define TW_NONE ((tw_id)-1)
typedef TW_LIST(tw_id) tw_ids;

#define TW_MAX_SPATIAL 3
#define TW_MAX_NODES (1 << 21)
#define TW_MAX_NESTING 32      /* of IF and LOOP bodies */
#define TW_MAX_TRIPS (1 << 22) /* of all the LOOPs in one run */

/* Constants up to this size are folded. The passes read no larger ones but masks. */
#define TW_SMALL_ELEMENTS 64

typedef enum {
    TW_OP_INPUT,
    TW_OP_CONSTANT,
    TW_OP_IOTA,      /* the index along `axis` */
    TW_OP_MAP,       /* `fn` of operands that all have the result's shape */
    TW_OP_REDUCE,    /* reduced dimensions stay, with size 1 */
    TW_OP_SCAN,      /* inclusive, forwards */
    TW_OP_MATMUL,    /* [batch..., m, k] by [batch..., k, n], with equal batch dimensions */
    TW_OP_CONV,      /* [n, spatial..., c] by [taps..., c / groups, o] gives [n, spatial..., o] */
    TW_OP_WINDOW,    /* reduces windows of [n, spatial..., c], padded with the identity */
    TW_OP_RESHAPE,   /* this and the next three are views */
    TW_OP_TRANSPOSE, /* result dimension i is operand dimension order[i] */
    TW_OP_SLICE,
    TW_OP_BROADCAST, /* same rank; dimensions of size 1 grow */
    TW_OP_PAD,
    TW_OP_CONCAT,
    TW_OP_GATHER,     /* data, indices[j] along `axis`; a negative index counts from the end */
    TW_OP_SCATTER,    /* data, indices[j], updates shaped as that gather's result */
    TW_OP_SORT,       /* the int64 indices that sort along an axis, stably */
    TW_OP_SUPPRESS,   /* see tw_suppress */
    TW_OP_IF,         /* condition, then the inputs of both bodies */
    TW_OP_LOOP,       /* see tw_loop */
    TW_OP_RESULT,     /* output `index` of an IF or a LOOP */
    TW_OP_COLLECTIVE, /* between chips; only in a graph that has been sharded */
    TW_OP_COUNT
} tw_op;

/* Where a constant's elements come from. Nothing but execution and emission reads a large one. */
typedef struct {
    /* An absent one has only a shape, and its `seed` tells it from the others. */
    enum { TW_DATA_BYTES, TW_DATA_FILE, TW_DATA_SEEDED, TW_DATA_ABSENT } kind;
    const void *bytes; /* often inside a mapped model, and then unaligned */
    const char *path;  /* opened only when the values are needed */
    int64_t offset;
    uint64_t seed;
    double mean, deviation;
} tw_data;

/* Output position p reads, for tap t, position p * stride + t * dilation - before of the operand
 * with `spread - 1` zeros between its elements. Only a convolution's spread may exceed 1. */
typedef struct {
    int64_t taps, stride, dilation, before, after, spread;
} tw_window;

/* `size` chips whose numbers lie `stride` apart. Every chip is in one such group. */
typedef struct {
    int64_t size, stride;
} tw_chip_group;

typedef enum {
    TW_SHARD, /* each chip takes its own piece of what all have */
    TW_ALL_GATHER,
    TW_REDUCE_SCATTER,
    TW_ALL_REDUCE,
    TW_COLLECTIVE_COUNT
} tw_collective_kind;

typedef struct {
    tw_collective_kind kind;
    tw_chip_group group;
    int axis; /* along which the pieces lie */
    tw_reduction reduction;
} tw_collective;

typedef struct tw_graph tw_graph;

typedef struct {
    tw_op op;
    int arg_count;
    const tw_id *args;
    tw_type type;
    const char *name; /* the source's name for this value, or NULL */
    int layer;        /* the source operator, in the graph's layers */
    bool is_constant; /* depends on no input: a recipe, evaluated only when it is needed */
    union {
        const tw_data *data;
        int axis; /* IOTA, CONCAT, GATHER */
        int index;
        tw_fn fn;
        int order[TW_MAX_RANK];
        tw_collective collective;
        struct {
            tw_reduction kind;
            unsigned axes; /* a bit each; a scan has one */
        } reduce;
        struct {
            tw_window along[TW_MAX_SPATIAL];
            int64_t groups;    /* CONV */
            tw_reduction kind; /* WINDOW */
        } window;
        struct {
            int64_t start[TW_MAX_RANK], step[TW_MAX_RANK];
        } slice;
        struct {
            int64_t before[TW_MAX_RANK], between[TW_MAX_RANK]; /* never negative */
            tw_scalar value;
        } pad;
        struct {
            int axis;
            bool combines; /* with `kind`; otherwise the last update of a place wins */
            tw_reduction kind;
        } scatter;
        struct {
            int axis;
            bool descending;
        } sort;
        struct {
            const tw_graph *bodies[2];
            int carried;
        } control;
    };
} tw_node;

typedef struct {
    const char *name;  /* as the user knows it */
    const char *kind;  /* "Conv" */
    tw_ratio sparsity; /* of its weights; 0:0 if the model does not say */
    /* On a chip no stage or fetch spans two sections, so that each can be timed once and counted as
     * often as it occurs. */
    int section;
} tw_layer;

typedef struct {
    const char *name;
    tw_id node;
} tw_port;

typedef TW_LIST(tw_port) tw_ports;

typedef enum { TW_SIZE_MEASURED, TW_SIZE_STATED, TW_SIZE_LARGEST } tw_size_source;

/* A size that depends on data. The graph's shapes are made for `size`, and its results are right
 * only in a run in which `node`, an int64 scalar, comes to that. */
typedef struct {
    const char *name, *kind; /* of its layer; the name is unique among sizes */
    tw_id node;
    int64_t size;
    int64_t bound; /* the user's, or INT64_MAX */
    tw_size_source source;
} tw_data_size;

typedef TW_LIST(tw_data_size) tw_data_sizes;

struct tw_graph {
    tw_arena *arena;
    const char *name;
    TW_LIST(tw_node) nodes;
    TW_LIST(tw_layer) layers;
    tw_ports inputs, outputs;
    tw_ports aliases;    /* further names of values that have one already */
    tw_data_sizes sizes; /* each depends only on earlier ones */
    int nesting;         /* how deep its IF and LOOP bodies go */
};

tw_graph *tw_graph_create(tw_arena *arena, const char *name);

/* A graph to add to, with the same node numbers. It shares constants and names with `graph`. */
tw_graph *tw_graph_copy(tw_arena *arena, const tw_graph *graph);

/* Adding a node moves the others, so do not keep this across a call of the builder. */
static inline const tw_node *tw_node_at(const tw_graph *graph, tw_id id) {
    return &graph->nodes.items[id];
}

static inline bool tw_is_view(tw_op op) {
    return op >= TW_OP_RESHAPE && op <= TW_OP_BROADCAST;
}

static inline int tw_body_count(const tw_node *node) {
    return node->op == TW_OP_IF ? 2 : node->op == TW_OP_LOOP;
}

/* The input, output or other value of that name. Fails with the nearest name. Takes time linear in
 * the graph. */
tw_status tw_require_value(const tw_graph *graph, const char *name, tw_id *id, tw_error *err);

/* Its error, for a model whose values have those `names`. */
tw_status tw_refuse_value(const char *name, const tw_strings *names, tw_error *err);

/* By name, what tw_require_value gives. */
tw_table tw_index_values(tw_arena *arena, const tw_graph *graph);

/* A value that has a name keeps it, and gains this one as an alias. The name is not copied. */
void tw_add_name(tw_graph *graph, tw_id id, const char *name);

/* Prepends a node's layer to an error: "layer 'fc' (Gemm): ". */
tw_status tw_layer_context(const tw_graph *graph, tw_id id, tw_error *err);

/* The trips of a LOOP that constants alone decide, or -1. The graph is optimised. */
int64_t tw_known_trips(const tw_graph *graph, const tw_node *loop);
/* The most trips of a LOOP, or -1 if that is no constant. */
int64_t tw_trip_limit(const tw_graph *graph, const tw_node *loop);

/* Multiply-accumulates of a MATMUL or CONV, padding included and spread zeros not; otherwise 0. */
int64_t tw_node_macs(const tw_graph *graph, tw_id id);

/* Roughly what a node costs to evaluate, without its bodies, in operations on one element.
 * Saturates. */
int64_t tw_node_work(const tw_graph *graph, const tw_node *node);

#endif
