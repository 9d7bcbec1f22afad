/* Searching a group of several works. Tilings are ranked as if a tile were one block of each work;
 * for the best at each of a few sizes, the works then search their blocks in the room that is left.
 */
#include "base/integer.h"
#include "chip/mesh.h"
#include "map/pins/mapping.h"
#include "map/search/search.h"
#include "map/search/space.h"

#include <string.h>

enum { MOST_SHARINGS = 4, MOST_SIZES = 48 };
/* Of a mesh core's 32 circular buffers; an emitted formula takes some for itself. */
enum { MOST_RINGS_ON_MESH = 24 };

/* The shares of the room that links and weights may take, which leave more or less for blocks. */
static const double FILLINGS[] = {0.06, 0.15, 0.3, 0.5, 0.7, 0.9};
/* A carried loop has each filling once more, with the tile's other inputs counted in it too. Blocks
 * that must be smaller than such a tile would read its keys again. These rankings also mind the
 * traffic more, as the estimate is too low where the memory is as busy as the arrays. */
enum { RANKINGS = 2 * TW_LENGTH(FILLINGS) };

typedef struct {
    tw_group_tiling tiling;
    double merit, rank;
} ranked;

typedef struct {
    tw_arena *arena, *scratch;
    tw_tiled_group *tiled;
    const tw_group_pins *pins;
    int64_t room;
    unsigned halos; /* the loops whose tiles overlap */
    int size_counts[TW_MAX_AXES];
    int64_t sizes[TW_MAX_AXES][MOST_SIZES]; /* by loop, largest first */
    ranked best[RANKINGS], smallest;
    tw_shortlist list;
} tile_search;

/* The rings of inputs that are loaded in one block a tile. */
typedef struct {
    int64_t held, streamed; /* bytes; the first are filled once, or once for several tiles */
    double reloading;       /* cycles, if those were filled for each tile */
} input_rings;

static void add_inputs(const tw_map_work *work, const tw_schedule *schedule, const tw_loops *loops,
                       input_rings *sum) {
    for (const tw_work_operand *operand = work->operands; operand->use <= TW_USE_INPUT; operand++) {
        tw_ring ring = tw_operand_ring(work, schedule, loops, operand);
        if (!ring.exists || operand->has_own_buffer)
            continue;
        int64_t *bytes = ring.level == loops->shared_loops ? &sum->streamed : &sum->held;
        *bytes = tw_add_sat(*bytes, tw_ring_bytes(&ring));
        sum->reloading += (double)tw_dtype_bytes(ring.dtype, ring.elements) * (double)loops->cores *
                          (double)(loops->visits[loops->shared_loops] - loops->visits[ring.level]) /
                          tw_bytes_per_cycle(work->chip, TW_DRAM);
    }
}

/* With one block a tile, but as if there were enough blocks to keep both units busy. */
static tw_estimate rough_estimate(const tw_tiled_group *tiled, input_rings *inputs) {
    tw_estimate estimates[TW_MOST_WORKS];
    tw_overlap overlaps[TW_MOST_WORKS];
    for (int i = 0; i < tiled->group->count; i++) {
        const tw_map_work *work = &tiled->works[i];
        tw_schedule schedule = tw_one_block_a_tile(tiled, i);
        tw_loops loops = tw_loops_of(work, &schedule);
        estimates[i] = tw_estimate_of(work, &schedule, &loops);
        estimates[i].cycles = 0;
        overlaps[i] = (tw_overlap){.units = 0.5, .waits = 1};
        add_inputs(work, &schedule, &loops, inputs);
    }
    return tw_group_estimate(tiled, estimates, overlaps);
}

/* Small tiles start and end sooner, but that must not outweigh the work and traffic they add. */
static double merit_of(const tw_estimate *estimate) {
    return estimate->cycles + (estimate->memory + estimate->vector) / 30;
}

