#include "sim/stage/sample.h"

#include "sim/stage/jump.h"
#include "sim/stage/pace.h"

#include <math.h>

/* The standard error that a loop's skipped trips may add, as a share of the core's whole time. */
static const double TOLERANCE = 0.0007;
/* Cores drift in and out of step, so a short stretch proves little, however even it is. One of this
 * size may stand for as long again, and one of twice the size for four times its length. The trips
 * count only where cores hinder each other. */
static const double EVENTS_TO_TRUST = 4096, TRIPS_TO_TRUST = 64;
/* Cores that compute for all but this share of the time hardly hinder each other. */
static const double MOST_STALLING = 0.12;
/* How much of their stalls may differ when they next come to a loop, in another phase. */
static const double UNCERTAIN_STALLING = 0.2;
/* A loop that takes less of its core's time is only one phase of a longer rhythm. */
static const double LEAST_COVERAGE = 0.6;

enum {
    LAST_TRIPS = 3, /* of an inner loop are not measured: they may be ragged, or overlap the next */
    SHORT_LOOP = 16, /* trips; no shorter inner loop is measured */
    LONG_LOOP = 256, /* beside which what comes before and after it is negligible */
    PATIENCE = 12,   /* others' trips, before another stream replaces an idle owner */
    BATCHES = 16     /* a sample grows to this part of all before it, as trips are correlated */
};

typedef struct {
    int64_t trip, events;
    tw_ticks now, own, computed, stalled; /* the second is by the core's clock */
} reading;

/* Follows one core's loops at one depth. */
typedef struct {
    const tw_stream_state *owner; /* whose trips count */
    int64_t unseen_trips;
    reading last;
    tw_ticks sampled_until;

    const tw_statement *loop;
    int generation;
    double work; /* of a trip, or 0 until it is known */
    tw_pace pace;
    bool by_computing; /* its progress is measured */
    bool has_offered;  /* on the strength of this pace, which may then be used */
    double skipped;    /* ticks, on the strength of its latest samples */

    /* A jump needs a period at whose ends the streams stand alike. */
    tw_snapshot mark;
    int64_t marked_trip, not_before; /* the first is 0 without a mark */
    int misses;
} gauge;

/* Running means over the cores, as one core's figures are too uncertain. */
typedef struct {
    int count;
    double error, stalling;
} consensus;

struct tw_sampler {
    tw_stage_run *run;
    gauge *gauges;   /* by core and depth */
    double *reaches; /* by core: the time on its own clock up to which it has offered to skip */
    double agreed;   /* what each core is to skip; they keep abreast, and so contend as ever */
    consensus by_depth[TW_MAX_DEPTH];
    int generation;
    tw_ticks hurried_at; /* when a core last skipped trips of an inner loop */
};

/* One core at the end of a trip. */
typedef struct {
    tw_sampler *sampler;
    int core, depth;
    tw_core_state *state;
    gauge *gauge;
} visit;

tw_sampler *tw_sampler_create(tw_stage_run *run) {
    tw_arena *arena = run->decoded->arena;
    tw_sampler sampler = {run, TW_NEW(arena, gauge, (int64_t)run->core_count * run->decoded->depth),
                          .reaches = TW_NEW(arena, double, run->core_count)};
    return TW_CLONE(arena, &sampler, 1);
}

static void interrupt_core(tw_sampler *s, int core, int depth) {
    for (int depths = s->run->decoded->depth; depth < depths; depth++)
        s->gauges[core * depths + depth].owner = NULL;
}

void tw_interrupt_samples(tw_sampler *s, int depth) {
    for (int core = 0; core < s->run->core_count; core++) {
        interrupt_core(s, core, depth);
        s->gauges[core * s->run->decoded->depth + depth].sampled_until = 0;
    }
}

void tw_outdate_samples(tw_sampler *s) {
    s->generation++;
    for (int core = 0; core < s->run->core_count; core++)
        s->reaches[core] = 0;
}

static int64_t trip_of(const visit *v) {
    return v->gauge->owner->cursor.values[TW_VAR_LOOP + v->depth];
}

static int64_t trips_of(const visit *v) {
    return v->gauge->owner->cursor.trips[v->depth];
}

static reading read_core(const visit *v) {
    const tw_event_queue *events = &v->sampler->run->events;
    reading r = {trip_of(v), events->handled, events->now, events->now + v->state->skipped, 0, 0};
    tw_account(v->state, events->now);
    for (unsigned units = 0; units < 1 << TW_UNITS; units++) {
        tw_ticks ticks = v->state->totals[TW_TOTAL_BY_UNITS + units];
        int computing = __builtin_popcount(units & (1 << TW_UNIT_MATRIX | 1 << TW_UNIT_VECTOR));
        r.computed += computing * ticks;
        r.stalled += computing ? 0 : ticks;
    }
    return r;
}

static void start_afresh(const visit *v) {
    gauge *g = v->gauge;
    g->generation = v->sampler->generation;
    g->pace = (tw_pace){0};
    g->work = g->skipped = 0;
    g->has_offered = false;
}

