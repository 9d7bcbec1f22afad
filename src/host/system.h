/* A launch on several chips. */
#ifndef TW_HOST_SYSTEM_H
#define TW_HOST_SYSTEM_H

#include "host/target.h"

/* Splits the launch's graph over `options->chips`, in the way that is fastest unless the options
 * give one,  and maps it. */
tw_status tw_map_onto_chips(tw_arena *arena, const tw_target *target, const tw_map_options *options,
                            tw_launch *launch, tw_error *err);

#endif
