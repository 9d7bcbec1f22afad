#include "map/search/tiling.h"

#include "base/integer.h"
#include "chip/mesh.h"

#include <string.h>

/* Trips that differ must each be verified and timed. So at great lengths a mask moves in steps of
 * several tiles, which adds about half this share of the work. */
static const double MASK_WASTE = 0.02;

tw_tiled_group *tw_tiled_group_of(tw_arena *arena, const tw_group *group) {
    tw_tiled_group *tiled = TW_NEW(arena, tw_tiled_group, 1);
    tiled->group = group;
    tiled->works = tw_group_copy(arena, group).works;
    bool has_windows = false;
    for (int i = 0; i < group->count; i++)
        has_windows |= group->works[i].rank > group->works[i].loop_rank;
    for (int i = 0; i < group->count && has_windows; i++)
        tiled->works[i].tiled = 0; /* halos do not start on a mesh's tiles */
    if (group->mask)
        tiled->works->formula = group->mask->inside;
    return tiled;
}

int tw_link_store(const tw_group *group, int link) {
    const tw_group_link *own = &group->links[link], *first = group->links;
    while (first->producer != own->producer || first->output != own->output)
        first++;
    return (int)(first - group->links);
}

static bool moves_mask(const tw_group *group, int loop) {
    bool moves = false;
    for (int i = 0; group->mask && i < group->mask->count; i++)
        moves |= group->mask->bounds[i].factors[loop] != 0;
    return moves && loop < group->loop_count - 1;
}

bool tw_takes_turns(const tw_group *group, const tw_group_tiling *tiling, int loop) {
    return moves_mask(group, loop) && tiling->tile[loop] < tiling->span[loop] &&
           tiling->span[loop] < tw_shared_extent(group, loop);
}

/* The loop of the consumer that moves one of its axes, and by how much. */
static int driver_of(const tw_map_work *consumer, const tw_group_link *link, int axis,
                     int64_t *step) {
    const tw_axis *facts = &consumer->axes[axis];
    *step = facts->role == TW_AXIS_WINDOW ? facts->window.stride : link->steps[axis];
    return facts->role == TW_AXIS_WINDOW ? facts->position : axis;
}

/* How far the consumer's smaller steps along the same axis of the producer go, as a pooling's taps
 * do. It is -1 if this axis is itself one of those. */
static int64_t reach_within(const tw_map_work *consumer, const tw_group_link *link, int axis) {
    int64_t reach = 0;
    for (int other = 0; other < consumer->loop_rank; other++) {
        if (link->axes[other] != link->axes[axis])
            continue;
        if (link->steps[other] > link->steps[axis])
            return -1;
        if (link->steps[other] > 0 && link->steps[other] < link->steps[axis])
            reach += link->steps[other] * (consumer->axes[other].extent - 1);
    }
    return reach;
}

/* Widens the producer's reach to all that the consumer reads. */
static void pull(tw_tiled_group *tiled, const tw_group_link *link, unsigned *is_pulled) {
    const tw_map_work *consumer = &tiled->works[link->consumer];
    for (int axis = 0; axis < consumer->rank; axis++) {
        int along = link->axes[axis];
        int64_t within = along < 0 ? -1 : reach_within(consumer, link, axis);
        if (within < 0)
            continue;
        int64_t step, before = -link->starts[along], after = link->starts[along] + within;
        int64_t patch = link->patches[along];
        int driver = driver_of(consumer, link, axis, &step);
        const tw_reach *from = &tiled->reaches[link->consumer][driver];
        tw_reach *to = &tiled->reaches[link->producer][along];
        if (consumer->axes[axis].role == TW_AXIS_WINDOW) {
            const tw_window *window = &consumer->axes[axis].window;
            before += window->before;
            after += (window->taps - 1) * window->dilation - window->before;
        }
        if (to->loop < 0) {
            after += (consumer->axes[driver].extent - 1) * step -
                     (tiled->works[link->producer].axes[along].extent - 1) * patch;
        } else {
            to->scale = from->scale * step / patch;
            before += from->before * step;
            after += from->after * step;
        }
        before = tw_ceil_div(before, patch);
        after = tw_floor_div(after, patch);
        bool widens = to->loop < 0 || *is_pulled >> along & 1;
        to->before = widens ? tw_max(to->before, before) : before;
        to->after = widens ? tw_max(to->after, after) : after;
        *is_pulled |= 1U << along;
    }
}

