/* Views that compose with the views below them. Where they can, they end up in the order
 * broadcast(transpose(reshape(x))), with at most one of each. */
#ifndef TW_GRAPH_PASSES_VIEWS_H
#define TW_GRAPH_PASSES_VIEWS_H

#include "graph/build.h"

tw_id tw_compose_reshape(tw_builder *b, tw_id x, const tw_type *shape);
tw_id tw_compose_transpose(tw_builder *b, tw_id x, const int *order);
tw_id tw_compose_broadcast(tw_builder *b, tw_id x, const tw_type *shape);

/* The view `node`, of `x` in place of its own operand, which has the same shape. */
tw_id tw_compose_view(tw_builder *b, const tw_node *node, tw_id x);

/* The axes along which a shape was broadcast from `small`. */
unsigned tw_grown_axes(const tw_type *small, const tw_type *shape);

/* Finds the axes of `to` that span the same elements as `axes` of `from`, of which it is a reshape.
 * There are none if one of its axes mixes the two kinds. */
bool tw_reshape_axes(const tw_type *from, unsigned axes, const tw_type *to, unsigned *found);

#endif
