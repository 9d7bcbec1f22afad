/* Which memory holds each value, and where in it. */
#include "map/mapper.h"

#include "base/integer.h"
#include "map/place/profile.h"
#include "plan/plan.h"

#include <stdlib.h>

static int64_t bytes_of(const tw_value *value, tw_memory memory) {
    tw_buffer buffer = tw_value_buffer(value, memory);
    return tw_buffer_bytes(&buffer);
}

int64_t tw_aligned_bytes(const tw_value *value) {
    return tw_round_up(tw_min(bytes_of(value, value->memory), INT64_MAX / 2), TW_VALUE_ALIGNMENT);
}

static void for_each_operand(tw_mapper *mapper,
                             void (*visit)(tw_work_operand *operand, tw_value *value, int stage)) {
    for (int stage = 0; stage < mapper->stages.count; stage++) {
        const tw_group *group = &mapper->stages.items[stage].group;
        for (const tw_map_work *work = group->works; work < group->works + group->count; work++)
            for (int i = 0; i < work->operand_count; i++)
                if (!work->operands[i].chained)
                    visit(&work->operands[i], &mapper->values.items[work->operands[i].value],
                          stage);
    }
}

static void note_use(tw_work_operand *operand, tw_value *value, int stage) {
    (void)operand;
    value->first = value->uses++ ? value->first : stage;
    value->last = stage;
}

void tw_trace_lifetimes(tw_mapper *mapper) {
    for (tw_value *value = mapper->values.items;
         value < mapper->values.items + mapper->values.count; value++) {
        value->uses = value->first = value->last = value->holders = 0;
        value->in_wide_stage = false;
    }
    for_each_operand(mapper, note_use);
    for (tw_value *value = mapper->values.items;
         value < mapper->values.items + mapper->values.count; value++) {
        /* An output holds the results of earlier sub-batches all along. */
        if (value->role != TW_BUFFER_TEMPORARY && (value->role != TW_BUFFER_OUTPUT || value->slice))
            value->first = 0;
        if (value->role != TW_BUFFER_TEMPORARY)
            value->last = (int)tw_max(mapper->stages.count - 1, 0);
    }
}

/* Gives the values of one memory their addresses, and returns the bytes that they need. */
static int64_t plan_memory(tw_mapper *mapper, tw_memory memory) {
    tw_arena *scratch = tw_arena_create(mapper->arena);
    tw_lifetime *lifetimes = TW_NEW(scratch, tw_lifetime, mapper->values.count);
    tw_value **placed = TW_NEW(scratch, tw_value *, mapper->values.count);
    int count = 0;
    for (tw_value *value = mapper->values.items;
         value < mapper->values.items + mapper->values.count; value++)
        if ((value->uses || value->is_port) && value->memory == memory) {
            placed[count] = value;
            lifetimes[count++] =
                (tw_lifetime){bytes_of(value, memory), value->first, value->last, 0};
        }
    int64_t size = tw_plan(scratch, lifetimes, count, TW_VALUE_ALIGNMENT);
    for (int i = 0; i < count; i++)
        placed[i]->address = lifetimes[i].offset;
    tw_arena_destroy(scratch);
    return size;
}

/* Every use saves the value's bytes, and every stage of its life costs them. */
static int by_worth(const void *left, const void *right) {
    const tw_value *a = *(tw_value *const *)left, *b = *(tw_value *const *)right;
    int64_t order =
        (int64_t)b->uses * (a->last - a->first + 1) - (int64_t)a->uses * (b->last - b->first + 1);
    if (order == 0)
        order = bytes_of(b, TW_DRAM) - bytes_of(a, TW_DRAM);
    return order ? (order > 0) - (order < 0) : (a > b) - (a < b);
}

static void move_from_dram(tw_mapper *mapper, tw_memory memory, int64_t budget, bool spares_wide) {
    tw_arena *scratch = tw_arena_create(mapper->arena);
    tw_profile held = tw_profile_create(scratch, mapper->stages.count);
    tw_value **movable = TW_NEW(scratch, tw_value *, mapper->values.count);
    size_t count = 0;
    bool is_resident = memory == tw_resident_memory(mapper->chip);
    for (tw_value *value = mapper->values.items;
         value < mapper->values.items + mapper->values.count; value++) {
        bool cannot_shard = is_resident && memory == TW_SHARED && !value->shards.columns;
        bool fixed = (is_resident && (value->fixed_by || value->is_port)) || cannot_shard;
        if (value->memory == memory && !fixed)
            value->memory = TW_DRAM;
        if (value->memory == memory)
            tw_profile_add(&held, value->first, value->last, bytes_of(value, memory));
        if (value->uses && value->role == TW_BUFFER_TEMPORARY && value->memory == TW_DRAM &&
            !fixed && budget > 0 && !(spares_wide && value->in_wide_stage))
            movable[count++] = value;
    }
    qsort(movable, count, sizeof *movable, by_worth);
    for (size_t i = 0; i < count; i++) {
        tw_value *value = movable[i];
        int64_t bytes = tw_round_up(bytes_of(value, memory), TW_VALUE_ALIGNMENT);
        if (tw_profile_peak(&held, value->first, value->last) > budget - bytes)
            continue;
        value->memory = memory;
        tw_profile_add(&held, value->first, value->last, bytes);
    }
    tw_arena_destroy(scratch);
}

/* Gaps between values can make a plan larger than what is alive; then fewer are kept. */
static void fill_memory(tw_mapper *mapper, tw_memory memory, int64_t budget, int64_t limit,
                        bool spares_wide) {
    for (;; budget -= budget / 8 + 1) {
        move_from_dram(mapper, memory, budget, spares_wide);
        if (plan_memory(mapper, memory) <= limit || budget <= 0)
            return;
    }
}