static void rank_tiling(tile_search *search, const tw_group_tiling *tiling) {
    tw_tiled_group *tiled = search->tiled;
    tw_set_tiling(tiled, tiling);
    search->list.least_bytes = tw_min(search->list.least_bytes, tiled->link_bytes);
    if (tiled->link_bytes > search->room || tiled->tiling.is_skewed != tiling->is_skewed)
        return;
    if ((double)tiled->link_bytes < search->smallest.merit)
        search->smallest = (ranked){*tiling, .merit = (double)tiled->link_bytes};
    input_rings inputs = {0};
    tw_estimate holding = rough_estimate(tiled, &inputs), streaming = holding;
    streaming.memory += inputs.reloading * tiled->trips.fullness;
    streaming.cycles = fmax(streaming.cycles, streaming.memory + streaming.ramps);
    for (int i = 0; i < RANKINGS; i += tiled->group->carries ? 1 : 2) {
        double limit = FILLINGS[i / 2] * (double)search->room - (double)tiled->link_bytes -
                       (i % 2 ? (double)inputs.streamed : 0);
        const tw_estimate *estimate = (double)inputs.held <= limit ? &holding : &streaming;
        double merit = merit_of(estimate), rank = merit + (i % 2 ? estimate->memory / 4 : 0);
        if (limit >= 0 && rank < search->best[i].rank)
            search->best[i] = (ranked){*tiling, merit, rank};
    }
}

/* A loop without halos gains nothing from large tiles while a loop inside it is cut. */
static void rank_tilings(tile_search *search, tw_group_tiling *tiling, int loop,
                         bool is_cut_inside) {
    const tw_group *group = search->tiled->group;
    if (loop < 0) {
        /* A mesh core has one engine for products and formulas, so a skew overlaps nothing. */
        bool may_skew = !tw_mesh_of(group->works->chip);
        for (int skewed = may_skew && group->carries; skewed <= may_skew; skewed++) {
            tiling->is_skewed = skewed;
            rank_tiling(search, tiling);
        }
        return;
    }
    bool is_carried = group->carries && loop == group->loop_count - 1;
    int count = search->size_counts[loop];
    for (int i = is_cut_inside && !(search->halos >> loop & 1) ? count - 1 : 0; i < count; i++) {
        tiling->tile[loop] = search->sizes[loop][i];
        rank_tilings(search, tiling, loop - 1, is_cut_inside || (i > 0 && !is_carried));
    }
}

static int64_t granule_of(const tile_search *search, int loop) {
    int64_t granule = 1;
    for (int i = 0; i < search->tiled->group->count && !(search->halos >> loop & 1); i++) {
        const tw_map_work *work = &search->tiled->works[i];
        if (loop < work->shared_count)
            granule = tw_max(granule, tw_granule(work, work->shared[loop]));
    }
    return granule;
}

/* Nearly equal tiles of whole granules, and then smaller ones if the room is small. */
static void list_sizes(tile_search *search, int loop, int64_t span, bool goes_small) {
    const tw_group *group = search->tiled->group;
    int64_t granule = granule_of(search, loop), *sizes = search->sizes[loop];
    int count = 0;
    if (search->pins && search->pins->tile_count)
        sizes[count++] = tw_min(search->pins->tile[loop], span);
    int64_t least = goes_small || granule == 1 ? 1 : granule;
    if (search->halos >> loop & 1 && !goes_small)
        least = tw_ceil_div(4, tw_shared_unit(group, loop));
    /* Cores that take turns have few tiles each, so every number of those counts. */
    int64_t spacing =
        group->mask && loop < group->loop_count - 1 && span < tw_shared_extent(group, loop) ? 4 : 2;
    for (int64_t trips = 1; !(search->pins && search->pins->tile_count);
         trips += 1 + trips / spacing) {
        int64_t size = tw_ceil_div(span, trips);
        size = tw_min(2 * size > granule ? tw_round_up(size, granule) : size, span);
        if (count && size < least)
            break;
        if (!count || size < sizes[count - 1])
            sizes[count - (count == MOST_SIZES)] = size, count += count < MOST_SIZES;
        if (size == 1)
            break;
    }
    search->size_counts[loop] = count;
}

