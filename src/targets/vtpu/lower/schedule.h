/* The order in which a stage's instructions issue. */
#ifndef TW_TARGETS_VTPU_LOWER_SCHEDULE_H
#define TW_TARGETS_VTPU_LOWER_SCHEDULE_H

#include "targets/vtpu/lower/lowering.h"

/* Interleaves the cores' tasks, keeping the order of any two that conflict. Returns as many words
 * as there are tasks, with no barriers yet. */
tw_word *tw_vtpu_schedule(tw_arena *arena, const tw_chip *chip,
                          const tw_vtpu_tasks tasks[TW_VTPU_CORES]);

#endif
