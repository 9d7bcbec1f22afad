#include "map/search/space.h"

#include "base/integer.h"
#include "chip/array.h"
#include "chip/mesh.h"
#include "map/pins/mapping.h"
#include "map/search/split.h"

#include <math.h>
#include <string.h>

enum { BANDS = 25, PER_BAND = 3 }; /* enough bands for TW_MAX_CORES */

/* 1, 2, 3, ... and then in steps of about a `spacing`th. */
static int64_t next_count(int64_t count, int64_t spacing) {
    return count + tw_max(1, count / spacing);
}

typedef struct {
    const tw_map_work *work;
    const tw_sharing_judge *judge; /* or NULL */
    const int64_t *grid;           /* pinned, or NULL */
    bool by_sides;                 /* m and n each have their own cores to use */
    int axis_count, axes[TW_MAX_AXES];
    tw_side sides[TW_MAX_AXES];
    tw_schedule trial;
    tw_sharing best[BANDS][PER_BAND]; /* a score of 0 is an empty place */
    int64_t most_cores;
} sharing_search;

/* 1, 2, 3, 4, up to 6, 8, 12, 16, 24 and so on. */
static int band_of(int64_t cores) {
    int band = 0;
    for (int64_t most = 1; most < cores; band++)
        most += most < 4 ? 1 : most & (most - 1) ? most / 3 : most / 2;
    return band;
}

/* On a mesh, only a pinned grid may cut a pinned block down to a core's share. */
static bool cuts_pinned_block(const sharing_search *search) {
    const tw_map_work *work = search->work;
    for (tw_side side = TW_SIDE_M; side <= TW_SIDE_N && work->pins && !search->grid; side++) {
        int64_t share = 1;
        for (int i = 0; i < work->sides[side].count; i++)
            share *= search->trial.span[work->sides[side].axes[i]];
        if (share < tw_min(work->pins->block[side],
                           tw_axes_volume(work->axes, work->rank, tw_side_axes(work, side))))
            return tw_mesh_of(search->work->chip);
    }
    return false;
}

/* Unless it is pinned, a split is not worth trying where a simpler one does the same. */
static bool is_worthwhile(const sharing_search *search) {
    const tw_map_work *work = search->work;
    const tw_schedule *trial = &search->trial;
    if (trial->split == TW_SPLIT_B && tw_parts_along(work, trial, work->batches) > 1)
        return false;
    unsigned pinned = work->pins ? work->pins->splits : 0;
    if (trial->split == TW_SPLIT_2D_RELAY && !tw_is_relayed(work, trial, work->operands))
        return pinned == 1U << TW_SPLIT_2D_RELAY;
    if (trial->split == TW_SPLIT_REUSE || pinned)
        return true;
    return (trial->split == TW_SPLIT_B || tw_multicast_size(work, trial, work->operands) > 1) &&
           (trial->split == TW_SPLIT_A ||
            tw_parts_along(work, trial, tw_side_axes(work, TW_SIDE_M)) > 1);
}

static double score_of(const tw_estimate *estimate) {
    return tw_busiest(estimate) + estimate->cycles / 8 + 1;
}

/* A pinned grid has each core read its own, unless a split is pinned too. */
static void consider_shared_reads(const tw_map_work *work, const tw_loops *loops,
                                  const tw_estimate *alone, tw_sharing *found) {
    unsigned pinned = work->pins ? work->pins->splits : 0;
    bool is_forced = pinned == 1U << TW_SPLIT_SHARED_READS;
    if ((!is_forced && (pinned || (work->pins && work->pins->grid[0]))) ||
        !tw_can_share_reads(work, &found->schedule))
        return;
    found->least_if_shared = fmax(alone->matrix, alone->vector);
    if (is_forced)
        found->least_cycles = INFINITY;
    else if (alone->memory < found->least_if_shared / 2)
        return;
    tw_schedule shared = found->schedule;
    shared.split = TW_SPLIT_SHARED_READS;
    tw_estimate estimate = tw_estimate_of(work, &shared, loops);
    found->least_if_shared = tw_busiest(&estimate);
    found->score = fmin(found->score, score_of(&estimate));
}

