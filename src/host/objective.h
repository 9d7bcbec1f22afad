/* Mapping for less energy, or for the least product of energy and time. */
#ifndef TW_HOST_OBJECTIVE_H
#define TW_HOST_OBJECTIVE_H

#include "host/target.h"

/* Sets the launch's program. It is never worse by the objective than the fastest one. */
tw_status tw_map_for_objective(tw_arena *arena, const tw_target *target,
                               const tw_map_options *options, tw_launch *launch, tw_error *err);

#endif
