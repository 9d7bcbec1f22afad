/* Choosing a layout that fits, or saying why there is none. */
#ifndef TW_SNN_N1_PLACE_H
#define TW_SNN_N1_PLACE_H

#include "snn/n1/layout.h"

typedef enum { TW_N1_PLACE_AUTO, TW_N1_PLACE_REFERENCE, TW_N1_PLACE_PARTITION } tw_n1_placement;

/* The neurons by id: populations with more connections come first. */
int *tw_n1_reference_order(tw_arena *arena, const tw_network *network);

tw_n1_problem tw_n1_state_problem(tw_arena *arena, const tw_network *network, const tw_chip *chip);

/* Replaces `*placement` by the one that it used. */
tw_status tw_n1_place(tw_arena *arena, const tw_n1_problem *problem, tw_n1_placement *placement,
                      tw_n1_layout *layout, tw_error *err);

#endif
