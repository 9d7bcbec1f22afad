/* How a mesh chip lays a value out: as a matrix of tiles, and in shards if it stays in L1. */
#include "map/mapper.h"

#include "base/integer.h"
#include "chip/mesh.h"

/* The last dimension, unless it is the short side of an image or a filter and would be mostly
 * padding. A very long vector is folded for the same reason. */
static int64_t columns_of(const tw_type *type) {
    enum { IMAGE_RANK = 4, WIDE = 4 * TW_TILE, LONG = 1 << 20 };
    if (type->rank == 1 && type->dims[0] >= LONG)
        return TW_TILE * TW_TILE;
    int64_t elements = tw_elements(type), columns = type->rank ? type->dims[type->rank - 1] : 1;
    for (int dim = type->rank - 2; type->rank >= IMAGE_RANK && dim > 0 && columns % TW_TILE;
         dim--) {
        if (columns > TW_TILE && (columns > WIDE || elements / columns / type->dims[dim] < TW_TILE))
            break;
        columns *= type->dims[dim];
    }
    return columns;
}

static tw_buffer_layout cut(const tw_value *value, int64_t down, int64_t across, int64_t width) {
    tw_buffer_layout layout = {.columns = value->shards.columns, .grid_x = (int)width};
    int64_t rows = tw_ceil_div(value->elements, layout.columns);
    layout.shard_rows = tw_round_up(tw_ceil_div(rows, down), TW_TILE);
    layout.shard_columns = tw_round_up(tw_ceil_div(layout.columns, across), TW_TILE);
    if (down > 1 && across > 1)
        layout.grid_x = (int)tw_ceil_div(layout.columns, layout.shard_columns);
    return layout;
}

void tw_shard_value(tw_value *value, int64_t grid_x, int64_t grid_y) {
    const tw_buffer_layout ways[] = {cut(value, grid_y, grid_x, grid_x),
                                     cut(value, grid_x * grid_y, 1, grid_x),
                                     cut(value, 1, grid_x * grid_y, grid_x)};
    value->shards = ways[0];
    for (int i = 1; i < TW_LENGTH(ways); i++)
        if (2 * ways[i].shard_rows * ways[i].shard_columns <=
            value->shards.shard_rows * value->shards.shard_columns)
            value->shards = ways[i];
}

void tw_shard_in_lines(const tw_chip *chip, tw_value *value, bool of_columns) {
    value->shards = cut(value, of_columns ? 1 : chip->cores, of_columns ? chip->cores : 1,
                        tw_mesh_of(chip)->grid_x);
}

void tw_tile_value(const tw_mapper *mapper, tw_value *value, const tw_type *type) {
    const tw_mesh *mesh = tw_mesh_of(mapper->chip);
    if (!mesh || !value->elements)
        return;
    value->shards.columns = columns_of(type);
    tw_shard_value(value, mesh->grid_x, mesh->grid_y);
}

tw_buffer tw_value_buffer(const tw_value *value, tw_memory memory) {
    return (tw_buffer){
        .role = value->role,
        .memory = memory,
        .address = value->address,
        .dtype = value->dtype,
        .elements = value->elements,
        .slots = 1,
        .node = value->slice == value->elements && value->slice ? TW_NONE : value->node,
        .layout = memory == TW_SHARED ? value->shards
                                      : (tw_buffer_layout){.columns = value->shards.columns}};
}

void tw_describe_operand(tw_work_operand *operand, const tw_value *value) {
    operand->memory = value->memory;
    operand->replicated = value->is_replicated;
    operand->dtype = value->dtype;
    operand->elements = value->elements;
    operand->layout = tw_value_buffer(value, value->memory).layout;
}

void tw_follow_tiles(tw_map_work *work) {
    const tw_work_operand *output = tw_work_output(work);
    int64_t columns = output->layout.columns;
    if (work->kind != TW_NEST_FORMULA || columns < 2 || work->rank > work->loop_rank ||
        work->rank == TW_MAX_AXES || !output->dim_count)
        return;
    int axis = output->dims[output->dim_count - 1];
    const tw_axis *inner = &work->axes[axis];
    if (inner->role == TW_AXIS_KEPT && output->access.strides[axis] == 1 &&
        inner->extent > columns && inner->extent % columns == 0) {
        tw_work_cut(work, &output->access, columns);
        tw_work_analyse(work);
    }
}

tw_memory tw_resident_memory(const tw_chip *chip) {
    return tw_mesh_of(chip) ? TW_SHARED : TW_SCRATCHPAD;
}
