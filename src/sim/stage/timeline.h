/* From the spans of work that a run recorded to a result's timeline. */
#ifndef TW_SIM_STAGE_TIMELINE_H
#define TW_SIM_STAGE_TIMELINE_H

#include "sim/stage/run.h"

/* `tracks` has an entry for each stream of each core, 0 until its track is made. The run began at
 * cycle `start`. */
void tw_add_to_timeline(tw_result *result, int *tracks, const tw_stage_run *run, int64_t start);

/* Numbers the tracks by core and stream, once the timeline is complete. */
void tw_order_tracks(tw_arena *scratch, tw_result *result, const int *tracks, int64_t cores);

#endif
