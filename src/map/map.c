/* The mapper's steps. */
#include "map/group/library.h"
#include "map/mapper.h"
#include "map/pins/mapping.h"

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

/* Plans the rival, and says whether it took the place of the best plan. */
static tw_status challenge(tw_mapper *best, tw_mapper rival, bool *wins, tw_error *err) {
    tw_error own;
    tw_status status = plan_model(&rival, &own);
    *wins = status == TW_OK &&
            rival.cycles * (double)rival.sub_batches <= best->cycles * (double)best->sub_batches;
    if (*wins)
        *best = rival;
    return tw_unless_fatal(status, &own, err);
}

/* Cores that are mostly idle only get in each other's way, which the search does not foresee.
 * Gives the next power of two down if that may be enough, or 0. A mesh's values lie on all cores.
 */
static int64_t fewer_cores(const tw_mapper *plan) {
    int64_t cores = 1;
    while (2 * cores < plan->cores)
        cores *= 2;
    if (cores == 1 || plan->stages.count < 2 || tw_mesh_of(plan->chip))
        return 0;
    double computing = 0;
    for (int i = 0; i < plan->stages.count; i++)
        computing += tw_least_computing(&plan->stages.items[i].group);
    return computing / (double)cores <= NEARLY_IDLE * plan->cycles ? cores : 0;
}

/* The plans of a smaller batch and of a smaller chip compete, as long as they win. */
static tw_status plan_with_rivals(tw_mapper *mapper, tw_error *err) {
    tw_mapper blank = *mapper;
    TW_TRY(plan_model(mapper, err));
    if (mapper->options->mapping || mapper->options->fusion != TW_FUSION_MAX)
        return TW_OK;
    for (bool wins = true; wins && (blank.sub_batches = tw_more_sub_batches(mapper));)
        TW_TRY(challenge(mapper, blank, &wins, err));
    blank.sub_batches = mapper->sub_batches;
    for (bool wins = true; wins && (blank.cores = fewer_cores(mapper));)
        TW_TRY(challenge(mapper, blank, &wins, err));
    return TW_OK;
}

/* With no DRAM, the shared memory plays its part, and the program is then told its true name. */
static const tw_chip *as_planned(tw_arena *arena, const tw_chip *chip) {
    if (tw_home_memory(chip) == TW_DRAM)
        return chip;
    tw_chip *planned = TW_CLONE(arena, chip, 1);
    planned->dram = chip->shared;
    planned->dram.type = chip->dram.type;
    planned->dram.efficiency = 1;
    planned->dram.channels = planned->dram.burst = planned->dram.shortest_run = 1;
    planned->dram.partitions = 1;
    planned->dram.remote = chip->dram.remote;
    planned->shared.size = 0;
    return planned;
}

tw_status tw_map(tw_arena *arena, const tw_graph *graph, const tw_chip *chip,
                 const tw_map_options *options, tw_program **program, tw_error *err) {
    tw_choices choices = {0};
    tw_mapper mapper = {.arena = tw_arena_create(arena),
                        .graph = graph,
                        .options = options,
                        .rules = tw_rules_of(options->fusion, chip),
                        .cores = chip->cores,
                        .sub_batches = options->mapping ? options->mapping->sub_batches : 1,
                        .choices = &choices};
    mapper.chip = as_planned(mapper.arena, chip);
    tw_status status = tw_make_groups_dense(arena, &mapper, err);
    if (status == TW_OK)
        status = plan_with_rivals(&mapper, err);
    if (status == TW_OK)
        status = tw_plan_panels(&mapper, err);
    if (status == TW_OK) {
        *program = tw_assemble_program(arena, &mapper);
        tw_restore_groups(*program, graph);
        for (int i = 0; i < (*program)->buffers.count; i++)
            if ((*program)->buffers.items[i].memory == TW_DRAM)
                (*program)->buffers.items[i].memory = tw_home_memory(chip);
        if (options->chosen_mapping)
            *options->chosen_mapping = tw_chosen_mapping(arena, &mapper);
    }
    tw_arena_destroy(mapper.arena);
    return status;
}
