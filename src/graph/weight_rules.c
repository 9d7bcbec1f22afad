#include "graph/weight_rules.h"

#include "graph/packed.h"

#include <fnmatch.h>
#include <string.h>

static bool matches(const char *pattern, const char *name) {
    return strcmp(pattern, name) == 0 || fnmatch(pattern, name, 0) == 0;
}

bool tw_weight_rule_for(const tw_weight_rules *rules, const char *layer, tw_dtype *format) {
    const tw_weight_rule *found = NULL;
    for (int i = 0; i < rules->count; i++) {
        const tw_weight_rule *rule = &rules->items[i];
        if (rule->pattern ? matches(rule->pattern, layer) : !found || !found->pattern)
            found = rule;
    }
    *format = found ? found->format : *format;
    return found;
}

/* `latest` becomes the name of a layer with weights, if there is any. */
static bool matches_any(const char *pattern, const tw_graph *graph, const char **latest) {
    for (const tw_node *node = graph->nodes.items; node < graph->nodes.items + graph->nodes.count;
         node++) {
        for (int i = 0; i < tw_body_count(node); i++)
            if (matches_any(pattern, node->control.bodies[i], latest))
                return true;
        if (!tw_is_weights(graph, node, 0) && !tw_is_weights(graph, node, 1))
            continue;
        *latest = graph->layers.items[node->layer].name;
        if (matches(pattern, *latest))
            return true;
    }
    return false;
}

tw_status tw_check_weight_rules(const tw_weight_rules *rules, const tw_graph *graph,
                                tw_error *err) {
    for (int i = 0; i < rules->count; i++) {
        const char *pattern = rules->items[i].pattern, *example = NULL;
        if (!pattern || matches_any(pattern, graph, &example))
            continue;
        if (!example)
            return tw_fail(err, TW_BAD_USAGE,
                           "--weights '%s': no product has floating-point weights", pattern);
        return tw_fail(err, TW_BAD_USAGE,
                       "--weights '%s' matches no layer with floating-point weights, such as '%s'; "
                       "* matches any text",
                       pattern, example);
    }
    return TW_OK;
}
