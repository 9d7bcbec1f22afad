#include "sim/trial.h"

#include "sim/stage/fingerprint.h"
#include "sim/stage/summary.h"

enum { MOST_ROUTER_BYTES = 24 << 20 };

struct tw_trials {
    tw_arena *arena;
    TW_LIST(tw_stage_summary) summaries;
    /* By fingerprint: the summaries, and the cycles of the stages that were given up. */
    tw_table finished, least_cycles;
    tw_arena *router_arena;
    tw_router *router;
};

tw_trials *tw_trials_create(tw_arena *arena) {
    return TW_CLONE(arena, &(tw_trials){.arena = arena}, 1);
}

void tw_trim_trials(tw_trials *trials) {
    tw_arena_destroy(trials->router_arena);
    trials->router_arena = NULL;
    trials->router = NULL;
}

const tw_stage_summary *tw_tried_stage(const tw_trials *trials, uint64_t fingerprint) {
    int64_t known = tw_table_get(&trials->finished, &fingerprint, sizeof fingerprint);
    return known < 0 ? NULL : &trials->summaries.items[known];
}

static tw_router *router_of(tw_trials *trials, const tw_chip *chip) {
    if (trials->router && tw_router_bytes(trials->router) > MOST_ROUTER_BYTES)
        tw_trim_trials(trials);
    if (!trials->router && tw_mesh_of(chip)) {
        trials->router_arena = tw_arena_create(trials->arena);
        trials->router = tw_router_create(trials->router_arena, chip);
    }
    return trials->router;
}

static tw_status time_stage(tw_trials *trials, tw_decoded_stage *decoded, int64_t give_up,
                            int64_t *cycles, tw_error *err) {
    uint64_t hash = tw_stage_fingerprint(decoded);
    const tw_stage_summary *known = tw_tried_stage(trials, hash);
    *cycles = known ? known->tally.cycles : tw_table_get(&trials->least_cycles, &hash, sizeof hash);
    if (known || *cycles > give_up)
        return TW_OK;
    tw_stage_run run;
    tw_ticks last = tw_mul_sat(give_up - decoded->chip->stage_cycles, TW_TICKS_PER_CYCLE);
    TW_TRY(tw_run_stage(decoded, &(tw_timing_options){0}, last, &run, err));
    *cycles = tw_stage_cycles(&run);
    if (*cycles > give_up) {
        tw_table_put(trials->arena, &trials->least_cycles, &hash, sizeof hash, *cycles);
        return TW_OK;
    }
    tw_table_put(trials->arena, &trials->finished, &hash, sizeof hash, trials->summaries.count);
    TW_PUSH(trials->arena, trials->summaries, tw_summarise_stage(trials->arena, &run));
    return TW_OK;
}

tw_status tw_time_trial(tw_trials *earlier, const tw_program *program, const tw_stage *stage,
                        const tw_chip *chip, int64_t give_up, int64_t *cycles, tw_error *err) {
    tw_arena *arena = tw_arena_create(program->arena);
    tw_trials *trials = earlier ? earlier : tw_trials_create(arena);
    tw_decoded_stage decoded =
        tw_decode_stage(arena, program, stage, chip, router_of(trials, chip));
    tw_status status = time_stage(trials, &decoded, give_up, cycles, err);
    tw_arena_destroy(arena);
    return status;
}
