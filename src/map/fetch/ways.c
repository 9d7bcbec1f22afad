/* Which of a stage's operands could be fetched, and how the stage would then run. */
#include "map/fetch/fetch.h"

#include "base/integer.h"
#include "chip/mesh.h"

/* Of the model's cycles, which the stages must stand to gain; and of a stage's, on a mesh, where a
 * way takes long to time. */
static const double WORTH_FETCHING = 0.005, WORTH_TIMING_ON_MESH = 0.03;
/* Of a stage's cycles, which a way with less room must stand to gain. */
static const double WORTH_A_SEARCH = 0.02;
/* Room in a stage serves the copies of about this many after it. */
enum { HORIZON = 4 };
/* A tight way leaves all but this part of the scratchpad to values and fetches. */
enum { TIGHT_PART = 8, MOST_COPIES_ON_MESH = 12 };

double tw_fetch_rate(const tw_chip *chip, tw_memory memory, int64_t cores) {
    double rate = tw_bytes_per_cycle(chip, TW_DRAM);
    if (tw_mesh_of(chip))
        return rate;
    rate =
        fmin(rate * tw_dram_reach(chip, cores), (double)cores * chip->dma.bandwidth / chip->clock);
    if (memory == TW_SHARED)
        return fmin(rate, tw_bytes_per_cycle(chip, TW_SHARED));
    return chip->cores > 1 ? fmin(rate, chip->noc.bandwidth / chip->clock) : rate;
}

/* It is there from the start and never changes, and the stage reads all of it. The simulator takes
 * only constants for pruned weights, and not their copies. */
static bool can_fetch(const tw_mapper *mapper, const tw_map_work *work,
                      const tw_work_operand *operand) {
    const tw_value *value = &mapper->values.items[operand->value];
    const tw_ratio *sparsity = &mapper->chip->matrix.sparsity;
    if (operand->chained || operand->memory != TW_DRAM || value->slice ||
        work->kind >= TW_NEST_INDEXED ||
        (value->role != TW_BUFFER_CONSTANT && value->role != TW_BUFFER_INPUT) ||
        (operand->use <= TW_USE_B && sparsity->kept != sparsity->of))
        return false;
    if (tw_mesh_of(mapper->chip) &&
        (!value->shards.columns || value->elements % value->shards.columns))
        return false;
    return value->elements &&
           tw_touched_elements(work, operand) >= value->elements - value->elements / 8;
}

static bool has_fetchable(const tw_mapper *mapper, const tw_group *group) {
    for (const tw_map_work *work = group->works; work < group->works + group->count; work++)
        for (int i = 0; i < work->operand_count; i++)
            if (can_fetch(mapper, work, &work->operands[i]))
                return true;
    return false;
}

static bool has_source(const tw_way *way, int value) {
    for (int i = 0; i < way->sources.count; i++)
        if (way->sources.items[i] == value)
            return true;
    return false;
}

/* So that each core of a mesh holds its own columns of the product. */
static void shard_along_n(const tw_map_work *work, const tw_work_operand *operand, tw_value *copy) {
    int64_t stride =
        work->sides[TW_SIDE_N].count ? operand->access.strides[work->sides[TW_SIDE_N].axes[0]] : 0;
    if (stride)
        tw_shard_in_lines(work->chip, copy, stride < copy->shards.columns);
}

static void add_copy(tw_mapper *mapper, const tw_map_work *work, const tw_work_operand *operand,
                     bool follows_n, int64_t room, tw_way *way) {
    tw_value copy = mapper->values.items[operand->value];
    tw_buffer home = tw_value_buffer(&copy, TW_DRAM);
    double moved = (double)tw_buffer_bytes(&home) / copy.uses; /* one copy may serve all uses */
    copy = (tw_value){.node = TW_NONE,
                      .dtype = copy.dtype,
                      .elements = copy.elements,
                      .is_fetched = true,
                      .uses = 1,
                      .memory = way->memory,
                      .is_replicated = way->memory == TW_SCRATCHPAD && mapper->chip->cores > 1,
                      .shards = copy.shards};
    if (follows_n)
        shard_along_n(work, operand, &copy);
    int64_t bytes = tw_aligned_bytes(&copy);
    if (bytes > room - way->held ||
        (tw_mesh_of(mapper->chip) && way->copies.count == MOST_COPIES_ON_MESH))
        return;
    way->held += bytes;
    way->moved += moved;
    TW_PUSH(mapper->arena, way->copies, copy);
    TW_PUSH(mapper->arena, way->sources, operand->value);
}

