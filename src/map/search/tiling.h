/* How a group's shared loops are cut into tiles, and what each work then covers and holds. */
#ifndef TW_MAP_SEARCH_TILING_H
#define TW_MAP_SEARCH_TILING_H

#include "map/search/schedule.h"

typedef struct {
    int64_t span[TW_MAX_AXES]; /* by shared loop: a core's share */
    int64_t tile[TW_MAX_AXES]; /* and what one trip covers */
    /* In the innermost loop a product runs a tile behind the work that feeds it, so that the array
     * and the vector unit both have something to do. */
    bool is_skewed;
    const tw_schedule *schedules; /* of each work, within a tile */
} tw_group_tiling;

/* What a work covers along an axis. For a tile from `first` to `last` of the loop, that is from
 * first * scale - before to last * scale + after; without a loop, the axis and as much beside it.
 * Whatever lies outside the axis is not computed, and is padding in a link. */
typedef struct {
    int loop; /* or -1 */
    int64_t scale, before, after;
    int64_t size; /* for a full tile */
} tw_reach;

typedef struct {
    const tw_group *group;
    tw_group_tiling tiling;
    /* Copies, whose chained operands have the strides and offsets of their links' slots. */
    tw_map_work *works;
    tw_reach reaches[TW_MOST_WORKS][TW_MAX_AXES];
    int lags[TW_MOST_WORKS]; /* in trips of the innermost loop */
    /* By link. Of those that share an output, it exists only for the first. */
    tw_ring slots[TW_MOST_LINKS];
    int64_t link_bytes;
    tw_shared_trips trips;
} tw_tiled_group;

tw_tiled_group *tw_tiled_group_of(tw_arena *arena, const tw_group *group);
void tw_set_tiling(tw_tiled_group *tiled, const tw_group_tiling *tiling);

/* A work's schedule in which a tile is one block. */
tw_schedule tw_one_block_a_tile(const tw_tiled_group *tiled, int work);

/* Under a mask some tiles take longer than others, so cores take them in turns, back and forth.
 * They start at the end, so that a turn which is odd or short has a causal mask's cheapest tiles.
 */
bool tw_takes_turns(const tw_group *group, const tw_group_tiling *tiling, int loop);

/* The first link that has the same output as this one. */
int tw_link_store(const tw_group *group, int link);

/* What a work's blocks let it hide, as shares. */
typedef struct {
    double units; /* of the shorter of its two units' times, behind the longer */
    double waits; /* of its waits for memory, behind the other works */
} tw_overlap;

tw_overlap tw_overlap_of(const tw_map_work *work, const tw_schedule *schedule);

/* From each work's estimate, for its schedule in the tiling. */
tw_estimate tw_group_estimate(const tw_tiled_group *tiled, const tw_estimate *estimates,
                              const tw_overlap *overlaps);

#endif