/* A result that is also stored must be computed whole. Each tile stores only its own part of it,
 * and the last tile all that is left. */
static void cover_stored_outputs(tw_tiled_group *tiled, int index) {
    tw_map_work *work = &tiled->works[index];
    for (int i = 0; i < work->operand_count; i++) {
        tw_work_operand *operand = &work->operands[i];
        if (operand->use != TW_USE_OUTPUT || operand->chained)
            continue;
        operand->is_trimmed = false;
        for (int axis = 0; axis < work->loop_rank; axis++) {
            tw_reach *reach = &tiled->reaches[index][axis];
            if (reach->loop < 0)
                continue;
            int64_t last = (tw_shared_extent(tiled->group, reach->loop) - 1) * reach->scale;
            reach->before = tw_max(reach->before, 0);
            reach->after =
                tw_max(reach->after, tw_max(reach->scale - 1, work->axes[axis].extent - 1 - last));
            operand->is_trimmed |= reach->before > 0 || reach->after >= reach->scale;
        }
    }
}

static void find_reaches(tw_tiled_group *tiled) {
    const tw_group *group = tiled->group;
    for (int i = group->count - 1; i >= 0; i--) {
        const tw_map_work *work = &tiled->works[i];
        tw_reach *reaches = tiled->reaches[i];
        for (int axis = 0; axis < work->loop_rank; axis++)
            reaches[axis] = (tw_reach){.loop = -1, .scale = 1};
        for (int loop = 0; loop < work->shared_count; loop++)
            if (tiled->tiling.tile[loop] < tw_shared_extent(group, loop) ||
                (group->carries && loop == group->loop_count - 1))
                reaches[work->shared[loop]] =
                    (tw_reach){loop, .scale = tw_shared_unit(group, loop)};
        unsigned is_pulled = 0;
        for (const tw_group_link *link = group->links; link < group->links + group->link_count;
             link++)
            if (link->producer == i && link->consumer != i)
                pull(tiled, link, &is_pulled);
        cover_stored_outputs(tiled, i);
        for (tw_reach *reach = reaches; reach < reaches + work->loop_rank; reach++)
            reach->size =
                reach->before + reach->after +
                (reach->loop < 0 ? work->axes[reach - reaches].extent
                                 : (tiled->tiling.tile[reach->loop] - 1) * reach->scale + 1);
    }
}

/* Works in the vector unit alone follow each other at once, as that does one thing at a time. */
static void find_lags(tw_tiled_group *tiled) {
    const tw_group *group = tiled->group;
    memset(tiled->lags, 0, sizeof tiled->lags);
    for (const tw_group_link *link = group->links;
         tiled->tiling.is_skewed && link < group->links + group->link_count; link++) {
        bool waits = group->works[link->consumer].operands[link->input].use <= TW_USE_B;
        int *lag = &tiled->lags[link->consumer];
        *lag = (int)tw_max(*lag, tiled->lags[link->producer] + waits);
    }
}

static void lay_out_link(tw_tiled_group *tiled, int index) {
    const tw_group_link *link = &tiled->group->links[index];
    const tw_map_work *consumer = &tiled->works[link->consumer];
    tw_work_operand *from = &tiled->works[link->producer].operands[link->output];
    tw_work_operand *to = &consumer->operands[link->input];
    const tw_reach *reaches = tiled->reaches[link->producer];
    int64_t elements = 1;
    to->access.offset = 0;
    for (int i = from->dim_count - 1; i >= 0; i--) {
        int along = from->dims[i];
        from->access.strides[along] = elements;
        to->access.offset += elements * reaches[along].before +
                             elements / link->patches[along] * link->starts[along];
        elements = tw_mul_sat(elements, reaches[along].size);
    }
    for (const int *axis = to->dims; axis < to->dims + to->dim_count; axis++) {
        int64_t unit = from->access.strides[link->axes[*axis]] / link->patches[link->axes[*axis]],
                step;
        int driver = driver_of(consumer, link, *axis, &step);
        to->access.strides[*axis] = unit * link->steps[*axis];
        to->access.offset -= unit * step * tiled->reaches[link->consumer][driver].before;
    }
    if (tw_mesh_of(consumer->chip))
        elements = tw_round_up(tw_min(elements, INT64_MAX / 2), TW_TILE * TW_TILE);
    tiled->slots[index] = (tw_ring){0};
    tw_ring *slots = &tiled->slots[tw_link_store(tiled->group, index)];
    int needed = tiled->lags[link->consumer] - tiled->lags[link->producer] + 1;
    *slots = (tw_ring){.exists = true,
                       .slots = (int)tw_max(slots->slots, needed),
                       .dtype = from->dtype,
                       .elements = elements};
}

