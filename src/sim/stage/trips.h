/* Proofs that the trips of a loop all take the same time. */
#ifndef TW_SIM_STAGE_TRIPS_H
#define TW_SIM_STAGE_TRIPS_H

#include "sim/stage/decode.h"

/* A running loop of one stream, taken `step` trips at a time. */
typedef struct {
    const tw_decoded_stage *decoded;
    tw_stream stream;
    const tw_cursor *cursor;
    int entry; /* its FOR */
    int64_t step;
    /* Whether a wait repeats if its amount rises by `rise` each step, to at most `highest`. */
    bool (*wait_repeats)(const void *context, int semaphore, int64_t rise, int64_t highest);
    const void *context;
} tw_loop_steps;

/* The last trip up to which every step from `first` does the same work; `least` - 1 if that would
 * be before `least`. */
int64_t tw_last_alike_trip(const tw_loop_steps *loop, int64_t first, int64_t least);

#endif
