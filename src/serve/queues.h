/* The loop that serves requests: they wait in queues, in order of arrival, until a server takes
 * them. */
#ifndef TW_SERVE_QUEUES_H
#define TW_SERVE_QUEUES_H

#include "base/list.h"

#include <stdbool.h>

/* Times are in the server's unit. */
typedef struct {
    double time;
    int queue;
} tw_arrival;

typedef struct {
    /* Offers the request at the head of a queue, which has arrived. Returns whether it is taken. */
    bool (*admit)(void *context, int queue, int request);
    /* Starts the queue's next work if it can, and says whether the queue has any under way. */
    tw_status (*dispatch)(void *context, int queue, bool *is_busy, tw_error *err);
    /* Runs until some work ends, or until an idle queue's next arrival; that is infinite if there
     * is none. */
    tw_status (*advance)(void *context, double next_arrival, double *now, tw_error *err);
    void *context;
    int queues;
} tw_server;

/* `arrivals` are in order of time, and a request is its index among them. */
tw_status tw_serve_requests(tw_arena *scratch, const tw_server *server, const tw_arrival *arrivals,
                            int count, tw_error *err);

#endif