/* The factors come first, as they matter most. */
static tw_way fetching_way(tw_mapper *mapper, const tw_planned_stage *stage, const tw_ways *ways,
                           tw_memory memory, bool follows_n) {
    const tw_chip *chip = mapper->chip;
    int64_t room = tw_fetch_capacity(chip, memory) -
                   (tw_is_beside_rings(chip, memory) ? stage->base : ways->shared_top);
    tw_way way = {.memory = memory};
    const tw_group *group = &stage->group;
    for (const tw_map_work *work = group->works; work < group->works + group->count; work++)
        for (const tw_work_operand *operand = work->operands;
             operand < work->operands + work->operand_count; operand++)
            if (can_fetch(mapper, work, operand) && !has_source(&way, operand->value))
                add_copy(mapper, work, operand, follows_n, room - room / TIGHT_PART, &way);
    return way;
}

static tw_group with_copies(tw_arena *arena, const tw_group *group, const tw_way *way) {
    tw_group changed = tw_group_copy(arena, group);
    for (tw_map_work *work = changed.works; work < changed.works + changed.count; work++)
        for (int i = 0; i < work->operand_count; i++)
            for (int k = 0; k < way->sources.count; k++)
                if (work->operands[i].value == way->sources.items[k])
                    tw_describe_operand(&work->operands[i], &way->copies.items[k]);
    return changed;
}

/* While the stage waits for its own transfers, or for a latency, nothing can be fetched. */
static double idle_bytes(const tw_mapper *mapper, const tw_choice *choice, tw_memory memory) {
    const tw_chip *chip = mapper->chip;
    const tw_group *group = &choice->group;
    const tw_candidate *best = tw_best_of(choice);
    double busy = 0;
    for (const tw_map_work *work = group->works; work < group->works + group->count; work++)
        for (int i = 0; i < work->operand_count; i++)
            if (work->operands[i].memory == TW_DRAM && !work->operands[i].chained)
                busy = best->estimate.memory;
    int64_t latency = chip->dram.latency + (memory == TW_SHARED ? chip->shared.latency
                                            : chip->cores > 1   ? chip->noc.latency
                                                                : 0);
    double idle = (double)(choice->cycles - chip->stage_cycles - latency) - busy;
    return fmax(idle, 0) * tw_fetch_rate(chip, memory, tw_cores_of(choice));
}

static void add_way(const tw_mapper *mapper, const tw_planned_stage *stage, tw_memory memory,
                    tw_way way, tw_ways *ways) {
    way.top = stage->base + tw_best_of(way.choice)->estimate.bytes;
    way.idle = idle_bytes(mapper, way.choice, memory);
    ways->ways[ways->count++] = way;
}

static tw_status try_way(tw_mapper *mapper, const tw_planned_stage *stage, tw_memory memory,
                         tw_way way, int64_t room, double give_up, tw_ways *ways, tw_error *err) {
    tw_arena *scratch = tw_arena_create(mapper->arena);
    tw_group group = with_copies(scratch, &stage->group, &way);
    way.choice = room > 0 ? tw_choice_within(mapper, &group, room, NULL) : NULL;
    tw_arena_destroy(scratch);
    if (!way.choice || tw_estimated_cycles(way.choice) >= give_up)
        return TW_OK;
    double gain = tw_estimated_cycles(stage->choice) - tw_estimated_cycles(way.choice);
    if (way.held && !ways->is_pinned && tw_mesh_of(mapper->chip) &&
        gain < fmax(tw_fetch_penalty(mapper->chip, &way),
                    WORTH_TIMING_ON_MESH * tw_estimated_cycles(stage->choice)))
        return TW_OK;
    TW_TRY(tw_settle(mapper, way.choice, err));
    if (tw_is_worth_polishing(mapper, way.choice))
        TW_TRY(tw_polish_within(mapper, &way.choice, room, err));
    add_way(mapper, stage, memory, way, ways);
    return TW_OK;
}

/* What it saves at best to have loaded that many bytes ahead. */
static double most_gain(const tw_mapper *mapper, tw_memory memory, double bytes) {
    return bytes / tw_fetch_rate(mapper->chip, memory, mapper->cores) +
           (double)mapper->chip->dram.latency;
}

/* Rings that are larger than they need be would stand in the way of other stages' fetches. Shards
 * are small, so a mesh has no such way. */
static tw_status try_tight(tw_mapper *mapper, const tw_planned_stage *stage, tw_memory memory,
                           tw_ways *ways, tw_error *err) {
    const tw_way *wide = &ways->ways[ways->count - 1];
    int64_t room = mapper->chip->scratchpad.size / TIGHT_PART;
    int64_t freed = wide->top - stage->base - room;
    int64_t spare = tw_fetch_capacity(mapper->chip, memory) - wide->top - wide->held;
    if (memory != TW_SCRATCHPAD || freed <= 0 || ways->wanted <= spare)
        return TW_OK;
    double gain = most_gain(mapper, memory, (double)tw_min(freed, ways->wanted - spare));
    if (gain < WORTH_A_SEARCH * (double)stage->choice->cycles)
        return TW_OK;
    return try_way(mapper, stage, memory, *wide, room, tw_estimated_cycles(wide->choice) + 2 * gain,
                   ways, err);
}