static double owed(const visit *v) {
    return v->sampler->agreed - (double)v->state->skipped;
}

static bool is_hindered(const visit *v) {
    const consensus *all = &v->sampler->by_depth[v->depth];
    return all->count < v->sampler->run->core_count || all->stalling > MOST_STALLING;
}

static void pool(const visit *v) {
    const tw_pace *pace = &v->gauge->pace;
    consensus *all = &v->sampler->by_depth[v->depth];
    all->count += all->count < v->sampler->run->core_count;
    double weight = 1.0 / all->count;
    all->error += weight * (tw_pace_error(pace) - all->error);
    all->stalling += weight * (pace->sum.stalled / pace->sum.ticks - all->stalling);
}

static bool has_samples(const visit *v) {
    return v->gauge->pace.count >= (v->depth ? TW_PACE_WINDOW : 2);
}

static void take_sample(const visit *v) {
    gauge *g = v->gauge;
    const tw_sampler *s = v->sampler;
    /* Outdated samples still serve for the time that was agreed on before the pace changed. */
    if (g->generation != s->generation && owed(v) * g->pace.sum.trips <= g->pace.sum.ticks)
        start_afresh(v);
    reading from = g->last, to = g->last = read_core(v);
    tw_ticks gap = g->pace.count && g->sampled_until ? from.own - g->sampled_until : 0;
    g->sampled_until = to.own;
    /* While cores hurry through inner loops, what they do between them disturbs the others more. */
    if (g->generation != s->generation || (v->depth && s->hurried_at >= from.now) ||
        to.own == from.own)
        return;
    double trips = (double)(to.trip - from.trip), ticks = (double)(to.own - from.own);
    double computed = (double)(to.computed - from.computed);
    if (!g->pace.count)
        g->by_computing = computed > ticks / 2;
    tw_pace_add(&g->pace, (tw_sample){trips, ticks, (double)(to.events - from.events),
                                      g->by_computing ? fmax(computed, 1) : trips,
                                      (double)(to.stalled - from.stalled), (double)gap});
    g->skipped -= g->skipped / TW_PACE_WINDOW;
    if (has_samples(v))
        pool(v);
}

/* A guess at the time until the owner leaves its outermost loop, as if all trips were equal. */
static double time_left(const visit *v) {
    const tw_stream_state *state = v->gauge->owner;
    double done = 0;
    for (int depth = v->depth; depth >= 0; depth--)
        done = (done + (double)state->cursor.values[TW_VAR_LOOP + depth]) /
               (double)state->cursor.trips[depth];
    tw_ticks spent = v->sampler->run->events.now + v->state->skipped - state->entered_at;
    return (double)spent * (1 - done) / done;
}

/* The ticks that the core can newly offer to skip on the strength of its samples, or 0. */
static double offer_of(const visit *v) {
    const tw_sampler *s = v->sampler;
    const gauge *g = v->gauge;
    const tw_pace *pace = &g->pace;
    if (g->generation != s->generation ||
        pace->sum.gap * LEAST_COVERAGE > pace->sum.ticks * (1 - LEAST_COVERAGE) ||
        (v->depth && is_hindered(v) && trips_of(v) < LONG_LOOP))
        return 0;
    double now = (double)(s->run->events.now + v->state->skipped), left = time_left(v);
    double error = fmax(s->by_depth[v->depth].error, tw_pace_error(pace) / 3);
    if (v->depth && !is_hindered(v))
        error = fmax(error, UNCERTAIN_STALLING * pace->sum.stalled / pace->sum.ticks);
    double trust = fmin(pace->ever.events / EVENTS_TO_TRUST,
                        is_hindered(v) ? pace->ever.trips / TRIPS_TO_TRUST : INFINITY);
    double most =
        fmin(TOLERANCE * (now + left) / error, trust * trust * pace->ever.ticks) - g->skipped;
    /* Skipping keeps all cores from measuring inner loops, so it must be worth that. */
    double least =
        fmax(tw_ticks_per_trip(pace->sum), v->depth ? fmin(4 * pace->sum.ticks, left / 2) : 0);
    bool is_news = s->reaches[v->core] < now + fmax(owed(v), 0) + fmin(most, left) / 4;
    return most >= least && is_news ? most : 0;
}

/* `ahead` is what it can skip of the running loop. */
static void make_offer(const visit *v, double most, double ahead) {
    tw_sampler *s = v->sampler;
    const tw_stage_run *run = s->run;
    double trip = tw_ticks_per_trip(v->gauge->pace.sum);
    /* More can be skipped when it comes to the loop again. Until then it is out of step with the
     * others, which matters little unless they hinder it. */
    double later = v->depth && !is_hindered(v)
                       ? time_left(v) / 2 * ahead / (ahead + 2 * LAST_TRIPS * trip)
                       : 0;
    double now = (double)(run->events.now + v->state->skipped), least = INFINITY;
    s->reaches[v->core] = fmax(s->reaches[v->core], now + fmin(most, fmax(ahead - trip, later)));
    for (int core = 0; core < run->core_count; core++)
        if (run->cores[core].unfinished && s->reaches[core] < least)
            least = s->reaches[core];
    s->agreed = fmax(s->agreed, least - (double)run->events.now);
}

