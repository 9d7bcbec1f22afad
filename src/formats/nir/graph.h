/* A NIR graph, with its subgraphs inlined. docs/nir.md gives the meaning of each node. */
#ifndef TW_FORMATS_NIR_GRAPH_H
#define TW_FORMATS_NIR_GRAPH_H

#include "base/text.h"
#include "formats/nir/store.h"

enum { TW_NIR_MOST_ELEMENTS = 1 << 24 };

typedef enum {
    TW_NIR_INPUT,
    TW_NIR_OUTPUT,
    TW_NIR_PORT, /* an Input or Output of a subgraph */
    TW_NIR_LINEAR,
    TW_NIR_AFFINE,
    TW_NIR_SCALE,
    TW_NIR_CONV_1D,
    TW_NIR_CONV_2D,
    TW_NIR_SUM_POOL,
    TW_NIR_AVG_POOL,
    TW_NIR_FLATTEN,
    TW_NIR_DELAY,
    TW_NIR_THRESHOLD,
    TW_NIR_I,
    TW_NIR_IF,
    TW_NIR_LI,
    TW_NIR_LIF,
    TW_NIR_CUBA_LI,
    TW_NIR_CUBA_LIF,
    TW_NIR_KINDS
} tw_nir_kind;

typedef enum {
    TW_NIR_SHAPE,
    TW_NIR_WEIGHT,
    TW_NIR_BIAS,
    TW_NIR_STRIDE,
    TW_NIR_PADDING,
    TW_NIR_DILATION,
    TW_NIR_GROUPS,
    TW_NIR_INPUT_SHAPE,
    TW_NIR_KERNEL_SIZE,
    TW_NIR_START_DIM,
    TW_NIR_END_DIM,
    TW_NIR_INPUT_TYPE,
    /* The rest have a value for each element of the node. */
    TW_NIR_FACTOR,
    TW_NIR_LAG,
    TW_NIR_LEVEL,
    TW_NIR_R,
    TW_NIR_V_THRESHOLD,
    TW_NIR_V_RESET,
    TW_NIR_V_LEAK,
    TW_NIR_TAU,
    TW_NIR_TAU_MEM,
    TW_NIR_TAU_SYN,
    TW_NIR_W_IN,
    TW_NIR_FIELDS
} tw_nir_field;

typedef struct {
    const char *name;
    unsigned required, optional; /* a bit for each field */
} tw_nir_kind_info;

extern const tw_nir_kind_info tw_nir_kinds[TW_NIR_KINDS];
extern const char *const tw_nir_field_names[TW_NIR_FIELDS];

/* Of a convolution or a pooling. Each pair is rows, then columns; one axis is a single row. */
typedef struct {
    int channels_in, channels_out, groups;
    int in[2], out[2], kernel[2], stride[2], padding[2], dilation[2];
} tw_nir_window;

typedef struct {
    const char *name; /* after those of its subgraphs, with dots between */
    tw_nir_kind kind;
    tw_nir_array fields[TW_NIR_FIELDS];
    bool pads_to_same;
    tw_ints sources, targets; /* nodes, once for each edge */
    int rank;                 /* in the graph's order */
    tw_type shape;            /* of its output */
    int size_in, size;
    tw_nir_window window;
    /* Of a Linear or Affine, which may be a stack of matrices: each input's `rows` weights. */
    const double *columns;
    int rows;
} tw_nir_node;

typedef struct {
    const char *path;
    TW_LIST(tw_nir_node) nodes;
    tw_ints order;           /* an edge that does not lead forward in it closes a cycle */
    tw_ints inputs, outputs; /* by name */
} tw_nir_graph;

tw_status tw_nir_read(tw_arena *arena, const char *path, tw_nir_graph *graph, tw_error *err);
/* Its last part: orders the nodes, and finds and checks their shapes. An Input or Output without
 * one takes its neighbour's. */
tw_status tw_nir_arrange(tw_arena *arena, tw_nir_graph *graph, tw_error *err);
/* Fills the window and the shape, given the shape of the input, which may be NULL. */
tw_status tw_nir_fit_window(tw_nir_node *node, const tw_type *input, tw_error *err);
/* Gives each element of a node its own value of each parameter, and a matrix its `columns`. */
tw_status tw_nir_fill_parameters(tw_arena *arena, tw_nir_node *node, tw_error *err);
/* Item `index` of a field, or its only one, as a whole number. */
tw_status tw_nir_whole(const tw_nir_node *node, tw_nir_field field, int index, int least,
                       int *value, tw_error *err);

/* Of all nodes. */
int64_t tw_nir_elements(const tw_nir_graph *graph);

/* Adds the file and the node to an error. */
tw_status tw_nir_blame(const tw_nir_graph *graph, const tw_nir_node *node, tw_error *err);

static inline bool tw_nir_is_neuron(const tw_nir_node *node) {
    return node->kind >= TW_NIR_I;
}

static inline bool tw_nir_spikes(const tw_nir_node *node) {
    return node->fields[TW_NIR_V_THRESHOLD].values != NULL;
}

/* What one Euler step does to a neuron:
 *   i += current_share * (input_gain * x - i), then v += share * (v_leak - v) + gain * i. */
typedef struct {
    double current_share, input_gain, share, gain, v_leak;
} tw_nir_dynamics;

tw_nir_dynamics tw_nir_dynamics_of(const tw_nir_node *node, int index, double dt);
/* Of an element of a Delay. */
int tw_nir_delay_steps(const tw_nir_node *node, int index, double dt);

#endif
