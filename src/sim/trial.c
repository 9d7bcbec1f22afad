#include "sim/trial.h"

#include "sim/stage/fingerprint.h"
#include "sim/stage/summary.h"

/* By a stage's fingerprint. */
struct tw_trials {
    tw_arena *arena;
    tw_table cycles, least_cycles; /* of those that were timed to the end, and of the others */
};

tw_trials *tw_trials_create(tw_arena *arena) {
    return TW_CLONE(arena, &(tw_trials){.arena = arena}, 1);
}

static bool recall(const tw_trials *earlier, uint64_t hash, int64_t give_up, int64_t *cycles) {
    *cycles = tw_table_get(&earlier->cycles, &hash, sizeof hash);
    if (*cycles >= 0)
        return true;
    *cycles = tw_table_get(&earlier->least_cycles, &hash, sizeof hash);
    return *cycles > give_up;
}

static tw_status time_stage(tw_trials *earlier, tw_decoded_stage *decoded, int64_t give_up,
                            int64_t *cycles, tw_error *err) {
    uint64_t hash = earlier ? tw_stage_fingerprint(decoded) : 0;
    if (earlier && recall(earlier, hash, give_up, cycles))
        return TW_OK;
    tw_stage_run run;
    tw_ticks last = tw_mul_sat(give_up, TW_TICKS_PER_CYCLE);
    TW_TRY(tw_run_stage(decoded, &(tw_timing_options){0}, last, &run, err));
    *cycles = tw_stage_cycles(&run);
    if (earlier)
        tw_table_put(earlier->arena,
                     run.events.now > last ? &earlier->least_cycles : &earlier->cycles, &hash,
                     sizeof hash, *cycles);
    return TW_OK;
}

tw_status tw_time_trial(tw_trials *earlier, const tw_program *program, const tw_stage *stage,
                        const tw_chip *chip, int64_t give_up, int64_t *cycles, tw_error *err) {
    tw_arena *arena = tw_arena_create(program->arena);
    tw_decoded_stage decoded = tw_decode_stage(arena, program, stage, chip, NULL);
    tw_status status = time_stage(earlier, &decoded, give_up, cycles, err);
    tw_arena_destroy(arena);
    return status;
}
