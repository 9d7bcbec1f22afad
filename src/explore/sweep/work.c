#include "explore/sweep/work.h"

#include "base/integer.h"
#include "base/random.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

typedef struct {
    int point;
    int64_t workload;
    tw_changes changes;
    const tw_trial *model; /* which the points of one workload share */
} task;

typedef struct {
    const tw_env *env;
    const tw_model_timer *timer;
    const tw_cluster *cluster;
    task *tasks;      /* of the present round */
    tw_trial *models; /* likewise */
    atomic_bool has_failed;

    pthread_mutex_t lock; /* for the rest, and for the arena of `env` */
    tw_journal *journal;
    int recorded_reads;
    char *message;
    tw_error failure;
} sweeper;

typedef struct {
    sweeper *all;
    int point;
    const tw_trial *trial;
    tw_arena *arena;
    const char *line;
} delivery;

static tw_status collect_messages(sweeper *all, tw_error *err) {
    const tw_cluster *cluster = all->cluster;
    for (size_t size; cluster->size > 1 && (size = cluster->receive(cluster->context, all->message,
                                                                    TW_LONGEST_OUTCOME));)
        TW_TRY(tw_record_line(all->journal, all->message, size, err));
    return tw_tell_progress(all->env, all->journal->finished, all->journal->count, "points", err);
}

static tw_status encode(void *context, tw_error *err) {
    delivery *one = context;
    const tw_error *failure = &one->trial->failure;
    if (failure->status == TW_SYSTEM || failure->status == TW_BAD_USAGE)
        return tw_fail(err, failure->status, "%s", failure->message);
    return tw_encode_outcome(one->arena, one->point, one->trial, &one->line, err);
}

static tw_status record(const sweeper *all, const char *line, tw_error *err) {
    if (all->cluster->rank == 0)
        return tw_record_line(all->journal, line, strlen(line), err);
    all->cluster->send(all->cluster->context, line, strlen(line));
    return TW_OK;
}

static tw_status deliver(void *context, tw_error *err) {
    const delivery *one = context;
    sweeper *all = one->all;
    for (tw_read read; tw_read_at(all->env->arena, all->recorded_reads, &read);
         all->recorded_reads++) {
        if (read.has_changed)
            return tw_fail(err, TW_BAD_INPUT, "%s: changed during the sweep; run it again",
                           read.path);
        const char *line;
        TW_TRY(tw_encode_read(one->arena, &read, &line, err));
        TW_TRY(record(all, line, err));
    }
    TW_TRY(record(all, one->line, err));
    return all->cluster->rank == 0 ? collect_messages(all, err) : TW_OK;
}

static void run_point(void *context, int64_t index, int thread) {
    (void)thread;
    sweeper *all = context;
    if (all->has_failed)
        return;
    const task *at = &all->tasks[index];
    tw_trial trial = {.changes = at->changes, .graph = at->model->graph};
    if (at->model->failure.status == TW_OK) {
        tw_run_trial(all->timer, &trial);
    } else {
        trial.arena = tw_arena_create(NULL);
        trial.failure = at->model->failure;
    }
    tw_error err;
    delivery one = {all, at->point, &trial, .arena = trial.arena};
    tw_status status =
        trial.arena ? tw_guard(encode, &one, &err) : tw_fail(&err, TW_SYSTEM, "out of memory");

    pthread_mutex_lock(&all->lock);
    if (status == TW_OK)
        status = tw_guard(deliver, &one, &err);
    if (status != TW_OK && !atomic_exchange(&all->has_failed, true))
        all->failure = err;
    pthread_mutex_unlock(&all->lock);
    tw_arena_destroy(trial.arena);
}

static void prepare_model(void *context, int64_t index, int thread) {
    (void)thread;
    const sweeper *all = context;
    tw_prepare_trial(all->timer, &all->models[index]);
}

