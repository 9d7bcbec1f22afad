/* How far one tensor is from another. */
#ifndef TW_HOST_CHECK_DIFFERENCE_H
#define TW_HOST_CHECK_DIFFERENCE_H

#include "tensor/tensor.h"

/* A NaN or an infinity that only one side has is an infinite error. */
typedef struct {
    double error;    /* the largest absolute difference */
    double range;    /* the largest magnitude that is wanted, masks and infinities apart */
    double relative; /* error / range; the error itself where the range is 0 */
    double rms;      /* of the differences, over that of the wanted values */
} tw_difference;

/* Each element's difference is less what storing it as `stored` explains; TW_F64 explains none. */
tw_difference tw_measure_difference(const tw_tensor *got, const tw_tensor *wanted, tw_dtype stored);

/* For a person: which elements differ by more than `allowed`, how, and what that points to. */
const char *tw_describe_difference(tw_arena *arena, const tw_tensor *got, const tw_tensor *wanted,
                                   tw_dtype stored, double allowed);

/* The gap from 1 to the next number; in a packed format, as a share of a block's largest. */
double tw_rounding_step(tw_dtype format);

#endif
