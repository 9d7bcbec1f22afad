#include "host/target.h"

#include "tile/verify.h"

static tw_status map_tiles(tw_arena *arena, tw_launch *launch, const tw_map_options *options,
                           tw_error *err) {
    tw_map_options own = *options;
    own.trials = options->trials ? options->trials : tw_trials_create(arena);
    tw_attend_trials(own.trials, options->env);
    launch->trials = own.trials;
    tw_status status = tw_map(arena, launch->graph, launch->chip, &own, &launch->program, err);
    tw_trim_trials(own.trials);
    return status;
}

static tw_status verify_tiles(tw_arena *arena, tw_launch *launch, tw_error *err) {
    tw_arena *scratch = tw_arena_create(arena);
    tw_status status = tw_verify(scratch, launch->program, launch->chip, err);
    tw_arena_destroy(scratch);
    return status;
}

static tw_status load_tiles(tw_arena *arena, tw_cpu *cpu, const tw_launch *launch,
                            const tw_machine_options *options, void **machine, tw_error *err) {
    tw_machine *created = NULL;
    TW_TRY(tw_machine_create(arena, cpu, launch->program, launch->chip, options, &created, err));
    *machine = created;
    return TW_OK;
}

static tw_status execute_tiles(void *machine, const tw_tensor *inputs, const tw_tensor *outputs,
                               tw_error *err) {
    return tw_machine_run(machine, inputs, outputs, err);
}

static tw_status time_tiles(tw_arena *arena, const tw_launch *launch,
                            const tw_timing_options *options, tw_result *result, tw_error *err) {
    tw_timing_options own = *options;
    own.trials = options->most_steps ? NULL : launch->trials;
    return tw_simulate(arena, launch->program, launch->chip, &own, result, err);
}

tw_target tw_target_complete(const tw_target *target) {
    tw_target given = target ? *target : (tw_target){0};
    return (tw_target){
        .refusal = given.refusal ? given.refusal : tw_map_refusal,
        .map = given.map ? given.map : map_tiles,
        .verify = given.verify ? given.verify : verify_tiles,
        .load = given.load ? given.load : load_tiles,
        .execute = given.execute ? given.execute : execute_tiles,
        .time = given.time ? given.time : time_tiles,
    };
}
