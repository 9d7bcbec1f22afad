/* Timing the stages that the mapper's search tries. */
#ifndef TW_SIM_TRIAL_H
#define TW_SIM_TRIAL_H

#include "chip/chip.h"
#include "tile/program.h"

/* What earlier trials on one chip found. It belongs to one thread at a time. */
typedef struct tw_trials tw_trials;

tw_trials *tw_trials_create(tw_arena *arena);

/* One stage's cycles, or any figure above `give_up` if it takes longer. `earlier` may be NULL. */
tw_status tw_time_trial(tw_trials *earlier, const tw_program *program, const tw_stage *stage,
                        const tw_chip *chip, int64_t give_up, int64_t *cycles, tw_error *err);

/* Frees what only makes further trials quicker. */
void tw_trim_trials(tw_trials *trials);

/* Of a stage with that fingerprint that was timed to its end, or NULL. */
const struct tw_stage_summary *tw_tried_stage(const tw_trials *trials, uint64_t fingerprint);

#endif
