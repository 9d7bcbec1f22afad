/* The last step of a plan: fetches to each memory in turn, kept if the simulator finds a gain. */
#include "map/fetch/fetch.h"

#include "chip/mesh.h"

/* Of the cycles: less is not worth the copies' energy. */
static const double WORTH_GAINING = 0.002;
/* Of the cycles: if the fetches delay their stages by more, a second timetable is tried. */
static const double WORTH_RETRYING = 0.015;

/* `best` has infinite cycles while it does not obey the pins. */
static tw_status try_timetable(const tw_mapper *plain, tw_ways *stages, bool hurries,
                               tw_mapper *best, tw_error *err) {
    tw_mapper rival = tw_fork(plain);
    tw_error own;
    tw_status status = tw_timetable_fetches(&rival, stages, hurries, &own);
    if (status == TW_OK && rival.cycles <= (1 - WORTH_GAINING) * best->cycles)
        *best = rival;
    return tw_unless_fatal(status, &own, err);
}

/* Delays mean that the DRAM is short and should never rest. On a mesh they come of crowded links
 * and engines instead, and the fetches that cost more than they gain are dropped. */
static tw_status try_memory(tw_mapper *plain, tw_memory memory, tw_mapper *best, tw_error *err) {
    tw_ways *stages;
    TW_TRY(tw_list_ways(plain, memory, &stages, err));
    if (!stages || tw_select_ways(plain, memory, stages) > (1 - WORTH_GAINING) * best->cycles)
        return TW_OK;
    TW_TRY(try_timetable(plain, stages, false, best, err));
    double delay = 0;
    for (int i = 0; i < plain->stages.count; i++)
        delay += stages[i].delay;
    if (delay <= WORTH_RETRYING * plain->cycles)
        return TW_OK;
    if (tw_mesh_of(plain->chip))
        tw_select_ways(plain, memory, stages);
    return try_timetable(plain, stages, !tw_mesh_of(plain->chip), best, err);
}

tw_status tw_plan_fetches(tw_mapper *mapper, tw_error *err) {
    if (mapper->options->never_fetches)
        return TW_OK;
    tw_mapper best = *mapper;
    for (int i = 0; i < mapper->stages.count; i++)
        if (tw_fetch_pin_of(&mapper->stages.items[i].group) > TW_FETCH_NONE)
            best.cycles = INFINITY;
    if (tw_may_hold(mapper->chip, TW_SCRATCHPAD, TW_OPERAND_B))
        TW_TRY(try_memory(mapper, tw_resident_memory(mapper->chip), &best, err));
    if (tw_may_hold(mapper->chip, TW_SHARED, TW_OPERAND_B))
        TW_TRY(try_memory(mapper, TW_SHARED, &best, err));
    if (!isinf(best.cycles))
        *mapper = best;
    return TW_OK;
}