/* The share of a core's keys that lies within the bounds, for a tile that starts at `starts`. */
static double visible_share(const tw_tiled_group *tiled, const double *starts) {
    const tw_group *group = tiled->group;
    int keys = group->loop_count - 1;
    double first = 0, end = (double)tw_shared_extent(group, keys);
    for (const tw_index_bound *bound = group->mask->bounds;
         bound < group->mask->bounds + group->mask->count; bound++) {
        double most = (double)bound->constant;
        for (int loop = 0; loop < keys; loop++)
            most += (double)bound->factors[loop] *
                    (starts[loop] +
                     (bound->factors[loop] > 0 ? (double)tiled->tiling.tile[loop] - 1 : 0));
        first = bound->factors[keys] > 0 ? fmax(first, -most) : first;
        end = bound->factors[keys] < 0 ? fmin(end, most + 1) : end;
    }
    return fmin(fmax(end - first, 0) / (double)tiled->tiling.span[keys], 1);
}

/* The mean of that over some tiles of the first or the last core. */
static double visible_on_core(const tw_tiled_group *tiled, bool is_last) {
    enum { MOST_SAMPLES = 8 };
    const tw_group_tiling *tiling = &tiled->tiling;
    int keys = tiled->group->loop_count - 1;
    int64_t samples = 1;
    for (int loop = 0; loop < keys; loop++)
        if (moves_mask(tiled->group, loop))
            samples = tw_max(samples, tw_min(tiled->trips.along[loop], MOST_SAMPLES));
    double sum = 0, starts[TW_MAX_AXES];
    for (int64_t sample = 0; sample < samples; sample++) {
        bool exists = true;
        for (int loop = 0; loop < keys; loop++) {
            int64_t extent = tw_shared_extent(tiled->group, loop), span = tiling->span[loop];
            int64_t parts = tw_ceil_div(extent, span), part = is_last ? parts - 1 : 0;
            int64_t trips = tiled->trips.along[loop], tile = tiling->tile[loop];
            int64_t trip = (2 * sample + 1) * trips / (2 * samples);
            if (trips > samples)
                trip = tw_min(trip / 2 * 2 + sample % 2, trips - 1);
            int64_t turn = trip * parts + (trip % 2 ? parts - 1 - part : part);
            int64_t start = tw_takes_turns(tiled->group, tiling, loop)
                                ? (tw_ceil_div(extent, tile) - 1 - turn) * tile
                                : part * span + trip * tile;
            starts[loop] = (double)tw_min(start, extent - 1);
            exists &= start >= 0;
        }
        sum += exists ? visible_share(tiled, starts) : 0;
    }
    return sum / (double)samples;
}

static void count_trips(tw_tiled_group *tiled) {
    const tw_group_tiling *tiling = &tiled->tiling;
    tw_shared_trips *trips = &tiled->trips;
    *trips = (tw_shared_trips){.cores = 1, .fullness = 1};
    for (int i = 0; i < tiled->group->count; i++)
        trips->products += tiled->works[i].kind == TW_NEST_CONTRACTION;
    for (int loop = 0; loop < tiled->group->loop_count; loop++) {
        trips->cores *= tw_ceil_div(tw_shared_extent(tiled->group, loop), tiling->span[loop]);
        trips->along[loop] = tw_ceil_div(tiling->span[loop], tiling->tile[loop]);
        if (trips->along[loop] > 1 ||
            (tiled->group->carries && loop == tiled->group->loop_count - 1))
            trips->loops |= 1U << loop;
        if (!tw_takes_turns(tiled->group, tiling, loop))
            trips->fullness *=
                (double)tiling->span[loop] / (double)(trips->along[loop] * tiling->tile[loop]);
    }
    if (!tiled->group->mask)
        return;
    double visible = fmax(visible_on_core(tiled, false), visible_on_core(tiled, true));
    trips->fullness *= visible;
    for (int loop = 0; loop < tiled->group->loop_count - 1; loop++)
        if (moves_mask(tiled->group, loop))
            trips->alike[loop] = (int64_t)(MASK_WASTE * visible * (double)trips->along[loop]);
}

