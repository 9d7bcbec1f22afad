/* A chip that runs TOG kernels by TOGSim's rules, on the event queue and the memory model. */
#ifndef TW_COMPAT_TOG_MACHINE_H
#define TW_COMPAT_TOG_MACHINE_H

#include "compat/tog/kernel.h"
#include "sim/result.h"

#define TW_TOG_LAST_CYCLE ((int64_t)1 << 49)
#define TW_TOG_NO_TICKET (-1)

typedef struct tw_tog_machine tw_tog_machine;

typedef struct {
    tw_tog_kernel *kernel;
    int partition;
    int64_t arrival; /* a cycle; one in the past means now */
    int ticket;      /* the caller's, not negative */
    int64_t started, finished;
} tw_tog_launch;

/* It fills `result` as it goes. */
tw_tog_machine *tw_tog_machine_create(tw_arena *arena, const tw_tog_config *config, bool timeline,
                                      tw_result *result);

/* Joins the queue of its partition. */
tw_status tw_tog_submit(tw_tog_machine *machine, const tw_tog_launch *launch, tw_error *err);

/* Runs until a launch has finished, and gives it back. The ticket is TW_TOG_NO_TICKET if the cycle
 * `until` came first or, where that is negative, if there is nothing left to do. */
tw_status tw_tog_advance(tw_tog_machine *machine, int64_t until, tw_tog_launch *finished,
                         tw_error *err);

/* The first cycle in which a new launch can start. */
int64_t tw_tog_now(const tw_tog_machine *machine);

/* Adds the totals to the result, once all launches have finished. */
void tw_tog_conclude(tw_tog_machine *machine);

#endif