/* As if each core's share were one block: what is left is balance and traffic. */
static void score_sharing(sharing_search *search) {
    memcpy(search->trial.block, search->trial.span, sizeof search->trial.block);
    tw_loops loops = tw_loops_of(search->work, &search->trial);
    if ((search->grid && loops.cores < search->most_cores) || !is_worthwhile(search) ||
        cuts_pinned_block(search))
        return;
    bool on_mesh = tw_mesh_of(search->work->chip);
    tw_sharing *band =
        search->best[on_mesh && !search->judge ? (int)search->trial.split : band_of(loops.cores)];
    if (search->grid && loops.cores > search->most_cores)
        memset(on_mesh ? band : search->best[0], 0,
               on_mesh ? sizeof *search->best : sizeof search->best);
    search->most_cores = loops.cores;
    tw_estimate estimate = search->judge
                               ? search->judge->estimate(search->judge->context, &search->trial)
                               : tw_estimate_of(search->work, &search->trial, &loops);
    tw_sharing found = {search->trial, tw_busiest(&estimate), INFINITY, score_of(&estimate)};
    if (!search->judge)
        consider_shared_reads(search->work, &loops, &estimate, &found);
    for (int i = 0; i < PER_BAND && found.score > 0; i++)
        if (band[i].score == 0 || found.score < band[i].score) {
            tw_sharing displaced = band[i];
            band[i] = found;
            found = displaced;
        }
}

/* `left` is how many cores each side may still multiply by; unless `by_sides`, they share them. */
static void share_from(sharing_search *search, int index, int64_t left_m, int64_t left_n) {
    if (index == search->axis_count) {
        score_sharing(search);
        return;
    }
    int axis = search->axes[index];
    bool is_m = search->sides[index] == TW_SIDE_M;
    int64_t extent = search->work->axes[axis].extent, previous = 0;
    int64_t most = tw_min(is_m ? left_m : left_n, extent);
    int64_t granule = tw_granule(search->work, axis);
    int64_t spacing = search->work->chip->cores > 256 || search->judge ? 2 : 8;
    for (int64_t parts = 1;; parts = tw_min(next_count(parts, spacing), most)) {
        /* Coarse steps would leave cores idle, so take all that the next axes cannot use. */
        if (search->judge && !search->grid && index + 1 < search->axis_count)
            parts = tw_min(left_m / (left_m / parts), most);
        int64_t even = tw_ceil_div(extent, parts);
        int64_t span = tw_min(tw_round_up(even, granule), extent);
        if (search->grid && !tw_mesh_of(search->work->chip) && tw_ceil_div(extent, span) < parts)
            span = even;
        if (span != previous) {
            int64_t used = tw_ceil_div(extent, span);
            search->trial.span[axis] = previous = span;
            share_from(search, index + 1, is_m || !search->by_sides ? left_m / used : left_m,
                       !is_m || !search->by_sides ? left_n / used : left_n);
        }
        if (parts == most)
            return;
    }
}

static void share_on_mesh(sharing_search *search, const tw_mesh *mesh, int64_t cores) {
    const tw_map_work *work = search->work;
    int64_t width = search->grid ? search->grid[0] : mesh->grid_x;
    int64_t height = search->grid ? search->grid[1] : mesh->grid_y,
            all = tw_min(width * height, cores);
    const int64_t limits[][2] = {{all, all}, {1, all}, {all, 1}, {height, width}, {height, width}};
    unsigned splits = work->kind == TW_NEST_CONTRACTION && !search->judge && !work->sum_span
                          ? ~0U
                          : 1U << TW_SPLIT_REUSE;
    if (work->pins && work->pins->splits)
        splits = work->pins->splits;
    for (tw_split split = TW_SPLIT_REUSE; split < TW_SPLIT_SHARED_READS; split++) {
        search->trial.split = split;
        search->by_sides = split != TW_SPLIT_REUSE;
        search->most_cores = 0;
        if (splits >> split & 1)
            share_from(search, 0, limits[split][0], limits[split][1]);
    }
}

