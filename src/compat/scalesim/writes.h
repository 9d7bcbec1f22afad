/* DRAM writes. Output words gather into lines, which drain once half the buffer is full. */
#ifndef TW_COMPAT_SCALESIM_WRITES_H
#define TW_COMPAT_SCALESIM_WRITES_H

#include "compat/scalesim/demand.h"

/* The cycles of the first and last access of one memory by one operand, and the words moved. */
typedef struct {
    int64_t start, stop, words;
} tw_ss_accesses;

typedef struct {
    int64_t line, words;
} tw_ss_short_line;

typedef struct {
    tw_arena *arena;
    const tw_ss_demand *demand;
    tw_ss_accesses dram;
    int64_t taken, free, open_words;
    int64_t queued, drained; /* lines, since the start */
    TW_LIST(tw_ss_short_line) short_lines;
    int oldest_short;
    int64_t busy_until;
    int64_t half_full_step, full_step; /* if nothing drains first */

    void (*on_line)(void *context, int64_t cycle, int64_t words); /* may be NULL */
    void *context;
} tw_ss_writes;

tw_ss_writes tw_ss_writes_create(tw_arena *arena, const tw_ss_demand *demand);

/* No drain starts and no write waits before this step, unless `stalls` grows. */
int64_t tw_ss_writes_due(const tw_ss_writes *writes, int64_t stalls);
/* Takes the words up to and including those of `step`, and returns the cycle that serves it. */
int64_t tw_ss_writes_serve(tw_ss_writes *writes, int64_t step, int64_t now);
void tw_ss_writes_finish(tw_ss_writes *writes, int64_t cycle);

#endif
