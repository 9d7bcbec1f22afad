#include "sim/event_queue.h"

typedef struct tw_timer {
    tw_ticks when;
    int agent;
} tw_timer;

void tw_event_queue_start(tw_arena *arena, tw_event_queue *queue, int agents) {
    *queue = (tw_event_queue){.network = {.arena = arena},
                              .timers = TW_NEW(arena, tw_ticks, agents),
                              .heap = TW_NEW(arena, tw_timer, agents),
                              .places = TW_NEW(arena, int, agents)};
    for (int agent = 0; agent < agents; agent++)
        queue->timers[agent] = TW_NEVER;
}

/* Without a branch, as cores in step make ties common and unpredictable. */
static bool earlier(tw_timer a, tw_timer b) {
    return a.when - (a.agent < b.agent) < b.when;
}

static void put(tw_event_queue *queue, int place, tw_timer timer) {
    queue->heap[place] = timer;
    queue->places[timer.agent] = place;
}

/* Fills the hole at `place` with the timer, moving it up or down as far as it must go. */
static void sift(tw_event_queue *queue, int place, tw_timer timer) {
    const tw_timer *heap = queue->heap;
    int count = queue->set_timers;
    for (; place > 0 && earlier(timer, heap[(place - 1) / 2]); place = (place - 1) / 2)
        put(queue, place, heap[(place - 1) / 2]);
    for (int child; (child = 2 * place + 1) < count; place = child) {
        child += child + 1 < count && earlier(heap[child + 1], heap[child]);
        if (!earlier(heap[child], timer))
            break;
        put(queue, place, heap[child]);
    }
    put(queue, place, timer);
}

void tw_set_timer(tw_event_queue *queue, int agent, tw_ticks when) {
    int place = queue->timers[agent] == TW_NEVER ? queue->set_timers++ : queue->places[agent];
    queue->timers[agent] = when;
    if (when != TW_NEVER)
        sift(queue, place, (tw_timer){when, agent});
    else if (place < --queue->set_timers)
        sift(queue, place, queue->heap[queue->set_timers]);
}

bool tw_next_event(tw_event_queue *queue, tw_event *event) {
    tw_flows *network = &queue->network;
    tw_ticks timer = queue->set_timers ? queue->heap[0].when : TW_NEVER;
    /* Rates are worked out once for all that happens at one time. */
    if (network->changed && tw_min(tw_flows_next_end(network), timer) > queue->now)
        tw_flows_share(network, queue->now);
    tw_ticks end = tw_flows_next_end(network);
    if (tw_min(end, timer) == TW_NEVER)
        return false;
    queue->now = tw_min(end, timer);
    tw_flow *ended = end <= timer ? tw_flows_take_ended(network) : NULL;
    *event = (tw_event){ended ? ended->agent : queue->heap[0].agent, ended};
    if (!ended)
        tw_set_timer(queue, event->agent, TW_NEVER);
    queue->handled++;
    return queue->now < TW_LONGEST;
}
