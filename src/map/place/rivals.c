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

tw_status tw_challenge(tw_mapper *best, tw_mapper *rival, tw_error *err) {
    tw_error own;
    tw_status status = tw_plan_stages(rival, best->cycles, &own);
    if (status == TW_DOES_NOT_FIT)
        return TW_OK;
    if (status != TW_OK)
        *err = own;
    else if (rival->cycles < best->cycles)
        *best = *rival;
    return status;
}
