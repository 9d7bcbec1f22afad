/* Timing one stage alone, for a mapper that tries out schedules. */
#ifndef TW_SIM_TRIAL_H
#define TW_SIM_TRIAL_H

#include "base/env.h"
#include "chip/chip.h"
#include "tile/program.h"

/* The stages that have been tried on one chip. It belongs to one thread at a time. */
typedef struct tw_trials tw_trials;

tw_trials *tw_trials_create(tw_arena *arena);

/* From now on they use its threads, and tell it of their progress. */
void tw_attend_trials(tw_trials *trials, const tw_env *env);

typedef struct {
    int64_t cycles; /* with the barrier */
    int64_t events; /* that it takes to time it; 0 if it was given up */
    double joules;  /* of its work, likewise */
} tw_trial_time;

/* Once a stage is sure to take more than `give_up` cycles, its cycles are only some number above
 * that. `earlier` may be NULL. The work space is a child of the program's arena. */
tw_status tw_time_trial(tw_trials *earlier, const tw_program *program, const tw_stage *stage,
                        const tw_chip *chip, int64_t give_up, tw_trial_time *time, tw_error *err);

/* It may use only the arena and the trials that it is given. */
typedef tw_status tw_trial_task(void *context, int index, tw_arena *arena, tw_trials *trials,
                                tw_error *err);

/* Runs a task for each index below `count`, on all threads if the chip is slow to time. A failure
 * is that of the first task that fails. */
tw_status tw_share_out_trials(tw_trials *trials, const tw_chip *chip, int count,
                              tw_trial_task *task, void *context, tw_error *err);

/* Frees what only makes further trials quicker. */
void tw_trim_trials(tw_trials *trials);

/* Of a stage with that fingerprint that was timed to its end, or NULL. */
const struct tw_stage_summary *tw_tried_stage(const tw_trials *trials, uint64_t fingerprint);

#endif
