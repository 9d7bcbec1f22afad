/* What convolution and pooling share. ONNX puts channels second, and the primitives last. */
#ifndef TW_FORMATS_ONNX_OPS_WINDOWS_H
#define TW_FORMATS_ONNX_OPS_WINDOWS_H

#include "formats/onnx/compose.h"

typedef struct {
    int count;
    tw_window along[TW_MAX_SPATIAL];
} tw_windows;

typedef enum { TW_PADS_GIVEN, TW_PADS_SAME_UPPER, TW_PADS_SAME_LOWER, TW_PADS_VALID } tw_auto_pad;

static inline tw_auto_pad auto_pad_of(tw_site *s) {
    return (tw_auto_pad)tw_attr_choice(s, "auto_pad", "NOTSET SAME_UPPER SAME_LOWER VALID");
}

/* From the first tap to the last, both included. */
static inline int64_t reach_of(const tw_window *window) {
    return tw_add_sat(tw_mul_sat(window->taps - 1, window->dilation), 1);
}

/* Reads strides, dilations and padding for an input with channels second. With `taps` NULL, they
 * are the attribute kernel_shape. */
tw_windows tw_read_windows(tw_site *s, const tw_type *input, const int64_t *taps);

static inline tw_id channels_last(tw_site *s, tw_id x) {
    return tw_move_axis(s, x, 1, -1);
}

static inline tw_id channels_second(tw_site *s, tw_id x) {
    return tw_move_axis(s, x, -1, 1);
}

/* [o, c / groups, taps...] as [taps..., c / groups, o]. */
static inline tw_id taps_first(tw_site *s, tw_id weights) {
    return tw_move_axis(s, tw_move_axis(s, weights, 1, -1), 0, -1);
}

/* The node's windows, for a convolution of `x` by `weights`, both in ONNX's order. */
tw_windows tw_convolution_windows(tw_site *s, tw_id x, tw_id weights);

/* The node's average pooling of an input with channels second. */
tw_id tw_average_pool(tw_site *s, tw_id x);

#endif
