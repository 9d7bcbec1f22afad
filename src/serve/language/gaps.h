/* The gaps between tokens, of which there are too many to keep: a histogram of bins 0.1% wide. */
#ifndef TW_SERVE_LANGUAGE_GAPS_H
#define TW_SERVE_LANGUAGE_GAPS_H

#include "base/arena.h"

#include <stdint.h>

typedef struct {
    struct tw_gap_bin *bins;
    int64_t count;
    double sum;
} tw_gaps;

tw_gaps tw_gaps_create(tw_arena *arena);
void tw_gaps_add(tw_gaps *gaps, double seconds, int64_t times);
/* The longest gap in the bin of that nearest rank, so the maximum is exact. 0 if there are none. */
double tw_gaps_percentile(const tw_gaps *gaps, double percent);

#endif
