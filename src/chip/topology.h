/* How the chips of a system are joined. */
#ifndef TW_CHIP_TOPOLOGY_H
#define TW_CHIP_TOPOLOGY_H

#include "chip/chip.h"
#include "graph/collective.h"

#define TW_MOST_RINGS 16 /* the prime factors of TW_MAX_CHIPS */

/* When every chip sends to the next one of its group at once. */
typedef struct {
    double hops;     /* the mean of the links that a message crosses */
    int64_t sharers; /* the most messages on one link */
} tw_ring_load;

tw_ring_load tw_load_of_ring(tw_arena *scratch, const tw_chip *chip, int64_t chips,
                             tw_chip_group group);

/* Factors a group into shorter rings, the one of the nearest chips first, and returns how many.
 * Going round those in turn sends as many bytes as going round the whole, in fewer steps. */
int tw_rings_of(const tw_chip *chip, int64_t chips, tw_chip_group group,
                tw_chip_group rings[TW_MOST_RINGS]);

#endif
