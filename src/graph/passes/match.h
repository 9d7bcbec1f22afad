/* Questions that passes ask about a graph under construction. Each takes TW_NONE and says no. */
#ifndef TW_GRAPH_PASSES_MATCH_H
#define TW_GRAPH_PASSES_MATCH_H

#include "graph/build.h"

static inline bool tw_is_op(const tw_builder *b, tw_id id, tw_op op) {
    return id != TW_NONE && tw_node_at(b->graph, id)->op == op;
}

static inline bool tw_is_fn(const tw_builder *b, tw_id id, tw_fn fn) {
    return tw_is_op(b, id, TW_OP_MAP) && tw_node_at(b->graph, id)->fn == fn;
}

static inline bool tw_is_constant(const tw_builder *b, tw_id id) {
    return id != TW_NONE && tw_node_at(b->graph, id)->is_constant;
}

static inline tw_id tw_arg(const tw_builder *b, tw_id id, int index) {
    return id != TW_NONE ? tw_node_at(b->graph, id)->args[index] : TW_NONE;
}

/* The operand of a broadcast; any other value itself. */
static inline tw_id tw_unbroadcast(const tw_builder *b, tw_id id) {
    return tw_is_op(b, id, TW_OP_BROADCAST) ? tw_arg(b, id, 0) : id;
}

/* Reads a constant that is small and in memory, as no pass may read any weights. */
bool tw_small_value(const tw_builder *b, tw_id id, tw_tensor *value);

/* Whether every element is known to be one number. */
bool tw_is_uniform(const tw_builder *b, tw_id id, double *number);
bool tw_is_number(const tw_builder *b, tw_id id, double number);

/* If `y` is the result of tw_softmax, its operand and its axes; otherwise TW_NONE. */
tw_id tw_softmax_input(const tw_builder *b, tw_id y, unsigned *axes);

#endif
