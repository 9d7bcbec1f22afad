/* What the parts of the machine share. Times are in cycles unless they are tw_ticks. */
#ifndef TW_COMPAT_TOG_MACHINE_STATE_H
#define TW_COMPAT_TOG_MACHINE_STATE_H

#include "base/table.h"
#include "compat/tog/cache.h"
#include "compat/tog/expand.h"
#include "compat/tog/footprint.h"
#include "compat/tog/machine.h"
#include "compat/tog/machine/queue.h"
#include "sim/event_queue.h"

enum { TW_TOG_SLOTS = 2, TW_TOG_RESIDENT_TILES = 4 };
/* At one time they act in this order. */
enum { TW_TOG_CALLER, TW_TOG_DISPATCHER, TW_TOG_FIRST_CORE };

/* A core's part in the job at the head of its partition's queue. */
typedef struct {
    int next_pin; /* no pin before this one is left for the core */
    bool is_used;
} tw_tog_share;

typedef struct {
    tw_link link;
    tw_tog_launch launch;
    int layer;
    int64_t next_free;                /* no unpinned subgraph before this one is unbound */
    int pins_passed;                  /* by it */
    int cores;                        /* that it has used */
    int64_t undispatched, unfinished; /* subgraphs */
    tw_tally tally;
} tw_tog_job;

typedef struct {
    int64_t done_trips; /* the folded loop's first trips; 1 when a key outside one is done */
    tw_queue early; /* of tw_tog_ready: trips that overtook an earlier one, as a cache hit may */
    bool is_zero;
    tw_queue waiters;
} tw_tog_key;

/* Trips that became ready one after another: of one tile, or of one key. */
typedef struct {
    tw_link link;
    int tile;
    int64_t trip, end;
} tw_tog_ready;

/* A subgraph from when a slot binds it. */
typedef struct {
    tw_link link;
    tw_tog_job *job;
    tw_tog_kernel *kernel;
    tw_arena *arena; /* of an expansion of its own, or NULL */
    const tw_tog_expansion *expansion;
    int64_t values[TW_TOG_MAX_DEPTH];
    tw_tog_ordinals first_ordinals;
    int64_t undispatched;          /* tiles */
    int64_t unfinished;            /* tiles and transfers */
    TW_LIST(int64_t) parents_done; /* by tile */
    TW_LIST(tw_tog_key) keys;
    TW_LIST(tw_queue) ready; /* by rank */
} tw_tog_subgraph;

/* A tile on a core. Its lists count from its first instruction. */
typedef struct {
    tw_link link;
    tw_tog_subgraph *subgraph;
    const tw_tog_tile *tile;
    int64_t trip;
    int engine; /* on a sparse core */
    int capacity, *blockers, *ready;
    bool *is_zeroed;
    int issued, readied, unfinished;
} tw_tog_resident;

/* A compute in a unit, or a wait for a key. */
typedef struct {
    tw_link link;
    tw_tog_resident *resident;
    int instruction;
    int64_t finish;
} tw_tog_pending;

typedef struct {
    tw_link link;
    tw_tog_subgraph *subgraph;
    tw_tog_resident *resident; /* NULL once the instruction has completed */
    const tw_tog_instruction *instruction;
    int64_t trip;
    bool holds_tile; /* until its last response */
    int64_t requests, cost;
    tw_tog_traffic traffic;
    int partition;       /* of DRAM */
    tw_ticks sent_at;    /* when its last request leaves the core */
    tw_ticks not_before; /* when its busiest channel or port is through with it */
    int64_t latency, lands;
} tw_tog_transfer;

/* A core's requests to one memory partition, which are served in order. */
typedef struct {
    tw_flow flow;
    double unseen;         /* the part of the flow that the core's replies have not yet counted */
    double bytes_for_each; /* of replies, for each byte of the flow */
    TW_LIST(tw_load) loads;
    tw_queue transfers;
} tw_tog_partition_queue;

typedef struct {
    tw_queue computes;
    int64_t active_cycles, multiplications;
    int track;
} tw_tog_unit;

/* When each channel and port will have served what a core has asked of it. */
typedef struct {
    double *channels, *ports, until; /* ticks */
} tw_tog_backlog;

typedef struct {
    int number;
    bool is_sparse;
    tw_tog_share share;
    tw_tog_subgraph *slots[TW_TOG_SLOTS];
    tw_tog_resident **residents; /* oldest first */
    int resident_count, room;
    tw_queue spare_residents;
    struct {
        tw_tog_subgraph *subgraph; /* or NULL */
        const tw_tog_tile *tile;
        int64_t trip;
    } retired;
    tw_tog_unit *units; /* the vector unit and then the arrays, or the sparse engines */
    int unit_count, next_array;
    tw_queue loads, stores, landing;
    tw_tog_transfer *generating;
    int64_t generated_at, dma_cycles;
    int dma_track;
    tw_ticks sent_at;
    double queued_replies; /* bytes that wait at its ports */
    tw_ticks replies_counted_at;
    tw_tog_partition_queue *queues;
    tw_tog_backlog backlog;
    tw_table leaves_at; /* on a sparse core, by request and direction */
    int64_t requests_ahead;
} tw_tog_core;

