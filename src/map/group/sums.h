/* Sums that pass through a memory before they are complete, or before their epilogue. */
#ifndef TW_MAP_GROUP_SUMS_H
#define TW_MAP_GROUP_SUMS_H

#include "map/mapper.h"

/* Two works: a product that stores its sums as they are, and the formula that reads them back. */
tw_map_work *tw_part_work(tw_mapper *mapper, const tw_map_work *work);

/* With k outside m or n, each pass adds to the sums that the pass before it stored. */
void tw_make_spill(tw_mapper *mapper, tw_map_work *work);

/* The root's axis along which cores could share the group's sum, or -1. */
int tw_sum_axis(const tw_group *group);

/* Two stages: up to `parts` cores each sum a share and store it, and a formula merges the shares
 * and does the epilogue. Gives false if the sum is too short, or the formula too long. */
bool tw_split_sum(tw_mapper *mapper, const tw_group *group, int64_t parts, tw_group stages[2]);

#endif
