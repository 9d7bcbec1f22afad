/* For each team and depth, one stream's trips mark out periods, which grow until the team's state
 * repeats. Teams that only share memories seldom repeat together, so each measures its own rate,
 * and all jump by nearly the same time once those rates hold. */
#include "sim/stage/watch.h"

#include "sim/stage/jump.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define RATE_TOLERANCE 1e-3

enum {
    TRIES_PER_LENGTH = 3,   /* of periods, before they double */
    EVENTS_TO_TRUST = 512,  /* a rate */
    LENGTHS_TO_TRY = 256,   /* for a jump that all teams fit */
    PATIENCE_PER_CORE = 12, /* others' trips, before a silent stream loses its watch */
};

typedef struct {
    const tw_stream_state *owner;
    int64_t unseen_trips;
    int64_t marked_trip;
    int misses, repeats;
    tw_snapshot earlier, mark;
    bool repeated; /* from `earlier` to `mark` */
    bool steady;   /* at the rate of the period before */
    double ticks_per_trip;
} watch;

typedef struct {
    tw_period period;
    int64_t room;
    double ticks_per_part;
} stride;

struct tw_watcher {
    int teams, team_size, depths;
    watch *watches;
    stride *strides;
};

struct tw_watcher *tw_watcher_create(const tw_stage_run *run) {
    const tw_script *script = run->script;
    struct tw_watcher w = {.teams = script->couples_cores ? 1 : run->core_count,
                           .team_size = script->couples_cores ? run->core_count : 1,
                           .depths = script->depth};
    w.watches = TW_NEW(script->arena, watch, (int64_t)w.teams * w.depths);
    w.strides = TW_NEW(script->arena, stride, w.teams);
    return TW_CLONE(script->arena, &w, 1);
}

static watch *watch_of(const tw_stage_run *run, int team, int depth) {
    return &run->watcher->watches[team * run->watcher->depths + depth];
}

static tw_team team_of(const tw_stage_run *run, int team) {
    return (tw_team){team, run->watcher->team_size};
}

static void forget(watch *w) {
    w->owner = NULL;
    w->repeated = false;
}

static void forget_from(const tw_stage_run *run, int depth) {
    for (int team = 0; team < run->watcher->teams; team++)
        for (int inner = depth; inner < run->watcher->depths; inner++)
            forget(watch_of(run, team, inner));
}

void tw_watch_core_finish(tw_stage_run *run) {
    forget_from(run, 0);
}

static void set_mark(tw_stage_run *run, int team, watch *w, int64_t trip) {
    tw_snapshot live = tw_live_state(run, team_of(run, team));
    int64_t cores = run->watcher->team_size, gates = cores * run->script->gates;
    if (!w->mark.cores) {
        w->mark.cores = TW_NEW(run->script->arena, tw_core_state, cores);
        w->mark.gates = TW_NEW(run->script->arena, tw_gate, gates);
    }
    memcpy(w->mark.cores, live.cores, (size_t)cores * sizeof *live.cores);
    memcpy(w->mark.gates, live.gates, (size_t)gates * sizeof *live.gates);
    w->mark.now = live.now;
    w->mark.events = live.events;
    w->marked_trip = trip;
}

static tw_ticks length_of(const tw_period *period) {
    return period->to.now - period->from.now;
}

static void move_clock(tw_stage_run *run, tw_ticks ticks) {
    tw_network_skip(&run->engine.network, ticks);
    run->engine.now += ticks;
}

static bool is_finished(const tw_core_state *core) {
    int copies = 0;
    for (tw_stream stream = 0; stream < TW_STREAM_COUNT; stream++)
        copies += core->streams[stream].dma.queued;
    return !core->unfinished && !copies;
}

static bool is_alone(const tw_stage_run *run, int team) {
    for (int other = 0; other < run->watcher->teams; other++)
        if (other != team && !is_finished(&run->cores[other]))
            return false;
    return true;
}

/* Each working team's latest period, the given team's first. Returns how many, or 0 if any has none
 * that can be trusted. Periods of one length repeat together, and need no further proof. */
static int gather_strides(tw_stage_run *run, int team, int depth, bool *in_step) {
    const watch *own = watch_of(run, team, depth);
    tw_ticks length = own->mark.now - own->earlier.now;
    int count = 0;
    bool steady = *in_step = true;
    for (int i = 0; i < run->watcher->teams; i++) {
        int other = (team + i) % run->watcher->teams;
        const watch *w = watch_of(run, other, depth);
        if (is_finished(&run->cores[other]))
            continue;
        if (!w->repeated)
            return 0;
        tw_period period = {team_of(run, other), w->earlier, w->mark, 1};
        run->watcher->strides[count++].period = period;
        *in_step &= w->mark.now > own->earlier.now &&
                    llabs(length_of(&period) - length) <= tw_tolerated_slip(length);
        steady &= w->steady;
    }
    return *in_step || steady ? count : 0;
}