void tw_set_tiling(tw_tiled_group *tiled, const tw_group_tiling *tiling) {
    tiled->tiling = *tiling;
    count_trips(tiled);
    tiled->tiling.is_skewed &= tiled->trips.loops != 0;
    find_reaches(tiled);
    find_lags(tiled);
    for (int i = 0; i < tiled->group->link_count; i++)
        lay_out_link(tiled, i);
    tiled->link_bytes = 0;
    for (int i = 0; i < tiled->group->link_count; i++)
        tiled->link_bytes = tw_add_sat(tiled->link_bytes, tw_ring_bytes(&tiled->slots[i]));
}

tw_schedule tw_one_block_a_tile(const tw_tiled_group *tiled, int work) {
    const tw_map_work *own = &tiled->works[work];
    tw_schedule schedule = {.shared = &tiled->trips,
                            .order = {TW_SIDE_M, TW_SIDE_N, TW_SIDE_K},
                            .tiled = own->tiled,
                            .input_slots = 2,
                            .output_slots = 2};
    for (int axis = 0; axis < own->loop_rank; axis++)
        schedule.span[axis] = schedule.block[axis] =
            tw_min(tiled->reaches[work][axis].size, own->axes[axis].extent);
    return schedule;
}

/* While other works run, a work can load and store only as many blocks as it has slots. */
tw_overlap tw_overlap_of(const tw_map_work *work, const tw_schedule *schedule) {
    tw_loops loops = tw_loops_of(work, schedule);
    double tiles = (double)loops.visits[loops.shared_loops];
    double results = (double)loops.visits[loops.tile_loops] / tiles;
    double steps = (double)loops.visits[loops.loop_count] / tiles;
    return (tw_overlap){
        .units = schedule->output_slots < 2 ? 0 : 1 - 1 / results,
        .waits = fmin(fmin(schedule->input_slots / steps, schedule->output_slots / results), 1)};
}

tw_estimate tw_group_estimate(const tw_tiled_group *tiled, const tw_estimate *estimates,
                              const tw_overlap *overlaps) {
    const tw_group *group = tiled->group;
    const tw_shared_trips *trips = &tiled->trips;
    tw_estimate all = {.bytes = tiled->link_bytes};
    double in_turn = 0, slowest = 0, waiting = 0;
    for (int i = 0; i < group->count; i++) {
        const tw_estimate *own = &estimates[i];
        bool is_inside = group->works[i].shared_count == group->loop_count;
        double share = is_inside ? trips->fullness : 1, tiles = share;
        for (int loop = 0; loop < group->works[i].shared_count; loop++)
            tiles *= (double)trips->along[loop];
        all.matrix += share * own->matrix;
        all.vector += share * own->vector;
        all.memory += share * own->memory;
        all.loading += share * own->loading;
        all.ramps += i == 0 || trips->loops ? own->ramps : 0;
        all.bytes = tw_add_sat(all.bytes, own->bytes);
        double busy =
            own->matrix + own->vector - overlaps[i].units * fmin(own->matrix, own->vector);
        in_turn += share * busy + tiles * own->latency;
        waiting += share * (1 - overlaps[i].waits) *
                   fmax(own->cycles - own->ramps - own->latency - busy, 0);
        slowest = fmax(slowest, share * (own->cycles - own->ramps));
    }
    double computing = in_turn, busier = fmax(all.matrix, all.vector);
    if (tiled->tiling.is_skewed) { /* the works overlap, but for the ends of the innermost loop */
        double inner = (double)trips->along[31 - __builtin_clz(trips->loops)];
        double lag = tiled->lags[group->count - 1];
        inner *= group->mask ? trips->fullness : 1;
        computing = busier + (in_turn - busier) * fmin(fmax(lag, 1) / inner, 1);
    }
    const tw_estimate *last = &estimates[tw_root_of(group) - group->works];
    double tail = last->latency + fmin(all.ramps, fmax(last->matrix, last->vector));
    all.cycles =
        fmax(fmax(computing + waiting, slowest) + all.ramps, fmax(all.memory, all.loading) + tail);
    return all;
}
