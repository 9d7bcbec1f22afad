/* The figures of one stage's run. */
#ifndef TW_SIM_STAGE_SUMMARY_H
#define TW_SIM_STAGE_SUMMARY_H

#include "sim/stage/run.h"

typedef struct tw_stage_summary {
    tw_tally tally;          /* with the barrier before it, but no roofline, macs or energy */
    int64_t *computed_until; /* for each core, in cycles from the barrier's end; 0 if it did not */
    double *link_bytes;      /* on a mesh, for each link */
} tw_stage_summary;

/* With the barrier before it. */
int64_t tw_stage_cycles(const tw_stage_run *run);

tw_stage_summary tw_summarise_stage(tw_arena *arena, const tw_stage_run *run);

#endif