static void measure_room(tw_stage_run *run, stride *s, bool finely,
                         const tw_stream_state *stepping) {
    s->period.parts = finely ? tw_period_finest_parts(&s->period) : 1;
    s->room = tw_period_room(run, &s->period, stepping);
    s->ticks_per_part = (double)length_of(&s->period) / (double)s->period.parts;
    if (!s->room && s->period.parts > 1) /* its trips may repeat only in groups */
        measure_room(run, s, false, stepping);
}

static int64_t nearest_parts(const stride *s, double ticks) {
    return tw_min(llround(ticks / s->ticks_per_part), s->room);
}

static bool all_fit(const stride *strides, int count, double ticks) {
    for (const stride *s = strides; s < strides + count; s++)
        if (fabs((double)nearest_parts(s, ticks) * s->ticks_per_part - ticks) >
            RATE_TOLERANCE * ticks)
            return false;
    return true;
}

/* The longest time that is nearly a whole number of every team's parts, or 0. */
static tw_ticks common_time(const stride *strides, int count) {
    double reach = INFINITY, part = 0;
    for (const stride *s = strides; s < strides + count; s++) {
        reach = fmin(reach, (double)s->room * s->ticks_per_part);
        part = fmax(part, s->ticks_per_part);
    }
    int64_t most = (int64_t)(reach / part + RATE_TOLERANCE);
    for (int64_t parts = most; parts > 0 && parts > most - LENGTHS_TO_TRY; parts--)
        if (all_fit(strides, count, (double)parts * part))
            return llround((double)parts * part);
    return 0;
}

static void jump_together(tw_stage_run *run, int team, int depth) {
    bool in_step;
    stride *strides = run->watcher->strides;
    int count = gather_strides(run, team, depth, &in_step);
    for (int i = 0; i < count; i++) {
        measure_room(run, &strides[i], !in_step, watch_of(run, team, depth)->owner);
        if (!strides[i].room)
            return;
    }
    tw_ticks ticks = count ? common_time(strides, count) : 0;
    if (!ticks)
        return;
    for (int i = 0; i < count; i++)
        tw_period_jump(run, &strides[i].period, nearest_parts(&strides[i], (double)ticks), ticks);
    move_clock(run, ticks);
    forget_from(run, depth);
}

static int64_t period_trips(int tries) {
    return (int64_t)1 << tw_min(tries / TRIES_PER_LENGTH, 62);
}

/* The period from the mark until now has repeated; it becomes the team's latest. */
static void keep_period(tw_stage_run *run, int team, watch *w, int64_t trip) {
    double rate = (double)(run->engine.now - w->mark.now) / (double)(trip - w->marked_trip);
    w->steady = w->repeats && fabs(rate - w->ticks_per_trip) <= RATE_TOLERANCE * rate &&
                run->engine.events - w->mark.events >= EVENTS_TO_TRUST;
    w->ticks_per_trip = rate;
    w->repeated = true;
    w->repeats++;
    tw_snapshot spare = w->earlier;
    w->earlier = w->mark;
    w->mark = spare;
    set_mark(run, team, w, trip);
}

/* Returns whether the period since the mark has been put to use. */
static bool use_period(tw_stage_run *run, int team, int depth, int64_t trip) {
    watch *w = watch_of(run, team, depth);
    tw_period period = {team_of(run, team), w->mark, tw_live_state(run, team_of(run, team)), 1};
    if (!tw_period_repeats(run, &period))
        return false;
    if (length_of(&period) && !is_alone(run, team)) {
        keep_period(run, team, w, trip);
        jump_together(run, team, depth);
        return true;
    }
    int64_t room = tw_period_room(run, &period, w->owner);
    if (!room)
        return false;
    tw_period_jump(run, &period, room, room * length_of(&period));
    move_clock(run, room * length_of(&period));
    for (int inner = depth; inner < run->watcher->depths; inner++)
        forget(watch_of(run, team, inner));
    return true;
}

void tw_watch_trip(tw_stage_run *run, int core, tw_stream stream, const tw_stop *end) {
    int team = run->watcher->teams > 1 ? core : 0;
    watch *w = watch_of(run, team, end->depth);
    const tw_stream_state *state = &run->cores[core].streams[stream];
    int64_t trip = state->cursor.values[TW_VAR_LOOP + end->depth];
    int64_t left = state->cursor.trips[end->depth] - trip;
    if (w->owner != state) {
        bool innermost = end->depth == run->watcher->depths - 1;
        bool worthwhile = left >= (innermost ? 4 : 2);
        if (worthwhile &&
            (!w->owner || ++w->unseen_trips > PATIENCE_PER_CORE * run->watcher->team_size)) {
            *w = (watch){.owner = state, .earlier = w->earlier, .mark = w->mark};
            set_mark(run, team, w, trip);
        }
        return;
    }
    w->unseen_trips = 0;
    int64_t trips = trip - w->marked_trip, least = period_trips(w->repeats);
    if (!left) {
        forget(w);
    } else if (trips >= least && !use_period(run, team, end->depth, trip) &&
               trips >= least - 1 + period_trips(w->misses)) {
        w->misses++;
        w->repeated = false;
        set_mark(run, team, w, trip);
    }
}