static tw_status try_fetching(tw_mapper *mapper, const tw_planned_stage *stage, tw_memory memory,
                              tw_way way, tw_ways *ways, tw_error *err) {
    if (!way.copies.count)
        return TW_OK;
    int before = ways->count;
    int64_t held = tw_is_beside_rings(mapper->chip, way.memory) ? way.held : 0;
    TW_TRY(try_way(mapper, stage, memory, way,
                   tw_room_beside(mapper->chip, &stage->group, stage->base + held), INFINITY, ways,
                   err));
    return ways->count > before ? try_tight(mapper, stage, memory, ways, err) : TW_OK;
}

static tw_status list_ways(tw_mapper *mapper, const tw_planned_stage *stage, tw_memory memory,
                           tw_way fetching, tw_ways *ways, tw_error *err) {
    add_way(mapper, stage, memory, (tw_way){.choice = stage->choice}, ways);
    TW_TRY(try_tight(mapper, stage, memory, ways, err));
    TW_TRY(try_fetching(mapper, stage, memory, fetching, ways, err));
    if (!fetching.copies.count || !tw_mesh_of(mapper->chip) ||
        stage->group.works->kind != TW_NEST_CONTRACTION)
        return TW_OK;
    return try_fetching(mapper, stage, memory,
                        fetching_way(mapper, stage, ways, fetching.memory, true), ways, err);
}

/* An entry that says what is resident leaves the rest in DRAM, unless it also pins a fetch. */
tw_fetch_pin tw_fetch_pin_of(const tw_group *group) {
    const tw_pins *pins = group->works->pins;
    if (group->pins || !pins)
        return group->pins ? group->pins->fetch : TW_FETCH_FREE;
    return pins->fetch == TW_FETCH_FREE && pins->has_resident ? TW_FETCH_NONE : pins->fetch;
}

static tw_memory target_of(const tw_mapper *mapper, tw_fetch_pin pin, tw_memory memory) {
    if (pin == TW_FETCH_FREE)
        return mapper->rules.fetches ? memory : TW_DRAM;
    return pin == TW_FETCH_NONE     ? TW_DRAM
           : pin == TW_FETCH_SHARED ? TW_SHARED
                                    : tw_resident_memory(mapper->chip);
}

static int section_of(const tw_mapper *mapper, int stage) {
    return mapper->graph->layers.items[tw_main_work(&mapper->stages.items[stage].group)->layer]
        .section;
}

tw_status tw_list_ways(tw_mapper *mapper, tw_memory memory, tw_ways **stages, tw_error *err) {
    int count = mapper->stages.count;
    tw_ways *all = TW_NEW(mapper->arena, tw_ways, count);
    tw_way *fetching = TW_NEW(mapper->arena, tw_way, count);
    const int64_t *tops = tw_tops_in(mapper->arena, mapper, TW_SHARED);
    double rate = tw_fetch_rate(mapper->chip, memory, mapper->chip->cores), gain = 0;
    for (int i = 0; i < count; i++) {
        const tw_planned_stage *stage = &mapper->stages.items[i];
        tw_fetch_pin pin = tw_fetch_pin_of(&stage->group);
        tw_memory target = target_of(mapper, pin, memory);
        all[i].shared_top = tops[i];
        all[i].starts_section = i == 0 || section_of(mapper, i) != section_of(mapper, i - 1);
        if (target == TW_DRAM || all[i].starts_section)
            continue;
        all[i].is_pinned = pin != TW_FETCH_FREE && has_fetchable(mapper, &stage->group);
        fetching[i] = fetching_way(mapper, stage, &all[i], target, false);
        if (fetching[i].copies.count || all[i].is_pinned)
            gain += all[i].is_pinned
                        ? INFINITY
                        : fetching[i].moved / rate * (double)tw_cores_of(stage->choice) +
                              (double)mapper->chip->dram.latency;
    }
    *stages = gain > WORTH_FETCHING * mapper->cycles ? all : NULL;
    for (int i = 0; *stages && i < count; i++) {
        for (int user = i + 1; user < count && user <= i + HORIZON; user++)
            all[i].wanted += fetching[user].held;
        TW_TRY(list_ways(mapper, &mapper->stages.items[i], memory, fetching[i], &all[i], err));
    }
    return TW_OK;
}
