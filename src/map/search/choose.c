/* Searching once for each kind of group, and timing its candidates. */
#include "base/random.h"
#include "map/emit/emit.h"
#include "map/mapper.h"
#include "sim/memo.h"

#include <math.h>
#include <string.h>

int64_t tw_cores_for(const tw_mapper *mapper, const tw_group *group) {
    for (const tw_map_work *work = group->works; work < group->works + group->count; work++)
        for (const tw_work_operand *operand = work->operands;
             operand < work->operands + work->operand_count; operand++)
            if (operand->memory == TW_SCRATCHPAD && !operand->replicated && !operand->chained)
                return 1;
    return mapper->cores;
}

typedef struct {
    int64_t least_bytes;
    int count;
    tw_candidate candidates[];
} kept_findings;

/* A model with state is mapped at many sizes, at which most of its works are the same. The findings
 * for several works point into the mapper's arena, and are not kept. */
static tw_findings search_once(tw_mapper *mapper, const tw_group *group, tw_allowance allowance,
                               uint64_t fingerprint) {
    tw_trials *trials = mapper->options->trials;
    if (!trials || !mapper->options->keeps_state || group->count > 1)
        return tw_search(mapper->arena, group, allowance);
    const kept_findings *known = tw_recall(trials, fingerprint);
    if (known)
        return (tw_findings){
            {TW_CLONE(mapper->arena, known->candidates, known->count), known->count, known->count},
            known->least_bytes};
    tw_findings found = tw_search(mapper->arena, group, allowance);
    size_t bytes = (size_t)found.candidates.count * sizeof(tw_candidate);
    kept_findings *kept = tw_memorise(trials, fingerprint, (int64_t)(sizeof *kept + bytes));
    *kept = (kept_findings){found.least_bytes, found.candidates.count};
    if (bytes)
        memcpy(kept->candidates, found.candidates.items, bytes);
    return found;
}

/* Signatures are kilobytes that are mostly zeros, so only the other words are mixed. */
static uint64_t fingerprint_of(const tw_text *signature) {
    uint64_t sum = signature->length;
    for (size_t at = 0; at < signature->length; at += sizeof sum) {
        uint64_t word = 0;
        if (signature->length - at >= sizeof word) /* a fixed size needs no call */
            memcpy(&word, signature->bytes + at, sizeof word);
        else
            memcpy(&word, signature->bytes + at, signature->length - at);
        sum += word ? tw_mix(word ^ tw_mix(at + 1)) : 0;
    }
    return sum;
}

tw_choice *tw_choice_for(tw_mapper *mapper, const tw_group *group, tw_allowance allowance) {
    tw_choices *choices = mapper->choices;
    choices->signature.arena = mapper->arena;
    choices->signature.length = 0;
    tw_append(&choices->signature, &allowance, sizeof allowance);
    tw_group_signature(&choices->signature, group);
    uint64_t fingerprint = fingerprint_of(&choices->signature);
    int64_t known = tw_table_get(&choices->searched, &fingerprint, sizeof fingerprint);
    if (known >= 0)
        return choices->all.items[known];
    tw_choice *choice = TW_NEW(mapper->arena, tw_choice, 1);
    choice->group = tw_group_copy(mapper->arena, group);
    choice->found = search_once(mapper, group, allowance, fingerprint);
    choice->room = allowance.room;
    tw_table_put(mapper->arena, &choices->searched, &fingerprint, sizeof fingerprint,
                 choices->all.count);
    TW_PUSH(mapper->arena, choices->all, choice);
    return choice;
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
