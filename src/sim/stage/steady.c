/* At each depth, one stream's trips mark out periods, which grow until the state of all cores
 * repeats. Unlike cores that contend for memory may never repeat together. Once a stage has been
 * slow to time, each of them also measures its own rate, and all jump when those rates hold. */
#include "sim/stage/steady.h"

#include "sim/stage/jump.h"

#include <math.h>
#include <string.h>

#define RATE_TOLERANCE 1e-3
/* A core jumps whole trips, which may take more or less time than the jump: by these shares of it
 * for any one core, and on average. */
#define MISFIT_OF_ONE 1e-2
#define MISFIT_OF_ALL 2.5e-3

enum {
    ROUNDING = 4,           /* ticks */
    SLIP_RATIO = 4096,      /* of a period to the slip in it that cannot matter */
    TRIES_PER_LENGTH = 3,   /* of periods, before they double */
    PATIENCE_PER_CORE = 12, /* others' trips, before another stream replaces an idle owner */
    LENGTHS_TO_TRY = 256,   /* for a jump that fits every core's rate */
    EVENTS_TO_TRUST = 4096, /* in a period whose rate counts */
};

typedef struct {
    tw_core_set set;
    const tw_stream_state *owner;
    int64_t unseen_trips, marked_trip;
    int misses, repeats;
    tw_snapshot earlier, mark;
    bool steady; /* from `earlier` to `mark`, at the rate of the period before */
    double ticks_per_trip;
} detector;

typedef struct {
    tw_period period;
    int64_t room;
    double ticks_per_part;
} core_rate;

struct tw_steady {
    detector *of_all;  /* by depth */
    detector *of_each; /* by core and depth; NULL until it is needed */
    core_rate *rates;
};

struct tw_steady *tw_steady_create(const tw_stage_run *run) {
    struct tw_steady steady = {.of_all =
                                   TW_NEW(run->decoded->arena, detector, run->decoded->depth)};
    for (int depth = 0; depth < run->decoded->depth; depth++)
        steady.of_all[depth].set = (tw_core_set){0, run->core_count};
    return TW_CLONE(run->decoded->arena, &steady, 1);
}

static detector *detector_of(const tw_stage_run *run, int core, int depth) {
    return &run->steady->of_each[core * run->decoded->depth + depth];
}

static void add_core_detectors(const tw_stage_run *run) {
    tw_arena *arena = run->decoded->arena;
    run->steady->of_each = TW_NEW(arena, detector, (int64_t)run->core_count * run->decoded->depth);
    run->steady->rates = TW_NEW(arena, core_rate, run->core_count);
    for (int core = 0; core < run->core_count; core++)
        for (int depth = 0; depth < run->decoded->depth; depth++)
            detector_of(run, core, depth)->set = (tw_core_set){core, 1};
}

static void forget(detector *w) {
    w->owner = NULL;
    w->steady = false;
}

static void forget_from(const tw_stage_run *run, int depth) {
    for (; depth < run->decoded->depth; depth++) {
        forget(&run->steady->of_all[depth]);
        for (int core = 0; run->steady->of_each && core < run->core_count; core++)
            forget(detector_of(run, core, depth));
    }
}

void tw_note_core_finish(tw_stage_run *run) {
    forget_from(run, 0);
}

static void set_mark(tw_stage_run *run, detector *w, int64_t trip) {
    tw_snapshot live = tw_live_state(run, w->set);
    int64_t semaphores = (int64_t)w->set.count * run->decoded->semaphores;
    if (!w->mark.cores) {
        w->mark.cores = TW_NEW(run->decoded->arena, tw_core_state, w->set.count);
        w->mark.semaphores = TW_NEW(run->decoded->arena, tw_semaphore, semaphores);
    }
    memcpy(w->mark.cores, live.cores, (size_t)w->set.count * sizeof *live.cores);
    memcpy(w->mark.semaphores, live.semaphores, (size_t)semaphores * sizeof *live.semaphores);
    w->mark.now = live.now;
    w->mark.events = live.events;
    w->marked_trip = trip;
}

static tw_ticks length_of(const tw_period *period) {
    return period->to.now - period->from.now;
}

/* Within a core, rings bound what a slip can add up to. Between cores nothing does, and as they
 * drift they come to contend differently. */
static tw_period period_since_mark(tw_stage_run *run, const detector *w) {
    tw_period period = {w->set, w->mark, tw_live_state(run, w->set), .parts = 1};
    bool bounded = w->set.count == 1 || run->decoded->couples_cores;
    if (length_of(&period))
        period.slip = ROUNDING + (bounded ? length_of(&period) / SLIP_RATIO : 0);
    return period;
}

static void move_clock(tw_stage_run *run, int depth, tw_ticks ticks) {
    run->events.now += ticks;
    tw_flows_skip(&run->events.network, run->events.now);
    forget_from(run, depth);
}

/* This and measure_rate return whether the period since the mark was of use. */
static bool jump_all(tw_stage_run *run, detector *w, int depth) {
    tw_period period = period_since_mark(run, w);
    int64_t room = tw_period_repeats(run, &period) ? tw_period_room(run, &period, w->owner) : 0;
    if (room) {
        tw_period_jump(run, &period, room, room * length_of(&period));
        move_clock(run, depth, room * length_of(&period));
    }
    return room > 0;
}

static bool is_finished(const tw_core_state *core) {
    int copies = 0;
    for (tw_stream stream = 0; stream < TW_STREAM_COUNT; stream++)
        copies += core->streams[stream].dma.queued;
    return !core->unfinished && !copies;
}

