/* How a schedule lies on the grid of cores, and which cores share each factor. */
#ifndef TW_MAP_SEARCH_SPLIT_H
#define TW_MAP_SEARCH_SPLIT_H

#include "map/search/schedule.h"

/* As mapping files spell them. */
extern const char *const tw_split_names[TW_SPLIT_COUNT];

static inline bool tw_is_2d(tw_split split) {
    return split == TW_SPLIT_2D || split == TW_SPLIT_2D_RELAY;
}

unsigned tw_side_axes(const tw_map_work *work, tw_side side);

/* Into how many shares the cores cut these axes. */
int64_t tw_parts_along(const tw_map_work *work, const tw_schedule *schedule, unsigned axes);

/* The cores that get each block of an operand by multicast, with its sender; otherwise 1. */
int64_t tw_multicast_size(const tw_map_work *work, const tw_schedule *schedule,
                          const tw_work_operand *operand);

/* Whether cores could read some block for each other, with those spans. */
bool tw_can_share_reads(const tw_map_work *work, const tw_schedule *sharing);
/* The axes along which the cores that need one block of a factor lie. */
unsigned tw_reader_axes(const tw_map_work *work, tw_operand_use factor);
/* When they do, x goes with those of a and y with all other axes, unless a row holds all the cores.
 */
bool tw_reads_in_one_row(const tw_map_work *work, const tw_schedule *schedule);

/* Whether one engine reads the operand, and the other multicasts it. */
bool tw_is_relayed(const tw_map_work *work, const tw_schedule *schedule,
                   const tw_work_operand *operand);

/* If a is sharded so that each row of cores holds its own rows of it, the core that has a block
 * sends it. Returns how many blocks each sends in its turn, or 0 if one core sends them all. */
int64_t tw_blocks_in_turn(const tw_map_work *work, const tw_schedule *schedule,
                          const tw_work_operand *operand);

/* The width of the stage's grid. Its last row may be only partly used. */
int64_t tw_grid_width(const tw_map_work *work, const tw_schedule *schedule);

#endif
