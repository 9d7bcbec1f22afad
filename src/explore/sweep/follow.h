/* A key whose value is a product of numbers and varied keys, as in matrix.cols=4096/matrix.rows. */
#ifndef TW_EXPLORE_SWEEP_FOLLOW_H
#define TW_EXPLORE_SWEEP_FOLLOW_H

#include "explore/sweep/space.h"

/* Fills in the follower's factors from the text after its "=". */
tw_status tw_read_factors(tw_arena *arena, const char *text, const tw_sweep_space *space,
                          tw_follower *follower, tw_error *err);

const char *tw_followed_value(tw_arena *arena, const tw_sweep_space *space,
                              const tw_follower *follower, int point);

#endif
