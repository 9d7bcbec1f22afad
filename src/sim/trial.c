#include "sim/trial.h"

#include "sim/energy.h"
#include "sim/memo.h"
#include "sim/stage/fingerprint.h"
#include "sim/stage/summary.h"

#include <stdatomic.h>

enum { MOST_ROUTER_BYTES = 24 << 20, MOST_HELPER_ROUTER_BYTES = 8 << 20, MOST_HELPERS = 8 };

typedef struct {
    uint64_t fingerprint;
    int64_t events;
    tw_stage_summary summary;
} outcome;

struct tw_trials {
    tw_arena *arena;
    tw_watch watch;
    TW_LIST(outcome) outcomes;
    /* By fingerprint: the outcomes, and the cycles of the stages that were given up. */
    tw_table finished, least_cycles;
    TW_LIST(void *) memos;
    tw_table memo_numbers; /* by fingerprint */
    tw_arena *router_arena;
    tw_router *router;
    /* Each thread works in trials of its own, which can read their parent's. */
    tw_trials *helpers[MOST_HELPERS];
    const tw_trials *parent;
    int handed_over; /* outcomes */
};

tw_trials *tw_trials_create(tw_arena *arena) {
    return TW_CLONE(arena, &(tw_trials){.arena = arena}, 1);
}

void tw_attend_trials(tw_trials *trials, const tw_env *env) {
    if (trials->watch.env != env)
        trials->watch = tw_start_watch(env, "stages scheduled");
}

void tw_trim_trials(tw_trials *trials) {
    tw_arena_destroy(trials->router_arena);
    trials->router_arena = NULL;
    trials->router = NULL;
    for (int i = 0; i < MOST_HELPERS && trials->helpers[i]; i++)
        tw_trim_trials(trials->helpers[i]);
}

const void *tw_recall(const tw_trials *trials, uint64_t fingerprint) {
    int64_t known = tw_table_get(&trials->memo_numbers, &fingerprint, sizeof fingerprint);
    return known < 0 ? NULL : trials->memos.items[known];
}

void *tw_memorise(tw_trials *trials, uint64_t fingerprint, int64_t bytes) {
    tw_table_put(trials->arena, &trials->memo_numbers, &fingerprint, sizeof fingerprint,
                 trials->memos.count);
    TW_PUSH(trials->arena, trials->memos, tw_alloc(trials->arena, bytes, 1));
    return TW_LAST(trials->memos);
}

static const outcome *outcome_of(const tw_trials *trials, uint64_t fingerprint) {
    for (; trials; trials = trials->parent) {
        int64_t known = tw_table_get(&trials->finished, &fingerprint, sizeof fingerprint);
        if (known >= 0)
            return &trials->outcomes.items[known];
    }
    return NULL;
}

const tw_stage_summary *tw_tried_stage(const tw_trials *trials, uint64_t fingerprint) {
    const outcome *known = outcome_of(trials, fingerprint);
    return known ? &known->summary : NULL;
}

static void add_outcome(tw_trials *trials, outcome found) {
    tw_table_put(trials->arena, &trials->finished, &found.fingerprint, sizeof found.fingerprint,
                 trials->outcomes.count);
    TW_PUSH(trials->arena, trials->outcomes, found);
}

static tw_router *router_of(tw_trials *trials, const tw_chip *chip) {
    if (trials->router && tw_router_bytes(trials->router) >
                              (trials->parent ? MOST_HELPER_ROUTER_BYTES : MOST_ROUTER_BYTES))
        tw_trim_trials(trials);
    if (!trials->router && tw_mesh_of(chip)) {
        trials->router_arena = tw_arena_create(trials->arena);
        trials->router = tw_router_create(trials->router_arena, chip);
    }
    return trials->router;
}

static tw_trial_time time_of(const tw_chip *chip, const outcome *known) {
    const tw_tally *tally = &known->summary.tally;
    return (tw_trial_time){tally->cycles, known->events, tw_work_energy(chip, tally)};
}

