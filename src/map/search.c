/* A coarse grid over the three ladders of block shapes, then a climb from its best points. */
#include "map/search.h"

#include "base/integer.h"
#include "map/chain.h"
#include "map/mapping.h"
#include "map/space.h"

#include <math.h>
#include <string.h>

enum { MOST_GRID_POINTS = 250, CLIMBS = 2 };

void tw_shortlist_add(tw_shortlist *list, const tw_candidate *candidate) {
    int at = list->count;
    while (at > 0 && list->candidates[at - 1].estimate.cycles > candidate->estimate.cycles)
        at--;
    /* An equal estimate is nearly always the same schedule, or one that differs in nothing used. */
    if (at == TW_SHORTLIST ||
        (at > 0 && list->candidates[at - 1].estimate.cycles == candidate->estimate.cycles))
        return;
    list->count += list->count < TW_SHORTLIST;
    memmove(&list->candidates[at + 1], &list->candidates[at],
            (size_t)(list->count - 1 - at) * sizeof *candidate);
    list->candidates[at] = *candidate;
}

typedef struct {
    int rungs[TW_SIDE_COUNT];
    double cycles;
} point;

typedef struct {
    tw_arena *arena;
    const tw_chip *chip;
    const tw_work *work;
    int64_t room;
    tw_ladder ladders[TW_SIDE_COUNT];
    tw_candidate trial;
    tw_table seen;
    point starts[CLIMBS];
    tw_shortlist *list;
} block_search;

/* Gives up double buffering, first of outputs, only where the blocks leave no room for it. */
static double try_order(block_search *search, const tw_side *order) {
    const tw_pins *pins = search->work->pins;
    tw_schedule *schedule = &search->trial.schedules[0];
    memcpy(schedule->order, order, sizeof schedule->order);
    tw_loops loops = tw_loops_of(search->work, schedule);
    int64_t bytes = 0;
    for (int singles = 0; singles <= 2; singles++) {
        schedule->output_slots =
            pins && pins->output_slots ? (int)pins->output_slots : 2 - (singles > 0);
        schedule->input_slots =
            pins && pins->input_slots ? (int)pins->input_slots : 2 - (singles > 1);
        bytes = tw_schedule_bytes(search->work, schedule, &loops);
        if (bytes <= search->room) {
            search->trial.estimate = tw_estimate_of(search->chip, search->work, schedule, &loops);
            search->trial.estimate.bytes = bytes;
            tw_shortlist_add(search->list, &search->trial);
            return search->trial.estimate.cycles;
        }
    }
    search->list->least_bytes = tw_min(search->list->least_bytes, bytes);
    return INFINITY;
}

static double try_point(block_search *search, const int *rungs) {
    static const tw_side m_first[] = {TW_SIDE_M, TW_SIDE_N, TW_SIDE_K};
    static const tw_side n_first[] = {TW_SIDE_N, TW_SIDE_M, TW_SIDE_K};
    for (int side = 0; side < TW_SIDE_COUNT; side++)
        if (rungs[side] < 0 || rungs[side] >= search->ladders[side].rungs.count)
            return INFINITY;
    if (tw_table_get(&search->seen, rungs, TW_SIDE_COUNT * sizeof *rungs) >= 0)
        return INFINITY;
    tw_table_put(search->arena, &search->seen, rungs, TW_SIDE_COUNT * sizeof *rungs, 1);
    for (int side = 0; side < TW_SIDE_COUNT; side++)
        tw_set_rung(&search->ladders[side], rungs[side], &search->trial.schedules[0]);

    const tw_pins *pins = search->work->pins;
    if (pins && pins->has_order)
        return try_order(search, pins->order);
    double cycles = try_order(search, m_first);
    bool order_matters = rungs[TW_SIDE_M] > 0 && rungs[TW_SIDE_N] > 0;
    return order_matters ? fmin(cycles, try_order(search, n_first)) : cycles;
}

