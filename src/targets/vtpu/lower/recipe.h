/* Shorthand for the functions that are built from vector instructions. No call may have two
 * arguments that add instructions, as C leaves their order open. */
#ifndef TW_TARGETS_VTPU_LOWER_RECIPE_H
#define TW_TARGETS_VTPU_LOWER_RECIPE_H

#include "targets/vtpu/lower/vectors.h"
#include "targets/vtpu/rtl_float.h"

typedef tw_vtpu_vector tw_vtpu_recipe(const tw_vtpu_chunk *c, const tw_vtpu_vector *x);

#define TW_ONE(op, x) tw_vtpu_unary(c, TW_VTPU_##op, x, 0)
#define TW_WITH(op, x, immediate) tw_vtpu_unary(c, TW_VTPU_##op, x, immediate)
#define TW_TWO(op, x, y) tw_vtpu_binary(c, TW_VTPU_##op, x, y)

static inline tw_vtpu_vector tw_vtpu_real(float value) {
    return (tw_vtpu_vector){.bits = tw_float_bits(value)};
}

static inline tw_vtpu_vector tw_vtpu_whole(int32_t value) {
    return (tw_vtpu_vector){.bits = (uint32_t)value};
}

/* real_functions.c. The same value, but a NaN is positive, as FMAX drops a negative one. */
tw_vtpu_recipe tw_vtpu_with_positive_nan;
tw_vtpu_recipe tw_vtpu_negate, tw_vtpu_maximum, tw_vtpu_minimum, tw_vtpu_divide, tw_vtpu_sqrt;
tw_vtpu_recipe tw_vtpu_exp, tw_vtpu_expm1, tw_vtpu_sigmoid, tw_vtpu_tanh, tw_vtpu_erf;

#endif
