/* Searching once for each kind of group, and timing its candidates. */
#include "map/emit/emit.h"
#include "map/mapper.h"

#include <math.h>

int64_t tw_cores_for(const tw_mapper *mapper, const tw_group *group) {
    for (const tw_map_work *work = group->works; work < group->works + group->count; work++)
        for (const tw_work_operand *operand = work->operands;
             operand < work->operands + work->operand_count; operand++)
            if (operand->memory == TW_SCRATCHPAD && !operand->replicated && !operand->chained)
                return 1;
    return mapper->cores;
}

tw_choice *tw_choice_for(tw_mapper *mapper, const tw_group *group, tw_allowance allowance) {
    tw_arena *scratch = tw_arena_create(mapper->arena);
    tw_text signature = {.arena = scratch};
    tw_append(&signature, &allowance, sizeof allowance);
    tw_group_signature(&signature, group);
    int64_t known = tw_table_get(&mapper->choices->signatures, signature.bytes, signature.length);
    if (known < 0) {
        tw_choice *choice = TW_NEW(mapper->arena, tw_choice, 1);
        choice->group = tw_group_copy(mapper->arena, group);
        choice->found = tw_search(mapper->arena, group, allowance);
        choice->room = allowance.room;
        known = mapper->choices->all.count;
        TW_PUSH(mapper->arena, mapper->choices->all, choice);
        tw_table_put(mapper->arena, &mapper->choices->signatures, signature.bytes, signature.length,
                     known);
    }
    tw_arena_destroy(scratch);
    return mapper->choices->all.items[known];
}

double tw_estimated_cycles(const tw_choice *choice) {
    return choice->found.candidates.count ? choice->found.candidates.items[0].estimate.cycles
                                          : INFINITY;
}

/* A program of one stage, in which each operand has a buffer of its own. */
tw_status tw_try_candidate(const tw_mapper *mapper, const tw_group *group,
                           const tw_candidate *candidate, double give_up, tw_trial_time *time,
                           tw_error *err) {
    tw_program program = {.arena = tw_arena_create(mapper->arena), .name = "trial"};
    tw_group trial = tw_group_copy(program.arena, group);
    for (int i = 0; i < group->count; i++) {
        for (int j = 0; j < trial.works[i].operand_count; j++) {
            tw_work_operand *operand = &trial.works[i].operands[j];
            operand->buffer = program.buffers.count;
            TW_PUSH(program.arena, program.buffers,
                    (tw_buffer){.name = "operand",
                                .memory = operand->memory,
                                .dtype = operand->dtype,
                                .elements = operand->elements,
                                .slots = 1,
                                .node = TW_NONE,
                                .layout = operand->layout});
        }
    }
    tw_stage stage = tw_emit_stage(&program, &trial, candidate, 0);
    tw_status status = tw_time_trial(mapper->options->trials, &program, &stage, mapper->chip,
                                     (int64_t)fmin(give_up, 0x1p62), time, err);
    time->cycles = status == TW_OK ? tw_priced_cycles(mapper, time) : 0;
    tw_arena_destroy(program.arena);
    return status;
}

tw_status tw_time_candidate(const tw_mapper *mapper, const tw_group *group,
                            const tw_candidate *candidate, double give_up, int64_t *cycles,
                            tw_error *err) {
    tw_trial_time time = {0};
    tw_status status = tw_try_candidate(mapper, group, candidate, give_up, &time, err);
    *cycles = time.cycles;
    return status;
}
