/* A coarse grid over the block shapes of the three sides, then a climb from its best points. */
#include "map/search/search.h"

#include "base/integer.h"
#include "chip/mesh.h"

#include "map/pins/mapping.h"
#include "map/search/space.h"

#include <math.h>
#include <string.h>

/* The tile has settled much for a work of a group, so it gets a coarser grid and one climb. */
enum {
    MOST_GRID_POINTS = 250,
    MOST_GRID_POINTS_IN_GROUP = 30,
    MOST_GRID_POINTS_ON_MESH = 60, /* which has many more sharings to search */
    CLIMBS = 2,
    MOST_SLOTS = 4,
    PER_SHARING = 7
};

/* The best estimate so far may be this much too low. */
static const double ESTIMATE_SLACK = 1.1;

/* With the slack, this asks that shared reads could gain 1%, as they take a search of their own. */
static const double WORTH_SHARING_READS = 1.111;

static double merit_of(const tw_candidate *candidate) {
    const tw_estimate *estimate = &candidate->estimate;
    /* A work of a group cannot hide its traffic, which adds to the others'. */
    return tw_merit(estimate->cycles, estimate) +
           (candidate->schedule.shared ? estimate->memory / 2 : 0);
}

void tw_shortlist_add(tw_shortlist *list, const tw_candidate *candidate) {
    int at = list->count;
    while (at > 0 && merit_of(&list->candidates[at - 1]) > merit_of(candidate))
        at--;
    /* An equal estimate is nearly always the same schedule, or one that differs in nothing used. */
    if (at == TW_SHORTLIST ||
        (at > 0 && merit_of(&list->candidates[at - 1]) == merit_of(candidate)))
        return;
    list->count += list->count < TW_SHORTLIST;
    memmove(&list->candidates[at + 1], &list->candidates[at],
            (size_t)(list->count - 1 - at) * sizeof *candidate);
    list->candidates[at] = *candidate;
}

typedef struct {
    int indices[TW_SIDE_COUNT];
    double cycles;
} point;

typedef struct {
    tw_arena *arena;
    const tw_map_work *work;
    int64_t room;
    tw_side_shapes sides[TW_SIDE_COUNT];
    tw_candidate trial;
    tw_block_costs costs; /* of its block */
    tw_table seen;
    point starts[CLIMBS];
    tw_shortlist *list;
} block_search;

static double try_slots(block_search *search, const tw_loops *loops, int inputs, int outputs) {
    const tw_pins *pins = search->work->pins;
    tw_schedule *schedule = &search->trial.schedule;
    schedule->input_slots = pins && pins->input_slots ? (int)pins->input_slots : inputs;
    schedule->output_slots = pins && pins->output_slots ? (int)pins->output_slots : outputs;
    if (!tw_fits_buffers(search->work, schedule, loops))
        return INFINITY;
    int64_t bytes = tw_schedule_bytes(search->work, schedule, loops);
    search->list->least_bytes = tw_min(search->list->least_bytes, bytes);
    if (bytes > search->room)
        return INFINITY;
    search->trial.estimate = tw_estimate_with(search->work, schedule, loops, &search->costs);
    search->trial.estimate.bytes = bytes;
    search->trial.cores = loops->cores;
    tw_shortlist_add(search->list, &search->trial);
    return merit_of(&search->trial);
}

/* Two slots a ring, unless more would hide a latency or the blocks leave no room for two. */
static double try_order(block_search *search, const tw_side *order) {
    memcpy(search->trial.schedule.order, order, TW_SIDE_COUNT * sizeof *order);
    tw_loops loops = tw_loops_of(search->work, &search->trial.schedule);
    search->trial.schedule.packs_into_shard = false;
    double merit = try_slots(search, &loops, 2, 2);
    if (isinf(merit)) {
        merit = try_slots(search, &loops, 2, 1);
        if (isinf(merit) && search->work->pins && tw_work_output(search->work)->layout.shard_rows) {
            search->trial.schedule.packs_into_shard = true;
            merit = try_slots(search, &loops, 2, 1);
        }
        merit = fmin(merit, try_slots(search, &loops, 1, 2));
        return isinf(merit) ? try_slots(search, &loops, 1, 1) : merit;
    }
    for (int slots = 3; slots <= MOST_SLOTS && search->trial.estimate.wants_slots; slots++)
        merit = fmin(merit, try_slots(search, &loops, slots, slots));
    return merit;
}

