/* A Tile Operation Graph: PyTorchSim's description of one kernel's timing. docs/tog.md has the
 * rules. */
#ifndef TW_COMPAT_TOG_GRAPH_H
#define TW_COMPAT_TOG_GRAPH_H

#include "base/text.h"
#include "formats/onnx/proto.h"

#define TW_TOG_MAX_DEPTH 32
#define TW_TOG_RANK 4
#define TW_TOG_MAX_TERMS 64
/* Of addresses, extents and strides. */
#define TW_TOG_LARGEST ((int64_t)1 << 61)
#define TW_TOG_MOST_CYCLES ((int64_t)1 << 48)
#define TW_TOG_NO_LOOP (-1)
/* Metadata of our own, which TOGSim ignores. */
#define TW_TOG_SIZE_UNIT_KEY "element_size_unit"

typedef enum {
    TW_TOG_LOOP,
    TW_TOG_LOOP_END,
    TW_TOG_LOAD,
    TW_TOG_STORE,
    TW_TOG_WAIT,
    TW_TOG_COMPUTE,
    TW_TOG_STONNE,
    TW_TOG_TRACE_LOAD,
    TW_TOG_TRACE_STORE,
    TW_TOG_TRACE_COMPUTE,
    TW_TOG_KINDS
} tw_tog_kind;

typedef enum { TW_TOG_OUTER, TW_TOG_ACCUMULATION, TW_TOG_INNER, TW_TOG_PLAIN } tw_tog_loop_type;
typedef enum { TW_TOG_VECTOR, TW_TOG_MATMUL, TW_TOG_PRELOAD } tw_tog_compute_type;

/* What a file's element_size counts: bytes until April 2026, and bits since. */
typedef enum { TW_TOG_UNSTATED, TW_TOG_BITS, TW_TOG_BYTES } tw_tog_size_unit;

/* As files spell them. */
extern const char *const tw_tog_size_unit_names[TW_TOG_BYTES + 1];
extern const char *const tw_tog_op_names[TW_TOG_KINDS];
extern const char *const tw_tog_loop_names[TW_TOG_PLAIN + 1];

/* value / divider * stride, of an enclosing loop's variable or of a constant. */
typedef struct {
    int loop; /* its node, or TW_TOG_NO_LOOP */
    int64_t constant, stride, divider;
} tw_tog_term;

typedef TW_LIST(tw_tog_term) tw_tog_terms;

typedef struct {
    const char *variable;
    int64_t start, end, stride;
    tw_tog_loop_type type;
    int closed_by;
} tw_tog_loop;

/* Of a load or a store; a wait has only the tensor and the key. */
typedef struct {
    int tensor;
    int64_t element_size;                             /* in bytes */
    int64_t sizes[TW_TOG_RANK], strides[TW_TOG_RANK]; /* in elements, outermost first */
    tw_tog_terms offset;
    /* A key is the tensor, the values of these loops, and the sum of the tag's terms. */
    tw_ints accumulations;
    tw_tog_terms tag;
    bool is_async, is_indirect;
} tw_tog_access;

typedef struct {
    tw_tog_kind kind;
    const char *name;
    int depth;      /* the loops around it */
    tw_ints inputs; /* earlier nodes, each once */
    union {
        tw_tog_loop loop;
        tw_tog_access access;
        struct {
            int64_t cycles, overlap;
            tw_tog_compute_type type;
        } compute;
        tw_int64s addresses;              /* of a trace's load or store */
        const tw_onnx_attributes *stonne; /* as the file has them */
    };
} tw_tog_node;

typedef struct {
    const char *path, *name;
    int64_t systolic_size;
    bool is_stonne;
    tw_tog_size_unit size_unit; /* of its file */
    TW_LIST(tw_tog_node) nodes; /* in the file's order */
    tw_strings tensors;
    /* The first nodes are this many outer loops, and each point of theirs is a subgraph. */
    int outer_loops;
} tw_tog_graph;

/* Whether an ONNX file holds a TOG and not a model. */
bool tw_tog_is_graph(tw_arena *scratch, const char *path);

/* The unit is the one that the file states, or else `unit`, or else the one that its sizes show. */
tw_status tw_tog_read(tw_arena *arena, const char *path, tw_tog_size_unit unit, tw_tog_graph *graph,
                      tw_strings *warnings, tw_error *err);

/* Appends the ONNX file, which counts bits unless the graph says bytes. */
void tw_tog_encode(tw_text *file, const tw_tog_graph *graph);

/* As a loop nest. */
void tw_tog_print(tw_text *text, const tw_tog_graph *graph);

/* Fails with TW_BAD_INPUT at "FILE: node 'NAME':". */
tw_status tw_tog_fail(const tw_tog_graph *graph, const tw_tog_node *node, tw_error *err,
                      const char *format, ...) TW_PRINTF(4);
tw_status tw_tog_context(const tw_tog_graph *graph, const tw_tog_node *node, tw_error *err);

static inline bool tw_tog_is_transfer(const tw_tog_node *node) {
    return node->kind == TW_TOG_LOAD || node->kind == TW_TOG_STORE;
}

static inline bool tw_tog_has_key(const tw_tog_node *node) {
    return node->kind == TW_TOG_LOAD || node->kind == TW_TOG_WAIT;
}

int64_t tw_tog_trips(const tw_tog_loop *loop);
/* Of a tile. Saturates. */
int64_t tw_tog_elements(const tw_tog_access *access);

#endif
