/* Timing a verified tile program on a chip. */
#ifndef TW_SIM_SIMULATE_H
#define TW_SIM_SIMULATE_H

#include "chip/chip.h"
#include "sim/result.h"
#include "sim/trial.h"
#include "sim/watch.h"

typedef struct {
    bool exact;    /* no steady-state jump, and no reuse of identical cores or stages */
    bool timeline; /* records what each engine does */
    /* Unless 0, a stage is refused once timing has made this many steps of it. */
    int64_t most_steps;
    const tw_trials *trials; /* NULL, or stages that need not be timed again on this chip */
    tw_watch watch;
} tw_timing_options;

tw_status tw_simulate(tw_arena *arena, const tw_program *program, const tw_chip *chip,
                      const tw_timing_options *options, tw_result *result, tw_error *err);

#endif
