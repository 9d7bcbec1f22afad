/* The simulated chip. It knows nothing but the commands that it is sent. */
#ifndef TW_SNN_N1_MACHINE_H
#define TW_SNN_N1_MACHINE_H

#include "base/pool.h"
#include "snn/n1/core.h"

/* Since reset. */
typedef struct {
    int64_t commands, bytes, reply_bytes;
} tw_n1_traffic;

typedef struct tw_n1_machine {
    tw_arena *arena;
    tw_pool *threads;
    const tw_chip *chip;
    int core_count, core_neurons, core_entries;
    tw_n1_core *cores[TW_N1_MOST_CORES]; /* NULL until a command names one */
    int cores_named;                     /* one past the last of those */
    unsigned flags;
    int reward;
    int64_t steps;
    tw_text replies; /* to the latest tw_n1_execute */
    tw_n1_traffic traffic;
    int64_t (*routed)[TW_N1_MOST_CORES]; /* events, by source core and target core */
    tw_n1_counts busiest;                /* the sum over the steps of the largest of any core */
    /* If set, it is called after every step, and may read each core's `fired`. */
    tw_status (*on_step)(void *context, const struct tw_n1_machine *machine, tw_error *err);
    void *context;
} tw_n1_machine;

/* The chip must be of the family n1. */
tw_n1_machine *tw_n1_create_machine(tw_arena *arena, const tw_chip *chip, tw_pool *threads);

/* An error begins with the offset of its command among all the bytes since reset. */
tw_status tw_n1_execute(tw_n1_machine *machine, tw_bytes commands, tw_error *err);

/* The work of RUN. */
tw_status tw_n1_advance(tw_n1_machine *machine, int steps, int64_t *spikes, tw_error *err);

#endif