static double growth(const tw_period *p, int total) {
    return (double)(p->to.cores->totals[total] - p->from.cores->totals[total]);
}

static double work_of(const tw_period *p) {
    double work = 0;
    for (int i = 0; i < TW_COUNTS; i++)
        work += growth(p, i);
    return work;
}

/* In the finest parts that it can be. */
static int64_t room_of(const visit *v, tw_period *p) {
    p->parts = tw_period_finest_parts(p);
    int64_t room = tw_period_room(v->sampler->run, p, v->gauge->owner);
    if (room || p->parts == 1)
        return room;
    p->parts = 1; /* its trips may repeat only in groups */
    return tw_period_room(v->sampler->run, p, v->gauge->owner);
}

static bool skip(const visit *v, tw_period *p, double offer) {
    gauge *g = v->gauge;
    double trips = (double)(trip_of(v) - g->marked_trip), work = work_of(p) / trips;
    int64_t room = room_of(v, p);
    g->marked_trip = 0;
    if (!room) { /* proofs are slow */
        g->not_before = trip_of(v) + ((int64_t)1 << tw_min(g->misses++, 60));
        return false;
    }
    if (g->work && fabs(work - g->work) > 1e-9 * work) {
        start_afresh(v);
        return false;
    }
    g->work = work;
    g->misses = 0;
    double progress = g->by_computing ? growth(p, TW_TOTAL_COMPUTED) : trips;
    double part = tw_ticks_per_progress(g->pace.sum) * progress / (double)p->parts;
    g->has_offered = true;
    if (part <= 0)
        return false;
    if (offer)
        make_offer(v, offer, (double)room * part);
    int64_t parts = (int64_t)fmin((double)room, owed(v) / part);
    if (parts < 1)
        return false;
    tw_ticks ticks = tw_whole_ticks((double)parts * part);
    tw_period_jump(v->sampler->run, p, parts, ticks);
    g->skipped += (double)ticks;
    g->last = read_core(v);
    g->sampled_until = g->last.own;
    interrupt_core(v->sampler, v->core, v->depth + (trip_of(v) < trips_of(v)));
    if (v->depth)
        v->sampler->hurried_at = v->sampler->run->events.now;
    return true;
}

static bool try_skipping(const visit *v) {
    gauge *g = v->gauge;
    double offer = has_samples(v) ? offer_of(v) : 0;
    bool wants = offer || (g->has_offered && owed(v) >= tw_ticks_per_trip(g->pace.sum));
    /* Trips of the outermost loop are too long to spend one on a period. */
    if ((!wants && (v->depth || trips_of(v) >= LONG_LOOP)) || trip_of(v) < g->not_before)
        return false;
    tw_core_set set = {v->core, 1};
    bool has_skipped = false;
    if (g->marked_trip) {
        tw_period period = {set, g->mark, tw_live_state(v->sampler->run, set), .parts = 1,
                            .is_sample = true};
        if (wants && tw_period_length(&period) && tw_period_repeats(v->sampler->run, &period))
            has_skipped = skip(v, &period, offer);
        else if (wants && trip_of(v) - g->marked_trip < 2 + trip_of(v) % 5)
            return false;
    }
    if (g->owner && (!v->depth || !has_skipped)) {
        g->marked_trip = trip_of(v);
        tw_take_snapshot(v->sampler->run, set, &g->mark);
    }
    return has_skipped;
}

static void take_over(const visit *v, const tw_stream_state *state) {
    gauge *g = v->gauge;
    const tw_statement *loop = state->cursor.body->items[state->cursor.next - 1].statement;
    if (loop != g->loop)
        start_afresh(v);
    g->loop = loop;
    g->owner = state;
    g->last = read_core(v);
    g->marked_trip = g->not_before = g->misses = 0;
}

bool tw_sample_trip(tw_sampler *s, int core, const tw_stream_state *state, int depth) {
    gauge *g = &s->gauges[core * s->run->decoded->depth + depth];
    const visit v = {s, core, depth, &s->run->cores[core], g};
    int64_t trips = state->cursor.trips[depth],
            left = trips - state->cursor.values[TW_VAR_LOOP + depth];
    bool is_ending = left < (depth ? LAST_TRIPS : 2) || (depth && trips < SHORT_LOOP);
    if (g->owner != state) {
        if (is_ending || (g->owner && ++g->unseen_trips <= PATIENCE))
            return false;
        take_over(&v, state);
    } else if (is_ending) {
        g->owner = NULL;
        return false;
    } else if (trip_of(&v) - g->last.trip >=
               tw_min((int64_t)g->pace.ever.trips / BATCHES, left / BATCHES)) {
        take_sample(&v);
    }
    g->unseen_trips = 0;
    return try_skipping(&v);
}
