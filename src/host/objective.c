/* The mapper minimises cycles. To save energy it is given a price in cycles for each joule that
 * work costs, and the plans for several prices compete. */
#include "host/objective.h"

#include "host/system.h"
#include "sim/energy.h"

#include <math.h>

/* With no fixed power, time would be free and any slow plan as good as a quick one. */
static const double LEAST_FIXED_SHARE = 0.01;

typedef struct {
    tw_launch launch;
    const char *mapping;
    tw_result result;
} plan;

static tw_status map_launch(tw_arena *arena, const tw_target *target, const tw_map_options *options,
                            tw_launch *launch, tw_error *err) {
    return options->chips > 1 ? tw_map_onto_chips(arena, target, options, launch, err)
                              : target->map(arena, launch, options, err);
}

static tw_status make_plan(tw_arena *arena, const tw_target *target, tw_map_options options,
                           double price, plan *made, tw_error *err) {
    options.cycles_per_joule = price;
    options.chosen_mapping = options.chosen_mapping ? &made->mapping : NULL;
    TW_TRY(map_launch(arena, target, &options, &made->launch, err));
    TW_TRY(target->verify(arena, &made->launch, err));
    return target->time(arena, &made->launch, &(tw_timing_options){0}, &made->result, err);
}

static double cost_of(const plan *of, tw_objective objective) {
    const tw_tally *total = &of->result.total;
    return total->energy_joules * (objective == TW_OBJECTIVE_EDP ? (double)total->cycles : 1);
}

/* At this price, a joule of one chip's work and so many cycles change the cost equally. */
static double price_near(const plan *of, tw_objective objective) {
    const tw_tally *total = &of->result.total;
    double work = tw_work_energy(of->launch.chip, total), all = total->energy_joules;
    double by_time = fmax(all - work, LEAST_FIXED_SHARE * all);
    by_time += objective == TW_OBJECTIVE_EDP ? all : 0;
    return all > 0 ? (double)tw_max(of->result.chips, 1) * (double)total->cycles / by_time : 0;
}

tw_status tw_map_for_objective(tw_arena *arena, const tw_target *target,
                               const tw_map_options *options, tw_launch *launch, tw_error *err) {
    if (options->objective == TW_OBJECTIVE_TIME)
        return map_launch(arena, target, options, launch, err);
    tw_map_options own = *options;
    own.trials = options->trials ? options->trials : tw_trials_create(arena);
    plan best = {.launch = *launch};
    TW_TRY(make_plan(arena, target, own, 0, &best, err));
    /* The search is not exhaustive, so a lower price sometimes finds the better plan. */
    double price = price_near(&best, options->objective);
    for (int share = 1; share <= 4; share *= 4) {
        plan rival = {.launch = *launch};
        TW_TRY(make_plan(arena, target, own, price / share, &rival, err));
        if (cost_of(&rival, options->objective) < cost_of(&best, options->objective))
            best = rival;
    }
    *launch = best.launch;
    if (options->chosen_mapping)
        *options->chosen_mapping = best.mapping;
    return TW_OK;
}
