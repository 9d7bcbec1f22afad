/* One stage while it is being timed. A core's state is plain data, so that it can be copied,
 * compared with an earlier copy and moved ahead. */
#ifndef TW_SIM_STAGE_RUN_H
#define TW_SIM_STAGE_RUN_H

#include "sim/event_queue.h"
#include "sim/result.h"
#include "sim/simulate.h"
#include "sim/stage/op_cost.h"
#include "sim/stage/semaphore.h"
#include "sim/stage/symmetry.h"

/* A stream's copies, which run one at a time. */
typedef struct {
    int queued;
    tw_ticks began, landed_at;
    int64_t steps;
    tw_flow flow;
    tw_timed_op queue[TW_MAX_DMA_QUEUE + 1];
} tw_dma;

typedef enum { TW_AWAITS_TIMER, TW_AWAITS_SEMAPHORE, TW_AWAITS_ROOM, TW_AWAITS_COPIES } tw_awaited;

typedef struct {
    tw_awaited awaits;
    tw_ticks timer; /* TW_NEVER while it waits for another, or has finished */
    const tw_op_cost *computing;
    tw_ticks computing_for; /* longer than that cost, if a memory holds it up */
    tw_unit last_unit;
    tw_ticks results_at;
    int64_t steps;
    tw_ticks entered_at; /* its outermost loop, by the core's own clock */
    int64_t *subexprs;   /* not part of the state: they follow from the cursor */
    tw_cursor cursor;
    tw_dma dma;
} tw_stream_state;

/* A core's running sums: the counts of its work, and then these times. */
enum {
    TW_TOTAL_BUSY = TW_COUNTS,                           /* for each stream */
    TW_TOTAL_DRAINING = TW_TOTAL_BUSY + TW_STREAM_COUNT, /* idle but for an array's latency */
    TW_TOTAL_COMPUTED,                                   /* by matmuls and maps that have ended */
    TW_TOTAL_BY_UNITS,                                   /* for each set of busy units */
    TW_TOTALS = TW_TOTAL_BY_UNITS + (1 << TW_UNITS)
};

/* How often a core's copies of one tally have been stepped through with one plan. */
typedef struct {
    const tw_transfer_plan *plan;
    int core, tally;
    int64_t uses;
} tw_plan_use;

/* What an operation was when a core last did it, as it most often is again. */
typedef struct {
    tw_timed_op op;
    int plan_use; /* on a mesh */
} tw_last_op;

typedef struct {
    tw_stream_state streams[TW_STREAM_COUNT];
    tw_last_op *last_ops;               /* by operation; not part of the state */
    tw_ticks free_at[2], drained_at[2]; /* of the matrix and the vector unit */
    tw_ticks served_at[TW_CONTENDED];   /* when each memory is through with all that has begun */
    tw_ticks active_at;                 /* when it last did anything */
    tw_ticks accounted;                 /* `totals` cover the time up to here */
    tw_ticks
        skipped; /* by which its own clock is ahead of the run's, which all other times follow */
    int users[TW_UNITS];
    unsigned busy_units;
    int64_t totals[TW_TOTALS];
    int copies; /* the identical cores that it stands for */
    int partition;
    int unfinished; /* streams */
} tw_core_state;

typedef struct {
    tw_unit unit;
    int core;
    tw_stream stream;
    tw_ticks start, length;
    double busy;
    bool jumped;
} tw_work_interval;

typedef struct {
    tw_decoded_stage *decoded;
    tw_event_queue events;
    tw_core_state *cores;
    tw_semaphore *semaphores;
    int core_count;
    int *representatives;              /* for each core of the stage, the one that is timed */
    const tw_kind_signals *deliveries; /* as in tw_core_kinds */
    struct tw_steady *steady;          /* NULL if every trip is to be stepped through */

    tw_ticks given_up_at; /* or 0 */
    int64_t steps_left;
    bool has_default_limit; /* the limit is lifted if the stage is short enough to step through */
    bool records;
    TW_LIST(tw_work_interval) timeline;
    TW_LIST(tw_plan_use) plan_uses;
    tw_table plan_use_numbers;
} tw_stage_run;

/* Stops early once it is past `give_up` ticks. */
tw_status tw_run_stage(tw_decoded_stage *decoded, const tw_timing_options *options,
                       tw_ticks give_up, tw_stage_run *run, tw_error *err);

/* When the last of a core's work is complete. */
tw_ticks tw_core_end(const tw_core_state *core);

/* Adds the time since the last call to the core's totals. */
void tw_account(tw_core_state *core, tw_ticks now);

void tw_record(tw_stage_run *run, tw_work_interval span);

static inline tw_semaphore *tw_semaphores_of(const tw_stage_run *run, int core) {
    return &run->semaphores[core * run->decoded->semaphores];
}

/* Whether a run that has used up `steps_left` gets more. */
bool tw_extend_step_limit(tw_stage_run *run);

#endif
