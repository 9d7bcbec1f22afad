/* A fusion policy is a set of rules: ours, those of the chip's own compiler, or next to none. */
#ifndef TW_MAP_RULES_H
#define TW_MAP_RULES_H

#include "map/group/group.h"

tw_compiler_rules tw_rules_of(tw_fusion policy, const tw_chip *chip);

/* The same without what only imitates another runtime, for a plan that competes with our own. */
tw_compiler_rules tw_rival_rules(tw_fusion policy, const tw_chip *chip);

/* The cycles for which the chip is idle before a stage, besides its barrier. */
int64_t tw_gap_before(const tw_compiler_rules *rules, const tw_graph *graph, const tw_group *group);

#endif
