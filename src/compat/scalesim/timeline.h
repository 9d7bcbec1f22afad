/* One layer's steps in time: the three buffers serve each step, and the slowest stalls the array.
 * Steps at which no buffer has anything to do may be left out. */
#ifndef TW_COMPAT_SCALESIM_TIMELINE_H
#define TW_COMPAT_SCALESIM_TIMELINE_H

#include "compat/scalesim/window.h"
#include "compat/scalesim/writes.h"

typedef struct {
    tw_ss_window *window; /* NULL in CALC mode */
    tw_ss_miss miss;
    tw_ss_accesses dram;
} tw_ss_fetches;

typedef struct {
    tw_ss_demand demands[TW_SS_OPERANDS];
    tw_ss_fetches fetches[TW_SS_OFMAP];
    tw_ss_writes writes;
    int64_t stalls;
    int64_t now, served[TW_SS_OPERANDS]; /* the latest step: when it was asked for, and served */
} tw_ss_timeline;

tw_ss_timeline *tw_ss_timeline_create(tw_arena *arena, const tw_ss_folding *folding);

/* The next step that may not be left out, or TW_SS_NEVER. */
int64_t tw_ss_timeline_due(const tw_ss_timeline *timeline);
void tw_ss_timeline_serve(tw_ss_timeline *timeline, int64_t step);

/* The lines in which USER mode fetches half a buffer, and those of its first fetch. */
int64_t tw_ss_fetch_lines(const tw_ss_buffer *buffer);
int64_t tw_ss_first_fetch_lines(const tw_ss_demand *demand);

#endif