/* Rungs at least `ratio` apart, from the largest down to `floor`. */
static tw_ints sample(tw_arena *arena, const tw_ladder *ladder, double ratio, int64_t floor) {
    tw_ints picked = {0};
    const tw_rung *rungs = ladder->rungs.items;
    for (int i = 0; i < ladder->rungs.count; i++) {
        bool last = i + 1 == ladder->rungs.count || rungs[i + 1].volume < floor;
        if (i == 0 || last ||
            (double)rungs[i].volume * ratio <= (double)rungs[TW_LAST(picked)].volume)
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
    double ratio = 1.4;
    do {
        ratio *= 1.4;
        for (int side = 0; side < TW_SIDE_COUNT; side++)
            picks[side] = sample(search->arena, &search->ladders[side], ratio,
                                 units_full ? search->ladders[side].least_full : 1);
    } while (picks[0].count * picks[1].count * picks[2].count > MOST_GRID_POINTS);
    for (int m = 0; m < picks[0].count; m++)
        for (int n = 0; n < picks[1].count; n++)
            for (int k = 0; k < picks[2].count; k++) {
                point found = {.rungs = {picks[0].items[m], picks[1].items[n], picks[2].items[k]}};
                found.cycles = try_point(search, found.rungs);
                note_start(search, found);
            }
}

/* Moves along several ladders at once let one side grow into the room that another gives up. */
static void climb(block_search *search, point at) {
    for (int reach = 2; reach > 0;) {
        point best = at;
        for (int move = 0; move < 27; move++) {
            point next = {.rungs = {at.rungs[0] + reach * (move % 3 - 1),
                                    at.rungs[1] + reach * (move / 3 % 3 - 1),
                                    at.rungs[2] + reach * (move / 9 - 1)}};
            next.cycles = try_point(search, next.rungs);
            best = next.cycles < best.cycles ? next : best;
        }
        reach -= best.cycles == at.cycles;
        at = best;
    }
}

void tw_search_blocks(tw_arena *scratch, const tw_chip *chip, const tw_work *work,
                      const tw_schedule *start, unsigned fixed, int64_t room, tw_shortlist *list) {
    block_search search = {tw_arena_create(scratch), chip, work, room, .list = list};
    tw_schedule *schedule = &search.trial.schedules[0];
    *schedule = *start;
    for (int axis = 0; axis < work->loop_rank; axis++)
        if (!(fixed >> axis & 1))
            schedule->block[axis] = schedule->span[axis];
    for (tw_side side = TW_SIDE_M; side < TW_SIDE_COUNT; side++)
        search.ladders[side] = tw_ladder_of(search.arena, chip, work, schedule->span, side, fixed);
    for (int i = 0; i < CLIMBS; i++)
        search.starts[i].cycles = INFINITY;

    try_grid(&search, true);
    int64_t full_tiles = 16 * chip->matrix.rows * chip->matrix.cols * tw_dtypes[TW_F32].size;
    if (isinf(search.starts[0].cycles) || room < full_tiles)
        try_grid(&search, false);
    for (int i = 0; i < CLIMBS && !isinf(search.starts[i].cycles); i++)
        climb(&search, search.starts[i]);
    tw_arena_destroy(search.arena);
}

tw_shortlist tw_search(tw_arena *scratch, const tw_chip *chip, const tw_bundle *bundle,
                       tw_allowance allowance) {
    tw_shortlist list = {.least_bytes = INT64_MAX};
    tw_schedule sharings[TW_MOST_SHARINGS];
    int count = tw_sharings(chip, &bundle->works[bundle->count - 1], allowance.cores, sharings);
    for (int i = 0; i < count; i++)
        if (bundle->count == 2)
            tw_search_chain(scratch, chip, bundle, &sharings[i], allowance.room, &list);
        else
            tw_search_blocks(scratch, chip, bundle->works, &sharings[i], 0, allowance.room, &list);
    return list;
}