/* The workloads come from one file, so the first one's warnings stand for all. */
static void release_model(const tw_env *env, const tw_trial *model) {
    int count = env->warnings->count == 0 ? model->warnings.count : 0;
    for (int i = 0; i < count; i++)
        TW_PUSH(env->arena, *env->warnings, tw_format(env->arena, "%s", model->warnings.items[i]));
    tw_arena_destroy(model->arena);
}

/* Imports at most a model for each thread, runs their points, and returns how many those were. */
static int run_round(sweeper *all, task *tasks, int count) {
    tw_pool *pool = all->env->pool;
    int models = 0, taken = 0;
    for (; taken < count; taken++) {
        if (taken == 0 || tasks[taken].workload != tasks[taken - 1].workload) {
            if (models == tw_pool_threads(pool))
                break;
            all->models[models++] = (tw_trial){.changes = tasks[taken].changes};
        }
        tasks[taken].model = &all->models[models - 1];
    }
    all->tasks = tasks;
    tw_parallel(pool, models, prepare_model, all);
    tw_parallel(pool, taken, run_point, all);
    for (int i = 0; i < models; i++)
        release_model(all->env, &all->models[i]);
    return taken;
}

static int by_workload(const void *left, const void *right) {
    const task *a = left, *b = right;
    if (a->workload != b->workload)
        return a->workload < b->workload ? -1 : 1;
    return a->point - b->point;
}

static task task_of(tw_arena *arena, const tw_sweep_space *space, int run) {
    int models = space->models.count, point = run / models;
    const char *model = space->models.items[run % models].name;
    task made = {run, tw_add_sat(tw_mul_sat(tw_point_workload(space, point), models), run % models),
                 .changes = tw_point_changes(arena, space, point)};
    if (model)
        TW_PUSH(arena, made.changes, (tw_change){TW_CHANGE_MODEL, "model", model});
    return made;
}

/* Each round of points starts at another rank. With plain round-robin, one rank could get the
 * slowest value of an axis every time. */
static int choose_tasks(const sweeper *all, const tw_sweep_space *space, task *tasks) {

    uint64_t ranks = (uint64_t)tw_max(all->cluster->size, 1), assigned = 0;
    int count = 0;
    for (int point = 0; point < tw_run_count(space); point++) {
        if (all->journal->is_finished[point])
            continue;
        uint64_t owner = (assigned + tw_mix(assigned / ranks) % ranks) % ranks;
        assigned++;
        if (owner == (uint64_t)all->cluster->rank)
            tasks[count++] = task_of(all->env->arena, space, point);
    }
    qsort(tasks, (size_t)count, sizeof *tasks, by_workload);
    return count;
}

tw_status tw_finish_sweep(const tw_env *env, const tw_model_timer *timer, const tw_cluster *cluster,
                          const tw_sweep_space *space, tw_journal *journal, tw_error *err) {

    if (cluster->size > 1)
        cluster->broadcast(cluster->context, journal->is_finished, (size_t)journal->count);
    sweeper all = {.env = env,
                   .timer = timer,
                   .cluster = cluster,
                   .models = TW_NEW(env->arena, tw_trial, tw_pool_threads(env->pool)),
                   .lock = PTHREAD_MUTEX_INITIALIZER,
                   .journal = journal,
                   .message = TW_NEW(env->arena, char, TW_LONGEST_OUTCOME)};
    task *tasks = TW_NEW(env->arena, task, journal->count);
    int count = choose_tasks(&all, space, tasks);
    for (int done = 0; done < count && !all.has_failed;)
        done += run_round(&all, tasks + done, count - done);
    if (all.has_failed)
        return tw_fail(err, all.failure.status, "%s", all.failure.message);

    while (cluster->size > 1 && cluster->rank == 0 && journal->finished < journal->count) {
        TW_TRY(collect_messages(&all, err));
        nanosleep(&(struct timespec){.tv_nsec = 200000}, NULL);
    }
    return TW_OK;
}