static double try_point(block_search *search, const int *indices) {
    static const tw_side m_first[] = {TW_SIDE_M, TW_SIDE_N, TW_SIDE_K};
    static const tw_side n_first[] = {TW_SIDE_N, TW_SIDE_M, TW_SIDE_K};
    for (int side = 0; side < TW_SIDE_COUNT; side++)
        if (indices[side] < 0 || indices[side] >= search->sides[side].all.count)
            return INFINITY;
    if (tw_table_get(&search->seen, indices, TW_SIDE_COUNT * sizeof *indices) >= 0)
        return INFINITY;
    tw_table_put(search->arena, &search->seen, indices, TW_SIDE_COUNT * sizeof *indices, 1);
    for (int side = 0; side < TW_SIDE_COUNT; side++)
        tw_set_shape(&search->sides[side], indices[side], &search->trial.schedule);
    search->costs.matrix.busy = search->costs.formula.busy = 0;

    const tw_pins *pins = search->work->pins;
    if (pins && pins->has_order)
        return try_order(search, pins->order);
    double cycles = try_order(search, m_first);
    bool order_matters = indices[TW_SIDE_M] > 0 && indices[TW_SIDE_N] > 0;
    return order_matters ? fmin(cycles, try_order(search, n_first)) : cycles;
}

/* Shapes at least `ratio` apart, from the largest down to `floor`. */
static tw_ints sample(tw_arena *arena, const tw_side_shapes *shapes, double ratio, int64_t floor) {
    tw_ints picked = {0};
    const tw_side_shape *all = shapes->all.items;
    for (int i = 0; i < shapes->all.count; i++) {
        bool last = i + 1 == shapes->all.count || all[i + 1].volume < floor;
        if (i == 0 || last || (double)all[i].volume * ratio <= (double)all[TW_LAST(picked)].volume)
            TW_PUSH(arena, picked, i);
        if (last)
            break;
    }
    return picked;
}

static void note_start(block_search *search, point found) {
    for (int i = 0; i < CLIMBS; i++)
        if (found.cycles < search->starts[i].cycles) {
            point displaced = search->starts[i];
            search->starts[i] = found;
            found = displaced;
        }
}

static void try_grid(block_search *search, bool units_full) {
    tw_ints picks[TW_SIDE_COUNT];
    int most = search->trial.schedule.shared    ? MOST_GRID_POINTS_IN_GROUP
               : tw_mesh_of(search->work->chip) ? MOST_GRID_POINTS_ON_MESH
                                                : MOST_GRID_POINTS;
    double ratio = 1.4;
    do {
        ratio *= 1.4;
        for (int side = 0; side < TW_SIDE_COUNT; side++)
            picks[side] = sample(search->arena, &search->sides[side], ratio,
                                 units_full ? search->sides[side].least_full : 1);
    } while (picks[0].count * picks[1].count * picks[2].count > most);
    for (int m = 0; m < picks[0].count; m++)
        for (int n = 0; n < picks[1].count; n++)
            for (int k = 0; k < picks[2].count; k++) {
                point found = {
                    .indices = {picks[0].items[m], picks[1].items[n], picks[2].items[k]}};
                found.cycles = try_point(search, found.indices);
                note_start(search, found);
            }
}

/* Moves along several sides at once let one side grow into the room that another gives up. */
static void climb(block_search *search, point at) {
    for (int reach = search->trial.schedule.shared ? 1 : 2; reach > 0;) {
        point best = at;
        for (int move = 0; move < 27; move++) {
            point next = {.indices = {at.indices[0] + reach * (move % 3 - 1),
                                      at.indices[1] + reach * (move / 3 % 3 - 1),
                                      at.indices[2] + reach * (move / 9 - 1)}};
            next.cycles = try_point(search, next.indices);
            best = next.cycles < best.cycles ? next : best;
        }
        reach -= best.cycles == at.cycles;
        at = best;
    }
}

