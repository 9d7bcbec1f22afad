/* Integers that stand for (value - zero) * scale. */
#ifndef TW_FORMATS_ONNX_OPS_QUANTISED_H
#define TW_FORMATS_ONNX_OPS_QUANTISED_H

#include "formats/onnx/compose.h"

/* The scale and the zero point broadcast against the value. The zero point may be TW_NONE. */
typedef struct {
    tw_id value, scale, zero;
} tw_quantised;

/* An input and the two after it. */
static inline tw_quantised quantised_input(const tw_site *s, int first) {
    return (tw_quantised){optional_input(s, first), optional_input(s, first + 1),
                          optional_input(s, first + 2)};
}

/* The int8 passes recognise the spellings of these two. */
tw_id tw_quantise_linear(tw_site *s, tw_id x, tw_id scale, tw_id zero, tw_dtype dtype);
tw_id tw_dequantise_linear(tw_site *s, tw_quantised x);
/* To uint8, over the range of the values and zero. */
tw_quantised tw_quantise_dynamically(tw_site *s, tw_id x);

/* The matrix product of what they stand for, as f32, from exact integer sums. */
tw_id tw_real_product(tw_site *s, tw_quantised x, tw_quantised y);

#endif
