#include "sim/stage/pace.h"

#include <math.h>
#include <string.h>

static tw_sample sum_of(const tw_sample *first, int count) {
    tw_sample sum = {0};
    for (const tw_sample *s = first; s < first + count; s++)
        sum = (tw_sample){sum.trips + s->trips,     sum.ticks + s->ticks,
                          sum.events + s->events,   sum.progress + s->progress,
                          sum.stalled + s->stalled, sum.gap + s->gap};
    return sum;
}

void tw_pace_add(tw_pace *pace, tw_sample sample) {
    pace->count += pace->count < TW_PACE_WINDOW;
    memmove(pace->latest + 1, pace->latest, (size_t)(pace->count - 1) * sizeof sample);
    pace->latest[0] = sample;
    pace->sum = sum_of(pace->latest, pace->count);
    pace->ever = sum_of((tw_sample[]){pace->ever, sample}, 2);
}

double tw_pace_error(const tw_pace *pace) {
    double mean = tw_ticks_per_progress(pace->sum), count = pace->count, scatter = 1;
    for (const tw_sample *s = pace->latest; s < pace->latest + pace->count; s++)
        scatter += (s->ticks - mean * s->progress) * (s->ticks - mean * s->progress);
    double drift = fabs(tw_ticks_per_progress(sum_of(pace->latest, pace->count / 2)) / mean - 1);
    /* Few samples often agree by chance, so their scatter counts for more. */
    return fmax(sqrt(scatter * (count + 2) / (count - 1)) / pace->sum.ticks, 2 * drift);
}
