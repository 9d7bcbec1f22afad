/* Fusion turns a graph into a list of loop nests, which the host tape and the mapper both schedule.
 * Views vanish into strides, and only the nodes that some nest writes take up memory. */
#ifndef TW_NEST_NEST_H
#define TW_NEST_NEST_H

#include "graph/graph.h"
#include "kernels/formula.h"

/* A nest's axes come in this order. */
typedef enum {
    TW_AXIS_KEPT,
    TW_AXIS_ROW,     /* the formula reduces or scans along these */
    TW_AXIS_SUMMED,  /* the contraction sums over these */
    TW_AXIS_WINDOW,  /* not a loop: the position that `position` and `tap` read, as in tw_window */
    TW_AXIS_INDEXED, /* not a loop: the value of the nest's `indices` */
} tw_axis_role;

typedef struct {
    tw_axis_role role;
    int64_t extent;
    int position, tap; /* WINDOW: two axes of the nest; `tap` is -1 if there is only one tap */
    tw_window window;
} tw_axis;

/* The element of a node's row-major value at offset + the sum of index * stride over all axes. */
typedef struct {
    tw_id node; /* an input, a constant, or what earlier nests wrote */
    int64_t offset;
    int64_t strides[TW_MAX_AXES];
    unsigned windows; /* a bit for each WINDOW axis that it reads through */
} tw_access;

/* The product of the extents of the axes in `which`. Saturates. */
int64_t tw_axes_volume(const tw_axis *axes, int rank, unsigned which);

/* Whether a WINDOW axis that is not spread reads outside its operand. */
bool tw_window_pads(const tw_axis *axes, int axis);

/* Some axes, and every access over them. The accesses lie `spacing` bytes apart. */
typedef struct {
    tw_axis *axes;
    int *rank;
    tw_access *accesses;
    int count;
    size_t spacing;
} tw_loop_space;

/* Splits in two each loop along which `access`, one of the space's, takes steps of less than
 * `boundary` elements and yet goes that far. Gives false if one cannot be split there. */
bool tw_cut_loops(const tw_loop_space *space, const tw_access *access, int64_t boundary);

typedef enum {
    /* The formula over the kept and row axes. Pooling and depthwise convolution are of this kind,
     * with their taps as row axes; the first input, and no other, may then have windows. */
    TW_NEST_FORMULA,
    /* The sum of a * b, which the formula takes as its first input (whose node is TW_NONE). Fusion
     * gives only `a` windows; in patches `b` has them too, with negative strides. */
    TW_NEST_CONTRACTION,
    /* Gather or scatter: a plain copy of the one input to the one output, one of which has a stride
     * along the INDEXED axis. `indices` has a stride along one kept axis at most. */
    TW_NEST_INDEXED,
    /* The node `anchor`, from its operands as they are stored. It has no axes and no formula. */
    TW_NEST_OPAQUE
} tw_nest_kind;

typedef struct {
    tw_nest_kind kind;
    tw_id anchor; /* the node that names it: its matmul, convolution or reduction, if it has one */
    tw_ids nodes; /* all that it computes, views included */
    int rank;     /* of all axes */
    int kept, row, summed; /* how many have each role */
    const tw_axis *axes;
    tw_scalar padding; /* what a window sees outside its operand */
    tw_access a, b, indices;
    tw_formula formula;
    int input_count, output_count;
    const tw_access *inputs, *outputs; /* concat, pad and scatter write one node by several nests */
} tw_nest;

typedef TW_LIST(tw_nest) tw_nests;

typedef enum { TW_FUSION_MAX, TW_FUSION_VENDOR, TW_FUSION_NONE } tw_fusion;

/* What may run as one stage; docs/mapper.md explains each. */
enum {
    TW_FUSES_OPERATORS = 1 << 0,
    TW_FUSES_EPILOGUES = 1 << 1,
    TW_FUSES_ELEMENTWISE = 1 << 2,
    TW_FUSES_PROLOGUES = 1 << 3,
    TW_FUSES_ROWS = 1 << 4,
    TW_FUSES_ATTENTION = 1 << 5,
    TW_FUSES_CHAINS = 1 << 6,
    TW_FUSES_TAPS = 1 << 7,
    TW_FUSES_PATCHES = 1 << 8,
    TW_FUSES_CONCATENATIONS = 1 << 9,
    TW_FUSES_LAYERS = 1 << 10,
    /* Layers are joined only where that gains, and they include prologues. */
    TW_FUSES_MOST = (2 * TW_FUSES_LAYERS - 1) & ~TW_FUSES_PROLOGUES
};

typedef struct {
    unsigned fuses;
    /* Whether a reduction's operand is computed again for its other readers. No nest then stores a
     * value on the way, unless that follows a product. */
    bool recomputes;
    /* A nest with longer rows than this is one reduction, stored as it is, of elementwise work. */
    int64_t longest_row;
    /* The longest row that may be reduced in a contraction's formula; 0 allows none. */
    int64_t longest_contraction_row;
    /* Whether transposed and sliced constants are read in place, and not stored again. */
    bool view_constants;
    /* The most inputs of a formula, from 3 to TW_MAX_OPERANDS. */
    int most_inputs;
    /* Whether a softmax that only a product reads may have rows of any length, and constant masks
     * are computed from their indices, as an online softmax needs. */
    bool streams_softmax;
} tw_fusion_rules;

#define TW_MAX_PHASES 4096 /* along one axis; a convolution that is spread further is opaque */

bool tw_is_attention(const tw_layer *layer);

/* Whether a layer's softmax may run online. A production compiler has a kernel for an operator of
 * attention, but does not find one that is spelt out. */
bool tw_fuses_attention(unsigned fuses, const tw_layer *layer);

/* Whether a node can only be a nest of its own, of the OPAQUE kind. */
bool tw_is_opaque(const tw_graph *graph, tw_id id);

/* Gives nests in an order in which they can run. Nodes that no output needs, and empty ones, get
 * none. An output of the graph is an input, a constant, an empty node, or written by nests. */
tw_status tw_fuse(tw_arena *arena, const tw_graph *graph, const tw_fusion_rules *rules,
                  tw_nests *nests, tw_error *err);

#endif
