/* The one choice that spans the model: how much to keep on chip. */
#include "map/mapper.h"
#include "map/pins/mapping.h"

#include "base/integer.h"
#include "chip/mesh.h"

#include <stdlib.h>

/* Of a strategy's estimate over the best one, and of a stage's share of the whole. */
static const double WORTH_TIMING = 1.08, WORTH_POLISHING = 0.08;
/* A mesh takes far longer to time. */
static const double WORTH_POLISHING_ON_MESH = 0.5;
/* No smaller budget is tried for the sake of less than this share of the cycles. */
static const double WORTH_MORE_ROOM = 0.004;
enum { MOST_TIMED = 4 };

/* What came of one budget for the values that stay in the scratchpad between stages. */
typedef struct {
    int number;
    double cycles, moving; /* estimated; the second is for how long the memories are busy */
    const tw_home *homes;
    tw_planned_stage *stages;
} strategy;

typedef struct {
    tw_mapper *mapper;
    TW_LIST(strategy) tried; /* those that fit and were not given up */
    double least;            /* of their cycles, or of a rival's */
    double *computing;       /* by stage: the least time on one core */
    double *bounds;          /* by stage, with the values where they are now */
    bool dram_is_short;
} contest;

/* Why a smaller budget can do no better. */
typedef struct {
    int64_t kept;        /* the most bytes in any stage; budgets down to this give the same */
    bool moves_too_much; /* to win, whatever its schedules */
    bool has_room;       /* its stages would gain nothing from more */
} lesson;

static bool has_several_scratchpads(const tw_mapper *mapper) {
    return mapper->chip->cores > 1 && !tw_mesh_of(mapper->chip);
}

static double bound_stages(contest *c, lesson *learnt) {
    const tw_chip *chip = c->mapper->chip;
    double all = 0, on_all_cores = 0;
    for (int i = 0; i < c->mapper->stages.count; i++) {
        const tw_planned_stage *stage = &c->mapper->stages.items[i];
        double moving = tw_least_moving(chip, &stage->group), barrier = (double)chip->stage_cycles;
        c->bounds[i] = barrier + fmax(moving, c->computing[i] /
                                                  (double)tw_cores_for(c->mapper, &stage->group));
        all += c->bounds[i];
        on_all_cores += barrier + fmax(moving, c->computing[i] / (double)c->mapper->cores);
        learnt->kept = tw_max(learnt->kept, stage->base);
    }
    learnt->moves_too_much = on_all_cores > WORTH_TIMING * c->least;
    return all;
}

/* Places the values, and replaces each stage's bound by its estimate while the sum can still win.
 */
static lesson try_budget(contest *c, int64_t budget, tw_keeping keeping) {
    tw_mapper *mapper = c->mapper;
    tw_place_on_chip(mapper, budget, keeping);
    lesson learnt = {0};
    strategy plan = {c->tried.count, .cycles = bound_stages(c, &learnt)};
    if (c->dram_is_short && tw_place_in_dram(mapper, &(tw_error){0}) != TW_OK)
        return learnt;
    double loss = 0;
    for (int i = 0; i < mapper->stages.count && plan.cycles <= WORTH_TIMING * c->least; i++) {
        tw_planned_stage *stage = &mapper->stages.items[i];
        stage->choice = tw_choice_within(
            mapper, &stage->group, tw_room_beside(mapper->chip, &stage->group, stage->base), &loss);
        if (!stage->choice->found.candidates.count)
            return learnt;
        plan.cycles +=
            tw_estimated_cycles(stage->choice) + (double)mapper->chip->stage_cycles - c->bounds[i];
        plan.moving += stage->choice->found.candidates.items->estimate.memory;
    }
    if (plan.cycles > WORTH_TIMING * c->least)
        return learnt;
    learnt.has_room = loss <= WORTH_MORE_ROOM * plan.cycles;
    c->least = fmin(c->least, plan.cycles);
    plan.homes = tw_save_homes(mapper);
    plan.stages = TW_CLONE(mapper->arena, mapper->stages.items, mapper->stages.count);
    TW_PUSH(mapper->arena, c->tried, plan);
    return learnt;
}

/* Budgets come from one series for all chips (..., 12, 8, 6, 4, 3, 2 bytes), so that a chip tries
 * all that one with a smaller scratchpad would. Returns whether keeping nothing is hopeless too. */
