/* Values in VMEM, and the vector instructions on them. A call uses up each value that it is given;
 * pass tw_vtpu_again(value) to keep one. */
#ifndef TW_TARGETS_VTPU_LOWER_VECTORS_H
#define TW_TARGETS_VTPU_LOWER_VECTORS_H

#include "targets/vtpu/lower/lowering.h"

/* The rows of a formula that are computed together. */
typedef struct {
    tw_vtpu_lowering *l;
    int64_t rows, length;
    bool is_in_planes; /* element j of every row, then element j + 1; otherwise row after row */
} tw_vtpu_chunk;

/* A word for each row, or for each element, or with a count of 0 the literal `bits`. */
typedef struct {
    int64_t count, address;
    uint32_t bits;
    bool is_nan_positive; /* of words: a NaN among them is known to have no sign */
} tw_vtpu_vector;

/* vectors.c */
bool tw_vtpu_may_be_negative_nan(tw_vtpu_vector x);
tw_vtpu_vector tw_vtpu_load(const tw_vtpu_chunk *c, const tw_vtpu_spot *spots, int64_t count,
                            tw_dtype word);
tw_vtpu_vector tw_vtpu_again(const tw_vtpu_chunk *c, tw_vtpu_vector x);
void tw_vtpu_drop(const tw_vtpu_chunk *c, tw_vtpu_vector x);
/* The same value with `count` words, which is no fewer than it has. */
tw_vtpu_vector tw_vtpu_spread(const tw_vtpu_chunk *c, tw_vtpu_vector x, int64_t count);

tw_vtpu_vector tw_vtpu_unary(const tw_vtpu_chunk *c, tw_vtpu_vector_op op, tw_vtpu_vector x,
                             int immediate);
/* Every operation with two inputs commutes. */
tw_vtpu_vector tw_vtpu_binary(const tw_vtpu_chunk *c, tw_vtpu_vector_op op, tw_vtpu_vector x,
                              tw_vtpu_vector y);
/* Each row by VADD, VMAX, FADD or FMAX. */
tw_vtpu_vector tw_vtpu_fold(const tw_vtpu_chunk *c, tw_vtpu_vector_op op, tw_vtpu_vector x);

/* functions.c: the graph's functions, from those instructions. `operand` is the last one's type. */
bool tw_vtpu_has_function(tw_fn fn, tw_dtype operand, tw_dtype result);
tw_vtpu_vector tw_vtpu_apply(const tw_vtpu_chunk *c, tw_fn fn, tw_dtype operand, tw_dtype result,
                             const tw_vtpu_vector *args);
bool tw_vtpu_has_reduction(tw_reduction reduction, tw_dtype dtype);
tw_vtpu_vector tw_vtpu_reduce_rows(const tw_vtpu_chunk *c, tw_reduction reduction, tw_dtype dtype,
                                   tw_vtpu_vector x);

#endif
