/* The simulated chip: the RTL as its FPGA scripts build it, from power-on. It knows nothing but the
 * commands that it is sent. */
#ifndef TW_SNN_N1_MACHINE_H
#define TW_SNN_N1_MACHINE_H

#include "base/pool.h"
#include "snn/n1/core.h"

enum { TW_N1_MAILBOX = 8 };

/* Since power-on. */
typedef struct {
    int64_t commands, bytes, reply_bytes;
} tw_n1_traffic;

/* The mesh's busy cycles. The middle three are those of each step's slowest core. */
typedef struct {
    int64_t route, deliver, update, learn, barrier;
} tw_n1_phases;

/* Events for one core, in asynchronous mode. */
typedef struct {
    tw_n1_route events[TW_N1_MAILBOX];
    int count;
} tw_n1_mailbox;

typedef struct tw_n1_machine {
    tw_arena *arena;
    tw_pool *threads;
    const tw_chip *chip;
    tw_n1_design design;
    int core_count;
    /* A core is NULL while it has been sent only positive thresholds. Those are kept apart, and
     * `spare` steps for all such cores. */
    tw_n1_core *cores[TW_N1_MOST_CORES], *spare;
    int16_t (*spare_thresholds)[TW_N1_MOST_NEURONS];
    int cores_named; /* one past the last that is not NULL */
    unsigned flags;
    int reward, stall, last_programmed;
    int64_t steps;
    tw_n1_route in_flight[TW_N1_ROUTE_QUEUE]; /* with amounts for weights */
    int in_flight_count;
    tw_n1_losses unrouted; /* which count once the next step misses them */
    tw_n1_mailbox mailboxes[TW_N1_MOST_CORES];
    bool has_fired[TW_N1_MOST_CORES]; /* and asynchronous mode would run it again */

    tw_ints spikes;  /* of the latest step, ascending: core * TW_N1_MOST_NEURONS + neuron */
    tw_text replies; /* to the latest tw_n1_execute */
    tw_n1_traffic traffic;
    int64_t (*routed)[TW_N1_MOST_CORES]; /* events, by source core and target core */
    tw_n1_phases cycles;
    tw_n1_losses losses; /* without the counts, which the cores have */
    tw_strings remarks;  /* on what a stream hardly meant; the first of each kind */
    bool has_cut_a_field, has_dropped_a_byte;
    bool is_hung; /* on a command that it never answered */
    /* If set, it is called after every step. */
    tw_status (*on_step)(void *context, const struct tw_n1_machine *machine, tw_error *err);
    void *context;
} tw_n1_machine;

/* The chip must be of the family n1. */
tw_n1_machine *tw_n1_create_machine(tw_arena *arena, const tw_chip *chip, tw_pool *threads);

/* Fails on a command that is cut off, or that the chip would never answer. The error begins with
 * its offset among all the bytes since power-on. */
tw_status tw_n1_execute(tw_n1_machine *machine, tw_bytes commands, tw_error *err);

/* NULL if the chip has no such core. */
tw_n1_core *tw_n1_core_at(tw_n1_machine *machine, int index);
int64_t tw_n1_count_losses(const tw_n1_machine *machine, tw_n1_loss_kind kind);

/* The work of RUN. */
tw_status tw_n1_advance(tw_n1_machine *machine, int steps, int64_t *spikes, tw_error *err);

/* These two serve both modes: what a route carries, and what its arrival does. */
static inline tw_n1_route tw_n1_carry(tw_n1_machine *machine, int from, tw_n1_spike spike,
                                      int slot) {
    const tw_n1_route *route = &machine->cores[from]->routes[slot][spike.neuron];
    int32_t amount = tw_n1_amount(route->weight, spike.payload, machine->flags);
    if ((int16_t)amount != amount && machine->cores[route->core])
        tw_n1_lose(machine->cores[route->core], TW_N1_LOST_AMOUNT, route->neuron);
    machine->routed[from][route->core]++;
    return (tw_n1_route){route->neuron, (int16_t)amount, route->core};
}

void tw_n1_inject(tw_n1_core *core, int neuron, int16_t amount);

/* Adds those of a core's latest run to the step's. */
void tw_n1_list_spikes(tw_n1_machine *machine, int index);

/* A step of asynchronous mode. */
tw_status tw_n1_settle(tw_n1_machine *machine, tw_error *err);

#endif
