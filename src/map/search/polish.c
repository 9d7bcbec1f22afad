/* The estimate misjudges how loads, stores and cores get in each other's way. For a stage that is
 * much of its model, the simulator itself climbs from the best few candidates. */
#include "map/mapper.h"
#include "map/pins/mapping.h"
#include "map/search/space.h"

#include <string.h>

enum { STARTS = 3, MOST_TIMINGS = 40 };
enum { SHAPE_MOVES = 3 * 3 * 3, SLOT_MOVES = 4, MOVES = SHAPE_MOVES + SLOT_MOVES + 1 };

/* A mesh's cores that multicast are all timed step by step. Beyond this many steps that is slow,
 * and the estimate is good. */
enum { MOST_COUPLED_STEPS = 10000 };

/* Without the padding at its end. */
#define SCHEDULE_BYTES (offsetof(tw_schedule, output_slots) + sizeof(int))

typedef struct {
    tw_mapper *mapper;
    const tw_group *group;
    tw_choice *choice;
    tw_arena *arena;
    tw_side_shapes sides[TW_SIDE_COUNT];
    tw_table seen;
    int timings;
} polisher;

static int shape_of(const tw_side_shapes *shapes, const tw_schedule *schedule) {
    int64_t volume = 1;
    for (int i = 0; i < shapes->axis_count; i++)
        volume *= schedule->block[shapes->axes[i]];
    int pick = 0;
    while (pick + 1 < shapes->all.count && shapes->all.items[pick].volume > volume)
        pick++;
    return pick;
}

/* A step along each of the sides, another number of slots, or the other loop order. */
static bool make_move(const polisher *job, int move, tw_schedule *schedule) {
    static const int slots[SLOT_MOVES][2] = {{2, 2}, {2, 1}, {1, 2}, {3, 3}};
    const tw_pins *pins = job->group->works->pins;
    if (move == MOVES - 1) {
        tw_side outer = schedule->order[0];
        schedule->order[0] = schedule->order[1];
        schedule->order[1] = outer;
        return !pins || !pins->has_order;
    }
    if (move >= SHAPE_MOVES) {
        schedule->input_slots = slots[move - SHAPE_MOVES][0];
        schedule->output_slots = slots[move - SHAPE_MOVES][1];
        return !pins || (!pins->input_slots && !pins->output_slots);
    }
    for (int side = 0; side < TW_SIDE_COUNT; side++, move /= 3) {
        int pick = shape_of(&job->sides[side], schedule) + move % 3 - 1;
        if (pick < 0 || pick >= job->sides[side].all.count)
            return false;
        tw_set_shape(&job->sides[side], pick, schedule);
    }
    return true;
}

/* Lowers `merit`, and gives true in `better`, if the candidate is new, fits and beats it. */
static tw_status weigh(polisher *job, tw_candidate *candidate, double *merit, bool *better,
                       tw_error *err) {
    const tw_map_work *work = job->group->works;
    const tw_schedule *schedule = &candidate->schedule;
    tw_choice *choice = job->choice;
    tw_loops loops = tw_loops_of(work, schedule);
    *better = false;
    if (tw_table_get(&job->seen, schedule, SCHEDULE_BYTES) >= 0 ||
        tw_schedule_bytes(work, schedule, &loops) > choice->room ||
        !tw_fits_buffers(work, schedule, &loops))
        return TW_OK;
    tw_table_put(job->arena, &job->seen, schedule, SCHEDULE_BYTES, 1);
    candidate->estimate = tw_estimate_of(work, schedule, &loops);
    candidate->estimate.bytes = tw_schedule_bytes(work, schedule, &loops);
    if (tw_busiest(&candidate->estimate) * 1.01 > (double)choice->cycles ||
        candidate->estimate.cycles > 1.3 * (double)choice->cycles || job->timings++ >= MOST_TIMINGS)
        return TW_OK;
    int64_t cycles;
    TW_TRY(tw_time_candidate(job->mapper, job->group, candidate, *merit, &cycles, err));
    double found = tw_merit((double)cycles, &candidate->estimate);
    *better = found < *merit;
    *merit = fmin(*merit, found);
    tw_candidate *best = tw_best_of(choice);
    if (found < tw_merit((double)choice->cycles, &best->estimate)) {
        *best = *candidate;
        choice->cycles = cycles;
    }
    return TW_OK;
}

static tw_status climb(polisher *job, tw_candidate at, tw_error *err) {
    for (tw_side side = TW_SIDE_M; side < TW_SIDE_COUNT; side++)
        job->sides[side] = tw_shapes_along(job->arena, job->group->works, &at.schedule, side);
    job->timings = 0;
    double merit = INFINITY;
    bool better;
    TW_TRY(weigh(job, &at, &merit, &better, err));
    for (int move = 0, failures = 0; failures < MOVES; move = (move + 1) % MOVES) {
        tw_candidate next = at;
        better = false;
        if (make_move(job, move, &next.schedule))
            TW_TRY(weigh(job, &next, &merit, &better, err));
        at = better ? next : at;
        failures = better ? 0 : failures + 1;
    }
    return TW_OK;
}

tw_status tw_polish(tw_mapper *mapper, tw_choice *choice, tw_error *err) {
    const tw_group *group = &choice->group;
    if (choice->is_polished || group->count > 1 || group->works->kind == TW_NEST_OPAQUE)
        return TW_OK;
    choice->is_polished = true;
    const tw_schedule *chosen = &tw_best_of(choice)->schedule;
    tw_loops loops = tw_loops_of(group->works, chosen);
    if (chosen->split != TW_SPLIT_REUSE && chosen->split != TW_SPLIT_SHARED_READS &&
        loops.visits[loops.loop_count] > MOST_COUPLED_STEPS / loops.cores)
        return TW_OK;
    polisher job = {mapper, group, choice, .arena = tw_arena_create(mapper->arena)};
    const tw_candidate *candidates = choice->found.candidates.items;
    tw_candidate starts[STARTS] = {candidates[choice->best]};
    int count = 1;
    for (int i = 0; i < choice->found.candidates.count && count < STARTS; i++) {
        bool is_new = true;
        for (int j = 0; j < count; j++)
            is_new &= memcmp(starts[j].schedule.span, candidates[i].schedule.span,
                             sizeof candidates->schedule.span) != 0;
        if (is_new)
            starts[count++] = candidates[i];
    }
    for (int i = 0; i < count; i++)
        TW_TRY(climb(&job, starts[i], err));
    tw_arena_destroy(job.arena);
    return TW_OK;
}
