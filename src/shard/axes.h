/* Along which axes a primitive can be computed in pieces. */
#ifndef TW_SHARD_AXES_H
#define TW_SHARD_AXES_H

#include "graph/graph.h"

/* Besides an axis, a value or a node may be: */
enum {
    TW_UNCUT = -1,     /* whole on every chip */
    TW_SUMMED = -2,    /* cut along what it reduces, so that each chip has a partial result */
    TW_IMPOSSIBLE = -3 /* only of an operand: the node cannot be cut so */
};

/* How an operand must be cut if the node is cut along `axis`, which may be TW_SUMMED. */
int tw_operand_axis(const tw_graph *graph, const tw_node *node, int operand, int axis,
                    int64_t parts);

bool tw_can_cut(const tw_graph *graph, const tw_node *node, int axis, int64_t parts);

/* Changes the node's own sizes to those of a piece. */
void tw_cut_node(tw_node *node, int axis, int64_t parts);

#endif