static int count_rings(const tw_tiled_group *tiled) {
    int rings = 0;
    for (int i = 0; i < tiled->group->count; i++) {
        const tw_map_work *work = &tiled->works[i];
        rings += work->kind == TW_NEST_CONTRACTION;
        for (const tw_work_operand *operand = work->operands;
             operand < work->operands + work->operand_count; operand++)
            rings += !operand->chained || operand->use <= TW_USE_B;
    }
    return rings;
}

/* The works that want least choose first, each from its share of what the others have left. */
static void search_blocks(tile_search *search, const tw_group_tiling *tiling, const tw_pins *pins) {
    tw_tiled_group *tiled = search->tiled;
    tw_set_tiling(tiled, tiling);
    int count = tiled->group->count;
    tw_schedule *schedules = TW_NEW(search->scratch, tw_schedule, count);
    tw_estimate estimates[TW_MOST_WORKS];
    tw_overlap overlaps[TW_MOST_WORKS];
    double wants[TW_MOST_WORKS], wanted = 0;
    int64_t left = search->room - tiled->link_bytes, holds[TW_MOST_WORKS], held = 0;
    for (int i = 0; i < count; i++) {
        schedules[i] = tw_one_block_a_tile(tiled, i);
        tw_loops loops = tw_loops_of(&tiled->works[i], &schedules[i]);
        input_rings inputs = {0};
        add_inputs(&tiled->works[i], &schedules[i], &loops, &inputs);
        holds[i] = inputs.held;
        held = tw_add_sat(held, holds[i]);
        wanted += wants[i] = sqrt(
            (double)(tw_schedule_bytes(&tiled->works[i], &schedules[i], &loops) - holds[i]) + 1);
    }
    if (held > left - left / 8) {
        wanted = 0;
        for (int i = 0; i < count; holds[i++] = 0)
            wanted += wants[i] = sqrt(wants[i] * wants[i] + (double)holds[i]);
        held = 0;
    }
    for (int done = 0; done < count; done++) {
        int next = 0;
        for (int i = 0; i < count; i++)
            next = wants[i] < wants[next] ? i : next;
        double share = done == count - 1 ? 1 : fmin(wants[next] / wanted, 1);
        int64_t room = holds[next] + (int64_t)((double)(left - held) * share);
        tw_shortlist found = {.least_bytes = INT64_MAX};
        tw_map_work work = tiled->works[next];
        work.pins = pins ? pins : work.pins;
        tw_search_blocks(search->scratch, &work, &schedules[next], room, &found);
        if (!found.count && found.least_bytes <= left)
            tw_search_blocks(search->scratch, &work, &schedules[next], found.least_bytes, &found);
        if (!found.count)
            return;
        schedules[next] = found.candidates->schedule;
        estimates[next] = found.candidates->estimate;
        overlaps[next] = tw_overlap_of(&tiled->works[next], &schedules[next]);
        left -= estimates[next].bytes;
        held = tw_min(held - holds[next], left);
        wanted -= wants[next];
        wants[next] = INFINITY;
    }
    tw_group_tiling *chosen = TW_CLONE(search->arena, &tiled->tiling, 1);
    for (int i = 0; i < count; i++)
        schedules[i].shared = NULL;
    chosen->schedules = TW_CLONE(search->arena, schedules, count);
    tw_shortlist_add(&search->list,
                     &(tw_candidate){.tiling = chosen,
                                     .cores = tiled->trips.cores,
                                     .estimate = tw_group_estimate(tiled, estimates, overlaps)});
}

static tw_group_tiling whole_shares(const tw_group *group, const tw_schedule *sharing) {
    tw_group_tiling tiling = {0};
    for (int loop = 0; loop < group->loop_count; loop++)
        tiling.span[loop] = tiling.tile[loop] = tw_ceil_div(
            sharing->span[tw_root_of(group)->shared[loop]], tw_shared_unit(group, loop));
    return tiling;
}

