/* Adding results together. Layers, tracks and notes of one name become one. */
#ifndef TW_SIM_MERGE_H
#define TW_SIM_MERGE_H

#include "base/table.h"
#include "sim/result.h"

/* Start one as `tw_merger merger = {.result = result};`, on a result with no layers or notes. */
typedef struct {
    tw_result *result;
    tw_table layers, tracks, notes; /* by text: the index in the result */
} tw_merger;

/* Time and counts scale separately, because chips work in parallel. */
tw_tally tw_tally_scaled(const tw_tally *tally, double time, double counts);

/* Adds to the layer of that name, but not to the total. Returns the layer's index. */
int tw_merge_layer(tw_merger *merger, const tw_layer_result *layer);
/* Returns the track's index. */
int tw_merge_track(tw_merger *merger, const char *name);
void tw_merge_note(tw_merger *merger, const char *note);
/* Adds the activities of `part`, which starts at that cycle. */
void tw_merge_timeline(tw_merger *merger, const tw_result *part, int64_t start);

#endif