static bool try_budgets(contest *c, tw_keeping keeping) {
    const tw_chip *chip = c->mapper->chip;
    int64_t most = chip->scratchpad.size - chip->scratchpad.size / 8;
    for (int64_t power = (int64_t)1 << 60; power > 1; power /= 2)
        for (int64_t budget = power + power / 2; budget >= power; budget -= power / 2) {
            if (budget > most)
                continue;
            lesson learnt = try_budget(c, budget, keeping);
            /* One core loses nothing but room by keeping a value. */
            if (learnt.moves_too_much || (learnt.has_room && chip->cores == 1))
                return true;
            /* Any core of a mesh reaches any shard, so only the extreme is still worth a try. */
            if (learnt.has_room && tw_mesh_of(chip))
                return false;
            most = tw_min(budget, learnt.kept) - 1;
        }
    return false;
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

/* The likeliest come first, so that the others are given up early. */
static void try_strategies(contest *c) {
    tw_mapper *mapper = c->mapper;
    bool may_keep = mapper->rules.keeps_values && mapper->stages.count > 1;
    if (!may_keep || !has_several_scratchpads(mapper)) {
        if (!may_keep || !try_budgets(c, TW_KEEP_ON_FIRST_CORE))
            try_budget(c, 0, TW_KEEP_ON_FIRST_CORE);
        return;
    }
    if (!mapper->options->cores_are_apart)
        try_budgets(c, TW_KEEP_REPLICATED);
    try_budgets(c, TW_KEEP_ON_FIRST_CORE);
    int before = c->tried.count;
    double least = c->least;
    c->least = INFINITY; /* every stage must be searched, to tell which are wide */
    try_budget(c, 0, TW_KEEP_ON_FIRST_CORE);
    c->least = fmin(c->least, least);
    if (c->tried.count > before)
        mark_wide_stages(mapper, &TW_LAST(c->tried));
    try_budgets(c, TW_KEEP_UNLESS_WIDE);
}

/* Names the stage that needs most, so that the model fits a scratchpad of that size. */
static tw_status explain_shortage(tw_mapper *mapper, tw_error *err) {
    tw_place_on_chip(mapper, 0, TW_KEEP_ON_FIRST_CORE);
    const tw_planned_stage *worst = NULL;
    for (const tw_planned_stage *stage = mapper->stages.items;
         stage < mapper->stages.items + mapper->stages.count; stage++) {
        const tw_group *group = &stage->group;
        const tw_choice *choice =
            tw_choice_within(mapper, group, tw_room_beside(mapper->chip, group, stage->base), NULL);
        if (choice->found.candidates.count)
            continue;
        int64_t needed = tw_scratchpad_needed(mapper->chip, group,
                                              tw_add_sat(choice->found.least_bytes, stage->base));
        if (needed > mapper->needed_bytes) {
            mapper->needed_bytes = needed;
            worst = stage;
        }
    }
    if (!worst)
        return tw_place_in_dram(mapper, err);
    const tw_chip *chip = mapper->chip;
    const tw_map_work *work = tw_main_work(&worst->group);
    const tw_yaml *entry = worst->group.pins ? worst->group.pins->entry
                           : work->pins      ? work->pins->entry
                                             : NULL;
    if (mapper->needed_bytes == INT64_MAX && (chip->weights.size || chip->accumulators.size))
        tw_fail(err, TW_DOES_NOT_FIT,
                "no blocks of layer '%s'%s fit a weights.size of %s and an accumulators.size of %s",
                tw_layer_name(mapper, work), entry ? ", as it is pinned," : "",
                tw_bytes_text(mapper->arena, chip->weights.size),
                tw_bytes_text(mapper->arena, chip->accumulators.size));
    else
        tw_fail(err, TW_DOES_NOT_FIT,
                "layer '%s' needs %s of scratchpad (%" PRId64
                " bytes)%s, and scratchpad.size is %s",
                tw_layer_name(mapper, work), tw_bytes_text(mapper->arena, mapper->needed_bytes),
                mapper->needed_bytes,
                entry || worst->base ? " as it is pinned" : " for its smallest blocks",
                tw_bytes_text(mapper->arena, mapper->chip->scratchpad.size));
    if (entry)
        tw_context(err, "%s:%d", entry->path, entry->line);
    else if (chip->places.count && mapper->needed_bytes < INT64_MAX)
        tw_blame_key(chip, "scratchpad.size", err);
    return err->status;
}

double tw_merit_of_stages(const tw_planned_stage *stages, int count) {
    double merit = 0;
    for (const tw_planned_stage *stage = stages; stage < stages + count; stage++)
        merit += tw_merit((double)stage->choice->cycles, &tw_best_of(stage->choice)->estimate);
    return merit;
}

bool tw_is_worth_polishing(const tw_mapper *mapper, const tw_choice *choice) {
    double share = tw_mesh_of(mapper->chip) ? WORTH_POLISHING_ON_MESH : WORTH_POLISHING;
    return (double)choice->cycles > share * mapper->cycles;
}

static void add_up_cycles(tw_mapper *mapper) {
    mapper->cycles = 0;
    for (int i = 0; i < mapper->stages.count; i++)
        mapper->cycles += (double)mapper->stages.items[i].choice->cycles;
}

static tw_status adopt(tw_mapper *mapper, const strategy *plan, tw_error *err) {
    tw_restore_homes(mapper, plan->homes);
    mapper->stages.items = plan->stages;
    mapper->stages.capacity = mapper->stages.count;
    mapper->estimated_cycles = plan->cycles;
    add_up_cycles(mapper);
    for (tw_planned_stage *stage = plan->stages; stage < plan->stages + mapper->stages.count;
         stage++)
        if (tw_is_worth_polishing(mapper, stage->choice))
            TW_TRY(tw_polish_within(mapper, &stage->choice,
                                    tw_room_beside(mapper->chip, &stage->group, stage->base), err));
    add_up_cycles(mapper);
    return tw_place_in_dram(mapper, err);
}

static int by_estimate(const void *left, const void *right) {
    const strategy *a = left, *b = right;
    double order = a->cycles - b->cycles + (a->moving - b->moving) / 100;
    return order != 0 ? (order > 0) - (order < 0) : a->number - b->number;
}

/* The simulator decides among the best. */
static tw_status decide(contest *c, tw_error *err) {
    tw_mapper *mapper = c->mapper;
    qsort(c->tried.items, (size_t)c->tried.count, sizeof *c->tried.items, by_estimate);
    const strategy *best = c->tried.items;
    double least = INFINITY;
    for (int i = 0, timed = 0; i < c->tried.count && timed < MOST_TIMED; i++) {
        const strategy *plan = &c->tried.items[i];
        if (i && (plan->cycles > WORTH_TIMING * c->least || plan->cycles == plan[-1].cycles))
            continue;
        timed++;
        TW_TRY(tw_settle_stages(mapper, plan->stages, err));
        double merit = tw_merit_of_stages(plan->stages, mapper->stages.count);
        best = merit < least ? plan : best;
        least = fmin(least, merit);
    }
    return adopt(mapper, best, err);
}

tw_status tw_plan_stages(tw_mapper *mapper, double give_up, tw_error *err) {
    mapper->cycles = mapper->estimated_cycles = INFINITY;
    mapper->needed_bytes = 0;
    tw_trace_lifetimes(mapper);
    TW_TRY(tw_fix_pinned_values(mapper, err));
    tw_keep_ports(mapper);
    contest c = {mapper, .least = give_up,
                 .computing = TW_NEW(mapper->arena, double, mapper->stages.count),
                 .bounds = TW_NEW(mapper->arena, double, mapper->stages.count),
                 .dram_is_short = tw_bytes_of_all_values(mapper) > mapper->chip->dram.size};
    if (c.dram_is_short) { /* a model that is far too large is refused before any search */
        tw_place_on_chip(mapper, mapper->chip->scratchpad.size, TW_KEEP_ON_FIRST_CORE);
        TW_TRY(tw_place_in_dram(mapper, err));
    }
    for (int i = 0; i < mapper->stages.count; i++)
        c.computing[i] = tw_least_computing(&mapper->stages.items[i].group);
    try_strategies(&c);
    if (c.tried.count)
        return decide(&c, err);
    return isinf(give_up) ? explain_shortage(mapper, err) : TW_OK;
}
