/* The mapper's steps. */
#include "map/mapper.h"

#include "chip/mesh.h"

/* At best, computing and loading take equally long and then overlap wholly. */
static const double MOST_FROM_FETCHES = 0.5;
/* Of a plan's cycles: cores that would still be busy for less than this may be enough. */
static const double NEARLY_IDLE = 0.25;

static tw_status plan_model(tw_mapper *mapper, tw_error *err) {
    TW_TRY(tw_plan_policies(mapper, err));
    tw_mapper merged = *mapper;
    TW_TRY(tw_merge_stages(&merged, err));
    if (merged.cycles == mapper->cycles)
        return tw_plan_fetches(mapper, err);
    /* Stages that stay apart may gain more from fetches. */
    TW_TRY(tw_plan_fetches(&merged, err));
    if (merged.cycles > MOST_FROM_FETCHES * mapper->cycles)
        TW_TRY(tw_plan_fetches(mapper, err));
    if (merged.cycles < mapper->cycles)
        *mapper = merged;
    return TW_OK;
}

/* Cores that are mostly idle only get in each other's way, which the search does not foresee. So
 * the plans of chips with fewer compete, in powers of two. A mesh's values lie on all its cores. */
static tw_status plan_on_enough_cores(tw_mapper *mapper, tw_error *err) {
    const tw_mapper blank = *mapper;
    TW_TRY(plan_model(mapper, err));
    if (mapper->options->mapping || tw_mesh_of(mapper->chip))
        return TW_OK;
    double computing = 0;
    for (int i = 0; i < mapper->stages.count; i++)
        computing += tw_least_computing(&mapper->stages.items[i].group);
    for (int64_t cores = (int64_t)1 << 30; cores > 1 && mapper->stages.count > 1; cores /= 2) {
        if (cores >= blank.cores)
            continue;
        if (computing / (double)cores > NEARLY_IDLE * mapper->cycles)
            break;
        tw_mapper rival = blank;
        rival.cores = cores;
        tw_error own;
        tw_status status = plan_model(&rival, &own);
        TW_TRY(tw_unless_fatal(status, &own, err));
        if (status != TW_OK || rival.cycles > mapper->cycles)
            break;
        *mapper = rival;
    }
    return TW_OK;
}

tw_status tw_map(tw_arena *arena, const tw_graph *graph, const tw_chip *chip,
                 const tw_map_options *options, tw_program **program, tw_error *err) {
    tw_choices choices = {0};
    tw_mapper mapper = {.arena = tw_arena_create(arena),
                        .graph = graph,
                        .chip = chip,
                        .options = options,
                        .cores = chip->cores,
                        .choices = &choices};
    tw_status status = plan_on_enough_cores(&mapper, err);
    if (status == TW_OK) {
        *program = tw_assemble_program(arena, &mapper);
        if (options->chosen_mapping)
            *options->chosen_mapping = tw_chosen_mapping(arena, &mapper);
    }
    tw_arena_destroy(mapper.arena);
    return status;
}
