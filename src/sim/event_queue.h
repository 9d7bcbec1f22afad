/* The event queue. It knows nothing of programs: numbered agents set a timer or start flows, and
 * the caller takes the events in order of time. */
#ifndef TW_SIM_EVENT_QUEUE_H
#define TW_SIM_EVENT_QUEUE_H

#include "sim/flows.h"

typedef struct {
    tw_ticks now;
    int64_t handled; /* events so far */
    tw_flows network;
    tw_ticks *timers;      /* each agent's, or TW_NEVER */
    struct tw_timer *heap; /* of those that are set */
    int *places;           /* where each agent's is in the heap */
    int set_timers;
} tw_event_queue;

typedef struct {
    int agent;
    tw_flow *flow; /* that has ended; NULL for a timer */
} tw_event;

void tw_event_queue_start(tw_arena *arena, tw_event_queue *queue, int agents);

/* Replaces the agent's timer with one that is not in the past. */
void tw_set_timer(tw_event_queue *queue, int agent, tw_ticks when);

/* Moves `now` to the next event; false if there is none, or if it is after TW_LONGEST. At one time
 * flows end first, and then timers expire in the order of their agents. */
bool tw_next_event(tw_event_queue *queue, tw_event *event);

#endif
