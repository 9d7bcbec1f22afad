/* One ONNX node being lowered: its inputs, attributes and outputs.
 *
 * A fault does not return. It unwinds to the importer, which names the node, so a lowering reads
 * as the operator's formula and may rely on each thing that it has required.
 *
 * The site notes which attributes a lowering reads and which optional inputs it asks for. The
 * importer refuses any other, so none that changes the arithmetic can pass unseen. */
#ifndef TW_FORMATS_ONNX_SITE_H
#define TW_FORMATS_ONNX_SITE_H

#include "base/integer.h"
#include "formats/onnx/scope.h"

#include <setjmp.h>

struct tw_site {
    tw_importer *importer;
    tw_scope *scope;
    tw_builder *b;
    tw_arena *scratch;
    const tw_onnx_node *node;
    const char *label;
    tw_onnx_attributes attributes;
    int64_t opset; /* of ONNX's own domain */
    int variant;
    int input_count, output_count;
    tw_id *in, *out; /* TW_NONE where one is left out */
    bool *attribute_is_read, *input_is_read;
    jmp_buf escape;
};

/* The node is valid, but beyond us. */
_Noreturn void tw_refuse(tw_site *s, const char *format, ...) TW_PRINTF(2);
/* The node is wrong. */
_Noreturn void tw_reject(tw_site *s, const char *format, ...) TW_PRINTF(2);
#define tw_require(s, holds, ...) ((holds) ? (void)0 : tw_reject(s, __VA_ARGS__))
/* For a call that has already written its message to the builder's error. */
void tw_site_check(tw_site *s, tw_status status);

static inline bool has_input(const tw_site *s, int index) {
    if (index >= s->input_count)
        return false;
    s->input_is_read[index] = true;
    return s->in[index] != TW_NONE;
}

/* TW_NONE if it is left out. */
static inline tw_id optional_input(const tw_site *s, int index) {
    return has_input(s, index) ? s->in[index] : TW_NONE;
}

/* For an optional input that has no effect on this node. */
static inline void ignore_input(const tw_site *s, int index) {
    (void)has_input(s, index);
}

static inline bool wants_output(const tw_site *s, int index) {
    return index < s->output_count && *s->node->outputs.items[index];
}

/* Does nothing if the node does not want that output. */
void tw_site_output(tw_site *s, int index, tw_id value);

tw_type tw_site_type(tw_site *s, tw_id value);
/* The same, requiring a rank. `what` is for the message. */
tw_type tw_site_ranked(tw_site *s, tw_id value, int rank, const char *what);

static inline tw_dtype dtype_of(tw_site *s, tw_id x) {
    return tw_site_type(s, x).dtype;
}

static inline int rank_of(tw_site *s, tw_id x) {
    return tw_site_type(s, x).rank;
}

static inline tw_id cast(tw_site *s, tw_id x, tw_dtype dtype) {
    return tw_cast(s->b, x, dtype);
}

/* Attributes. One of the wrong kind is a fault. */
bool tw_has_attr(const tw_site *s, const char *name);
const tw_onnx_attribute *tw_attr_required(tw_site *s, const char *name,
                                          tw_onnx_attribute_kind kind);
int64_t tw_attr_int(tw_site *s, const char *name, int64_t fallback);
double tw_attr_real(tw_site *s, const char *name, double fallback);
/* Empty if it is absent. */
tw_int64s tw_attr_ints(tw_site *s, const char *name);
/* A required one, from 1 to TW_MAX_ATTRIBUTE_SIZE. */
int64_t tw_attr_size(tw_site *s, const char *name);
/* `count` values from `least` to TW_MAX_ATTRIBUTE_SIZE, all `least` if it is absent. */
const int64_t *tw_attr_sizes(tw_site *s, const char *name, int count, int64_t least);
#define TW_MAX_ATTRIBUTE_SIZE (1 << 24)
/* The place of its text among `words`, which are parted by spaces; 0 if it is absent. */
int tw_attr_choice(tw_site *s, const char *name, const char *words);
/* An element type, as `to` of Cast is. */
tw_dtype tw_attr_dtype(tw_site *s, const char *name, tw_dtype fallback);
/* The type to compute on `x` in: f32, or f64 if `x` is or that attribute asks for it. */
tw_dtype tw_attr_precision(tw_site *s, const char *name, tw_id x);
/* The attribute `axis`, of a tensor of that rank. */
int tw_attr_axis(tw_site *s, int64_t fallback, int rank);
/* For attributes that have no effect on this node. `names` are parted by spaces. */
void tw_attr_ignore(tw_site *s, const char *names);
/* Refuses any value but this one, which is its default. */
void tw_attr_allow_value(tw_site *s, const char *name, int64_t value);

/* The place of `word` among `words`, in any letter case; a fault if it is not there. */
int tw_site_choice(tw_site *s, const char *what, const char *word, const char *words);
/* Axes counted from the end if they are negative, and several as a bit each. */
int tw_site_axis(tw_site *s, int64_t axis, int rank);
unsigned tw_site_axes(tw_site *s, tw_int64s axes, int rank);

/* The value of `x`, if constants alone decide it. */
bool tw_site_constant(tw_site *s, tw_id x, tw_tensor *value);
/* Whether it is such a value with one element, and that element. */
bool tw_site_constant_number(tw_site *s, tw_id x, double *number);

/* The same for a flag or a count, which may also come from given inputs that are final. */
bool tw_site_final_number(tw_site *s, tw_id x, double *number);

/* The size to build for, where `count`, one integer, may depend on the model's data: what the given
 * inputs make it, or else the user's bound, or else `largest`. The graph notes it among its sizes.
 * The lowering must also be free of faults in a run that gives another count. */
int64_t tw_site_size(tw_site *s, tw_id count, int64_t largest, const char *what);
#define TW_UNBOUNDED INT64_MAX

/* Values that import cannot go on without. They may come from given inputs, and a few integers may
 * be sizes that depend on data. */
tw_tensor tw_site_needed(tw_site *s, tw_id x, const char *what);
int64_t tw_site_needed_int(tw_site *s, tw_id x, const char *what);
double tw_site_needed_real(tw_site *s, tw_id x, const char *what);
/* What old opsets have as the attribute `name` and new ones as an input; empty if it is neither. */
tw_int64s tw_site_ints(tw_site *s, int input, const char *name);
bool tw_site_has_ints(const tw_site *s, int input, const char *name);

/* Call it before writing out, piece by piece, more than the node itself holds. It refuses what is
 * past the limit on a model's expansion. */
void tw_site_reserve(tw_site *s, int64_t count, size_t size);

/* The same for primitives, whose list grows by doubling. */
static inline void tw_site_reserve_nodes(tw_site *s, int64_t count) {
    tw_site_reserve(s, count, 2 * sizeof(tw_node));
}

#endif
