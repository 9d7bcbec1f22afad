/* The one choice that spans the model: how much to keep on chip. */
#include "map/mapper.h"
#include "map/pins/mapping.h"

#include "base/integer.h"
#include "chip/mesh.h"

#include <math.h>

/* Of a strategy's estimate over the best one, and of a stage's share of the whole. */
static const double WORTH_TIMING = 1.08, WORTH_POLISHING = 0.08;
/* A mesh takes far longer to time. */
static const double WORTH_POLISHING_ON_MESH = 0.5;

/* Left free on a mesh, where an emitted formula keeps its constants and row sums in tiles. */
enum { KERNEL_TILE_BYTES = 48 << 10 };

/* How many bytes of values may stay in the scratchpad between stages. */
typedef struct {
    int64_t budget;
    tw_keeping keeping;
    /* What came of trying it: */
    double cycles; /* infinite, and the rest unset, if it does not fit or was given up */
    const tw_home *homes;
    tw_planned_stage *stages;
} strategy;

typedef TW_LIST(strategy) strategies;

/* Budgets come from one series for all chips (2, 3, 4, 6, 8, 12, ... bytes), so that a chip with a
 * larger scratchpad tries what a slightly smaller one would choose. */
static void add_budgets(tw_mapper *mapper, tw_keeping keeping, strategies *all) {
    int64_t size = mapper->chip->scratchpad.size;
    for (int64_t power = (int64_t)1 << 60; power > 1; power /= 2)
        for (int64_t budget = power + power / 2; budget >= power; budget -= power / 2)
            if (budget <= size - size / 8 && budget >= size / 4)
                TW_PUSH(mapper->arena, *all, (strategy){.budget = budget, .keeping = keeping});
}

static bool may_keep(const tw_mapper *mapper) {
    return mapper->options->fusion == TW_FUSION_MAX && mapper->stages.count > 1;
}

static bool has_several_scratchpads(const tw_mapper *mapper) {
    return mapper->chip->cores > 1 && !tw_mesh_of(mapper->chip);
}

/* The likeliest come first, so that the others are given up early. The last keeps nothing. */
static strategies list_strategies(tw_mapper *mapper) {
    strategies all = {0};
    if (may_keep(mapper) &&
        tw_mesh_of(mapper->chip)) { /* all the L1 is room for most activations */
        TW_PUSH(mapper->arena, all, (strategy){.budget = mapper->chip->scratchpad.size / 2});
    } else if (may_keep(mapper)) {
        if (has_several_scratchpads(mapper) && !mapper->options->cores_are_apart)
            add_budgets(mapper, TW_KEEP_REPLICATED, &all);
        add_budgets(mapper, TW_KEEP_ON_FIRST_CORE, &all);
        if (has_several_scratchpads(mapper))
            add_budgets(mapper, TW_KEEP_UNLESS_WIDE, &all);
    }
    TW_PUSH(mapper->arena, all, (strategy){0});
    return all;
}

/* In eighths, so that layers of one shape usually get the same room, and one search. */
int64_t tw_room_above(const tw_mapper *mapper, int64_t base) {
    int64_t size = mapper->chip->scratchpad.size, step = tw_max(size / 8, 1);
    int64_t rounded = size - tw_round_up(base, step);
    if (tw_mesh_of(mapper->chip))
        rounded -= tw_min(KERNEL_TILE_BYTES, step);
    return rounded > 0 ? rounded : size - base;
}

static int64_t room_of(const tw_mapper *mapper, const tw_planned_stage *stage) {
    return stage->group.works->pins ? mapper->chip->scratchpad.size - stage->base
                                    : tw_room_above(mapper, stage->base);
}

/* Places the values and schedules each stage, until the estimate passes `give_up`. */
static void try_strategy(tw_mapper *mapper, strategy *plan, double give_up) {
    tw_place_on_chip(mapper, plan->budget, plan->keeping);
    plan->cycles = INFINITY;
    double cycles = 0;
    for (int i = 0; i < mapper->stages.count; i++) {
        tw_planned_stage *stage = &mapper->stages.items[i];
        stage->choice = tw_choice_for(
            mapper, &stage->group,
            (tw_allowance){tw_cores_for(mapper, &stage->group), room_of(mapper, stage)});
        cycles += tw_estimated_cycles(stage->choice);
        if (cycles > give_up || isinf(cycles))
            return;
    }
    plan->cycles = cycles;
    plan->homes = tw_save_homes(mapper);
    plan->stages = TW_CLONE(mapper->arena, mapper->stages.items, mapper->stages.count);
}

/* A stage is wide if, from DRAM, its cores finish sooner than one could even do the arithmetic, or
 * draw on more DRAM partitions. */
