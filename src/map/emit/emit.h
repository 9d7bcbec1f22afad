/* Writing a scheduled group as a stage of a tile program. */
#ifndef TW_MAP_EMIT_EMIT_H
#define TW_MAP_EMIT_EMIT_H

#include "map/search/search.h"

/* Operands name their buffers. Rings are added to the program, from
 * scratchpad address `base`. */
tw_stage tw_emit_stage(tw_program *program, const tw_group *group, const tw_candidate *chosen,
                       int64_t base);

#endif
