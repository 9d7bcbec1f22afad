/* Reverse-mode differentiation. Use it before tw_optimise, which folds weights away. */
#ifndef TW_GRAPH_GRADIENT_H
#define TW_GRAPH_GRADIENT_H

#include "graph/build.h"

/* Appends to the builder's graph the gradient of the sum of `loss`'s elements with respect to each
 * of `values`: inputs, constants or anything between. A value that the loss does not depend on gets
 * zeros. The new nodes of a layer "conv1" (Conv) form a layer "conv1.grad" (ConvGrad). Faults stick
 * to the builder as ever; a path through a loop is one, naming its layer, and so is a value that
 * reaches the loss only through steps, such as a floor or an argmax.
 */
tw_status tw_add_gradients(tw_builder *b, tw_id loss, int count, const tw_id *values,
                           tw_id *gradients);

/* A copy of `graph` in `arena` with one more output, "NAME.grad", for each of `names`: the gradient
 * of the sum of its first output. It shares constants and names with `graph`. */
tw_status tw_differentiate(tw_arena *arena, const tw_graph *graph, const tw_strings *names,
                           tw_graph **result, tw_error *err);

#endif
