#include "snn/n1/activity.h"

#include "base/integer.h"
#include "snn/n1/evaluate.h"

enum { END_OF_STEP = -1, END_OF_RUN = -2, MOST_SPIKES = 1 << 23 };
/* In steps: more than a spike takes to arrive, and a power of two. */
enum { HORIZON = 128 };

bool tw_n1_activity_is_full(const tw_n1_activity *activity) {
    return activity->spikes.count >= MOST_SPIKES;
}

void tw_n1_record_activity(tw_n1_activity *activity, const tw_network *network,
                           int64_t most_steps) {
    tw_arena *scratch = tw_arena_create(activity->arena);
    tw_n1_host *host = tw_n1_start_host(scratch, network);
    for (int step = 0;
         step < network->steps && activity->steps < most_steps && !tw_n1_activity_is_full(activity);
         step++, activity->steps++) {
        tw_step_outcome outcome = tw_n1_step_host(host, NULL);
        for (int i = 0; i < outcome.spike_count; i++)
            TW_PUSH(activity->arena, activity->spikes, outcome.spikes[i]);
        TW_PUSH(activity->arena, activity->spikes, END_OF_STEP);
    }
    TW_PUSH(activity->arena, activity->spikes, END_OF_RUN);
    tw_arena_destroy(scratch);
}

typedef struct {
    int spikes, delayed;
} queues;

typedef struct {
    tw_n1_layout *layout;
    queues *ring; /* by step and core */
    int routed[HORIZON];
    int now, latest; /* steps; the second has the last event so far */
} tally;

static queues *queues_at(tally *t, int step, int core) {
    t->latest = (int)tw_max(t->latest, step);
    return &t->ring[step % HORIZON * t->layout->core_count + core];
}

static void add_spike(tally *t, int cell) {
    const tw_n1_wiring *wiring = &t->layout->wiring;
    const tw_n1_outputs *outputs = &t->layout->outputs[cell];
    int step = t->now + wiring->cells[cell].lag, core = wiring->cells[cell].core;
    queues_at(t, step, core)->spikes += wiring->axons.of[cell].count > 0;
    t->routed[step % HORIZON] += outputs->routes;
    for (int k = 0; outputs->is_delayed && k < wiring->axons.of[cell].count; k++) {
        int delay = tw_terminals_of(&wiring->axons, cell)[k].delay;
        queues_at(t, step + delay, core)->delayed += delay > 0;
    }
}

static void end_step(tally *t) {
    tw_n1_layout *layout = t->layout;
    queues *now = &t->ring[t->now % HORIZON * layout->core_count];
    for (int c = 0; c < layout->core_count; c++) {
        tw_n1_load *load = &layout->loads[c];
        load->peak_spikes = (int)tw_max(load->peak_spikes, now[c].spikes);
        load->peak_delayed = (int)tw_max(load->peak_delayed, now[c].delayed);
        now[c] = (queues){0};
    }
    layout->peak_routed = (int)tw_max(layout->peak_routed, t->routed[t->now % HORIZON]);
    t->routed[t->now++ % HORIZON] = 0;
}

void tw_n1_find_peaks(tw_arena *arena, const tw_n1_activity *activity, tw_n1_layout *layout) {
    tally t = {layout, .ring = TW_NEW(arena, queues, (int64_t)HORIZON * layout->core_count)};
    for (int i = 0; i < activity->spikes.count; i++) {
        int cell = activity->spikes.items[i];
        if (cell >= 0) {
            do
                add_spike(&t, cell);
            while ((cell = layout->wiring.cells[cell].next));
            continue;
        }
        while (cell == END_OF_RUN && t.now < t.latest)
            end_step(&t);
        if (t.now <= t.latest)
            end_step(&t);
    }
}