static tw_status time_stage(tw_trials *trials, tw_decoded_stage *decoded, int64_t give_up,
                            tw_trial_time *time, tw_error *err) {
    uint64_t hash = tw_stage_fingerprint(decoded);
    const outcome *known = outcome_of(trials, hash);
    *time = known ? time_of(decoded->chip, known)
                  : (tw_trial_time){tw_table_get(&trials->least_cycles, &hash, sizeof hash), 0, 0};
    if (known || time->cycles > give_up)
        return TW_OK;
    tw_stage_run run;
    tw_ticks last = tw_mul_sat(give_up - decoded->chip->stage_cycles, TW_TICKS_PER_CYCLE);
    TW_TRY(tw_run_stage(decoded, &(tw_timing_options){.watch = trials->watch}, last, &run, err));
    time->cycles = tw_stage_cycles(&run);
    if (time->cycles > give_up) {
        tw_table_put(trials->arena, &trials->least_cycles, &hash, sizeof hash, time->cycles);
        return TW_OK;
    }
    add_outcome(trials,
                (outcome){hash, run.events.handled, tw_summarise_stage(trials->arena, &run)});
    *time = time_of(decoded->chip, &TW_LAST(trials->outcomes));
    return TW_OK;
}

tw_status tw_time_trial(tw_trials *earlier, const tw_program *program, const tw_stage *stage,
                        const tw_chip *chip, int64_t give_up, tw_trial_time *time, tw_error *err) {
    tw_arena *arena = tw_arena_create(program->arena);
    tw_trials *trials = earlier ? earlier : tw_trials_create(arena);
    tw_decoded_stage decoded =
        tw_decode_stage(arena, program, stage, chip, router_of(trials, chip));
    tw_status status = time_stage(trials, &decoded, give_up, time, err);
    tw_arena_destroy(arena);
    return status;
}

typedef struct {
    tw_trials *trials;
    int count;
    tw_trial_task *task;
    void *context;
    atomic_int next;
    struct {
        int index;
        tw_error error;
    } failures[MOST_HELPERS];
} batch;

typedef struct {
    batch *all;
    tw_trials *trials;
    int *index;
} worker;

static tw_status take_tasks(void *context, tw_error *err) {
    const worker *w = context;
    while ((*w->index = w->all->next++) < w->all->count) {
        w->trials->watch.stage = *w->index + 1;
        w->trials->watch.stages = w->all->count;
        TW_TRY(w->all->task(w->all->context, *w->index, w->trials->arena, w->trials, err));
    }
    return TW_OK;
}

static void help(void *context, int64_t helper, int thread) {
    batch *all = context;
    worker w = {all, all->trials->helpers[helper], &all->failures[helper].index};
    w.trials->watch = thread == 0 ? all->trials->watch : (tw_watch){0};
    tw_error *error = &all->failures[helper].error;
    error->status = tw_guard(take_tasks, &w, error);
    if (error->status != TW_OK)
        all->next = all->count;
}

tw_status tw_share_out_trials(tw_trials *trials, const tw_chip *chip, int count,
                              tw_trial_task *task, void *context, tw_error *err) {
    tw_pool *pool = trials->watch.env && tw_mesh_of(chip) ? trials->watch.env->pool : NULL;
    int helpers = (int)tw_min(tw_min(tw_pool_threads(pool), MOST_HELPERS), count);
    batch all = {trials, count, task, .context = context};
    if (helpers <= 1)
        return take_tasks(&(worker){&all, trials, &(int){0}}, err);
    for (int i = 0; i < helpers; i++) {
        if (!trials->helpers[i])
            trials->helpers[i] = tw_trials_create(tw_arena_create(trials->arena));
        trials->helpers[i]->parent = trials;
    }
    tw_parallel(pool, helpers, help, &all);
    trials->watch.stage = trials->watch.stages = count;
    int first = -1;
    for (int i = 0; i < helpers; i++) {
        tw_trials *helper = trials->helpers[i];
        while (helper->handed_over < helper->outcomes.count)
            add_outcome(trials, helper->outcomes.items[helper->handed_over++]);
        if (all.failures[i].error.status != TW_OK &&
            (first < 0 || all.failures[i].index < all.failures[first].index))
            first = i;
    }
    if (first < 0)
        return TW_OK;
    *err = all.failures[first].error;
    return err->status;
}
