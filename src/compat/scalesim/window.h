/* DRAM reads in USER mode. Half the buffer is a window on the fetch stream, which moves forward,
 * round and round, until it holds the word asked for. When it moves depends on no timing. */
#ifndef TW_COMPAT_SCALESIM_WINDOW_H
#define TW_COMPAT_SCALESIM_WINDOW_H

#include "compat/scalesim/demand.h"

typedef struct tw_ss_window tw_ss_window;

typedef struct {
    int64_t step; /* TW_SS_NEVER after the last */
    int64_t moves;
} tw_ss_miss;

tw_ss_window *tw_ss_window_create(tw_arena *arena, const tw_ss_demand *demand);

/* Runs on to the next word that the window lacks, and moves it there. */
tw_ss_miss tw_ss_window_next_miss(tw_ss_window *window);

#endif
