/* A number of bytes for each stage. A value may live through every stage, so ranges of them change
 * in logarithmic time. */
#ifndef TW_MAP_PLACE_PROFILE_H
#define TW_MAP_PLACE_PROFILE_H

#include "base/arena.h"

typedef struct {
    int stages;
    struct tw_profile_node *nodes;
} tw_profile;

/* All zero. Ranges include both ends. */
tw_profile tw_profile_create(tw_arena *arena, int stages);
void tw_profile_add(tw_profile *profile, int first, int last, int64_t bytes);
int64_t tw_profile_peak(const tw_profile *profile, int first, int last);

#endif
