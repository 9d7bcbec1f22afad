/* The mean time of a loop's trips on one core, from its latest samples, and how well it is known.
 */
#ifndef TW_SIM_STAGE_PACE_H
#define TW_SIM_STAGE_PACE_H

/* Older samples are dropped, as cores that start in step take long to fall into their pace. */
#define TW_PACE_WINDOW 8

typedef struct {
    double trips, ticks, events;
    /* The ticks for which its units computed, or else its trips. One stream's trips end
     * unevenly, and this does not. */
    double progress;
    double stalled; /* ticks in which the core did not compute */
    double gap;     /* ticks since the sample before */
} tw_sample;

typedef struct {
    int count;
    tw_sample latest[TW_PACE_WINDOW]; /* the newest is first */
    tw_sample sum, ever;              /* of those, and of all that there have been */
} tw_pace;

void tw_pace_add(tw_pace *pace, tw_sample sample);

static inline double tw_ticks_per_trip(tw_sample sample) {
    return sample.ticks / sample.trips;
}

static inline double tw_ticks_per_progress(tw_sample sample) {
    return sample.ticks / sample.progress;
}

/* Of that pace over at least two samples, as a share of it: by their scatter or by their drift. */
double tw_pace_error(const tw_pace *pace);

#endif
