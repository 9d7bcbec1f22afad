/* Finding cores for a network that the reference placement does not fit. */
#ifndef TW_SNN_N1_PARTITION_H
#define TW_SNN_N1_PARTITION_H

#include "snn/n1/layout.h"

enum { TW_N1_PARTITION_ATTEMPTS = 3 };

/* Each attempt cuts differently. The layout may still not fit. */
tw_status tw_n1_partition(tw_arena *arena, const tw_n1_problem *problem, int attempt,
                          tw_n1_layout *layout, tw_error *err);

#endif
