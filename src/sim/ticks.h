/* Simulated time is an integer, finer than a cycle so that short transfers do not round up. */
#ifndef TW_SIM_TICKS_H
#define TW_SIM_TICKS_H

#include "base/integer.h"

typedef int64_t tw_ticks;

#define TW_TICKS_PER_CYCLE 1024
#define TW_NEVER INT64_MAX
/* No duration is longer, so a few can be added without overflow. A run that gets here must stop. */
#define TW_LONGEST (INT64_MAX / 8)

static inline tw_ticks tw_whole_ticks(double ticks) {
    const double rounding_noise = 1e-4;
    return ticks < (double)TW_LONGEST ? (tw_ticks)(ticks + 1 - rounding_noise) : TW_LONGEST;
}

static inline tw_ticks tw_ticks_of(double cycles) {
    return tw_whole_ticks(cycles * TW_TICKS_PER_CYCLE);
}

static inline int64_t tw_cycles_of(tw_ticks ticks) {
    return tw_ceil_div(ticks, TW_TICKS_PER_CYCLE);
}

#endif
