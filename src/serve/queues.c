#include "serve/queues.h"

#include <math.h>

typedef struct {
    tw_ints requests;
    int head;
} queue;

static double next_arrival_in(const queue *waiting, const tw_arrival *arrivals) {
    return waiting->head < waiting->requests.count
               ? arrivals[waiting->requests.items[waiting->head]].time
               : INFINITY;
}

tw_status tw_serve_requests(tw_arena *scratch, const tw_server *server, const tw_arrival *arrivals,
                            int count, tw_error *err) {
    queue *queues = TW_NEW(scratch, queue, server->queues);
    for (int i = 0; i < count; i++)
        TW_PUSH(scratch, queues[arrivals[i].queue].requests, i);
    for (double now = 0;;) {
        double next_arrival = INFINITY;
        bool any_is_busy = false;
        for (int i = 0; i < server->queues; i++) {
            queue *waiting = &queues[i];
            while (next_arrival_in(waiting, arrivals) <= now &&
                   server->admit(server->context, i, waiting->requests.items[waiting->head]))
                waiting->head++;
            bool is_busy = false;
            TW_TRY(server->dispatch(server->context, i, &is_busy, err));
            if (!is_busy)
                next_arrival = fmin(next_arrival, next_arrival_in(waiting, arrivals));
            any_is_busy |= is_busy;
        }
        if (!any_is_busy && isinf(next_arrival))
            return TW_OK;
        TW_TRY(server->advance(server->context, next_arrival, &now, err));
    }
}
