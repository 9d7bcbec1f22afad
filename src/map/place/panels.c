/* The last step of a plan: a product that waits for DRAM, and reads a factor again and again, keeps
 * panels of it in the shared memory that the values leave free. */
#include "map/mapper.h"

/* Of a stage's cycles: what its DRAM must be busy for, and what a panel must gain. */
static const double BUSY = 0.6, WORTH_GAINING = 0.01;
/* Of the least that a stage could move. */
static const double READS_AGAIN = 1.25;

/* A stage that fetches for others was timed with those loads, so it stays as it is. */
static bool may_gain(const tw_mapper *mapper, const tw_planned_stage *stage) {
    double moving = tw_best_of(stage->choice)->estimate.memory;
    return stage->group.count == 1 && stage->group.works->kind == TW_NEST_CONTRACTION &&
           !stage->pieces.count && moving > BUSY * (double)stage->choice->cycles &&
           moving > READS_AGAIN * tw_least_moving(mapper->chip, &stage->group);
}

static tw_status try_panels(tw_mapper *mapper, tw_planned_stage *stage, int64_t shared_top,
                            int64_t scratchpad_top, tw_error *err) {
    const tw_chip *chip = mapper->chip;
    tw_group group = tw_group_copy(mapper->arena, &stage->group);
    group.works->panel_base = shared_top;
    group.works->panel_room = chip->shared.size - shared_top;
    /* Fetched constants lie just above the rings. */
    int64_t room = scratchpad_top > stage->base ? tw_best_of(stage->choice)->estimate.bytes
                                                : tw_room_beside(chip, &group, stage->base);
    tw_choice *choice =
        tw_choice_for(mapper, &group, (tw_allowance){tw_cores_for(mapper, &group), room});
    double cycles = (double)stage->choice->cycles;
    if (tw_estimated_cycles(choice) > cycles)
        return TW_OK;
    TW_TRY(tw_settle(mapper, choice, err));
    if ((double)choice->cycles <= (1 - WORTH_GAINING) * cycles) {
        mapper->cycles -= cycles - (double)choice->cycles;
        stage->group = group;
        stage->choice = choice;
    }
    return TW_OK;
}

/* Pruned weights are known by the buffer that they are read from, so they have no panels. */
tw_status tw_plan_panels(tw_mapper *mapper, tw_error *err) {
    const tw_chip *chip = mapper->chip;
    if (!chip->shared.size || mapper->options->never_fetches ||
        chip->matrix.sparsity.kept < chip->matrix.sparsity.of)
        return TW_OK;
    const int64_t *in_shared = tw_tops_in(mapper->arena, mapper, TW_SHARED);
    const int64_t *in_scratchpad = tw_tops_in(mapper->arena, mapper, TW_SCRATCHPAD);
    for (int i = 0; i < mapper->stages.count; i++)
        if (in_shared[i] < chip->shared.size && may_gain(mapper, &mapper->stages.items[i]))
            TW_TRY(
                try_panels(mapper, &mapper->stages.items[i], in_shared[i], in_scratchpad[i], err));
    return TW_OK;
}
