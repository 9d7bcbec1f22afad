/* Checking a stage's order by following its streams, with no notion of time.
 *
 * Operations are taken in the order of the text, on all cores in step. One that must wait is set
 * aside, with the rest of its stream, until it can go on. Vector clocks record what is certain to
 * have happened before what, so the result holds for every interleaving. Once an iteration leaves
 * the state as it found it, the like iterations after it are skipped. */
#ifndef TW_TILE_VERIFY_ORDER_H
#define TW_TILE_VERIFY_ORDER_H

#include "tile/verify/clocks.h"
#include "tile/verify/verifier.h"

/* A statement, in a list of the stage's statements in the order of the text. */
typedef struct {
    const tw_statement *statement;
    int end;                /* the index after its last nested statement */
    int loops;              /* around it */
    TW_LIST(tw_expr) exprs; /* those besides a block's amount that bear on the order */
    int64_t operators;      /* in its own expressions */
    uint32_t variables;     /* that these read, here and inside, with the amounts */
    int64_t period;         /* FOR: of the remainders that its index is used in */
    bool is_ambiguous;      /* WAIT: it may end on any of several signals, so it orders nothing */
    int *active_cores;      /* a block's cores, while it runs */
    int64_t *trips, *totals_before[2];
} tw_order_node;

typedef TW_LIST(tw_order_node) tw_order_nodes;

/* An operation in one iteration of one core. */
typedef struct {
    const tw_order_node *node;
    const int64_t *values;
} tw_order_event;

/* A stream has two times: of its operations, which ticks when others may learn of it, and of its
 * copies, which ticks at a fence. A clock holds the latest of each that is certainly past. */
enum { TW_TIME_OPERATIONS, TW_TIME_COPIES, TW_TIME_KINDS };

/* One stream of one core. */
typedef struct {
    int core; /* among those that are followed */
    tw_stream stream;
    int32_t times[TW_TIME_KINDS];
    tw_clock clock;
    const tw_statement *unfenced;    /* its latest copy, until a fence */
    uint64_t unfenced_hash;          /* of the followed accesses since then */
    TW_LIST(tw_order_event) backlog; /* of all streams on its engine; see tw_engine_of */
    int backlog_done;
    bool is_woken;
} tw_agent;

typedef struct {
    tw_set set;
    bool writes;
    int32_t time;
    const tw_statement *statement;
} tw_ordered_access;

/* One agent's accesses of one kind of time, oldest first. */
typedef struct {
    const tw_agent *agent;
    int kind;
    tw_range hulls[2]; /* of reads and of writes */
    TW_LIST(tw_ordered_access) accesses;
} tw_access_log;

/* What has happened to a slot since it was acquired empty, or to a buffer in this stage. */
typedef struct {
    TW_LIST(tw_access_log) logs;
    int logs_made; /* those past the count keep their memory */
    tw_sets written;
    uint64_t written_hash;
    tw_clock released; /* of a slot */
} tw_history;

typedef struct {
    int64_t released[2]; /* by the producer and the consumer, without skipped iterations */
    bool is_held[2];
    int32_t acquired_at; /* the producer's time */
    TW_LIST(tw_history) slots;
} tw_buffer_state;

typedef struct {
    int64_t total; /* of it and all before, without skipped iterations */
    const tw_agent *sender;
    tw_clock clock;
} tw_sent_signal;

typedef struct {
    TW_LIST(tw_sent_signal) signals;
    bool has_many_senders;
    /* For each stream, the signals that it is known to follow. That rests on all later signals,
     * except those of a sole sender, coming after the wait. */
    struct {
        int signals;
        const tw_order_node *wait;
        int32_t time;
        const tw_agent *sole_sender;
    } observed[TW_STREAM_COUNT];
} tw_counter_state;

