/* Logarithms that overflow, or give NaN gradients, if they are computed as they are written. */
#ifndef TW_GRAPH_PASSES_LOGARITHMS_H
#define TW_GRAPH_PASSES_LOGARITHMS_H

#include "graph/build.h"

/* log(softmax(x)) if there are axes; otherwise outer * log(sigmoid(inner * x)), with signs of 1 or
 * -1, which also covers log(1 - sigmoid(x)) and log(1 + exp(x)). */
typedef struct {
    tw_id x; /* TW_NONE if it is no such logarithm */
    unsigned axes;
    double inner, outer;
} tw_logarithm;

/* What the logarithm of `operand` is. */
tw_logarithm tw_match_logarithm(const tw_builder *b, tw_id operand);

tw_id tw_stable_logarithm(tw_builder *b, tw_logarithm form);

#endif
