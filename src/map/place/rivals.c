/* Several lists of stages for one model, of which the best plan wins. */
#include "map/mapper.h"

tw_mapper tw_fork(const tw_mapper *mapper) {
    tw_mapper fork = *mapper;
    fork.values.items = TW_CLONE(fork.arena, fork.values.items, fork.values.count);
    fork.values.capacity = fork.values.count;
    fork.stages.items = TW_CLONE(fork.arena, fork.stages.items, fork.stages.count);
    fork.stages.capacity = fork.stages.count;
    for (int i = 0; i < fork.stages.count; i++)
        fork.stages.items[i].group = tw_group_copy(fork.arena, &fork.stages.items[i].group);
    return fork;
}

/* A rival that does not fit, passes a limit or cannot obey the pins is merely out. */
static bool is_fatal(tw_status status) {
    return status == TW_SYSTEM || status == TW_INTERNAL || status == TW_INTERRUPTED;
}

tw_status tw_unless_fatal(tw_status status, const tw_error *own, tw_error *err) {
    if (!is_fatal(status))
        return TW_OK;
    *err = *own;
    return status;
}

static double merit_of(const tw_mapper *plan) {
    return isinf(plan->cycles) ? INFINITY
                               : tw_merit_of_stages(plan->stages.items, plan->stages.count);
}

/* `err` says why the rival is out, if it is. */
static tw_status compete(tw_mapper *best, tw_mapper *rival, tw_error *err) {
    TW_TRY(tw_plan_stages(rival, fmax(best->cycles, best->estimated_cycles), err));
    if (merit_of(rival) < merit_of(best))
        *best = *rival;
    return TW_OK;
}

tw_status tw_challenge(tw_mapper *best, tw_mapper *rival, tw_error *err) {
    tw_error own;
    return tw_unless_fatal(compete(best, rival, &own), &own, err);
}

static tw_status enter(tw_mapper *best, tw_mapper *rival, tw_error *err) {
    tw_list_values(rival);
    TW_TRY(tw_form_stages(rival, err));
    return compete(best, rival, err);
}

tw_status tw_plan_policies(tw_mapper *mapper, tw_error *err) {
    mapper->cycles = mapper->estimated_cycles = INFINITY;
    const tw_mapper blank = *mapper;
    tw_mapper first = blank;
    tw_status status = enter(mapper, &first, err);
    int64_t needed = first.needed_bytes;
    bool has_rivals =
        mapper->options->fusion == TW_FUSION_MAX && !is_fatal(status) && status != TW_BAD_INPUT;
    for (tw_fusion policy = TW_FUSION_VENDOR; has_rivals && policy <= TW_FUSION_NONE; policy++) {
        tw_mapper rival = blank;
        rival.rules = tw_rival_rules(policy, mapper->chip);
        tw_error own;
        tw_status outcome = enter(mapper, &rival, &own);
        if (is_fatal(outcome) || (rival.needed_bytes && rival.needed_bytes < needed)) {
            needed = rival.needed_bytes;
            status = outcome;
            *err = own;
        }
        has_rivals = !is_fatal(outcome);
    }
    mapper->rules = blank.rules;
    return isinf(mapper->cycles) || is_fatal(status) ? status : TW_OK;
}