typedef struct {
    tw_arena *arena;
    tw_verifier *v;
    tw_order_nodes nodes;
    bool joins_cores;            /* otherwise cores are followed one at a time */
    unsigned ordered_streams;    /* those that need clocks */
    bool has_one_compute_engine; /* for the matrix and vector streams, as a Tensix core has */
    int64_t largest_count;       /* that a counter holds */
    int newly_ambiguous; /* 1 + the index of a wait just found ambiguous, which restarts the check
                          */

    int cores;
    tw_clocks clocks;
    int64_t (*values)[TW_VAR_COUNT];
    tw_agent *agents;
    tw_buffer_state *buffers;
    tw_counter_state *counters;
    int64_t *totals; /* for each core: slots filled of each buffer, then each counter's value */
    int64_t set_aside;
    TW_LIST(tw_agent *) woken;
} tw_order;

/* A plain buffer that one stream of one core uses, each time to the end before the next, can have
 * no race. */
static inline bool tw_is_private(const tw_verifier *v, int buffer) {
    const tw_buffer *own = tw_buffer_at(v, buffer);
    return own->role != TW_BUFFER_RING && tw_is_in_core(own->memory) &&
           v->facts[buffer].now.is_in_order;
}

static inline tw_agent *tw_agent_of(const tw_order *o, int core, tw_stream stream) {
    return &o->agents[core * TW_STREAM_COUNT + stream];
}

/* The agent that queues a stream's operations. Streams that share an engine share a queue, so one
 * that waits holds up the other. That orders none of their accesses. */
static inline tw_agent *tw_engine_of(const tw_order *o, int core, tw_stream stream) {
    bool shares = o->has_one_compute_engine && stream == TW_STREAM_VECTOR;
    return tw_agent_of(o, core, shares ? TW_STREAM_MATRIX : stream);
}

static inline tw_buffer_state *tw_state_of(const tw_order *o, int core, int buffer) {
    return &o->buffers[(int64_t)core * o->v->used.count + o->v->facts[buffer].now.number];
}

static inline tw_counter_state *tw_counter_of(const tw_order *o, int core, int counter) {
    return &o->counters[(int64_t)core * o->v->stage->counters.count + counter];
}

static inline int64_t tw_totals_per_core(const tw_order *o) {
    return o->v->used.count + o->v->stage->counters.count;
}

static inline int64_t tw_filled_index(const tw_order *o, int core, int buffer) {
    return core * tw_totals_per_core(o) + o->v->facts[buffer].now.number;
}

static inline int64_t tw_counter_index(const tw_order *o, int core, int counter) {
    return core * tw_totals_per_core(o) + o->v->used.count + counter;
}

#define TW_EVENT_FAULT(o, event, ...) \
    tw_fault((o)->v, (event).node->statement, (event).values, __VA_ARGS__)

/* regularity.c */
void tw_list_nodes(tw_order *o);
bool tw_order_depends_on_core(const tw_order *o);
/* Equal for cores that do the same as far as the order goes. */
uint64_t tw_core_signature(const tw_order *o, const int64_t *values);
/* Whether iterations `period` apart, within `trips`, do the same on a core. If `gains` is given,
 * each wait must also rise by what its counter gains. */
bool tw_is_regular(const tw_order *o, const tw_order_node *loop, int core, tw_range trips,
                   int64_t period, const int64_t *gains);

/* stepping.c */
tw_status tw_follow_stage(tw_order *o);

/* sync.c */
bool tw_has_happened(const tw_order *o, const tw_agent *observer, const tw_agent *agent, int kind,
                     int32_t time);
/* Performs the operation, or sets it aside. */
tw_status tw_issue(tw_order *o, int core, tw_order_event event);
/* The slot that a side of a ring is at, or all of any other buffer. */
tw_history *tw_history_of(tw_order *o, int core, int buffer, bool consumes);

/* accesses.c */
tw_status tw_access_regions(tw_order *o, tw_agent *agent, tw_order_event event);
/* Everything that was done to a slot is complete, as far as the agent can tell. */
tw_status tw_check_slot_is_idle(tw_order *o, const tw_agent *agent, tw_order_event event,
                                tw_history *slot);

/* deadlock.c */
tw_status tw_report_waits(tw_order *o, bool is_final);

#endif