/* Cores that take turns need several tiles each to even out. */
static tw_estimate estimate_sharing(void *context, const tw_schedule *sharing) {
    tw_tiled_group *tiled = context;
    const tw_group *group = tiled->group;
    tw_group_tiling tiling = whole_shares(group, sharing);
    tw_set_tiling(tiled, &tiling);
    tiled->trips.fullness = group->mask ? tiled->trips.fullness / 2 : 1;
    return rough_estimate(tiled, &(input_rings){0});
}

static bool is_repeated(const ranked *one, const ranked *end) {
    for (const ranked *other = one + 1; other < end; other++)
        if (!isinf(other->merit) && one->tiling.is_skewed == other->tiling.is_skewed &&
            !memcmp(one->tiling.tile, other->tiling.tile, sizeof one->tiling.tile))
            return true;
    return false;
}

static void search_sharing(tile_search *search, const tw_schedule *sharing, bool goes_small) {
    const tw_group *group = search->tiled->group;
    tw_group_tiling tiling = whole_shares(group, sharing);
    for (int loop = 0; loop < group->loop_count; loop++)
        list_sizes(search, loop, tiling.span[loop], goes_small);
    for (int i = 0; i < RANKINGS; i++)
        search->best[i].merit = search->best[i].rank = INFINITY;
    search->smallest.merit = INFINITY;
    rank_tilings(search, &tiling, group->loop_count - 1, false);
    for (const ranked *each = search->best + RANKINGS; each-- > search->best;) {
        if (isinf(each->merit) || is_repeated(each, search->best + RANKINGS) ||
            (search->list.count && each->merit > 1.1 * search->list.candidates->estimate.cycles))
            continue;
        search_blocks(search, &each->tiling, NULL);
        /* Small blocks overlap a work's own two units, but tie them together, which spoils a skew.
         */
        if (each->tiling.is_skewed)
            search_blocks(search, &each->tiling,
                          &(tw_pins){.block = {INT32_MAX, INT32_MAX, INT32_MAX}});
    }
    if (!search->list.count && goes_small && !isinf(search->smallest.merit))
        search_blocks(search, &search->smallest.tiling, NULL);
}

static unsigned find_halos(const tw_group *group) {
    unsigned halos = 0;
    for (const tw_map_work *work = group->works; work < group->works + group->count; work++)
        for (int axis = work->loop_rank; axis < work->rank; axis++)
            for (int loop = 0; loop < work->shared_count; loop++)
                halos |= (unsigned)(work->axes[axis].position == work->shared[loop]) << loop;
    return halos;
}

tw_findings tw_search_tiles(tw_arena *arena, const tw_group *group, tw_allowance allowance) {
    tw_arena *scratch = tw_arena_create(arena);
    tile_search *search = TW_NEW(scratch, tile_search, 1);
    *search = (tile_search){
        arena,          scratch,           tw_tiled_group_of(scratch, group), group->pins,
        allowance.room, find_halos(group), .list.least_bytes = INT64_MAX};
    const tw_map_work *root = &search->tiled->works[tw_root_of(group) - group->works];
    tw_sharings sharings = {0};
    if (!tw_mesh_of(root->chip) || count_rings(search->tiled) <= MOST_RINGS_ON_MESH)
        sharings = tw_sharings_of(scratch, root, allowance.cores, root->tiled,
                                  &(tw_sharing_judge){estimate_sharing, search->tiled});
    int64_t full_blocks =
        16 * root->chip->matrix.rows * root->chip->matrix.cols * tw_dtypes[TW_F32].size;
    for (int small = allowance.room < full_blocks; small < 2 && !search->list.count; small++)
        for (int i = 0; i < sharings.count && i < MOST_SHARINGS; i++)
            if (!search->list.count ||
                sharings.items[i].least_cycles * 1.03 < search->list.candidates->estimate.cycles)
                search_sharing(search, &sharings.items[i].schedule, small);
    int count = search->list.count;
    tw_findings found = {{TW_CLONE(arena, search->list.candidates, count), count, count},
                         search->list.least_bytes};
    tw_arena_destroy(scratch);
    return found;
}
