#include "map/rules.h"

tw_compiler_rules tw_rules_of(tw_fusion policy, const tw_chip *chip) {
    if (policy == TW_FUSION_VENDOR)
        return chip->vendor;
    if (policy == TW_FUSION_NONE)
        return (tw_compiler_rules){.fuses = TW_FUSES_TAPS};
    return (tw_compiler_rules){TW_FUSES_MOST, .keeps_values = true, .fetches = true,
                               .splits_sums = true, .factors_rings = true};
}

tw_compiler_rules tw_rival_rules(tw_fusion policy, const tw_chip *chip) {
    tw_compiler_rules rules = tw_rules_of(policy, chip);
    rules.channels = rules.resident_ports = 0;
    rules.gap = rules.attention_gap = rules.collective_gap = 0;
    return rules;
}

int64_t tw_gap_before(const tw_compiler_rules *rules, const tw_graph *graph,
                      const tw_group *group) {
    int products = 0;
    for (int i = 0; i < group->count; i++)
        products += group->works[i].kind == TW_NEST_CONTRACTION;
    bool attends = products > 1 && tw_is_attention(&graph->layers.items[group->works->layer]);
    return rules->gap + (attends ? rules->attention_gap : 0) +
           (group->works->exchange.ring.size ? rules->collective_gap : 0);
}