typedef struct {
    const tw_tog_access *tile;
    int64_t phase, cost;
    tw_tog_footprint footprint;
} tw_tog_remembered;

typedef enum {
    TW_TOG_BUSY_MATRIX,
    TW_TOG_BUSY_VECTOR,
    TW_TOG_BUSY_DRAM,
    TW_TOG_BUSIES
} tw_tog_busy;

typedef struct {
    int64_t movin, movout, comp_gemm, comp_vector, bar;
    int64_t skipped_movin, skipped_comp;
    int64_t local_requests, remote_requests, hit_bytes, missed_bytes;
} tw_tog_counts;

struct tw_tog_machine {
    tw_arena *arena;
    const tw_tog_config *config;
    const tw_chip *chip;
    tw_result *result;
    tw_error error; /* the first fault, which stops the run */
    tw_event_queue events;
    int64_t cycle, first_free_cycle;
    tw_tog_core *cores;
    tw_queue *queues; /* of jobs, by partition */
    tw_queue finished;
    int64_t running; /* jobs that have not been given back */
    tw_queue spare_jobs, spare_subgraphs, spare_ready, spare_pending, spare_transfers;

    tw_tog_runs runs;
    int hashed_channels; /* of a partition; 0 if requests are taken to spread evenly */
    int64_t phase_mask;
    tw_tog_remembered *remembered;
    tw_tog_backlog hot_backlog; /* of all cores' lopsided transfers */
    tw_tog_cache *cache;
    tw_arena *plans;
    int plan_count;

    bool records, has_estimates;
    tw_table layers;
    tw_tog_counts counts;
    int64_t *computed_until; /* by core */
    int users[TW_TOG_BUSIES];
    unsigned busy;
    int64_t accounted, cycles_by_busy[1 << TW_TOG_BUSIES];
};

/* Sets the agent's alarm, unless it has an earlier one. */
static inline void tw_tog_wake(tw_tog_machine *m, int agent, int64_t cycle) {
    tw_ticks when = tw_min(cycle, TW_TOG_LAST_CYCLE) * TW_TICKS_PER_CYCLE;
    if (when < m->events.timers[agent])
        tw_set_timer(&m->events, agent, when);
}

static inline const tw_tog_node *tw_tog_node_of(const tw_tog_subgraph *subgraph,
                                                const tw_tog_instruction *instruction) {
    return &subgraph->kernel->graph.nodes.items[instruction->node];
}

/* dispatch.c */
void tw_tog_dispatch(tw_tog_machine *m);
void tw_tog_release_successors(tw_tog_machine *m, tw_tog_subgraph *subgraph,
                               const tw_tog_tile *tile, int64_t trip);
/* Appends to a queue of tw_tog_ready, or lengthens its last item. */
void tw_tog_add_trips(tw_tog_machine *m, tw_queue *queue, int tile, int64_t trip, int64_t end);
/* One of the subgraph's tiles or transfers is over. */
void tw_tog_count_off(tw_tog_machine *m, tw_tog_subgraph *subgraph);

/* core.c */
void tw_tog_start_core(tw_tog_machine *m, tw_tog_core *core);
void tw_tog_admit(tw_tog_machine *m, tw_tog_core *core, tw_tog_subgraph *subgraph,
                  const tw_tog_tile *tile, int64_t trip);
void tw_tog_tick(tw_tog_machine *m, tw_tog_core *core);

/* requests.c: fills in the requests, cost, traffic and partition, and gives their channels. */
void tw_tog_start_requests(tw_tog_machine *m);
const tw_tog_footprint *tw_tog_make_requests(tw_tog_machine *m, tw_tog_core *core,
                                             tw_tog_transfer *transfer, tw_tog_footprint *storage);
/* The requests of a trace's transfer that do not merge with ones that are waiting to leave. */
int64_t tw_tog_merge_requests(tw_tog_machine *m, tw_tog_core *core, const tw_tog_node *node);

/* memory.c */
void tw_tog_start_memory(tw_tog_machine *m);
/* Returns the cycles for which the DMA engine makes requests. */
int64_t tw_tog_send(tw_tog_machine *m, tw_tog_core *core, tw_tog_transfer *transfer);
void tw_tog_end_flow(tw_tog_machine *m, tw_tog_core *core, tw_flow *flow);

/* account.c */
void tw_tog_change_users(tw_tog_machine *m, tw_tog_busy what, int change);
int tw_tog_layer_of(tw_tog_machine *m, const tw_tog_kernel *kernel);
/* Charges the job's layer with its counts, and with the cycles since the last job ended. */
void tw_tog_charge(tw_tog_machine *m, tw_tog_job *job);
/* `unit` is -1 for the DMA engine. */
void tw_tog_record(tw_tog_machine *m, tw_tog_core *core, int unit, tw_activity activity);

#endif