tw_sharings tw_sharings_of(tw_arena *arena, const tw_map_work *work, int64_t cores, unsigned tiled,
                           const tw_sharing_judge *judge) {
    sharing_search search = {.work = work, .judge = judge};
    tw_sharings all = {0};
    search.trial = (tw_schedule){.order = {TW_SIDE_M, TW_SIDE_N, TW_SIDE_K},
                                 .tiled = tiled,
                                 .input_slots = 2,
                                 .output_slots = 2};
    for (int axis = 0; axis < work->loop_rank; axis++)
        search.trial.span[axis] = work->axes[axis].extent;
    if (work->sum_span) {
        search.trial.span[work->sum_axis] = work->sum_span;
        cores /= tw_ceil_div(work->axes[work->sum_axis].extent, work->sum_span);
    }
    if (cores == 0)
        return all;
    /* Two cores could scatter to one place in either order. */
    if (cores == 1 || work->scatters) {
        TW_PUSH(arena, all, (tw_sharing){.schedule = search.trial, .least_if_shared = INFINITY});
        return all;
    }
    unsigned shareable = judge ? 0 : ~0U;
    for (int i = 0; i < work->shared_count; i++)
        shareable |= 1U << work->shared[i];
    shareable &= tw_work_axes(work, TW_AXIS_KEPT);
    for (tw_side side = TW_SIDE_M; side <= TW_SIDE_N; side++)
        for (int i = 0; i < work->sides[side].count; i++)
            if (shareable >> work->sides[side].axes[i] & 1) {
                search.sides[search.axis_count] = side;
                search.axes[search.axis_count++] = work->sides[side].axes[i];
            }
    search.grid = work->pins && work->pins->grid[0] ? work->pins->grid : NULL;
    search.by_sides = search.grid;
    if (tw_mesh_of(work->chip))
        share_on_mesh(&search, tw_mesh_of(work->chip), cores);
    else
        share_from(&search, 0, search.grid ? search.grid[1] : cores,
                   search.grid ? search.grid[0] : cores);
    for (int band = 0; band < BANDS; band++)
        for (int i = 0; i < PER_BAND && search.best[band][i].score > 0; i++) {
            const tw_sharing *found = &search.best[band][i];
            TW_PUSH(arena, all, *found);
            int at = all.count - 1;
            for (; at > 0 && all.items[at - 1].score > found->score; at--)
                all.items[at] = all.items[at - 1];
            all.items[at] = *found;
        }
    return all;
}

static void add_shape(tw_arena *arena, tw_side_shapes *shapes, int position, int64_t size,
                      int64_t inner) {
    if (!shapes->all.count || size * inner < TW_LAST(shapes->all).volume)
        TW_PUSH(arena, shapes->all, (tw_side_shape){position, size, size * inner});
}

/* Sizes that cut the axis into nearly equal blocks of whole granules, and then smaller ones. */
static void add_axis_shapes(tw_arena *arena, tw_side_shapes *shapes, int position, int64_t span,
                            int64_t granule, int64_t inner, bool whole_granules) {
    for (int64_t trips = 1, size = span + granule; size > granule; trips = next_count(trips, 5)) {
        size = tw_round_up(tw_ceil_div(span, trips), granule);
        add_shape(arena, shapes, position, tw_min(size, span), inner);
    }
    int64_t largest = whole_granules ? 1 : tw_min(granule, span);
    for (int64_t trips = 2, size = largest; size > 1; trips = next_count(trips, 2)) {
        size = tw_ceil_div(largest, trips);
        add_shape(arena, shapes, position, size, inner);
    }
}

tw_side_shapes tw_shapes_along(tw_arena *arena, const tw_map_work *work, const tw_schedule *sharing,
                               tw_side side) {
    const int64_t *span = sharing->span;
    tw_side_shapes shapes = {.least_full = 1};
    int64_t inner[TW_MAX_AXES + 1] = {1};
    /* An array that slides windows wants them whole before it wants more channels. */
    bool taps_first =
        side == TW_SIDE_K && work->kind == TW_NEST_CONTRACTION && tw_slides_windows(work->chip);
    for (int i = 0; i < work->sides[side].count; i++) {
        int axis = work->sides[side].axes[taps_first ? work->sides[side].count - 1 - i : i];
        inner[shapes.axis_count + 1] = inner[shapes.axis_count] * span[axis];
        shapes.axes[shapes.axis_count++] = axis;
    }
    if (!shapes.axis_count) {
        add_shape(arena, &shapes, 0, 1, 1);
        return shapes;
    }
    shapes.least_full = tw_min(tw_granule(work, shapes.axes[0]), span[shapes.axes[0]]);
    int64_t pinned = work->pins ? work->pins->block[side] : 0;
    for (int position = shapes.axis_count - 1; position >= 0; position--) {
        int axis = shapes.axes[position];
        if (!pinned) {
            add_axis_shapes(arena, &shapes, position, span[axis], tw_granule(work, axis),
                            inner[position], sharing->tiled >> axis & 1);
        } else if (pinned >= inner[position]) {
            add_shape(arena, &shapes, position, tw_min(pinned / inner[position], span[axis]),
                      inner[position]);
            break;
        }
    }
    return shapes;
}

void tw_set_shape(const tw_side_shapes *shapes, int pick, tw_schedule *schedule) {
    const tw_side_shape *chosen = &shapes->all.items[pick];
    for (int i = 0; i < shapes->axis_count; i++)
        schedule->block[shapes->axes[i]] = i < chosen->position    ? schedule->span[shapes->axes[i]]
                                           : i == chosen->position ? chosen->size
                                                                   : 1;
}
