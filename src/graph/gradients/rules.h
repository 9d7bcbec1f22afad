/* The gradient rule of each primitive. They are made of products, pads, views and maps wherever
 * that is affordable, so that a chip can run them. */
#ifndef TW_GRAPH_GRADIENTS_RULES_H
#define TW_GRAPH_GRADIENTS_RULES_H

#include "graph/passes/logarithms.h"

typedef struct {
    tw_node node; /* a copy, as the graph grows */
    tw_id result, gradient;
    int arg;        /* the operand whose gradient is wanted */
    int64_t offset; /* of that operand along a concat's axis */
} tw_backward;

/* Gives the operand's share of the gradient. TW_NONE without a fault means that the result is flat
 * wherever it is continuous, as a floor is. */
typedef tw_id tw_gradient_rule(tw_builder *b, const tw_backward *step);

tw_gradient_rule tw_map_gradient;                                       /* maps.c */
tw_gradient_rule tw_reduce_gradient, tw_scan_gradient;                  /* reductions.c */
tw_gradient_rule tw_matmul_gradient, tw_conv_gradient;                  /* products.c */
tw_gradient_rule tw_window_gradient;                                    /* pooling.c */
tw_gradient_rule tw_view_gradient, tw_pad_gradient, tw_concat_gradient, /* movement.c */
    tw_gather_gradient, tw_scatter_gradient;

/* If the node is tw_softmax's last, gives its input's whole gradient at once, and that input. */
tw_id tw_softmax_gradient(tw_builder *b, const tw_backward *step, tw_id *input);

/* The gradient of `form.x`, where the node is that logarithm. */
tw_id tw_logarithm_gradient(tw_builder *b, const tw_backward *step, tw_logarithm form);

/* `value` where the condition holds, and zero elsewhere. */
tw_id tw_masked(tw_builder *b, tw_id condition, tw_id value);
/* Reverses the axes that have a bit in `axes`. */
tw_id tw_reversed(tw_builder *b, tw_id x, unsigned axes);

#endif