static void mark_wide_stages(tw_mapper *mapper, const strategy *from_dram) {
    for (int i = 0; i < mapper->stages.count; i++) {
        const tw_group *group = &from_dram->stages[i].group;
        const tw_candidate *best = from_dram->stages[i].choice->found.candidates.items;
        int64_t cores = best->cores;
        double alone = (double)cores * fmax(best->estimate.matrix, best->estimate.vector);
        if (alone <= best->estimate.cycles &&
            tw_dram_reach(mapper->chip, cores) <= tw_dram_reach(mapper->chip, 1))
            continue;
        for (const tw_map_work *work = group->works; work < group->works + group->count; work++)
            for (int j = 0; j < work->operand_count; j++)
                mapper->values.items[work->operands[j].value].in_wide_stage = true;
    }
}

/* Replaces the strategy's estimate by the simulator's figure. */
static tw_status time_strategy(tw_mapper *mapper, strategy *plan, tw_error *err) {
    plan->cycles = 0;
    for (int i = 0; i < mapper->stages.count; i++) {
        TW_TRY(tw_settle(mapper, plan->stages[i].choice, err));
        plan->cycles += (double)plan->stages[i].choice->cycles;
    }
    return TW_OK;
}

static tw_status explain_shortage(tw_mapper *mapper, tw_error *err) {
    const tw_planned_stage *stage = mapper->stages.items;
    while (stage->choice->found.candidates.count)
        stage++;
    const tw_map_work *work = tw_main_work(&stage->group);
    int64_t needed = tw_add_sat(stage->choice->found.least_bytes, stage->base);
    tw_fail(err, TW_DOES_NOT_FIT, "layer '%s' needs %s of scratchpad%s, and scratchpad.size is %s",
            tw_layer_name(mapper, work), tw_bytes_text(mapper->arena, needed),
            work->pins || stage->base ? " as it is pinned" : " for its smallest blocks",
            tw_bytes_text(mapper->arena, mapper->chip->scratchpad.size));
    if (work->pins)
        tw_context(err, "%s:%d", work->pins->entry->path, work->pins->entry->line);
    return err->status;
}

static tw_status adopt(tw_mapper *mapper, const strategy *plan, tw_error *err) {
    tw_restore_homes(mapper, plan->homes);
    double share = tw_mesh_of(mapper->chip) ? WORTH_POLISHING_ON_MESH : WORTH_POLISHING;
    mapper->cycles = 0;
    for (int i = 0; i < mapper->stages.count; i++) {
        mapper->stages.items[i] = plan->stages[i];
        if ((double)plan->stages[i].choice->cycles > share * plan->cycles)
            TW_TRY(tw_polish(mapper, plan->stages[i].choice, err));
        mapper->cycles += (double)plan->stages[i].choice->cycles;
    }
    return TW_OK;
}

static tw_status choose_strategy(tw_mapper *mapper, double give_up, tw_error *err) {
    strategies all = list_strategies(mapper);
    strategy *from_dram = &TW_LAST(all);
    double least = INFINITY;
    if (may_keep(mapper) && has_several_scratchpads(mapper)) {
        try_strategy(mapper, from_dram, INFINITY);
        least = from_dram->cycles;
    }
    if (!isinf(least))
        mark_wide_stages(mapper, from_dram);
    for (strategy *plan = all.items; plan <= from_dram; plan++) {
        if (!plan->homes)
            try_strategy(mapper, plan, WORTH_TIMING * fmin(least, give_up));
        least = fmin(least, plan->cycles);
    }
    if (isinf(least))
        return isinf(give_up) ? explain_shortage(mapper, err) : TW_OK;
    const strategy *best = NULL;
    for (strategy *plan = all.items; plan <= from_dram; plan++) {
        if (plan->cycles > WORTH_TIMING * least)
            continue;
        TW_TRY(time_strategy(mapper, plan, err));
        best = !best || plan->cycles < best->cycles ? plan : best;
    }
    return adopt(mapper, best, err);
}

tw_status tw_plan_stages(tw_mapper *mapper, double give_up, tw_error *err) {
    mapper->cycles = INFINITY;
    tw_trace_lifetimes(mapper);
    TW_TRY(tw_fix_pinned_values(mapper, err));
    /* Before any search, so that a model that is far too large is refused at once. */
    tw_place_on_chip(mapper, mapper->chip->scratchpad.size, TW_KEEP_ON_FIRST_CORE);
    TW_TRY(tw_place_in_dram(mapper, err));
    TW_TRY(choose_strategy(mapper, give_up, err));
    return isinf(mapper->cycles) ? TW_OK : tw_place_in_dram(mapper, err);
}
