/* What a mesh chip demands of a mapping file. */
#include "map/mapper.h"
#include "map/pins/mapping.h"

#include "base/integer.h"
#include "chip/mesh.h"

static const tw_yaml *place_of(const tw_map_work *work, const char *key) {
    return tw_yaml_get(work->pins->entry, key);
}

static tw_status check_blocks(const tw_map_work *work, tw_error *err) {
    for (tw_side side = TW_SIDE_M; side < TW_SIDE_COUNT; side++) {
        int64_t size = work->pins->block[side];
        int axis = work->sides[side].axes[0];
        if (size % TW_TILE && work->sides[side].count && work->tiled >> axis & 1 &&
            size < work->axes[axis].extent)
            return tw_yaml_fail(place_of(work, "block"), err,
                                "block %s is %" PRId64 ", and must be whole tiles of %" PRId64,
                                tw_side_names[side], size, TW_TILE);
    }
    return TW_OK;
}

static tw_status check_subblock(const tw_map_work *work, tw_error *err) {
    const tw_pins *pins = work->pins;
    int64_t tiles = 1;
    for (tw_side side = TW_SIDE_M; side <= TW_SIDE_N; side++) {
        int64_t size = pins->subblock[side];
        if (size % TW_TILE)
            return tw_yaml_fail(place_of(work, "subblock"), err,
                                "subblock %s is %" PRId64 ", and must be whole tiles of %" PRId64,
                                tw_side_names[side], size, TW_TILE);
        tiles = tw_mul_sat(tiles, tw_max(size / TW_TILE, 1));
    }
    if (tiles > tw_dst_tiles(work->chip))
        return tw_yaml_fail(place_of(work, "subblock"), err,
                            "the sub-block needs %" PRId64 " tiles of Dst, which holds %" PRId64
                            " when matrix.accumulate is %s",
                            tiles, tw_dst_tiles(work->chip),
                            tw_dtypes[work->chip->matrix.accumulate].name);
    for (tw_side side = TW_SIDE_M; side <= TW_SIDE_N; side++)
        if (pins->subblock[side] && tw_round_up(pins->block[side], TW_TILE) % pins->subblock[side])
            return tw_yaml_fail(place_of(work, "subblock"), err,
                                "subblock %s is %" PRId64
                                ", which does not divide the block's %" PRId64,
                                tw_side_names[side], pins->subblock[side], pins->block[side]);
    return TW_OK;
}

tw_status tw_check_mesh_pins(const tw_mapper *mapper, const tw_map_work *work, tw_error *err) {
    const tw_pins *pins = work->pins;
    const tw_mesh *mesh = tw_mesh_of(mapper->chip);
    const tw_yaml *for_products =
        pins->splits > 1U << TW_SPLIT_REUSE ? place_of(work, "split") : place_of(work, "subblock");
    bool shares_reads = pins->splits == 1U << TW_SPLIT_SHARED_READS;
    if (shares_reads && mapper->chip->dma.shared_reads == TW_READS_APART)
        return tw_yaml_fail(for_products, err, "the cores of %s cannot read for each other",
                            mapper->chip->name);
    if (shares_reads && place_of(work, "subblock"))
        for_products = place_of(work, "subblock");
    if (for_products && !mesh && (!shares_reads || place_of(work, "subblock")))
        return tw_yaml_fail(for_products, err, "this %s is for mesh chips, and %s is not one",
                            for_products->key, mapper->chip->name);
    if (for_products && work->kind != TW_NEST_CONTRACTION)
        return tw_yaml_fail(for_products, err, "this %s is for products, and layer '%s' is not one",
                            for_products->key, tw_layer_name(mapper, work));
    if (!mesh)
        return TW_OK;
    if (pins->grid[0] > mesh->grid_x || pins->grid[1] > mesh->grid_y)
        return tw_yaml_fail(place_of(work, "grid"), err,
                            "the grid needs %" PRId64 " by %" PRId64 " cores, and %s has %d by %d",
                            pins->grid[0], pins->grid[1], mapper->chip->name, mesh->grid_x,
                            mesh->grid_y);
    TW_TRY(check_blocks(work, err));
    return check_subblock(work, err);
}
