/* The formats that the user asks for the weights of products. */
#ifndef TW_GRAPH_WEIGHT_RULES_H
#define TW_GRAPH_WEIGHT_RULES_H

#include "graph/graph.h"

typedef struct {
    const char *pattern; /* of layers' names, as in a shell; NULL for all layers */
    tw_dtype format;
} tw_weight_rule;

typedef TW_LIST(tw_weight_rule) tw_weight_rules;

/* The last pattern that matches holds, or else the last rule without one. Leaves `format` alone,
 * and gives false, if there is neither. */
bool tw_weight_rule_for(const tw_weight_rules *rules, const char *layer, tw_dtype *format);

/* Every pattern matches a layer that has floating-point weights. */
tw_status tw_check_weight_rules(const tw_weight_rules *rules, const tw_graph *graph, tw_error *err);

#endif
