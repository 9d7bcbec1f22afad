/* Letting the simulator pick from a choice's shortlist. */
#include "map/mapper.h"

#include "chip/mesh.h"

#include <string.h>

/* Estimates are rarely further than this from the simulator's order. */
static const double WORTH_TIMING = 1.2;
/* They are closer for one work on one core, where nothing gets in its way. */
static const double WORTH_TIMING_ALONE = 1.03;
/* No schedule is timed for the sake of less than this. */
static const double WORTH_GAINING = 1.015;

/* A mesh takes far longer to time. All the likely candidates are timed only within this many
 * events, over the square of the model's stages. */
static const double THOROUGH_EVENTS = 1e6;
/* After that a trial must promise to save this many cycles for each event that it takes. */
static const double CYCLES_PER_EVENT = 0.25;
enum { MOST_TRIALS_ON_MESH = 8 };
/* Until one like it has been timed, a schedule is hoped to take this share of its estimate. */
static const double HOPEFUL_RATIO = 0.88;

typedef struct {
    tw_choice *choice;
    double *cycles; /* by candidate; 0 until it is timed */
    double least;   /* merit */
    int trials;
    double events;
} settling;

static tw_status time_one(const tw_mapper *mapper, settling *s, int i, double give_up,
                          tw_error *err) {
    const tw_candidate *candidate = &s->choice->found.candidates.items[i];
    tw_trial_time time;
    TW_TRY(tw_try_candidate(mapper, &s->choice->group, candidate, give_up, &time, err));
    s->cycles[i] = (double)time.cycles;
    s->events += (double)time.events;
    s->trials++;
    double merit = tw_merit(s->cycles[i], &candidate->estimate);
    if (merit < s->least) {
        s->least = merit;
        s->choice->best = i;
        s->choice->cycles = time.cycles;
    }
    return TW_OK;
}

static bool shares_alike(const tw_candidate *a, const tw_candidate *b) {
    return !a->tiling && a->schedule.split == b->schedule.split &&
           !memcmp(a->schedule.span, b->schedule.span, sizeof a->schedule.span);
}

/* Schedules that share the work alike among the cores are misjudged alike. */
static double expected_cycles(const settling *s, const tw_candidate *candidate) {
    const tw_candidate *all = s->choice->found.candidates.items;
    double ratios = HOPEFUL_RATIO, count = 1;
    for (int i = 0; i < s->choice->found.candidates.count; i++) {
        if (s->cycles[i] == 0 || !shares_alike(&all[i], candidate))
            continue;
        ratios += s->cycles[i] / all[i].estimate.cycles;
        count++;
    }
    return fmax(candidate->estimate.cycles * ratios / count, tw_busiest(&candidate->estimate));
}

/* The candidate that is most worth timing, or -1. */
static int most_promising(const settling *s) {
    double cycles = (double)s->choice->cycles;
    double least = fmin(cycles / WORTH_GAINING, cycles - CYCLES_PER_EVENT * s->events / s->trials);
    int best = -1;
    for (int i = 0; i < s->choice->found.candidates.count; i++) {
        if (s->cycles[i] > 0)
            continue;
        double expected = expected_cycles(s, &s->choice->found.candidates.items[i]);
        best = expected < least ? i : best;
        least = fmin(least, expected);
    }
    return best;
}

/* Trials on a mesh run to their ends, so that what they teach does not depend on earlier ones. */
static tw_status run_trials(const tw_mapper *mapper, settling *s, tw_error *err) {
    bool on_mesh = tw_mesh_of(mapper->chip);
    bool is_alone = mapper->chip->cores == 1 && s->choice->group.count == 1;
    double stages = mapper->stages.count;
    for (int i = 0; i < s->choice->found.candidates.count; i++) {
        const tw_estimate *estimate = &s->choice->found.candidates.items[i].estimate;
        if (estimate->cycles > (is_alone ? WORTH_TIMING_ALONE : WORTH_TIMING) * s->least)
            return TW_OK;
        if (on_mesh && i && (s->events + s->events / s->trials) * stages * stages > THOROUGH_EVENTS)
            break;
        if (tw_busiest(estimate) * WORTH_GAINING <= s->least)
            TW_TRY(time_one(mapper, s, i, on_mesh ? INFINITY : s->least, err));
    }
    for (int i;
         on_mesh && s->trials && s->trials < MOST_TRIALS_ON_MESH && (i = most_promising(s)) >= 0;)
        TW_TRY(time_one(mapper, s, i, INFINITY, err));
    return TW_OK;
}

tw_status tw_settle(tw_mapper *mapper, tw_choice *choice, tw_error *err) {
    if (choice->cycles)
        return TW_OK;
    tw_arena *scratch = tw_arena_create(mapper->arena);
    settling s = {choice, TW_NEW(scratch, double, choice->found.candidates.count),
                  .least = INFINITY};
    tw_status status = run_trials(mapper, &s, err);
    tw_arena_destroy(scratch);
    return status;
}

typedef struct {
    const tw_mapper *mapper;
    TW_LIST(tw_choice *) choices;
} batch;

static tw_status settle_apart(void *context, int index, tw_arena *arena, tw_trials *trials,
                              tw_error *err) {
    const batch *all = context;
    tw_mapper mapper = *all->mapper;
    tw_map_options options = *mapper.options;
    options.trials = trials;
    mapper.options = &options;
    mapper.arena = arena;
    return tw_settle(&mapper, all->choices.items[index], err);
}

tw_status tw_settle_stages(tw_mapper *mapper, const tw_planned_stage *stages, tw_error *err) {
    tw_arena *scratch = tw_arena_create(mapper->arena);
    batch all = {.mapper = mapper};
    tw_table seen = {0};
    for (const tw_planned_stage *stage = stages; stage < stages + mapper->stages.count; stage++) {
        uintptr_t key = (uintptr_t)stage->choice;
        if (stage->choice->cycles || tw_table_get(&seen, &key, sizeof key) >= 0)
            continue;
        tw_table_put(scratch, &seen, &key, sizeof key, 0);
        TW_PUSH(scratch, all.choices, stage->choice);
    }
    tw_trials *trials =
        mapper->options->trials ? mapper->options->trials : tw_trials_create(scratch);
    tw_status status =
        tw_share_out_trials(trials, mapper->chip, all.choices.count, settle_apart, &all, err);
    tw_arena_destroy(scratch);
    return status;
}
