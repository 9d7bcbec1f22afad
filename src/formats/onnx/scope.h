/* The state of an import: which value each ONNX name stands for. */
#ifndef TW_FORMATS_ONNX_SCOPE_H
#define TW_FORMATS_ONNX_SCOPE_H

#include "base/table.h"
#include "formats/onnx/import.h"
#include "formats/onnx/operators.h"
#include "formats/onnx/tensor.h"
#include "graph/build.h"
#include "kernels/operand.h"

typedef struct {
    tw_arena *scratch; /* dies with the import */
    const tw_onnx_model *model;
    tw_onnx_catalogue catalogue;
    tw_onnx_imported *result;
    const tw_onnx_bindings *bindings;
    tw_tensor *given;       /* for each input of the main graph; without data where it is unknown */
    tw_table unused_inputs; /* those that a cut leaves behind, by name */
    tw_strings dim_names;   /* all that `bindings->dims` may name, so far */
    tw_table size_names;    /* how many sizes that depend on data have each label */
    tw_evaluator measurer;  /* of those sizes */
    tw_table draws;         /* how many random nodes have each seed */
    TW_LIST(tw_ids) sequences;
    tw_table stored_places; /* from a tensor of the model to its place in `stored` */
    TW_LIST(tw_onnx_stored) stored;
    tw_cpu *cpu;
    int64_t expansion, most_expansion; /* bytes */
    int depth;
} tw_importer;

/* One graph being built: the main one, or the body of a control node that runs. */
typedef struct tw_frame {
    tw_builder builder;
    tw_importer *importer;
    struct tw_frame *outer;
    bool is_loop;       /* then its first input is the trip's number */
    int first_captured; /* the body's inputs from here on are the outer frame's `captured` */
    tw_ids captured;
    tw_table capture_places;
    tw_table nibbles;       /* the constants that were widened from four bits */
    tw_table folded_places; /* from a node to its place in `folded_values` */
    tw_table varying;       /* the nodes that constants alone are known not to decide */
    TW_LIST(tw_tensor) folded_values;
} tw_frame;

/* One ONNX graph or function being lowered. An inlined one shares its caller's frame. */
typedef struct tw_scope {
    tw_frame *frame;
    struct tw_scope *outer; /* whose names it sees */
    const tw_onnx_graph *source;
    int64_t opset;                       /* of ONNX's own domain */
    const tw_onnx_attributes *arguments; /* of the function that it is in, or NULL */
    const char *prefix;                  /* of its layers' names; NULL for the main graph */
    tw_table values, initializers;
} tw_scope;

/* What a function's optional input stands for when its caller gives none. */
#define TW_LEFT_OUT INT32_MIN

static inline bool tw_frame_holds_nibbles(const tw_frame *frame, tw_id id) {
    return tw_table_get(&frame->nibbles, &id, sizeof id) >= 0;
}

/* Counts the memory of what a model unrolls, inlines and tabulates. Past a limit it fails, as the
 * frame's builder does. */
tw_status tw_frame_expand(tw_frame *frame, int64_t count, size_t size);

/* A sequence exists only during import, as a list of values. Its id is below TW_NONE. */
tw_id tw_sequence_create(tw_importer *importer, tw_ids items);
static inline bool tw_is_sequence(tw_id value) {
    return value < TW_NONE;
}
static inline tw_ids *tw_sequence_items(const tw_importer *importer, tw_id sequence) {
    return &importer->sequences.items[TW_NONE - 1 - sequence];
}

/* Makes the source's initializers visible. Each becomes a constant when it is first used. */
void tw_scope_open(tw_scope *scope);
void tw_scope_define(tw_scope *scope, const char *name, tw_id value);
/* These three fail as the frame's builder does. */
tw_id tw_scope_find(tw_scope *scope, const char *name);
tw_id tw_frame_constant(tw_frame *frame, const tw_onnx_tensor *tensor);
/* A value of the outer frame, as an input of this one. */
tw_id tw_frame_capture(tw_frame *frame, tw_id outer_value);

/* Anything larger is the model's data, which it is the compiled program's job to compute. */
#define TW_MOST_FOLDED_ELEMENTS 4096

/* The value of a node that depends only on constants and on given inputs of up to `most_read`
 * elements, which are then recorded as folded. If it returns false with no fault, `obstacle` names
 * what the value waits for. */
bool tw_frame_fold(tw_frame *frame, tw_id id, int64_t most_read, tw_tensor *value,
                   const char **obstacle);

/* Adds the main graph's inputs. */
tw_status tw_scope_bind_inputs(tw_scope *scope, tw_error *err);
/* Fails if a bound dimension is none of `dim_names`. */
tw_status tw_onnx_check_dims(const tw_importer *importer, tw_error *err);

/* Gives the importer a model with only the nodes between its bindings' `from` and `outputs`. */
tw_status tw_onnx_cut(tw_importer *importer, tw_error *err);

/* Adds the names that a node reads, in its bodies too. */
void tw_onnx_list_reads(tw_arena *arena, const tw_onnx_node *node, tw_strings *names);

/* The places of a graph's nodes, producers first, and otherwise in the file's order. */
const int *tw_onnx_node_order(tw_arena *arena, const tw_onnx_graph *graph);

/* Lowers the nodes of an open scope whose inputs are defined, and finds its outputs. */
tw_status tw_lower_scope(tw_scope *scope, tw_ids *outputs);

#endif