void tw_search_blocks(tw_arena *scratch, const tw_map_work *work, const tw_schedule *start,
                      int64_t room, tw_shortlist *list) {
    block_search search = {tw_arena_create(scratch), work, room, .list = list};
    tw_schedule *schedule = &search.trial.schedule;
    *schedule = *start;
    for (int axis = 0; axis < work->loop_rank; axis++)
        schedule->block[axis] = schedule->span[axis];
    for (tw_side side = TW_SIDE_M; side < TW_SIDE_COUNT; side++)
        search.sides[side] = tw_shapes_along(search.arena, work, schedule, side);
    for (int i = 0; i < CLIMBS; i++)
        search.starts[i].cycles = INFINITY;

    try_grid(&search, true);
    int64_t full_tiles =
        16 * work->chip->matrix.rows * work->chip->matrix.cols * tw_dtypes[TW_F32].size;
    if (isinf(search.starts[0].cycles) || room < full_tiles)
        try_grid(&search, false);
    for (int i = 0; i < (start->shared ? 1 : CLIMBS) && !isinf(search.starts[i].cycles); i++)
        climb(&search, search.starts[i]);
    tw_arena_destroy(search.arena);
}

static void add_finding(tw_arena *arena, tw_findings *found, const tw_candidate *candidate) {
    TW_PUSH(arena, found->candidates, *candidate);
    tw_candidate *place = &TW_LAST(found->candidates);
    for (; place > found->candidates.items && merit_of(place - 1) > merit_of(candidate); place--)
        place[0] = place[-1];
    *place = *candidate;
}

static bool can_win(const tw_findings *found, double least_cycles) {
    return found->candidates.count
               ? least_cycles <= ESTIMATE_SLACK * found->candidates.items->estimate.cycles
               : !isinf(least_cycles);
}

/* Signals cost time, so cores read for each other only where their loads are long and shrink. */
static bool shared_reads_may_gain(const tw_map_work *work, const tw_candidate *alone) {
    tw_schedule schedule = alone->schedule;
    schedule.split = TW_SPLIT_SHARED_READS;
    tw_loops loops = tw_loops_of(work, &schedule);
    return alone->estimate.memory > alone->estimate.cycles / 4 &&
           tw_estimate_of(work, &schedule, &loops).memory < 0.95 * alone->estimate.memory;
}

static void add_findings(tw_arena *arena, tw_findings *found, const tw_shortlist *list, int most) {
    found->least_bytes = tw_min(found->least_bytes, list->least_bytes);
    for (int i = 0; i < list->count && i < most; i++)
        add_finding(arena, found, &list->candidates[i]);
}

static tw_findings search_sharings(tw_arena *arena, const tw_map_work *work, tw_allowance allowance,
                                   unsigned tiled) {
    tw_findings found = {.least_bytes = INT64_MAX};
    tw_arena *scratch = tw_arena_create(arena);
    tw_sharings sharings = tw_sharings_of(scratch, work, allowance.cores, tiled, NULL);
    int most = sharings.count == 1 ? TW_SHORTLIST : PER_SHARING;
    for (tw_sharing *way = sharings.items; way < sharings.items + sharings.count; way++) {
        tw_shortlist list = {.least_bytes = INT64_MAX};
        if (can_win(&found, way->least_cycles))
            tw_search_blocks(scratch, work, &way->schedule, allowance.room, &list);
        add_findings(scratch, &found, &list, most);
        if (!can_win(&found, WORTH_SHARING_READS * way->least_if_shared) ||
            (list.count && !shared_reads_may_gain(work, list.candidates)))
            continue;
        list = (tw_shortlist){.least_bytes = INT64_MAX};
        way->schedule.split = TW_SPLIT_SHARED_READS;
        tw_search_blocks(scratch, work, &way->schedule, allowance.room, &list);
        add_findings(scratch, &found, &list, most);
    }
    found.candidates.capacity = found.candidates.count;
    found.candidates.items = TW_CLONE(arena, found.candidates.items, found.candidates.count);
    tw_arena_destroy(scratch);
    return found;
}

/* Rows too long to hold 32 at a time are worked on without tiles. */
tw_findings tw_search(tw_arena *arena, const tw_group *group, tw_allowance allowance) {
    if (group->count > 1)
        return tw_search_tiles(arena, group, allowance);
    const tw_map_work *work = group->works;
    if (work->kind == TW_NEST_OPAQUE)
        return tw_search_exchange(arena, work, allowance);
    tw_findings found = search_sharings(arena, work, allowance, work->tiled);
    if (found.candidates.count || !work->tiled || work->kind != TW_NEST_FORMULA)
        return found;
    return search_sharings(arena, work, allowance, 0);
}
