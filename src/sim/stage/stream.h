/* Stepping one stream of one core. Its agent is core * TW_STREAM_COUNT + stream. */
#ifndef TW_SIM_STAGE_STREAM_H
#define TW_SIM_STAGE_STREAM_H

#include "sim/stage/run.h"

/* `core` is the stage's core that the agent's stands for. */
void tw_start_stream(tw_stage_run *run, int number, int core);

/* Goes on until the stream must wait. */
void tw_handle_event(tw_stage_run *run, tw_event event);

/* For a caller that has moved the indices of a stream's loops. */
void tw_refresh_subexprs(const tw_decoded_stage *decoded, tw_stream stream, tw_stream_state *state);

/* The semaphore that a stream is waiting on, and the level that it needs. */
int tw_awaited_semaphore(const tw_decoded_stage *decoded, tw_stream stream,
                         const tw_stream_state *state, int64_t *level);

#endif
