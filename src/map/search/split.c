#include "map/search/split.h"

#include "base/integer.h"
#include "chip/mesh.h"
#include "map/pins/mapping.h"

const char *const tw_split_names[] = {
    "reuse",       "multicast-a", "multicast-b", "multicast-2d-direct", "multicast-2d-relay",
    "shared-reads"};

unsigned tw_side_axes(const tw_map_work *work, tw_side side) {
    unsigned axes = 0;
    for (int i = 0; i < work->sides[side].count; i++)
        axes |= 1U << work->sides[side].axes[i];
    return axes;
}

int64_t tw_parts_along(const tw_map_work *work, const tw_schedule *schedule, unsigned axes) {
    int64_t parts = 1;
    for (int axis = 0; axis < work->loop_rank; axis++)
        if (axes >> axis & 1)
            parts *= tw_ceil_div(work->axes[axis].extent, schedule->span[axis]);
    return parts;
}

unsigned tw_reader_axes(const tw_map_work *work, tw_operand_use factor) {
    return tw_side_axes(work, factor == TW_USE_A ? TW_SIDE_N : TW_SIDE_M) & ~work->batches;
}

/* What lies in the shared memory already is read from there by each, unless the network multicasts.
 */
static int64_t readers_of(const tw_map_work *work, const tw_schedule *schedule,
                          const tw_work_operand *operand) {
    const tw_chip *chip = work->chip;
    if (operand->use > TW_USE_B || !operand->dim_count || tw_is_in_core(operand->memory))
        return 1;
    bool gains = chip->dma.shared_reads == TW_READS_BY_MULTICAST ||
                 (chip->dma.shared_reads == TW_READS_THROUGH_SHARED && operand->memory == TW_DRAM &&
                  tw_may_hold(chip, TW_SHARED, (tw_array_operand)operand->use));
    return gains ? tw_parts_along(work, schedule, tw_reader_axes(work, operand->use)) : 1;
}

bool tw_reads_in_one_row(const tw_map_work *work, const tw_schedule *schedule) {
    unsigned along_x = tw_reader_axes(work, TW_USE_A);
    return tw_parts_along(work, schedule, along_x) == 1 ||
           tw_parts_along(work, schedule, ~along_x) == 1;
}

/* A replicated result goes to the first cores of one row. */
bool tw_can_share_reads(const tw_map_work *work, const tw_schedule *sharing) {
    if (work->kind != TW_NEST_CONTRACTION || work->chip->dma.shared_reads == TW_READS_APART)
        return false;
    for (const tw_work_operand *output = tw_work_output(work);
         output < work->operands + work->operand_count; output++)
        if (output->replicated && !tw_reads_in_one_row(work, sharing))
            return false;
    return readers_of(work, sharing, &work->operands[0]) > 1 ||
           readers_of(work, sharing, &work->operands[1]) > 1;
}

int64_t tw_multicast_size(const tw_map_work *work, const tw_schedule *schedule,
                          const tw_work_operand *operand) {
    tw_split split = schedule->split;
    if (split == TW_SPLIT_SHARED_READS)
        return readers_of(work, schedule, operand);
    if (operand->use == TW_USE_A && (split == TW_SPLIT_A || tw_is_2d(split)))
        return tw_parts_along(work, schedule, tw_side_axes(work, TW_SIDE_N));
    /* Cores that have different batches need different blocks of b. */
    if (operand->use == TW_USE_B && (split == TW_SPLIT_B || tw_is_2d(split)) &&
        tw_parts_along(work, schedule, work->batches) == 1)
        return tw_parts_along(work, schedule, tw_side_axes(work, TW_SIDE_M));
    return 1;
}

bool tw_is_relayed(const tw_map_work *work, const tw_schedule *schedule,
                   const tw_work_operand *operand) {
    bool relays = schedule->split == TW_SPLIT_A ||
                  (schedule->split == TW_SPLIT_2D_RELAY && operand->memory == TW_DRAM);
    return relays && operand->use == TW_USE_A && tw_multicast_size(work, schedule, operand) > 1;
}

int64_t tw_blocks_in_turn(const tw_map_work *work, const tw_schedule *schedule,
                          const tw_work_operand *operand) {
    const tw_buffer_layout *layout = &operand->layout;
    if (operand->use != TW_USE_A || !layout->shard_rows || !tw_is_2d(schedule->split) ||
        work->rank > work->loop_rank || operand->dim_count != 2 || operand->access.offset ||
        schedule->order[TW_SIDE_COUNT - 1] != TW_SIDE_K)
        return 0;
    /* Two senders' multicasts through one router can hang Blackhole. */
    if (tw_mesh_of(work->chip)->architecture == TW_BLACKHOLE)
        return 0;
    int m = operand->dims[0], k = operand->dims[1];
    bool is_matrix = work->sides[TW_SIDE_M].count == 1 && work->sides[TW_SIDE_K].count == 1 &&
                     work->axes[k].role == TW_AXIS_SUMMED && operand->access.strides[k] == 1 &&
                     operand->access.strides[m] == layout->columns;
    bool lines_up = schedule->span[m] == layout->shard_rows && layout->grid_x > 1 &&
                    layout->grid_x <= tw_multicast_size(work, schedule, operand) &&
                    layout->grid_x * layout->shard_columns == work->axes[k].extent &&
                    layout->shard_columns % schedule->block[k] == 0;
    return is_matrix && lines_up ? layout->shard_columns / schedule->block[k] : 0;
}

int64_t tw_grid_width(const tw_map_work *work, const tw_schedule *schedule) {
    if (tw_is_2d(schedule->split))
        return tw_parts_along(work, schedule, tw_side_axes(work, TW_SIDE_N));
    if (schedule->split == TW_SPLIT_SHARED_READS && !tw_reads_in_one_row(work, schedule))
        return tw_parts_along(work, schedule, tw_reader_axes(work, TW_USE_A));
    const tw_mesh *mesh = tw_mesh_of(work->chip);
    int64_t cores = tw_parts_along(work, schedule, ~0U);
    if (!mesh)
        return cores;
    return tw_min(cores, work->pins && work->pins->grid[0] ? work->pins->grid[0] : mesh->grid_x);
}
