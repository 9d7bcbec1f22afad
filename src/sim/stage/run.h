/* One stage while it is being timed. A core's state is plain data, so that it can be copied,
 * compared with an earlier copy and moved ahead. */
#ifndef TW_SIM_STAGE_RUN_H
#define TW_SIM_STAGE_RUN_H

#include "sim/event_queue.h"
#include "sim/result.h"
#include "sim/simulate.h"
#include "sim/stage/decode.h"
#include "sim/stage/semaphore.h"

/* A stream's copies, which run one at a time. */
typedef struct {
    const tw_op_cost *queue[TW_MAX_DMA_QUEUE + 1];
    int queued;
    tw_flow flow;
    tw_ticks began, landed_at;
    int64_t steps;
} tw_dma;

typedef enum { TW_AWAITS_TIMER, TW_AWAITS_SEMAPHORE, TW_AWAITS_ROOM, TW_AWAITS_COPIES } tw_awaited;

typedef struct {
    tw_cursor cursor;
    tw_awaited awaits;
    tw_ticks timer; /* TW_NEVER while it waits for another, or has finished */
    const tw_op_cost *computing;
    tw_unit last_unit;
    tw_ticks results_at;
    int64_t steps;
    tw_dma dma;
} tw_stream_state;

/* A core's running sums: the counts of its work, and then these times. */
enum {
    TW_TOTAL_BUSY = TW_COUNTS,                           /* for each stream */
    TW_TOTAL_DRAINING = TW_TOTAL_BUSY + TW_STREAM_COUNT, /* idle but for an array's latency */
    TW_TOTAL_BY_UNITS,                                   /* for each set of busy units */
    TW_TOTALS = TW_TOTAL_BY_UNITS + (1 << TW_UNITS)
};

typedef struct {
    tw_stream_state streams[TW_STREAM_COUNT];
    tw_ticks free_at[2], drained_at[2]; /* of the matrix and the vector unit */
    tw_ticks active_at;                 /* when it last did anything */
    tw_ticks accounted;                 /* `totals` cover the time up to here */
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
    int *representatives;     /* for each core of the stage, the one that is timed */
    struct tw_steady *steady; /* NULL if every trip is to be stepped through */
    int op_costs;             /* how many different ones have been used */
    int64_t steps_left;
    bool has_default_limit; /* the limit is lifted if the stage is short enough to step through */
    bool records;
    TW_LIST(tw_work_interval) timeline;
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

/* The semaphore that a stream is waiting on, and the level that it needs. */
int tw_awaited_semaphore(const tw_decoded_stage *decoded, tw_stream stream, const tw_cursor *cursor,
                         int64_t *level);

#endif