static void tell_operand(tw_work_operand *operand, tw_value *value, int stage) {
    (void)stage;
    tw_describe_operand(operand, value);
}

/* In the tree, node n covers what its
 * children 2n and 2n + 1 do, and the second half of the nodes are the stages. */
const int64_t *tw_tops_in(tw_arena *arena, const tw_mapper *mapper, tw_memory memory) {
    int64_t stages = mapper->stages.count, *tops = TW_NEW(arena, int64_t, 2 * stages);
    for (const tw_value *value = mapper->values.items;
         stages && value < mapper->values.items + mapper->values.count; value++) {
        if (value->memory != memory)
            continue;
        int64_t top = tw_round_up(value->address + bytes_of(value, memory), TW_RING_ALIGNMENT);
        for (int64_t low = stages + value->first, high = stages + value->last; low <= high;
             low = (low + 1) / 2, high = (high - 1) / 2) {
            tops[low] = tw_max(tops[low], low % 2 ? top : 0);
            tops[high] = tw_max(tops[high], high % 2 ? 0 : top);
        }
    }
    for (int64_t node = 2; node < 2 * stages; node++)
        tops[node] = tw_max(tops[node], tops[node / 2]);
    return tops + stages;
}

/* A stage's rings go above every value that is alive in it. */
static void set_bases(tw_mapper *mapper, tw_memory resident) {
    tw_arena *scratch = tw_arena_create(mapper->arena);
    const int64_t *tops = tw_tops_in(scratch, mapper, resident);
    for (int stage = 0; stage < mapper->stages.count; stage++)
        mapper->stages.items[stage].base = tops[stage];
    tw_arena_destroy(scratch);
}

void tw_place_on_chip(tw_mapper *mapper, int64_t budget, tw_keeping keeping) {
    const tw_chip *chip = mapper->chip;
    tw_memory resident = tw_resident_memory(chip);
    for (int i = 0; i < mapper->values.count && chip->shared.size; i++)
        if (mapper->values.items[i].memory == TW_SHARED)
            mapper->values.items[i].memory = TW_DRAM;
    fill_memory(mapper, resident, budget, (budget + chip->scratchpad.size) / 2,
                keeping == TW_KEEP_UNLESS_WIDE);
    if (tw_may_hold(chip, TW_SHARED, TW_OPERAND_A))
        fill_memory(mapper, TW_SHARED, chip->shared.size, chip->shared.size, false);
    for (tw_value *value = mapper->values.items;
         value < mapper->values.items + mapper->values.count; value++)
        value->is_replicated = value->memory == TW_SCRATCHPAD && tw_can_replicate(mapper, value) &&
                               (keeping == TW_KEEP_REPLICATED || value->in_pinned_grid);
    for_each_operand(mapper, tell_operand);
    set_bases(mapper, resident);
}

struct tw_home {
    tw_memory memory;
    bool is_replicated;
    int64_t address;
};

const tw_home *tw_save_homes(tw_mapper *mapper) {
    tw_home *homes = TW_NEW(mapper->arena, tw_home, mapper->values.count);
    for (int i = 0; i < mapper->values.count; i++)
        homes[i] = (tw_home){mapper->values.items[i].memory, mapper->values.items[i].is_replicated,
                             mapper->values.items[i].address};
    return homes;
}

void tw_restore_homes(tw_mapper *mapper, const tw_home *homes) {
    for (int i = 0; i < mapper->values.count; i++) {
        mapper->values.items[i].memory = homes[i].memory;
        mapper->values.items[i].is_replicated = homes[i].is_replicated;
        mapper->values.items[i].address = homes[i].address;
    }
    for_each_operand(mapper, tell_operand);
}

void tw_count_holders(tw_mapper *mapper) {
    for (int i = 0; i < mapper->stages.count; i++) {
        const tw_group *group = &mapper->stages.items[i].group;
        int64_t cores = tw_best_of(mapper->stages.items[i].choice)->cores;
        for (const tw_map_work *work = group->works; work < group->works + group->count; work++)
            for (int j = 0; j < work->operand_count; j++) {
                tw_value *value = &mapper->values.items[work->operands[j].value];
                if (value->is_replicated && !work->operands[j].chained &&
                    work->operands[j].use != TW_USE_OUTPUT)
                    value->holders = (int)tw_max(value->holders, cores);
            }
    }
}

int64_t tw_bytes_of_all_values(const tw_mapper *mapper) {
    int64_t bytes = 0;
    for (const tw_value *value = mapper->values.items;
         value < mapper->values.items + mapper->values.count; value++)
        if (value->uses || value->is_port)
            bytes = tw_add_sat(tw_add_sat(bytes, bytes_of(value, TW_DRAM)), TW_VALUE_ALIGNMENT);
    return bytes;
}

tw_status tw_place_in_dram(tw_mapper *mapper, tw_error *err) {
    int64_t needed = plan_memory(mapper, TW_DRAM);
    tw_memory home = tw_home_memory(mapper->chip);
    if (needed <= mapper->chip->dram.size)
        return TW_OK;
    return tw_fail(err, TW_DOES_NOT_FIT,
                   "the model needs %s of %s, and the chip's %s.size is %s; use a larger chip, a "
                   "smaller batch or a narrower --dtype",
                   tw_bytes_text(mapper->arena, needed), home == TW_DRAM ? "DRAM" : "shared memory",
                   tw_memory_names[home], tw_bytes_text(mapper->arena, mapper->chip->dram.size));
}
