/* At each depth, one stream's trips mark out periods, which grow until the state of all cores
 * repeats. A stage that is slow to get there is sampled as well. */
#include "sim/stage/steady.h"

#include "sim/stage/jump.h"
#include "sim/stage/sample.h"

enum {
    ROUNDING = 4,           /* ticks */
    SLIP_RATIO = 4096,      /* of a period to the slip in it that cannot matter */
    TRIES_PER_LENGTH = 3,   /* of periods, before they double */
    PATIENCE_PER_CORE = 12, /* others' trips, before another stream replaces an idle owner */
    EVENTS_BEFORE_SAMPLING = 32768,
    EVENTS_PER_CORE_BEFORE_SAMPLING = 256
};

typedef struct {
    const tw_stream_state *owner;
    int64_t unseen_trips, marked_trip;
    int misses;
    tw_snapshot mark;
} detector;

struct tw_steady {
    detector *detectors;  /* by depth */
    int64_t samples_from; /* events */
    tw_sampler *sampler;  /* NULL until then */
};

struct tw_steady *tw_steady_create(const tw_stage_run *run) {
    bool may_sample = run->core_count > 1 && !run->decoded->couples_cores;
    struct tw_steady steady = {TW_NEW(run->decoded->arena, detector, run->decoded->depth),
                               .samples_from = may_sample ? EVENTS_BEFORE_SAMPLING +
                                                                (int64_t)run->core_count *
                                                                    EVENTS_PER_CORE_BEFORE_SAMPLING
                                                          : INT64_MAX};
    return TW_CLONE(run->decoded->arena, &steady, 1);
}

static void forget_from(const tw_stage_run *run, int depth) {
    for (; depth < run->decoded->depth; depth++)
        run->steady->detectors[depth].owner = NULL;
}

void tw_note_core_finish(tw_stage_run *run) {
    forget_from(run, 0);
    if (run->steady->sampler)
        tw_outdate_samples(run->steady->sampler);
}

static void set_mark(tw_stage_run *run, detector *w, int64_t trip) {
    tw_take_snapshot(run, (tw_core_set){0, run->core_count}, &w->mark);
    w->marked_trip = trip;
}

/* Returns whether the period since the mark was of use. */
static bool jump_all(tw_stage_run *run, detector *w, int depth) {
    tw_core_set all = {0, run->core_count};
    tw_period period = {all, w->mark, tw_live_state(run, all), .parts = 1};
    tw_ticks length = tw_period_length(&period);
    /* Within a core, rings bound what a slip can add up to. Between cores nothing does, and as they
     * drift they come to contend differently. */
    bool bounded = all.count == 1 || run->decoded->couples_cores;
    if (length)
        period.slip = ROUNDING + (bounded ? length / SLIP_RATIO : 0);
    int64_t room = tw_period_repeats(run, &period) ? tw_period_room(run, &period, w->owner) : 0;
    if (!room)
        return false;
    tw_period_jump(run, &period, room, room * length);
    forget_from(run, depth);
    if (run->steady->sampler)
        tw_interrupt_samples(run->steady->sampler, depth);
    return true;
}

static void pass_trip(tw_stage_run *run, const tw_stream_state *state, int depth) {
    detector *w = &run->steady->detectors[depth];
    int64_t trip = state->cursor.values[TW_VAR_LOOP + depth];
    int64_t left = state->cursor.trips[depth] - trip;
    if (w->owner != state) {
        bool worthwhile = left >= (depth == run->decoded->depth - 1 ? 4 : 2);
        if (worthwhile &&
            (!w->owner || ++w->unseen_trips > (int64_t)PATIENCE_PER_CORE * run->core_count)) {
            *w = (detector){state, .mark = w->mark};
            set_mark(run, w, trip);
        }
        return;
    }
    w->unseen_trips = 0;
    if (!left) {
        w->owner = NULL;
    } else if (!jump_all(run, w, depth) &&
               trip - w->marked_trip >= (int64_t)1 << tw_min(w->misses / TRIES_PER_LENGTH, 60)) {
        w->misses++;
        set_mark(run, w, trip);
    }
}

void tw_note_trip(tw_stage_run *run, int core, tw_stream stream, const tw_flat_statement *end) {
    const tw_stream_state *state = &run->cores[core].streams[stream];
    struct tw_steady *steady = run->steady;
    pass_trip(run, state, end->depth);
    if (run->events.handled < steady->samples_from)
        return;
    if (!steady->sampler)
        steady->sampler = tw_sampler_create(run);
    if (tw_sample_trip(steady->sampler, core, state, end->depth))
        forget_from(run, 0);
}
