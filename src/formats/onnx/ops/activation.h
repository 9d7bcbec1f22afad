/* Activations by name, as recurrent and fused operators call for them. */
#ifndef TW_FORMATS_ONNX_OPS_ACTIVATION_H
#define TW_FORMATS_ONNX_OPS_ACTIVATION_H

#include "formats/onnx/compose.h"

typedef struct {
    tw_id (*apply)(tw_site *s, tw_id x, double alpha, double beta);
    int parameters; /* how many of the two it takes */
    double alpha, beta;
} tw_activation;

/* With its default parameters. */
tw_activation tw_activation_named(tw_site *s, const char *name);

static inline tw_id activate(tw_site *s, const tw_activation *activation, tw_id x) {
    return activation->apply(s, x, activation->alpha, activation->beta);
}

/* Applies the attribute `activation` of a fused operator, if it has one. */
tw_id tw_fused_activation(tw_site *s, tw_id x);

#endif
