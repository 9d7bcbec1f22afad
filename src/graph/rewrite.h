/* Building one graph from another, a node at a time. Nodes that no output needs are left out. */
#ifndef TW_GRAPH_REWRITE_H
#define TW_GRAPH_REWRITE_H

#include "graph/build.h"

typedef struct {
    tw_builder b; /* of the new graph, which shares layers, names and constants with the old */
    tw_arena *scratch;
    const tw_graph *old;
    tw_id *new_ids; /* by old node; those that are set before tw_rewrite are not rewritten */
    int *uses;      /* by old node: how many live operands and outputs it is */
    tw_id current;  /* the old node that a rule is given */
    void *notes;    /* a rule's own */
} tw_rewriter;

/* Gives a value equal to `node`, whose operands are in the new graph already, or TW_NONE to have
 * it added as it is. The result gets the node's name, and new nodes its layer. */
typedef tw_id tw_rule(tw_rewriter *r, const tw_node *node);

/* The new graph is in `arena`; `scratch` holds the rest. */
tw_rewriter tw_rewriter_create(tw_arena *arena, tw_arena *scratch, const tw_graph *old,
                               tw_error *err);
void tw_rewrite_input(tw_rewriter *r, const tw_port *port);
/* `outputs` are nodes of the old graph, whose sizes are kept too. `rule` may be NULL. */
tw_status tw_rewrite(tw_rewriter *r, const tw_ports *outputs, tw_rule *rule);

#endif
