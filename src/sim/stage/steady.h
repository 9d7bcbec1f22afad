/* Detecting a steady state in a stage's loops, and deciding when and how far to jump. */
#ifndef TW_SIM_STAGE_STEADY_H
#define TW_SIM_STAGE_STEADY_H

#include "sim/stage/run.h"

struct tw_steady *tw_steady_create(const tw_stage_run *run);

/* A stream has just passed the end of a loop's body. This may move every core and the clock. */
void tw_note_trip(tw_stage_run *run, int core, tw_stream stream, const tw_flat_statement *end);

/* The others' rates change when a core finishes. */
void tw_note_core_finish(tw_stage_run *run);

#endif
