/* The link to other chips. All chips do the same at the same time, so one is timed, and what it
 * sends to the next is what it receives from the one before. */
#ifndef TW_SIM_CHIP_LINK_H
#define TW_SIM_CHIP_LINK_H

#include "chip/topology.h"
#include "sim/memory.h"

/* It is the first resource that the chip's own memories and networks leave. */
void tw_add_chip_link(tw_fairness *fairness, const tw_chip *chip);

/* The bytes leave at the link's rate. Its latency falls on the signal that follows them. */
tw_transfer_plan tw_plan_send(tw_arena *arena, const tw_chip *chip, tw_ring_load load,
                              int64_t bytes);

#endif
