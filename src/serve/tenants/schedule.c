/* Serving requests: an idle partition takes some that have arrived, and launches their kernels. */
#include "serve/tenants/tenancy.h"

#include "base/integer.h"
#include "serve/queues.h"

#include <math.h>

/* Requests that run as one. */
typedef struct {
    int tenant, batch;
    tw_tenant_program program;
    int next_step;
    int64_t start, finish;
} task;

typedef struct {
    tw_ints requests; /* that it has taken */
    int *task_of;     /* for each of those */
    TW_LIST(task) tasks;
    int turn, unfinished_tasks, running_kernels;
} partition;

typedef struct {
    tw_arena *arena;
    tw_tog_machine *machine;
    const tw_tenant_policy *policy;
    tw_tenancy *tenancy;
    partition *partitions;
    int *latest_task;      /* by tenant: in whichever partition took one of its requests last */
    int64_t working_bytes; /* of the tasks that have started and not finished */
} server;

static tw_tenant_request *request_at(const server *s, const partition *p, int place) {
    return &s->tenancy->requests.items[p->requests.items[place]];
}

static int task_for(server *s, partition *p, int tenant) {
    int *latest = &s->latest_task[tenant];
    bool joins = s->tenancy->tenants.items[tenant].batch_dim && *latest < p->tasks.count &&
                 p->tasks.items[*latest].tenant == tenant;
    if (!joins) {
        *latest = p->tasks.count;
        TW_PUSH(s->arena, p->tasks, (task){.tenant = tenant, .start = INT64_MAX});
    }
    return *latest;
}

static bool admit(void *context, int queue, int request) {
    server *s = context;
    partition *p = &s->partitions[queue];
    if (p->unfinished_tasks || p->requests.count == s->policy->max_batch)
        return false;
    int joined = task_for(s, p, s->tenancy->requests.items[request].tenant);
    p->tasks.items[joined].batch++;
    p->task_of[p->requests.count] = joined;
    TW_PUSH(s->arena, p->requests, request);
    return true;
}

static tw_status start_tasks(server *s, partition *p, tw_error *err) {
    p->unfinished_tasks = p->tasks.count;
    int shares = 1; /* a power of two, so that few programs are compiled */
    while (s->policy->round_robin && shares < p->tasks.count)
        shares *= 2;
    for (int i = 0; i < p->tasks.count; i++) {
        task *t = &p->tasks.items[i];
        tw_tenant_task wanted = {t->tenant, (int)(p - s->partitions), t->batch, shares};
        TW_TRY(s->policy->program_of(s->policy->context, &wanted, &t->program, err));
    }
    return TW_OK;
}

/* One kernel, or those that are the cores' shares of one stage. */
static tw_status launch_next(server *s, partition *p, tw_error *err) {
    task *t = &p->tasks.items[p->turn];
    int number = (int)(p - s->partitions);
    if (t->next_step == 0) {
        s->working_bytes = tw_add_sat(s->working_bytes, t->program.working_bytes);
        s->tenancy->peak_working_bytes = tw_max(s->tenancy->peak_working_bytes, s->working_bytes);
    }
    do {
        tw_tog_launch launch = {t->program.steps.items[t->next_step++].launch.kernel, number,
                                .ticket = number};
        TW_TRY(tw_tog_submit(s->machine, &launch, err));
        p->running_kernels++;
    } while (t->next_step < t->program.steps.count &&
             !t->program.steps.items[t->next_step].after_sync);
    return TW_OK;
}

static bool is_over(const task *t) {
    return t->next_step == t->program.steps.count;
}

static void answer_requests(const server *s, partition *p) {
    for (int place = 0; place < p->requests.count; place++) {
        const task *t = &p->tasks.items[p->task_of[place]];
        tw_tenant_request *request = request_at(s, p, place);
        request->batch = t->batch;
        request->start = t->start;
        request->finish = t->finish;
    }
    p->requests.count = p->tasks.count = p->turn = 0;
}

static void note_finish(server *s, const tw_tog_launch *launch) {
    partition *p = &s->partitions[launch->ticket];
    task *t = &p->tasks.items[p->turn];
    t->start = tw_min(t->start, launch->started);
    t->finish = launch->finished;
    if (--p->running_kernels)
        return;
    if (is_over(t)) {
        p->unfinished_tasks--;
        s->working_bytes -= t->program.working_bytes;
    }
    if (!p->unfinished_tasks)
        answer_requests(s, p);
    else if (s->policy->round_robin || is_over(t))
        do
            p->turn = (p->turn + 1) % p->tasks.count;
        while (is_over(&p->tasks.items[p->turn]));
}

static tw_status dispatch(void *context, int queue, bool *is_busy, tw_error *err) {
    server *s = context;
    partition *p = &s->partitions[queue];
    if (!p->unfinished_tasks)
        TW_TRY(start_tasks(s, p, err));
    *is_busy = p->unfinished_tasks > 0;
    return *is_busy && !p->running_kernels ? launch_next(s, p, err) : TW_OK;
}

/* Cycles stay below 2^53, so a double holds them exactly. */
static tw_status advance(void *context, double next_arrival, double *now, tw_error *err) {
    server *s = context;
    tw_tog_launch finished;
    TW_TRY(tw_tog_advance(s->machine, isinf(next_arrival) ? -1 : (int64_t)next_arrival, &finished,
                          err));
    if (finished.ticket != TW_TOG_NO_TICKET)
        note_finish(s, &finished);
    *now = (double)tw_tog_now(s->machine);
    return TW_OK;
}

tw_status tw_serve_tenants(tw_arena *arena, tw_tog_machine *machine, int partitions,
                           const tw_tenant_policy *policy, tw_tenancy *tenancy, tw_error *err) {
    server s = {arena,
                machine,
                policy,
                tenancy,
                .partitions = TW_NEW(arena, partition, partitions),
                .latest_task = TW_NEW(arena, int, tenancy->tenants.count)};
    for (int i = 0; i < partitions; i++)
        s.partitions[i].task_of = TW_NEW(arena, int, policy->max_batch);
    tw_arrival *arrivals = TW_NEW(arena, tw_arrival, tenancy->requests.count);
    for (int i = 0; i < tenancy->requests.count; i++) {
        const tw_tenant_request *request = &tenancy->requests.items[i];
        arrivals[i] = (tw_arrival){(double)request->arrival, request->partition};
    }
    return tw_serve_requests(arena, &(tw_server){admit, dispatch, advance, &s, partitions},
                             arrivals, tenancy->requests.count, err);
}