static void measure_room(tw_stage_run *run, core_rate *s, int64_t parts,
                         const tw_stream_state *stepping) {
    s->period.parts = parts;
    s->room = tw_period_room(run, &s->period, stepping);
    s->ticks_per_part = (double)length_of(&s->period) / (double)parts;
    if (!s->room && parts > 1) /* its trips may repeat only in groups */
        measure_room(run, s, 1, stepping);
}

/* Returns how many cores are at work, or 0 unless all of them are steady. */
static int gather_rates(tw_stage_run *run, int depth) {
    int count = 0;
    for (int core = 0; core < run->core_count; core++) {
        const detector *w = detector_of(run, core, depth);
        if (is_finished(&run->cores[core]))
            continue;
        if (!w->steady)
            return 0;
        run->steady->rates[count++].period = (tw_period){w->set, w->earlier, w->mark, 0, 1};
    }
    return count;
}

static int64_t nearest_parts(const core_rate *s, double ticks) {
    return tw_min(llround(ticks / s->ticks_per_part), s->room);
}

static bool all_fit(const tw_stage_run *run, const core_rate *rates, int count, double ticks) {
    double sum = 0, cores = 0;
    for (const core_rate *s = rates; s < rates + count; s++) {
        double misfit = (double)nearest_parts(s, ticks) * s->ticks_per_part / ticks - 1;
        if (fabs(misfit) > MISFIT_OF_ONE)
            return false;
        sum += misfit * run->cores[s->period.set.first].copies;
        cores += run->cores[s->period.set.first].copies;
    }
    return fabs(sum) <= MISFIT_OF_ALL * cores;
}

static double reach_of(const core_rate *s) {
    return (double)s->room * s->ticks_per_part;
}

/* The longest time that fits all cores, or 0. It is exact for the one with the furthest to go. */
static tw_ticks common_time(const tw_stage_run *run, const core_rate *rates, int count) {
    const core_rate *furthest = rates;
    double reach = INFINITY;
    for (const core_rate *s = rates; s < rates + count; s++) {
        reach = fmin(reach, reach_of(s));
        furthest = reach_of(s) > reach_of(furthest) ? s : furthest;
    }
    int64_t most = nearest_parts(furthest, reach);
    for (int64_t parts = most; parts > 0 && parts > most - LENGTHS_TO_TRY; parts--)
        if (all_fit(run, rates, count, (double)parts * furthest->ticks_per_part))
            return llround((double)parts * furthest->ticks_per_part);
    return 0;
}

static void jump_each(tw_stage_run *run, int depth, const tw_stream_state *stepping) {
    core_rate *rates = run->steady->rates;
    int count = gather_rates(run, depth);
    for (core_rate *s = rates; s < rates + count; s++) {
        measure_room(run, s, tw_period_finest_parts(&s->period), stepping);
        if (!s->room)
            return;
    }
    tw_ticks ticks = count ? common_time(run, rates, count) : 0;
    if (!ticks)
        return;
    for (const core_rate *s = rates; s < rates + count; s++)
        tw_period_jump(run, &s->period, nearest_parts(s, (double)ticks), ticks);
    move_clock(run, depth, ticks);
}

static bool measure_rate(tw_stage_run *run, detector *w, int depth) {
    int64_t trip = w->owner->cursor.values[TW_VAR_LOOP + depth];
    if (run->events.handled - w->mark.events < EVENTS_TO_TRUST)
        return false;
    tw_period period = period_since_mark(run, w);
    if (!length_of(&period) || !tw_period_repeats(run, &period))
        return false;
    double rate = (double)length_of(&period) / (double)(trip - w->marked_trip);
    w->steady = fabs(rate - w->ticks_per_trip) <= RATE_TOLERANCE * rate;
    w->ticks_per_trip = rate;
    w->repeats++;
    w->mark = w->earlier;
    w->earlier = period.from;
    set_mark(run, w, trip);
    jump_each(run, depth, w->owner);
    return true;
}

static int64_t period_trips(int tries) {
    return (int64_t)1 << tw_min(tries / TRIES_PER_LENGTH, 60);
}

typedef bool use_of_period(tw_stage_run *run, detector *w, int depth);

static void pass_trip(tw_stage_run *run, detector *w, const tw_stream_state *state, int depth,
                      use_of_period *use) {
    int64_t trip = state->cursor.values[TW_VAR_LOOP + depth];
    int64_t left = state->cursor.trips[depth] - trip;
    if (w->owner != state) {
        bool worthwhile = left >= (depth == run->decoded->depth - 1 ? 4 : 2);
        if (worthwhile && (!w->owner || ++w->unseen_trips > PATIENCE_PER_CORE * w->set.count)) {
            *w = (detector){w->set, state, .earlier = w->earlier, .mark = w->mark};
            set_mark(run, w, trip);
        }
        return;
    }
    w->unseen_trips = 0;
    int64_t trips = trip - w->marked_trip, least = period_trips(w->repeats);
    if (!left) {
        forget(w);
    } else if (trips >= least && !use(run, w, depth) &&
               trips >= least - 1 + period_trips(w->misses)) {
        w->misses++;
        w->steady = false;
        set_mark(run, w, trip);
    }
}

void tw_note_trip(tw_stage_run *run, int core, tw_stream stream, const tw_flat_statement *end) {
    const tw_stream_state *state = &run->cores[core].streams[stream];
    pass_trip(run, &run->steady->of_all[end->depth], state, end->depth, jump_all);
    if (run->core_count == 1 || run->decoded->couples_cores ||
        run->events.handled < EVENTS_TO_TRUST)
        return;
    if (!run->steady->of_each)
        add_core_detectors(run);
    pass_trip(run, detector_of(run, core, end->depth), state, end->depth, measure_rate);
}
